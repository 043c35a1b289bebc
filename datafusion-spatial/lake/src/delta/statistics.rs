//! What the log says of each file's values.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use datafusion::arrow::array::{Array, ArrayRef, AsArray, BooleanArray, UInt64Array};
use datafusion::arrow::compute::{cast, is_null, nullif};
use datafusion::arrow::datatypes::{
    DataType, Schema, SchemaRef, TimeUnit, TimestampMicrosecondType,
};
use datafusion::common::pruning::PruningStatistics;
use datafusion::common::{Column, ScalarValue};
use datafusion::physical_expr::PhysicalExprRef;
use datafusion::physical_optimizer::pruning::PruningPredicateBuilder;
use datafusion_spatial_formats::geoparquet::Coverings;
use datafusion_spatial_functions::Origin;
use datafusion_spatial_geometry::index::region::Extent;
use datafusion_spatial_pruning::{LoggedBoxes, LoggedFile};
use datafusion_spatial_types::{Crs, SpatialType};

use super::{DataFile, Snapshot};

/// Delta has no statistics for binary columns, so a file's box is a tag: this, and the column's name.
pub(super) const BOX_TAG: &str = "datafusion-spatial.box.";

/// The tag of a file without a vertex.
pub(super) const EMPTY_BOX: &str = "empty";

/// What follows the four sides if every value is a point.
pub(super) const ONLY_POINTS: &str = " points";

/// With the name of a `GEOMETRY(ANY)`, the tag that lists the SRIDs of its values.
const SRIDS_TAG: &str = "datafusion-spatial.srids.";

/// A longer list is left out.
const MAX_SRIDS: usize = 64;

/// For each `GEOMETRY(ANY)`, all SRIDs that some rows carry, or `None` if they are not known.
#[derive(Default)]
pub(super) struct Srids(HashMap<String, Option<BTreeSet<i32>>>);

impl Srids {
    pub fn seen_by(coverings: &Coverings) -> Self {
        let columns = coverings.columns();
        let seen = columns.filter_map(|own| Some((own.name.to_owned(), Some(own.srids?.clone()))));
        Self(seen.collect())
    }

    /// Of a file whose row groups have some columns written anew, and the others copied from `old`.
    pub fn of_spliced(groups: &[Self], table: &Coverings, old: &DataFile) -> Self {
        let mut all = Self::seen_by(table);
        for (column, srids) in &mut all.0 {
            let copied = logged_srids(old, column).map(BTreeSet::from_iter);
            let mut each = groups
                .iter()
                .map(|own| own.0.get(column).unwrap_or(&copied));
            *srids = each.try_fold(BTreeSet::new(), |all, own| Some(&all | own.as_ref()?));
        }
        all
    }

    pub fn tags(self) -> impl Iterator<Item = (String, Option<String>)> {
        self.0.into_iter().filter_map(|(column, srids)| {
            let text = match srids? {
                srids if srids.len() > MAX_SRIDS => "many".to_owned(),
                srids => Vec::from_iter(srids.iter().map(i32::to_string)).join(" "),
            };
            Some((format!("{SRIDS_TAG}{column}"), Some(text)))
        })
    }
}

fn srids_tag<'a>(file: &'a DataFile, column: &str) -> Option<&'a str> {
    file.tag(&format!("{SRIDS_TAG}{column}"))
}

fn logged_srids(file: &DataFile, column: &str) -> Option<Vec<i32>> {
    let numbers = srids_tag(file, column)?.split_whitespace();
    numbers.map(|own| own.parse().ok()).collect()
}

/// A container for each file of a snapshot.
pub(crate) struct LogStatistics {
    snapshot: Arc<Snapshot>,
    /// The types in which values are given.
    schema: SchemaRef,
    /// Writers cut timestamps down to milliseconds.
    timestamp_slack: i64,
}

impl LogStatistics {
    pub fn as_written(snapshot: &Arc<Snapshot>, schema: &SchemaRef) -> Self {
        Self {
            snapshot: Arc::clone(snapshot),
            schema: Arc::clone(schema),
            timestamp_slack: 0,
        }
    }

    /// For each file, whether the predicate may be true of a row.
    pub fn may_match(
        snapshot: &Arc<Snapshot>,
        schema: &SchemaRef,
        predicate: PhysicalExprRef,
    ) -> Vec<bool> {
        let statistics = Self {
            timestamp_slack: 999,
            ..Self::as_written(snapshot, schema)
        };
        let pruning = PruningPredicateBuilder::new().with_file_schema(Arc::clone(schema));
        let verdicts = (pruning.build(predicate)).and_then(|own| own.prune(&statistics).ok());
        verdicts.unwrap_or_else(|| vec![true; snapshot.files.len()])
    }

    fn partition_values(&self, name: &str) -> Option<ArrayRef> {
        let partitions = &self.snapshot.columns.partitioned_by;
        let (_, field) = self.schema.fields().find(name)?;
        partitions.iter().find(|own| *own == name)?;
        let values =
            (0..self.num_containers()).map(|own| self.snapshot.partition_value(own, field));
        ScalarValue::iter_to_array(values.collect::<Result<Vec<_>, _>>().ok()?).ok()
    }

