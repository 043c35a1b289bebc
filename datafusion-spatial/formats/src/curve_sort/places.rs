//! Where the rows lie, and their keys along a curve.

use arrow_schema::{DataType, FieldRef};
use datafusion::arrow::array::{Array, AsArray, BinaryViewArray, Float64Array, RecordBatch};
use datafusion::arrow::compute::cast;
use datafusion::common::{Result, exec_datafusion_err};
use datafusion_spatial_geometry::cells::hilbert::FittedCurve;
use datafusion_spatial_geometry::{Wkb, Xy};
use datafusion_spatial_types::to_wkb_array;

const SAMPLE_ROWS: usize = 1 << 14;

/// The columns that say where a row lies.
#[derive(Debug, Clone)]
pub enum Places {
    /// The position of a geometry column, and its field, with the tag that batches may lose.
    Shapes(usize, FieldRef),
    /// The positions of x and y.
    Points([usize; 2]),
}

/// [`Places`] in one batch.
enum Centres<'a> {
    Shapes(BinaryViewArray, &'a str),
    Points([Float64Array; 2]),
}

impl Places {
    /// A row that is NULL or empty gets the greatest key.
    pub(super) fn keys(&self, batch: &RecordBatch, curve: &FittedCurve) -> Result<Vec<u64>> {
        let centres = self.centres(batch)?;
        let mut keys = Vec::with_capacity(batch.num_rows());
        for row in 0..batch.num_rows() {
            keys.push(centres.of(row)?.map_or(u64::MAX, |at| curve.key(at)));
        }
        Ok(keys)
    }

    fn centres(&self, batch: &RecordBatch) -> Result<Centres<'_>> {
        Ok(match self {
            Self::Shapes(column, field) => {
                Centres::Shapes(to_wkb_array(batch.column(*column), field)?, field.name())
            }
            Self::Points(axes) => {
                let [x, y] = axes.map(|axis| cast(batch.column(axis), &DataType::Float64));
                Centres::Points([x?, y?].map(|axis| axis.as_primitive().clone()))
            }
        })
    }
}

impl Centres<'_> {
    #[inline]
    fn of(&self, row: usize) -> Result<Option<Xy>> {
        let point = match self {
            Self::Points([x, y]) if x.is_null(row) || y.is_null(row) => return Ok(None),
            Self::Points([x, y]) => Xy::from((x.value(row), y.value(row))),
            Self::Shapes(values, _) if values.is_null(row) => return Ok(None),
            Self::Shapes(values, name) => {
                let wkb = Wkb::new(values.value(row));
                let Some(point) = wkb.as_plain_point() else {
                    let bounds = (wkb.bounds()).map_err(|cause| {
                        exec_datafusion_err!("cannot cluster by '{name}': {cause}")
                    })?;
                    return Ok((!bounds.is_empty()).then(|| bounds.center()));
                };
                point
            }
        };
        Ok(Some(point).filter(|point| !point.x.is_nan() && !point.y.is_nan()))
    }
}

/// A uniform sample of the rows so far. The seed is fixed, so that equal input is sorted alike.
pub(super) struct Sample {
    centres: Vec<Xy>,
    rows: u64,
    rng: fastrand::Rng,
}

impl Sample {
    pub fn new() -> Self {
        Self {
            centres: Vec::new(),
            rows: 0,
            rng: fastrand::Rng::with_seed(0),
        }
    }

    pub fn curve(&self) -> FittedCurve {
        FittedCurve::new(&self.centres)
    }

    pub fn add(&mut self, places: &Places, batch: &RecordBatch) -> Result<()> {
        let centres = places.centres(batch)?;
        for row in 0..batch.num_rows() {
            self.rows += 1;
            if self.centres.len() < SAMPLE_ROWS {
                self.centres.extend(centres.of(row)?);
            } else if let Some(slot) = self.centres.get_mut(self.rng.u64(..self.rows) as usize) {
                *slot = centres.of(row)?.unwrap_or(*slot);
            }
        }
        Ok(())
    }
}
