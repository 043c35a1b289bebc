//! Calls that give rows, as in PostgreSQL: `SELECT (ST_Dump(g)).geom`.
//!
//! Each is a function that gives a list here, so each column of its rows is an `unnest`. DataFusion
//! unnests the lists of one select list side by side, which keeps the columns of a row together.

use std::ops::ControlFlow::{self, Break, Continue};
use std::sync::Arc;

use datafusion::arrow::datatypes::{DataType, Field};
use datafusion::common::{DataFusionError, Result, plan_err};
use datafusion::execution::SessionState;
use datafusion::sql::sqlparser::ast::{
    AccessExpr, Expr, GroupByExpr, Query, Select, SelectItem, SelectItemQualifiedWildcardKind,
    Subscript, VisitMut, VisitorMut,
};
use datafusion_spatial_functions::declare::{ParamType, Returns};
use datafusion_spatial_functions::{declaration_of, scalar_udf};

use super::template::{self, called, fill, quoted, text, text_of, without_parentheses};
use super::{Context, Rewrite};

/// In a template, `$1` is the call itself, and `$2` its first argument.
struct Rows {
    names: &'static [&'static str],
    /// A list with an item for each row.
    list: &'static str,
    /// A column without a name has that of the function.
    columns: &'static [(&'static str, &'static str)],
}

const fn rows(
    names: &'static [&'static str],
    list: &'static str,
    columns: &'static [(&'static str, &'static str)],
) -> Rows {
    Rows {
        names,
        list,
        columns,
    }
}

const GEOM: (&str, &str) = ("geom", "unnest($1)");
const KEY: (&str, &str) = ("key", "unnest(json_object_keys($2))");

#[rustfmt::skip]
const SET_RETURNING: &[Rows] = &[
    rows(&["st_dump"], "$1", &[("path", "unnest(ST_DumpPaths($2, 'members'))"), GEOM]),
    rows(&["st_dumppoints"], "$1", &[("path", "unnest(ST_DumpPaths($2, 'points'))"), GEOM]),
    rows(&["st_dumpsegments"], "$1", &[("path", "unnest(ST_DumpPaths($2, 'segments'))"), GEOM]),
    rows(&["st_dumprings"], "$1", &[("path", "unnest(ST_DumpPaths($2, 'rings'))"), GEOM]),
    rows(&["st_subdivide", "generate_series", "range"], "$1", &[("", "unnest($1)")]),
    rows(&["st_squaregrid", "st_hexagongrid"], "$1",
        &[("geom", "unnest($1)['geom']"), ("i", "unnest($1)['i']"), ("j", "unnest($1)['j']")]),
    rows(&["unnest"], "$2", &[("", "$1")]),
    rows(&["explode"], "$2", &[("col", "unnest($2)")]),
    rows(&["explode_outer"], "$2", &[("col", "unnest_outer($2)")]),
    rows(&["posexplode"], "$2",
        &[("pos", "unnest(range(CAST(array_length($2) AS BIGINT)))"), ("col", "unnest($2)")]),
    rows(&["json_array_elements", "jsonb_array_elements"], "json_get_array($2)",
        &[("value", "as_json(unnest(json_get_array($2)))")]),
    rows(&["json_array_elements_text", "jsonb_array_elements_text"], "json_get_array($2)",
        &[("value", "json_as_text(unnest(json_get_array($2)))")]),
    rows(&["json_object_keys", "jsonb_object_keys"], "json_object_keys($2)", &[("", KEY.1)]),
    rows(&["json_each", "jsonb_each"], "json_object_keys($2)",
        &[KEY, ("value", "json_get_json($2, unnest(json_object_keys($2)))")]),
    rows(&["json_each_text", "jsonb_each_text"], "json_object_keys($2)",
        &[KEY, ("value", "json_as_text($2, unnest(json_object_keys($2)))")]),
];

/// In a select list these are as DataFusion has them. They give rows only in FROM.
const STOCK: [&str; 2] = ["unnest", "range"];

pub fn names() -> impl Iterator<Item = &'static str> {
    SET_RETURNING.iter().flat_map(|own| own.names).copied()
}

/// The rows of a call, or the members of its one record.
pub struct Columns {
    pub function: String,
    pub columns: Vec<(String, Expr)>,
    /// `None` for a record.
    pub list: Option<Expr>,
}

