//! The interactive prompt.

use std::borrow::Cow;
use std::cell::RefCell;

use datafusion::config::Dialect;
use datafusion_cli::helper::CliHelper;
use datafusion_spatial::engine::{Engine, Runner, Step, Steps};
use rustyline::completion::{Completer, FilenameCompleter, Pair};
use rustyline::error::ReadlineError;
use rustyline::highlight::{CmdKind, Highlighter};
use rustyline::hint::Hinter;
use rustyline::validate::{ValidationContext, ValidationResult, Validator};
use rustyline::{CompletionType, Config, Context, Editor, Helper};

use crate::args::Args;
use crate::completion::Names;
use crate::error::{Stop, report};
use crate::history::HistoryFile;
use crate::interrupt::until_ctrl_c;
use crate::output;
use crate::script::Script;
use crate::shell::Shell;

const HISTORY_ENTRIES: usize = 1000;

pub fn run(runner: &mut Runner, args: Args, rc: Vec<Script>) -> Result<(), Stop> {
    let has_database = args.database.is_some();
    let mut shell = until_ctrl_c(runner, async move || Shell::new(&args))??;
    runner.cleans_up_after()(&shell.engine);
    if !shell.print.quiet {
        let (ours, theirs) = (env!("CARGO_PKG_VERSION"), datafusion::DATAFUSION_VERSION);
        output::line(&format!("datafusion-spatial {ours} on DataFusion {theirs}"))?;
        if !has_database {
            output::line("Tables will not be kept. To keep them, start with --database FOLDER.")?;
        }
    }
    for script in rc {
        attempt(runner, &mut shell, script)?;
    }

    let config = Config::builder().max_history_size(HISTORY_ENTRIES)?;
    let config = config
        .auto_add_history(true)
        .completion_type(CompletionType::List)
        .build();
    let mut history = HistoryFile::open(&config);
    let runner = RefCell::new(runner);
    let mut editor = Editor::with_config(config)?;
    for entry in history.entries() {
        editor.add_history_entry(entry)?;
    }
    loop {
        editor.set_helper(Some(Prompt {
            runner: &runner,
            engine: shell.engine.clone(),
            stock: CliHelper::new(&shell.engine.dialect(), shell.print.color),
            dialect: shell.engine.dialect(),
        }));
        match editor.readline("> ") {
            Ok(input) => {
                history.add(&input);
                attempt(
                    &mut runner.borrow_mut(),
                    &mut shell,
                    Script::from_text(&input),
                )?;
            }
            Err(ReadlineError::Interrupted) => output::line("^C")?,
            Err(ReadlineError::Eof) => return output::line("\\q"),
            Err(error) => return Err(error.into()),
        }
    }
}

/// Runs a script such that an error or Ctrl-C ends only that script.
fn attempt(runner: &mut Runner, shell: &mut Shell, script: Script) -> Result<(), Stop> {
    // A cancelled script may never give its copy back. The copies share one session.
    let mut copy = shell.clone();
    let outcome = until_ctrl_c(runner, async move || (copy.run(&script).await, copy));
    let result = outcome.and_then(|(result, changed)| {
        *shell = changed;
        result
    });
    match result {
        Err(Stop::Interrupted) => output::line("\nCancelled.")?,
        Err(Stop::Failed(message)) => report(&message),
        other => other?,
    }
    Ok(())
}

impl From<ReadlineError> for Stop {
    fn from(error: ReadlineError) -> Self {
        Self::Failed(format!("cannot read the terminal: {error}"))
    }
}

/// datafusion-cli's hints and colours, without its check that stock DataFusion knows the syntax.
struct Prompt<'a, 'b> {
    stock: CliHelper,
    dialect: Dialect,
    engine: Engine,
    /// Tables are looked up at Tab, since a database may have many, and others may add to them.
    runner: &'a RefCell<&'b mut Runner>,
}

impl Helper for Prompt<'_, '_> {}

impl Validator for Prompt<'_, '_> {
    fn validate(&self, input: &mut ValidationContext) -> rustyline::Result<ValidationResult> {
        let mut steps = Steps::new(input.input());
        while let Some((_, step)) = steps.next(self.dialect) {
            if matches!(step, Step::Sql { terminated, .. } if !terminated) {
                return Ok(ValidationResult::Incomplete);
            }
        }
        Ok(ValidationResult::Valid(None))
    }
}

impl Completer for Prompt<'_, '_> {
    type Candidate = Pair;

    /// Completes a file name in any open string, and after `\i`. Elsewhere it completes a name.
    fn complete(
        &self,
        line: &str,
        pos: usize,
        _: &Context,
    ) -> rustyline::Result<(usize, Vec<Pair>)> {
        if line[..pos].matches('\'').count() % 2 == 1 || line.starts_with("\\i ") {
            FilenameCompleter::new().complete_path(line, pos)
        } else {
            let (ctx, text) = (self.engine.context().clone(), line.to_owned());
            let look_up = async move || Names::of(&ctx, &text).await;
            let names = until_ctrl_c(&mut self.runner.borrow_mut(), look_up);
            let (start, names) = names.unwrap_or_default().complete(line, pos);
            let pair = |name: String| Pair {
                display: name.clone(),
                replacement: name,
            };
            Ok((start, names.into_iter().map(pair).collect()))
        }
    }
}

impl Hinter for Prompt<'_, '_> {
    type Hint = String;

    fn hint(&self, line: &str, pos: usize, context: &Context) -> Option<String> {
        self.stock.hint(line, pos, context)
    }
}

impl Highlighter for Prompt<'_, '_> {
    fn highlight<'l>(&self, line: &'l str, pos: usize) -> Cow<'l, str> {
        self.stock.highlight(line, pos)
    }

    fn highlight_hint<'h>(&self, hint: &'h str) -> Cow<'h, str> {
        self.stock.highlight_hint(hint)
    }

    fn highlight_char(&self, line: &str, pos: usize, kind: CmdKind) -> bool {
        self.stock.highlight_char(line, pos, kind)
    }
}
