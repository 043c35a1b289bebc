//! Order reaches what depends on it: apache/datafusion#15886 and #13904.
//!
//! DataFusion drops the ORDER BY of a subquery, and moves rows between threads wherever no operator
//! asks for an order. So the keys of that ORDER BY, or the rows' positions in their source, are
//! carried up as hidden columns, and whatever depends on order is told to order by them. A sort that
//! nothing depends on is dropped.

mod calls;
mod carry;

use std::sync::Arc;

use datafusion::common::tree_node::{Transformed, TransformedResult, TreeNode, TreeNodeRecursion};
use datafusion::common::{Column, DFSchema, Result};
use datafusion::config::ConfigOptions;
use datafusion::logical_expr::{
    DdlStatement, Distinct, Expr, LogicalPlan, Projection, Sort, SortExpr, Statement, WriteOp,
};
use datafusion::optimizer::AnalyzerRule;

use datafusion_spatial_common::position::is_position;

const HIDDEN: &str = "__order_";

/// Begins the name of a column by which a subquery keeps the items of only one of the lists that it unnests.
pub const LIST_AT_HAND: &str = "__list ";

/// The extension's part: the spatial aggregates.
#[derive(Debug)]
pub struct SpatialOrder;

impl AnalyzerRule for SpatialOrder {
    fn name(&self) -> &str {
        "spatial_order"
    }

    fn analyze(&self, plan: LogicalPlan, _: &ConfigOptions) -> Result<LogicalPlan> {
        Pass::over(&plan, Scope::Spatial)?.visit(plan, true)
    }
}

/// The engine's part: also DataFusion's functions, DISTINCT ON, LIMIT and the statement's own rows.
pub fn keep(plan: LogicalPlan) -> Result<LogicalPlan> {
    Pass::over(&plan, Scope::All)?.statement(plan)
}

/// For a query whose rows are to be stored in files, after [`keep`].
#[cfg(feature = "lake")]
pub fn keep_for_files(query: LogicalPlan) -> Result<LogicalPlan> {
    Pass::over(&query, Scope::All)?.sorted(query, Sources::InMemory)
}

/// Whether a query that [`keep`] has seen gives its rows by an ORDER BY.
pub(super) fn is_asked(query: &LogicalPlan) -> Result<bool> {
    let is_call = |expr: &Expr| matches!(unaliased(expr), Expr::ScalarFunction(call) if is_position(&call.func));
    let (mut has_sort, mut is_numbered) = (false, false);
    query.apply(|node| {
        match node {
            LogicalPlan::Sort(_) | LogicalPlan::Distinct(Distinct::On(_)) => has_sort = true,
            LogicalPlan::Projection(own) => is_numbered |= own.expr.iter().any(is_call),
            _ => {}
        }
        Ok(TreeNodeRecursion::Continue)
    })?;
    Ok(has_sort && !is_numbered && comes_in_order(query))
}

#[derive(Clone, Copy, PartialEq)]
enum Scope {
    Spatial,
    All,
}

/// The sources whose own order counts where there is no ORDER BY. Later ones cost more.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Sources {
    None,
    InMemory,
    All,
    /// Those under a join too.
    Joined,
}

/// Which order an operator depends on. An ORDER BY below it always counts.
#[derive(Clone, Copy)]
struct Want {
    sources: Sources,
    /// Whether an ORDER BY under a join counts.
    crosses_joins: bool,
}

impl Want {
    fn of_rows(sources: Sources) -> Self {
        Self {
            sources,
            crosses_joins: false,
        }
    }

    fn of_call(sources: Sources) -> Self {
        Self {
            sources,
            crosses_joins: true,
        }
    }

    fn and(self, other: Self) -> Self {
        Self {
            sources: self.sources.max(other.sources),
            crosses_joins: self.crosses_joins || other.crosses_joins,
        }
    }
}

/// A hidden column that rows are ordered by.
#[derive(Clone)]
struct Key {
    name: String,
    is_ascending: bool,
    has_nulls_first: bool,
    /// Whether it comes from an ORDER BY.
    is_asked: bool,
}

