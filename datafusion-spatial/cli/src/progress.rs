//! A line on the terminal that says how far a long statement has come.

use std::io::{IsTerminal, Write, stderr};
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::sync::{Mutex, PoisonError};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use datafusion_spatial::engine::Engine;

const INTERVAL: Duration = Duration::from_millis(200);

const CLEAR_LINE: &str = "\r\x1b[K";

/// The thread that draws the line. Dropping the sender ends it.
static DRAWING: Mutex<Option<(Sender<()>, JoinHandle<()>)>> = Mutex::new(None);

/// The line is cleared when this is dropped, or when [`end`] is called.
pub struct ProgressLine;

impl ProgressLine {
    /// Draws on a thread of its own, so that a busy statement cannot delay it.
    pub fn show(engine: &Engine) -> Self {
        end();
        if !stderr().is_terminal() {
            return Self;
        }
        let (engine, started) = (engine.clone(), Instant::now());
        let (running, ended) = mpsc::channel();
        let draw = move || {
            let mut is_shown = false;
            while ended.recv_timeout(INTERVAL) == Err(RecvTimeoutError::Timeout) {
                if let Some(line) = engine.progress_after(started.elapsed()) {
                    is_shown |= write!(stderr(), "{CLEAR_LINE}{line}").is_ok();
                }
            }
            if is_shown {
                write!(stderr(), "{CLEAR_LINE}").ok();
            }
        };
        *DRAWING.lock().unwrap_or_else(PoisonError::into_inner) =
            Some((running, thread::spawn(draw)));
        Self
    }
}

/// Clears the line for good, before anything else is printed.
pub fn end() {
    let drawing = DRAWING
        .lock()
        .unwrap_or_else(PoisonError::into_inner)
        .take();
    if let Some((running, drawing)) = drawing {
        drop(running);
        drawing.join().ok();
    }
}

impl Drop for ProgressLine {
    fn drop(&mut self) {
        end();
    }
}
