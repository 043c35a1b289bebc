//! Running a physical plan as a job.
//!
//! Ballista's own call for that gives no job id, and so neither metrics nor a way to cancel.

use std::sync::Arc;

use ballista_core::client::BallistaClient;
use ballista_core::config::BallistaConfig;
use ballista_core::error::BallistaError;
use ballista_core::extension::{
    BallistaConfigGrpcEndpoint, SessionConfigExt, SessionConfigHelperExt,
};
use ballista_core::serde::protobuf::execute_query_params::Query;
use ballista_core::serde::protobuf::job_status::Status;
use ballista_core::serde::protobuf::{
    CancelJobParams, ExecuteQueryParams, GetJobMetricsParams, PartitionLocation,
};
use ballista_core::utils::GrpcClientConfig;
use ballista_core::version::insert_version_header;
use datafusion::common::{DataFusionError, Result, exec_err};
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use futures::{StreamExt, TryStreamExt, stream};

use crate::connect::{Client, Scheduler};
use crate::operator::Batches;
use crate::repeat::EXECUTOR_LOST;
use crate::secret::Secret;
use crate::{Plan, report};

type Encode = fn(&Plan) -> Result<Vec<u8>>;

/// How often a job is begun, while executors are lost.
const ATTEMPTS: usize = 4;

/// The jobs of one query.
pub struct Jobs {
    scheduler: Scheduler,
    context: Arc<TaskContext>,
    encode: Encode,
    /// Those that have run, with their metrics.
    pub stages: Vec<Plan>,
}

/// Cancels a job if it is dropped before that has ended.
struct Running {
    client: Client,
    id: Option<String>,
}

impl Drop for Running {
    fn drop(&mut self) {
        if let (Some(job_id), Ok(runtime)) = (self.id.take(), tokio::runtime::Handle::try_current())
        {
            let mut client = self.client.clone();
            runtime.spawn(async move { client.cancel_job(CancelJobParams { job_id }).await });
        }
    }
}

impl Jobs {
    pub fn new(scheduler: Scheduler, context: Arc<TaskContext>, encode: Encode) -> Self {
        let stages = Vec::new();
        Self {
            scheduler,
            context,
            encode,
            stages,
        }
    }

    /// Waits until the job has ended. `purpose` is for EXPLAIN ANALYZE.
    pub async fn run(&mut self, plan: Plan, purpose: &str) -> Result<Batches> {
        let config = self.context.session_config().ballista_config();
        let (bytes, limit) = ((self.encode)(&plan)?, config.grpc_client_max_message_size());
        if bytes.len() > limit {
            return exec_err!(
                "the plan takes {} bytes with its tables in memory, but a cluster takes {limit}; \
                 COPY those tables to Parquet first",
                bytes.len()
            );
        }
        for _ in 0..ATTEMPTS {
            if let Some(rows) = self.attempt(bytes.clone(), purpose).await? {
                return Ok(rows);
            }
        }
        exec_err!("on the cluster: {EXECUTOR_LOST}, {ATTEMPTS} times over")
    }

    /// `None` if an executor was lost.
    async fn attempt(&mut self, plan: Vec<u8>, purpose: &str) -> Result<Option<Batches>> {
        let config = self.context.session_config().ballista_config();
        let mut request = tonic::Request::new(ExecuteQueryParams {
            query: Some(Query::PhysicalPlan(plan)),
            settings: self.context.session_config().to_key_value_pairs(),
            session_id: self.context.session_id(),
            operation_id: String::new(),
        });
        insert_version_header(request.metadata_mut());

        let lost = |status| self.scheduler.error(status);
        let (client, secret) = self.scheduler.connect(&config).await?;
        let mut job = Running { client, id: None };
        let mut news = job
            .client
            .execute_query_push(request)
            .await
            .map_err(lost)?
            .into_inner();
        let (job_id, outputs) = loop {
            let Some(update) = news.message().await.map_err(lost)? else {
                return exec_err!("the scheduler at {} dropped the job", self.scheduler);
            };
            let update = update.status.unwrap_or_default();
            job.id = None;
            match update.status {
                Some(Status::Successful(done)) => break (update.job_id, done.partition_location),
                Some(Status::Failed(failure)) if failure.error.contains(EXECUTOR_LOST) => {
                    return Ok(None);
                }
                Some(Status::Failed(failure)) => {
                    return exec_err!("on the cluster: {}", failure.error);
                }
                _ => job.id = Some(update.job_id),
            }
        };
        // A query does not fail for want of its metrics.
        if let Ok(metrics) = job
            .client
            .get_job_metrics(GetJobMetricsParams { job_id })
            .await
        {
            let stages = metrics.into_inner().stages.into_iter();
            self.stages
                .extend(stages.map(|stage| report::of_stage(stage, purpose)));
        }
        let outputs =
            stream::iter(outputs).then(move |output| fetch(output, config.clone(), secret.clone()));
        let lost =
            |cause: DataFusionError| cause.context("cannot fetch the result from an executor");
        Ok(Some(outputs.try_flatten().map_err(lost).boxed()))
    }
}

async fn fetch(
    output: PartitionLocation,
    config: BallistaConfig,
    secret: Secret,
) -> Result<SendableRecordBatchStream> {
    let layout = output.layout();
    let (Some(executor), Some(partition)) = (output.executor_meta, output.partition_id) else {
        return exec_err!("the scheduler did not say where it is");
    };
    let (host, port, grpc) = (
        &executor.host,
        executor.port as u16,
        GrpcClientConfig::from(&config),
    );
    let (bytes, tries, pause) = (
        config.grpc_client_max_message_size(),
        grpc.io_retries_times,
        grpc.io_retry_wait_time_ms,
    );
    let signer = Some(Arc::new(BallistaConfigGrpcEndpoint::new(secret.signer())));
    let rows = async {
        let mut client =
            BallistaClient::try_new(host, port, bytes, false, signer, tries, pause, 0, 0).await?;
        // As blocks of a file, since a batch of large shapes may be more than one message holds.
        (client.fetch_partition_proxied(
            &executor.id,
            &partition.into(),
            output.file_id,
            layout,
            host,
            port,
            false,
        ))
        .await
    };
    rows.await.map_err(BallistaError::into_datafusion)
}
