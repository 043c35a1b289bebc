//! Telling the points of a batch, which the cell grid looks up in bulk, from its other shapes.

use datafusion::arrow::array::{Array, BinaryViewArray};
use datafusion::arrow::buffer::ScalarBuffer;
use datafusion_spatial_geometry::{GeometryType, Wkb, Xy};
use datafusion_spatial_types::{GeometryColumn, Points};

/// The rows of a batch, by how they are looked up.
#[derive(Default)]
pub(super) struct Split {
    /// A position for every row, or for none. Rows that are no points have NaN, which matches nothing.
    pub xs: ScalarBuffer<f64>,
    pub ys: ScalarBuffer<f64>,
    /// The rows that are looked up one by one.
    pub shapes: std::vec::IntoIter<u32>,
}

impl Split {
    pub fn new(column: &GeometryColumn) -> Self {
        match column {
            GeometryColumn::Points(points) => Self::of_points(points),
            GeometryColumn::Wkb(values) => Self::of_wkb(values),
        }
    }

    pub fn of_shapes(rows: Vec<u32>) -> Self {
        Self {
            shapes: rows.into_iter(),
            ..Self::default()
        }
    }

    fn of_points(points: &Points) -> Self {
        let xs = match points.nulls.as_ref().filter(|nulls| nulls.null_count() > 0) {
            None => points.x.clone(),
            Some(nulls) => {
                let xs = points.x.iter().zip(nulls);
                xs.map(|(&x, is_valid)| if is_valid { x } else { f64::NAN })
                    .collect()
            }
        };
        Self {
            xs,
            ys: points.y.clone(),
            ..Self::default()
        }
    }

    fn of_wkb(values: &BinaryViewArray) -> Self {
        let mut shapes = Vec::new();
        let points = Points::from_wkb(values, |row, wkb| {
            other_point(wkb).or_else(|| {
                shapes.push(row as u32);
                Some(Xy::from([f64::NAN; 2]))
            })
        });
        match points.filter(|_| shapes.len() + values.null_count() < values.len()) {
            Some(points) => Self {
                xs: points.x,
                ys: points.y,
                shapes: shapes.into_iter(),
            },
            None => Self::of_shapes(shapes),
        }
    }
}

/// A point with Z, M or an SRID. Whatever is malformed is reported when it is read as a shape.
#[cold]
fn other_point(wkb: Wkb) -> Option<Xy> {
    wkb.header()
        .ok()
        .filter(|header| header.geometry_type == GeometryType::Point)?;
    Some(wkb.to_point().ok()??.xy())
}
