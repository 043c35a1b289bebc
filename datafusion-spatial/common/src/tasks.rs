//! Work on the runtime's other threads.

use datafusion::common::runtime::SpawnedTask;
use datafusion::common::{DataFusionError, Result};

/// Starts `work` at once. Dropping the result stops it.
pub fn spawn<T, Work>(work: Work) -> impl Future<Output = Result<T>> + Send + use<T, Work>
where
    T: Send + 'static,
    Work: Future<Output = Result<T>> + Send + 'static,
{
    joined(SpawnedTask::spawn(work))
}

/// Waits for a task. Its panic becomes the caller's.
pub async fn joined<T: 'static>(task: SpawnedTask<Result<T>>) -> Result<T> {
    let outcome = task.join_unwind().await;
    outcome.map_err(|cause| DataFusionError::ExecutionJoin(Box::new(cause)))?
}
