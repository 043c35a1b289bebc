//! Running statements such that they can be cancelled.
//!
//! They run on threads of their own, so the thread that listens is never busy. Cancelling drops the
//! statement's future, which ends whatever yields, and turns off the threads' switch, which ends
//! our long loops. The next statement gets new threads: a library may keep an old one for a while.

use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::Duration;
use std::{fmt, io};

use datafusion_spatial_geometry::cancel::Switch;
use tokio::runtime::{Builder, Runtime};
use tokio::sync::oneshot;

use super::Engine;

/// How long a cancelled statement is waited for, so that its writers can remove their files.
const GRACE: Duration = Duration::from_millis(700);

/// How long, at a normal exit, the work that a failed statement left is waited for.
const LAST_GRACE: Duration = Duration::from_secs(5);

/// Planning recurses, and a new thread has less stack than the main one.
const PLANNING_STACK_BYTES: usize = 64 << 20;

/// The threads on which a program without an async runtime of its own runs statements.
pub struct Runner {
    listener: Runtime,
    workers: Option<Workers>,
    spill_folders: SpillFolders,
}

/// Why the work that a [`Runner`] was given has no outcome.
#[derive(Debug)]
pub enum Unfinished {
    /// The caller asked for it to stop.
    Cancelled,
    /// The work itself panicked. A panic within a statement is that statement's error.
    Panicked,
    /// The system gave no more threads.
    NoThreads(io::Error),
}

impl fmt::Display for Unfinished {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Cancelled => f.write_str("the statement was cancelled"),
            Self::Panicked => f.write_str("the statement panicked"),
            Self::NoThreads(cause) => write!(f, "cannot start a thread: {cause}"),
        }
    }
}

impl std::error::Error for Unfinished {}

impl Runner {
    /// The threads start with the first work.
    pub fn new() -> Result<Self, Unfinished> {
        let listener = Builder::new_current_thread().enable_all().build();
        Ok(Self {
            listener: listener.map_err(Unfinished::NoThreads)?,
            workers: None,
            spill_folders: SpillFolders::default(),
        })
    }

    /// Gives a function that tells the runner which engine is in use. When the runner is dropped it
    /// removes that engine's spill files, even if a cancelled statement still holds them.
    pub fn cleans_up_after(&self) -> impl Fn(&Engine) + Send + use<> {
        let folders = self.spill_folders.clone();
        move |engine| folders.watch(engine)
    }

    /// Blocks until the work is done, or until `stop` is ready, as at Ctrl-C.
    pub fn run<T: Send + 'static>(
        &mut self,
        work: impl AsyncFnOnce() -> T + Send + 'static,
        stop: impl Future<Output = ()>,
    ) -> Result<T, Unfinished> {
        let workers =
            (self.workers.take().map_or_else(Workers::start, Ok)).map_err(Unfinished::NoThreads)?;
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
            thread.spawn(job).map_err(Unfinished::NoThreads)?;
            (&mut finished).await.map_err(|_| Unfinished::Panicked)
        };
        let outcome = self.listener.block_on(async {
            tokio::select! {
                // Listen before the work starts, or an early Ctrl-C would end the process.
                biased;
                () = stop => Err(Unfinished::Cancelled),
                outcome = start_and_wait => outcome,
            }
        });
        if matches!(outcome, Err(Unfinished::Cancelled)) {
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
struct SpillFolders(Arc<Mutex<Option<FolderLister>>>);

type FolderLister = Box<dyn Fn() -> Vec<PathBuf> + Send>;

impl SpillFolders {
    fn watch(&self, engine: &Engine) {
        let state = engine.context().state_weak_ref();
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
