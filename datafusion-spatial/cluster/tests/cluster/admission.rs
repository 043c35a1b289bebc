//! Only those who have the secret get in, at any port.

use std::fs::{self, Permissions};
use std::net::TcpStream;
use std::os::unix::fs::{MetadataExt, PermissionsExt};

use arrow_flight::flight_service_client::FlightServiceClient;
use arrow_flight::{Action, Ticket};
use ballista_core::serde::protobuf::scheduler_grpc_client::SchedulerGrpcClient;
use ballista_core::serde::protobuf::{ExecuteQueryParams, PollWorkParams, RegisterExecutorParams};
use datafusion_spatial_sql_tests::{error, run};
use tonic::Code;
use tonic::transport::{Channel, Endpoint};

use crate::{Cluster, assert_has, free_port, is_ready, session, wait_until};

async fn channel(port: u16, user_agent: &str) -> Channel {
    let endpoint = Endpoint::from_shared(format!("http://127.0.0.1:{port}")).unwrap();
    endpoint
        .user_agent(user_agent)
        .unwrap()
        .connect()
        .await
        .unwrap()
}

#[tokio::test]
async fn no_port_serves_a_caller_without_the_secret() {
    let cluster = Cluster::start();
    let [flight, tasks, _] = cluster.executor_ports[0];
    let secret = fs::read_to_string(cluster.secret_file()).unwrap();
    let right = format!("datafusion-spatial-secret/{}", secret.trim());
    for agent in ["stranger", &right[..right.len() - 1], &right] {
        let mut scheduler = SchedulerGrpcClient::new(channel(cluster.port, agent).await);
        let mut refusals = vec![
            scheduler
                .execute_query(ExecuteQueryParams::default())
                .await
                .err(),
            scheduler.poll_work(PollWorkParams::default()).await.err(),
            scheduler
                .register_executor(RegisterExecutorParams::default())
                .await
                .err(),
        ];
        for port in [cluster.port, flight] {
            let mut rows = FlightServiceClient::new(channel(port, agent).await);
            refusals.push(rows.do_get(Ticket::default()).await.err());
            refusals.push(rows.do_action(Action::default()).await.err());
        }
        for refusal in refusals {
            let is_stranger = refusal
                .as_ref()
                .is_some_and(|own| own.code() == Code::Unauthenticated);
            assert_eq!(is_stranger, agent != right, "{refusal:?}");
        }
    }
    assert!(TcpStream::connect(("127.0.0.1", tasks)).is_err());
    assert!(is_ready(cluster.port).unwrap());

    let mut work = fs::read_dir(cluster.work_folder(0)).unwrap();
    for path in [cluster.secret_file(), work.next().unwrap().unwrap().path()] {
        assert_eq!(fs::metadata(&path).unwrap().mode() & 0o077, 0, "{path:?}");
    }
}

#[tokio::test]
async fn a_session_and_an_executor_are_told_what_is_wrong_with_their_secret() {
    let mut cluster = Cluster::start();
    let (pair, file) = (cluster.pair(), cluster.folder.path().join("other"));
    let (ctx, other) = (session(cluster.port, &file), "0123456789".repeat(4));
    fs::write(pair.path("a.csv"), "n\n1\n").unwrap();
    run(
        &ctx,
        &format!(
            "CREATE EXTERNAL TABLE t STORED AS CSV LOCATION '{}'",
            pair.path("a.csv")
        ),
    )
    .await;
    assert_has(
        &error(&ctx, "SELECT * FROM t").await,
        "other': there is no such file",
    );
    for (text, mode, cause) in [
        ("", 0o600, "it must be one word"),
        (&other, 0o644, "chmod 600"),
        (&other, 0o600, "has another secret"),
    ] {
        fs::write(&file, text).unwrap();
        fs::set_permissions(&file, Permissions::from_mode(mode)).unwrap();
        let message = error(&ctx, "SELECT * FROM t").await;
        assert!(
            message.contains(cause) && !message.contains(&other),
            "{message}"
        );
    }
    cluster.spawn(&format!(
        "executor --secret-file other --scheduler-host 127.0.0.1 --scheduler-port {} --bind-port {} --bind-health-port {}",
        cluster.port, free_port(), free_port()
    ));
    wait_until("the refusal", || {
        cluster.log(3).contains("has another secret")
    });
    assert!(!cluster.processes[3].wait().unwrap().success());
}

#[tokio::test]
async fn the_secret_is_in_no_log_and_no_plan() {
    let cluster = Cluster::logging("trace", 120);
    let (pair, sql) = (cluster.pair(), "SELECT id % 3, count(*) FROM t GROUP BY 1");
    pair.store(&pair.local, "t", "SELECT id FROM range(9) AS t(id)", "id")
        .await;
    let plans = [
        pair.explain("ANALYZE", sql).await,
        pair.explain("VERBOSE", sql).await,
    ];
    let secret = fs::read_to_string(cluster.secret_file()).unwrap();
    for text in (0..3).map(|own| cluster.log(own)).chain(plans) {
        assert!(text.len() > 100 && !text.contains(secret.trim()));
    }
}
