//! Reading the files that arrive in a folder, one at a time.
//!
//! Unlike a scan, this tells a [`Malformed`] file from any other failure, and names the line. A
//! [`Survey`] first finds the [`Portion`] of a file that is new and whole.

mod csv;
mod infer;
mod json;
mod json_names;
mod parquet;
mod survey;
mod text;

use std::fmt;
use std::sync::Arc;

use arrow_schema::SchemaRef;
use datafusion::arrow::array::RecordBatch;
use datafusion::catalog::Session;
use datafusion::common::{DataFusionError, Result, internal_datafusion_err};
use datafusion::execution::SessionState;
use datafusion::execution::object_store::ObjectStoreUrl;
use futures::stream::{self, BoxStream};
use futures::{StreamExt, TryStreamExt};
use object_store::ObjectMeta;
use object_store::path::Path;

pub use self::survey::{Progress, Survey};
use crate::cause::Outcome;
use crate::read::file::{File, Sharing, Storage};

/// How many of a folder's files say what columns it has.
pub const FILES_TO_INFER_FROM: usize = 20;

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

/// Whole records of a file.
#[derive(Debug, Clone)]
pub struct Portion {
    pub object: ObjectMeta,
    pub after: Progress,
    pub end: u64,
}

/// Reads the files of one store and format.
#[derive(Debug, Clone)]
pub struct FolderReader {
    pub state: Arc<SessionState>,
    pub store: ObjectStoreUrl,
    pub format: Format,
}

impl FolderReader {
    /// What a file has after the part that was `taken`, or `None` if that part has changed.
    ///
    /// The last record of a file that `is_quiet` is whole or malformed, and does not wait.
    pub async fn survey(
        &self,
        file: &ObjectMeta,
        taken: &Progress,
        is_quiet: bool,
    ) -> Result<Option<Survey>> {
        let (format, taken) = (self.format, taken.clone());
        (self.look_at(file, move |file| {
            survey::survey(file, format, &taken, is_quiet)
        }))
        .await
    }

    /// The columns of some portions, each of which begins its file.
    pub async fn infer_schema(&self, portions: &[Portion]) -> Result<SchemaRef> {
        let schema = match self.format {
            Format::Parquet => return parquet::infer_schema(self, portions).await,
            Format::Json => infer::of_json(self.sample(portions, json::sample).await?.concat()),
            Format::Csv {
                has_header,
                delimiter,
            } => {
                let sample = move |file: &File, end| csv::sample(file, end, has_header, delimiter);
                infer::of_csv(&self.sample(portions, sample).await?)
            }
        };
        schema.map(Arc::new)
    }

    /// The columns of `schema`, found by name. A name that ends in `.gz` or the like is unpacked.
    pub fn read(
        &self,
        portion: Portion,
        schema: &SchemaRef,
        is_inferred: bool,
    ) -> BoxStream<'static, Result<RecordBatch>> {
        let (schema, rows) = (Arc::clone(schema), self.state.config().batch_size());
        let object = portion.object.clone();
        match self.format {
            Format::Parquet => stream::once(parquet::read(self.clone(), object, schema))
                .try_flatten()
                .boxed(),
            Format::Json => self.run(&object, move |file, send| {
                let records = json::Records::open(file, &portion, &schema)?;
                text::read(records, &schema, is_inferred, rows, send)
            }),
            Format::Csv {
                has_header,
                delimiter,
            } => self.run(&object, move |file, send| {
                let records = csv::Records::open(file, &portion, &schema, has_header, delimiter)?;
                text::read(records, &schema, is_inferred, rows, send)
            }),
        }
    }

    async fn sample<T: Send + 'static>(
        &self,
        portions: &[Portion],
        sample: impl Fn(&File, u64) -> Outcome<T> + Copy + Send + 'static,
    ) -> Result<Vec<T>> {
        let mut samples = Vec::new();
        for &Portion {
            ref object, end, ..
        } in portions
        {
            samples.push(self.look_at(object, move |file| sample(file, end)).await?);
        }
        Ok(samples)
    }

    async fn look_at<T: Send + 'static>(
        &self,
        object: &ObjectMeta,
        look: impl FnOnce(&File) -> Outcome<T> + Send + 'static,
    ) -> Result<T> {
        let mut found = self.run(object, |file, send| send(look(file)?));
        (found.try_next().await?)
            .ok_or_else(|| internal_datafusion_err!("'{}' gave no result", object.location))
    }

    fn run<T: Send + 'static>(
        &self,
        object: &ObjectMeta,
        work: impl FnOnce(&File, &dyn Fn(T) -> Outcome) -> Outcome + Send + 'static,
    ) -> BoxStream<'static, Result<T>> {
        let storage = match self.storage() {
            Ok(storage) => storage,
            Err(error) => return stream::iter([Err(error)]).boxed(),
        };
        let items = storage.run(object, |file, send| {
            match work(file, &|item| send(Ok(item))) {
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
            sharing: Sharing::NONE,
            store: runtime.object_store(&self.store)?,
            pool: Arc::clone(&runtime.memory_pool),
        })
    }
}
