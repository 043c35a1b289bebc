//! What a derived table says of itself. It is a table property, so it commits with the rows.

use std::sync::Arc;

use datafusion::common::{Result, exec_err};
use serde::{Deserialize, Serialize};

use super::Definition;
use super::ledger::Segment;
use crate::delta::own_files::{DERIVED_PROPERTY, Kind};
use crate::delta::{Log, Snapshot};
use crate::records::parse_record;
use crate::warehouse::WarehouseFolder;

const FORMAT_VERSION: u64 = 2;
/// Version 2 changed only the record of a stream.
const VIEW_FORMAT_VERSION: u64 = 1;

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Record {
    pub format_version: u64,
    pub kind: Kind,
    pub statement: String,
    pub query: String,
    pub comment: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub origin: Option<crate::Origin>,
    /// Counts the refreshes that committed.
    pub refresh: u64,
    /// A digest of what a view was made from, if all of that can be told.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub inputs: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub stream: Option<Stream>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub upstream: Option<Upstream>,
}

/// How far a table that is the source has been read. It is known by its id, wherever it lies.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Upstream {
    pub table_id: String,
    pub version: u64,
    /// The columns and the files of that version.
    pub arrow_schema: String,
    pub partition_columns: Vec<String>,
    pub ledger: Vec<Segment>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Stream {
    /// The folder as a URL, and as seen from the table. Either may change as folders are moved.
    pub folder: String,
    pub folder_from_table: Option<String>,
    pub glob: Option<String>,
    pub format: String,
    pub arrow_schema: String,
    /// Whether no file had a whole row to tell the columns by. They are then found anew each time.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_provisional: bool,
    pub ledger: Vec<Segment>,
}

impl Record {
    /// That of the refresh after `before`.
    pub fn next(kind: Kind, definition: &Definition, before: Option<&Derived>) -> Self {
        Self {
            format_version: match kind {
                Kind::StreamingTable => FORMAT_VERSION,
                Kind::MaterializedView => VIEW_FORMAT_VERSION,
            },
            kind,
            statement: definition.statement.clone(),
            query: definition.query.clone(),
            comment: definition.comment.clone(),
            origin: definition.origin.clone(),
            refresh: before.map_or(1, |own| own.record.refresh + 1),
            inputs: None,
            stream: None,
            upstream: None,
        }
    }
}

/// One version of a derived table.
pub(super) struct Derived {
    pub snapshot: Arc<Snapshot>,
    pub record: Record,
}

impl Derived {
    pub async fn find(log: &Log, known: Option<&Arc<Snapshot>>) -> Result<Option<Self>> {
        let Some(snapshot) = WarehouseFolder::latest(log, known).await? else {
            return Ok(None);
        };
        let record = match snapshot.property(DERIVED_PROPERTY) {
            Some(text) => parse_record(text, FORMAT_VERSION),
            None => exec_err!("it is no streaming table or materialized view"),
        };
        let record = record
            .map_err(|cause| cause.context(format!("cannot read the table at {}", log.url)))?;
        Ok(Some(Self { snapshot, record }))
    }
}
