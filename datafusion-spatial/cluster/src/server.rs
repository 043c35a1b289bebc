//! Ballista's scheduler and executor, with the codecs that they need for our plans.

use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;

use ballista_core::error::{BallistaError, Result};
use ballista_core::object_store::{
    runtime_env_with_s3_support, session_config_with_s3_support, session_state_with_s3_support,
};
use ballista_executor::executor_process::{ExecutorProcessConfig, start_executor_process};
use ballista_executor::health::spawn_health_server;
use ballista_scheduler::cluster::BallistaCluster;
use ballista_scheduler::config::SchedulerConfig;
use ballista_scheduler::scheduler_process::start_server;
use datafusion::prelude::SessionConfig;
use datafusion_spatial_types::SpatialOptions;

use crate::codec::Codec;

pub async fn scheduler(options: ballista_scheduler::config::Config) -> Result<()> {
    let address = address(&options.bind_host, options.bind_port)?;
    let mut config = SchedulerConfig::try_from(options)?
        .with_override_config_producer(Arc::new(session_config))
        .with_override_session_builder(Arc::new(session_state_with_s3_support));
    config.override_physical_codec = Some(Arc::new(Codec::default()));
    let cluster = BallistaCluster::new_from_config(&config).await?;
    start_server(cluster, address, Arc::new(config)).await
}

pub async fn executor(options: ballista_executor::config::Config) -> Result<()> {
    let health_address = address(&options.bind_host, options.bind_health_port)?;
    let mut config = ExecutorProcessConfig::try_from(options)?;
    config.override_config_producer = Some(Arc::new(session_config));
    config.override_runtime_producer = Some(Arc::new(runtime_env_with_s3_support));
    config.override_physical_codec = Some(Arc::new(Codec::for_executor()));
    let (_running, ended) = tokio::sync::oneshot::channel();
    let _health = spawn_health_server(health_address, config.health.clone(), ended);
    start_executor_process(Arc::new(config)).await
}

fn session_config() -> SessionConfig {
    session_config_with_s3_support().with_option_extension(SpatialOptions::default())
}

fn address(host: &str, port: u16) -> Result<SocketAddr> {
    match host.trim_matches(['[', ']']).parse::<IpAddr>() {
        Ok(host) => Ok((host, port).into()),
        Err(_) => Err(BallistaError::Configuration(format!(
            "--bind-host takes an IP address, not '{host}'"
        ))),
    }
}
