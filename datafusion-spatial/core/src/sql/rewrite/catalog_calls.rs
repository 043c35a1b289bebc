//! `Find_SRID` and `ST_EstimatedExtent`, whose arguments are the names of a table and a column.

use datafusion::common::{Result, TableReference, plan_err};
use datafusion::sql::sqlparser::ast::{Expr, ObjectName, SelectItem, TableFactor};
use datafusion_spatial_types::SpatialType;

use super::template::{self, arguments, called, fill, quoted, text_of};
use super::{Context, Rewrite};

const FIND_SRID: &str = "find_srid";
pub const NAMES: [&str; 2] = [FIND_SRID, "st_estimatedextent"];

/// The table and the column that such a call names.
pub fn column_of(call: &Expr) -> Option<(TableReference, String)> {
    called(call).filter(|own| NAMES.contains(&own.as_str()))?;
    let args = arguments(call);
    let (table, column) = match Vec::from_iter(args.iter().take(3).map(text_of))[..] {
        [Some(table), Some(column)] | [Some(""), Some(table), Some(column)] => {
            (TableReference::bare(table), column)
        }
        [Some(schema), Some(table), Some(column)] => {
            (TableReference::partial(schema, table), column)
        }
        _ => return None,
    };
    Some((table, column.to_owned()))
}

pub struct CatalogCalls;

impl Rewrite for CatalogCalls {
    fn name(&self) -> &'static str {
        "catalog_calls"
    }

    fn expr(&self, expr: &mut Expr, context: &Context) -> Result<()> {
        let Some(function) = called(expr).filter(|own| NAMES.contains(&own.as_str())) else {
            return Ok(());
        };
        let Some((table, column)) = column_of(expr) else {
            return plan_err!(
                "{function} takes the names of a schema, a table and a column, as literals"
            );
        };
        let field = context
            .known
            .schemas
            .get(&table)
            .and_then(|own| own.field_with_name(&column).ok());
        let Some(own) = field.map(SpatialType::of).transpose()?.flatten() else {
            return plan_err!(
                "{function}: there is no table '{table}' with a spatial column '{column}'"
            );
        };
        if function == FIND_SRID {
            *expr = template::parse(&format!("CAST({} AS INT)", own.crs.srid()))?;
            return Ok(());
        }
        let extent = fill(
            "ST_Extent(CAST($1 AS GEOMETRY))",
            &[Expr::Identifier(quoted(&column))],
        )?;
        *expr = Expr::Subquery(template::query("SELECT 1 FROM t", |select| {
            select.projection = vec![SelectItem::UnnamedExpr(extent)];
            if let TableFactor::Table { name, .. } = &mut select.from[0].relation {
                *name =
                    ObjectName::from(Vec::from_iter(table.to_vec().iter().map(|own| quoted(own))));
            }
        })?);
        Ok(())
    }
}
