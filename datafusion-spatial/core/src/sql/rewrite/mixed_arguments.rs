//! `coalesce(geom, 'POINT EMPTY')`: a spatial value beside NULL, text or bytes in a call.
//!
//! DataFusion finds no common type for these. Such a call becomes the CASE or the list that it
//! stands for, which the typing pass brings to one type.

use datafusion::arrow::datatypes::DataType;
use datafusion::common::{DFSchema, Result, ScalarValue};
use datafusion::logical_expr::{Case, Expr, ExprSchemable, cast, lit};
use datafusion::sql::sqlparser::ast;
use datafusion_spatial_types::SpatialType;

use super::{Context, Rewrite, called, when_typed};

const FUNCTIONS: [&str; 6] = ["coalesce", "nvl", "ifnull", "nvl2", "nullif", "make_array"];

pub struct MixedArguments;

impl Rewrite for MixedArguments {
    fn name(&self) -> &'static str {
        "mixed_arguments"
    }

    fn expr(&self, expr: &mut ast::Expr, _: &Context) -> Result<()> {
        if called(expr).is_some_and(|name| FUNCTIONS.contains(&name.as_str())) {
            when_typed(self, expr);
        }
        Ok(())
    }

    fn typed(&self, expr: Expr, columns: &DFSchema) -> Result<Expr> {
        // A call by another of the function's names comes with an alias.
        let called = match &expr {
            Expr::Alias(alias) => alias.expr.as_ref(),
            other => other,
        };
        let Expr::ScalarFunction(call) = called else {
            return Ok(expr);
        };
        // A value whose tag DataFusion has dropped is a `BinaryView`.
        let may_be_spatial = |argument: &Expr| {
            argument.to_field(columns).is_ok_and(|(_, field)| {
                SpatialType::is_spatial(&field) || *field.data_type() == DataType::BinaryView
            })
        };
        if !call.args.iter().any(may_be_spatial) || expr.to_field(columns).is_ok() {
            return Ok(expr);
        }
        let if_present = |tested: &Expr, then: &Expr| (tested.clone().is_not_null(), then.clone());
        Ok(match (call.name(), call.args.as_slice()) {
            ("coalesce" | "nvl", [tested @ .., last]) if !tested.is_empty() => {
                case(tested.iter().map(|own| if_present(own, own)), last)
            }
            ("nvl2", [tested, present, absent]) => case([if_present(tested, present)], absent),
            ("nullif", [value, other]) => {
                let are_equal = value.clone().eq(other.clone());
                case([(are_equal, lit(ScalarValue::Null))], value)
            }
            ("make_array", items) => {
                let as_bytes = |item: &Expr| match item.get_type(columns) {
                    Ok(own) if own.is_null() || own.is_string() || own == DataType::Binary => {
                        cast(item.clone(), DataType::BinaryView)
                    }
                    _ => item.clone(),
                };
                call.func.call(items.iter().map(as_bytes).collect())
            }
            _ => expr,
        })
    }
}

fn case(branches: impl IntoIterator<Item = (Expr, Expr)>, otherwise: &Expr) -> Expr {
    let branches = branches.into_iter();
    let branches = branches.map(|(when, then)| (Box::new(when), Box::new(then)));
    let otherwise = Some(Box::new(otherwise.clone()));
    Expr::Case(Case::new(None, branches.collect(), otherwise))
}
