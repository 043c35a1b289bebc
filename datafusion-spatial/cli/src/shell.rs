//! Running statements and backslash commands.

use std::io::{Write, stderr};
use std::path::Path;
use std::sync::Arc;
use std::time::Instant;

use datafusion_cli::command::{Command, OutputFormat};
use datafusion_cli::object_storage::instrumented::InstrumentedObjectStoreRegistry;
use datafusion_cli::print_options::{MaxRows, PrintOptions};
use datafusion_spatial::engine::{Engine, Result, Step, Steps};
use datafusion_spatial::sql;
use datafusion_spatial_common::panics::catch_in_future;
use datafusion_spatial_geometry::cancel::checkpoint;

use crate::args::Args;
use crate::error::Stop;
use crate::progress::ProgressLine;
use crate::script::Script;
use crate::variables::Variables;
use crate::{help, output, session};

/// Stops a file that includes itself.
const MAX_INCLUDE_DEPTH: usize = 16;

const OWN_TABLES: &str = "SELECT table_schema, table_name, table_type FROM information_schema.tables \
    WHERE table_schema <> 'information_schema' ORDER BY 1, 2";

#[derive(Clone)]
pub struct Shell {
    pub engine: Engine,
    pub print: PrintOptions,
    /// Whether a table shows each row as a list of its columns.
    is_expanded: bool,
    variables: Variables,
}

impl Shell {
    pub fn new(args: &Args) -> Result<Self> {
        let stores = InstrumentedObjectStoreRegistry::new();
        let stores = Arc::new(stores.with_profile_mode(args.object_store_profiling));
        Ok(Self {
            engine: session::create(args, stores.clone())?,
            is_expanded: false,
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

    /// Runs a script up to its first failure.
    pub async fn run(&mut self, script: &Script) -> Result<(), Stop> {
        self.run_nested(script, 0).await
    }

    async fn run_nested(&mut self, script: &Script, depth: usize) -> Result<(), Stop> {
        let mut steps = Steps::new(&script.text);
        while let Some((line, step)) = steps.next(self.engine.dialect()) {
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
        let text = &self.variables.fill(text, self.engine.dialect())?;
        let mut print = self.print.clone();
        if is_report(text) {
            print.maxrows = MaxRows::Unlimited;
        }
        for statement in self.engine.parse(text)? {
            let started = Instant::now();
            let _progress = ProgressLine::show(&self.engine);
            let rows = self.engine.plan(statement).await?.run().await?;
            output::print(
                rows,
                self.engine.context(),
                &print,
                self.is_expanded,
                started,
            )
            .await?;
            for notice in self.engine.take_notices() {
                let _ = writeln!(stderr(), "Notice: {notice}");
            }
        }
        Ok(())
    }

    async fn command(&mut self, line: &str, depth: usize) -> Result<(), Stop> {
        let invalid = || {
            Stop::Failed(format!(
                "\\{} is not a command; \\? lists them",
                sql::without_secrets(line)
            ))
        };
        let line = line.trim_end().trim_end_matches(';');
        match Vec::from_iter(line.split_whitespace())[..] {
            ["dt"] => return self.statement(OWN_TABLES).await,
            ["?"] => return output::line(help::COMMANDS.trim_end()),
            ["x", ref setting @ ..] => {
                self.is_expanded = match setting {
                    [] => !self.is_expanded,
                    ["on"] | ["off"] => setting == ["on"],
                    _ => return Err(invalid()),
                };
                let state = if self.is_expanded { "on" } else { "off" };
                return output::line(&format!("Expanded display is {state}."));
            }
            _ => {}
        }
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
            Command::ListFunctions => output::line(help::overview()),
            Command::SearchFunctions(name) => {
                output::line(&help::on(&name, &self.engine.context().state())?)
            }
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
                let result = other.execute(self.engine.context(), &mut self.print).await;
                result.map_err(Stop::from_printing)
            }
        }
    }
}

/// Whether a statement describes something, so that --maxrows does not apply.
fn is_report(statement: &str) -> bool {
    let keyword = statement.split(|c: char| !c.is_alphabetic()).next();
    ["SHOW", "DESC", "DESCRIBE", "EXPLAIN"]
        .iter()
        .any(|report| keyword.is_some_and(|word| word.eq_ignore_ascii_case(report)))
}
