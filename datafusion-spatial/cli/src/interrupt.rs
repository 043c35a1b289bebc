//! Running work until Ctrl-C.

use datafusion_spatial::engine::Runner;

use crate::error::Stop;

/// Fails with [`Stop::Interrupted`] at Ctrl-C.
pub fn until_ctrl_c<T: Send + 'static>(
    runner: &mut Runner,
    work: impl AsyncFnOnce() -> T + Send + 'static,
) -> Result<T, Stop> {
    let pressed = async {
        if tokio::signal::ctrl_c().await.is_err() {
            std::future::pending::<()>().await;
        }
    };
    Ok(runner.run(work, pressed)?)
}
