//! The command line, which is datafusion-cli's with a few more flags.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use clap::Parser;
use clap::builder::NonEmptyStringValueParser;
use datafusion_cli::object_storage::instrumented::InstrumentedObjectStoreMode;
use datafusion_cli::object_storage::is_stdin_location;
use datafusion_cli::pool_type::PoolType;
use datafusion_cli::print_format::PrintFormat;
use datafusion_cli::print_options::MaxRows;

use crate::variables;

#[derive(Parser)]
#[command(version, about)]
pub struct Args {
    /// Run these statements, then exit
    #[arg(short, long, num_args = 0.., value_name = "SQL", value_parser = NonEmptyStringValueParser::new())]
    pub command: Vec<String>,

    /// Run these files, then any --command, then exit
    #[arg(short, long, num_args = 0..)]
    pub file: Vec<PathBuf>,

    /// Run these files first, in place of ~/.datafusionrc
    #[arg(short, long, num_args = 0.., value_name = "FILE")]
    rc: Option<Vec<PathBuf>>,

    /// Keep tables and views in this folder, which is made if it is missing
    #[arg(long, value_name = "FOLDER", value_parser = parse_folder)]
    pub database: Option<PathBuf>,

    /// The folder that relative paths in SQL start from
    #[arg(short = 'p', long, value_name = "FOLDER")]
    pub data_path: Option<PathBuf>,

    /// Run the files and statements again at this interval, such as 5s, until interrupted
    #[arg(long, value_name = "INTERVAL", value_parser = humantime::parse_duration)]
    pub watch: Option<Duration>,

    /// Fill ${NAME} in the SQL with this value; may be repeated
    #[arg(long, value_name = "NAME=VALUE", value_parser = variables::parse_assignment)]
    pub set: Vec<(String, String)>,

    /// Run the queries that read files on the cluster whose scheduler is at df://host:port
    #[arg(long, value_name = "URL")]
    pub cluster: Option<String>,

    /// How to print results
    #[arg(long, value_enum, default_value_t = PrintFormat::Automatic)]
    pub format: PrintFormat,

    /// The most rows that the table format shows: a number, or inf
    #[arg(long, default_value = "40")]
    pub maxrows: MaxRows,

    /// Print results only, with no row counts or timings
    #[arg(short, long)]
    pub quiet: bool,

    /// Highlight SQL at the prompt
    #[arg(long)]
    pub color: bool,

    /// Rows in a batch
    #[arg(short, long, value_name = "ROWS")]
    pub batch_size: Option<NonZeroUsize>,

    /// Memory for queries, such as 512m or 10g, or unlimited [default: 3/4 of the machine's or container's]
    #[arg(short, long, value_name = "SIZE", value_parser = parse_limit)]
    pub memory_limit: Option<Limit>,

    /// How operators share that memory: greedy or fair
    #[arg(long, value_name = "TYPE", default_value_t = PoolType::Greedy)]
    pub mem_pool_type: PoolType,

    /// How many consumers to name when memory runs out; 0 turns tracking off
    #[arg(long, value_name = "COUNT", default_value_t = 3)]
    pub top_memory_consumers: usize,

    /// Disk space for spilling [default: 100g]
    #[arg(short, long, value_name = "SIZE", value_parser = parse_size)]
    pub disk_limit: Option<usize>,

    /// Report object store requests after each statement: disabled, summary or trace
    #[arg(long, value_name = "MODE", default_value_t = InstrumentedObjectStoreMode::Disabled)]
    pub object_store_profiling: InstrumentedObjectStoreMode,
}

/// Bytes, or `None` for no limit.
#[derive(Clone, Copy)]
pub struct Limit(pub Option<usize>);

impl Args {
    pub fn has_scripts(&self) -> bool {
        !self.command.is_empty() || !self.file.is_empty()
    }

    pub fn reads_sql_from_stdin(&self) -> bool {
        let is_stdin = |path: &PathBuf| path.to_str().is_some_and(is_stdin_location);
        !self.has_scripts() || self.file.iter().any(is_stdin)
    }

    pub fn rc_files(&self) -> Vec<PathBuf> {
        match &self.rc {
            Some(files) => files.clone(),
            None if self.has_scripts() => Vec::new(),
            None => dirs::home_dir()
                .map(|home| home.join(".datafusionrc"))
                .into_iter()
                .filter(|path| path.exists())
                .collect(),
        }
    }
}

/// It must mean the same after --data-path has changed the working directory.
fn parse_folder(text: &str) -> std::io::Result<PathBuf> {
    match text.contains("://") {
        // The engine says why a URL will not do.
        true => Ok(text.into()),
        false => std::path::absolute(text),
    }
}

fn parse_limit(text: &str) -> Result<Limit, &'static str> {
    match text.eq_ignore_ascii_case("unlimited") {
        true => Ok(Limit(None)),
        false => parse_size(text).map(Some).map(Limit),
    }
}

fn parse_size(text: &str) -> Result<usize, &'static str> {
    const EXPECTED: &str = "expected a whole number and b, k, m, g or t, such as 512m";
    let digits = text.trim_end_matches(char::is_alphabetic);
    let power = match text[digits.len()..].to_lowercase().as_str() {
        "" | "b" => 0,
        "k" | "kb" => 1,
        "m" | "mb" => 2,
        "g" | "gb" => 3,
        "t" | "tb" => 4,
        _ => return Err(EXPECTED),
    };
    let count: usize = digits.parse().map_err(|_| EXPECTED)?;
    1024_usize
        .checked_pow(power)
        .and_then(|unit| unit.checked_mul(count))
        .ok_or("the size is too large")
}
