//! The members of structs and maps: `(f(g)).geom`, `sources[1].dataset` and `names.common['en']`.

use datafusion::arrow::datatypes::DataType;
use datafusion::common::{DFSchema, Result};
use datafusion::functions::core::get_field;
use datafusion::functions_nested::expr_fn::{array_element, map_extract};
use datafusion::logical_expr::{Expr, ExprSchemable, lit};
use datafusion::sql::sqlparser::ast::{self, AccessExpr, Subscript};

use super::name_case::respell;
use super::template::{take, text, without_parentheses};
use super::{Context, Rewrite, when_typed};

pub struct Members;

impl Rewrite for Members {
    fn name(&self) -> &'static str {
        "members"
    }

    /// DataFusion takes a name after a dot only directly after another name.
    fn before_expr(&self, expr: &mut ast::Expr, context: &Context) -> Result<()> {
        let ast::Expr::CompoundFieldAccess { root, access_chain } = expr else {
            return Ok(());
        };
        if let ast::Expr::Identifier(first) = without_parentheses(root) {
            let mut parts = vec![first.clone()];
            while let Some(AccessExpr::Dot(ast::Expr::Identifier(next))) = access_chain.first() {
                parts.push(next.clone());
                access_chain.remove(0);
            }
            if parts.len() > 1 {
                **root = ast::Expr::CompoundIdentifier(parts);
            }
        }
        for access in &mut *access_chain {
            if let AccessExpr::Dot(ast::Expr::Identifier(name)) = access {
                respell(name, context.known);
                let index = text(context.known.normal(name));
                *access = AccessExpr::Subscript(Subscript::Index { index });
            }
        }
        if access_chain.is_empty() {
            *expr = take(root);
        }
        Ok(())
    }

    fn expr(&self, expr: &mut ast::Expr, _: &Context) -> Result<()> {
        match expr {
            ast::Expr::CompoundFieldAccess { .. } => when_typed(self, expr),
            ast::Expr::CompoundIdentifier(parts) if parts.len() > 2 => when_typed(self, expr),
            _ => {}
        }
        Ok(())
    }

    /// DataFusion's Parquet reader takes the key of a map within a struct for a member, and fails.
    fn typed(&self, expr: Expr, columns: &DFSchema) -> Result<Expr> {
        let (mut path, mut base) = (Vec::new(), &expr);
        while let Expr::ScalarFunction(call) = base
            && call.name() == get_field().name()
        {
            path.splice(..0, &call.args[1..]);
            base = &call.args[0];
        }
        let (mut value, mut has_inner_map) = (base.clone(), false);
        for (depth, key) in path.into_iter().cloned().enumerate() {
            value = match value.get_type(columns) {
                Ok(DataType::Map(..)) if depth > 0 => {
                    has_inner_map = true;
                    array_element(map_extract(value, key), lit(1_i64))
                }
                _ => get_field().call(vec![value, key]),
            };
        }
        Ok(if has_inner_map { value } else { expr })
    }
}
