//! What is refused at once, so that no algorithm overflows or runs without end.

use crate::{Result, Shape, Xy, refuse};

/// The most vertices, cells or pieces that one call may make of one value.
pub const MAX_RESULT_SIZE: usize = 20_000_000;

/// Beyond this, the product of two ordinates overflows.
pub const MAX_ORDINATE: f64 = 1e150;

/// Refuses a result before it is built. The estimate is a float, so that it cannot overflow.
pub fn check_result_size(estimate: f64, items: &str) -> Result<()> {
    if estimate.is_nan() || estimate > MAX_RESULT_SIZE as f64 {
        refuse!(
            "the result would have about {estimate:.1e} {items}, above the limit of {MAX_RESULT_SIZE}"
        );
    }
    Ok(())
}

#[inline]
pub fn check_position(xy: Xy) -> Result<()> {
    if xy.x.abs() <= MAX_ORDINATE && xy.y.abs() <= MAX_ORDINATE {
        return Ok(());
    }
    refuse!(
        "coordinates must be finite and within ±1e150, but one is ({:?} {:?})",
        xy.x,
        xy.y
    )
}

/// Refuses a shape that an algorithm cannot compute with.
pub fn check_positions(shape: &Shape) -> Result<()> {
    let mut verdict = Ok(());
    shape.for_each_path(&mut |_, coords| {
        if verdict.is_ok() {
            verdict = coords
                .iter()
                .try_for_each(|coord| check_position(coord.xy()));
        }
    });
    verdict
}

/// The most comparisons of two vertices that one call may make: a few seconds' work.
pub const MAX_COMPARISONS: usize = 1_000_000_000;

/// Counts the work of an algorithm that some inputs make quadratic.
#[derive(Debug, Default)]
pub(crate) struct Comparisons(usize);

impl Comparisons {
    #[inline]
    pub fn spend(&mut self, count: usize) -> Result<()> {
        self.0 = self.0.saturating_add(count);
        if self.0 > MAX_COMPARISONS {
            refuse!(
                "this needs more comparisons of vertices than the limit of {MAX_COMPARISONS}; \
                 ST_Simplify makes a value smaller"
            );
        }
        Ok(())
    }
}

/// Refuses a position that is not a longitude and a latitude.
#[inline]
pub fn check_lon_lat(xy: Xy) -> Result<()> {
    if xy.x.abs() <= 180.0 && xy.y.abs() <= 90.0 {
        return Ok(());
    }
    refuse!(
        "({:?} {:?}) is not a longitude and a latitude in degrees",
        xy.x,
        xy.y
    )
}
