//! The TBLPROPERTIES that a new table may have.

use std::collections::HashMap;

use datafusion::common::{Result, not_impl_err, plan_err};
use delta_kernel::table_features::TableFeature;
use delta_kernel::table_properties::TableProperties;
use deltalake_core::DeltaTableError;
use deltalake_core::kernel::Protocol;

pub(super) const CHANGE_FEED: &str = "delta.enableChangeDataFeed";

/// Those that are carried out, and those that only advise the programs that know them.
const ALLOWED: [&str; 13] = [
    "delta.appendOnly",
    CHANGE_FEED,
    "delta.checkpointInterval",
    "delta.deletedFileRetentionDuration",
    "delta.enableExpiredLogCleanup",
    "delta.logRetentionDuration",
    "delta.autoOptimize.autoCompact",
    "delta.autoOptimize.optimizeWrite",
    "delta.dataSkippingNumIndexedCols",
    "delta.dataSkippingStatsColumns",
    "delta.isolationLevel",
    "delta.targetFileSize",
    "delta.tuneFileSizesForRewrites",
];

/// The properties in Delta's spelling, unless one asks for what the table would not do.
pub(super) fn checked(given: HashMap<String, String>) -> Result<HashMap<String, String>> {
    given.into_iter().map(check).collect()
}

fn check((name, value): (String, String)) -> Result<(String, String)> {
    let (lower, plain) = (name.to_ascii_lowercase(), value.to_ascii_lowercase());
    if lower.starts_with("datafusion-spatial.") {
        return plan_err!("the table property '{name}' cannot be set");
    }
    if !lower.starts_with("delta.") {
        return Ok((name, value));
    }
    let Some(known) = ALLOWED.iter().find(|own| own.eq_ignore_ascii_case(&name)) else {
        return match plain.as_str() {
            // It turns off a feature that the table does not have.
            "false" | "none" => Ok((name, plain)),
            _ => not_impl_err!("a new table cannot have the property '{name}'"),
        };
    };
    // Spark takes any case, and a period without the word before it. Other readers do not.
    let spellings = [value.clone(), plain.clone(), format!("interval {plain}")];
    let is_valid = |own: &String| {
        let parsed = TableProperties::from([(*known, own.as_str())]);
        parsed.unknown_properties.is_empty()
    };
    match spellings.into_iter().find(is_valid) {
        Some(value) => Ok(((*known).to_owned(), value)),
        None => plan_err!("'{value}' is no value for the table property '{name}'"),
    }
}

/// A protocol that has every writer keep the change feed.
pub(super) fn with_change_feed(protocol: &Protocol) -> Result<Protocol> {
    const WRITER_VERSION: i32 = 4;
    let mut json = serde_json::json!(protocol);
    match protocol.writer_features() {
        Some(listed) if listed.contains(&TableFeature::ChangeDataFeed) => {}
        Some(listed) => {
            json["writerFeatures"] =
                serde_json::json!([listed, &[TableFeature::ChangeDataFeed]].concat());
        }
        None => json["minWriterVersion"] = protocol.min_writer_version().max(WRITER_VERSION).into(),
    }
    Ok(serde_json::from_value(json).map_err(DeltaTableError::from)?)
}
