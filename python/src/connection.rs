//! A connection, a statement that is planned, and its batches.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};

use arrow_pyarrow::{PyArrowType, ToPyArrow};
use datafusion::arrow::array::{RecordBatch, RecordBatchReader};
use datafusion::arrow::datatypes::{Schema, SchemaRef};
use datafusion::arrow::ffi_stream::ArrowArrayStreamReader;
use datafusion::arrow::util::display::{ArrayFormatter, FormatOptions};
use datafusion::catalog::MemTable;
use datafusion::common::{exec_datafusion_err, plan_datafusion_err};
use datafusion_spatial::engine::{self, Engine, Options, Rows, Step, Steps};
use datafusion_spatial::with_geometry_as_text;
use futures::{FutureExt, TryStreamExt};
use pyo3::prelude::*;

use crate::export::Export;
use crate::parameters::parameter;
use crate::running::{Lease, Session, exception, of_arrow};

/// A table is cut into batches of this size, so that threads can share it.
const TABLE_BATCH_ROWS: usize = 32_768;

/// So many batches are fetched at a time, if they are ready.
const BATCHES_AT_ONCE: usize = 32;

#[pyclass(frozen)]
pub struct Connection(Arc<Session>);

#[pymethods]
impl Connection {
    #[new]
    fn new(py: Python, database: Option<PathBuf>, memory_limit: Option<usize>) -> PyResult<Self> {
        let engine = py.detach(|| {
            let mut options = Options::from_env()?;
            options.database = database;
            options.memory_limit = memory_limit.or(options.memory_limit);
            Engine::new(options)
        });
        Ok(Self(Session::new(engine.map_err(exception)?)))
    }

    /// The text of each statement.
    fn split(&self, script: &str) -> PyResult<Vec<String>> {
        let (mut steps, dialect) = (Steps::new(script), self.0.engine.dialect());
        let text = |(_, step)| match step {
            Step::Sql { text, .. } => Ok(text.to_owned()),
            Step::Command(_) => Err(exception(plan_datafusion_err!(
                "backslash commands are the shell's own"
            ))),
        };
        std::iter::from_fn(|| steps.next(dialect))
            .map(text)
            .collect()
    }

    fn plan(
        &self,
        py: Python,
        sql: String,
        parameters: HashMap<String, Bound<PyAny>>,
    ) -> PyResult<Plan> {
        let parameters = parameters
            .into_iter()
            .map(|(name, own)| Ok((name, parameter(&own)?)));
        let (parameters, engine) = (parameters.collect::<PyResult<_>>()?, self.0.engine.clone());
        let turn = self.0.turn.load(Relaxed);
        let plan = self.0.lease()?.run(py, None, async move || {
            match <[_; 1]>::try_from(engine.parse_with(&sql, &parameters)?) {
                Ok([statement]) => engine.plan(statement).await,
                Err(all) => Err(plan_datafusion_err!(
                    "expected one statement, but got {}",
                    all.len()
                )
                .into()),
            }
        })?;
        Ok(Plan(Arc::clone(&self.0), plan, turn))
    }

    /// Without rows, the name is removed.
    fn register(
        &self,
        py: Python,
        name: String,
        rows: Option<PyArrowType<ArrowArrayStreamReader>>,
    ) -> PyResult<()> {
        let table = |PyArrowType(rows): PyArrowType<ArrowArrayStreamReader>| {
            let schema = Arc::new(Schema::new(rows.schema().fields().clone()));
            let mut batches = Vec::new();
            for batch in rows {
                let batch = batch.map_err(of_arrow)?;
                for start in (0..batch.num_rows()).step_by(TABLE_BATCH_ROWS) {
                    let mut part =
                        batch.slice(start, TABLE_BATCH_ROWS.min(batch.num_rows() - start));
                    part.schema_metadata_mut().clear();
                    batches.push(part);
                }
            }
            MemTable::try_new(schema, vec![batches]).map_err(exception)
        };
        // The source may itself be a query that needs the GIL.
        let table = py
            .detach(|| rows.map(table).transpose())?
            .map(|own| Arc::new(own) as _);
        let engine = self.0.engine.clone();
        self.0.turn.fetch_add(1, Relaxed);
        self.0
            .lease()?
            .run(py, None, async move || engine.register(&name, table).await)
    }

