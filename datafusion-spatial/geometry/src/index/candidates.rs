//! Probes of any type, in two steps, so that a caller can run cheaper tests between them.

use std::ops::ControlFlow;

use super::{Condition, ShapeIndex};
use crate::Prepared;

impl ShapeIndex {
    /// Visits each shape that may match `probe`, once for each of its parts nearby.
    #[inline]
    pub fn search_candidates<B>(
        &self,
        probe: &Prepared,
        mut visit: impl FnMut(u32) -> ControlFlow<B>,
    ) -> ControlFlow<B> {
        let shapes = &self.shapes;
        if probe.is_empty() {
            return shapes.empties.iter().copied().try_for_each(visit);
        }
        // A computed distance errs in proportion to the size of both shapes.
        let window = match shapes.condition {
            Condition::Distance(_) => Condition::Distance(0.0).reach(probe.bounds()),
            _ => probe.bounds(),
        };
        (shapes.tree).search(&window, |part| visit(shapes.parts[part].shape))
    }

    /// Whether a candidate does match.
    #[inline]
    pub fn holds(&self, shape: u32, probe: &Prepared) -> bool {
        let shapes = &self.shapes;
        (shapes.condition).holds(&shapes.prepared[shape as usize], probe)
    }
}
