//! The names that this crate gives to what it keeps in a table's folder and properties.

use std::fmt;

use object_store::path::Path;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

/// The property that holds the record of an index.
pub(crate) const INDEX_PROPERTY: &str = "datafusion-spatial.index";

/// The property that holds the record of a streaming table or materialized view.
pub(crate) const DERIVED_PROPERTY: &str = "datafusion-spatial.table";

/// Where a streaming table lists the files that it has seen.
pub(crate) const LEDGER_FOLDER: &str = "_ledger";

/// Is there while OPTIMIZE rewrites a streaming table.
pub(crate) const OPTIMIZING: &str = "_optimizing";

/// Tells the files of a creation that was cut short from files that are someone else's.
pub(crate) const UNFINISHED: &str = "_unfinished";

/// Whether a file is named as our writer names them: `part-00000-UUID-c000.snappy.parquet`.
pub(crate) fn has_generated_name(path: &Path) -> bool {
    let name = path.filename().and_then(|own| own.strip_prefix("part-"));
    let name = name.and_then(|own| own.strip_suffix("-c000.snappy.parquet")?.split_once('-'));
    name.is_some_and(|(_, id)| Uuid::try_parse(id).is_ok())
}

/// A table whose folder has this file is gone, however much of it is left.
pub(crate) const REMOVED: &str = "_removed";

pub(crate) const INNER_FOLDERS: [&str; 2] = ["_delta_log", LEDGER_FOLDER];

/// Whether a path in a table's folder is that of its log, its ledger or one of its markers.
pub(crate) fn is_bookkeeping(path: &Path) -> bool {
    match path.as_ref().split_once('/') {
        Some((folder, name)) => {
            let is_numbered = name.starts_with(|first: char| first.is_ascii_digit());
            INNER_FOLDERS.contains(&folder) && (is_numbered || name.starts_with('_'))
        }
        None => [REMOVED, OPTIMIZING, UNFINISHED].contains(&path.as_ref()),
    }
}

/// Whether the removal of a table would delete the file. It goes by names, since a removal that
/// was cut short has no log left to read.
pub(crate) fn is_own_file(path: &Path) -> bool {
    is_bookkeeping(path) || (path.parts().count() == 1 && has_generated_name(path))
}

/// A table whose rows come from its query.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    StreamingTable,
    MaterializedView,
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::StreamingTable => "streaming table",
            Self::MaterializedView => "materialized view",
        })
    }
}
