//! What a statement that succeeds has to tell besides its result.

use std::sync::{Mutex, PoisonError};

use datafusion::prelude::SessionConfig;

/// An extension of a session's configuration. Without it, a notice is a warning in the log.
#[derive(Debug, Default)]
pub struct Notices(Mutex<Vec<String>>);

impl Notices {
    pub fn send(config: &SessionConfig, notice: String) {
        let Some(notices) = config.get_extension::<Self>() else {
            return log::warn!("{notice}");
        };
        let mut notices = notices.0.lock().unwrap_or_else(PoisonError::into_inner);
        if !notices.contains(&notice) {
            notices.push(notice);
        }
    }

    pub fn take(&self) -> Vec<String> {
        std::mem::take(&mut self.0.lock().unwrap_or_else(PoisonError::into_inner))
    }
}