    fn bounds(&self, group: &str, name: &str, slack: i64) -> Option<ArrayRef> {
        if let Some(values) = self.partition_values(name) {
            return Some(values);
        }
        let mut values = self.snapshot.member(group, name)?;
        if let DataType::Timestamp(TimeUnit::Microsecond, zone) = values.data_type() {
            let times = values.as_primitive::<TimestampMicrosecondType>();
            let times = times.unary::<_, TimestampMicrosecondType>(|at| at.saturating_add(slack));
            values = Arc::new(times.with_timezone_opt(zone.clone()));
        }
        cast(&values, self.schema.field_with_name(name).ok()?.data_type()).ok()
    }
}

impl PruningStatistics for LogStatistics {
    fn min_values(&self, column: &Column) -> Option<ArrayRef> {
        self.bounds("min", &column.name, 0)
    }

    fn max_values(&self, column: &Column) -> Option<ArrayRef> {
        self.bounds("max", &column.name, self.timestamp_slack)
    }

    fn num_containers(&self) -> usize {
        self.snapshot.files.len()
    }

    fn null_counts(&self, column: &Column) -> Option<ArrayRef> {
        let Some(values) = self.partition_values(&column.name) else {
            let counts = self.snapshot.member("null_count", &column.name)?;
            // Writers disagree on what they count in a nested column.
            let field = self.schema.field_with_name(&column.name).ok()?;
            let counts = cast(&counts, &DataType::UInt64).ok();
            return counts.filter(|_| !field.data_type().is_nested());
        };
        let files = self.snapshot.files.iter().enumerate();
        let counts = files.map(|(position, file)| match values.is_null(position) {
            true => file.rows.map(|rows| rows as u64),
            false => Some(0),
        });
        Some(Arc::new(counts.collect::<UInt64Array>()))
    }

    fn row_counts(&self) -> Option<ArrayRef> {
        let counts = self.snapshot.files.iter().map(|own| Some(own.rows? as u64));
        Some(Arc::new(counts.collect::<UInt64Array>()))
    }

    fn contained(&self, _: &Column, _: &HashSet<ScalarValue>) -> Option<BooleanArray> {
        None
    }
}

impl Snapshot {
    /// One column's values in `min`, `max` or `null_count`.
    fn member(&self, group: &str, name: &str) -> Option<ArrayRef> {
        let group = self.statistics.as_ref()?.column_by_name(group)?;
        let values = group.as_struct_opt()?.column_by_name(name)?;
        nullif(values, &is_null(group).ok()?).ok()
    }

    /// The least or greatest value of a column of numbers in one file.
    pub fn bound(&self, group: &str, name: &str, file: usize) -> Option<f64> {
        let group = self.statistics.as_ref()?.column_by_name(group)?;
        let values = group.as_struct_opt()?.column_by_name(name)?;
        let is_known = values.data_type().is_numeric() && group.is_valid(file);
        let value = ScalarValue::try_from_array(values, file).ok()?;
        match value.cast_to(&DataType::Float64) {
            Ok(ScalarValue::Float64(number)) if is_known => number,
            _ => None,
        }
    }

    pub(super) fn boxes_of(self: &Arc<Self>, file: usize) -> LoggedBoxes {
        let snapshot = Arc::clone(self);
        LoggedBoxes(Box::new(InLog { snapshot, file }))
    }

    /// Whether a file was written without what it takes to prune a `GEOMETRY(ANY)` of the table.
    pub fn lacks_srids(&self, file: usize) -> bool {
        self.columns.shown.fields().iter().any(|field| {
            matches!(SpatialType::of(field), Ok(Some(own)) if own.crs == Crs::PerValue)
                && srids_tag(&self.files[file], field.name()).is_none()
        })
    }
}

struct InLog {
    snapshot: Arc<Snapshot>,
    file: usize,
}

impl LoggedFile for InLog {
    fn srids(&self, column: &str) -> Option<Vec<i32>> {
        logged_srids(&self.snapshot.files[self.file], column)
    }

    fn extent(&self, schema: &Schema, origin: Origin) -> Option<Extent> {
        let (snapshot, file) = (&self.snapshot, self.file);
        let name = |column: usize| Some(schema.fields().get(column)?.name());
        match origin {
            Origin::Points { x, y } => {
                let side = |group, axis| snapshot.bound(group, name(axis)?, file);
                let sides = [
                    side("min", x),
                    side("min", y),
                    side("max", x),
                    side("max", y),
                ];
                Some(Extent::new(sides.map(|own| own.unwrap_or(f64::NAN)), true))
            }
            Origin::Shapes(column) => {
                let tag = snapshot.files[file].tag(&format!("{BOX_TAG}{}", name(column)?))?;
                if tag == EMPTY_BOX {
                    return Some(Extent::NOTHING);
                }
                let of_points = tag.strip_suffix(ONLY_POINTS);
                let sides = of_points.unwrap_or(tag).split(' ');
                let sides: Option<Vec<f64>> = sides.map(|side| side.parse().ok()).collect();
                Some(Extent::new(sides?.try_into().ok()?, of_points.is_some()))
            }
        }
    }
}
