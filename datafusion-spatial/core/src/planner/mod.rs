//! What is done around the host's query planner. No answer depends on it, so a session that gets
//! another planner later, as Delta's and Ballista's do, is still right.

mod root;

use std::any::Any;
use std::sync::Arc;

use async_trait::async_trait;
use datafusion::catalog::Session;
use datafusion::common::Result;
use datafusion::execution::SessionStateBuilder;
use datafusion::execution::context::QueryPlanner;
use datafusion::logical_expr::LogicalPlan;
use datafusion::physical_plan::ExecutionPlan;
use datafusion::physical_planner::{DefaultPhysicalPlanner, PhysicalPlanner};
use datafusion_spatial_common::panics::catch_in_future;
use datafusion_spatial_functions::Constants;

use root::Root;

/// A second call changes nothing.
pub(crate) fn install(builder: &mut SessionStateBuilder) {
    let host_planner = builder.query_planner().take();
    *builder.query_planner() = match host_planner {
        Some(own) if (own.as_ref() as &dyn Any).is::<SpatialPlanner>() => Some(own),
        host_planner => Some(Arc::new(SpatialPlanner { host_planner })),
    };
}

#[derive(Debug)]
struct SpatialPlanner {
    host_planner: Option<Arc<dyn QueryPlanner + Send + Sync>>,
}

#[async_trait]
impl QueryPlanner for SpatialPlanner {
    async fn create_physical_plan(
        &self,
        plan: &LogicalPlan,
        session: &dyn Session,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        datafusion_spatial_functions::use_pool_of(session);
        let planning = async {
            let mut constants = Constants::default();
            let plan = constants.keep_in(plan.clone())?;
            let plan = match &self.host_planner {
                Some(planner) => planner.create_physical_plan(&plan, session).await?,
                None => {
                    let planner = DefaultPhysicalPlanner::default();
                    planner.create_physical_plan(&plan, session).await?
                }
            };
            Ok(Arc::new(Root { plan, constants }) as _)
        };
        catch_in_future("planning", planning).await
    }
}
