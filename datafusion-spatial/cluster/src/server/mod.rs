//! Ballista's scheduler and executor, with the codecs that they need for our plans, and with every
//! port that takes work or gives rows behind the secret.
//!
//! When the scheduler pushes tasks, an executor listens for them on a port that Ballista opens
//! itself, with no hook (`startup` in its `executor_server.rs`). So executors ask for their tasks.

mod executor;
mod poll;
mod scheduler;

use std::net::{IpAddr, SocketAddr};

use ballista_core::error::{BallistaError, Result};
use ballista_core::object_store::session_config_with_s3_support;
use datafusion::prelude::SessionConfig;
use datafusion_spatial_common::SpatialOptions;

pub use self::executor::executor;
pub use self::scheduler::scheduler;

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
