//! Running work without the GIL, such that Ctrl-C stops it, and turning its errors into exceptions.

use std::mem::{forget, replace};
use std::process;
use std::sync::atomic::AtomicU64;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use datafusion::arrow::error::ArrowError;
use datafusion::error::DataFusionError;
use datafusion_spatial::engine::{self, Engine, Runner, Unfinished};
use pyo3::import_exception;
use pyo3::prelude::*;

import_exception!(datafusion_spatial.errors, ExecutionError);
import_exception!(datafusion_spatial.errors, InternalError);
import_exception!(datafusion_spatial.errors, OutOfMemoryError);
import_exception!(datafusion_spatial.errors, SqlError);

/// How often Python may handle its signals.
const INTERVAL: Duration = Duration::from_millis(50);

/// An engine, and the threads that no statement is using.
pub struct Session {
    pub engine: Engine,
    /// Counts what may have changed the meaning of a name.
    pub turn: AtomicU64,
    idle: Mutex<Idle>,
}

struct Idle {
    process: u32,
    runners: Vec<Runner>,
}

impl Idle {
    /// The child of a fork has none of its parent's threads, and would wait for them for ever.
    fn of_this_process(&mut self) -> &mut Vec<Runner> {
        if replace(&mut self.process, process::id()) != self.process {
            self.runners.drain(..).for_each(forget);
        }
        &mut self.runners
    }
}

impl Drop for Idle {
    fn drop(&mut self) {
        self.of_this_process();
    }
}

impl Session {
    pub fn new(engine: Engine) -> Arc<Self> {
        let idle = Mutex::new(Idle {
            process: process::id(),
            runners: Vec::new(),
        });
        Arc::new(Self {
            engine,
            turn: AtomicU64::new(0),
            idle,
        })
    }

    pub fn lease(self: &Arc<Self>) -> PyResult<Lease> {
        let idle = self.idle().of_this_process().pop();
        Ok(Lease {
            runner: Some(idle.map_or_else(Runner::new, Ok).map_err(unfinished)?),
            session: Arc::clone(self),
            started: Instant::now(),
        })
    }

    fn idle(&self) -> MutexGuard<'_, Idle> {
        self.idle.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// The threads of one statement, on which its tasks live for as long as its rows are read.
pub struct Lease {
    runner: Option<Runner>,
    session: Arc<Session>,
    started: Instant,
}

impl Lease {
    /// `progress` is called with a line about long work.
    pub fn run<T: Send + 'static>(
        &mut self,
        py: Python,
        progress: Option<&Py<PyAny>>,
        work: impl AsyncFnOnce() -> engine::Result<T> + Send + 'static,
    ) -> PyResult<T> {
        let (engine, started, mut interruption) = (&self.session.engine, self.started, None);
        let Some(runner) = &mut self.runner else {
            return Err(unfinished(Unfinished::Cancelled));
        };
        let outcome = py.detach(|| {
            let listen = async {
                while interruption.is_none() {
                    tokio::time::sleep(INTERVAL).await;
                    let report =
                        |py: Python| match progress.zip(engine.progress_after(started.elapsed())) {
                            Some((progress, line)) => progress.call1(py, (line,)).map(drop),
                            None => Ok(()),
                        };
                    interruption =
                        Python::attach(|py| py.check_signals().and_then(|()| report(py))).err();
                }
            };
            runner.run(work, listen)
        });
        match interruption {
            Some(interruption) => Err(interruption),
            None => outcome.map_err(unfinished)?.map_err(exception),
        }
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        self.session.idle().runners.extend(self.runner.take());
    }
}

fn unfinished(cause: Unfinished) -> PyErr {
    match cause {
        Unfinished::Panicked => InternalError::new_err(cause.to_string()),
        _ => ExecutionError::new_err(cause.to_string()),
    }
}

pub fn exception(error: impl Into<engine::Error>) -> PyErr {
    use DataFusionError::{
        Configuration, Internal, NotImplemented, Plan, ResourcesExhausted, SQL, SchemaError,
    };
    let error = error.into();
    let message = error.to_string();
    match error.cause().map(DataFusionError::find_root) {
        Some(SQL(..) | Plan(_) | SchemaError(..) | NotImplemented(_) | Configuration(_)) => {
            SqlError::new_err(message)
        }
        Some(ResourcesExhausted(_)) => OutOfMemoryError::new_err(message),
        Some(Internal(_)) => InternalError::new_err(message),
        _ => ExecutionError::new_err(message),
    }
}

pub fn of_arrow(error: ArrowError) -> PyErr {
    exception(DataFusionError::from(error))
}
