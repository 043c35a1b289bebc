//! deltalake-core's store of a log, made to read only a few commits at a time.
//!
//! Its own opens up to a thousand at once, each with a decoder and, on a local disk, a thread. A log
//! of a hundred commits then takes hundreds of megabytes.

use std::num::NonZero;
use std::sync::Arc;

use async_trait::async_trait;
use bytes::Bytes;
use delta_kernel::{Engine, Version};
use delta_kernel_engine::DefaultEngineBuilder;
use delta_kernel_engine::executor::tokio::TokioMultiThreadExecutor;
use deltalake_core::DeltaResult;
use deltalake_core::kernel::transaction::TransactionError;
use deltalake_core::logstore::{CommitOrBytes, LogStore, LogStoreConfig, LogStoreRef};
use object_store::ObjectStore;
use tokio::runtime::{Handle, RuntimeFlavor};
use uuid::Uuid;

const LOCAL_FILES_AT_ONCE: NonZero<usize> = NonZero::new(2).unwrap();
const REMOTE_FILES_AT_ONCE: NonZero<usize> = NonZero::new(32).unwrap();

pub(super) struct FewAtATime(pub LogStoreRef);

#[async_trait]
impl LogStore for FewAtATime {
    fn engine(&self, operation: Option<Uuid>) -> Arc<dyn Engine> {
        let files = match self.root_url().scheme() {
            "file" => LOCAL_FILES_AT_ONCE,
            _ => REMOTE_FILES_AT_ONCE,
        };
        let builder = DefaultEngineBuilder::new(self.root_object_store(operation));
        let (builder, runtime) = (builder.with_buffer_size(files), Handle::current());
        match runtime.runtime_flavor() {
            RuntimeFlavor::MultiThread => {
                let executor = Arc::new(TokioMultiThreadExecutor::new(runtime));
                Arc::new(builder.with_task_executor(executor).build())
            }
            // Its default is a thread of its own.
            _ => Arc::new(builder.build()),
        }
    }

    fn name(&self) -> String {
        self.0.name()
    }

    async fn read_commit_entry(&self, version: Version) -> DeltaResult<Option<Bytes>> {
        self.0.read_commit_entry(version).await
    }

    async fn write_commit_entry(
        &self,
        version: Version,
        commit: CommitOrBytes,
        operation: Uuid,
    ) -> Result<(), TransactionError> {
        self.0.write_commit_entry(version, commit, operation).await
    }

    async fn abort_commit_entry(
        &self,
        version: Version,
        commit: CommitOrBytes,
        operation: Uuid,
    ) -> Result<(), TransactionError> {
        self.0.abort_commit_entry(version, commit, operation).await
    }

    async fn get_latest_version(&self, start: Version) -> DeltaResult<Version> {
        self.0.get_latest_version(start).await
    }

    fn object_store(&self, operation: Option<Uuid>) -> Arc<dyn ObjectStore> {
        self.0.object_store(operation)
    }

    fn root_object_store(&self, operation: Option<Uuid>) -> Arc<dyn ObjectStore> {
        self.0.root_object_store(operation)
    }

    fn config(&self) -> &LogStoreConfig {
        self.0.config()
    }
}
