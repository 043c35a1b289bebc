//! What the join tells the scans below it.

use std::sync::Arc;

use datafusion::physical_expr::PhysicalExpr;
use datafusion::physical_plan::ExecutionPlan;
use datafusion_spatial_geometry::index::PairTest;
use datafusion_spatial_pruning::{HintSearch, JoinFacts, ProbeRegion, has_knowable_srids};

use super::Sharing;
use crate::SpatialJoinExec;
use crate::plan::condition::{INDEXED, PROBE};
use crate::plan::output::Singles;

/// The search for hints that knows this join.
pub const HINT_SEARCH: HintSearch = HintSearch {
    spatial_join: SpatialJoinExec::facts_of,
};

impl SpatialJoinExec {
    /// `None` for any other operator.
    fn facts_of(plan: &dyn ExecutionPlan) -> Option<JoinFacts<'_>> {
        let join = plan.downcast_ref::<Self>()?;
        Some(JoinFacts {
            join_type: join.plan.output.join_type,
            columns: &join.plan.output.columns,
            probe: join.probe_region(),
        })
    }

    /// The probe side's operand, if a row makes no difference unless that meets the region.
    fn probe_region(&self) -> Option<(Arc<dyn PhysicalExpr>, ProbeRegion)> {
        let [term] = self.plan.condition.terms.as_slice() else {
            return None;
        };
        let operand = &term.operands[PROBE];
        let is_sound = matches!(self.plan.output.singles(PROBE), None | Some(Singles::Matched))
            && self.sharing != Sharing::Nothing
            && term.widened_side() == INDEXED
            // The box that `&&` takes for an arc may be wider than any that is stored.
            && term.test != PairTest::GlobeBoxes
            && has_knowable_srids(&operand.expr, &operand.crs);
        is_sound.then(|| (Arc::clone(&operand.expr), self.probe_region.clone()))
    }
}