/// A plan with a column more for each key. Without keys its rows have no order.
struct Keyed {
    plan: LogicalPlan,
    keys: Vec<Key>,
}

impl Keyed {
    fn unordered(plan: LogicalPlan) -> Self {
        Self {
            plan,
            keys: Vec::new(),
        }
    }

    fn column(&self, key: &Key) -> Result<Column> {
        let field = (self.plan.schema()).qualified_field_with_unqualified_name(&key.name)?;
        Ok(field.into())
    }

    fn columns(&self) -> Result<Vec<Expr>> {
        Ok(self.order()?.into_iter().map(|key| key.expr).collect())
    }

    fn order(&self) -> Result<Vec<SortExpr>> {
        let sorted =
            |key| Ok(Expr::Column(self.column(key)?).sort(key.is_ascending, key.has_nulls_first));
        self.keys.iter().map(sorted).collect()
    }

    fn sort(self, fetch: Option<usize>) -> Result<Self> {
        if self.keys.is_empty() {
            return Ok(self);
        }
        let (expr, input) = (self.order()?, Arc::new(self.plan));
        let plan = LogicalPlan::Sort(Sort { expr, input, fetch });
        Ok(Self { plan, ..self })
    }
}

struct Pass {
    scope: Scope,
    next_key: usize,
}

impl Pass {
    /// A view or an earlier pass may have left hidden columns, whose names are taken.
    fn over(plan: &LogicalPlan, scope: Scope) -> Result<Self> {
        let mut next_key = 0;
        plan.apply_with_subqueries(|node| {
            let names = node.schema().fields().iter().map(|field| field.name());
            let taken = names.filter_map(|name| name.strip_prefix(HIDDEN)?.parse::<u32>().ok());
            next_key = taken.fold(next_key, |next, own| next.max(own as usize + 1));
            Ok(TreeNodeRecursion::Continue)
        })?;
        Ok(Self { scope, next_key })
    }

    /// An ascending key of a source.
    fn new_key(&mut self) -> Key {
        self.next_key += 1;
        Key {
            name: format!("{HIDDEN}{}", self.next_key - 1),
            is_ascending: true,
            has_nulls_first: false,
            is_asked: false,
        }
    }

    fn statement(&mut self, plan: LogicalPlan) -> Result<LogicalPlan> {
        let sources = match &plan {
            LogicalPlan::Explain(_)
            | LogicalPlan::Analyze(_)
            | LogicalPlan::Statement(Statement::Prepare(_)) => {
                return map_inputs(plan, |input| self.statement(input));
            }
            LogicalPlan::Ddl(DdlStatement::CreateMemoryTable(_)) => Sources::All,
            LogicalPlan::Dml(dml) if matches!(dml.op, WriteOp::Insert(_)) => {
                match super::memory::is_memory_table(&dml.target) {
                    true => Sources::All,
                    false => Sources::InMemory,
                }
            }
            // To write files in the order of other files, one thread would have to read them all.
            LogicalPlan::Copy(_) => Sources::InMemory,
            // DELETE .. LIMIT must keep its shape.
            LogicalPlan::Dml(dml) if matches!(*dml.input, LogicalPlan::Limit(_)) => {
                return map_inputs(plan, |limit| {
                    map_inputs(limit, |rows| self.visit(rows, true))
                });
            }
            LogicalPlan::Ddl(_) | LogicalPlan::Dml(_) => return self.visit(plan, true),
            _ => return self.sorted(plan, Sources::None),
        };
        map_inputs(plan, |input| self.sorted(input, sources))
    }

    /// The plan, made to give its rows in their order if they have one.
    fn sorted(&mut self, plan: LogicalPlan, sources: Sources) -> Result<LogicalPlan> {
        if comes_in_order(&plan) {
            return self.visit(plan, true);
        }
        // Where nothing is computed, threads would only shuffle the rows.
        let sources = match only_lists_memory(&plan) {
            true => sources.max(Sources::InMemory),
            false => sources,
        };
        let schema = Arc::clone(plan.schema());
        let keyed = self.carry(plan, Want::of_rows(sources))?.sort(None)?;
        match keyed.keys.is_empty() {
            true => Ok(keyed.plan),
            false => project(keyed.plan, columns(&schema)),
        }
    }

