//! Giving each partition of an operator its copy of what they share.

use std::sync::{Mutex, PoisonError};

/// Holds a value only until each partition has its copy, so that memory and files go with the streams.
#[derive(Debug)]
pub(crate) struct SharedOnce<T>(Mutex<Option<(T, Vec<bool>)>>);

impl<T: Clone> SharedOnce<T> {
    pub fn new() -> Self {
        Self(Mutex::new(None))
    }

    /// A partition that comes a second time starts a new run.
    pub fn take(&self, partition: usize, partitions: usize, start: impl FnOnce() -> T) -> T {
        let mut run = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let current = run.take().filter(|(_, served)| !served[partition]);
        let (value, mut served) = current.unwrap_or_else(|| (start(), vec![false; partitions]));
        served[partition] = true;
        if served.contains(&false) {
            *run = Some((value.clone(), served));
        }
        value
    }
}
