//! What every reader but Parquet's stands on.
//!
//! A `reader::Reader` is blocking code that turns one `file::File` into batches. `format`, `factory`
//! and `source` make a DataFusion format of any reader.

pub(crate) mod factory;
pub(crate) mod file;
pub(crate) mod file_indexes;
pub(crate) mod format;
pub(crate) mod json_scanner;
pub(crate) mod output;
pub(crate) mod reader;
pub(crate) mod schema;
pub(crate) mod source;
pub(crate) mod text;
