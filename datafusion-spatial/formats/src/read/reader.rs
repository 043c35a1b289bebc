//! What a format must say about its files.

use std::any::Any;
use std::fmt::Debug;
use std::sync::Arc;

use arrow_schema::Field;
use datafusion::common::{Result, not_impl_err};
use datafusion::datasource::file_format::file_compression_type::FileCompressionType;
use datafusion::datasource::physical_plan::FileSinkConfig;
use object_store::path::Path;

use super::file::File;
use super::output::Output;
use crate::cause::Outcome;
use crate::write::{Target, Writer};

/// The name of each layer of a file, and a reader for it.
pub type Layers = Vec<(String, Arc<dyn Reader>)>;

/// One file format. Its methods that take a [`File`] run on a thread that may block.
pub trait Reader: Any + Debug + Send + Sync {
    /// The usual extension of the files.
    fn extension(&self) -> &'static str;

    /// The columns of a table that has this file alone.
    fn describe(&self, file: &File) -> Outcome<Vec<Field>>;

    fn read(&self, file: &File, output: &Output) -> Outcome;

    /// `None` if a file is one layer.
    fn layers(&self, _: &File) -> Outcome<Option<Layers>> {
        Ok(None)
    }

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
