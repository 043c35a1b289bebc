//! PostgreSQL's ways to write a value of a type: `geography(g)`, `'{1,2}'::int[]`, `ARRAY(SELECT ..)`.

use datafusion::common::{Result, plan_err};
use datafusion::sql::sqlparser::ast::{
    Array, ArrayElemTypeDef, DataType, Expr, FunctionArguments, TableFactor, Value,
};

use super::template::{self, arguments, called, fill, text, text_of};
use super::{Context, Rewrite};

/// The schemas in which PostGIS is usually installed.
const SCHEMAS: [&str; 4] = ["public", "postgis", "extensions", "pg_catalog"];

/// The alias of the query in `ARRAY(query)`.
pub const ITEMS: &str = "array_items";

pub struct Casts;

impl Rewrite for Casts {
    fn name(&self) -> &'static str {
        "casts"
    }

    fn before_expr(&self, expr: &mut Expr, context: &Context) -> Result<()> {
        let name = match expr {
            Expr::Function(call) if !context.has_function(&call.name.to_string()) => &mut call.name,
            Expr::Cast {
                data_type: DataType::Custom(name, _),
                ..
            } => name,
            _ => return Ok(()),
        };
        if let [schema, _] = &name.0[..]
            && SCHEMAS.contains(&&*schema.to_string().to_ascii_lowercase())
        {
            name.0.remove(0);
        }
        Ok(())
    }

    fn expr(&self, expr: &mut Expr, context: &Context) -> Result<()> {
        if let Expr::Cast {
            expr: value,
            data_type,
            ..
        } = expr
        {
            return cast(value, data_type);
        }
        match (called(expr).as_deref(), &*expr) {
            (Some(kind @ ("geometry" | "geography")), _) if !context.has_function(kind) => {
                match &arguments(expr)[..] {
                    value @ [_] => *expr = fill(&format!("CAST($1 AS {kind})"), value)?,
                    _ => return plan_err!("{kind} takes one value"),
                }
            }
            (Some("array"), Expr::Function(call)) => {
                if let FunctionArguments::Subquery(rows) = &call.args {
                    let sql = format!(
                        "SELECT coalesce(array_agg(item), []) FROM (SELECT 1) AS {ITEMS} (item)"
                    );
                    *expr = Expr::Subquery(template::query(&sql, |select| {
                        if let TableFactor::Derived { subquery, .. } = &mut select.from[0].relation
                        {
                            subquery.clone_from(rows);
                        }
                    })?);
                }
            }
            _ => {}
        }
        Ok(())
    }
}

fn cast(value: &mut Expr, data_type: &mut DataType) -> Result<()> {
    match (&*data_type, text_of(value)) {
        (DataType::Custom(name, _), _) if name.to_string().eq_ignore_ascii_case("spheroid") => {
            *data_type = DataType::Text;
        }
        (DataType::Bytea, Some(literal)) => {
            if let Some(digits) = literal.strip_prefix("\\x") {
                *value = Expr::value(Value::HexStringLiteral(digits.to_owned()));
            }
        }
        (DataType::Array(ArrayElemTypeDef::SquareBracket(item, _)), Some(literal)) => {
            // The text of a shape has commas, so PostGIS parts them with colons.
            let delimiter = if matches!(**item, DataType::Custom(..)) {
                ':'
            } else {
                ','
            };
            if let Some(elem) = items_of(literal, delimiter) {
                *value = Expr::Array(Array { elem, named: false });
            }
        }
        _ => {}
    }
    Ok(())
}

/// The items of `{a,b}`, unless it is nested or has quotes.
pub fn items_of(literal: &str, delimiter: char) -> Option<Vec<Expr>> {
    let items = literal.trim().strip_prefix('{')?.strip_suffix('}')?.trim();
    let item = |own: &str| match own.trim() {
        null if null.eq_ignore_ascii_case("NULL") => Expr::value(Value::Null),
        other => text(other),
    };
    (!items.contains(['{', '"', '\\']))
        .then(|| items.split_terminator(delimiter).map(item).collect())
}
