//! Reading the files that arrive in a folder, one at a time.
//!
//! Unlike a scan, this tells a [`Malformed`] file from any other failure, and names the line.

mod csv;
mod json;
mod parquet;
mod text;

use std::fmt;
use std::sync::Arc;

use arrow_schema::SchemaRef;
use datafusion::arrow::array::RecordBatch;
use datafusion::catalog::Session;
use datafusion::common::{DataFusionError, Result};
use datafusion::execution::SessionState;
use datafusion::execution::object_store::ObjectStoreUrl;
use futures::stream::{self, BoxStream};
use futures::{StreamExt, TryStreamExt};
use object_store::ObjectMeta;
use object_store::path::Path;

use super::file::{File, Storage};
use super::reader::Outcome;

/// How many of a folder's files say what columns it has.
const FILES_TO_INFER_FROM: usize = 20;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Format {
    Json,
    Csv { has_header: bool, delimiter: u8 },
    Parquet,
}

/// What is wrong with the content of a file. Reading it again would not help.
#[derive(Debug)]
pub struct Malformed {
    pub path: Path,
    pub cause: String,
}

impl Malformed {
    /// The one that an error comes from, if any.
    pub fn behind(error: &DataFusionError) -> Option<&Self> {
        causes(error).find_map(|cause| cause.downcast_ref())
    }

    fn error(path: &Path, cause: String) -> DataFusionError {
        let path = path.clone();
        DataFusionError::External(Box::new(Self { path, cause }))
    }
}

impl fmt::Display for Malformed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "'{}' is malformed: {}", self.path, self.cause)
    }
}

impl std::error::Error for Malformed {}

fn causes(error: &DataFusionError) -> impl Iterator<Item = &(dyn std::error::Error + 'static)> {
    let first: &(dyn std::error::Error + 'static) = error;
    std::iter::successors(Some(first), |cause| cause.source())
}

/// Reads the files of one store and format.
#[derive(Debug, Clone)]
pub struct Arrivals {
    pub state: Arc<SessionState>,
    pub store: ObjectStoreUrl,
    pub format: Format,
}

impl Arrivals {
    /// The columns of some files, found as `CREATE EXTERNAL TABLE` would.
    pub async fn infer_schema(&self, files: &[ObjectMeta]) -> Result<SchemaRef> {
        let (name, options) = match self.format {
            Format::Json => ("json", Vec::new()),
            Format::Parquet => ("parquet", Vec::new()),
            Format::Csv {
                has_header,
                delimiter,
            } => {
                let header = ("format.has_header".to_owned(), has_header.to_string());
                let delimiter = ("format.delimiter".to_owned(), char::from(delimiter).into());
                ("csv", vec![header, delimiter])
            }
        };
        let state = self.state.as_ref();
        let Some(factory) = state.get_file_format_factory(name) else {
            return datafusion::common::plan_err!("the session has no format '{name}'");
        };
        let format = factory.create(state, &options.into_iter().collect())?;
        let files = &files[..files.len().min(FILES_TO_INFER_FROM)];
        format
            .infer_schema(state, &self.storage()?.store, files)
            .await
    }

    /// The columns of `schema`, found by name. A name that ends in `.gz` or the like is unpacked.
    pub fn read(
        &self,
        file: &ObjectMeta,
        schema: &SchemaRef,
    ) -> BoxStream<'static, Result<RecordBatch>> {
        let (schema, rows) = (Arc::clone(schema), self.state.config().batch_size());
        match self.format {
            Format::Parquet => stream::once(parquet::read(self.clone(), file.clone(), schema))
                .try_flatten()
                .boxed(),
            Format::Json => self.read_text(file, move |file, send| {
                text::read(json::Records::open(file, &schema)?, &schema, rows, send)
            }),
            Format::Csv {
                has_header,
                delimiter,
            } => self.read_text(file, move |file, send| {
                let records = csv::Records::open(file, &schema, has_header, delimiter)?;
                text::read(records, &schema, rows, send)
            }),
        }
    }

    fn read_text(
        &self,
        object: &ObjectMeta,
        read: impl FnOnce(&File, &dyn Fn(RecordBatch) -> Outcome) -> Outcome + Send + 'static,
    ) -> BoxStream<'static, Result<RecordBatch>> {
        let storage = match self.storage() {
            Ok(storage) => storage,
            Err(error) => return stream::iter([Err(error)]).boxed(),
        };
        let items = storage.run(object, |file, send| {
            match read(file, &|batch| send(Ok(batch))) {
                Err(cause) if cause.is::<text::BadLine>() => {
                    send(Err(Malformed::error(file.path(), cause.to_string())))
                }
                other => other,
            }
        });
        items.map(|item| item?).boxed()
    }

    fn storage(&self) -> Result<Storage> {
        let runtime = Session::runtime_env(self.state.as_ref());
        Ok(Storage {
            store: runtime.object_store(&self.store)?,
            pool: Arc::clone(&runtime.memory_pool),
        })
    }
}
