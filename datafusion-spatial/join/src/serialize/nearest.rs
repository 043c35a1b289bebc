//! The nearest-neighbour join to and from a [`Blueprint`].

use std::sync::Arc;

use datafusion::common::{JoinType, Result, internal_err};
use datafusion::physical_plan::ExecutionPlan;
use datafusion::physical_plan::joins::NestedLoopJoinExec;
use datafusion::physical_plan::joins::utils::{JoinFilter, build_join_schema};

use super::{Blueprint, Form};
use crate::nearest::{NearestJoinExec, NearestSearch};

pub(crate) fn of(plan: &dyn ExecutionPlan) -> Option<Blueprint> {
    let join = plan.downcast_ref::<NearestJoinExec>()?;
    Some(Blueprint {
        form: if join.search.uses_index {
            Form::Nearest
        } else {
            Form::NearestWithoutIndex
        },
        join_type: join.search.join_type,
        condition: Arc::clone(&join.search.marker),
        columns: join.columns.clone(),
        schema: join.schema(),
    })
}

pub(crate) fn build(
    own: Blueprint,
    inputs: [Arc<dyn ExecutionPlan>; 2],
) -> Result<Arc<dyn ExecutionPlan>> {
    let [neighbours, queries] = inputs.clone();
    let (both, sources) =
        build_join_schema(&queries.schema(), &neighbours.schema(), &JoinType::Inner);
    let filter = JoinFilter::new(own.condition, sources, Arc::new(both));
    let marked =
        NestedLoopJoinExec::try_new(queries, neighbours, Some(filter), &own.join_type, None)?;
    match NearestSearch::of(&marked, own.form == Form::Nearest)? {
        Some(search) => Ok(Arc::new(NearestJoinExec::new(
            inputs,
            Arc::new(search),
            own.columns,
            own.schema,
        ))),
        None => internal_err!("a nearest-neighbour join has lost its marker"),
    }
}
