//! Answering an executor that asks for tasks.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use axum::Router;
use axum::routing::post;
use ballista_core::serde::protobuf::scheduler_grpc_server::{SERVICE_NAME, SchedulerGrpc};
use ballista_core::serde::protobuf::{
    ExecutionError, FailedTask, PollWorkParams, PollWorkResult, TaskDefinition, TaskStatus,
    UpdateTaskStatusParams, failed_task, task_status,
};
use ballista_core::serde::scheduler::ExecutorSpecification;
use futures::FutureExt;
use futures::future::BoxFuture;
use tonic::server::{Grpc, UnaryService};
use tonic::{Request, Response, Status};
use tonic_prost::ProstCodec;

use super::scheduler::Server;
use crate::repeat::EXECUTOR_LOST;

/// An executor that gets no task sleeps for 50 ms. The tasks that follow on those which it has just
/// reported are usually ready sooner, so the answer waits for them this often.
const FURTHER_LOOKS: usize = 4;
const BETWEEN_LOOKS: Duration = Duration::from_millis(2);

/// A job, a stage and a task.
type TaskId = (String, u32, u32);

#[derive(Clone)]
struct Poll {
    server: Server,
    /// The cores of the running tasks, by executor. An executor counts one a task, though a task
    /// may fill them all, and so would take work that others have the cores for.
    busy: Arc<Mutex<HashMap<String, HashMap<TaskId, u32>>>>,
}

/// Puts our answer in the place of Ballista's.
pub(super) fn route(routes: Router, server: Server, decoded: usize, encoded: usize) -> Router {
    let busy = Arc::default();
    let poll = Poll { server, busy };
    let answer = move |request: axum::extract::Request| async move {
        let grpc = Grpc::new(ProstCodec::default()).max_decoding_message_size(decoded);
        (grpc.max_encoding_message_size(encoded).unary(poll, request)).await
    };
    routes.route(&format!("/{SERVICE_NAME}/PollWork"), post(answer))
}

impl UnaryService<PollWorkParams> for Poll {
    type Response = PollWorkResult;
    type Future = BoxFuture<'static, Result<Response<PollWorkResult>, Status>>;

    fn call(&mut self, request: Request<PollWorkParams>) -> Self::Future {
        self.clone().answer(request).boxed()
    }
}

impl Poll {
    async fn answer(
        self,
        request: Request<PollWorkParams>,
    ) -> Result<Response<PollWorkResult>, Status> {
        let (headers, extensions, mut asked) = request.into_parts();
        let executor = asked.metadata.clone().unwrap_or_default();
        let Some(cores) =
            (executor.specification).map(|own| Into::<ExecutorSpecification>::into(own).vcores)
        else {
            return Err(Status::invalid_argument(
                "an executor must say how many cores it has",
            ));
        };
        asked.num_free_vcores = self.with_tasks_of(&executor.id, |tasks| {
            for own in &asked.task_status {
                tasks.remove(&(own.job_id.clone(), own.stage_id, own.task_id));
            }
            // It runs nothing, so an answer or a report was lost.
            if asked.num_free_vcores == cores {
                tasks.clear();
            }
            cores
                .saturating_sub(tasks.values().sum())
                .min(asked.num_free_vcores)
        });

        let mut looks = 0..if asked.task_status.is_empty() {
            0
        } else {
            FURTHER_LOOKS
        };
        let mut answer = PollWorkResult::default();
        loop {
            let params = PollWorkParams {
                task_status: std::mem::take(&mut asked.task_status),
                ..asked.clone()
            };
            let request = Request::from_parts(headers.clone(), extensions.clone(), params);
            let found = self.server.poll_work(request).await?.into_inner();
            answer.jobs_to_clean.extend(found.jobs_to_clean);
            answer.tasks = found.tasks;
            if !answer.tasks.is_empty() || looks.next().is_none() {
                break;
            }
            tokio::time::sleep(BETWEEN_LOOKS).await;
        }

        let refused = answer.tasks.extract_if(.., |own| own.stage_attempt_num > 0);
        let task_status: Vec<_> = refused.map(failure_of).collect();
        if !task_status.is_empty() {
            let report = UpdateTaskStatusParams {
                executor_id: executor.id.clone(),
                task_status,
            };
            SchedulerGrpc::update_task_status(&self.server, Request::new(report)).await?;
        }
        self.with_tasks_of(&executor.id, |tasks| {
            for own in &answer.tasks {
                tasks.insert(
                    (own.job_id.clone(), own.stage_id, own.task_id),
                    own.vcores_consumed,
                );
            }
        });
        Ok(Response::new(answer))
    }

    fn with_tasks_of<T>(
        &self,
        executor: &str,
        work: impl FnOnce(&mut HashMap<TaskId, u32>) -> T,
    ) -> T {
        let mut busy = self.busy.lock().unwrap_or_else(PoisonError::into_inner);
        let outcome = work(busy.entry(executor.to_owned()).or_default());
        busy.retain(|_, tasks| !tasks.is_empty());
        outcome
    }
}

fn failure_of(task: TaskDefinition) -> TaskStatus {
    TaskStatus {
        task_id: task.task_id,
        job_id: task.job_id,
        stage_id: task.stage_id,
        stage_attempt_num: task.stage_attempt_num,
        status: Some(task_status::Status::Failed(FailedTask {
            error: EXECUTOR_LOST.to_owned(),
            failed_reason: Some(failed_task::FailedReason::ExecutionError(ExecutionError {})),
            ..FailedTask::default()
        })),
        ..TaskStatus::default()
    }
}