impl Columns {
    pub fn of(call: &Expr) -> Result<Option<Self>> {
        let Some(function) = called(call) else {
            return Ok(None);
        };
        let Some(rows) = SET_RETURNING
            .iter()
            .find(|own| own.names.contains(&&*function))
        else {
            return Self::of_record(function, call);
        };
        let args = [vec![call.clone()], template::arguments(call)].concat();
        if args.len() == 1 {
            return plan_err!("{function} needs an argument");
        }
        let columns = rows.columns.iter().map(|&(name, sql)| {
            let name = if name.is_empty() { &function } else { name };
            Ok((name.to_owned(), fill(sql, &args)?))
        });
        let (columns, list) = (
            columns.collect::<Result<_>>()?,
            Some(fill(rows.list, &args)?),
        );
        Ok(Some(Self {
            function,
            columns,
            list,
        }))
    }

    fn of_record(function: String, call: &Expr) -> Result<Option<Self>> {
        let declared = scalar_udf(&function).and_then(|udf| declaration_of(&udf));
        let shape = Arc::new(Field::new("", DataType::BinaryView, true));
        let DataType::Struct(members) = (match declared.map(|own| own.overloads[0].returns) {
            Some(Returns::Nested { data_type, .. }) => data_type(shape),
            Some(Returns::Plain { data_type, .. }) => data_type(),
            _ => return Ok(None),
        }) else {
            return Ok(None);
        };
        let columns = members.iter().map(|own| {
            Ok((
                own.name().clone(),
                fill("($1)[$2]", &[call.clone(), text(own.name())])?,
            ))
        });
        let columns = columns.collect::<Result<_>>()?;
        Ok(Some(Self {
            function,
            columns,
            list: None,
        }))
    }

    /// Unless it is one of those that give rows only in FROM, or the host has another by its name.
    fn in_select_list(call: &Expr, state: &SessionState) -> Result<Option<Self>> {
        let is_hosts = |name: &String| {
            let host = state.scalar_functions().get(name);
            name.contains("explode") && host.is_some()
        };
        match called(call) {
            Some(name) if STOCK.contains(&&*name) || is_hosts(&name) => Ok(None),
            _ => Ok(Self::of(call)?.filter(|own| own.list.is_some())),
        }
    }

    /// One column as itself, and several as a struct.
    fn into_value(mut self) -> Result<Expr> {
        if self.columns.len() == 1 {
            return Ok(self.columns.remove(0).1);
        }
        let members = self.columns.into_iter();
        template::call(
            "named_struct",
            members.flat_map(|(name, value)| [text(name), value]),
        )
    }
}

pub struct SetReturning;

impl Rewrite for SetReturning {
    fn name(&self) -> &'static str {
        "set_returning"
    }

    fn select(&self, select: &mut Select, context: &Context) -> Result<()> {
        let mut items = Vec::new();
        for item in std::mem::take(&mut select.projection) {
            items.extend(named_items(item, context)?);
        }
        select.projection = items;
        let mut calls = Calls {
            context,
            subqueries: 0,
            wants_list: vec![false],
            aggregates: 0,
        };
        let mut visited = select.projection.visit(&mut calls);
        if let (Continue(()), GroupByExpr::Expressions(keys, _)) = (&visited, &mut select.group_by)
        {
            visited = keys.visit(&mut calls);
        }
        visited.break_value().map_or(Ok(()), Err)
    }
}

/// Expands `(f(x)).*`, and gives a call the name that it has in PostgreSQL.
pub fn named_items(item: SelectItem, context: &Context) -> Result<Vec<SelectItem>> {
    let named = |(name, expr): (String, Expr)| SelectItem::ExprWithAlias {
        expr,
        alias: quoted(&name),
    };
    let columns = match &item {
        SelectItem::QualifiedWildcard(SelectItemQualifiedWildcardKind::Expr(record), _) => {
            match Columns::of(without_parentheses(record))? {
                Some(found) => found.columns,
                None => return plan_err!("{record}.* is known only for a call; name the members"),
            }
        }
        SelectItem::UnnamedExpr(expr) => match name_of(expr, context)? {
            Some(name) => vec![(name, expr.clone())],
            None => return Ok(vec![item]),
        },
        _ => return Ok(vec![item]),
    };
    Ok(columns.into_iter().map(named).collect())
}

fn name_of(expr: &Expr, context: &Context) -> Result<Option<String>> {
    Ok(match without_parentheses(expr) {
        Expr::CompoundFieldAccess { root, access_chain }
            if called(without_parentheses(root)).is_some() =>
        {
            access_chain
                .iter()
                .rev()
                .find_map(|own| member(own, context))
        }
        call => Columns::in_select_list(call, context.state)?.map(|own| match &own.columns[..] {
            [(name, _)] if name == "col" => name.clone(),
            _ => own.function,
        }),
    })
}

