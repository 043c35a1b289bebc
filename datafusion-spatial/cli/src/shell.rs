//! Running statements and backslash commands.

use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use datafusion::config::Dialect;
use datafusion::error::Result;
use datafusion::prelude::{DataFrame, SessionContext};
use datafusion::sql::sqlparser::dialect::{self as parser, GenericDialect, dialect_from_str};
use datafusion_cli::command::{Command, OutputFormat};
use datafusion_cli::functions::Function;
use datafusion_cli::object_storage::instrumented::InstrumentedObjectStoreRegistry;
use datafusion_cli::print_options::{MaxRows, PrintOptions};
use datafusion_spatial::SpatialOptions;
use datafusion_spatial::sql::{self, Secrets};
use datafusion_spatial_common::panics::catch_in_future;
use datafusion_spatial_geometry::cancel::checkpoint;

use crate::args::Args;
use crate::error::Stop;
use crate::progress::ProgressLine;
use crate::script::{Script, Splitter, Step};
use crate::stores::{self, Region};
use crate::variables::Variables;
use crate::{output, session};

/// Stops a file that includes itself.
const MAX_INCLUDE_DEPTH: usize = 16;

const HELP_TOPICS: &str = "\\h explains SELECT, EXPLAIN, SHOW, CREATE TABLE, CREATE TABLE AS, \
    INSERT and DROP TABLE, and the functions that SHOW FUNCTIONS lists.";

#[derive(Clone)]
pub struct Shell {
    pub ctx: SessionContext,
    pub print: PrintOptions,
    variables: Variables,
    /// A store may repeat a credential long after the statement that gave it.
    secrets: Arc<Mutex<Secrets>>,
}

impl Shell {
    pub fn new(args: &Args) -> Result<Self> {
        let stores = InstrumentedObjectStoreRegistry::new();
        let stores = Arc::new(stores.with_profile_mode(args.object_store_profiling));
        let mut secrets = Secrets::default();
        for (name, value) in std::env::vars_os() {
            secrets.add_if_secret(&name.to_string_lossy(), &value.to_string_lossy());
        }
        Ok(Self {
            secrets: Arc::new(Mutex::new(secrets)),
            ctx: session::create(args, stores.clone())?,
            variables: Variables::new(&args.set),
            print: PrintOptions {
                format: args.format,
                quiet: args.quiet,
                maxrows: args.maxrows,
                color: args.color,
                instrumented_registry: stores,
            },
        })
    }

    pub fn dialect(&self) -> Dialect {
        let state = self.ctx.state_ref();
        state.read().config().options().sql_parser.dialect
    }

    /// Runs a script up to its first failure.
    pub async fn run(&mut self, script: &Script) -> Result<(), Stop> {
        self.run_nested(script, 0).await
    }

    async fn run_nested(&mut self, script: &Script, depth: usize) -> Result<(), Stop> {
        let mut steps = Splitter::new(&script.text);
        while let Some((line, step)) = steps.next(parser_dialect(self.dialect()).as_ref()) {
            let work = async {
                checkpoint();
                match step {
                    Step::Command(command) => self.command(command, depth).await,
                    Step::Sql { text, .. } => self.statement(text).await,
                }
            };
            let result = catch_in_future("the statement", work).await;
            result.map_err(|stop| match (stop, &script.name) {
                (Stop::Failed(message), Some(name)) => {
                    Stop::Failed(format!("{message}\n  in {name}, line {line}"))
                }
                (stop, _) => stop,
            })?;
        }
        Ok(())
    }

    async fn statement(&self, text: &str) -> Result<(), Stop> {
        let text = &(self.variables).fill(text, parser_dialect(self.dialect()).as_ref())?;
        self.secrets().add_those_in(text);
        let result = catch_in_future("the statement", self.run_and_print(text)).await;
        result.map_err(|stop| match stop {
            Stop::Failed(message) => Stop::Failed(self.secrets().hide(&message, text)),
            other => other,
        })
    }

