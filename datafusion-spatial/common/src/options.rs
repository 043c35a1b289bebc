use std::fmt;

use datafusion::common::{Result, config_err, extensions_options};
use datafusion::config::{ConfigExtension, ConfigField, ConfigOptions, Visit};

extensions_options! {
    /// The `spatial.*` settings. Change them with `SET`, or put them in a `SessionConfig` with
    /// `with_option_extension`.
    pub struct SpatialOptions {
        /// Whether joins on a spatial predicate use a spatial index instead of a nested loop.
        pub enable_join: bool, default = true
        /// How a spatial join uses memory: auto, broadcast or partitioned.
        pub join_mode: JoinMode, default = JoinMode::Auto
        /// Whether scans skip the files, row groups and pages whose boxes rule out a match.
        pub enable_pruning: bool, default = true
        /// Whether pruning also goes by the file-wide bbox that another program wrote. It may be a
        /// copy from another file, and then rows are missed.
        pub trust_file_bbox: bool, default = false
        /// Whether queries read an index in place of a table where that helps.
        pub enable_indexes: bool, default = true
        /// The folder or URL under which indexes are kept.
        pub warehouse: String, default = "spatial-warehouse".to_owned()
        /// The folder in which ST_Transform finds NTv2 grids, if any.
        pub grid_folder: String, default = String::new()
        /// The size of the files of Delta tables and indexes: bytes, or a number with K, M or G.
        pub target_file_size: String, default = "128M".to_owned()
    }
}

impl ConfigExtension for SpatialOptions {
    const PREFIX: &'static str = "spatial";
}

impl SpatialOptions {
    /// The settings of a session, or the defaults if it has none.
    pub fn of(config: &ConfigOptions) -> Self {
        config.extensions.get::<Self>().cloned().unwrap_or_default()
    }
}

/// The values of `spatial.join_mode`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum JoinMode {
    /// Broadcast, unless the indexed side turns out not to fit in the memory pool.
    Auto,
    /// One index in memory, which all threads share.
    Broadcast,
    /// Both sides are divided by place, and spill to disk if the pool has a limit.
    Partitioned,
}

impl fmt::Display for JoinMode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Auto => "auto",
            Self::Broadcast => "broadcast",
            Self::Partitioned => "partitioned",
        })
    }
}

impl ConfigField for JoinMode {
    fn visit<V: Visit>(&self, visitor: &mut V, key: &str, description: &'static str) {
        visitor.some(key, self, description);
    }

    fn set(&mut self, _: &str, value: &str) -> Result<()> {
        let mut modes = [Self::Auto, Self::Broadcast, Self::Partitioned].into_iter();
        let Some(mode) = modes.find(|mode| mode.to_string().eq_ignore_ascii_case(value)) else {
            return config_err!(
                "spatial.join_mode must be 'auto', 'broadcast' or 'partitioned', not '{value}'"
            );
        };
        *self = mode;
        Ok(())
    }
}
