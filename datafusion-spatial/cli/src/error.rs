//! Why a script ends early.

use std::io::{self, Write};

use datafusion::arrow::error::ArrowError;
use datafusion::error::DataFusionError;
use datafusion_spatial::engine::{self, Unfinished};

pub enum Stop {
    /// `\q`, or nobody reads the output any more.
    Quit,
    /// Ctrl-C.
    Interrupted,
    Failed(String),
}

impl Stop {
    /// For a failure to write to standard output. Other broken pipes are ordinary errors.
    pub fn from_output(error: io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::BrokenPipe => Self::Quit,
            _ => Self::Failed(format!("cannot write the output: {error}")),
        }
    }

    /// For datafusion-cli's printing, whose only I/O is on standard output.
    pub fn from_printing(error: DataFusionError) -> Self {
        match error {
            DataFusionError::IoError(error) => Self::from_output(error),
            other => other.into(),
        }
    }
}

impl From<DataFusionError> for Stop {
    fn from(error: DataFusionError) -> Self {
        Self::Failed(error.to_string())
    }
}

impl From<engine::Error> for Stop {
    fn from(error: engine::Error) -> Self {
        Self::Failed(error.to_string())
    }
}

impl From<Unfinished> for Stop {
    fn from(cause: Unfinished) -> Self {
        match cause {
            Unfinished::Cancelled => Self::Interrupted,
            other => Self::Failed(other.to_string()),
        }
    }
}

impl From<ArrowError> for Stop {
    fn from(error: ArrowError) -> Self {
        Self::Failed(error.to_string())
    }
}

pub fn report(message: &str) {
    crate::progress::end();
    // With standard error closed as well, the exit status is all that is left.
    let _ = writeln!(io::stderr(), "Error: {message}");
}
