//! Functions of other engines that are a short expression here. One of the session's own wins.

use std::ops::ControlFlow;

use datafusion::common::{Result, plan_err};
use datafusion::sql::sqlparser::ast::{
    Expr, Function, FunctionArguments, Select, SelectItem, visit_expressions_mut,
};

use super::template::{
    self, argument_list, arguments, called, fill, filled, quoted, text, text_of,
};
use super::{Context, Rewrite, date_diff, format_call};

/// Names, the number of arguments, and what the call stands for.
pub type Macro = (&'static [&'static str], usize, &'static str);

#[rustfmt::skip]
const MACROS: &[Macro] = &[
    (&["year"], 1, "date_part('year', $1)"),
    (&["quarter"], 1, "date_part('quarter', $1)"),
    (&["month"], 1, "date_part('month', $1)"),
    (&["week", "weekofyear"], 1, "date_part('week', $1)"),
    (&["day", "dayofmonth"], 1, "date_part('day', $1)"),
    (&["dayofyear"], 1, "date_part('doy', $1)"),
    (&["dayofweek"], 1, "date_part('dow', $1) + 1"),
    (&["isodow"], 1, "(date_part('dow', $1) + 6) % 7 + 1"),
    (&["dayname"], 1, "to_char($1, '%A')"),
    (&["epoch"], 1, "date_part('epoch', $1)"),
    (&["unix_timestamp"], 1, "to_unixtime($1)"),
    (&["strftime"], 2, "to_char($1, $2)"),
    (&["strptime"], 2, "to_timestamp($1, $2)"),
    (&["max_by"], 2, "first_value($1 ORDER BY $2 DESC) FILTER (WHERE $2 IS NOT NULL)"),
    (&["min_by"], 2, "first_value($1 ORDER BY $2) FILTER (WHERE $2 IS NOT NULL)"),
    (&["arg_max", "argmax"], 2, "first_value($1 ORDER BY $2 DESC) FILTER (WHERE $1 IS NOT NULL AND $2 IS NOT NULL)"),
    (&["arg_min", "argmin"], 2, "first_value($1 ORDER BY $2) FILTER (WHERE $1 IS NOT NULL AND $2 IS NOT NULL)"),
    (&["count_if"], 1, "count(CASE WHEN $1 THEN 1 END)"),
    (&["first"], 1, "first_value($1)"),
    (&["last"], 1, "last_value($1)"),
    // array_agg keeps spatial types and the order of a subquery.
    (&["list"], 1, "array_agg($1)"),
    (&["collect_list"], 1, "coalesce(array_compact(array_agg($1)), [])"),
    (&["collect_set"], 1, "coalesce(array_distinct(array_compact(array_agg($1))), [])"),
    (&["postgis_version"], 0, concat!("'3.6 datafusion-spatial=", env!("CARGO_PKG_VERSION"), "'")),
    (&["postgis_lib_version", "postgis_scripts_installed", "postgis_scripts_released"], 0, "'3.6.0'"),
    (&["postgis_full_version"], 0,
        concat!("'POSTGIS=\"3.6.0\" DATAFUSION_SPATIAL=\"", env!("CARGO_PKG_VERSION"), "\"'")),
    (&["postgis_geos_version", "postgis_proj_version"], 0, "CAST(NULL AS TEXT)"),
];

/// Those whose arguments decide what they stand for.
const COMPUTED: [&str; 6] = [
    "datediff",
    "date_diff",
    "timestampdiff",
    "dateadd",
    "timestampadd",
    "format",
];

fn all() -> impl Iterator<Item = &'static Macro> {
    #[cfg(feature = "dialects")]
    return MACROS.iter().chain(super::json::MACROS);
    #[cfg(not(feature = "dialects"))]
    MACROS.iter()
}

/// Every name that a call may have, besides those of the session's functions.
pub fn names() -> impl Iterator<Item = &'static str> {
    let names = all().flat_map(|own| own.0).chain(&COMPUTED);
    #[cfg(feature = "dialects")]
    let names = names.chain(&super::json::BUILDERS);
    names.copied()
}

pub struct Macros;

