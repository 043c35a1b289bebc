use datafusion::common::extensions_options;
use datafusion::config::{ConfigExtension, ConfigOptions};

extensions_options! {
    /// The `spatial.*` settings. Change them with `SET`, or put them in a `SessionConfig` with
    /// `with_option_extension`.
    pub struct SpatialOptions {
        /// Whether joins on a spatial predicate use a spatial index instead of a nested loop.
        pub enable_join: bool, default = true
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
