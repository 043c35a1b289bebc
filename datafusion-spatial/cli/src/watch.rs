//! `--watch`: running the scripts again and again.

use std::time::{Duration, Instant, SystemTime};

use crate::error::{self, Stop};
use crate::output;

/// Rounds begin an interval apart, or at once after a longer one. A failure ends only its round,
/// since its cause may be mended by the next.
pub async fn run(
    interval: Duration,
    is_quiet: bool,
    round: impl AsyncFn() -> Result<(), Stop>,
) -> Result<(), Stop> {
    for number in 1_u64.. {
        let started = Instant::now();
        if !is_quiet {
            let now = humantime::format_rfc3339_seconds(SystemTime::now());
            output::line(&format!("Round {number}, {now}"))?;
        }
        match round().await {
            Err(Stop::Failed(message)) => error::report(&message),
            other => other?,
        }
        tokio::time::sleep(interval.saturating_sub(started.elapsed())).await;
    }
    Ok(())
}
