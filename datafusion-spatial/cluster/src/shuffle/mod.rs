//! The join of two large inputs.
//!
//! Each row of one input, the *home* one, goes to a single task, chosen by the geohash cell of its
//! middle. A row of the other input is copied to every task that has home rows within its reach.
//! So a pair is found once, and one task knows whether a home row has a match.
//!
//! Before the query, a [`survey`] of both inputs gives the cells, which [`route`] then follows.

mod route;
mod survey;

use std::sync::Arc;

use datafusion::common::tree_node::{TreeNode, TreeNodeRecursion};
use datafusion::common::{Result, internal_err};
use datafusion::physical_expr::PhysicalExprRef;
use datafusion::physical_expr::expressions::Column;
use datafusion::physical_plan::empty::EmptyExec;
use datafusion::physical_plan::projection::ProjectionExec;
use datafusion::physical_plan::repartition::RepartitionExec;
use datafusion::physical_plan::{Partitioning, replace_children_if_necessary};
use datafusion_proto::protobuf::PhysicalPlanNode;
use datafusion_spatial_join::SpatialJoinExec;
use datafusion_spatial_join::serialize::{Blueprint, Form};

use self::route::Route;
use self::survey::Survey;
use crate::job::Jobs;
use crate::operator::StepExec;
use crate::{Plan, wire};

/// One input of a join.
#[derive(Debug, Clone)]
struct Side {
    /// Over inputs without rows.
    join: Plan,
    input: usize,
}

impl Side {
    fn join(&self) -> Result<&SpatialJoinExec> {
        match self.join.downcast_ref() {
            Some(join) => Ok(join),
            None => internal_err!("a shuffle is for {}", self.join.name()),
        }
    }
}

/// The join, as yet without its cells.
pub fn plan(blueprint: Blueprint, inputs: [Plan; 2], tasks: usize) -> Result<Plan> {
    let no_rows = inputs
        .each_ref()
        .map(|own| Arc::new(EmptyExec::new(own.schema())) as Plan);
    let join = blueprint.clone().build(no_rows)?;
    let [indexed, probe] = [0, 1].map(|input| {
        let route = Route::new(
            Side {
                join: Plan::clone(&join),
                input,
            },
            tasks,
            None,
        )?;
        shuffled(
            StepExec::over(Arc::new(route), Plan::clone(&inputs[input])),
            tasks,
        )
    });
    blueprint.build([indexed?, probe?])
}

/// Ballista shuffles by a hash, here that of the last column.
fn shuffled(routed: Plan, tasks: usize) -> Result<Plan> {
    let schema = routed.schema();
    let columns = schema.fields().iter().enumerate().map(|(position, field)| {
        (
            Arc::new(Column::new(field.name(), position)) as PhysicalExprRef,
            field.name().clone(),
        )
    });
    let mut columns: Vec<_> = columns.collect();
    let key = columns.pop().into_iter().map(|(key, _)| key).collect();
    let rows = RepartitionExec::try_new(routed, Partitioning::Hash(key, tasks))?;
    Ok(Arc::new(ProjectionExec::try_new(columns, Arc::new(rows))?))
}

/// Runs the surveys of a plan's shuffled joins, the innermost first, and gives them their cells.
pub async fn settle(plan: Plan, jobs: &mut Jobs) -> Result<Plan> {
    let mut inputs = Vec::new();
    for input in plan.children() {
        inputs.push(Box::pin(settle(Plan::clone(input), jobs)).await?);
    }
    if Blueprint::of(plan.as_ref()).is_some_and(|own| own.form == Form::Shuffled) {
        let [indexed, probe] = [route_of(&inputs[0])?, route_of(&inputs[1])?];
        let routing = survey::routing(
            [(&indexed.0, &indexed.2), (&probe.0, &probe.2)],
            probe.1,
            jobs,
        )
        .await?;
        for (input, (side, tasks, rows)) in inputs.iter_mut().zip([indexed, probe]) {
            let route = Route::new(side, tasks, Some(routing.clone()))?;
            *input = shuffled(StepExec::over(Arc::new(route), rows), tasks)?;
        }
    }
    replace_children_if_necessary(plan, inputs)
}

/// What the topmost route is for, its number of tasks, and its input.
fn route_of(input: &Plan) -> Result<(Side, usize, Plan)> {
    let mut found = None;
    input.apply(|node| {
        found = StepExec::of::<Route>(node)
            .map(|(own, rows)| (own.side.clone(), own.tasks, Plan::clone(rows)));
        Ok(if found.is_some() {
            TreeNodeRecursion::Stop
        } else {
            TreeNodeRecursion::Continue
        })
    })?;
    found.map_or_else(|| internal_err!("a shuffled join has lost its route"), Ok)
}

/// `None` unless the plan is a step of a shuffle.
pub fn encode(
    plan: &Plan,
    join: impl Fn(&Plan) -> Result<PhysicalPlanNode>,
) -> Result<Option<wire::Shuffle>> {
    let (side, tasks, routing) = match (StepExec::of::<Route>(plan), StepExec::of::<Survey>(plan)) {
        (Some((own, _)), _) => (&own.side, own.tasks, &own.routing),
        (_, Some((own, _))) => (&own.side, 0, &own.routing),
        _ => return Ok(None),
    };
    Ok(Some(wire::Shuffle {
        join: join(&side.join)?,
        input: side.input as u32,
        tasks: tasks as u32,
        routing: routing.clone(),
    }))
}

pub fn decode(step: wire::Shuffle, join: Plan, rows: Plan) -> Result<Plan> {
    let (side, routing) = (
        Side {
            join,
            input: usize::from(step.input != 0),
        },
        step.routing,
    );
    Ok(match step.tasks as usize {
        0 => StepExec::over(Arc::new(Survey { side, routing }), rows),
        tasks => StepExec::over(Arc::new(Route::new(side, tasks, routing)?), rows),
    })
}
