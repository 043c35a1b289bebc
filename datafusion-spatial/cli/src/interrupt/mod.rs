//! Running statements such that Ctrl-C stops them.
//!
//! They run on threads of their own, so the thread that listens is never busy. Ctrl-C drops the
//! statement's future, which ends whatever yields, and turns off the threads' switch, which ends
//! our long loops. The next statement gets new threads: a library may keep an old one for a while.

pub mod plans;

use std::io;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use datafusion::prelude::SessionContext;
use datafusion_spatial_geometry::cancel::Switch;
use tokio::runtime::{Builder, Runtime};
use tokio::sync::oneshot;

use crate::error::Stop;

/// How long a cancelled statement is waited for, so that its writers can remove their files.
const GRACE: Duration = Duration::from_millis(700);

/// How long, at a normal exit, the work that a failed statement left is waited for.
const LAST_GRACE: Duration = Duration::from_secs(5);

/// Planning recurses, and a new thread has less stack than the main one.
const PLANNING_STACK_BYTES: usize = 64 << 20;

pub struct Runner {
    listener: Runtime,
    workers: Option<Workers>,
    pub spill_folders: SpillFolders,
}

impl Runner {
    pub fn new() -> Result<Self, Stop> {
        Ok(Self {
            listener: (Builder::new_current_thread().enable_all().build()).map_err(no_threads)?,
            workers: None,
            spill_folders: SpillFolders::default(),
        })
    }

    /// Fails with [`Stop::Interrupted`] at Ctrl-C.
    pub fn run<T: Send + 'static>(
        &mut self,
        work: impl AsyncFnOnce() -> T + Send + 'static,
    ) -> Result<T, Stop> {
        let workers = (self.workers.take().map_or_else(Workers::start, Ok)).map_err(no_threads)?;
        let switch = workers.switch.clone();
        let (cancel, cancelled) = oneshot::channel();
        let (finish, mut finished) = oneshot::channel();
        let thread = std::thread::Builder::new().stack_size(PLANNING_STACK_BYTES);
        let start_and_wait = async {
            let job = move || {
                if let Some(outcome) = workers.carry_out(work, cancelled) {
                    finish.send(outcome).ok();
                }
            };
            thread.spawn(job).map_err(no_threads)?;
            (&mut finished)
                .await
                .map_err(|_| Stop::Failed("the statement panicked".into()))
        };
        let outcome = self.listener.block_on(async {
            tokio::select! {
                // Listen before the work starts, or an early Ctrl-C would end the process.
                biased;
                Ok(()) = tokio::signal::ctrl_c() => Err(Stop::Interrupted),
                outcome = start_and_wait => outcome,
            }
        });
        if matches!(outcome, Err(Stop::Interrupted)) {
            cancel.send(()).ok();
            switch.turn_off();
            self.listener
                .block_on(async { tokio::time::timeout(GRACE, finished).await.ok() });
            // They also take up any further Ctrl-C, which would else end the next statement.
            self.workers = Workers::start().ok();
        }
        let (output, workers) = outcome?;
        self.workers = Some(workers);
        Ok(output)
    }
}

impl Drop for Runner {
    fn drop(&mut self) {
        if let Some(workers) = self.workers.take() {
            workers.switch.turn_off();
            workers.runtime.shutdown_timeout(LAST_GRACE);
        }
        self.spill_folders.remove();
    }
}

fn no_threads(error: io::Error) -> Stop {
    Stop::Failed(format!("cannot start a thread: {error}"))
}

struct Workers {
    runtime: Runtime,
    switch: Switch,
}

impl Workers {
    fn start() -> io::Result<Self> {
        let switch = Switch::default();
        let shared = switch.clone();
        let runtime = Builder::new_multi_thread()
            .enable_all()
            .on_thread_start(move || shared.govern_this_thread())
            .build()?;
        Ok(Self { runtime, switch })
    }

    /// If the work is cancelled, this gives `None` once all that it started has ended.
    fn carry_out<T>(
        self,
        work: impl AsyncFnOnce() -> T,
        mut cancelled: oneshot::Receiver<()>,
    ) -> Option<(T, Self)> {
        self.switch.govern_this_thread();
        let output = self.runtime.block_on(async {
            tokio::select! {
                biased;
                _ = &mut cancelled => None,
                output = work() => Some(output),
            }
        });
        match output {
            Some(output) if cancelled.is_empty() => return Some((output, self)),
            _ => drop(output),
        }
        // A writer may be removing its files, and a later statement may be using a connection.
        while self.runtime.metrics().num_alive_tasks() > 0 {
            std::thread::sleep(Duration::from_millis(20));
        }
        None
    }
}

/// A session removes its spill folders when it is dropped, which a thread that is stuck prevents.
#[derive(Clone, Default)]
pub struct SpillFolders(Arc<Mutex<Option<FolderLister>>>);

type FolderLister = Box<dyn Fn() -> Vec<PathBuf> + Send>;

impl SpillFolders {
    pub fn watch(&self, ctx: &SessionContext) {
        let state = ctx.state_weak_ref();
        let folders = move || match state.upgrade() {
            Some(state) => state.read().runtime_env().disk_manager.temp_dir_paths(),
            None => Vec::new(),
        };
        if let Ok(mut current) = self.0.lock() {
            *current = Some(Box::new(folders));
        }
    }

    fn remove(&self) {
        if let Ok(Some(folders)) = self.0.lock().as_deref() {
            for folder in folders() {
                let _ = std::fs::remove_dir_all(folder);
            }
        }
    }
}
