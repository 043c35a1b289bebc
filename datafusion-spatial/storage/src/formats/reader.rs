//! What a format must say about its files.

use std::any::Any;
use std::fmt::Debug;
use std::sync::Arc;

use arrow_schema::Field;
use datafusion::common::{DataFusionError, Result, exec_datafusion_err, not_impl_err};
use datafusion::datasource::file_format::file_compression_type::FileCompressionType;
use datafusion::datasource::physical_plan::FileSinkConfig;
use object_store::path::Path;

use super::file::File;
use super::output::Output;
use crate::write::{Target, Writer};

/// Why a file cannot be read. The skeleton puts the file's name in front.
pub type Cause = Box<dyn std::error::Error + Send + Sync>;

pub type Outcome<T = ()> = Result<T, Cause>;

/// Returns early with a [`Cause`] that is formatted as by `format!`.
macro_rules! fail {
    ($($cause:tt)*) => {
        return Err(format!($($cause)*).into())
    };
}
pub(super) use fail;

/// One file format. Its methods that take a [`File`] run on a thread that may block.
pub trait Reader: Any + Debug + Send + Sync {
    /// The usual extension of the files.
    fn extension(&self) -> &'static str;

    /// The columns of a table that has this file alone.
    fn describe(&self, file: &File) -> Outcome<Vec<Field>>;

    fn read(&self, file: &File, output: &Output) -> Outcome;

    fn compression(&self) -> FileCompressionType {
        FileCompressionType::UNCOMPRESSED
    }

    /// Whether a file that a table lists is only read along with another.
    fn is_companion(&self, _path: &Path) -> bool {
        false
    }

    /// Whether [`Self::read`] makes use of [`Output::window`].
    fn has_index(&self) -> bool {
        false
    }

    /// Whether [`Self::read`] keeps to [`Output::range`], so that threads can share a file.
    fn reads_ranges(&self) -> bool {
        false
    }

    fn writer(&self, _: &FileSinkConfig, _: &Target) -> Result<Arc<dyn Writer>> {
        not_impl_err!(".{} files can be read but not written", self.extension())
    }
}

/// Says where in a file something went wrong.
pub fn located(place: impl std::fmt::Display, cause: Cause) -> Cause {
    match cause.downcast_ref() {
        Some(DataFusionError::ResourcesExhausted(_)) => cause,
        _ => format!("{place}: {cause}").into(),
    }
}

pub fn unreadable(path: &Path, cause: Cause) -> DataFusionError {
    match cause.downcast().map(|error| *error) {
        Ok(DataFusionError::Execution(cause) | DataFusionError::Plan(cause)) => {
            exec_datafusion_err!("cannot read '{path}': {cause}")
        }
        Ok(other) => other.context(format!("cannot read '{path}'")),
        Err(cause) => exec_datafusion_err!("cannot read '{path}': {cause}"),
    }
}
