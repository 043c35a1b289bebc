//! Telling the probe side's scan where the indexed side lies.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError};

use datafusion::common::JoinType;
use datafusion::physical_expr::PhysicalExpr;
use datafusion::physical_plan::joins::utils::ColumnIndex;
use datafusion_spatial_geometry::index::PairTest;
use datafusion_spatial_geometry::index::region::Region;
use datafusion_spatial_types::Crs;

use crate::SpatialJoinExec;
use crate::condition::{INDEXED, PROBE};
use crate::exec::Sharing;
use crate::gather::Singles;

/// Where a probe row must lie to have a match. The join sets it before it reads the probe side.
#[derive(Debug, Clone, Default)]
pub struct ProbeRegion(Arc<Shared>);

#[derive(Debug, Default)]
struct Shared {
    is_requested: AtomicBool,
    region: Mutex<Option<Region>>,
}

impl ProbeRegion {
    /// Unless a scan asks for it, the join does not work it out.
    pub fn request(&self) {
        self.0.is_requested.store(true, Ordering::Relaxed);
    }

    /// `None` means anywhere.
    pub fn get(&self) -> Option<Region> {
        let region = self.0.region.lock();
        region.unwrap_or_else(PoisonError::into_inner).clone()
    }

    pub(crate) fn update(&self, make: impl FnOnce() -> Option<Region>) {
        if self.0.is_requested.load(Ordering::Relaxed) {
            let region = make();
            *self.0.region.lock().unwrap_or_else(PoisonError::into_inner) = region;
        }
    }
}

impl SpatialJoinExec {
    pub fn join_type(&self) -> JoinType {
        self.plan.output.join_type
    }

    /// Where each column of the output comes from. The indexed side is the left one.
    pub fn columns(&self) -> &[ColumnIndex] {
        &self.plan.output.columns
    }

    /// The probe side's operand, if a row makes no difference unless that meets the region.
    pub fn probe_region(&self) -> Option<(Arc<dyn PhysicalExpr>, ProbeRegion)> {
        let [term] = self.plan.condition.terms.as_slice() else {
            return None;
        };
        let operand = &term.operands[PROBE];
        let is_sound = matches!(self.plan.output.singles(PROBE), None | Some(Singles::Matched))
            && self.sharing != Sharing::Nothing
            && term.widened_side() == INDEXED
            // The box that `&&` takes for an arc may be wider than any that is stored.
            && term.test != PairTest::GlobeBoxes
            // Skipping a row would hide that its SRID is the wrong one.
            && operand.crs != Crs::PerValue;
        is_sound.then(|| (Arc::clone(&operand.expr), self.probe_region.clone()))
    }
}
