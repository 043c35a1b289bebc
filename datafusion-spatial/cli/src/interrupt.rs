//! Ctrl-C during a script. It ends the process, which by itself would leave the spill files behind.

use std::io;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use datafusion::prelude::SessionContext;

/// As shells report a process that SIGINT ended.
const INTERRUPTED: i32 = 130;

type SpillFolders = Box<dyn Fn() -> Vec<PathBuf> + Send>;

/// Holds the session weakly, or its folders would not be removed at a normal exit.
pub struct Interrupt(Arc<Mutex<Option<SpillFolders>>>);

impl Interrupt {
    /// Listens on a thread of its own, so that a busy query cannot delay it.
    pub fn listen() -> io::Result<Self> {
        let current = Arc::new(Mutex::new(None::<SpillFolders>));
        let listener = tokio::runtime::Builder::new_current_thread()
            .enable_io()
            .build()?;
        let interrupt = Self(Arc::clone(&current));
        std::thread::spawn(move || {
            if listener.block_on(tokio::signal::ctrl_c()).is_err() {
                return;
            }
            if let Ok(Some(folders)) = current.lock().as_deref() {
                for folder in folders() {
                    let _ = std::fs::remove_dir_all(folder);
                }
            }
            std::process::exit(INTERRUPTED);
        });
        Ok(interrupt)
    }

    pub fn clean_up_after(&self, ctx: &SessionContext) {
        let state = ctx.state_weak_ref();
        let folders = move || match state.upgrade() {
            Some(state) => state.read().runtime_env().disk_manager.temp_dir_paths(),
            None => Vec::new(),
        };
        if let Ok(mut current) = self.0.lock() {
            *current = Some(Box::new(folders));
        }
    }
}
