//! The table features that deltalake-core refuses, but that need nothing of it.

use datafusion::common::Result;
use delta_kernel::table_features::TableFeature;
use delta_kernel::table_properties::TableProperties;
use deltalake_core::DeltaTableError;
use deltalake_core::kernel::transaction::{PROTOCOL, TableReference};
use deltalake_core::kernel::{EagerSnapshot, Metadata, Protocol};
use serde_json::json;

use super::Snapshot;

/// It only asks that VACUUM checks the protocol as any writer does, which ours does.
const KEPT: [TableFeature; 1] = [TableFeature::VacuumProtocolCheck];

/// Older files have narrower types, which the scan casts. A writer would have to do more.
const WIDENING: [TableFeature; 2] = [
    TableFeature::TypeWidening,
    TableFeature::TypeWideningPreview,
];

/// Fails if the table cannot be read. Gives the protocol that deltalake-core is to check writes by.
pub(super) fn check_for_reading(protocol: &Protocol) -> Result<Protocol> {
    let protocol = without(protocol, &KEPT)?;
    (PROTOCOL.can_read_from_protocol(&without(&protocol, &WIDENING)?))
        .map_err(DeltaTableError::from)?;
    Ok(protocol)
}

pub(super) fn widens_types(protocol: &Protocol) -> bool {
    let features = protocol.reader_features().unwrap_or_default();
    features.iter().any(|own| WIDENING.contains(own))
}

fn without(protocol: &Protocol, features: &[TableFeature]) -> Result<Protocol> {
    let others = |listed: &[TableFeature]| {
        Vec::from_iter(listed.iter().filter(|own| !features.contains(own)).cloned())
    };
    let protocol = json!({
        "minReaderVersion": protocol.min_reader_version(),
        "minWriterVersion": protocol.min_writer_version(),
        "readerFeatures": protocol.reader_features().map(others),
        "writerFeatures": protocol.writer_features().map(others),
    });
    Ok(serde_json::from_value(protocol).map_err(DeltaTableError::from)?)
}

/// The names of the features that a protocol lists or, before there were lists, implies.
pub(crate) fn feature_names(protocol: &Protocol) -> Vec<String> {
    const SINCE_WRITER_VERSION: [(&str, i32); 7] = [
        ("appendOnly", 2),
        ("invariants", 2),
        ("checkConstraints", 3),
        ("changeDataFeed", 4),
        ("generatedColumns", 4),
        ("columnMapping", 5),
        ("identityColumns", 6),
    ];
    let mut names: Vec<_> = match protocol.writer_features() {
        Some(listed) => listed.iter().map(TableFeature::to_string).collect(),
        None => (SINCE_WRITER_VERSION.iter())
            .filter(|(_, since)| *since <= protocol.min_writer_version())
            .map(|(name, _)| (*name).to_owned())
            .collect(),
    };
    names.sort_unstable();
    names
}

impl TableReference for Snapshot {
    fn config(&self) -> &TableProperties {
        self.state.table_properties()
    }

    fn protocol(&self) -> &Protocol {
        &self.checked_protocol
    }

    fn metadata(&self) -> &Metadata {
        self.state.metadata()
    }

    fn eager_snapshot(&self) -> &EagerSnapshot {
        &self.state
    }
}
