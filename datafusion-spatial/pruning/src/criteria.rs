//! The hints of one scan, as a constraint that tightens while the query runs.

use std::sync::{Arc, OnceLock};

use datafusion::common::tree_node::{TreeNode, TreeNodeRecursion};
use datafusion::logical_expr::Operator;
use datafusion::physical_expr::expressions::{BinaryExpr, DynamicFilterPhysicalExpr};
use datafusion::physical_expr::utils::split_disjunction;
use datafusion::physical_expr::{PhysicalExprRef, split_conjunction};
use datafusion_spatial_functions::Origin;
use datafusion_spatial_geometry::index::region::{Extent, Region};

use super::predicate::{Comparison, constraint_of, number};
use super::{Constraint, Hint, Pairing, Purpose};

/// Constants are evaluated on first use and then kept, so make new criteria for each run.
#[derive(Debug)]
pub struct Criteria {
    hints: Vec<Hint>,
    origins: Vec<Origin>,
    filters: OnceLock<Constraint>,
    target: OnceLock<Option<Target>>,
}

/// What the rows that are wanted are nearest to.
#[derive(Debug)]
struct Target {
    operand: PhysicalExprRef,
    origin: usize,
    region: Region,
    pairing: Pairing,
}

impl Criteria {
    /// The hints number the columns of the table.
    pub fn new(hints: &[Hint]) -> Self {
        let mut origins = Vec::new();
        for origin in hints.iter().flat_map(origins_of) {
            if !origins.contains(&origin) {
                origins.push(origin);
            }
        }
        Self {
            hints: hints.to_vec(),
            origins,
            filters: OnceLock::new(),
            target: OnceLock::new(),
        }
    }

    /// The values whose boxes are of use. If there are none, no row can be skipped.
    pub fn origins(&self) -> &[Origin] {
        &self.origins
    }

    /// What the filters ask for. While the query is planned, that leaves out subqueries.
    pub fn filters(&self) -> &Constraint {
        self.filters.get_or_init(|| {
            let filters =
                (self.hints.iter()).filter(|hint| matches!(hint.purpose, Purpose::Filter));
            Constraint::all(filters.map(|hint| constraint_of(&hint.expr, &self.origins)))
        })
    }

    /// What a row must meet to matter now. It holds for the rest of the run.
    pub fn current(&self) -> Constraint {
        let joins = self.hints.iter().filter_map(|hint| {
            let Purpose::Probe(region) = &hint.purpose else {
                return None;
            };
            let (region, pairing) = region.get()?;
            let origin = self.number_of(Origin::of(&hint.expr)?)?;
            Some(pairing.constraint(&hint.expr, origin, region))
        });
        let nearest = self.sort().and_then(|(_, threshold)| {
            let target = self.target()?;
            let region = target.region.widened(farthest_kept(threshold)?)?;
            Some((target.pairing).constraint(&target.operand, target.origin, region))
        });
        Constraint::all(joins.chain(nearest).chain([self.filters().clone()]))
    }

    /// Whether the query wants only the nearest rows, so that reading those first tightens
    /// [`Self::current`].
    pub fn wants_nearest(&self) -> bool {
        self.sort().is_some()
    }

    /// The order in which to read, lowest first, given an extent for each origin.
    pub fn remoteness(&self, extents: &[Extent]) -> f64 {
        (self.target()).map_or(0.0, |own| own.region.remoteness(&extents[own.origin]))
    }

    fn sort(&self) -> Option<(Comparison, &PhysicalExprRef)> {
        self.hints.iter().find_map(|hint| match &hint.purpose {
            Purpose::Nearest(threshold) => {
                Some((Comparison::recognise_distance(&hint.expr)?, threshold))
            }
            _ => None,
        })
    }

    fn target(&self) -> Option<&Target> {
        let target = self.target.get_or_init(|| {
            let (distance, _) = self.sort()?;
            Some(Target {
                operand: Arc::clone(distance.operand()),
                origin: self.number_of(distance.origin)?,
                region: distance.region()?,
                pairing: distance.pairing()?,
            })
        });
        target.as_ref()
    }

    fn number_of(&self, origin: Origin) -> Option<usize> {
        self.origins.iter().position(|own| *own == origin)
    }
}

pub(super) fn origins_of(hint: &Hint) -> Vec<Origin> {
    match hint.purpose {
        Purpose::Key => Vec::new(),
        Purpose::Probe(_) => Origin::of(&hint.expr).into_iter().collect(),
        Purpose::Nearest(_) => {
            Vec::from_iter(Comparison::recognise_distance(&hint.expr).map(|own| own.origin))
        }
        Purpose::Filter => {
            let mut origins = Vec::new();
            let visit = hint.expr.apply(|expr| {
                origins.extend(Comparison::recognise(expr).map(|own| own.origin));
                Ok(TreeNodeRecursion::Continue)
            });
            visit.map_or(Vec::new(), |_| origins)
        }
    }
}

/// The greatest first key that a sort with a limit still takes in, once it is full.
///
/// Its filter is `a < 1 OR (a = 1 AND b < 2) OR ..`, for the keys `a, b, ..` of its last row.
fn farthest_kept(threshold: &PhysicalExprRef) -> Option<f64> {
    let key = *threshold.children().first()?;
    let filter = threshold
        .downcast_ref::<DynamicFilterPhysicalExpr>()?
        .current()
        .ok()?;
    let bound = |test: &PhysicalExprRef| {
        let test = test.downcast_ref::<BinaryExpr>()?;
        let is_bound = test.left() == key && matches!(test.op(), Operator::Lt | Operator::Eq);
        number(test.right()).filter(|limit| is_bound && !limit.is_nan())
    };
    let mut branches = split_disjunction(&filter).into_iter();
    branches.try_fold(0.0, |farthest: f64, branch| {
        Some(farthest.max(split_conjunction(branch).into_iter().find_map(bound)?))
    })
}
