//! A SQL shell: datafusion-cli with datafusion-spatial built in.
//!
//! Statements run on `datafusion_spatial::engine`. This crate has the flags, the prompt and the
//! printing, with datafusion-cli's formats and backslash commands.

mod args;
mod completion;
mod error;
mod help;
mod history;
mod interrupt;
mod output;
mod progress;
mod repl;
mod script;
mod session;
mod shell;
mod variables;
mod watch;

use std::ffi::OsString;
use std::io::{IsTerminal, stdin};

use clap::Parser;
use datafusion_spatial::engine::Runner;

use crate::args::Args;
use crate::error::Stop;
use crate::interrupt::until_ctrl_c;
use crate::script::Script;
use crate::shell::Shell;

/// As shells report a process that SIGINT ended.
const INTERRUPTED: u8 = 130;

/// Runs the shell, and gives its exit status. The first argument is the program's name.
pub fn main(arguments: Vec<OsString>) -> u8 {
    env_logger::try_init().ok();
    // A query that spills holds many files. If the system allows no more, it may still get by.
    rlimit::increase_nofile_limit(u64::MAX).ok();
    match run(Args::parse_from(arguments)) {
        Ok(()) | Err(Stop::Quit) => 0,
        Err(Stop::Interrupted) => INTERRUPTED,
        Err(Stop::Failed(message)) => {
            error::report(&message);
            1
        }
    }
}

fn run(args: Args) -> Result<(), Stop> {
    let interactive = !args.has_scripts() && stdin().is_terminal();

    // Read everything first: a mistyped name then runs nothing, and --data-path moves no script.
    let mut scripts = Vec::new();
    for path in args.rc_files().iter().chain(&args.file) {
        scripts.push(Script::from_file(path)?);
    }
    scripts.extend(args.command.iter().map(|sql| Script::from_text(sql)));
    if !args.has_scripts() && !interactive {
        scripts.push(Script::from_stdin()?);
    }
    if let Some(path) = &args.data_path {
        std::env::set_current_dir(path).map_err(|error| {
            Stop::Failed(format!(
                "cannot use {} as data path: {error}",
                path.display()
            ))
        })?;
    }

    let mut runner = Runner::new()?;
    if interactive {
        return match args.watch {
            Some(_) => Err(Stop::Failed(
                "--watch needs a script to run; give it with -f or -c".into(),
            )),
            None => repl::run(&mut runner, args, scripts),
        };
    }
    let clean_up_after = runner.cleans_up_after();
    until_ctrl_c(&mut runner, async move || {
        // A round has a session of its own, so that a script can create its tables each time.
        let round = async || {
            let mut shell = Shell::new(&args)?;
            clean_up_after(&shell.engine);
            for script in &scripts {
                shell.run(script).await?;
            }
            Ok(())
        };
        match args.watch {
            Some(interval) => watch::run(interval, args.quiet, round).await,
            None => round().await,
        }
    })?
}
