//! Runs each file under `slt/` as one test, on a session of its own. See `README.md`.

use std::path::{MAIN_SEPARATOR, Path};
use std::process::ExitCode;

use async_trait::async_trait;
use datafusion::arrow::datatypes::{DataType, Field};
use datafusion::prelude::SessionContext;
use datafusion_spatial::SpatialType;
use datafusion_spatial::engine::{Engine, Options};
use datafusion_spatial_sql_tests::{config, context, query};
use sqllogictest::harness::{Arguments, Failed, Trial, glob, run};
use sqllogictest::{
    AsyncDB, ColumnType, DBOutput, Runner, default_normalizer, default_validator,
    strict_column_validator,
};

/// Planning recurses, and the frames of an unoptimised build are large.
const STACK_BYTES: usize = 16 << 20;

fn main() -> ExitCode {
    let trials: Vec<Trial> = glob("slt/**/*.slt")
        .expect("the pattern is valid")
        .map(|path| {
            let path = path.expect("the folder is readable");
            Trial::test(path.display().to_string(), move || {
                std::thread::Builder::new()
                    .stack_size(STACK_BYTES)
                    .spawn(move || run_file(&path))?
                    .join()
                    .unwrap_or_else(|_| Err("a statement panicked".into()))
            })
        })
        .collect();
    assert!(!trials.is_empty(), "no .slt file under slt/");
    run(&Arguments::from_args(), trials).exit_code()
}

#[tokio::main(worker_threads = 2)]
async fn run_file(path: &Path) -> Result<(), Failed> {
    let folder = tempfile::tempdir()?;
    let scratch = folder.path().display().to_string();
    let mut runner = Runner::new(|| async {
        let is_in_database = path.starts_with("slt/database");
        Ok(Session {
            ctx: match is_in_database {
                true => database(&folder.path().join("db")),
                false => context(),
            },
            scratch: scratch.clone(),
        })
    });
    runner.with_column_validator(strict_column_validator);
    if std::env::var_os("SLT_UPDATE").is_some() {
        let columns = strict_column_validator;
        runner
            .update_test_file(path, " ", default_validator, default_normalizer, columns)
            .await?;
    } else {
        runner.run_file_async(path).await?;
    }
    Ok(())
}

fn database(folder: &Path) -> SessionContext {
    let mut options = Options::from_env().expect("the settings are valid");
    (options.config, options.database) = (config(), Some(folder.to_owned()));
    let engine = Engine::new(options).expect("the database opens");
    engine.context().clone()
}

struct Session {
    ctx: SessionContext,
    scratch: String,
}

impl Session {
    /// Keeps the name of the temporary folder out of expected output.
    fn hide_scratch(&self, text: &str) -> String {
        // Object store paths, as in EXPLAIN, have no leading separator.
        text.replace(&self.scratch, "$SCRATCH")
            .replace(self.scratch.trim_start_matches(MAIN_SEPARATOR), "$SCRATCH")
    }
}

#[async_trait]
impl AsyncDB for Session {
    type Error = std::io::Error;
    type ColumnType = Letter;

    async fn run(&mut self, sql: &str) -> Result<DBOutput<Letter>, Self::Error> {
        let (schema, rows) = query(&self.ctx, &sql.replace("$SCRATCH", &self.scratch))
            .await
            .map_err(|error| std::io::Error::other(self.hide_scratch(&error.strip_backtrace())))?;
        if schema.fields().is_empty() {
            return Ok(DBOutput::StatementComplete(0));
        }
        Ok(DBOutput::Rows {
            types: schema.fields().iter().map(|f| Letter::of(f)).collect(),
            rows: rows
                .iter()
                .flat_map(|row| one_row_a_line(row.iter().map(|c| self.hide_scratch(c)).collect()))
                .collect(),
        })
    }

    async fn shutdown(&mut self) {}
}

/// Spreads a last cell of several lines, such as a plan, over numbered rows. Dashes stand for
/// the indentation, which the comparison would ignore.
fn one_row_a_line(mut row: Vec<String>) -> Vec<Vec<String>> {
    let Some(text) = row.pop_if(|cell| cell.contains('\n')) else {
        return vec![row];
    };
    let lines = text.lines().zip(1..).map(|(line, number)| {
        let content = line.trim_start();
        let indent = "-".repeat(line.len() - content.len());
        vec![format!("{number:02}){indent}{content}")]
    });
    let first = (!row.is_empty()).then_some(row);
    first.into_iter().chain(lines).collect()
}

/// The type of a column, as written after `query`.
#[derive(Clone, Debug, PartialEq, Eq)]
struct Letter(char);

impl Letter {
    fn of(field: &Field) -> Self {
        if matches!(SpatialType::of(field), Ok(Some(_))) {
            return Self('G');
        }
        Self(match field.data_type() {
            DataType::Boolean => 'B',
            DataType::Utf8 | DataType::LargeUtf8 | DataType::Utf8View => 'T',
            DataType::Date32 | DataType::Date64 | DataType::Time32(_) | DataType::Time64(_) => 'D',
            DataType::Timestamp(..) => 'P',
            other if other.is_integer() => 'I',
            other if other.is_numeric() => 'R',
            _ => '?',
        })
    }
}

impl ColumnType for Letter {
    fn from_char(letter: char) -> Option<Self> {
        "BDGIPRT?".contains(letter).then_some(Self(letter))
    }

    fn to_char(&self) -> char {
        self.0
    }
}
