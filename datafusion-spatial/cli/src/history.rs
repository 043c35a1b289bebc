//! The history file, which holds no secrets. The prompt's own history, in memory, keeps them.

use std::path::PathBuf;

use datafusion_spatial::sql::without_secrets;
use rustyline::Config;
use rustyline::history::{FileHistory, History};

const FILE_NAME: &str = ".datafusion_spatial_history";

/// Errors are passed over: the shell works without a history, as with a read-only home.
pub struct HistoryFile {
    path: Option<PathBuf>,
    entries: FileHistory,
}

impl HistoryFile {
    /// Takes out the secrets that the file already has.
    pub fn open(config: &Config) -> Self {
        let path = dirs::home_dir().map(|home| home.join(FILE_NAME));
        let mut entries = FileHistory::with_config(config);
        if let Some(path) = &path
            && entries.load(path).is_ok()
            && entries.iter().any(|entry| without_secrets(entry) != *entry)
        {
            let found = std::mem::replace(&mut entries, FileHistory::with_config(config));
            for entry in &found {
                let _ = entries.add_owned(without_secrets(entry));
            }
            // Each write also makes the file its owner's alone.
            let _ = entries.save(path);
        }
        Self { path, entries }
    }

    pub fn entries(&self) -> impl Iterator<Item = &String> {
        self.entries.iter()
    }

    pub fn add(&mut self, input: &str) {
        if let Some(path) = &self.path {
            let _ = self.entries.add_owned(without_secrets(input));
            let _ = self.entries.append(path);
        }
    }
}
