//! The scheduler's one port. Ballista's own server for it has no hook, so this serves its parts.

use std::net::SocketAddr;
use std::path::Path;
use std::sync::Arc;

use arrow_flight::flight_service_server::FlightServiceServer;
use axum::Router;
use axum::extract::{Request, State};
use axum::http::StatusCode;
use axum::http::header::USER_AGENT;
use axum::middleware::{Next, from_fn_with_state};
use axum::response::Response;
use axum::routing::get;
use axum::serve::ListenerExt;
use ballista_core::error::Result;
use ballista_core::extension::BallistaConfigGrpcEndpoint;
use ballista_core::flight_proxy_service::BallistaFlightProxyService;
use ballista_core::object_store::session_state_with_s3_support;
use ballista_core::serde::protobuf::scheduler_grpc_server::SchedulerGrpcServer;
use ballista_scheduler::cluster::BallistaCluster;
use ballista_scheduler::config::{Config, SchedulerConfig};
use ballista_scheduler::scheduler_process::create_scheduler;
use ballista_scheduler::scheduler_server::SchedulerServer;
use datafusion_proto::protobuf::{LogicalPlanNode, PhysicalPlanNode};
use tokio::net::TcpListener;
use tonic::service::Routes;

use super::{address, poll, session_config};
use crate::codec::Codec;
use crate::secret::{self, Secret};

pub(super) type Server = SchedulerServer<LogicalPlanNode, PhysicalPlanNode>;

pub async fn scheduler(options: Config, secret_file: Option<&Path>) -> Result<()> {
    let address = address(&options.bind_host, options.bind_port)?;
    let mut config = SchedulerConfig::try_from(options)?
        .with_override_config_producer(Arc::new(session_config))
        .with_override_session_builder(Arc::new(session_state_with_s3_support));
    config.override_physical_codec = Some(Arc::new(Codec::default()));
    config.validate()?;
    let secret_file = secret::file_of(secret_file)?;
    let secret = Secret::read_or_make(&secret_file)?;

    let cluster = BallistaCluster::new_from_config(&config).await?;
    let server: Server = create_scheduler(cluster, Arc::new(config)).await?;
    let routes = services(&server, &secret)
        .layer(from_fn_with_state(secret, admit))
        .merge(health(server));
    let listener = TcpListener::bind(address).await?;
    log::info!(
        "The scheduler listens on {address}, for those who have the secret in '{}'",
        secret_file.display()
    );
    let listener = listener.tap_io(|stream| drop(stream.set_nodelay(true)));
    Ok(axum::serve(
        listener,
        routes.into_make_service_with_connect_info::<SocketAddr>(),
    )
    .await?)
}

fn services(server: &Server, secret: &Secret) -> Router {
    let config = &server.state.config;
    let decoded = config.grpc_server_max_decoding_message_size as usize;
    let encoded = config.grpc_server_max_encoding_message_size as usize;
    let jobs = SchedulerGrpcServer::new(server.clone());
    let mut routes =
        Routes::new((jobs.max_decoding_message_size(decoded)).max_encoding_message_size(encoded));
    if config.enable_embedded_flight_proxy {
        let signer = Arc::new(BallistaConfigGrpcEndpoint::new(secret.signer()));
        let proxy = BallistaFlightProxyService::new(decoded, encoded, false, Some(signer));
        let proxy = FlightServiceServer::new(proxy).max_decoding_message_size(decoded);
        routes = routes.add_service(proxy.max_encoding_message_size(encoded));
    }
    poll::route(routes.into_axum_router(), server.clone(), decoded, encoded)
}

async fn admit(State(secret): State<Secret>, request: Request, next: Next) -> Response {
    match secret.check(request.headers().get(USER_AGENT).map(|own| own.as_bytes())) {
        Ok(()) => next.run(request).await,
        Err(refusal) => {
            let mut response: Response = refusal.into_http();
            *response.status_mut() = StatusCode::UNAUTHORIZED;
            response
        }
    }
}

/// Open to anyone, for the probes of a process manager. They get a status and nothing else.
fn health(server: Server) -> Router {
    let ready = move || {
        std::future::ready(match server.is_ready() {
            true => StatusCode::OK,
            false => StatusCode::SERVICE_UNAVAILABLE,
        })
    };
    Router::new()
        .route("/healthz", get(async || StatusCode::OK))
        .route("/readyz", get(ready))
}
