//! The aggregates and window functions that depend on order, and DISTINCT ON.

use std::sync::Arc;

use datafusion::common::{DFSchema, Result};
use datafusion::logical_expr::{
    Aggregate, AggregateUDF, Distinct, DistinctOn, Expr, ExprSchemable, LogicalPlan, SortExpr,
    Window, WindowFrameUnits, WindowFunctionDefinition,
};
use datafusion_spatial_functions::aggregate::declaration_of;
use datafusion_spatial_types::SpatialType;

use super::{Keyed, Pass, Scope, Sources, Want, columns, project, unaliased};

const ORDERED_AGGREGATES: [&str; 5] = [
    "array_agg",
    "string_agg",
    "first_value",
    "last_value",
    "nth_value",
];
/// Without an ORDER BY all rows are peers to these, and must stay so.
const RANKINGS: [&str; 4] = ["rank", "dense_rank", "percent_rank", "cume_dist"];
const COUNTINGS: [&str; 4] = ["row_number", "lag", "lead", "ntile"];

impl Pass {
    pub(super) fn aggregate(&mut self, mut aggregate: Aggregate) -> Result<LogicalPlan> {
        let input = Arc::unwrap_or_clone(aggregate.input);
        let is_grouped = !aggregate.group_expr.is_empty();
        let wants: Vec<_> = (aggregate.aggr_expr.iter())
            .map(|call| self.aggregate_want(call, is_grouped, input.schema()))
            .collect();
        let Some(want) = wants.iter().flatten().copied().reduce(Want::and) else {
            let is_ordered = |call: &Expr| matches!(unaliased(call), Expr::AggregateFunction(call) if is_ordered(&call.func) && call.params.order_by.is_empty());
            aggregate.input =
                Arc::new(self.visit(input, aggregate.aggr_expr.iter().any(is_ordered))?);
            return Ok(LogicalPlan::Aggregate(aggregate));
        };
        let input = self.carry(input, want)?;
        for (call, _) in
            (aggregate.aggr_expr.iter_mut().zip(wants)).filter(|(_, want)| want.is_some())
        {
            *call = with_order(std::mem::take(call), &input)?;
        }
        aggregate.input = Arc::new(input.plan);
        Ok(LogicalPlan::Aggregate(aggregate))
    }

    fn aggregate_want(&self, call: &Expr, is_grouped: bool, input: &DFSchema) -> Option<Want> {
        let Expr::AggregateFunction(call) = unaliased(call) else {
            return None;
        };
        if !call.params.order_by.is_empty() {
            return None;
        }
        if let Some(want) = spatial_want(&call.func) {
            return Some(want);
        }
        // DataFusion would cast the argument, and then miss it in the ORDER BY.
        if call.params.distinct
            && call.func.name() != "array_agg"
            && !call.params.args.first()?.get_type(input).ok()?.is_string()
        {
            return None;
        }
        let is_spatial = |arg: &Expr| {
            arg.to_field(input)
                .is_ok_and(|(_, own)| SpatialType::is_spatial(&own))
        };
        (self.scope == Scope::All && is_ordered(&call.func)).then(|| {
            Want::of_call(match call.func.name() {
                _ if call.params.distinct => Sources::None,
                _ if call.params.args.iter().any(is_spatial) => Sources::All,
                "first_value" | "last_value" => cheap_sources(is_grouped),
                // The others are ten times slower once they have an ORDER BY.
                _ if is_grouped => Sources::None,
                _ => Sources::InMemory,
            })
        })
    }

    fn window_want(&self, call: &Expr) -> Option<Want> {
        let Expr::WindowFunction(call) = unaliased(call) else {
            return None;
        };
        let (frame, name) = (&call.params.window_frame, call.fun.name());
        if !call.params.order_by.is_empty() || frame.units != WindowFrameUnits::Rows {
            return None;
        }
        if let WindowFunctionDefinition::AggregateUDF(function) = &call.fun
            && let Some(want) = spatial_want(function)
        {
            return Some(want);
        }
        let is_sliding = !(frame.start_bound.is_unbounded() && frame.end_bound.is_unbounded());
        if self.scope == Scope::Spatial || RANKINGS.contains(&name) {
            None
        } else if is_sliding || ORDERED_AGGREGATES.contains(&name) || COUNTINGS.contains(&name) {
            Some(Want::of_call(cheap_sources(
                !call.params.partition_by.is_empty(),
            )))
        } else {
            matches!(call.fun, WindowFunctionDefinition::WindowUDF(_))
                .then(|| Want::of_call(Sources::None))
        }
    }

    pub(super) fn want_of(&self, window_calls: &[Expr]) -> Option<Want> {
        (window_calls
            .iter()
            .filter_map(|call| self.window_want(call)))
        .reduce(Want::and)
    }