    /// Orders what depends on order inside a plan, whose columns stay as they are. `keeps_sort`
    /// tells whether something above may rely on a sort at its top.
    #[recursive::recursive]
    fn visit(&mut self, plan: LogicalPlan, keeps_sort: bool) -> Result<LogicalPlan> {
        let plan = self.visit_subqueries(plan)?;
        let inputs_keep_sort = match plan {
            LogicalPlan::Aggregate(aggregate) => return self.aggregate(aggregate),
            LogicalPlan::Window(window) if self.want_of(&window.window_expr).is_some() => {
                return Ok(self.window(window, None)?.plan);
            }
            LogicalPlan::Distinct(Distinct::On(distinct)) if self.scope == Scope::All => {
                return self.distinct_on(distinct);
            }
            LogicalPlan::Limit(_) if self.scope == Scope::All => {
                return map_inputs(plan, |input| self.sorted(input, Sources::None));
            }
            LogicalPlan::Sort(Sort {
                input, fetch: None, ..
            }) if !keeps_sort => {
                return self.visit(Arc::unwrap_or_clone(input), false);
            }
            LogicalPlan::Window(_) => keeps_sort || self.scope == Scope::Spatial,
            LogicalPlan::Sort(_)
            | LogicalPlan::Join(_)
            | LogicalPlan::Distinct(Distinct::All(_)) => false,
            LogicalPlan::Projection(_)
            | LogicalPlan::Filter(_)
            | LogicalPlan::SubqueryAlias(_)
            | LogicalPlan::Subquery(_)
            | LogicalPlan::Union(_)
            | LogicalPlan::Unnest(_) => keeps_sort,
            _ => true,
        };
        map_inputs(plan, |input| self.visit(input, inputs_keep_sort))
    }

    fn visit_subqueries(&mut self, plan: LogicalPlan) -> Result<LogicalPlan> {
        (plan.map_subqueries(|subquery| self.visit(subquery, false).map(Transformed::yes))).data()
    }
}

/// Whether it is an ORDER BY as DataFusion plans one at the top of a query, or one batch of VALUES.
fn comes_in_order(mut plan: &LogicalPlan) -> bool {
    let mut is_computed = false;
    loop {
        plan = match plan {
            LogicalPlan::Values(_) => return true,
            LogicalPlan::Sort(_) => return !is_computed,
            LogicalPlan::Distinct(Distinct::On(own)) => {
                return !is_computed && own.sort_expr.is_some();
            }
            LogicalPlan::Limit(own) => &own.input,
            LogicalPlan::SubqueryAlias(own) => &own.input,
            LogicalPlan::Projection(own) => {
                is_computed |= computes(own);
                &own.input
            }
            _ => return false,
        }
    }
}

fn only_lists_memory(mut plan: &LogicalPlan) -> bool {
    loop {
        plan = match plan {
            LogicalPlan::TableScan(scan) => return super::memory::is_memory_table(&scan.source),
            LogicalPlan::SubqueryAlias(own) => &own.input,
            LogicalPlan::Limit(own) => &own.input,
            LogicalPlan::Projection(own) if !computes(own) => &own.input,
            _ => return false,
        }
    }
}

fn computes(projection: &Projection) -> bool {
    (projection.expr.iter()).any(|expr| unaliased(expr).try_as_col().is_none())
}

fn unaliased(mut expr: &Expr) -> &Expr {
    while let Expr::Alias(alias) = expr {
        expr = &alias.expr;
    }
    expr
}

fn map_inputs(
    plan: LogicalPlan,
    mut change: impl FnMut(LogicalPlan) -> Result<LogicalPlan>,
) -> Result<LogicalPlan> {
    (plan.map_children(|input| change(input).map(Transformed::yes))).data()
}

pub(super) fn columns(schema: &DFSchema) -> Vec<Expr> {
    schema.columns().into_iter().map(Expr::Column).collect()
}

pub(super) fn project(input: LogicalPlan, exprs: Vec<Expr>) -> Result<LogicalPlan> {
    Projection::try_new(exprs, Arc::new(input)).map(LogicalPlan::Projection)
}
