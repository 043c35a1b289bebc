//! Looking up one batch of the probe side, a bounded step at a time.

use datafusion::arrow::array::{Array, BinaryViewArray, RecordBatch};
use datafusion::arrow::buffer::ScalarBuffer;
use datafusion::common::Result;
use datafusion_spatial_geometry::index::{Matches, Progress, ShapeIndex};
use datafusion_spatial_geometry::{self as geometry, GeometryType, Predicate, Wkb, Xy};
use datafusion_spatial_types::{GeometryColumn, Points};

use crate::condition::SpatialCondition;
use crate::indexed::IndexedSide;
use crate::operand::prepare;

/// The work in one step: well under a millisecond on usual data.
const POINT_CANDIDATES_PER_STEP: usize = 8192;
const SHAPE_TESTS_PER_STEP: usize = 64;

pub(crate) struct ProbeBatch {
    pub rows: RecordBatch,
    column: GeometryColumn,
    split: Split,
    progress: Progress,
}

/// The rows of a batch, by how they are looked up.
#[derive(Default)]
struct Split {
    /// A position for every row, or for none. Rows that are no points have NaN, which matches nothing.
    xs: ScalarBuffer<f64>,
    ys: ScalarBuffer<f64>,
    /// The rows that are looked up one by one.
    shapes: std::vec::IntoIter<u32>,
}

impl ProbeBatch {
    pub fn new(
        rows: RecordBatch,
        condition: &SpatialCondition,
        indexed: &IndexedSide,
    ) -> Result<Self> {
        let column = condition.right.evaluate(&rows)?;
        let systems = condition
            .right
            .systems(&column)
            .map_err(|cause| condition.error(cause))?;
        condition.check_systems(&indexed.systems, &systems)?;
        let split = match &column {
            // Here alone NaN does match something: an empty point equals an empty shape.
            _ if condition.predicate() == Some(Predicate::Equals) => {
                Split::of_shapes((0..column.len() as u32).collect())
            }
            GeometryColumn::Points(points) => Split::of_points(points),
            GeometryColumn::Wkb(values) => Split::of_wkb(values),
        };
        Ok(Self {
            rows,
            column,
            split,
            progress: Progress::default(),
        })
    }

    pub fn is_done(&self) -> bool {
        self.progress.done() == self.split.xs.len() && self.split.shapes.len() == 0
    }

    /// Adds the matches of some more rows, numbered as in the batch.
    pub fn advance(&mut self, index: &ShapeIndex, matches: &mut Matches) -> geometry::Result<()> {
        let Split { xs, ys, shapes } = &mut self.split;
        let enough = matches.candidates + POINT_CANDIDATES_PER_STEP;
        while self.progress.done() < xs.len() {
            if matches.candidates >= enough {
                return Ok(());
            }
            index.match_points(xs, ys, &mut self.progress, matches);
        }
        let enough = matches.candidates + SHAPE_TESTS_PER_STEP;
        for row in shapes {
            if let Some(shape) = prepare(&self.column, row as usize)? {
                index.match_shape(&shape, row, matches);
            }
            if matches.candidates >= enough {
                break;
            }
        }
        Ok(())
    }
}

impl Split {
    fn of_shapes(rows: Vec<u32>) -> Self {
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
        let (mut xs, mut ys) = (vec![f64::NAN; values.len()], vec![0.0; values.len()]);
        let mut shapes = Vec::new();
        for (row, (value, (x, y))) in values.iter().zip(xs.iter_mut().zip(&mut ys)).enumerate() {
            let Some(wkb) = value.map(Wkb::new) else {
                continue;
            };
            match wkb.as_plain_point().or_else(|| other_point(wkb)) {
                Some(point) => (*x, *y) = point.x_y(),
                None => shapes.push(row as u32),
            }
        }
        if shapes.len() + values.null_count() == values.len() {
            return Self::of_shapes(shapes);
        }
        Self {
            xs: xs.into(),
            ys: ys.into(),
            shapes: shapes.into_iter(),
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
