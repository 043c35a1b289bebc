//! PostgreSQL's JSON, in terms of the functions that [`crate::dialects`] installs.
//!
//! JSON is text with a tag, which decides whether a value is put into other JSON as it is, or as a
//! string. Each value goes through `to_json` while the plan still knows that tag.

use datafusion::common::{DFSchema, Result, plan_err};
use datafusion::functions::expr_fn::concat;
use datafusion::logical_expr::{Expr, ExprSchemable, Operator, lit};
use datafusion::sql::sqlparser::ast::{self, BinaryOperator, DataType};
use datafusion_spatial_functions::scalar_udf;

use super::casts::items_of;
use super::macros::Macro;
use super::template::{self, arguments, called, fill, take, text, text_of};
use super::whole_row::{Member, row_of, take_named, take_shape};
use super::{Context, Rewrite, when_typed};
use crate::dialects::json::{self, is_json};

#[rustfmt::skip]
pub const MACROS: &[Macro] = &[
    (&["to_jsonb"], 1, "jsonb(to_json($1))"),
    (&["row_to_json", "array_to_json"], 1, "to_json($1)"),
    (&["json_agg", "json_group_array"], 1, "as_json('[' || string_agg(coalesce(to_json($1), 'null'), ', ') || ']')"),
    (&["jsonb_agg"], 1, "jsonb('[' || string_agg(coalesce(to_json($1), 'null'), ', ') || ']')"),
    (&["json_object_agg", "json_group_object"], 2, "as_json('{ ' || string_agg(json_member_of($1, to_json($2)), ', ') || ' }')"),
    (&["jsonb_object_agg"], 2, "jsonb('{' || string_agg(json_member_of($1, to_json($2)), ', ') || '}')"),
    (&["json_array_length", "jsonb_array_length"], 1, "CAST(json_length($1) AS INT)"),
    (&["jsonb_typeof"], 1, "json_typeof($1)"),
];

/// Those that take any number of arguments, or a path.
pub const BUILDERS: [&str; 13] = [
    "json_build_object",
    "jsonb_build_object",
    "json_object",
    "json_build_array",
    "jsonb_build_array",
    "json_array",
    "json_extract_path",
    "jsonb_extract_path",
    "json_extract",
    "json_extract_path_text",
    "jsonb_extract_path_text",
    "json_extract_string",
    "get_json_object",
];

/// Their first argument may be a whole row.
const TAKE_ROWS: [&str; 6] = [
    "to_json",
    "to_jsonb",
    "row_to_json",
    "json_agg",
    "jsonb_agg",
    "json_group_array",
];

/// It carries the arguments of `ST_AsGeoJSON(row, ..)` to [`Json::typed`].
const FEATURE: &str = "json_row_of";

pub struct Json;

