//! Why a file cannot be read or written, on its way to an error that names the file.

use datafusion::common::{DataFusionError, Result, exec_datafusion_err};
use object_store::path::Path;

/// Why a file cannot be read. [`unreadable`] puts the file's name in front.
pub type Cause = Box<dyn std::error::Error + Send + Sync>;

pub type Outcome<T = ()> = Result<T, Cause>;

/// Returns early with a [`Cause`] that is formatted as by `format!`.
macro_rules! fail {
    ($($cause:tt)*) => {
        return Err(format!($($cause)*).into())
    };
}
pub(crate) use fail;

/// Says where in a file something went wrong.
pub fn located(place: impl std::fmt::Display, cause: Cause) -> Cause {
    match cause.downcast_ref() {
        Some(DataFusionError::ResourcesExhausted(_)) => cause,
        _ => format!("{place}: {cause}").into(),
    }
}

pub fn unreadable(path: &Path, cause: Cause) -> DataFusionError {
    with_heading(format!("cannot read '{path}'"), cause)
}

pub fn unwritable(path: &Path, cause: Cause) -> DataFusionError {
    with_heading(format!("cannot write '{path}'"), cause)
}

fn with_heading(heading: String, cause: Cause) -> DataFusionError {
    match cause.downcast().map(|error| *error) {
        Ok(DataFusionError::Execution(cause) | DataFusionError::Plan(cause)) => {
            exec_datafusion_err!("{heading}: {cause}")
        }
        Ok(other) => other.context(heading),
        Err(cause) => exec_datafusion_err!("{heading}: {cause}"),
    }
}
