//! Stopping a long computation from another thread.
//!
//! A loop that may run long calls [`checkpoint`]. On a thread whose [`Switch`] is off, that unwinds
//! the stack, without the message of a panic. So an algorithm that cannot fail needs no `Result`,
//! and one that passes over bad values cannot pass over this.

use std::cell::OnceCell;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

/// Until a switch is turned off, a checkpoint reads only this.
static ANY_IS_OFF: AtomicBool = AtomicBool::new(false);

thread_local! {
    static SWITCH: OnceCell<Switch> = const { OnceCell::new() };
}

/// Cancels the work of some threads, for good.
#[derive(Debug, Clone, Default)]
pub struct Switch {
    is_off: Arc<AtomicBool>,
}

/// What a cancelled thread unwinds with.
#[derive(Debug)]
pub struct Cancelled;

impl Switch {
    pub fn of_this_thread() -> Option<Self> {
        SWITCH.with(|own| own.get().cloned())
    }

    /// A thread keeps the first switch that it is given.
    pub fn govern_this_thread(&self) {
        SWITCH.with(|own| drop(own.set(self.clone())));
    }

    pub fn turn_off(&self) {
        self.is_off.store(true, Ordering::Relaxed);
        ANY_IS_OFF.store(true, Ordering::Relaxed);
    }
}

/// Unwinds with [`Cancelled`] if this thread's switch is off.
#[inline]
pub fn checkpoint() {
    if ANY_IS_OFF.load(Ordering::Relaxed) {
        unwind_if_off();
    }
}

#[cold]
fn unwind_if_off() {
    let is_off = |switch: &Switch| switch.is_off.load(Ordering::Relaxed);
    if SWITCH.with(|own| own.get().is_some_and(is_off)) && !std::thread::panicking() {
        std::panic::resume_unwind(Box::new(Cancelled));
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::algorithm::buffer::{BufferStyle, buffer};
    use crate::algorithm::{grouping, measure, overlay};
    use crate::testing::Lattice;
    use crate::{Coord, Geometry, Prepared, Shape};

    #[test]
    fn algorithms_stop_only_on_the_threads_of_a_switch_that_is_off() {
        let mut lattice = Lattice::with_size(1, 1000);
        let path: Vec<Coord> = (0..30).map(|_| lattice.xy().into()).collect();
        let points = Vec::from_iter(path.iter().map(|point| Prepared::from_point(point.xy())));
        let weighted = Vec::from_iter(path.iter().map(|&point| Coord { m: 1.0, ..point }));
        let line = Geometry::flat(Shape::LineString(path));
        let algorithms: [&(dyn Fn() -> bool + Sync); 5] = [
            &|| grouping::dbscan(&points, 1.0, 2).is_ok(),
            &|| grouping::kmeans(&weighted, 3, None).is_ok(),
            &|| overlay::union(&line, &line).is_ok(),
            &|| buffer(&line, 1.0, &BufferStyle::default()).is_ok(),
            &|| measure::frechet_distance(&line.shape, &line.shape, None).is_ok(),
        ];
        let (on, off) = (Switch::default(), Switch::default());
        off.turn_off();
        for algorithm in algorithms {
            let run_under = |switch: &Switch| {
                let work = || {
                    switch.govern_this_thread();
                    algorithm()
                };
                std::thread::scope(|scope| scope.spawn(work).join())
            };
            assert!(run_under(&on).unwrap());
            assert!(run_under(&off).unwrap_err().is::<Cancelled>());
        }
    }
}