impl Rewrite for Json {
    fn name(&self) -> &'static str {
        "json"
    }

    /// sqlparser binds `||` more tightly than `-`, and PostgreSQL reads `a - 'key' || b` from the left.
    fn before_expr(&self, expr: &mut ast::Expr, _: &Context) -> Result<()> {
        if let ast::Expr::BinaryOp {
            left,
            op: BinaryOperator::Minus,
            right,
        } = expr
            && matches!(
                **right,
                ast::Expr::BinaryOp {
                    op: BinaryOperator::StringConcat,
                    ..
                }
            )
            && let key = first_operand(right)
            && text_of(key).is_some()
        {
            *key = fill("$1 - $2", &[take(left), take(key)])?;
            *expr = take(right);
        }
        Ok(())
    }

    fn expr(&self, expr: &mut ast::Expr, context: &Context) -> Result<()> {
        use BinaryOperator::{Arrow, HashArrow, HashLongArrow, LongArrow, Minus, StringConcat};
        match expr {
            ast::Expr::Cast {
                kind: ast::CastKind::TryCast,
                expr: value,
                data_type: DataType::JSON,
                ..
            } => {
                *expr = template::call("try_json", [take(value)])?;
            }
            ast::Expr::Cast {
                expr: value,
                data_type: own @ (DataType::JSON | DataType::JSONB),
                ..
            } => {
                *expr = template::call(&own.to_string(), [take(value)])?;
            }
            ast::Expr::TypedString(own)
                if matches!(own.data_type, DataType::JSON | DataType::JSONB) =>
            {
                *expr = template::call(
                    &own.data_type.to_string(),
                    [ast::Expr::Value(own.value.clone())],
                )?;
            }
            ast::Expr::BinaryOp {
                left,
                op: op @ (Arrow | LongArrow | HashArrow | HashLongArrow),
                right,
            } => {
                let as_text = matches!(op, LongArrow | HashLongArrow);
                let path = match op {
                    Arrow | LongArrow => path_of(take(right))?,
                    _ => keys_of(take(right))?,
                };
                *expr = extracted(take(left), path, as_text)?;
            }
            // What may be an operation on JSON, or may drop its tag.
            ast::Expr::BinaryOp {
                op: Minus, right, ..
            } if text_of(right).is_some() => when_typed(self, expr),
            ast::Expr::BinaryOp {
                op: StringConcat, ..
            }
            | ast::Expr::Case { .. } => when_typed(self, expr),
            ast::Expr::Function(_) => self.call(expr, context)?,
            _ => {}
        }
        Ok(())
    }

    fn typed(&self, expr: Expr, columns: &DFSchema) -> Result<Expr> {
        // An expression's type takes time in proportion to its size, so long chains are passed over.
        let is_json = |own: &Expr| match own {
            Expr::BinaryExpr(_) | Expr::Cast(_) => false,
            other => other.to_field(columns).is_ok_and(|own| is_json(&own.1)),
        };
        let may_be_json = |own: &Expr| is_json(own) || own.as_literal().is_some();
        let has_json = match &expr {
            Expr::BinaryExpr(own) if is_json(&own.left) && may_be_json(&own.right) => {
                let args = vec![(*own.left).clone(), (*own.right).clone()];
                return Ok(match own.op {
                    Operator::Minus => json::udf("json_without")?.call(args),
                    _ => json::udf("json_merge")?.call(args),
                });
            }
            Expr::Case(case) => {
                let branches = case.when_then_expr.iter().map(|own| &own.1);
                branches.chain(&case.else_expr).any(|own| is_json(own))
            }
            Expr::ScalarFunction(call) if call.name() == FEATURE => {
                return feature(&call.args, columns);
            }
            Expr::ScalarFunction(call) => call.args.iter().any(is_json),
            other => return row_of(other, columns).map_or(Ok(expr.clone()), object_of),
        };
        Ok(if has_json {
            json::udf("json")?.call(vec![expr])
        } else {
            expr
        })
    }
}

impl Json {
    fn call(&self, expr: &mut ast::Expr, context: &Context) -> Result<()> {
        let name = called(expr).unwrap_or_default();
        let may_be_row = |arg: &ast::Expr| match arg {
            ast::Expr::Identifier(name) => context.known.is_table(name),
            other => matches!(other, ast::Expr::QualifiedWildcard(..)),
        };
        let marked = |mut arg: ast::Expr| {
            if may_be_row(&arg) {
                when_typed(self, &mut arg);
            }
            arg
        };
        if matches!(&*name, "coalesce" | "nullif" | "nvl" | "ifnull") {
            when_typed(self, expr);
        } else if name == "st_asgeojson" && arguments(expr).first().is_some_and(may_be_row) {
            *expr = template::call(FEATURE, arguments(expr))?;
            when_typed(self, expr);
        } else if TAKE_ROWS.contains(&&*name) {
            for arg in template::argument_list(expr)
                .into_iter()
                .flat_map(|own| &mut own.args)
            {
                *arg = template::unnamed(marked(template::name_and_value(arg).1));
            }
        } else if BUILDERS.contains(&&*name) && !context.has_function(&name) {
            *expr = built(&name, arguments(expr).into_iter().map(marked).collect())?;
        }
        Ok(())
    }
}

fn first_operand(mut chain: &mut ast::Expr) -> &mut ast::Expr {
    while let ast::Expr::BinaryOp { left, .. } = chain {
        chain = left;
    }
    chain
}

