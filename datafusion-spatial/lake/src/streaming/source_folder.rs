//! The folder that a streaming table reads, and some of its files as a table.

use std::sync::Arc;

use datafusion::arrow::array::RecordBatch;
use datafusion::arrow::datatypes::{Schema, SchemaRef};
use datafusion::catalog::streaming::StreamingTable;
use datafusion::catalog::{Session, TableProvider};
use datafusion::common::{Result, plan_err};
use datafusion::execution::{SendableRecordBatchStream, SessionState, TaskContext};
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::streaming::PartitionStream;
use datafusion_spatial_formats::location::Location;
use datafusion_spatial_formats::read_files::{FolderReader, Malformed, Portion};
use futures::{StreamExt, TryStreamExt, future, stream};
use object_store::ObjectMeta;

use super::Source;

pub(super) struct SourceFolder {
    pub location: Location,
    pub reader: FolderReader,
}

pub(super) struct Arrival {
    /// Within the folder.
    pub path: String,
    pub object: ObjectMeta,
}

/// The columns that are read.
#[derive(Debug, Clone)]
pub(super) struct Reading {
    pub in_files: SchemaRef,
    pub in_query: SchemaRef,
    is_inferred: bool,
}

impl Reading {
    /// Only declared columns have `names`.
    pub fn new(in_files: SchemaRef, names: Option<&[String]>) -> Self {
        let mut fields: Vec<_> = in_files
            .fields()
            .iter()
            .map(|f| f.as_ref().clone())
            .collect();
        for (field, name) in fields.iter_mut().zip(names.into_iter().flatten()) {
            field.set_name(name);
        }
        let in_query = Arc::new(Schema::new(fields));
        Self {
            in_files,
            in_query,
            is_inferred: names.is_none(),
        }
    }
}

impl SourceFolder {
    pub fn new(state: &Arc<SessionState>, source: &Source) -> Result<Self> {
        let location = crate::locate(state.as_ref(), &source.location);
        let location = Location::parse(&location)?.with_subfolders();
        let url = location.url();
        // The store would list a mistyped folder as empty.
        if url.scheme() == "file" && !url.get_url().to_file_path().is_ok_and(|own| own.is_dir()) {
            return plan_err!(
                "read_files needs a folder, which '{}' is not",
                source.location
            );
        }
        let reader = FolderReader {
            state: Arc::clone(state),
            store: url.object_store(),
            format: source.format,
        };
        Ok(Self { location, reader })
    }

    /// In the order of their paths. A file without bytes is taken to be one that is being written.
    pub async fn list(&self) -> Result<Vec<Arrival>> {
        let runtime = Session::runtime_env(self.reader.state.as_ref());
        let store = runtime.object_store(self.location.url())?;
        let files = self.location.list(store.as_ref()).await?.files.into_iter();
        let arrival = |object: ObjectMeta| Arrival {
            path: self.location.relative(&object.location).to_owned(),
            object,
        };
        // Some programs begin the name of a file with `~` until it is complete.
        let is_complete = |own: &Arrival| !own.path.split('/').any(|name| name.starts_with('~'));
        Ok(files.map(arrival).filter(is_complete).collect())
    }

    /// What is wrong with a file, if anything.
    pub async fn check(&self, file: &Portion, reading: &Reading) -> Result<Option<String>> {
        let batches = self
            .reader
            .read(file.clone(), &reading.in_files, reading.is_inferred);
        match batches.try_for_each(|_| future::ok(())).await {
            Ok(()) => Ok(None),
            Err(error) => match Malformed::behind(&error) {
                Some(malformed) => Ok(Some(malformed.cause.clone())),
                None => Err(error),
            },
        }
    }

    pub fn table(&self, files: &[Portion], reading: &Reading) -> Result<Arc<dyn TableProvider>> {
        let count = self.reader.state.config().target_partitions();
        let share = |files: &[Portion]| -> Arc<dyn PartitionStream> {
            Arc::new(Share {
                reader: self.reader.clone(),
                files: files.to_vec(),
                reading: reading.clone(),
            })
        };
        let shares = match files {
            [] => vec![share(files)],
            _ => files
                .chunks(files.len().div_ceil(count))
                .map(share)
                .collect(),
        };
        let schema = Arc::clone(&reading.in_query);
        Ok(Arc::new(StreamingTable::try_new(schema, shares)?))
    }
}

/// The files of one partition.
#[derive(Debug)]
struct Share {
    reader: FolderReader,
    files: Vec<Portion>,
    reading: Reading,
}

impl PartitionStream for Share {
    fn schema(&self) -> &SchemaRef {
        &self.reading.in_query
    }

    fn execute(&self, _: Arc<TaskContext>) -> SendableRecordBatchStream {
        let (
            reader,
            Reading {
                in_files,
                in_query,
                is_inferred,
            },
        ) = (self.reader.clone(), self.reading.clone());
        let batches = stream::iter(self.files.clone())
            .flat_map(move |file| reader.read(file, &in_files, is_inferred))
            .map(move |batch| {
                Ok(RecordBatch::try_new(
                    Arc::clone(&in_query),
                    batch?.columns().to_vec(),
                )?)
            });
        Box::pin(RecordBatchStreamAdapter::new(
            Arc::clone(self.schema()),
            batches,
        ))
    }
}
