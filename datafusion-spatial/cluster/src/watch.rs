//! Stopping a task whose job has failed or was cancelled. The scheduler has no port to say so at.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::task::Poll;
use std::time::Duration;

use ballista_core::serde::protobuf::GetJobStatusParams;
use ballista_core::serde::protobuf::job_status::Status;
use datafusion::arrow::datatypes::SchemaRef;
use datafusion::common::{Result, exec_err};
use datafusion::execution::SendableRecordBatchStream;
use futures::{StreamExt, stream};

use crate::connect::Client;
use crate::operator::{Batches, Step};

const BETWEEN_QUESTIONS: Duration = Duration::from_millis(500);

#[derive(Debug, Default)]
pub struct Watch {
    has_ended: AtomicBool,
}

impl Watch {
    /// Call this while the task is decoded. The threads that then run it may all be busy.
    pub fn start(mut scheduler: Client, job_id: String) -> Arc<Self> {
        let watch = Arc::new(Self::default());
        let of_task = Arc::downgrade(&watch);
        tokio::spawn(async move {
            loop {
                tokio::time::sleep(BETWEEN_QUESTIONS).await;
                let Some(watch) = of_task.upgrade() else {
                    return;
                };
                let job_id = job_id.clone();
                let answer = scheduler
                    .get_job_status(GetJobStatusParams { job_id })
                    .await;
                let status = answer.ok().and_then(|own| own.into_inner().status?.status);
                if matches!(status, Some(Status::Failed(_))) {
                    return watch.has_ended.store(true, Ordering::Relaxed);
                }
            }
        });
        watch
    }
}

impl Step for Watch {
    fn name(&self) -> &'static str {
        "WatchExec"
    }

    fn details(&self) -> String {
        "job".to_owned()
    }

    fn schema(&self, input: SchemaRef) -> SchemaRef {
        input
    }

    fn run(self: Arc<Self>, mut input: SendableRecordBatchStream, _: SchemaRef) -> Result<Batches> {
        let batches =
            stream::poll_fn(
                move |context| match self.has_ended.load(Ordering::Relaxed) {
                    true => Poll::Ready(Some(exec_err!("the job has ended"))),
                    false => input.poll_next_unpin(context),
                },
            );
        Ok(batches.boxed())
    }
}
