//! The processes of a cluster. Their options are Ballista's.

use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Command, CommandFactory, FromArgMatches, Parser, Subcommand};
use datafusion_spatial_cluster::server;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// As Ballista's own scheduler has, since planning recurses.
const STACK_BYTES: usize = 32 << 20;

#[derive(Parser)]
#[command(version, about)]
struct Arguments {
    #[command(subcommand)]
    role: Role,
    /// The file with the cluster's secret, which the scheduler makes if it is missing
    /// [default: ~/.datafusion-spatial/cluster-secret]
    #[arg(long, global = true, value_name = "PATH")]
    secret_file: Option<PathBuf>,
}

#[derive(Subcommand)]
enum Role {
    /// Cut queries into tasks, and hand those to the executors
    Scheduler(Box<ballista_scheduler::config::Config>),
    /// Run tasks
    Executor(Box<ballista_executor::config::Config>),
}

/// Ballista's defaults listen to every network, and open a port that cannot ask for the secret.
fn adapted(role: Command) -> Command {
    let help = "The address to listen on. Traffic is not encrypted";
    let role = role.mut_arg("bind_host", |own| own.default_value("127.0.0.1").help(help));
    let policy = match role.get_name() {
        "scheduler" => "scheduler_policy",
        _ => "task_scheduling_policy",
    };
    let help = "The same for all processes. With push-staged, an executor takes tasks from anyone \
                who reaches its --bind-grpc-port";
    let role = role.mut_arg(policy, |own| own.default_value("pull-staged").help(help));
    // The log goes to standard error.
    ["log_dir", "log_rotation_policy", "print_thread_info"]
        .into_iter()
        .fold(role, |role, name| role.mut_arg(name, |own| own.hide(true)))
}

fn main() -> ExitCode {
    let matches = Arguments::command().mut_subcommands(adapted).get_matches();
    let arguments = Arguments::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    match run(arguments) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("Error: {error}");
            ExitCode::FAILURE
        }
    }
}

fn run(Arguments { role, secret_file }: Arguments) -> Result<(), Box<dyn std::error::Error>> {
    let (level, folder) = match &role {
        Role::Scheduler(own) => (&own.log_level_setting, &own.log_dir),
        Role::Executor(own) => (&own.log_level_setting, &own.log_dir),
    };
    if folder.is_some() {
        return Err("--log-dir is not supported; the log goes to standard error".into());
    }
    env_logger::init_from_env(env_logger::Env::new().default_filter_or(level));
    let mut runtime = tokio::runtime::Builder::new_multi_thread();
    let runtime = runtime
        .enable_all()
        .thread_stack_size(STACK_BYTES)
        .build()?;
    Ok(match role {
        Role::Scheduler(own) => runtime.block_on(server::scheduler(*own, secret_file.as_deref())),
        Role::Executor(own) => runtime.block_on(server::executor(*own, secret_file.as_deref())),
    }?)
}
