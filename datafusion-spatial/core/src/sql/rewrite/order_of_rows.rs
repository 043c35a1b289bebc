//! ORDER BY after a select list that gives rows: `SELECT (ST_Dump(g)).geom FROM t ORDER BY id`.
//!
//! DataFusion's sort sees only the list's own columns through an `unnest`. So the other keys join
//! the list, and a query around it sorts by them and leaves them out.

use std::ops::ControlFlow::{Break, Continue};

use datafusion::common::Result;
use datafusion::sql::sqlparser::ast::{
    Expr, OrderByKind, Query, Select, SelectItem, SetExpr, TableFactor, Visit, visit_expressions,
};

use super::template::{self, called, quoted};
use super::{Context, Rewrite, set_returning};

pub struct OrderOfRows;

impl Rewrite for OrderOfRows {
    fn name(&self) -> &'static str {
        "order_of_rows"
    }

    fn before_query(&self, query: &mut Query, context: &Context) -> Result<()> {
        let keys = query.order_by.as_mut().map(|own| &mut own.kind);
        let (Some(OrderByKind::Expressions(keys)), SetExpr::Select(select)) =
            (keys, query.body.as_mut())
        else {
            return Ok(());
        };
        let gives_rows = |expr: &Expr| {
            called(expr).is_some_and(|name| set_returning::names().any(|own| own == name))
        };
        if select.distinct.is_some() || !has(&select.projection, gives_rows) {
            return Ok(());
        }
        let results = result_names(select, context)?;
        let names_result = |expr: &Expr| matches!(expr, Expr::Identifier(name) if results.contains(&context.known.normal(name)));
        let mut added = Vec::new();
        for key in keys.iter_mut().map(|own| &mut own.expr) {
            if !matches!(key, Expr::Value(_)) && !has(key, names_result) {
                let alias = quoted(&format!("order key {}", added.len()));
                added.push(alias.to_string());
                let expr = std::mem::replace(key, Expr::Identifier(alias.clone()));
                (select.projection).push(SelectItem::ExprWithAlias { expr, alias });
            }
        }
        if !added.is_empty() {
            let around = format!("SELECT * EXCLUDE ({}) FROM (SELECT 1)", added.join(", "));
            let around = template::query(&around, |around| {
                if let TableFactor::Derived { subquery, .. } = &mut around.from[0].relation {
                    std::mem::swap(&mut subquery.body, &mut query.body);
                }
            })?;
            query.body = around.body;
        }
        Ok(())
    }
}

fn has(part: &impl Visit, is_wanted: impl Fn(&Expr) -> bool) -> bool {
    let visit = |expr: &Expr| match is_wanted(expr) {
        true => Break(()),
        false => Continue(()),
    };
    visit_expressions(part, visit).is_break()
}

/// Those that the list gives, and its input may not have.
fn result_names(select: &Select, context: &Context) -> Result<Vec<String>> {
    let mut names = Vec::new();
    for item in &select.projection {
        for item in set_returning::named_items(item.clone(), context)? {
            if let SelectItem::ExprWithAlias { alias, .. } = item {
                names.push(context.known.normal(&alias));
            }
        }
    }
    Ok(names)
}
