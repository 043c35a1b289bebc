//! The record of a database's names.

use std::collections::{BTreeMap, BTreeSet};

use datafusion::common::{Result, exec_datafusion_err, exec_err, plan_datafusion_err};
use serde::{Deserialize, Serialize};

use crate::origin::Origin;
use crate::records::parse_record;
use crate::warehouse::WarehouseFolder;

const FORMAT_VERSION: u64 = 1;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Record {
    format_version: u64,
    /// The entries of each schema, by their names.
    pub schemas: BTreeMap<String, BTreeMap<String, Entry>>,
    /// The folders of tables that are being made, or were dropped.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub(super) unnamed: BTreeSet<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Entry {
    Table { folder: String },
    ExternalTable(StoredSql),
    View(StoredSql),
}

/// The statement that made an entry. The name in it does not count.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct StoredSql {
    pub sql: String,
    pub origin: Origin,
}

impl Default for Record {
    fn default() -> Self {
        Self {
            format_version: FORMAT_VERSION,
            schemas: BTreeMap::new(),
            unnamed: BTreeSet::new(),
        }
    }
}

impl Record {
    pub(super) fn parse(text: &str) -> Result<Self> {
        let record: Self = parse_record(text, FORMAT_VERSION)?;
        // These folders get deleted, so none may lead elsewhere.
        let stray = (record.named_folders().chain(&record.unnamed))
            .find(|own| !WarehouseFolder::allows(own))
            .cloned();
        match stray {
            Some(folder) => exec_err!("its record is damaged: '{folder}' is no table's folder"),
            None => Ok(record),
        }
    }

    pub(super) fn to_text(&self) -> Result<String> {
        serde_json::to_string_pretty(self)
            .map_err(|cause| exec_datafusion_err!("cannot record the statement: {cause}"))
    }

    pub fn get(&self, schema: &str, name: &str) -> Option<&Entry> {
        self.schemas.get(schema)?.get(name)
    }

    /// The entries of a schema, to change them.
    pub fn entries(&mut self, schema: &str) -> Result<&mut BTreeMap<String, Entry>> {
        (self.schemas.get_mut(schema))
            .ok_or_else(|| plan_datafusion_err!("the database has no schema '{schema}'"))
    }

    pub fn has_unnamed_folders(&self) -> bool {
        !self.unnamed.is_empty()
    }

    pub(super) fn named_folders(&self) -> impl Iterator<Item = &String> {
        let entries = self.schemas.values().flat_map(BTreeMap::values);
        entries.filter_map(|entry| match entry {
            Entry::Table { folder } => Some(folder),
            Entry::ExternalTable(_) | Entry::View(_) => None,
        })
    }
}
