//! `ST_AsMVT(row, name, extent, geom_name, feature_id_name)`, in terms of `array_agg`.

use datafusion::arrow::datatypes::DataType;
use datafusion::common::{DFSchema, Result, ScalarValue, plan_err};
use datafusion::functions::core::expr_fn::get_field;
use datafusion::logical_expr::{Expr, ExprSchemable, cast, lit};
use datafusion::sql::sqlparser::ast;
use datafusion_spatial_functions::tiles::{NAME, TileFunction};
use datafusion_spatial_types::SpatialType;

use super::template::{self, arguments, called};
use super::whole_row::{Member, row_of, take_named, take_shape};
use super::{Context, Rewrite, when_typed};

pub struct Tiles;

impl Rewrite for Tiles {
    fn name(&self) -> &'static str {
        "tiles"
    }

    fn expr(&self, expr: &mut ast::Expr, context: &Context) -> Result<()> {
        if !called(expr)
            .is_some_and(|own| own.eq_ignore_ascii_case(NAME) && !context.has_function(&own))
        {
            return Ok(());
        }
        let mut args = arguments(expr);
        if !(1..=5).contains(&args.len()) {
            return plan_err!(
                "{NAME} takes a row, and then a name, an extent, geom_name and feature_id_name"
            );
        }
        args.resize(5, ast::Expr::value(ast::Value::Null));
        // Each aggregate keeps the call's FILTER and OVER.
        let aggregate = |name: &str, arg: ast::Expr| {
            let mut call = expr.clone();
            if let ast::Expr::Function(function) = &mut call {
                function.name = ast::Ident::new(name).into();
            }
            if let Some(list) = template::argument_list(&mut call) {
                list.args = vec![template::unnamed(arg)];
            }
            call
        };
        let mut feature = template::call("mvt_feature_of", [0, 3, 4].map(|own| args[own].clone()))?;
        when_typed(self, &mut feature);
        let [name, extent] = [1, 2].map(|own| match &args[own] {
            constant @ ast::Expr::Value(_) => constant.clone(),
            other => aggregate("first_value", other.clone()),
        });
        *expr = template::call(
            "mvt_layer_of",
            [aggregate("array_agg", feature), name, extent],
        )?;
        Ok(())
    }

    fn typed(&self, expr: Expr, columns: &DFSchema) -> Result<Expr> {
        let Expr::ScalarFunction(call) = &expr else {
            return Ok(expr);
        };
        let [row, geom_name, id_name] = &call.args[..] else {
            return Ok(expr);
        };
        let mut row = match row_of(row, columns) {
            Some(row) => row,
            None => match row.get_type(columns)? {
                DataType::Struct(fields) => Vec::from_iter(fields.iter().map(|own| Member {
                    value: get_field(row.clone(), own.name().as_str()),
                    field: own.clone(),
                })),
                other => {
                    return plan_err!("{NAME} takes the name of a table or subquery, not {other}");
                }
            },
        };
        let id = take_named(NAME, &mut row, Some(id_name))?;
        if let Some(id) = id
            .as_ref()
            .filter(|own| !own.field.data_type().is_integer())
        {
            return plan_err!("{NAME}: the id '{}' must be an integer", id.field.name());
        }
        let shape = take_shape(NAME, &mut row, Some(geom_name))?;
        let mut args = vec![
            shape,
            id.map_or(lit(ScalarValue::Int64(None)), |own| own.value),
        ];
        for Member { field, value } in row {
            let is_json = field.extension_type_name() == Some("arrow.json");
            args.push(lit(ScalarValue::Utf8(
                (!is_json).then(|| field.name().clone()),
            )));
            args.push(match SpatialType::is_spatial(&field) {
                true => cast(value, DataType::Utf8View),
                false => value,
            });
        }
        Ok(TileFunction::Feature.udf().call(args))
    }
}
