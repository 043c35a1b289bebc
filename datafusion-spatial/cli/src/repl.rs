//! The interactive prompt.

use std::borrow::Cow;

use datafusion::config::Dialect;
use datafusion_cli::helper::CliHelper;
use rustyline::completion::{Completer, FilenameCompleter, Pair};
use rustyline::error::ReadlineError;
use rustyline::highlight::{CmdKind, Highlighter};
use rustyline::hint::Hinter;
use rustyline::validate::{ValidationContext, ValidationResult, Validator};
use rustyline::{Config, Context, Editor, Helper};

use crate::error::{Stop, report};
use crate::output;
use crate::script::{Script, Splitter, Step};
use crate::shell::{Shell, parser_dialect};

const HISTORY_FILE: &str = ".datafusion_spatial_history";
const HISTORY_ENTRIES: usize = 1000;

pub async fn run(shell: &mut Shell, rc: &[Script]) -> Result<(), Stop> {
    if !shell.print.quiet {
        let (ours, theirs) = (env!("CARGO_PKG_VERSION"), datafusion::DATAFUSION_VERSION);
        output::line(&format!("datafusion-spatial {ours} on DataFusion {theirs}"))?;
    }
    for script in rc {
        attempt(shell, script).await?;
    }

    let config = Config::builder().max_history_size(HISTORY_ENTRIES)?;
    let mut editor = Editor::with_config(config.auto_add_history(true).build())?;
    // The shell works without a history, as on its first run or with a read-only home.
    let history = dirs::home_dir().map(|home| home.join(HISTORY_FILE));
    if let Some(path) = &history {
        let _ = editor.load_history(path);
    }
    loop {
        editor.set_helper(Some(Prompt {
            stock: CliHelper::new(&shell.dialect(), shell.print.color),
            dialect: shell.dialect(),
        }));
        match editor.readline("> ") {
            Ok(input) => {
                if let Some(path) = &history {
                    let _ = editor.append_history(path);
                }
                attempt(shell, &Script::from_text(&input)).await?;
            }
            Err(ReadlineError::Interrupted) => output::line("^C")?,
            Err(ReadlineError::Eof) => return output::line("\\q"),
            Err(error) => return Err(error.into()),
        }
    }
}

/// Runs a script such that an error or Ctrl-C ends only that script.
async fn attempt(shell: &mut Shell, script: &Script) -> Result<(), Stop> {
    tokio::select! {
        // Listen before the script starts, or an early Ctrl-C would end the process.
        biased;
        Ok(()) = tokio::signal::ctrl_c() => output::line("\nCancelled.")?,
        result = shell.run(script) => match result {
            Err(Stop::Failed(message)) => report(&message),
            other => other?,
        },
    }
    Ok(())
}

impl From<ReadlineError> for Stop {
    fn from(error: ReadlineError) -> Self {
        Self::Failed(format!("cannot read the terminal: {error}"))
    }
}

/// datafusion-cli's hints and colours, without its check that stock DataFusion knows the syntax.
struct Prompt {
    stock: CliHelper,
    dialect: Dialect,
}

impl Helper for Prompt {}

impl Validator for Prompt {
    fn validate(&self, input: &mut ValidationContext) -> rustyline::Result<ValidationResult> {
        let dialect = parser_dialect(self.dialect);
        let mut steps = Splitter::new(input.input());
        while let Some((_, step)) = steps.next(dialect.as_ref()) {
            if matches!(step, Step::Sql { terminated, .. } if !terminated) {
                return Ok(ValidationResult::Incomplete);
            }
        }
        Ok(ValidationResult::Valid(None))
    }
}

impl Completer for Prompt {
    type Candidate = Pair;

    /// Completes a file name in any open string, and after `\i`.
    fn complete(
        &self,
        line: &str,
        pos: usize,
        _: &Context,
    ) -> rustyline::Result<(usize, Vec<Pair>)> {
        if line[..pos].matches('\'').count() % 2 == 1 || line.starts_with("\\i ") {
            FilenameCompleter::new().complete_path(line, pos)
        } else {
            Ok((pos, Vec::new()))
        }
    }
}

impl Hinter for Prompt {
    type Hint = String;

    fn hint(&self, line: &str, pos: usize, context: &Context) -> Option<String> {
        self.stock.hint(line, pos, context)
    }
}

impl Highlighter for Prompt {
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