impl Rewrite for Macros {
    fn name(&self) -> &'static str {
        "macros"
    }

    /// What a call stands for would be a long name for its column.
    fn select(&self, select: &mut Select, context: &Context) -> Result<()> {
        for item in &mut select.projection {
            if let SelectItem::UnnamedExpr(expr) = item
                && let Some(name) = called(expr)
                && names().any(|own| own == name)
                && (!context.has_function(&name) || COMPUTED.contains(&&*name))
            {
                let (expr, alias) = (template::take(expr), quoted(&name));
                *item = SelectItem::ExprWithAlias { expr, alias };
            }
        }
        Ok(())
    }

    fn expr(&self, expr: &mut Expr, context: &Context) -> Result<()> {
        let Some(name) = called(expr).filter(|name| names().any(|own| own == name)) else {
            return Ok(());
        };
        let mut args = arguments(expr);
        let computed = match (name.as_str(), &args[..]) {
            ("datediff" | "date_diff" | "timestampdiff", [_, _, _]) => {
                Some(date_diff::difference(&args)?)
            }
            ("dateadd" | "timestampadd", [_, _, _]) => Some(date_diff::sum(&args)?),
            _ if context.has_function(&name) => return Ok(()),
            ("format", [pattern, values @ ..]) => Some(format_call::formatted(pattern, values)?),
            _ => None,
        };
        let mut named = all().filter(|own| own.0.contains(&&*name)).peekable();
        let template = match (computed, named.peek().copied()) {
            (Some(computed), _) => {
                *expr = computed;
                return Ok(());
            }
            (None, None) => return Ok(()),
            (None, Some(first)) => match named.find(|own| own.1 == args.len()) {
                Some(own) => template::parse(own.2)?,
                None => return plan_err!("{name} takes {} arguments, not {}", first.1, args.len()),
            },
        };
        if matches!(&*name, "strftime" | "strptime") {
            as_chrono_pattern(&mut args);
        }
        if let Expr::Function(call) = expr {
            *expr = with_clauses_of(call, template, &args, context)?;
        }
        Ok(())
    }
}

/// DuckDB takes the pattern first or last, and has other letters for parts of a second.
fn as_chrono_pattern(args: &mut [Expr]) {
    if text_of(&args[0]).is_some_and(|own| own.contains('%')) {
        args.reverse();
    }
    if let Some(pattern) = text_of(&args[1]) {
        let parts = pattern
            .split("%%")
            .map(|own| own.replace("%f", "%6f").replace("%g", "%3f"));
        args[1] = text(Vec::from_iter(parts).join("%%"));
    }
}

/// The filled template, whose aggregate has the DISTINCT, ORDER BY, FILTER and OVER of the call.
fn with_clauses_of(
    call: &Function,
    mut template: Expr,
    args: &[Expr],
    context: &Context,
) -> Result<Expr> {
    let (distinct, order) = match &call.args {
        FunctionArguments::List(list) => (list.duplicate_treatment, &list.clauses[..]),
        _ => (None, &[][..]),
    };
    // The user's clauses may hold parameters of their own, so they are added to a filled call.
    let mut aggregate = None;
    let _ = visit_expressions_mut(&mut template, |own| {
        if called(own).is_some_and(|name| context.state.aggregate_functions().contains_key(&name)) {
            let place = template::parse(&format!("${}", args.len() + 1));
            aggregate = place.ok().map(|place| std::mem::replace(own, place));
        }
        ControlFlow::<()>::Continue(())
    });
    let Some(mut aggregate) = aggregate.map(|own| filled(own, args)) else {
        if distinct.is_some() || !order.is_empty() || call.filter.is_some() || call.over.is_some() {
            return plan_err!(
                "{} is no aggregate, so it takes no DISTINCT, ORDER BY, FILTER or OVER",
                call.name
            );
        }
        return Ok(filled(template, args));
    };
    if let Some(list) = argument_list(&mut aggregate) {
        list.duplicate_treatment = distinct;
        list.clauses.extend_from_slice(order);
    }
    if let Expr::Function(own) = &mut aggregate {
        (own.over, own.null_treatment) = (call.over.clone(), call.null_treatment);
        own.filter = match (own.filter.take(), call.filter.clone()) {
            (Some(ours), Some(given)) => Some(Box::new(fill("$1 AND $2", &[*ours, *given])?)),
            (ours, given) => ours.or(given),
        };
    }
    Ok(filled(template, &[args, &[aggregate]].concat()))
}