    fn secrets(&self) -> MutexGuard<'_, Secrets> {
        self.secrets.lock().unwrap_or_else(PoisonError::into_inner)
    }

    async fn run_and_print(&self, text: &str) -> Result<(), Stop> {
        let mut print = self.print.clone();
        if is_report(text) {
            print.maxrows = MaxRows::Unlimited;
        }
        for statement in sql::parse(&self.ctx.state(), text)? {
            let started = Instant::now();
            let frame = self.execute(statement).await?;
            output::print(frame, &print, started).await?;
        }
        Ok(())
    }

    async fn execute(&self, statement: sql::Statement) -> Result<DataFrame> {
        let warehouse = SpatialOptions::of(self.ctx.state_ref().read().config_options()).warehouse;
        // A statement that needs the warehouse will say what is wrong with it.
        stores::register_if_new(&self.ctx, &warehouse).await.ok();
        let mut plan = sql::plan(&self.ctx, statement).await?;
        if let Some(location) = plan.stream_location() {
            stores::register_if_new(&self.ctx, location).await?;
        }
        let mut may_retry = false;
        if let Some(logical) = plan.logical_plan_mut() {
            stores::register(&self.ctx, logical, Region::AsGiven).await?;
            may_retry = stores::may_be_in_another_region(logical);
        }
        let retry = may_retry.then(|| plan.clone());
        checkpoint();
        let _line = ProgressLine::show(&self.ctx);
        match (plan.execute(&self.ctx).await, retry) {
            (Err(error), Some(mut plan)) if stores::is_from_s3(&error) => {
                if let Some(logical) = plan.logical_plan_mut() {
                    // If AWS cannot name the region either, the first error says more.
                    let located = stores::register(&self.ctx, logical, Region::AskAws).await;
                    located.map_err(|_| error)?;
                }
                plan.execute(&self.ctx).await
            }
            (result, _) => result,
        }
    }

    async fn command(&mut self, line: &str, depth: usize) -> Result<(), Stop> {
        let invalid = || {
            Stop::Failed(format!(
                "\\{} is not a command; \\? lists them",
                sql::without_secrets(line)
            ))
        };
        let line = line.trim_end().trim_end_matches(';');
        let command = match line.split_once(char::is_whitespace) {
            Some((name, argument)) => format!("{name} {}", argument.trim()).parse(),
            None => line.parse(),
        };
        match command.map_err(|()| invalid())? {
            Command::Quit => Err(Stop::Quit),
            Command::ListTables => self.statement("SHOW TABLES").await,
            Command::DescribeTableStmt(name) => self.statement(&format!("DESCRIBE {name}")).await,
            Command::Include(Some(_)) if depth == MAX_INCLUDE_DEPTH => Err(Stop::Failed(format!(
                "\\i is nested more than {MAX_INCLUDE_DEPTH} deep; does a file include itself?"
            ))),
            Command::Include(Some(path)) => {
                let script = Script::from_file(Path::new(&path))?;
                Box::pin(self.run_nested(&script, depth + 1)).await
            }
            // datafusion-cli's own versions of these panic if the output is closed.
            Command::ListFunctions => output::line(HELP_TOPICS),
            Command::SearchFunctions(name) => match name.parse::<Function>() {
                Ok(statement) => output::line(statement.function_details()?),
                Err(()) => output::line(&self.function_help(&name)?),
            },
            Command::QuietMode(quiet) => {
                self.print.quiet = quiet.unwrap_or(self.print.quiet);
                output::line(&format!("Quiet mode is {}", self.print.quiet))
            }
            Command::OutputFormat(setting) => {
                if let Some(setting) = setting {
                    let OutputFormat::ChangeFormat(name) =
                        setting.parse().map_err(|()| invalid())?;
                    self.print.format = name.trim().parse().map_err(|_| {
                        Stop::Failed(format!("{name} is not table, csv, tsv, json or nd-json"))
                    })?;
                }
                output::line(&format!("Output format is {:?}.", self.print.format))
            }
            Command::ObjectStoreProfileMode(mode) => {
                let stores = &self.print.instrumented_registry;
                if let Some(mode) = mode {
                    stores.set_instrument_mode(mode.parse()?);
                }
                output::line(&format!(
                    "ObjectStore Profile mode is {}",
                    stores.instrument_mode()
                ))
            }
            other @ (Command::Help | Command::Include(None)) => {
                let result = other.execute(&self.ctx, &mut self.print).await;
                result.map_err(Stop::from_printing)
            }
        }
    }

    fn function_help(&self, name: &str) -> Result<String, Stop> {
        let state = self.ctx.state();
        let key = name.to_lowercase();
        let help = (state
            .scalar_functions()
            .get(&key)
            .and_then(|f| f.documentation()))
        .or_else(|| state.aggregate_functions().get(&key)?.documentation())
        .or_else(|| state.window_functions().get(&key)?.documentation())
        .ok_or_else(|| Stop::Failed(format!("no help for {name}; try SHOW FUNCTIONS")))?;
        let mut text = format!("{}\n\n{}", help.syntax_example, help.description);
        if let Some(example) = &help.sql_example {
            text += &format!("\n\n{example}");
        }
        Ok(text)
    }
}

pub fn parser_dialect(dialect: Dialect) -> Box<dyn parser::Dialect> {
    // The parser reports a dialect that it does not know.
    dialect_from_str(dialect).unwrap_or_else(|| Box::new(GenericDialect))
}

/// Whether a statement describes something, so that --maxrows does not apply.
fn is_report(statement: &str) -> bool {
    let keyword = statement.split(|c: char| !c.is_alphabetic()).next();
    ["SHOW", "DESC", "DESCRIBE", "EXPLAIN"]
        .iter()
        .any(|report| keyword.is_some_and(|word| word.eq_ignore_ascii_case(report)))
}
