//! The first pass: storing an input as it comes, and sampling where its rows lie.

use datafusion::arrow::array::RecordBatch;
use datafusion::common::Result;
use datafusion_spatial_geometry::Rect;
use datafusion_spatial_geometry::index::partitioning::Sample;
use futures::TryStreamExt;
use futures::stream::BoxStream;

use super::SIDES;
use crate::exec::sink::Pace;
use crate::plan::condition::PROBE;
use crate::plan::{JoinPlan, Systems};
use datafusion_spatial_common::spill::{SpillSpace, Spilled};

/// One partition of an input.
pub(super) struct Collected {
    pub store: Spilled,
    pub samples: Vec<Sample>,
    pub systems: Systems,
}

pub(super) struct Collector<'a> {
    pub plan: &'a JoinPlan,
    pub storage: &'a SpillSpace,
    pub side: usize,
    pub max_samples: usize,
    /// Those of the indexed side, if this is the probe side.
    pub other_systems: &'a Systems,
}

impl Collector<'_> {
    pub async fn collect(
        self,
        mut input: BoxStream<'_, Result<RecordBatch>>,
        seed: u64,
    ) -> Result<Collected> {
        let (mut writer, mut systems, mut pace) =
            (self.storage.buffer(), Systems::default(), Pace::start());
        // A row is sampled if its draw is at most the threshold, which halves as the sample fills.
        let (mut rng, mut threshold) = (fastrand::Rng::with_seed(seed), u64::MAX);
        let mut sample: Vec<(u64, Rect)> = Vec::new();
        while let Some(rows) = input.try_next().await? {
            let values = self.plan.values(self.side, &rows)?;
            if self.side == PROBE {
                self.plan.check_systems(self.other_systems, &values)?;
            } else {
                systems.add(self.plan.systems(&values)?);
            }
            for row in 0..rows.num_rows() {
                let draw = rng.u64(..);
                if draw <= threshold {
                    sample.push((draw, values.envelope(&self.plan.condition.terms, row)?));
                }
                if sample.len() > self.max_samples {
                    threshold /= 2;
                    sample.retain(|&(draw, _)| draw <= threshold);
                }
            }
            writer.push(rows)?;
            pace.keep().await;
        }
        let (side, weight) = (SIDES[self.side], u64::MAX as f64 / threshold as f64);
        Ok(Collected {
            store: writer.finish()?,
            samples: (sample
                .into_iter()
                .map(|(_, rect)| Sample { side, rect, weight }))
            .collect(),
            systems,
        })
    }
}
