//! Work on the runtime's other threads.

use datafusion::common::runtime::SpawnedTask;
use datafusion::common::{DataFusionError, Result};

/// Starts `work` at once. Dropping the result stops it, and its panic becomes the caller's.
pub fn spawn<T, Work>(work: Work) -> impl Future<Output = Result<T>> + Send + use<T, Work>
where
    T: Send + 'static,
    Work: Future<Output = Result<T>> + Send + 'static,
{
    let task = SpawnedTask::spawn(work);
    async {
        let outcome = task.join_unwind().await;
        outcome.map_err(|cause| DataFusionError::ExecutionJoin(Box::new(cause)))?
    }
}
