//! The names of a select list's columns.
//!
//! A member of a struct is named for the member, and a name that is taken gets `_1`, `_2` and so on.
//! Only DataFusion knows what it calls an expression, so each item passes through an operator that
//! no SQL can spell, as with [`when_typed`](super::when_typed).

use std::collections::BTreeMap;
use std::ops::ControlFlow::{self, Continue};
use std::sync::{Mutex, PoisonError};

use datafusion::common::{Column, DFSchema, Result};
use datafusion::logical_expr::Expr;
use datafusion::logical_expr::planner::{ExprPlanner, PlannerResult, RawBinaryExpr};
use datafusion::sql::parser::Statement;
use datafusion::sql::sqlparser::ast::{
    self, BinaryOperator, ExcludeSelectItem, GroupByExpr, ObjectName, OrderByKind, Query,
    RenameSelectItem, Select, SelectItem, SelectItemQualifiedWildcardKind, Value, VisitorMut,
    WildcardAdditionalOptions,
};

use super::Known;
use super::template::take;
use crate::mends;

const OPERATOR: &str = "result_name ";

#[derive(Debug, Default)]
pub struct ResultNames {
    lists: Vec<List>,
    /// For each item, its list and its alias.
    items: Vec<(usize, Option<String>)>,
}

#[derive(Debug)]
struct List {
    stars: Vec<Star>,
    /// DataFusion's ORDER BY finds a computed column of groups by its position only if it has an alias.
    needs_aliases: bool,
    /// By item. A list may be planned more than once.
    names: Mutex<BTreeMap<usize, Column>>,
}

#[derive(Debug)]
struct Star {
    table: Option<String>,
    left_out: Vec<String>,
}

impl ResultNames {
    pub fn mark(statement: &mut Statement, known: &Known) -> Self {
        let mut marker = Marker {
            known,
            names: Self::default(),
            orders_by_position: Vec::new(),
        };
        let _ = mends::visit(statement, &mut marker);
        marker.names
    }

    fn named(&self, item: usize, expr: Expr, columns: &DFSchema) -> Expr {
        let (list, alias) = &self.items[item];
        let list = &self.lists[*list];
        let mut expr = match (expr, alias) {
            (Expr::Column(own), Some(alias)) if own.name == *alias => Expr::Column(own),
            (expr, Some(alias)) => expr.alias(alias),
            (expr @ (Expr::Column(_) | Expr::Alias(_) | Expr::Unnest(_)), None) => expr,
            (expr, None) => match member_of(&expr) {
                Some(member) => expr.alias(member),
                None if list.needs_aliases => expr.clone().alias(expr.schema_name().to_string()),
                None => expr,
            },
        };
        let mut names = list.names.lock().unwrap_or_else(PoisonError::into_inner);
        let mut starred = if list.stars.is_empty() {
            Vec::new()
        } else {
            columns.columns()
        };
        starred.retain(|own| list.stars.iter().any(|star| star.gives(own)));
        let is_taken = |name: &Column| {
            let mut others = names.range(..item).map(|own| own.1).chain(&starred);
            others.any(|other| clash(name, other))
        };
        let (table, wanted) = expr.qualified_name();
        let mut name = Column::new(table, &wanted);
        if is_taken(&name) {
            let others = (1..).map(|number| Column::new_unqualified(format!("{wanted}_{number}")));
            name = others
                .into_iter()
                .find(|own| !is_taken(own))
                .unwrap_or(name);
            expr = expr.unalias().alias(&name.name);
        }
        names.insert(item, name);
        expr
    }
}

/// Whether DataFusion would refuse to have both.
fn clash(a: &Column, b: &Column) -> bool {
    match (&a.relation, &b.relation) {
        (Some(_), Some(_)) => a == b,
        (None, None) => a.name == b.name,
        _ => a.name == b.name || a.flat_name() == b.flat_name(),
    }
}

fn member_of(expr: &Expr) -> Option<String> {
    let Expr::ScalarFunction(call) = expr else {
        return None;
    };
    match call.name() {
        "get_field" | "map_extract" => {
            Some(call.args.last()?.as_literal()?.try_as_str()??.to_owned())
        }
        "array_element" => member_of(&call.args[0]),
        _ => None,
    }
}

