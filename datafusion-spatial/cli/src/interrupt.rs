//! Ctrl-C during a script. It ends the process, which by itself would leave the spill files behind.

use std::io;

use datafusion::prelude::SessionContext;

/// As shells report a process that SIGINT ended.
const INTERRUPTED: i32 = 130;

/// Listens on a thread of its own, so that a busy query cannot delay it.
pub fn exit_on_ctrl_c(ctx: &SessionContext) -> io::Result<()> {
    // A strong reference would keep the folders from being removed at a normal exit.
    let state = ctx.state_weak_ref();
    let listener = tokio::runtime::Builder::new_current_thread()
        .enable_io()
        .build()?;
    std::thread::spawn(move || {
        if listener.block_on(tokio::signal::ctrl_c()).is_err() {
            return;
        }
        if let Some(state) = state.upgrade() {
            for folder in state.read().runtime_env().disk_manager.temp_dir_paths() {
                let _ = std::fs::remove_dir_all(folder);
            }
        }
        std::process::exit(INTERRUPTED);
    });
    Ok(())
}
