//! Bringing the columns of one file to the types of its table.

use std::ops::Range;
use std::sync::Arc;

use arrow_schema::{DataType, Field, SchemaRef};
use datafusion::arrow::array::{ArrayRef, RecordBatch, RecordBatchOptions, new_null_array};
use datafusion::arrow::compute::{CastOptions, cast_with_options};
use datafusion::physical_plan::metrics::PruningMetrics;
use datafusion_spatial_functions::Origin;
use datafusion_spatial_functions::typing::convert_column;
use datafusion_spatial_geometry::index::region::Extent;
use datafusion_spatial_types::{Crs, Kind, SpatialType};

use super::schema::type_name;
use crate::cause::{Cause, Outcome, located};
use datafusion_spatial_pruning::{Constraint, Criteria};

/// What a scan wants of each of its files.
pub struct Request {
    /// The columns of the table, without those of its hive partitions.
    pub table: SchemaRef,
    /// Those that the query uses.
    pub wanted: SchemaRef,
    pub batch_size: usize,
    pub criteria: Criteria,
    /// The rows that an index has let through or ruled out.
    pub indexed_rows: Option<PruningMetrics>,
}

/// Where a reader sends the rows of a file.
pub struct Output<'a> {
    pub request: &'a Request,
    /// The bytes in which its rows must begin, if the file is shared.
    pub range: Option<Range<u64>>,
    pub send: &'a dyn Fn(RecordBatch) -> Outcome,
}

impl Output<'_> {
    /// Where the values of a column must lie to matter, unless they may lie anywhere.
    pub fn window(&self, column: &str) -> Option<Window> {
        let criteria = &self.request.criteria;
        let origin = Origin::Shapes(self.request.table.index_of(column).ok()?);
        Some(Window {
            origin: criteria.origins().iter().position(|own| *own == origin)?,
            extents: vec![Extent::UNKNOWN; criteria.origins().len()],
            constraint: Some(criteria.current()).filter(|own| !own.is_always())?,
        })
    }
}

/// A scan's constraint, as a test of the boxes of one column.
pub struct Window {
    constraint: Constraint,
    origin: usize,
    extents: Vec<Extent>,
}

impl Window {
    /// Whether a box may hold a value that matters. Only a box of many is worth the exact test.
    pub fn admits(&mut self, bounds: [f64; 4], holds_many: bool) -> bool {
        self.extents[self.origin] = Extent::new(bounds, false);
        if holds_many {
            self.constraint.admits(&self.extents)
        } else {
            self.constraint.admits_by_box(&self.extents)
        }
    }
}

/// A batch of the `wanted` columns, given each as the file has it, or `None` if the file lacks it.
pub fn conform<'a>(
    wanted: &SchemaRef,
    rows: usize,
    stored: impl IntoIterator<Item = Option<(ArrayRef, &'a Field)>>,
) -> Outcome<RecordBatch> {
    let columns = (wanted.fields().iter().zip(stored))
        .map(|(wanted, stored)| match stored {
            Some((array, stored)) if !stored.data_type().is_null() => {
                conform_column(&array, stored, wanted)
            }
            _ => Ok(new_null_array(wanted.data_type(), rows)),
        })
        .collect::<Outcome<_>>()?;
    let options = RecordBatchOptions::new().with_row_count(Some(rows));
    Ok(RecordBatch::try_new_with_options(
        Arc::clone(wanted),
        columns,
        &options,
    )?)
}

fn conform_column(array: &ArrayRef, stored: &Field, wanted: &Field) -> Outcome<ArrayRef> {
    let mut array = Arc::clone(array);
    if let Some(to) = SpatialType::of(wanted)? {
        let fits = match SpatialType::of(stored)? {
            Some(from) => keeps_meaning(&from, &to),
            None => holds_bytes(stored.data_type()),
        };
        if !fits {
            return Err(mismatch(stored, wanted));
        }
        array = convert_column(&array, stored, wanted)?;
    }
    let strict = CastOptions {
        safe: false,
        ..CastOptions::default()
    };
    cast_with_options(&array, wanted.data_type(), &strict)
        .map_err(|cause| located(format_args!("column '{}'", wanted.name()), cause.into()))
}

fn holds_bytes(data_type: &DataType) -> bool {
    match data_type {
        DataType::Dictionary(_, values) => holds_bytes(values),
        other => other.is_string() || other.is_binary(),
    }
}

/// A table may say more than its files do, but nothing else.
fn keeps_meaning(from: &SpatialType, to: &SpatialType) -> bool {
    let keeps_crs = match (&from.crs, &to.crs) {
        (Crs::Unknown | Crs::PerValue, _) | (Crs::Srid(_), Crs::PerValue) => true,
        (from, to) => from.is_same_as(to),
    };
    keeps_crs && (from.kind == to.kind || from.kind == Kind::Geometry)
}

pub fn mismatch(stored: &Field, wanted: &Field) -> Cause {
    format!(
        "column '{}' is {} in the table, but {} in the file; \
         declare the file's type, or leave out the column list",
        wanted.name(),
        type_name(wanted),
        type_name(stored)
    )
    .into()
}
