//! Reading the columns of a local file into memory that is not cleared first.
//!
//! The local store fills each buffer with zeros before it reads, which is a tenth of a quick scan.

use std::fmt;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::ops::Range;
use std::sync::Arc;

use async_trait::async_trait;
use bytes::Bytes;
use datafusion::catalog::Session;
use datafusion::common::Result;
use datafusion::common::runtime::SpawnedTask;
use datafusion::datasource::physical_plan::parquet::CachedParquetFileReaderFactory;
use datafusion::datasource::physical_plan::{FileScanConfig, ParquetSource};
use datafusion::datasource::source::DataSourceExec;
use datafusion::execution::object_store::ObjectStoreUrl;
use datafusion::physical_plan::ExecutionPlan;
use futures::stream::BoxStream;
use object_store::path::Path;
use object_store::{
    CopyOptions, GetOptions, GetResult, GetResultPayload, ListResult, MultipartUpload, ObjectMeta,
    ObjectStore, ObjectStoreExt, PutMultipartOptions, PutOptions, PutPayload, PutResult,
    Result as Stored,
};

/// The same scan, if it is not of local Parquet files.
pub fn with_local_reads(
    plan: Arc<dyn ExecutionPlan>,
    state: &dyn Session,
) -> Result<Arc<dyn ExecutionPlan>> {
    let Some(exec) = plan.downcast_ref::<DataSourceExec>() else {
        return Ok(plan);
    };
    let is_local =
        |scan: &FileScanConfig| scan.object_store_url == ObjectStoreUrl::local_filesystem();
    let found = exec.downcast_to_file_source::<ParquetSource>();
    let Some((scan, parquet)) = found.filter(|(scan, _)| is_local(scan)) else {
        return Ok(plan);
    };
    let runtime = state.runtime_env();
    let readers = CachedParquetFileReaderFactory::new(
        Arc::new(LocalReads(runtime.object_store(&scan.object_store_url)?)),
        runtime.cache_manager.get_file_metadata_cache(),
    );
    let mut scan = scan.clone();
    scan.file_source =
        Arc::new((parquet.clone()).with_parquet_file_reader_factory(Arc::new(readers)));
    Ok(Arc::new(exec.clone().with_data_source(Arc::new(scan))))
}

#[derive(Debug)]
struct LocalReads(Arc<dyn ObjectStore>);

fn read(mut file: &File, range: &Range<u64>) -> io::Result<Bytes> {
    let length = range.end - range.start;
    let mut bytes = Vec::with_capacity(length as usize);
    file.seek(SeekFrom::Start(range.start))?;
    match file.take(length).read_to_end(&mut bytes)? as u64 == length {
        true => Ok(bytes.into()),
        false => Err(io::ErrorKind::UnexpectedEof.into()),
    }
}

impl fmt::Display for LocalReads {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(&self.0, f)
    }
}

#[async_trait]
impl ObjectStore for LocalReads {
    async fn get_ranges(&self, path: &Path, ranges: &[Range<u64>]) -> Stored<Vec<Bytes>> {
        let opened = self.0.get(path).await?;
        let is_within =
            |range: &Range<u64>| range.start <= range.end && range.end <= opened.meta.size;
        let are_within = ranges.iter().all(is_within);
        // A host may have a store of its own here, and the store has the words for a wrong range.
        let (GetResultPayload::File(file, _), true) = (opened.payload, are_within) else {
            return self.0.get_ranges(path, ranges).await;
        };
        let ranges = ranges.to_vec();
        let read_all = move || ranges.iter().map(|own| read(&file, own)).collect();
        let outcome: io::Result<_> = SpawnedTask::spawn_blocking(read_all).join_unwind().await?;
        outcome.map_err(|cause| object_store::Error::Generic {
            store: "LocalFileSystem",
            source: format!("cannot read {path}: {cause}").into(),
        })
    }

    async fn get_opts(&self, path: &Path, options: GetOptions) -> Stored<GetResult> {
        self.0.get_opts(path, options).await
    }

    async fn put_opts(&self, path: &Path, bytes: PutPayload, how: PutOptions) -> Stored<PutResult> {
        self.0.put_opts(path, bytes, how).await
    }

    async fn put_multipart_opts(
        &self,
        path: &Path,
        options: PutMultipartOptions,
    ) -> Stored<Box<dyn MultipartUpload>> {
        self.0.put_multipart_opts(path, options).await
    }

    fn delete_stream(
        &self,
        paths: BoxStream<'static, Stored<Path>>,
    ) -> BoxStream<'static, Stored<Path>> {
        self.0.delete_stream(paths)
    }

    fn list(&self, prefix: Option<&Path>) -> BoxStream<'static, Stored<ObjectMeta>> {
        self.0.list(prefix)
    }

    async fn list_with_delimiter(&self, prefix: Option<&Path>) -> Stored<ListResult> {
        self.0.list_with_delimiter(prefix).await
    }

    async fn copy_opts(&self, from: &Path, to: &Path, options: CopyOptions) -> Stored<()> {
        self.0.copy_opts(from, to, options).await
    }
}
