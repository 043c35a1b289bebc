//! The processes of a cluster. Their options are Ballista's.

use std::process::ExitCode;

use clap::{Command, CommandFactory, FromArgMatches, Parser};
use datafusion_spatial_cluster::server;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// As Ballista's own scheduler has, since planning recurses.
const STACK_BYTES: usize = 32 << 20;

#[derive(Parser)]
#[command(version, about)]
enum Role {
    /// Cut queries into tasks, and hand those to the executors
    Scheduler(Box<ballista_scheduler::config::Config>),
    /// Run tasks
    Executor(Box<ballista_executor::config::Config>),
}

/// Ballista has no authentication, yet listens to every network by default.
fn adapted(role: Command) -> Command {
    let help =
        "The address to listen on. Whoever can reach it can read and write this user's files";
    let role = role.mut_arg("bind_host", |own| own.default_value("127.0.0.1").help(help));
    // The log goes to standard error.
    ["log_dir", "log_rotation_policy", "print_thread_info"]
        .into_iter()
        .fold(role, |role, name| role.mut_arg(name, |own| own.hide(true)))
}

fn main() -> ExitCode {
    let matches = Role::command().mut_subcommands(adapted).get_matches();
    let role = Role::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    match run(role) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("Error: {error}");
            ExitCode::FAILURE
        }
    }
}

fn run(role: Role) -> Result<(), Box<dyn std::error::Error>> {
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
        Role::Scheduler(own) => runtime.block_on(server::scheduler(*own)),
        Role::Executor(own) => runtime.block_on(server::executor(*own)),
    }?)
}
