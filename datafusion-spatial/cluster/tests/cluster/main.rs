//! A scheduler and two executors, as processes on loopback, against a session that has none.

#[cfg(unix)]
mod admission;
mod failures;
mod joins;
mod order;
mod slt;
mod statements;

use std::fs::File;
use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::path::{Path, PathBuf};
use std::process::{Child, Command};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use datafusion::execution::SessionStateBuilder;
use datafusion::prelude::SessionContext;
use datafusion_spatial_cluster::with_cluster;
use datafusion_spatial_sql_tests::{
    assert_has, config, context, count_files, rows, run, sorted_rows,
};
use tempfile::TempDir;

const PATIENCE: Duration = Duration::from_secs(120);

struct Cluster {
    /// The scheduler, and then the executors.
    processes: Vec<Child>,
    port: u16,
    /// Of each executor: for rows, for pushed tasks and for health.
    executor_ports: Vec<[u16; 3]>,
    log_level: &'static str,
    /// Also the home of the processes.
    folder: TempDir,
}

/// Two sessions with the same tables.
struct Pair {
    local: SessionContext,
    remote: SessionContext,
    folder: TempDir,
}

/// From below the range that the system hands out, so that no connection takes it meanwhile.
fn free_port() -> u16 {
    static NEXT: AtomicUsize = AtomicUsize::new(0);
    let candidate = || {
        10_000 + (std::process::id() as usize * 200 + NEXT.fetch_add(1, Ordering::Relaxed)) % 20_000
    };
    let mut ports = std::iter::repeat_with(|| candidate() as u16);
    ports
        .find(|&port| TcpListener::bind(("127.0.0.1", port)).is_ok())
        .unwrap()
}

fn wait_until(what: &str, is_so: impl Fn() -> bool) {
    let started = Instant::now();
    while !is_so() {
        assert!(started.elapsed() < PATIENCE, "waited in vain for {what}");
        std::thread::sleep(Duration::from_millis(5));
    }
}

fn is_ready(health_port: u16) -> std::io::Result<bool> {
    let (mut server, mut answer) = (
        TcpStream::connect(("127.0.0.1", health_port))?,
        String::new(),
    );
    server.write_all(b"GET /readyz HTTP/1.0\r\n\r\n")?;
    server.read_to_string(&mut answer)?;
    Ok(answer.contains(" 200 "))
}

impl Cluster {
    fn start() -> Self {
        Self::with_timeout(120)
    }

    /// An executor counts as lost after so many silent seconds.
    fn with_timeout(seconds: u64) -> Self {
        Self::logging("warn", seconds)
    }

    fn logging(level: &'static str, seconds: u64) -> Self {
        let (port, folder) = (free_port(), TempDir::new().unwrap());
        let mut cluster = Self {
            processes: Vec::new(),
            port,
            executor_ports: Vec::new(),
            log_level: level,
            folder,
        };
        cluster.spawn(&format!(
            "scheduler --bind-port {port} --external-host 127.0.0.1 --task-distribution round-robin \
             --enable-embedded-flight-proxy \
             --executor-timeout-seconds {seconds} --expire-dead-executor-interval-seconds 1"
        ));
        wait_until("the scheduler", || {
            TcpStream::connect(("127.0.0.1", port)).is_ok()
        });
        let health_ports = [0, 1].map(|number| {
            let [flight, grpc, health] = [(); 3].map(|()| free_port());
            cluster.executor_ports.push([flight, grpc, health]);
            std::fs::create_dir(cluster.work_folder(number)).unwrap();
            cluster.spawn(&format!(
                "executor --scheduler-host 127.0.0.1 --scheduler-port {port} --external-host 127.0.0.1 \
                 --bind-port {flight} --bind-grpc-port {grpc} --bind-health-port {health} \
                 --work-dir work{number} --vcores 2 --executor-heartbeat-interval-seconds 1"
            ));
            health
        });
        wait_until("the executors", || {
            health_ports
                .iter()
                .all(|&own| is_ready(own).unwrap_or(false))
        });
        cluster
    }

    fn spawn(&mut self, arguments: &str) {
        let log = self
            .folder
            .path()
            .join(format!("{}.log", self.processes.len()));
        let process = Command::new(env!("CARGO_BIN_EXE_datafusion-spatial-cluster"))
            .args(arguments.split_whitespace())
            .current_dir(self.folder.path())
            .env_clear()
            .env("AWS_EC2_METADATA_DISABLED", "true")
            .env("HOME", self.folder.path())
            .env("RUST_LOG", self.log_level)
            .stderr(File::create(log).unwrap())
            .spawn();
        self.processes.push(process.unwrap());
    }

    fn work_folder(&self, executor: usize) -> PathBuf {
        self.folder.path().join(format!("work{executor}"))
    }

    fn secret_file(&self) -> PathBuf {
        self.folder
            .path()
            .join(".datafusion-spatial/cluster-secret")
    }

    fn log(&self, process: usize) -> String {
        let bytes = std::fs::read(self.folder.path().join(format!("{process}.log")));
        String::from_utf8_lossy(&bytes.unwrap_or_default()).into_owned()
    }

    fn pair(&self) -> Pair {
        Pair {
            local: context(),
            remote: session(self.port, &self.secret_file()),
            folder: TempDir::new().unwrap(),
        }
    }
}

fn session(port: u16, secret_file: &Path) -> SessionContext {
    let builder = SessionStateBuilder::new()
        .with_config(config())
        .with_default_features();
    let builder = with_cluster(
        builder,
        &format!(
            "df://127.0.0.1:{port}?secret-file={}",
            secret_file.display()
        ),
    );
    SessionContext::new_with_state(builder.unwrap().build())
}

impl Drop for Cluster {
    fn drop(&mut self) {
        for process in &mut self.processes {
            process.kill().ok();
            process.wait().ok();
        }
        for number in (0..self.processes.len()).filter(|_| std::thread::panicking()) {
            eprintln!("process {number}: {:.3000}", self.log(number));
        }
    }
}

impl Pair {
    fn path(&self, name: &str) -> String {
        self.folder.path().join(name).display().to_string()
    }

    async fn run_on_both(&self, sql: &str) {
        run(&self.local, sql).await;
        run(&self.remote, sql).await;
    }

    /// Makes a table of the rows that a query has in `source`, dealt by `key` among three files.
    async fn store(&self, source: &SessionContext, name: &str, query: &str, key: &str) {
        let folder = self.path(&format!("{name}{}", count_files(self.folder.path())));
        for file in 0..3 {
            let rows = format!("SELECT * FROM ({query}) WHERE {key} % 3 = {file}");
            run(
                source,
                &format!("COPY ({rows}) TO '{folder}/{file}.parquet'"),
            )
            .await;
        }
        self.open(name, &folder).await;
    }

    async fn open(&self, name: &str, folder: &str) {
        let create = format!(
            "CREATE OR REPLACE EXTERNAL TABLE {name} STORED AS PARQUET LOCATION '{folder}/'"
        );
        self.run_on_both(&create).await;
    }

    /// Gives the number of rows.
    async fn assert_same(&self, sql: &str) -> usize {
        let expected = sorted_rows(&self.local, sql).await;
        assert_eq!(sorted_rows(&self.remote, sql).await, expected, "{sql}");
        expected.len()
    }

    async fn explain(&self, options: &str, sql: &str) -> String {
        rows(&self.remote, &format!("EXPLAIN {options} {sql}"))
            .await
            .concat()
            .join("\n")
    }
}
