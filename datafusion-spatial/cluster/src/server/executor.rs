//! An executor: Ballista's process, with our own server for the rows that it holds.

use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use arrow_flight::flight_service_server::FlightServiceServer;
use ballista_core::config::TaskSchedulingPolicy;
use ballista_core::error::{BallistaError, Result};
use ballista_core::extension::SessionConfigExt;
use ballista_core::object_store::runtime_env_with_s3_support;
use ballista_core::serde::protobuf::GetJobStatusParams;
use ballista_core::utils::{create_grpc_server, create_grpc_server_incoming};
use ballista_executor::ArrowFlightServerProvider;
use ballista_executor::config::Config;
use ballista_executor::executor_process::{ExecutorProcessConfig, start_executor_process};
use ballista_executor::flight_service::BallistaFlightService;
use ballista_executor::health::spawn_health_server;
use tempfile::TempDir;
use tonic::Request;
use tonic::service::interceptor::InterceptedService;

use super::{address, session_config};
use crate::codec::Codec;
use crate::connect::{Client, Scheduler};
use crate::secret::Secret;

const BETWEEN_TRIES: Duration = Duration::from_millis(500);

pub async fn executor(options: Config, secret_file: Option<&Path>) -> Result<()> {
    let health_address = address(&options.bind_host, options.bind_health_port)?;
    let mut config = ExecutorProcessConfig::try_from(options)?;
    if matches!(
        config.task_scheduling_policy,
        TaskSchedulingPolicy::PushStaged
    ) {
        let port = config.grpc_port;
        log::warn!("With push-staged, anyone who reaches port {port} can run tasks as this user");
    }
    let (_running, ended) = tokio::sync::oneshot::channel();
    let _health = spawn_health_server(health_address, config.health.clone(), ended);
    let (scheduler, secret) = join(&config, secret_file).await?;
    let folder = private_folder(config.work_dir.as_deref())?;
    config.work_dir = Some(folder.path().display().to_string());

    let signer = secret.signer();
    config.override_config_producer = Some(Arc::new(move || {
        session_config().with_ballista_override_create_grpc_client_endpoint(Arc::clone(&signer))
    }));
    config.override_create_grpc_client_endpoint = Some(secret.signer());
    config.override_arrow_flight_service = Some(flight_server(&config, secret));
    config.override_runtime_producer = Some(Arc::new(runtime_env_with_s3_support));
    config.override_physical_codec = Some(Arc::new(Codec::for_executor(scheduler)));
    start_executor_process(Arc::new(config)).await
}

/// Waits until the scheduler accepts the secret. Ballista would go on asking with a wrong one.
async fn join(
    config: &ExecutorProcessConfig,
    secret_file: Option<&Path>,
) -> Result<(Client, Secret)> {
    let scheduler = Scheduler {
        host: config.scheduler_host.clone(),
        port: config.scheduler_port,
        secret_file: secret_file.map(Path::to_owned),
    };
    let patience = Duration::from_secs(config.scheduler_connect_timeout_seconds.into());
    let (started, settings) = (Instant::now(), session_config().ballista_config());
    let (mut client, secret) = loop {
        match scheduler.connect(&settings).await {
            Err(_) if started.elapsed() < patience => tokio::time::sleep(BETWEEN_TRIES).await,
            outcome => break outcome?,
        }
    };
    let probe = client.get_job_status(GetJobStatusParams::default()).await;
    probe.map_err(|status| scheduler.error(status))?;
    Ok((client, secret))
}

/// For shuffled rows and results, which other users of the machine must not read.
fn private_folder(parent: Option<&str>) -> std::io::Result<TempDir> {
    let parent = parent.map_or_else(std::env::temp_dir, Into::into);
    std::fs::create_dir_all(&parent)?;
    let mut folder = tempfile::Builder::new();
    #[cfg(unix)]
    folder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
    folder.prefix("executor-").tempdir_in(parent)
}

fn flight_server(config: &ExecutorProcessConfig, secret: Secret) -> Arc<ArrowFlightServerProvider> {
    let decoded = config.grpc_max_decoding_message_size as usize;
    let encoded = config.grpc_max_encoding_message_size as usize;
    Arc::new(move |folder, address, mut shutdown, settings| {
        let rows = FlightServiceServer::new(BallistaFlightService::new(folder));
        let rows = (rows.max_decoding_message_size(decoded)).max_encoding_message_size(encoded);
        let secret = secret.clone();
        let admit = move |request: Request<()>| {
            secret.check(
                request
                    .metadata()
                    .get("user-agent")
                    .map(|own| own.as_bytes()),
            )?;
            Ok(request)
        };
        let incoming = create_grpc_server_incoming(address, &settings);
        let server =
            create_grpc_server(&settings).add_service(InterceptedService::new(rows, admit));
        tokio::spawn(async move {
            let served = server.serve_with_incoming_shutdown(incoming?, shutdown.recv());
            served.await.map_err(BallistaError::TonicError)
        })
    })
}
