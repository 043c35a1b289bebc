//! `ST_Buffer(geom, radius => 5)`: named arguments of the spatial functions, put in their places.
//!
//! The names are PostGIS's, which `named_arguments.txt` lists with their defaults, or the manual's.

use datafusion::common::{Result, plan_err};
use datafusion::sql::sqlparser::ast::{Expr, FunctionArg, Value};
use datafusion_spatial_functions::{AGGREGATES, WINDOW_FUNCTIONS, declaration_of, scalar_udf};

use super::template::{self, argument_list, called, name_and_value, unnamed};
use super::{Context, Rewrite};

/// A line is `function name name=default ..`.
const POSTGIS: &str = include_str!("named_arguments.txt");

/// PostGIS's name for a parameter that is a whole row.
const ROW: &str = "r";

/// Each parameter's name and default.
type Signature = Vec<(&'static str, Option<&'static str>)>;

pub struct NamedArguments;

impl Rewrite for NamedArguments {
    fn name(&self) -> &'static str {
        "named_arguments"
    }

    fn expr(&self, expr: &mut Expr, context: &Context) -> Result<()> {
        let is_named = |own: &_| !matches!(own, FunctionArg::Unnamed(_));
        let (Some(function), Some(list)) = (called(expr), argument_list(expr)) else {
            return Ok(());
        };
        let signatures = match list.args.iter().any(is_named) {
            true => signatures(&function),
            false => Vec::new(),
        };
        if signatures.is_empty() {
            return Ok(());
        }
        if !list.args.iter().is_sorted_by_key(is_named) {
            return plan_err!(
                "in {function}, an argument without a name follows one that has a name"
            );
        }
        let args = list.args.iter().map(name_and_value);
        let args =
            Vec::from_iter(args.map(|(name, value)| (name.map(|own| own.value.clone()), value)));
        for signature in &signatures {
            if let Some(placed) = placed(&args, signature, context)? {
                list.args = placed.into_iter().map(unnamed).collect();
                return Ok(());
            }
        }
        let names = |own: &Signature| Vec::from_iter(own.iter().map(|own| own.0)).join(", ");
        let known = Vec::from_iter(signatures.iter().map(|own| format!("({})", names(own))));
        plan_err!(
            "these names do not fit {function}, which takes {}",
            known.join(" or ")
        )
    }
}

fn signatures(function: &str) -> Vec<Signature> {
    let lines = POSTGIS.lines().map(|line| line.split(' '));
    let postgis = lines.filter_map(|mut words| {
        let parameter = |word: &'static str| {
            word.split_once('=')
                .map_or((word, None), |own| (own.0, Some(own.1)))
        };
        (words.next() == Some(function)).then(|| words.map(parameter).collect())
    });
    let declared = scalar_udf(function).and_then(|udf| declaration_of(&udf));
    let ours = declared.into_iter().flat_map(|own| &own.overloads);
    let ours = ours.map(|own| {
        own.param_names
            .split(", ")
            .map(|name| (name, None))
            .collect()
    });
    // A setting of an aggregate or a window function has its default if it is NULL.
    let is_named = |name: &str| name.eq_ignore_ascii_case(function);
    let aggregates = AGGREGATES
        .iter()
        .filter(|own| is_named(own.name))
        .map(|own| own.settings);
    let windows = WINDOW_FUNCTIONS
        .iter()
        .filter(|own| is_named(own.name))
        .map(|own| own.settings);
    let with_settings = aggregates.chain(windows).map(|settings| {
        let settings = settings
            .iter()
            .map(|own| (own.name, own.default.map(|_| "NULL")));
        [("geom", None)].into_iter().chain(settings).collect()
    });
    postgis.chain(ours).chain(with_settings).collect()
}

/// `None` if a name is unknown or comes twice, or if a parameter that is skipped has no default.
fn placed(
    args: &[(Option<String>, Expr)],
    signature: &Signature,
    context: &Context,
) -> Result<Option<Vec<Expr>>> {
    let mut places = vec![None; signature.len()];
    for (position, (name, value)) in args.iter().enumerate() {
        let position = match name {
            Some(name) => signature
                .iter()
                .position(|own| own.0.eq_ignore_ascii_case(name)),
            None => Some(position),
        };
        match position.and_then(|own| places.get_mut(own)) {
            Some(place @ None) => *place = Some(value.clone()),
            _ => return Ok(None),
        }
    }
    // Signatures that have the same names differ in where they take a shape, or a whole row.
    let fits = |(value, (name, _)): (&Option<Expr>, &(&str, _))| match value {
        Some(Expr::Value(own)) if matches!(own.value, Value::Number(..)) => {
            !matches!(*name, "geom" | "geog" | ROW)
        }
        Some(Expr::QualifiedWildcard(..)) => *name == ROW,
        Some(Expr::Identifier(own)) if context.known.is_whole_row(own) => *name == ROW,
        _ => *name != ROW,
    };
    if !places.iter().zip(signature).all(fits) {
        return Ok(None);
    }
    while places.pop_if(|own| own.is_none()).is_some() {}
    let filled = places.into_iter().zip(signature);
    let filled =
        filled.map(|(given, (_, default))| given.map(Ok).or_else(|| default.map(template::parse)));
    filled.collect::<Option<Result<_>>>().transpose()
}
