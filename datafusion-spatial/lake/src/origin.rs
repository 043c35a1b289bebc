//! Where and how a statement was given, so that a later process can read it as it was meant.

use std::collections::BTreeMap;
use std::path::{Component, Path, PathBuf, is_separator};
use std::sync::Arc;

use datafusion::catalog::Session;
use datafusion::common::Result;
use datafusion::config::ConfigOptions;
use datafusion::execution::SessionState;
use datafusion_spatial_formats::location::Location;
use serde::{Deserialize, Serialize};

/// The settings that change what a text of SQL means.
const SETTINGS: [&str; 6] = [
    "datafusion.catalog.default_schema",
    "datafusion.catalog.has_header",
    "datafusion.sql_parser.default_null_ordering",
    "datafusion.sql_parser.dialect",
    "datafusion.sql_parser.enable_ident_normalization",
    "datafusion.sql_parser.parse_float_as_decimal",
];

/// An extension of a session that has a database: where its folder is now.
pub(crate) struct DatabasePath(pub PathBuf);

/// Only a session with a database records one.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Origin {
    working_directory: PathBuf,
    database: PathBuf,
    /// Those that were not at their defaults.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    settings: BTreeMap<String, String>,
}

impl Origin {
    /// That of a statement that is given now.
    pub fn current(state: &dyn Session) -> Option<Self> {
        let database = state.config().get_extension::<DatabasePath>()?.0.clone();
        let (mut settings, defaults) = (
            settings_of(state.config_options()),
            settings_of(&ConfigOptions::new()),
        );
        settings.retain(|name, value| defaults.get(name) != Some(value));
        Some(Self {
            working_directory: std::env::current_dir().unwrap_or_else(|_| database.clone()),
            database,
            settings,
        })
    }

    /// Makes a state read SQL as the original session did, and [`locate`] its files.
    pub fn enter(&self, state: &mut SessionState) -> Result<()> {
        let mut settings = settings_of(&ConfigOptions::new());
        settings.extend(self.settings.clone());
        for (name, value) in &settings {
            state.config_mut().options_mut().set(name, value)?;
        }
        state.config_mut().set_extension(Arc::new(self.clone()));
        Ok(())
    }

    /// Where a path is, given where the database is `now`.
    ///
    /// One inside the database has moved with it. One outside has stayed, unless it is gone and is
    /// found at the same place relative to the database.
    fn follow(&self, path: &Path, now: &Path) -> PathBuf {
        let path = without_dots(&self.working_directory.join(path));
        let mut pairs = self.database.ancestors().zip(now.ancestors());
        let moved = pairs.find_map(|(old, new)| Some(new.join(path.strip_prefix(old).ok()?)));
        match moved {
            Some(moved) if path.starts_with(&self.database) => moved,
            Some(moved) if !exists(&path) && exists(&moved) => moved,
            _ => path,
        }
    }
}

/// What a location means in the statement that `state` is planning.
pub fn locate(state: &dyn Session, location: &str) -> String {
    let origin = state.config().get_extension::<Origin>();
    let Some(origin) = origin.filter(|_| !location.contains("://")) else {
        return location.to_owned();
    };
    let now = state.config().get_extension::<DatabasePath>();
    let now = now.as_ref().map_or(&origin.database, |own| &own.0);
    let mut path = origin.follow(Path::new(location), now);
    if location.ends_with(is_separator) {
        path.push("");
    }
    path.to_string_lossy().into_owned()
}

fn settings_of(options: &ConfigOptions) -> BTreeMap<String, String> {
    let entries = options.entries().into_iter();
    let entries = entries.filter(|own| SETTINGS.contains(&own.key.as_str()));
    entries
        .filter_map(|own| Some((own.key, own.value?)))
        .collect()
}

fn without_dots(path: &Path) -> PathBuf {
    let mut plain = PathBuf::new();
    for part in path.components() {
        match part {
            Component::ParentDir => drop(plain.pop()),
            other => plain.push(other),
        }
    }
    plain
}

/// Of a glob, whether its folder does.
fn exists(path: &Path) -> bool {
    let location = Location::parse(&path.to_string_lossy()).ok();
    let path = location.and_then(|own| own.url().get_url().to_file_path().ok());
    path.is_some_and(|own| own.exists())
}
