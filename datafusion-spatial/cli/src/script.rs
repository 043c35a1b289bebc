//! The text of a script, from a flag, a file or standard input.

use std::io;
use std::path::Path;

use crate::error::Stop;

pub struct Script {
    /// What errors call the script. Text given with -c or at the prompt needs no name.
    pub name: Option<String>,
    pub text: String,
}

impl Script {
    pub fn from_text(text: &str) -> Self {
        Self {
            name: None,
            text: text.to_owned(),
        }
    }

    pub fn from_file(path: &Path) -> Result<Self, Stop> {
        Self::saved(path.display().to_string(), std::fs::read_to_string(path))
    }

    pub fn from_stdin() -> Result<Self, Stop> {
        Self::saved("standard input".to_owned(), io::read_to_string(io::stdin()))
    }

    fn saved(name: String, text: io::Result<String>) -> Result<Self, Stop> {
        let text = text.map_err(|error| Stop::Failed(format!("cannot read {name}: {error}")))?;
        let mut text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n");
        if text.starts_with("#!") {
            text.replace_range(..text.find('\n').unwrap_or(text.len()), "");
        }
        Ok(Self {
            name: Some(name),
            text,
        })
    }
}
