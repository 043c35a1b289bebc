//! Joining a correlated subquery to its outer query.

use std::sync::Arc;

use datafusion::common::{Column, DFSchema, JoinType, Result};
use datafusion::functions_window::expr_fn::row_number;
use datafusion::logical_expr::expr::AggregateFunctionParams;
use datafusion::logical_expr::utils::conjunction;
use datafusion::logical_expr::{Aggregate, Expr, LogicalPlan, Window, lit, when};

use super::any_value::carry;
use super::limit::Pick;
use super::subselect::{Grouping, Subselect};
use super::{
    belongs_to, calls, columns, filter, join, project, reads_only, unqualified, with_columns,
};

pub(super) struct Attached {
    /// Has the columns of the outer query, and more.
    pub plan: LogicalPlan,
    /// The columns of the subquery, over `plan`.
    pub outputs: Vec<Expr>,
}

impl Subselect {
    /// `None` leaves the subquery to DataFusion. With `keep_all`, an outer row for which the
    /// subquery has no row gets one of NULLs.
    pub fn attach(mut self, outer: &LogicalPlan, keep_all: bool) -> Result<Option<Attached>> {
        self.limit_to_the_least(outer.schema());
        // Without GROUP BY, even no rows make a group.
        let pads = (self.grouping.as_ref()).map_or(keep_all, |grouping| grouping.keys.is_empty());
        let pick = (self.limit.as_ref()).and_then(|limit| self.pick(limit, outer.schema(), pads));
        let is_ours = match (&self.limit, &self.grouping) {
            (_, Some(grouping)) if keep_all && !grouping.keys.is_empty() => false,
            (Some(_), _) => pick.is_some(),
            (None, Some(grouping)) => {
                let measures_pairs = |call: &Expr| {
                    calls::any(call, |_| true) && !reads_only(call, self.source.schema())
                };
                self.order.is_empty()
                    && (self.has_spatial_condition() || grouping.calls.iter().any(measures_pairs))
            }
            (None, None) => false,
        };
        if !is_ours {
            return Ok(None);
        }
        let matched_name = format!("{}_matched", self.name);
        let matched = unqualified(&matched_name).is_not_null();
        self.source = with_columns(self.source, vec![lit(true).alias(matched_name)])?;
        let row_name = format!("{}_row", self.name);
        let queries = match (&self.grouping, &pick) {
            (None, Some(Pick::Nearest(_))) => outer.clone(),
            _ => numbered(outer, &row_name)?,
        };
        let join_type = if pads {
            JoinType::Left
        } else {
            JoinType::Inner
        };
        let mut plan = match pick {
            Some(Pick::Nearest(distance)) => self.join_nearest(queries, &distance, join_type)?,
            Some(Pick::Ranked(skip, last)) => {
                self.join_ranked(queries, unqualified(&row_name), (skip, last), join_type)?
            }
            None => join(queries, self.source.clone(), join_type, self.conditions)?,
        };

        let mut present = pads.then_some(matched);
        if let Some(mut grouping) = self.grouping {
            let having = std::mem::take(&mut grouping.having);
            plan = group(plan, outer.schema(), &row_name, grouping, present.take())?;
            if keep_all {
                present = conjunction(having);
            } else {
                plan = filter(plan, having)?;
            }
        }
        let outputs = self.outputs.into_iter().map(|output| match &present {
            Some(_)
                if output.try_as_col().is_some() && belongs_to(&output, self.source.schema()) =>
            {
                Ok(output)
            }
            Some(present) => when(present.clone(), output).end(),
            None => Ok(output),
        });
        let outputs = outputs.collect::<Result<_>>()?;
        Ok(Some(Attached { plan, outputs }))
    }

    /// Joins for `EXISTS`. The one output says whether the subquery has a row.
    pub fn mark(self, outer: &LogicalPlan) -> Result<Option<Attached>> {
        if self.limit.is_some() || self.grouping.is_some() || !self.has_spatial_condition() {
            return Ok(None);
        }
        Ok(Some(Attached {
            plan: join(
                outer.clone(),
                self.source,
                JoinType::LeftMark,
                self.conditions,
            )?,
            outputs: vec![Expr::Column(Column::new(Some(self.name), "mark"))],
        }))
    }

    pub fn has_spatial_condition(&self) -> bool {
        self.conditions.iter().any(calls::is_spatial_condition)
    }
}

/// A number tells equal outer rows apart, and is far cheaper to group by than a polygon.
fn numbered(outer: &LogicalPlan, name: &str) -> Result<LogicalPlan> {
    Window::try_new(vec![row_number().alias(name)], Arc::new(outer.clone()))
        .map(LogicalPlan::Window)
}

/// Aggregates the rows of each outer row that are `matched`, and keeps that row's columns.
fn group(
    pairs: LogicalPlan,
    outer: &DFSchema,
    row_name: &str,
    mut grouping: Grouping,
    matched: Option<Expr>,
) -> Result<LogicalPlan> {
    for call in &mut grouping.calls {
        if let Some(matched) = &matched
            && let Expr::Alias(alias) = call
            && let Expr::AggregateFunction(call) = alias.expr.as_mut()
        {
            skip_padding(&mut call.params, matched)?;
        }
    }
    let values = grouping.keys.iter().chain(&grouping.calls);
    let values = values.map(|value| unqualified(&value.qualified_name().1));
    let values: Vec<_> = values.collect();
    let mut restored = Vec::new();
    for (position, (expr, column)) in columns(outer).into_iter().zip(outer.columns()).enumerate() {
        let name = format!("{row_name}_{position}");
        restored.push(unqualified(&name).alias_qualified(column.relation, column.name));
        grouping.calls.push(carry(expr).alias(name));
    }
    grouping.keys.insert(0, unqualified(row_name));
    let groups = Aggregate::try_new(Arc::new(pairs), grouping.keys, grouping.calls)?;
    project(LogicalPlan::Aggregate(groups), [restored, values].concat())
}

/// Hides the row of NULLs from an aggregate, and from its arguments, which might fail on that row.
fn skip_padding(call: &mut AggregateFunctionParams, matched: &Expr) -> Result<()> {
    let keys = call.order_by.iter_mut().map(|key| &mut key.expr);
    let own_filter = call.filter.as_deref_mut();
    for expr in call.args.iter_mut().chain(keys).chain(own_filter) {
        if expr.any_column_refs() && expr.try_as_col().is_none() {
            *expr = when(matched.clone(), std::mem::take(expr)).end()?;
        }
    }
    let own_filter = call.filter.take().map(|own| *own);
    call.filter = conjunction([matched.clone()].into_iter().chain(own_filter)).map(Box::new);
    Ok(())
}
