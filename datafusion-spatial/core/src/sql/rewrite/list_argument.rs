//! `ST_Collect(list)`: a name that is both an aggregate and a function of a list.
//!
//! DataFusion takes it for the aggregate. With a list as its one argument, it is the function.

use datafusion::common::{DFSchema, Result};
use datafusion::logical_expr::{Expr, ExprSchemable};
use datafusion::sql::sqlparser::ast;
use datafusion_spatial_functions::aggregate::declaration_of;
use datafusion_spatial_functions::{SCALAR_SUFFIX, scalar_udf};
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
        }
        Ok(())
    }

    fn typed(&self, expr: Expr, columns: &DFSchema) -> Result<Expr> {
        if let Expr::AggregateFunction(call) = &expr
            && let [argument] = call.params.args.as_slice()
            && !call.params.distinct
            && call.params.filter.is_none()
            && call.params.order_by.is_empty()
            && let Ok((_, field)) = argument.to_field(columns)
            // GeoArrow's own layouts are lists too.
            && !SpatialType::is_spatial(&field)
            && item_of(field.data_type()).is_some()
            && let Some(function) = scalar_udf(&format!("{}{SCALAR_SUFFIX}", call.func.name()))
        {
            return Ok(function.call(vec![argument.clone()]));
        }
        Ok(expr)
    }
}
