//! The LIMIT of a correlated subquery: a search for the nearest, or else a ranking of all matches.

use std::sync::Arc;

use datafusion::arrow::compute::SortOptions;
use datafusion::common::{DFSchema, JoinType, Result, ScalarValue};
use datafusion::functions_window::expr_fn::row_number;
use datafusion::logical_expr::utils::conjunction;
use datafusion::logical_expr::{
    Expr, ExprFunctionExt, LogicalPlan, SortExpr, Window, WindowFrame, lit, when,
};

use super::calls;
use super::distance::Distance;
use super::subselect::{Limit, Subselect};
use super::{belongs_to, filter, join, reads_only, unqualified, with_columns};
use crate::nearest::{Request, Rules, Unmeasured, distance_placeholder};

pub(super) enum Pick {
    Nearest(Box<Distance>),
    /// Joins on the conditions, and keeps the rows whose number is above the first and up to the last.
    Ranked(u64, u64),
}

impl Subselect {
    /// Where the one aggregate is the `min` of a distance, only the nearest row matters.
    pub fn limit_to_the_least(&mut self, outer: &DFSchema) {
        if let (None, Some(grouping), []) = (&self.limit, &self.grouping, &self.order[..])
            && let ([], [Expr::Alias(alias)]) = (&grouping.keys[..], &grouping.calls[..])
            && let Expr::AggregateFunction(call) = alias.expr.as_ref()
            && let ([distance], None) = (&call.params.args[..], &call.params.filter)
            && call.func.name() == "min"
        {
            self.order.push(distance.clone().sort(true, false));
            match self.leading_distance(outer) {
                Some(_) => {
                    self.limit = Some(Limit {
                        skip: None,
                        fetch: lit(1_i64),
                    })
                }
                None => self.order.clear(),
            }
        }
    }

    /// With `pads`, an outer row for which the limit leaves nothing must still come out.
    pub fn pick(&self, limit: &Limit, outer: &DFSchema, pads: bool) -> Option<Pick> {
        let is_spatial = |key: &SortExpr| calls::any(&key.expr, |_| true);
        let ranked = self
            .ranks(limit, pads)
            .filter(|_| self.has_spatial_condition() || self.order.iter().any(is_spatial));
        let Some(distance) = self.leading_distance(outer) else {
            return ranked;
        };
        // A search with no end would look at every neighbour of a row that is close to none.
        let inner = self.source.schema();
        let mut close = self.conditions.iter().filter_map(calls::kept_close);
        let is_selective = close.any(|[a, b]| {
            (belongs_to(a, outer) && belongs_to(b, inner))
                || (belongs_to(a, inner) && belongs_to(b, outer))
        });
        let ranked = ranked.filter(|_| is_selective && self.reach(&distance, outer).is_none());
        ranked.or(Some(Pick::Nearest(distance.into())))
    }

    /// The row that pads has number 1, so with `pads` no clause may drop that.
    fn ranks(&self, limit: &Limit, pads: bool) -> Option<Pick> {
        let count = |expr: &Expr| match expr.as_literal()? {
            ScalarValue::Int64(count) => u64::try_from((*count)?).ok(),
            _ => None,
        };
        let skip = limit.skip.as_ref().map_or(Some(0), count)?;
        let fetch = count(&limit.fetch)?;
        let keeps_first = skip == 0 && fetch > 0 && self.after_limit.is_empty();
        (keeps_first || !pads).then_some(Pick::Ranked(skip, skip + fetch))
    }

    /// The distance, if the order is by rising distance and then by the neighbours alone.
    fn leading_distance(&self, outer: &DFSchema) -> Option<Distance> {
        let ([first, ties @ ..], inner) = (&self.order[..], self.source.schema()) else {
            return None;
        };
        let mut distance = Distance::of(&first.expr)?;
        if !belongs_to(&distance.query, outer) {
            distance = distance.swap();
        }
        let fits = first.asc
            && belongs_to(&distance.query, outer)
            && belongs_to(&distance.neighbour, inner)
            && !distance.use_spheroid.iter().any(Expr::any_column_refs)
            && ties.iter().all(|key| reads_only(&key.expr, inner))
            && !self.order.iter().any(|key| key.expr.is_volatile());
        fits.then_some(distance)
    }

