//! A line on the terminal that says how far a long statement has come.

use std::io::{IsTerminal, Write, stderr};
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use datafusion_spatial::engine::Engine;

/// A statement that ends sooner shows nothing.
const INTERVAL: Duration = Duration::from_millis(200);

const CLEAR_LINE: &str = "\r\x1b[K";

/// The line is cleared when this is dropped.
pub struct ProgressLine(Option<(Sender<()>, JoinHandle<()>)>);

impl ProgressLine {
    /// Draws on a thread of its own, so that a busy statement cannot delay it.
    pub fn show(engine: &Engine) -> Self {
        let engine = stderr().is_terminal().then(|| engine.clone());
        Self(engine.map(|engine| {
            let (running, ended) = mpsc::channel();
            let draw = move || {
                let mut is_shown = false;
                while ended.recv_timeout(INTERVAL) == Err(RecvTimeoutError::Timeout) {
                    if let Some(line) = engine.progress() {
                        is_shown |= write!(stderr(), "{CLEAR_LINE}{line}").is_ok();
                    }
                }
                if is_shown {
                    write!(stderr(), "{CLEAR_LINE}").ok();
                }
            };
            (running, thread::spawn(draw))
        }))
    }
}

impl Drop for ProgressLine {
    fn drop(&mut self) {
        if let Some((running, drawing)) = self.0.take() {
            drop(running);
            drawing.join().ok();
        }
    }
}