fn built(name: &str, mut args: Vec<ast::Expr>) -> Result<ast::Expr> {
    let is_object = name.ends_with("build_object") || name == "json_object";
    if !is_object && !name.ends_with("array") {
        if args.len() < 2 {
            return plan_err!("{name} takes JSON and a path");
        }
        let (value, as_text) = (
            args.remove(0),
            !name.ends_with("path") && name != "json_extract",
        );
        let path = if name.contains("path") {
            args.into_iter().map(key).collect()
        } else {
            path_of(args.remove(0))?
        };
        return extracted(value, path, as_text);
    }
    if is_object && args.len() % 2 == 1 {
        return plan_err!("{name} takes pairs of a key and a value");
    }
    for value in args
        .iter_mut()
        .skip(is_object.into())
        .step_by(1 + usize::from(is_object))
    {
        *value = fill("to_json($1)", &[take(value)])?;
    }
    let built = match (is_object, args.is_empty()) {
        (true, true) => template::parse("as_json('{}')")?,
        (false, true) => template::parse("as_json('[]')")?,
        (true, false) => template::call("json_object_of", args)?,
        (false, false) => template::call("json_array_of", args)?,
    };
    if name.starts_with("jsonb") {
        fill("jsonb($1)", &[built])
    } else {
        Ok(built)
    }
}

fn extracted(value: ast::Expr, path: Vec<ast::Expr>, as_text: bool) -> Result<ast::Expr> {
    let name = if as_text {
        "json_as_text"
    } else {
        "json_get_json"
    };
    template::call(name, [value].into_iter().chain(path))
}

/// One key or position, or DuckDB's `'$.features[0].id'`.
fn path_of(step: ast::Expr) -> Result<Vec<ast::Expr>> {
    let Some(path) = text_of(&step).and_then(|own| own.strip_prefix('$')) else {
        return Ok(vec![step]);
    };
    if !path.is_empty() && !path.starts_with(['.', '[']) {
        return Ok(vec![step]);
    }
    if path.contains(['*', '"', '\'', '#', '?']) || path.contains("..") || path.contains("[-") {
        return plan_err!("a JSON path takes only plain keys and positions, unlike '${path}'");
    }
    let steps = path.split(['.', '[']).skip(1);
    Ok(steps
        .map(|own| {
            own.strip_suffix(']')
                .map_or(text(own), |own| key(text(own)))
        })
        .collect())
}

/// `'{features,0,id}'`, or a list.
fn keys_of(path: ast::Expr) -> Result<Vec<ast::Expr>> {
    let keys = match &path {
        ast::Expr::Array(list) => Some(list.elem.clone()),
        other => text_of(other).and_then(|own| items_of(own, ',')),
    };
    match keys {
        Some(keys) => Ok(keys.into_iter().map(key).collect()),
        None => plan_err!("#> takes a literal path such as '{{a,0,b}}', not {path}"),
    }
}

/// Digits in a path are a position.
fn key(step: ast::Expr) -> ast::Expr {
    match text_of(&step).filter(|own| own.parse::<u32>().is_ok()) {
        Some(digits) => ast::Expr::value(ast::Value::Number(digits.to_owned(), false)),
        None => step,
    }
}

fn members(row: Vec<Member>) -> Result<Vec<Expr>> {
    let to_json = json::udf("to_json")?;
    let member = |own: Member| [lit(own.field.name()), to_json.call(vec![own.value])];
    Ok(row.into_iter().flat_map(member).collect())
}

fn object_of(row: Vec<Member>) -> Result<Expr> {
    Ok(json::udf("json_row_of")?.call(members(row)?))
}

/// `ST_AsGeoJSON(row, geom_column, maxdecimaldigits, pretty_bool, id_column)`.
fn feature(args: &[Expr], columns: &DFSchema) -> Result<Expr> {
    let Some(as_geojson) = scalar_udf("st_asgeojson") else {
        return plan_err!("ST_AsGeoJSON is missing");
    };
    let Some(mut row) = row_of(&args[0], columns) else {
        return Ok(as_geojson.call(args.to_vec()));
    };
    let id = take_named("ST_AsGeoJSON", &mut row, args.get(4))?;
    let shape = take_shape("ST_AsGeoJSON", &mut row, args.get(1))?;
    let digits = args.get(2).cloned();
    let shape = as_geojson.call([shape].into_iter().chain(digits).collect());
    let or_null = |own| datafusion::functions::expr_fn::coalesce(vec![own, lit("null")]);
    let mut parts = vec![lit(r#"{"type": "Feature", "geometry": "#), or_null(shape)];
    if let Some(id) = id {
        parts.extend([
            lit(r#", "id": "#),
            or_null(json::udf("to_json")?.call(vec![id.value])),
        ]);
    }
    let properties = match row.is_empty() {
        true => lit("{}"),
        false => json::udf("json_properties_of")?.call(members(row)?),
    };
    parts.extend([lit(r#", "properties": "#), properties, lit("}")]);
    Ok(concat(parts))
}
