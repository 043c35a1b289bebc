//! Whether a change may follow those that other writers have made since it read the table.
//!
//! The levels are Delta's. At `WriteSerializable`, the default, the change counts as made before rows
//! that were only appended. At `Serializable`, and for MERGE, such rows must not concern it either.

use std::collections::HashMap;
use std::sync::Arc;

use datafusion::arrow::datatypes::SchemaRef;
use datafusion::catalog::Session;
use datafusion::common::{Result, exec_err};
use datafusion::physical_expr::PhysicalExprRef;
use datafusion_spatial_common::change::Operation;
use datafusion_spatial_formats::geoparquet::may_match_boxes;
use datafusion_spatial_pruning::{Criteria, Hint};

use crate::delta::{LogStatistics, Snapshot};

/// What a statement has read: the rows of a version that pass any of the predicates.
pub(super) struct Read<'a> {
    pub state: &'a dyn Session,
    pub snapshot: &'a Arc<Snapshot>,
    pub schema: &'a SchemaRef,
    pub predicates: Vec<PhysicalExprRef>,
    pub operation: Operation,
}

impl Read<'_> {
    /// `replaced` are the files that the statement removes.
    pub fn check(&self, latest: &Snapshot, replaced: &[usize]) -> Result<()> {
        let (removed, added) = (
            only_in(self.snapshot, latest),
            only_in(latest, self.snapshot),
        );
        let minds_added = !removed.is_empty()
            || self.operation == Operation::Merge
            || latest.property("delta.isolationLevel") == Some("Serializable");
        let clashes = (removed.iter()).any(|own| replaced.binary_search(own).is_ok())
            || self.concerns(self.snapshot, &removed)?
            || minds_added && !added.is_empty() && self.concerns(&copy_of(latest)?, &added)?;
        if clashes {
            return exec_err!(
                "another writer changed rows of {} that this {} depends on, so it changed \
                 nothing; run it again",
                latest.log.url,
                self.operation.name()
            );
        }
        Ok(())
    }

    /// Whether some of these files may have a row that the statement reads.
    fn concerns(&self, snapshot: &Arc<Snapshot>, files: &[usize]) -> Result<bool> {
        for predicate in self.predicates.iter().filter(|_| !files.is_empty()) {
            let verdicts = LogStatistics::may_match(snapshot, self.schema, Arc::clone(predicate));
            let left = files.iter().copied().filter(|&own| verdicts[own]);
            let left = snapshot.file_set(self.state, self.schema, left)?.files;
            let criteria = Criteria::new(&Vec::from_iter(Hint::filters(predicate)));
            if (left.iter()).any(|file| may_match_boxes(file, self.schema, &criteria)) {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

/// The positions of the files that one version has and the other lacks.
fn only_in(version: &Snapshot, other: &Snapshot) -> Vec<usize> {
    let others: HashMap<_, _> = (other.files.iter().map(|own| (&own.logged_path, own))).collect();
    let is_in_other = |position: &usize| {
        let file = &version.files[*position];
        others
            .get(&file.logged_path)
            .is_some_and(|own| own.is(file))
    };
    (0..version.files.len())
        .filter(|own| !is_in_other(own))
        .collect()
}

fn copy_of(snapshot: &Snapshot) -> Result<Arc<Snapshot>> {
    Snapshot::new(snapshot.log.clone(), snapshot.state.clone(), None).map(Arc::new)
}
