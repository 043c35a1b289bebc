//! A table's columns as its files hold them.

use std::collections::HashMap;
use std::sync::Arc;

use datafusion::arrow::array::{AsArray, RecordBatch};
use datafusion::arrow::datatypes::{DataType, Field, FieldRef, Fields, Schema, SchemaRef};
use datafusion::common::{Result, exec_err, not_impl_err};
use datafusion_spatial_formats::geoparquet::Coverings;
use datafusion_spatial_types::nested;
use deltalake_core::kernel::cast_record_batch;
use serde_json::Value;

use super::columns::plain;
use super::declared::MaxLengths;
use super::statistics::{BOX_TAG, EMPTY_BOX, ONLY_POINTS};
use super::{Columns, DataFile};

/// The files are GeoParquet. Their coverings are no columns of the table, so no other writer has
/// to keep them right.
pub(super) struct Stored {
    pub partitioned_by: Vec<String>,
    pub coverings: Coverings,
    max_lengths: MaxLengths,
    /// Those of the table's columns, and then of the coverings.
    names: Vec<String>,
    /// The same columns, but for those of type `void`.
    pub schema: SchemaRef,
}

impl Stored {
    pub fn new(columns: &Columns) -> Result<Self> {
        let coverings = Coverings::new(&columns.shown)?;
        let untagged = |field: &FieldRef| {
            let data_type = plain(field.data_type(), false);
            Field::new(field.name(), data_type, field.is_nullable())
        };
        let fields = columns.logged.fields().iter().map(untagged);
        let fields: Vec<_> = fields.chain(coverings.fields().cloned()).collect();
        let written = fields
            .iter()
            .filter_map(|own| without_void(own).transpose());
        let schema = Schema::new(written.collect::<Result<Vec<_>>>()?);
        Ok(Self {
            partitioned_by: columns.partitioned_by.clone(),
            coverings,
            max_lengths: MaxLengths::of(&columns.logged),
            names: fields.iter().map(|own| own.name().clone()).collect(),
            schema: Arc::new(schema),
        })
    }

    /// The schema without the partition columns.
    pub fn in_files(&self) -> Result<SchemaRef> {
        let is_held = |&own: &usize| !self.partitioned_by.contains(self.schema.field(own).name());
        let held = Vec::from_iter((0..self.schema.fields().len()).filter(is_held));
        Ok(Arc::new(self.schema.project(&held)?))
    }

    pub fn covering_of(&self, column: &str) -> Option<&str> {
        let mut covered = self.coverings.columns();
        covered
            .find(|own| own.name == column)
            .map(|own| own.covering)
    }

    /// The geometry columns that have had a value which is no point.
    pub fn columns_with_shapes(&self) -> Vec<String> {
        let with_shapes = self.coverings.columns().filter(|own| !own.only_points);
        with_shapes.map(|own| own.name.to_owned()).collect()
    }

    /// The tags of a file that has these statistics.
    pub fn box_tags(
        &self,
        statistics: &Value,
        has_only_points: impl Fn(&str) -> bool,
    ) -> HashMap<String, Option<String>> {
        let tags = self.coverings.columns().filter_map(|column| {
            let only_points = column.only_points && has_only_points(column.name);
            let sides = box_tag(statistics, column.covering, only_points)?;
            Some((format!("{BOX_TAG}{}", column.name), Some(sides)))
        });
        tags.collect()
    }

    /// Rows that have the table's columns in order, as they are written.
    pub fn rows(&mut self, batch: &RecordBatch) -> Result<RecordBatch> {
        let columns = self.coverings.append_to(batch)?;
        let named = self.names.iter().zip(columns);
        let written = named.filter(|(name, _)| self.schema.column_with_name(name).is_some());
        let batch = RecordBatch::try_from_iter(written)?;
        for (field, values) in self.schema.fields().iter().zip(batch.columns()) {
            if !field.is_nullable() && values.logical_null_count() > 0 {
                return exec_err!("column '{}' is NOT NULL, but got a NULL", field.name());
            }
        }
        self.max_lengths.check(&batch)?;
        let batch = cast_record_batch(&batch, Arc::clone(&self.schema), false, false)?;
        for name in &self.partitioned_by {
            let texts = batch.column_by_name(name);
            let texts = texts.and_then(|own| own.as_string_opt::<i32>());
            if texts.is_some_and(|texts| texts.iter().any(|text| text == Some(""))) {
                return exec_err!(
                    "partition column '{name}' has an empty string, which Delta would read as NULL"
                );
            }
        }
        Ok(batch)
    }
}

pub(super) fn is_tagged_as_points(file: &DataFile, column: &str) -> bool {
    (file.tag(&format!("{BOX_TAG}{column}"))).is_some_and(|tag| tag.ends_with(ONLY_POINTS))
}

/// Delta keeps no values of the type `void` in its files. `None` if nothing else is left of a column.
fn without_void(field: &Field) -> Result<Option<Field>> {
    fn has_void(data_type: &DataType) -> bool {
        match data_type {
            DataType::Null => true,
            DataType::Map(entries, _) => has_void(entries.data_type()),
            other => (nested::children_of(other).iter()).any(|own| has_void(own.data_type())),
        }
    }
    let refusal = || not_impl_err!("cannot write '{}', whose values are void", field.name());
    match field.data_type() {
        DataType::Null => Ok(None),
        DataType::Struct(members) if has_void(field.data_type()) => {
            let members = members
                .iter()
                .filter_map(|own| without_void(own).transpose());
            match members.collect::<Result<Fields>>()? {
                members if members.is_empty() => refusal(),
                members => Ok(Some(
                    field.clone().with_data_type(DataType::Struct(members)),
                )),
            }
        }
        other if has_void(other) => refusal(),
        _ => Ok(Some(field.clone())),
    }
}

/// A file's box, from the statistics of its covering. An infinite side is null there.
fn box_tag(statistics: &Value, covering: &str, only_points: bool) -> Option<String> {
    let (min, max) = (&statistics["minValues"], &statistics["maxValues"]);
    let sides = [(min, "xmin"), (min, "ymin"), (max, "xmax"), (max, "ymax")];
    let sides = sides.map(|(group, side)| group[covering].get(side));
    let was_counted = statistics["nullCount"][covering]["xmin"].is_number();
    if was_counted && sides.iter().all(Option::is_none) {
        return Some(EMPTY_BOX.to_owned());
    }
    let [xmin, ymin, xmax, ymax] = sides.map(|side| side?.as_f64());
    let kind = if only_points { ONLY_POINTS } else { "" };
    Some(format!("{} {} {} {}{kind}", xmin?, ymin?, xmax?, ymax?))
}