fn member(access: &AccessExpr, context: &Context) -> Option<String> {
    match access {
        AccessExpr::Dot(Expr::Identifier(name)) => Some(context.known.normal(name)),
        AccessExpr::Subscript(Subscript::Index { index }) => text_of(index).map(str::to_owned),
        _ => None,
    }
}

/// Goes through a select list, from the outside in.
struct Calls<'a> {
    context: &'a Context<'a>,
    /// Each has its own turn.
    subqueries: usize,
    /// For each expression around the current one, whether it takes its operands as lists.
    wants_list: Vec<bool>,
    /// How many of those expressions are aggregates.
    aggregates: usize,
}

impl Calls<'_> {
    fn expand(&self, expr: &mut Expr) -> Result<()> {
        let state = self.context.state;
        if let Expr::CompoundFieldAccess { root, access_chain } = expr
            && let Some(name) = access_chain
                .first()
                .and_then(|own| member(own, self.context))
            && let Some(found) = Columns::in_select_list(without_parentheses(root), state)?
        {
            let names = Vec::from_iter(found.columns.iter().map(|own| own.0.as_str())).join(", ");
            let Some((_, column)) = found.columns.into_iter().find(|own| own.0 == name) else {
                return plan_err!("{} gives no column {name}, but {names}", found.function);
            };
            if self.aggregates > 0 {
                return plan_err!(
                    "an aggregate cannot take the rows of {}; call it in FROM",
                    found.function
                );
            }
            **root = column;
            access_chain.remove(0);
            if access_chain.is_empty() {
                *expr = template::take(root);
            }
        } else if self.wants_list.last() != Some(&true)
            && let Some(found) = Columns::in_select_list(expr, state)?
        {
            *expr = found.into_value()?;
        }
        Ok(())
    }

    /// Those that also take lists, such as ST_Union, may be plain functions.
    fn is_aggregate(&self, expr: &Expr) -> bool {
        let aggregates = self.context.state.aggregate_functions();
        called(expr).is_some_and(|own| aggregates.contains_key(&own) && scalar_udf(&own).is_none())
    }

    fn takes_lists(&self, expr: &Expr) -> bool {
        const TAKE_LISTS: [&str; 12] = [
            "unnest",
            "unnest_outer",
            "explode",
            "explode_outer",
            "posexplode",
            "cardinality",
            "size",
            "flatten",
            "empty",
            "slice",
            "generate_subscripts",
            "arrow_typeof",
        ];
        let name = match expr {
            Expr::CompoundFieldAccess { .. } | Expr::AnyOp { .. } | Expr::AllOp { .. } => {
                return true;
            }
            Expr::Nested(_) => return self.wants_list.last() == Some(&true),
            call => called(call).unwrap_or_default(),
        };
        let declared = scalar_udf(&name).and_then(|udf| declaration_of(&udf));
        let mut params = declared
            .iter()
            .flat_map(|own| &own.overloads)
            .flat_map(|own| own.params);
        TAKE_LISTS.contains(&&*name)
            || name.starts_with("array_") && name != "array_agg"
            || name.starts_with("list_")
            || self.context.state.higher_order_functions().contains_key(&name)
            // ST_Union(list) takes one, and ST_Union(a, b) two shapes.
            || params.any(|own| matches!(own.sql_type, ParamType::ShapeList(_)))
                && (name.starts_with("st_makepolygon") || template::arguments(expr).len() == 1)
    }
}

impl VisitorMut for Calls<'_> {
    type Break = DataFusionError;

    fn pre_visit_query(&mut self, _: &mut Query) -> ControlFlow<DataFusionError> {
        self.subqueries += 1;
        Continue(())
    }

    fn post_visit_query(&mut self, _: &mut Query) -> ControlFlow<DataFusionError> {
        self.subqueries -= 1;
        Continue(())
    }

    fn pre_visit_expr(&mut self, expr: &mut Expr) -> ControlFlow<DataFusionError> {
        if self.subqueries == 0 {
            self.expand(expr).map_or_else(Break, Continue)?;
            self.wants_list.push(self.takes_lists(expr));
            self.aggregates += usize::from(self.is_aggregate(expr));
        }
        Continue(())
    }

    fn post_visit_expr(&mut self, expr: &mut Expr) -> ControlFlow<DataFusionError> {
        if self.subqueries == 0 {
            self.wants_list.pop();
            self.aggregates -= usize::from(self.is_aggregate(expr));
        }
        Continue(())
    }
}
