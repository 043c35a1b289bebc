//! What is refused at once, so that no algorithm overflows or runs without end.

use std::cell::Cell;

use crate::cancel::checkpoint;
use crate::{Result, Shape, Xy, refuse};

/// The most vertices, cells or pieces that one call may make of one value.
pub const MAX_RESULT_SIZE: usize = 20_000_000;

/// Beyond this, the product of two ordinates overflows.
pub const MAX_ORDINATE: f64 = 1e150;

/// The least that an item of a result takes while it is made and then written as WKB.
const BYTES_PER_ITEM: f64 = 64.0;

/// A result with no more items is made under any memory limit.
const FEW_ITEMS: f64 = 500_000.0;

thread_local! {
    static MEMORY_LIMIT: Cell<usize> = const { Cell::new(usize::MAX) };
}

/// Runs `work` such that [`check_result_size`] also refuses what cannot be made within `bytes`.
pub fn with_memory_limit<T>(bytes: usize, work: impl FnOnce() -> T) -> T {
    struct Restore(usize);

    impl Drop for Restore {
        fn drop(&mut self) {
            MEMORY_LIMIT.set(self.0);
        }
    }
    let _restore = Restore(MEMORY_LIMIT.replace(bytes));
    work()
}

/// Refuses a result before it is built. The estimate is a float, so that it cannot overflow.
pub fn check_result_size(estimate: f64, items: &str) -> Result<()> {
    if estimate <= FEW_ITEMS {
        return Ok(());
    }
    if estimate.is_nan() || estimate > MAX_RESULT_SIZE as f64 {
        refuse!(
            "the result would have about {estimate:.1e} {items}, above the limit of {MAX_RESULT_SIZE}"
        );
    }
    if estimate * BYTES_PER_ITEM > MEMORY_LIMIT.get() as f64 {
        refuse!(
            "the result would have about {estimate:.1e} {items}, too many for the memory limit of {} MB",
            MEMORY_LIMIT.get() >> 20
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

/// Whether all pass [`check_position`].
#[inline]
pub(crate) fn are_in_range(positions: &[Xy]) -> bool {
    let in_range = |xy: &Xy| (xy.x.abs() <= MAX_ORDINATE) & (xy.y.abs() <= MAX_ORDINATE);
    positions.iter().fold(true, |all, xy| all & in_range(xy))
}

/// Refuses a shape that an algorithm cannot compute with.
pub fn check_positions(shape: &Shape) -> Result<()> {
    let mut verdict = Ok(());
    shape.for_each_path(&mut |_, coords| {
        // Without a branch a vertex, this is quicker than looking for the culprit.
        let are_fine = (coords.iter()).fold(true, |all, own| {
            all & (own.x.abs() <= MAX_ORDINATE) & (own.y.abs() <= MAX_ORDINATE)
        });
        if !are_fine && verdict.is_ok() {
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
        checkpoint();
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
