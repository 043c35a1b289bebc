//! Runs the shell as a user does.

#[cfg(unix)]
mod comfort;
mod copies;
#[cfg(unix)]
mod cut_short;
mod database;
mod flags;
#[cfg(unix)]
mod interrupts;
mod manual;
mod maps;
mod memory;
mod output;
#[cfg(unix)]
mod prompt;
mod readers;
mod released;
mod remote;
mod scripts;
#[cfg(unix)]
mod secrets;
mod sources;
mod stages;
mod stock_shell;
mod streaming;
mod taxi;
mod upkeep;

use std::fs::File;
use std::process::{Command, Output};

use datafusion_spatial_sql_tests::assert_has;
use tempfile::TempDir;

/// An empty folder that is both the working directory and the home of the shell.
struct Sandbox(TempDir);

impl Sandbox {
    fn new() -> Self {
        Self(TempDir::new().unwrap()).with("stdin", "")
    }

    /// Adds a file. The one named `stdin` is standard input.
    fn with(self, name: &str, content: impl AsRef<[u8]>) -> Self {
        let path = self.0.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, content).unwrap();
        self
    }

    fn command(&self, args: &[&str]) -> Command {
        let folder = self.0.path();
        let mut command = Command::new(env!("CARGO_BIN_EXE_datafusion-spatial-cli"));
        command
            .args(args)
            .current_dir(folder)
            .stdin(File::open(folder.join("stdin")).unwrap())
            .env_clear()
            .env("HOME", folder)
            .env("AWS_EC2_METADATA_DISABLED", "true");
        command
    }

    /// The output of a run that must succeed.
    fn run(&self, args: &[&str]) -> String {
        let (status, out, errors) = parts(self.command(args).output().unwrap());
        assert_eq!((status, errors.as_str()), (Some(0), ""), "{args:?}");
        out
    }

    fn csv(&self, args: &[&str]) -> String {
        self.run(&[&["-q", "--format", "csv"], args].concat())
    }

    /// The CSV output and the error message of a run that must fail.
    fn fail(&self, args: &[&str]) -> (String, String) {
        let args = [&["-q", "--format", "csv"], args].concat();
        let (status, out, errors) = parts(self.command(&args).output().unwrap());
        assert!(
            matches!(status, Some(1 | 2)),
            "{args:?}: {status:?} {errors}"
        );
        (out, errors)
    }
}

fn parts(output: Output) -> (Option<i32>, String, String) {
    let text = |bytes| String::from_utf8(bytes).unwrap();
    (
        output.status.code(),
        text(output.stdout),
        text(output.stderr),
    )
}
