//! Probes of any type, in two steps, so that a caller can run cheaper tests between them.

use std::ops::ControlFlow;

use super::{Condition, MAX_CANDIDATES, ShapeIndex};
use crate::algorithm::box_tree::Meetings;
use crate::{Prepared, Rect};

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
        (shapes.tree).search(&self.window(probe), |shape| visit(shape as u32))
    }

    /// A box that meets a part of each shape that matches `probe`, unless both are empty.
    #[inline]
    pub fn window(&self, probe: &Prepared) -> Rect {
        match self.shapes.condition {
            // A computed distance errs in proportion to the size of both shapes.
            Condition::Distance(_) if !probe.is_empty() => {
                Condition::Distance(0.0).reach(probe.bounds())
            }
            _ => probe.bounds(),
        }
    }

    /// The candidates of many probes, each once and after the number of its probe's [`Self::window`].
    ///
    /// `None` if they are too many for one step, or if empty shapes can match.
    pub fn search_windows<'m>(
        &self,
        windows: &[Rect],
        meetings: &'m mut Meetings,
    ) -> Option<&'m [[u32; 2]]> {
        self.shapes.empties.is_empty().then_some(())?;
        self.shapes.search_all(windows, MAX_CANDIDATES, meetings)
    }

    #[inline]
    pub fn shape(&self, shape: u32) -> &Prepared {
        &self.shapes.prepared[shape as usize]
    }

    /// Whether a candidate does match.
    #[inline]
    pub fn holds(&self, shape: u32, probe: &Prepared) -> bool {
        self.shapes.condition.holds(self.shape(shape), probe)
    }
}
