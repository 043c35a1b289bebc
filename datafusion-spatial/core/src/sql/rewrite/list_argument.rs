//! `ST_Collect(list)`: a name that is both a function of a list and an aggregate or a window function.
//!
//! DataFusion takes it for the aggregate. With a list as its first argument, it is the function. So
//! is the name of a window function that has no OVER.

use datafusion::common::{DFSchema, Result};
use datafusion::logical_expr::{Expr, ExprSchemable};
use datafusion::sql::sqlparser::ast;
use datafusion_spatial_functions::aggregate::declaration_of;
use datafusion_spatial_functions::{SCALAR_SUFFIX, aggregate_udf, scalar_udf, window_udf};
use datafusion_spatial_types::SpatialType;
use datafusion_spatial_types::nested::item_of;

use super::{Context, Rewrite, called, when_typed};

pub struct ListArgument;

impl Rewrite for ListArgument {
    fn name(&self) -> &'static str {
        "list_argument"
    }

    fn expr(&self, expr: &mut ast::Expr, context: &Context) -> Result<()> {
        let aggregates = context.state.aggregate_functions();
        let aggregate = called(expr).and_then(|name| aggregates.get(&name));
        if aggregate.is_some_and(|own| declaration_of(own).is_some()) {
            when_typed(self, expr);
        } else if let Some(name) = called(expr).filter(|name| window_udf(name).is_some())
            && let Some(function) = scalar_udf(&format!("{name}{SCALAR_SUFFIX}"))
            && let ast::Expr::Function(call @ ast::Function { over: None, .. }) = expr
        {
            call.name = ast::ObjectName::from(vec![ast::Ident::new(function.name())]);
        }
        Ok(())
    }

    fn typed(&self, expr: Expr, columns: &DFSchema) -> Result<Expr> {
        if let Expr::AggregateFunction(call) = &expr
            && let [argument, ..] = call.params.args.as_slice()
            && !call.params.distinct
            && call.params.filter.is_none()
            && call.params.order_by.is_empty()
            && let Ok((_, field)) = argument.to_field(columns)
            // GeoArrow's own layouts are lists too.
            && !SpatialType::is_spatial(&field)
            && item_of(field.data_type()).is_some()
            && let Some(function) = scalar_udf(&format!("{}{SCALAR_SUFFIX}", call.func.name()))
        {
            return Ok(function.call(call.params.args.clone()));
        }
        // `ST_Union(g, size)` was taken for the union of two values, as long as `size` had no type.
        if let Expr::ScalarFunction(call) = &expr
            && let [_, rest @ ..] = call.args.as_slice()
            && let Some(aggregate) = aggregate_udf(call.name()).filter(|_| !rest.is_empty())
            && let Some(own) = declaration_of(&aggregate)
            && own.settings.iter().all(|setting| setting.default.is_some())
            && own.takes_as_settings(rest, columns)
        {
            return Ok(aggregate.call(call.args.clone()));
        }
        Ok(expr)
    }
}
