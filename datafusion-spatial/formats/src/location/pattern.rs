//! Globs, and the names that neither a folder nor a wildcard includes.

use std::path::is_separator;

use super::kind::with_lower_case_extension;

/// How programs end the name of a file that they are still writing.
const TEMPORARY_ENDINGS: [&str; 9] = [
    ".tmp",
    ".temp",
    ".part",
    ".partial",
    ".filepart",
    ".crdownload",
    ".swp",
    "._copying_",
    "~",
];
const SYSTEM_FILES: [&str; 2] = ["thumbs.db", "desktop.ini"];
/// The last is that of the lock files of Microsoft Office.
const HIDING_STARTS: [&str; 3] = [".", "_", "~$"];

pub fn has_wildcard(name: &str) -> bool {
    name.contains(['*', '?', '['])
}

/// Whether a name is that of a marker, a log or an unfinished file, such as `_SUCCESS`.
fn is_hidden(name: &str, is_folder: bool) -> bool {
    let ends_with = |ending: &&str| {
        let start = name.len().checked_sub(ending.len());
        start.is_some_and(|start| name.as_bytes()[start..].eq_ignore_ascii_case(ending.as_bytes()))
    };
    // The key and value of a partition may be anything.
    !(is_folder && name.contains('='))
        && (HIDING_STARTS.iter().any(|own| name.starts_with(own))
            || TEMPORARY_ENDINGS.iter().any(ends_with)
            || SYSTEM_FILES
                .iter()
                .any(|own| name.eq_ignore_ascii_case(own)))
}

#[derive(Debug, Clone)]
pub struct Pattern {
    text: String,
    pub levels: Vec<Level>,
}

#[derive(Debug, Clone)]
pub enum Level {
    /// `**`: any number of folders.
    Folders,
    Name(Name),
}

#[derive(Debug, Clone)]
pub struct Name {
    pub text: String,
    /// As written, and with its extension in lower case. `None` if it can only be meant literally.
    globs: Option<[glob::Pattern; 2]>,
}

impl Pattern {
    pub fn new(text: &str) -> Self {
        let mut levels = Vec::new();
        let inside = text.ends_with(is_separator).then_some("*");
        for name in text.split(is_separator).chain(inside) {
            match (name, levels.last()) {
                ("" | ".", _) | ("**", Some(Level::Folders)) => {}
                ("**", _) => levels.push(Level::Folders),
                _ => levels.push(Level::Name(Name::new(name))),
            }
        }
        let text = text.to_owned();
        Self { text, levels }
    }

    pub fn as_str(&self) -> &str {
        &self.text
    }

    pub fn with_subfolders(&self) -> Self {
        let mut deeper = self.clone();
        if let [above @ .., Level::Name(_)] = &self.levels[..]
            && !matches!(above.last(), Some(Level::Folders))
        {
            deeper.levels.insert(above.len(), Level::Folders);
        }
        deeper
    }

    pub fn takes_any(&self, extension: &str, in_subfolders: bool) -> bool {
        let is_any = |name: &Name| name.text == format!("*.{extension}");
        match &self.levels[..] {
            [Level::Folders] => true,
            [Level::Name(name)] => name.text == "*" || (is_any(name) && !in_subfolders),
            [Level::Folders, Level::Name(name)] => name.text == "*" || is_any(name),
            _ => false,
        }
    }

    /// Whether it spells out the extension of its files, as `*.txt` does.
    pub fn names_extension(&self) -> bool {
        matches!(self.levels.last(), Some(Level::Name(name))
            if name.text.rsplit_once('.').is_some_and(|(_, own)| !has_wildcard(own)))
    }
}

impl Name {
    fn new(text: &str) -> Self {
        // Within a name `**` can only mean `*`, and the glob crate refuses it.
        let mut single = text.to_owned();
        while single.contains("**") {
            single = single.replace("**", "*");
        }
        let compile = |text: &str| glob::Pattern::new(text).ok();
        let globs = compile(&single).zip(compile(&with_lower_case_extension(&single)));
        Self {
            text: text.to_owned(),
            globs: globs.map(Into::into),
        }
    }

    /// A hidden name is matched only by a pattern that is hidden too, such as `_*.csv`.
    pub fn matches(&self, name: &str, is_folder: bool) -> bool {
        name == self.text
            || self.globs.as_ref().is_some_and(|[exact, folded]| {
                (exact.matches(name)
                    || (!is_folder && folded.matches(&with_lower_case_extension(name))))
                    && (!is_hidden(name, is_folder) || is_hidden(&self.text, false))
            })
    }
}

/// Whether a file's path matches, or lies in a folder that does.
pub fn matches(levels: &[Level], path: &str) -> bool {
    let (name, below) = match path.split_once('/') {
        Some((name, below)) => (name, Some(below)),
        None => (path, None),
    };
    let goes_on = |levels| !is_hidden(name, true) && below.is_some_and(|own| matches(levels, own));
    match (levels, below) {
        ([], None) => !is_hidden(name, false),
        ([], Some(_)) => goes_on(levels),
        ([Level::Folders, rest @ ..], _) => matches(rest, path) || goes_on(levels),
        ([Level::Name(own), rest @ ..], None) => rest.is_empty() && own.matches(name, false),
        ([Level::Name(own), rest @ ..], Some(below)) => {
            own.matches(name, true) && matches(rest, below)
        }
    }
}
