//! The record of the files that a streaming table has seen.
//!
//! It is a few immutable files, which the table's record names and VACUUM leaves alone. A refresh
//! adds one and merges it with those of about its size, so it writes little however long the list.

use std::collections::{BTreeMap, HashMap};

use datafusion::common::{Result, exec_datafusion_err};
use datafusion_spatial_formats::read_files::Progress;
use deltalake_core::kernel::DeletionVectorDescriptor;
use futures::TryStreamExt;
use object_store::ObjectStoreExt;
use object_store::path::Path;
use serde::{Deserialize, Serialize};

use crate::delta::Log;
use crate::delta::own_files::LEDGER_FOLDER;

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Segment {
    /// The number of the refresh that wrote it, a hyphen, and random digits.
    name: String,
    entries: usize,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Entry {
    Seen(Seen),
    /// A table that is the source had it at the version that was read last.
    Held(HeldFile),
    /// It was there before the table, which does not include such files.
    Passed,
    /// Of format version 1: all of it was taken when it had this size.
    Taken(u64),
    /// Of format version 1: none of it was taken.
    SetAside {
        cause: String,
    },
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Seen {
    /// Its size, time and ETag. It is not opened again while those stay, unless a part of it waits.
    pub stamp: String,
    pub taken: Progress,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rest: Option<Rest>,
}

/// Its members are named as in the `add` of a Delta log.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct HeldFile {
    pub size: i64,
    pub modification_time: i64,
    pub partition_values: HashMap<String, Option<String>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub deletion_vector: Option<DeletionVectorDescriptor>,
    /// With those that are deleted.
    pub rows: Option<usize>,
}

/// Why the end of a file was not taken.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Rest {
    /// In milliseconds since 1970: when the file last changed, or was first seen so if that is earlier.
    WaitsSince(i64),
    /// With what is wrong.
    SetAside(String),
}

/// By path within the folder.
pub(super) type Entries = HashMap<String, Entry>;

#[derive(Default)]
pub(super) struct Ledger {
    /// A later one overrules an earlier one.
    segments: Vec<(Segment, Entries)>,
}

impl Ledger {
    pub async fn read(log: &Log, names: &[Segment]) -> Result<Self> {
        let mut segments = Vec::new();
        for segment in names {
            let path = path_of(&segment.name);
            let bytes = log.folder().get(&path).await?.bytes().await?;
            let entries = serde_json::from_slice(&bytes).map_err(|cause| {
                exec_datafusion_err!("{}{path} is damaged: {cause}", log.url.as_str())
            })?;
            segments.push((segment.clone(), entries));
        }
        Ok(Self { segments })
    }

    pub fn get(&self, path: &str) -> Option<&Entry> {
        let mut segments = self.segments.iter().rev();
        segments.find_map(|(_, entries)| entries.get(path))
    }

    pub fn into_held(self) -> HashMap<String, HeldFile> {
        let entries = self.segments.into_iter().flat_map(|(_, entries)| entries);
        let held = entries.filter_map(|(path, entry)| match entry {
            Entry::Held(file) => Some((path, file)),
            _ => None,
        });
        held.collect()
    }

    /// Stores further entries, and gives the segments for the record of that refresh.
    pub async fn extend(mut self, log: &Log, refresh: u64, new: Entries) -> Result<Vec<Segment>> {
        let mut merged = BTreeMap::from_iter(new);
        while let Some((_, older)) =
            (self.segments).pop_if(|(own, _)| own.entries <= 2 * merged.len())
        {
            for (path, entry) in older {
                merged.entry(path).or_insert(entry);
            }
        }
        let mut segments: Vec<_> = self.segments.into_iter().map(|(own, _)| own).collect();
        if !merged.is_empty() {
            let name = format!("{refresh}-{:016x}.json", fastrand::u64(..));
            let bytes =
                serde_json::to_vec(&merged).map_err(|cause| exec_datafusion_err!("{cause}"))?;
            log.folder().put(&path_of(&name), bytes.into()).await?;
            let entries = merged.len();
            segments.push(Segment { name, entries });
        }
        Ok(segments)
    }

    /// Deletes what the committed `refresh` does not name, and no later one can.
    pub async fn sweep(log: &Log, refresh: u64, kept: &[Segment]) -> Result<()> {
        let is_dead = |name: &str| {
            let number = name
                .split('-')
                .next()
                .and_then(|own| own.parse::<u64>().ok());
            number.is_some_and(|own| own <= refresh) && kept.iter().all(|own| own.name != name)
        };
        let files: Vec<_> = log
            .folder()
            .list(Some(&LEDGER_FOLDER.into()))
            .try_collect()
            .await?;
        let paths = files.into_iter().map(|file| file.location);
        log.delete(
            paths
                .filter(|own| own.filename().is_some_and(is_dead))
                .collect(),
        )
        .await
    }
}

fn path_of(name: &str) -> Path {
    Path::from_iter([LEDGER_FOLDER, name])
}
