//! The rows of `file_boxes`.

use std::sync::Arc;

use arrow_schema::{DataType, Field, Schema, SchemaRef};
use datafusion::arrow::array::{ArrayRef, Int64Array, RecordBatch, StringArray};
use datafusion::catalog::Session;
use datafusion::common::{Result, plan_err};
use datafusion::datasource::listing::PartitionedFile;
use datafusion_spatial_functions::Origin;
use datafusion_spatial_geometry::{Dims, Geometry, Rect, Shape};
use datafusion_spatial_pruning::LoggedBoxes;
use datafusion_spatial_types::{Crs, Kind, SpatialType, WkbBuilder};

use super::{Layout, Span};

/// The boxes carry their SRID, since the schema is asked for before the table can be opened.
pub(crate) fn schema() -> SchemaRef {
    Arc::new(Schema::new(vec![
        Field::new("file", DataType::Utf8, false),
        Field::new("row_group", DataType::Int64, true),
        Field::new("row_count", DataType::Int64, true),
        Field::new("size_bytes", DataType::Int64, false),
        SpatialType::new(Kind::Geometry, Crs::PerValue).field("box"),
    ]))
}

pub(crate) async fn rows(
    state: &dyn Session,
    layout: &Layout,
    column: Option<&String>,
) -> Result<RecordBatch> {
    let origin = chosen_origin(layout, column)?;
    let srid = match origin {
        Origin::Shapes(column) => SpatialType::of(layout.schema.field(column))?,
        Origin::Points { .. } => None,
    };
    let srid = srid.map_or(0, |own| own.crs.srid());
    let groups = layout.row_groups(state, origin).await?;
    let spans = layout.boxes(state, origin).await?;

    let (mut paths, mut numbers, mut rows, mut sizes) = (vec![], vec![], vec![], vec![]);
    let mut boxes = WkbBuilder::with_capacity(layout.files.len());
    for ((file, span), groups) in layout.files.iter().zip(spans).zip(groups) {
        let path = format!("{}{}", layout.store, file.path());
        // The file of a `GEOMETRY(ANY)` may have one of its own.
        let srid = match logged_srids(file, layout, origin).as_deref() {
            Some([own] | [0, own]) => *own,
            _ => srid,
        };
        let total = groups.iter().map(|group| group.rows).sum();
        let whole = (None, total, file.object_meta.size as i64, span);
        let parts = (0..).zip(&groups);
        let parts = parts.map(|(number, own)| (Some(number), own.rows, own.bytes, own.span));
        for (number, count, bytes, span) in [whole].into_iter().chain(parts) {
            paths.push(path.strip_prefix("file://").unwrap_or(&path).to_owned());
            numbers.push(number);
            rows.push(count);
            sizes.push(bytes);
            match outline(span) {
                Some(outline) => boxes.push_with_srid(&outline, srid),
                None => boxes.push_null(),
            }
        }
    }
    let columns: Vec<ArrayRef> = vec![
        Arc::new(StringArray::from(paths)),
        Arc::new(Int64Array::from(numbers)),
        Arc::new(Int64Array::from(rows)),
        Arc::new(Int64Array::from(sizes)),
        Arc::new(boxes.finish()),
    ];
    Ok(RecordBatch::try_new(schema(), columns)?)
}

fn logged_srids(file: &PartitionedFile, layout: &Layout, origin: Origin) -> Option<Vec<i32>> {
    match origin {
        Origin::Shapes(column) => LoggedBoxes::srids(file, layout.schema.field(column).name()),
        Origin::Points { .. } => None,
    }
}

fn chosen_origin(layout: &Layout, column: Option<&String>) -> Result<Origin> {
    let subjects = match column {
        Some(column) => vec![layout.subject(column)?],
        None => layout.stored_columns(),
    };
    for subject in &subjects {
        if let Some(origin) = layout.origin(subject)? {
            return Ok(origin);
        }
    }
    plan_err!("file_boxes needs a geometry column, or two of numbers as in 'ST_Point(lon, lat)'")
}

fn outline(span: Span<Rect>) -> Option<Geometry> {
    let Span::Known(mut rect) = span else {
        return None;
    };
    // Longitudes are unknown where a wide covering may hide a box across the antimeridian.
    if rect.min.x.is_infinite() && rect.min.y >= -90.0 && rect.max.y <= 90.0 {
        (rect.min.x, rect.max.x) = (Rect::WORLD.min.x, Rect::WORLD.max.x);
    }
    let is_finite = (rect.width() + rect.height()).is_finite();
    is_finite.then(|| Geometry {
        dims: Dims::XY,
        shape: Shape::Polygon(vec![rect.to_ring()]),
    })
}
