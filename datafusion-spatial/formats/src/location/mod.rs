//! A location as files, for tables, streams and writes alike.
//!
//! [`Location::list`] gives the files that a path, folder or glob names at this moment, without
//! the hidden ones. [`kind`] says which of them are data of a format, and [`hive`] reads and
//! writes folders such as `year=2024/`.

pub mod hive;
pub mod kind;
mod pattern;
mod walk;

use std::fmt;
use std::path::{Path as LocalPath, is_separator};

use datafusion::common::{Result, plan_datafusion_err};
use datafusion::datasource::listing::ListingTableUrl;
use object_store::path::Path;
use url::Url;

use self::pattern::{Pattern, has_wildcard};
pub use self::walk::Listing;

/// A file, a folder with all that lies in it, or a glob.
#[derive(Debug, Clone)]
pub struct Location {
    /// As the user wrote it, for messages.
    text: String,
    /// The file or folder. Of a glob, the folder before the first wildcard.
    url: ListingTableUrl,
    pattern: Option<Pattern>,
}

impl Location {
    /// Reads a path or URL. A name that exists as it is written is no glob.
    pub fn parse(text: &str) -> Result<Self> {
        let start = match as_url(text) {
            // These cannot be listed, and their `?` begins a query.
            Some(url) if is_web(&url) => None,
            Some(_) => {
                let path = text.find("://").map_or(0, |scheme| scheme + "://".len());
                first_pattern(text, |end| end > path && !text[path..end].contains('/'))
            }
            None => first_pattern(text, |end| LocalPath::new(&text[..end]).exists()),
        };
        let Some(start) = start else {
            return Self::literal(text);
        };
        let folder = if start == 0 { "./" } else { &text[..start] };
        Ok(Self {
            text: text.to_owned(),
            url: Self::literal(folder)?.url,
            pattern: Some(Pattern::new(&text[start..])),
        })
    }

    /// Reads a path or URL in which no character is a wildcard.
    pub fn literal(text: &str) -> Result<Self> {
        let url = as_url(text).or_else(|| local_url(text));
        let url = url.ok_or_else(|| plan_datafusion_err!("'{text}' is not a path or URL"))?;
        Ok(Self {
            text: text.to_owned(),
            url: ListingTableUrl::try_new(url, None)?,
            pattern: None,
        })
    }

    /// The reverse of [`Self::url`] and [`Self::glob`].
    pub fn from_parts(url: &str, glob: Option<&str>) -> Result<Self> {
        Ok(Self {
            text: format!("{url}{}", glob.unwrap_or_default()),
            pattern: glob.map(Pattern::new),
            ..Self::literal(url)?
        })
    }

    /// What DataFusion has parsed, which finds no glob in a URL.
    pub fn from_url(url: &ListingTableUrl) -> Result<Self> {
        match url.get_glob() {
            Some(glob) => Self::from_parts(url.as_str(), Some(glob.as_str())),
            None if url.scheme() == "file" => Self::literal(url.as_str()),
            None => Self::parse(url.as_str()),
        }
    }

    pub fn url(&self) -> &ListingTableUrl {
        &self.url
    }

    pub fn glob(&self) -> Option<&str> {
        self.pattern.as_ref().map(Pattern::as_str)
    }

    /// The same, but the last name of a glob may also lie in any subfolder.
    #[must_use]
    pub fn with_subfolders(&self) -> Self {
        Self {
            pattern: self.pattern.as_ref().map(Pattern::with_subfolders),
            ..self.clone()
        }
    }

    /// Whether a new file with that extension would be found, in any folder below.
    pub fn takes_any(&self, extension: &str, in_subfolders: bool) -> bool {
        let pattern = self.pattern.as_ref();
        pattern.is_none_or(|own| own.takes_any(extension, in_subfolders))
    }

    /// The path of one of its files within [`Self::url`].
    pub fn relative<'a>(&self, file: &'a Path) -> &'a str {
        within(self.url.prefix(), file)
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

fn within<'a>(folder: &Path, file: &'a Path) -> &'a str {
    let rest = file.as_ref().strip_prefix(folder.as_ref());
    rest.unwrap_or_default().trim_start_matches('/')
}

/// A name such as `12:00.csv` or `C:\data` parses as a URL, but has no `//`.
fn as_url(text: &str) -> Option<Url> {
    let url = Url::parse(text).ok()?;
    (url.has_authority() && !LocalPath::new(text).is_absolute()).then_some(url)
}

fn is_web(url: &Url) -> bool {
    matches!(url.scheme(), "http" | "https")
}

fn local_url(text: &str) -> Option<Url> {
    let path = std::path::absolute(text).ok()?;
    let url = match path.is_dir() || text.ends_with(is_separator) {
        true => Url::from_directory_path(path),
        false => Url::from_file_path(path),
    };
    // Parsing resolves `..`.
    Url::parse(url.ok()?.as_str()).ok()
}

/// Where the first name with a wildcard begins. `is_literal` is asked with the end of each.
fn first_pattern(text: &str, is_literal: impl Fn(usize) -> bool) -> Option<usize> {
    let mut start = 0;
    for name in text.split(is_separator) {
        if has_wildcard(name) && !is_literal(start + name.len()) {
            return Some(start);
        }
        start += name.len() + 1;
    }
    None
}