    /// Where the conditions let a search end. Any real bound is better than `IS NOT NULL`.
    fn reach(&self, distance: &Distance, outer: &DFSchema) -> Option<Expr> {
        let conditions = self.conditions.iter();
        conditions
            .filter_map(|condition| distance.bound(condition))
            .filter(|bound| reads_only(bound, outer) && !bound.is_volatile())
            .min_by_key(|bound| *bound == lit(f64::INFINITY))
    }

    /// `row` tells the outer rows apart.
    pub fn join_ranked(
        &mut self,
        queries: LogicalPlan,
        row: Expr,
        (skip, last): (u64, u64),
        join_type: JoinType,
    ) -> Result<LogicalPlan> {
        let conditions = std::mem::take(&mut self.conditions);
        let pairs = join(queries, self.source.clone(), join_type, conditions)?;
        let name = format!("{}_rank", self.name);
        let rank = row_number()
            .partition_by(vec![row])
            .order_by(std::mem::take(&mut self.order))
            .window_frame(WindowFrame::new(None))
            .build()?;
        let ranked = Window::try_new(vec![rank.alias(&name)], Arc::new(pairs))?;
        let mut kept = vec![unqualified(&name).lt_eq(lit(last))];
        kept.extend((skip > 0).then(|| unqualified(&name).gt(lit(skip))));
        kept.append(&mut self.after_limit);
        filter(LogicalPlan::Window(ranked), kept)
    }

    /// Uses up the clauses before the grouping, and lets the later ones read the distance found.
    pub fn join_nearest(
        &mut self,
        queries: LogicalPlan,
        distance: &Distance,
        join_type: JoinType,
    ) -> Result<LogicalPlan> {
        let reach = self.reach(distance, queries.schema());
        let unmeasured = match (&reach, self.order[0].nulls_first) {
            (Some(_), _) => Unmeasured::Never,
            (None, true) => Unmeasured::First,
            (None, false) => Unmeasured::Last,
        };
        let mut reach = reach.unwrap_or(lit(f64::INFINITY));
        let is_on_query = |own: &mut Expr| reads_only(own, queries.schema()) && !own.is_volatile();
        if let Some(is_searched) = conjunction(self.conditions.extract_if(.., is_on_query)) {
            reach = when(is_searched, reach).end()?;
        }
        let distance_column = self.add_distance_column(distance)?;
        let after = match join_type {
            JoinType::Left => conjunction(self.after_limit.drain(..)),
            _ => None,
        };
        let (limit, ties) = (self.limit.take(), &self.order[1..]);
        let (skip, fetch) = limit.map(|limit| (limit.skip, limit.fetch)).unzip();
        let options = |key: &SortExpr| SortOptions::new(!key.asc, key.nulls_first);
        let request = Request {
            distance: distance.to_expr()?,
            distance_column,
            fetch: fetch.unwrap_or_default(),
            skip: skip.flatten().unwrap_or(lit(0_i64)),
            reach,
            before: conjunction(self.conditions.drain(..)).unwrap_or(lit(true)),
            after: after.unwrap_or(lit(true)),
            ties: ties.iter().map(|key| key.expr.clone()).collect(),
            rules: Rules {
                is_call: false,
                unmeasured,
                ties: ties.iter().map(options).collect(),
            },
        };
        let marker = vec![request.into_marker()];
        let plan = join(queries, self.source.clone(), join_type, marker)?;
        filter(plan, std::mem::take(&mut self.after_limit))
    }

    fn add_distance_column(&mut self, distance: &Distance) -> Result<Expr> {
        let name = format!("{}_distance", self.name);
        let column = unqualified(&name);
        let placeholder = distance_placeholder().alias(name);
        self.source = with_columns(self.source.clone(), vec![placeholder])?;
        let grouped = self.grouping.iter_mut();
        let grouped =
            grouped.flat_map(|grouping| grouping.keys.iter_mut().chain(&mut grouping.calls));
        let clauses = [
            &mut self.conditions,
            &mut self.after_limit,
            &mut self.outputs,
        ];
        for expr in clauses.into_iter().flatten().chain(grouped) {
            *expr = distance.reuse(std::mem::take(expr), &column)?;
        }
        Ok(column)
    }
}
