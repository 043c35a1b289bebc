//! A correlated subquery, taken apart into its clauses.

use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::common::{DFSchema, HashSet, Result};
use datafusion::logical_expr::utils::split_conjunction;
use datafusion::logical_expr::{Aggregate, Expr, LogicalPlan, SortExpr, Subquery, SubqueryAlias};

use super::{columns, filter, project, reads_only, unqualified};

/// The clauses, in the order in which they apply. They read the outer query's columns directly.
pub(super) struct Subselect {
    /// Unique in the query. It qualifies the columns of `source`, and starts the names of new ones.
    pub name: String,
    /// All that does not depend on the outer row.
    pub source: LogicalPlan,
    pub conditions: Vec<Expr>,
    pub order: Vec<SortExpr>,
    pub limit: Option<Limit>,
    pub after_limit: Vec<Expr>,
    pub grouping: Option<Grouping>,
    pub outputs: Vec<Expr>,
}

pub(super) struct Limit {
    pub skip: Option<Expr>,
    pub fetch: Expr,
}

/// Keys and calls are aliased. `having`, and the outputs of the subquery, read those names.
pub(super) struct Grouping {
    pub keys: Vec<Expr>,
    pub calls: Vec<Expr>,
    pub having: Vec<Expr>,
}

impl Subselect {
    /// `None` for a subquery of another shape, or one that refers to a query beyond `outer`.
    pub fn of(plan: &LogicalPlan, outer: &DFSchema, name: String) -> Result<Option<Self>> {
        let (mut correlated, mut source) = (Vec::new(), plan);
        while !source.all_out_ref_exprs().is_empty() {
            let [input] = source.inputs()[..] else {
                return Ok(None);
            };
            correlated.push((source, input.schema()));
            source = input;
        }
        let source = renamed(source, outer, &name)?;
        let mut select = Self {
            name,
            outputs: columns(source.schema()),
            source,
            conditions: Vec::new(),
            order: Vec::new(),
            limit: None,
            after_limit: Vec::new(),
            grouping: None,
        };
        for (node, input) in correlated.into_iter().rev() {
            if select.add(node, input, outer).is_none() {
                return Ok(None);
            }
        }
        let is_own = |condition: &Expr| reads_only(condition, select.source.schema());
        let (own, correlated) = std::mem::take(&mut select.conditions)
            .into_iter()
            .partition(is_own);
        select.source = filter(select.source, own)?;
        select.conditions = correlated;
        Ok(Some(select))
    }

    /// Where a further condition on the subquery's rows belongs.
    pub fn last_conditions(&mut self) -> &mut Vec<Expr> {
        match (&mut self.grouping, &self.limit) {
            (Some(grouping), _) => &mut grouping.having,
            (None, Some(_)) => &mut self.after_limit,
            (None, None) => &mut self.conditions,
        }
    }

    fn add(&mut self, node: &LogicalPlan, input: &DFSchema, outer: &DFSchema) -> Option<()> {
        let known = self.outputs.clone();
        let inline = |expr: &Expr| inline(expr, input, &known, outer);
        let constant = |expr: &Expr| inline(expr).filter(|expr| !expr.any_column_refs());
        let can_limit = self.limit.is_none() && self.grouping.is_none();
        match node {
            LogicalPlan::SubqueryAlias(_) => {}
            // Inlining could evaluate it twice.
            LogicalPlan::Projection(node) if node.expr.iter().any(Expr::is_volatile) => {
                return None;
            }
            LogicalPlan::Projection(node) => {
                self.outputs = node.expr.iter().map(inline).collect::<Option<_>>()?;
            }
            LogicalPlan::Filter(node) => {
                for conjunct in split_conjunction(&node.predicate) {
                    self.last_conditions().push(inline(conjunct)?);
                }
            }
            LogicalPlan::Sort(node) if can_limit && node.fetch.is_none() => {
                let key = |key: &SortExpr| Some(key.with_expr(inline(&key.expr)?));
                self.order = node.expr.iter().map(key).collect::<Option<_>>()?;
            }
            LogicalPlan::Limit(node) if can_limit => {
                let skip = match node.skip.as_deref() {
                    Some(skip) => Some(constant(skip)?),
                    None => None,
                };
                let fetch = constant(node.fetch.as_deref()?)?;
                self.limit = Some(Limit { skip, fetch });
            }
            LogicalPlan::Aggregate(node) if self.grouping.is_none() => self.group(node, inline)?,
            _ => return None,
        }
        Some(())
    }

    fn group(&mut self, node: &Aggregate, inline: impl Fn(&Expr) -> Option<Expr>) -> Option<()> {
        if matches!(node.group_expr[..], [Expr::GroupingSet(_)]) {
            return None;
        }
        let mut named = Vec::new();
        self.outputs.clear();
        for (position, expr) in node.group_expr.iter().chain(&node.aggr_expr).enumerate() {
            let name = format!("{}_value_{position}", self.name);
            self.outputs.push(unqualified(&name));
            named.push(inline(expr)?.alias(name));
        }
        self.grouping = Some(Grouping {
            calls: named.split_off(node.group_expr.len()),
            keys: named,
            having: Vec::new(),
        });
        Some(())
    }
}

/// Puts `values` for the columns of `input`, and plain columns for references to `outer`.
pub(super) fn inline(
    expr: &Expr,
    input: &DFSchema,
    values: &[Expr],
    outer: &DFSchema,
) -> Option<Expr> {
    let mut is_complete = !has_correlated_subquery(expr);
    let inlined = expr.clone().transform_up(|expr| {
        Ok(Transformed::yes(match expr {
            Expr::Alias(alias) => *alias.expr,
            Expr::Column(column) => {
                let position = input.maybe_index_of_column(&column);
                is_complete &= position.is_some();
                position.map_or(Expr::Column(column), |position| values[position].clone())
            }
            Expr::OuterReferenceColumn(_, column) => {
                is_complete &= outer.has_column(&column);
                Expr::Column(column)
            }
            other => other,
        }))
    });
    Some(inlined.ok().filter(|_| is_complete)?.data)
}

pub(super) fn has_subquery(expr: &Expr) -> bool {
    any_subquery(expr, |_| true)
}

pub(super) fn has_correlated_subquery(expr: &Expr) -> bool {
    any_subquery(expr, |subquery| !subquery.outer_ref_columns.is_empty())
}

fn any_subquery(expr: &Expr, test: impl Fn(&Subquery) -> bool) -> bool {
    let found = expr.exists(|expr| {
        Ok(match expr {
            Expr::ScalarSubquery(subquery) => test(subquery),
            Expr::Exists(exists) => test(&exists.subquery),
            Expr::InSubquery(within) => test(&within.subquery),
            Expr::SetComparison(comparison) => test(&comparison.subquery),
            _ => false,
        })
    });
    matches!(found, Ok(true))
}

/// `source` under names that cannot be taken for those of `outer`, which may read the same table.
fn renamed(source: &LogicalPlan, outer: &DFSchema, qualifier: &str) -> Result<LogicalPlan> {
    let bare = outer.iter().filter(|(table, _)| table.is_none());
    let mut taken: HashSet<_> = bare.map(|(_, field)| field.name().clone()).collect();
    let exprs = source.schema().columns().into_iter().map(|column| {
        let mut name = column.name.clone();
        while !taken.insert(name.clone()) {
            name.push('_');
        }
        Expr::Column(column).alias(name)
    });
    let plan = project(source.clone(), exprs.collect())?;
    SubqueryAlias::try_new(plan.into(), qualifier).map(LogicalPlan::SubqueryAlias)
}
