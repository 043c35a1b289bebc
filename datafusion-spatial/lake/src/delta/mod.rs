//! Delta tables.
//!
//! A `Log` gives `Snapshot`s and takes commits. Every change first has a `Writer` make new
//! files, which no reader sees, and then names them in one commit.

mod alter;
mod change;
mod claim;
mod columns;
mod commit;
mod create;
mod deletions;
mod factory;
pub(crate) mod file_set;
mod insert;
pub(crate) mod local;
mod log;
mod log_store;
mod new_files;
pub(crate) mod own_files;
mod snapshot;
mod statistics;
mod stored;
mod table;
mod writer;

pub use alter::{Alteration, alter};
pub use change::changeable;
pub(crate) use columns::{Columns, Fidelity};
pub use create::{IfExists, create_from};
pub(crate) use create::{definition, nullable_schema};
pub(crate) use deletions::Deletions;
pub use factory::create_as;
pub(crate) use factory::{DeltaFactory, report};
pub(crate) use log::{Log, folder_url};
pub(crate) use new_files::NewFiles;
pub(crate) use snapshot::{DataFile, Snapshot};
pub(crate) use statistics::LogStatistics;
pub use table::DeltaTable;
pub(crate) use writer::{Cut, Writer};

/// As in `STORED AS DELTA`.
pub const FORMAT: &str = "DELTA";