impl Star {
    fn new(table: Option<&ObjectName>, options: &WildcardAdditionalOptions, known: &Known) -> Self {
        let last = |name: &ObjectName| Some(known.normal(name.0.last()?.as_ident()?));
        let mut left_out = match &options.opt_exclude {
            Some(ExcludeSelectItem::Single(name)) => Vec::from_iter(last(name)),
            Some(ExcludeSelectItem::Multiple(names)) => names.iter().filter_map(last).collect(),
            None => Vec::new(),
        };
        let renamed = match &options.opt_rename {
            Some(RenameSelectItem::Single(one)) => std::slice::from_ref(one),
            Some(RenameSelectItem::Multiple(all)) => all,
            None => &[],
        };
        let excepted = options.opt_except.iter();
        let excepted = excepted.flat_map(|own| {
            [&own.first_element]
                .into_iter()
                .chain(&own.additional_elements)
        });
        let others = excepted.chain(renamed.iter().map(|own| &own.ident));
        left_out.extend(others.map(|own| known.normal(own)));
        Self {
            table: table.and_then(last),
            left_out,
        }
    }

    fn gives(&self, column: &Column) -> bool {
        let table = column.relation.as_ref().map(|own| own.table());
        self.table.as_deref().is_none_or(|own| table == Some(own))
            && !self.left_out.contains(&column.name)
    }
}

impl ExprPlanner for ResultNames {
    fn plan_binary_op(
        &self,
        expr: RawBinaryExpr,
        columns: &DFSchema,
    ) -> Result<PlannerResult<RawBinaryExpr>> {
        if let BinaryOperator::Custom(name) = &expr.op
            && let Some(Ok(item)) = name.strip_prefix(OPERATOR).map(str::parse)
        {
            return Ok(PlannerResult::Planned(self.named(item, expr.left, columns)));
        }
        Ok(PlannerResult::Original(expr))
    }
}

struct Marker<'a> {
    known: &'a Known,
    names: ResultNames,
    /// For each query around the current place.
    orders_by_position: Vec<bool>,
}

impl VisitorMut for Marker<'_> {
    type Break = ();

    fn pre_visit_query(&mut self, query: &mut Query) -> ControlFlow<()> {
        self.orders_by_position
            .push(match query.order_by.as_ref().map(|own| &own.kind) {
                Some(OrderByKind::Expressions(keys)) => keys
                    .iter()
                    .any(|own| matches!(own.expr, ast::Expr::Value(_))),
                other => other.is_some(),
            });
        Continue(())
    }

    fn post_visit_query(&mut self, _: &mut Query) -> ControlFlow<()> {
        self.orders_by_position.pop();
        Continue(())
    }

    fn post_visit_select(&mut self, select: &mut Select) -> ControlFlow<()> {
        let (known, ResultNames { lists, items }) = (self.known, &mut self.names);
        let mut stars = Vec::new();
        for item in &mut select.projection {
            let (expr, alias) = match item {
                SelectItem::UnnamedExpr(expr) => (expr, None),
                SelectItem::ExprWithAlias { expr, alias } => (expr, Some(known.normal(alias))),
                SelectItem::Wildcard(options) => {
                    stars.push(Star::new(None, options, known));
                    continue;
                }
                SelectItem::QualifiedWildcard(
                    SelectItemQualifiedWildcardKind::ObjectName(table),
                    options,
                ) => {
                    stars.push(Star::new(Some(table), options, known));
                    continue;
                }
                _ => continue,
            };
            *item = SelectItem::UnnamedExpr(ast::Expr::BinaryOp {
                left: Box::new(take(expr)),
                op: BinaryOperator::Custom(format!("{OPERATOR}{}", items.len())),
                right: Box::new(ast::Expr::value(Value::Null)),
            });
            items.push((lists.len(), alias));
        }
        let has_no_keys =
            matches!(&select.group_by, GroupByExpr::Expressions(keys, _) if keys.is_empty());
        let needs_aliases = !has_no_keys && self.orders_by_position.last() == Some(&true);
        lists.push(List {
            stars,
            needs_aliases,
            names: Mutex::default(),
        });
        Continue(())
    }
}