    /// The result has keys only for `above`.
    pub(super) fn window(&mut self, window: Window, above: Option<Want>) -> Result<Keyed> {
        let wants_source = above.is_some_and(|want| want.sources > Sources::None);
        // PostgreSQL leaves the rows as the window sorted them, and queries rely on that.
        let own_order = (window.window_expr.first().and_then(sorting)).filter(|_| wants_source);
        let mut want = (self.want_of(&window.window_expr).into_iter().chain(above))
            .fold(Want::of_rows(Sources::None), Want::and);
        if own_order.is_some() {
            want.sources = Sources::None;
        }
        let input = self.carry(Arc::unwrap_or_clone(window.input), want)?;
        if input.keys.is_empty() {
            let plan = LogicalPlan::Window(Window {
                input: Arc::new(input.plan),
                ..window
            });
            return match own_order {
                Some(order) => self.keyed_by(plan, order, false),
                None => Ok(Keyed::unordered(plan)),
            };
        }
        // The calls of one operator must all have the same ORDER BY.
        let mut operators: Vec<Vec<Expr>> = vec![Vec::new()];
        for call in window.window_expr {
            if self.window_want(&call).is_none() {
                operators[0].push(call);
                continue;
            }
            let call = with_order(call, &input)?;
            match (operators[1..].iter_mut()).find(|calls| sorting(&calls[0]) == sorting(&call)) {
                Some(calls) => calls.push(call),
                None => operators.push(vec![call]),
            }
        }
        let mut keyed = input;
        for calls in operators.into_iter().filter(|calls| !calls.is_empty()) {
            keyed.plan = LogicalPlan::Window(Window::try_new(calls, Arc::new(keyed.plan))?);
        }
        keyed
            .keys
            .retain(|key| above.is_some() && (key.is_asked || wants_source));
        let exprs = [columns(&window.schema), keyed.columns()?].concat();
        Ok(Keyed {
            plan: project(keyed.plan, exprs)?,
            ..keyed
        })
    }

    /// The order of the input picks among the rows that its own ORDER BY leaves tied.
    pub(super) fn distinct_on(&mut self, mut distinct: DistinctOn) -> Result<LogicalPlan> {
        let sources = match &distinct.sort_expr {
            Some(order) if order.len() > distinct.on_expr.len() => Sources::None,
            _ => Sources::InMemory,
        };
        let input = self.carry(Arc::unwrap_or_clone(distinct.input), Want::of_call(sources))?;
        if !input.keys.is_empty() {
            let order = distinct.sort_expr.get_or_insert_default();
            let unsorted = distinct.on_expr.iter().skip(order.len());
            order.extend(unsorted.map(|expr| expr.clone().sort(true, false)));
            order.extend(input.order()?);
        }
        distinct.input = Arc::new(input.plan);
        Ok(LogicalPlan::Distinct(Distinct::On(distinct)))
    }
}

fn is_ordered(function: &AggregateUDF) -> bool {
    ORDERED_AGGREGATES.contains(&function.name())
}

/// In another order a line is another shape, where a collection only lists its members otherwise.
fn spatial_want(function: &AggregateUDF) -> Option<Want> {
    let aggregate = declaration_of(function).filter(|own| !own.is_reducible)?;
    Some(Want::of_call(match aggregate.name {
        "ST_MakeLine" => Sources::Joined,
        _ => Sources::All,
    }))
}

/// Many groups of a large file would pay much for an order that nobody asked for.
fn cheap_sources(has_groups: bool) -> Sources {
    match has_groups {
        true => Sources::InMemory,
        false => Sources::All,
    }
}

/// How a window function with an ORDER BY sorts its input.
fn sorting(call: &Expr) -> Option<Vec<SortExpr>> {
    let Expr::WindowFunction(call) = unaliased(call) else {
        return None;
    };
    let parts = call
        .params
        .partition_by
        .iter()
        .map(|expr| expr.clone().sort(true, false));
    (!call.params.order_by.is_empty()).then(|| parts.chain(call.params.order_by.clone()).collect())
}

/// The call with an ORDER BY, under the name that it had.
fn with_order(call: Expr, input: &Keyed) -> Result<Expr> {
    if input.keys.is_empty() {
        return Ok(call);
    }
    let (table, name) = call.qualified_name();
    let mut call = unaliased(&call).clone();
    match &mut call {
        // PostgreSQL sorts distinct values, and DataFusion takes no other order for them.
        Expr::AggregateFunction(own) if own.params.distinct && is_ordered(&own.func) => {
            own.params.order_by = vec![own.params.args[0].clone().sort(true, false)];
        }
        Expr::AggregateFunction(own) => own.params.order_by = input.order()?,
        Expr::WindowFunction(own) => own.params.order_by = input.order()?,
        _ => {}
    }
    Ok(call.alias_qualified(table, name))
}
