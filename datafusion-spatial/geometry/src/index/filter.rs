//! A condition between one constant shape and many points.

use super::{Condition, Matches, Progress, ShapeIndex};
use crate::{Predicate, Prepared, Result};

/// Tests batches of points against one shape, through a grid that grows as they pay for it.
///
/// Make one for a query and share it between threads. It takes any condition, disjointness too.
pub struct PointFilter {
    index: ShapeIndex,
    negated: bool,
}

impl PointFilter {
    pub fn new(shape: Prepared, condition: Condition) -> Result<Self> {
        let negated = condition.predicate() == Some(Predicate::Disjoint);
        let condition = if negated {
            Condition::ShapeFirst(Predicate::Intersects)
        } else {
            condition
        };
        let index = ShapeIndex::new(vec![Some(shape)], condition, Box::new(|_| true))?;
        Ok(Self { index, negated })
    }

    /// The constant, for testing values that are not points.
    pub fn shape(&self) -> &Prepared {
        &self.index.shapes.prepared[0]
    }

    /// A bit for each point, lowest first as in Arrow. The bits past the last point are arbitrary.
    pub fn evaluate(&self, xs: &[f64], ys: &[f64]) -> Vec<u8> {
        let mut bits = vec![if self.negated { u8::MAX } else { 0 }; xs.len().div_ceil(8)];
        let (mut progress, mut matches) = (Progress::default(), Matches::default());
        while progress.done() < xs.len() {
            self.index.match_points(xs, ys, &mut progress, &mut matches);
            for &point in &matches.probes {
                bits[point as usize / 8] ^= 1 << (point % 8);
            }
            matches.clear();
        }
        bits
    }
}