    fn take_notices(&self) -> Vec<String> {
        self.0.engine.take_notices()
    }
}

/// With the session's turn in which it was made.
#[pyclass(frozen)]
pub struct Plan(Arc<Session>, engine::Plan, u64);

#[pymethods]
impl Plan {
    fn is_query(&self) -> bool {
        self.1.is_query()
    }

    /// Whether nothing has run or been registered since it was made.
    fn is_current(&self) -> bool {
        self.0.turn.load(Relaxed) == self.2
    }

    /// Starts the statement. `progress` is called with a line about long work.
    fn run(&self, py: Python, progress: Option<Py<PyAny>>) -> PyResult<Batches> {
        self.0.turn.fetch_add(1, Relaxed);
        let (plan, mut lease) = (self.1.clone(), self.0.lease()?);
        let reading = lease.run(py, progress.as_ref(), async move || {
            let rows = plan.run().await?;
            let mut reading = Reading {
                export: Export::new(Arc::clone(rows.schema())),
                rows: Some(rows),
                ready: Vec::new(),
            };
            while !reading.export.is_settled() && reading.fetch().await? {}
            Ok(reading)
        })?;
        Ok(Batches {
            schema: reading.export.schema().map_err(exception)?,
            state: Mutex::new((Some(reading), lease)),
            progress,
        })
    }
}

struct Reading {
    /// `None` once they have ended.
    rows: Option<Rows>,
    export: Export,
    ready: Vec<RecordBatch>,
}

impl Reading {
    /// Waits for a batch, and takes those behind it that are ready too. Tells whether there was one.
    async fn fetch(&mut self) -> engine::Result<bool> {
        let before = self.ready.len();
        while let Some(rows) = &mut self.rows {
            let next = match self.ready.len() - before {
                0 => Some(rows.try_next().await),
                BATCHES_AT_ONCE => None,
                _ => rows.try_next().now_or_never(),
            };
            match next.transpose()? {
                Some(Some(batch)) => {
                    self.export.look_at(&batch)?;
                    self.ready.push(batch);
                }
                Some(None) => self.rows = None,
                None => break,
            }
        }
        Ok(self.ready.len() > before)
    }
}

#[pyclass(frozen)]
pub struct Batches {
    schema: SchemaRef,
    /// The rows are dropped before the threads are given back. After an error there are none.
    state: Mutex<(Option<Reading>, Lease)>,
    progress: Option<Py<PyAny>>,
}

#[pymethods]
impl Batches {
    fn schema<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        self.schema.to_pyarrow(py)
    }

    /// Some batches, or none at the end.
    fn next<'py>(&self, py: Python<'py>) -> PyResult<Vec<Bound<'py, PyAny>>> {
        let Ok(mut state) = self.state.try_lock() else {
            return Err(exception(exec_datafusion_err!(
                "another thread is reading these rows"
            )));
        };
        let (Some(mut reading), lease) = (state.0.take(), &mut state.1) else {
            return Err(exception(exec_datafusion_err!(
                "the statement has failed or was cancelled"
            )));
        };
        let (reading, batches) = lease.run(py, self.progress.as_ref(), async move || {
            if reading.ready.is_empty() {
                reading.fetch().await?;
            }
            let batches = reading
                .ready
                .drain(..)
                .map(|own| reading.export.convert(own.columns(), own.num_rows()));
            let batches = batches.collect::<Result<Vec<_>, _>>()?;
            Ok((reading, batches))
        })?;
        state.0 = Some(reading);
        batches.iter().map(|own| own.to_pyarrow(py)).collect()
    }
}

/// Rows as the shell prints them.
#[pyfunction]
pub fn texts(rows: PyArrowType<RecordBatch>) -> PyResult<Vec<Vec<String>>> {
    let batch = with_geometry_as_text(&rows.0, &rows.0.schema()).map_err(exception)?;
    let options = FormatOptions::new().with_null("NULL");
    let columns = batch
        .columns()
        .iter()
        .map(|own| ArrayFormatter::try_new(own, &options));
    let columns = columns.collect::<Result<Vec<_>, _>>().map_err(of_arrow)?;
    let row = |row| {
        columns
            .iter()
            .map(|own| own.value(row).try_to_string())
            .collect()
    };
    (0..batch.num_rows())
        .map(row)
        .collect::<Result<_, _>>()
        .map_err(of_arrow)
}
