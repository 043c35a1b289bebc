//! What SQL declares of a column beyond its Delta type. The log keeps it in the column's metadata.

use std::collections::HashMap;
use std::sync::Arc;

use datafusion::arrow::array::RecordBatch;
use datafusion::arrow::datatypes::{DataType, Field, Fields, Schema};
use datafusion::common::Result;
use datafusion_spatial_common::columns::check_length;
use datafusion_spatial_types::Declaration;

/// Spark's keys.
const COMMENT: &str = "comment";
const TEXT_TYPE: &str = "__CHAR_VARCHAR_TYPE_STRING";

/// Delta's own `CURRENT_DEFAULT` needs a feature of the protocol that few writers have.
const DEFAULT: &str = "datafusion-spatial.default";

const JSON: &str = "arrow.json";

/// The clauses of a column's definition that an Arrow field has no place for.
#[derive(Debug, Clone, Default)]
pub struct ColumnClauses {
    /// As SQL.
    pub default: Option<String>,
    pub max_length: Option<u64>,
    pub comment: Option<String>,
}

/// The columns of a log, with all that the `given` columns and their `clauses` declare.
pub(super) fn with_declarations(
    logged: &Schema,
    given: &Schema,
    clauses: &[ColumnClauses],
) -> Result<Schema> {
    let pairs = logged.fields().iter().zip(given.fields()).enumerate();
    let fields = pairs.map(|(position, (logged, given))| {
        let mut metadata = match Declaration::of(given)? {
            Some(own) => own.field(given.name()).metadata().clone(),
            None if logged.data_type() == &DataType::Utf8 => json_tag(given),
            None => HashMap::new(),
        };
        // What other programs have put there stays.
        let mut others = logged.metadata().clone();
        others.retain(|key, _| ![DEFAULT, TEXT_TYPE, COMMENT].contains(&key.as_str()));
        metadata.extend(others);
        let own = clauses.get(position).cloned().unwrap_or_default();
        let text_type = own.max_length.map(|most| format!("varchar({most})"));
        for (key, value) in [
            (DEFAULT, own.default),
            (TEXT_TYPE, text_type),
            (COMMENT, own.comment),
        ] {
            metadata.extend(value.map(|value| (key.to_owned(), value)));
        }
        Ok(Arc::new(logged.as_ref().clone().with_metadata(metadata)))
    });
    Ok(Schema::new(fields.collect::<Result<Fields>>()?))
}

/// The part of a text column's metadata that makes it JSON, if any.
pub(super) fn json_tag(field: &Field) -> HashMap<String, String> {
    let mut tag = field.metadata().clone();
    let is_json = field.extension_type_name() == Some(JSON);
    tag.retain(|key, _| is_json && key.starts_with("ARROW:extension:"));
    tag
}

impl ColumnClauses {
    pub(super) fn of(logged: &Field) -> Self {
        let value = |key: &str| logged.metadata().get(key).cloned();
        let length = |text: String| text.split_once('(')?.1.strip_suffix(')')?.parse().ok();
        Self {
            default: value(DEFAULT),
            max_length: value(TEXT_TYPE).and_then(length),
            comment: value(COMMENT),
        }
    }
}

/// The columns of type `VARCHAR(n)` or `CHAR(n)`.
pub(super) struct MaxLengths(Vec<(String, usize)>);

impl MaxLengths {
    pub fn of(logged: &Schema) -> Self {
        let limited = logged.fields().iter().filter_map(|field| {
            let most = ColumnClauses::of(field).max_length?;
            Some((field.name().clone(), most as usize))
        });
        Self(limited.collect())
    }

    pub fn check(&self, batch: &RecordBatch) -> Result<()> {
        self.0.iter().try_for_each(|(name, most)| {
            let texts = batch.column_by_name(name);
            texts.map_or(Ok(()), |texts| check_length(name, texts, *most))
        })
    }
}
