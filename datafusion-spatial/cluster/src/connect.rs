//! Reaching a scheduler.

use std::fmt;
use std::path::PathBuf;

use ballista_core::config::BallistaConfig;
use ballista_core::serde::protobuf::scheduler_grpc_client::SchedulerGrpcClient;
use ballista_core::utils::{GrpcClientConfig, create_grpc_client_endpoint};
use datafusion::common::{DataFusionError, Result, config_err, exec_datafusion_err};
use tonic::transport::Channel;
use tonic::{Code, Status};
use url::Url;

use crate::secret::{self, Secret};

const DEFAULT_PORT: u16 = 50050;

pub type Client = SchedulerGrpcClient<Channel>;

#[derive(Debug, Clone)]
pub struct Scheduler {
    pub host: String,
    pub port: u16,
    /// `None` for the default.
    pub secret_file: Option<PathBuf>,
}

impl Scheduler {
    pub fn at(text: &str) -> Result<Self> {
        let parse = || {
            let url = Url::parse(text).ok().filter(|url| url.scheme() == "df")?;
            let secret_file = match url.query_pairs().collect::<Vec<_>>()[..] {
                [] => None,
                [(ref key, ref path)] if key == "secret-file" => Some(path.as_ref().into()),
                _ => return None,
            };
            Some(Self {
                host: url.host_str()?.to_owned(),
                port: url.port().unwrap_or(DEFAULT_PORT),
                secret_file,
            })
        };
        // Someone may have put the secret itself there.
        let shown = text.split(['?', '@']).next().filter(|own| *own == text);
        let shown = shown.map_or(String::new(), |own| format!(", not '{own}'"));
        parse().map_or_else(
            || config_err!("the address of a cluster is df://host:port[?secret-file=PATH]{shown}"),
            Ok,
        )
    }

    fn silence(&self, cause: &dyn std::error::Error) -> DataFusionError {
        let root = std::iter::successors(Some(cause), |own| own.source()).last();
        exec_datafusion_err!(
            "no answer from the scheduler at {self}: {}",
            root.unwrap_or(cause)
        )
    }

    pub fn error(&self, status: Status) -> DataFusionError {
        match (status.code(), secret::file_of(self.secret_file.as_deref())) {
            (Code::Unauthenticated, Ok(file)) => exec_datafusion_err!(
                "the scheduler at {self} has another secret than that in '{}'",
                file.display()
            ),
            _ => self.silence(&status),
        }
    }

    pub async fn connect(&self, config: &BallistaConfig) -> Result<(Client, Secret)> {
        let url = format!("http://{}:{}", self.host, self.port);
        let secret =
            secret::file_of(self.secret_file.as_deref()).and_then(|own| Secret::read(&own));
        let channel = async {
            let endpoint = create_grpc_client_endpoint(url, Some(&GrpcClientConfig::from(config)))?;
            match &secret {
                Ok(secret) => secret.sign(endpoint)?.connect().await,
                // The scheduler makes the secret, so its own absence is the first thing to report.
                Err(_) => endpoint.connect().await,
            }
        };
        let channel = channel.await.map_err(|cause| self.silence(&cause))?;
        let bytes = config.grpc_client_max_message_size();
        let client = (SchedulerGrpcClient::new(channel).max_encoding_message_size(bytes))
            .max_decoding_message_size(bytes);
        Ok((client, secret?))
    }
}

impl fmt::Display for Scheduler {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "df://{}:{}", self.host, self.port)
    }
}
