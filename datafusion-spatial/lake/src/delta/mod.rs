//! Delta tables.
//!
//! A `Log` gives `Snapshot`s and takes commits. Every change first has a `Writer` make new
//! files, which no reader sees, and then names them in one commit.

mod alter;
mod change;
mod claim;
mod clustering;
mod columns;
mod commit;
mod create;
mod declared;
mod deletions;
mod factory;
mod features;
pub(crate) mod file_set;
mod history;
mod insert;
pub(crate) mod local;
mod log;
mod log_store;
mod lossless;
mod managed;
mod mapping;
mod new_files;
pub mod options;
pub(crate) mod own_files;
mod properties;
mod snapshot;
mod statistics;
mod stored;
mod table;
mod writer;

pub use alter::{Alteration, alter};
pub use change::changeable;
pub(crate) use clustering::CLUSTER_BY;
pub(crate) use columns::{Columns, Fidelity};
pub(crate) use commit::named;
pub use create::{IfExists, coerced, create_from};
pub(crate) use create::{definition, nullable_schema};
pub use declared::ColumnClauses;
pub(crate) use deletions::Deletions;
pub use factory::create_as;
pub(crate) use factory::{DeltaFactory, report};
pub(crate) use features::feature_names;
pub(crate) use history::{AsOf, History};
pub(crate) use insert::check_takes_rows;
pub use log::path_in_name;
pub(crate) use log::{Log, folder_url};
pub use managed::create_managed;
pub(crate) use new_files::NewFiles;
pub use options::Clauses;
pub(crate) use snapshot::{DataFile, Snapshot};
pub(crate) use statistics::LogStatistics;
pub use table::DeltaTable;
pub(crate) use table::as_delta;
pub(crate) use writer::{Cut, Writer};

/// As in `STORED AS DELTA`.
pub const FORMAT: &str = "DELTA";
