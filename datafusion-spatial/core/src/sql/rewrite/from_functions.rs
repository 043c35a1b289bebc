//! Any function in FROM.
//!
//! A call becomes a subquery that has only a select list. One that names columns is then put in
//! parentheses with all that comes before it, for [`lateral`](super::lateral) to plan.

use std::ops::ControlFlow::{self, Break, Continue};

use datafusion::common::{Result, not_impl_err, plan_err};
use datafusion::sql::sqlparser::ast::{
    Expr, FunctionArg, Ident, Join, JoinConstraint, JoinOperator, ObjectName, Query, Select,
    SelectFlavor, SelectItem, TableAlias, TableAliasColumnDef, TableFactor, TableWithJoins, Value,
    Visit, Visitor, WildcardAdditionalOptions,
};

use super::set_returning::Columns;
use super::template::{self, fill, quoted, unnamed};
use super::{Context, Rewrite, lateral};

pub struct FromFunctions;

impl Rewrite for FromFunctions {
    fn name(&self) -> &'static str {
        "from_functions"
    }

    fn select(&self, select: &mut Select, context: &Context) -> Result<()> {
        if select.flavor == SelectFlavor::FromFirstNoSelect {
            select.projection = vec![SelectItem::Wildcard(WildcardAdditionalOptions::default())];
            select.flavor = SelectFlavor::Standard;
        }
        join_lateral_views(select)?;
        let is_star = |item: &SelectItem| {
            matches!(
                item,
                SelectItem::Wildcard(_) | SelectItem::QualifiedWildcard(..)
            )
        };
        let from = From {
            context,
            has_star: select.projection.iter().any(is_star),
        };
        select.from = from.rewritten(std::mem::take(&mut select.from))?;
        Ok(())
    }
}

/// Spark's `LATERAL VIEW explode(list) v AS item`.
fn join_lateral_views(select: &mut Select) -> Result<()> {
    for mut view in std::mem::take(&mut select.lateral_views) {
        let args = template::argument_list(&mut view.lateral_view).map(|own| own.args.clone());
        let (Expr::Function(call), Some(args), Some(last)) =
            (view.lateral_view, args, select.from.last_mut())
        else {
            return plan_err!("LATERAL VIEW takes a call, and follows a table");
        };
        let alias = alias(
            Ident::new(view.lateral_view_name.to_string()),
            view.lateral_col_alias,
        );
        let relation = TableFactor::Function {
            lateral: true,
            name: call.name,
            args,
            with_ordinality: false,
            alias: Some(alias),
        };
        let join_operator = match view.outer {
            true => JoinOperator::Left(JoinConstraint::On(Expr::value(Value::Boolean(true)))),
            false => JoinOperator::CrossJoin(JoinConstraint::None),
        };
        last.joins.push(Join {
            relation,
            global: false,
            join_operator,
        });
    }
    Ok(())
}

struct From<'a> {
    context: &'a Context<'a>,
    /// Whether the select list has a `*`.
    has_star: bool,
}

impl From<'_> {
    fn rewritten(&self, items: Vec<TableWithJoins>) -> Result<Vec<TableWithJoins>> {
        let mut done = Vec::new();
        for TableWithJoins {
            mut relation,
            joins,
        } in items
        {
            // What comes before a comma must stay out of a join that keeps the rows after it.
            let keeps_right = |join: &Join| {
                use JoinOperator::{FullOuter, Right, RightOuter};
                matches!(join.join_operator, Right(_) | RightOuter(_) | FullOuter(_))
            };
            let may_fold = !joins.iter().any(keeps_right);
            let is_lateral = self.table(&mut relation)?;
            let mut item = match cross_joined(&mut done, is_lateral) {
                Some(before) => expanded(before, cross_join(relation)),
                None => alone(relation),
            };
            for mut join in joins {
                if self.table(&mut join.relation)? {
                    if let Some(mut before) = cross_joined(&mut done, may_fold) {
                        before.joins.push(cross_join(nested(item)));
                        item = before;
                    }
                    item = expanded(item, join);
                } else {
                    item.joins.push(join);
                }
            }
            done.push(item);
        }
        // With nothing before it, a call can only name the columns of an outer query.
        for item in &mut done {
            if let TableFactor::Derived {
                lateral, subquery, ..
            } = &mut item.relation
            {
                *lateral &= lateral::select_list(subquery).is_none();
            }
        }
        Ok(done)
    }

    /// Says whether it is now a select list over the columns before it.
    fn table(&self, table: &mut TableFactor) -> Result<bool> {
        match table {
            TableFactor::NestedJoin {
                table_with_joins, ..
            } => {
                let inner = self.rewritten(vec![table_with_joins.as_ref().clone()])?;
                (inner.into_iter()).for_each(|own| **table_with_joins = own);
                return Ok(false);
            }
            TableFactor::Derived {
                lateral, subquery, ..
            } => {
                return Ok(*lateral && lateral::select_list(subquery).is_some());
            }
            _ => {}
        }
        let Some(call) = Call::of(table)? else {
            return Ok(false);
        };
        let (state, name) = (self.context.state, call.name.to_ascii_lowercase());
        let is_table_function = |name: &String| state.table_functions().contains_key(name);
        let is_stock = match name.as_str() {
            "generate_series" | "range" => !names_columns(&call.args, true),
            _ if is_table_function(&name) => !state.scalar_functions().contains_key(&name),
            _ => is_table_function(&call.name),
        };
        if is_stock {
            self.name_series(table, &call);
            return Ok(false);
        }
        let is_explicit = matches!(table, TableFactor::Function { .. });
        let lateral = names_columns(&call.args, is_explicit);
        *table = self.subquery(call, lateral)?;
        Ok(lateral)
    }

    /// DataFusion calls the column of a series `value`, and PostgreSQL by the alias or the function.
    fn name_series(&self, table: &mut TableFactor, call: &Call) {
        let (TableFactor::Table {
            name, alias: own, ..
        }
        | TableFactor::Function {
            name, alias: own, ..
        }) = table
        else {
            return;
        };
        let function = call.name.to_ascii_lowercase();
        if !is_series(&function) {
            return;
        }
        *name = ObjectName::from(vec![Ident::new(&function)]);
        let known = self.context.known;
        let table = own
            .as_ref()
            .map_or(Ident::new(&function), |own| own.name.clone());
        let mut names = [table.clone(), Ident::new(function)].into_iter();
        if own.as_ref().is_none_or(|own| own.columns.is_empty())
            && !known.mentions("value")
            && let Some(column) = names.find(|own| known.mentions(&own.value))
        {
            let ordinality = call.is_numbered.then(|| Ident::new("ordinality"));
            *own = Some(alias(
                table,
                [column].into_iter().chain(ordinality).collect(),
            ));
        }
    }

    fn subquery(&self, call: Call, lateral: bool) -> Result<TableFactor> {
        let (known, function) = (self.context.known, call.name.to_ascii_lowercase());
        let calls = match function.as_str() {
            "unnest" => Vec::from_iter(call.args.iter().map(|own| vec![own.clone()])),
            _ => vec![call.args],
        };
        let (mut columns, mut lengths) = (Vec::new(), Vec::new());
        for args in calls {
            let mut expr = template::parse("f()")?;
            if let Expr::Function(own) = &mut expr {
                own.name = ObjectName::from(vec![Ident::new(&function)]);
            }
            (template::argument_list(&mut expr).into_iter())
                .for_each(|own| own.args = args.clone());
            match Columns::of(&expr)? {
                Some(found) => {
                    columns.extend(found.columns);
                    lengths.extend(
                        found
                            .list
                            .map(|own| fill("array_length($1)", &[own]))
                            .transpose()?,
                    );
                }
                None => columns.push((function.clone(), expr)),
            }
        }
        let given = call
            .alias
            .unwrap_or_else(|| alias(Ident::new(&function), Vec::new()));
        let mut columns = Vec::from_iter(
            columns
                .into_iter()
                .map(|(name, expr)| (quoted(&name), expr)),
        );
        match &mut columns[..] {
            // The one column of a function goes by the alias, unless the query uses its own name.
            [(name, _)] => {
                let keeps_value = is_series(&function) && known.mentions("value");
                let has_own_name =
                    matches!(&*name.value, "value" | "col") && !known.mentions(&given.name.value);
                if keeps_value {
                    *name = quoted("value");
                } else if !has_own_name && !known.mentions(&name.value) {
                    *name = given.name.clone();
                }
            }
            // DataFusion would compute the paths even if nothing used them.
            [(first, _), _] if first.value == "path" => {
                let is_used = known.mentions("path") || known.mentions(&given.name.value);
                if !(is_used || self.has_star || !given.columns.is_empty()) {
                    columns.remove(0);
                }
            }
            _ => {}
        }
        if call.is_numbered {
            let ordinal = match lengths.is_empty() {
                true => template::parse("1")?,
                false => {
                    let most = template::call("greatest", lengths)?;
                    fill("unnest(generate_series(1, CAST($1 AS BIGINT)))", &[most])?
                }
            };
            columns.push((quoted("ordinality"), ordinal));
        }
        if given.columns.len() > columns.len() {
            return plan_err!(
                "{function} gives {} columns, but {given} names more",
                columns.len()
            );
        }
        for (column, name) in columns.iter_mut().zip(given.columns) {
            column.0 = name.name;
        }
        let items = columns
            .into_iter()
            .map(|(alias, expr)| SelectItem::ExprWithAlias { expr, alias });
        Ok(TableFactor::Derived {
            lateral,
            subquery: template::query("SELECT 1", |select| select.projection = items.collect())?,
            alias: Some(alias(given.name, Vec::new())),
            sample: None,
        })
    }
}

fn is_series(function: &str) -> bool {
    matches!(function, "generate_series" | "range")
}

struct Call {
    name: String,
    args: Vec<FunctionArg>,
    is_numbered: bool,
    alias: Option<TableAlias>,
}

impl Call {
    fn of(table: &TableFactor) -> Result<Option<Self>> {
        let last = |name: &ObjectName| {
            name.0
                .last()
                .and_then(|own| Some(own.as_ident()?.value.clone()))
        };
        let (name, args, is_numbered, alias) = match table {
            TableFactor::Table {
                sample: Some(_), ..
            } => return Ok(None),
            TableFactor::Table {
                name,
                args: Some(args),
                with_ordinality,
                alias,
                ..
            } => (last(name), args.args.clone(), *with_ordinality, alias),
            TableFactor::Function {
                name,
                args,
                with_ordinality,
                alias,
                ..
            } => (last(name), args.clone(), *with_ordinality, alias),
            TableFactor::UNNEST {
                with_offset: true, ..
            } => {
                return not_impl_err!("WITH OFFSET is not supported; use WITH ORDINALITY");
            }
            TableFactor::UNNEST {
                array_exprs,
                with_ordinality,
                alias,
                ..
            } => {
                let args = array_exprs.iter().cloned().map(unnamed).collect();
                (Some("unnest".to_owned()), args, *with_ordinality, alias)
            }
            _ => return Ok(None),
        };
        let alias = alias.clone();
        Ok(name.map(|name| Self {
            name,
            args,
            is_numbered,
            alias,
        }))
    }
}

/// A subquery usually names only its own columns, so it counts only if `counts_subqueries`.
fn names_columns(args: &Vec<FunctionArg>, counts_subqueries: bool) -> bool {
    struct Search {
        counts_subqueries: bool,
        depth: usize,
    }

    impl Visitor for Search {
        type Break = ();

        fn pre_visit_query(&mut self, _: &Query) -> ControlFlow<()> {
            self.depth += 1;
            if self.counts_subqueries {
                Break(())
            } else {
                Continue(())
            }
        }

        fn post_visit_query(&mut self, _: &Query) -> ControlFlow<()> {
            self.depth -= 1;
            Continue(())
        }

        fn pre_visit_expr(&mut self, expr: &Expr) -> ControlFlow<()> {
            match expr {
                Expr::Identifier(_) | Expr::CompoundIdentifier(_) if self.depth == 0 => Break(()),
                _ => Continue(()),
            }
        }
    }
    args.visit(&mut Search {
        counts_subqueries,
        depth: 0,
    })
    .is_break()
}

fn alias(name: Ident, columns: Vec<Ident>) -> TableAlias {
    let columns = columns.into_iter().map(|name| TableAliasColumnDef {
        name,
        data_type: None,
    });
    TableAlias {
        explicit: true,
        name,
        columns: columns.collect(),
        at: None,
    }
}

/// Takes all items as one, if they are wanted and there are any.
fn cross_joined(items: &mut Vec<TableWithJoins>, is_wanted: bool) -> Option<TableWithJoins> {
    let mut items = is_wanted.then(|| std::mem::take(items))?.into_iter();
    let mut all = items.next()?;
    all.joins.extend(items.map(nested).map(cross_join));
    Some(all)
}

fn expanded(before: TableWithJoins, join: Join) -> TableWithJoins {
    alone(nested(TableWithJoins {
        relation: nested(before),
        joins: vec![join],
    }))
}

fn alone(relation: TableFactor) -> TableWithJoins {
    TableWithJoins {
        relation,
        joins: Vec::new(),
    }
}

fn nested(item: TableWithJoins) -> TableFactor {
    match item.joins.is_empty() {
        true => item.relation,
        false => TableFactor::NestedJoin {
            table_with_joins: Box::new(item),
            alias: None,
        },
    }
}

fn cross_join(relation: TableFactor) -> Join {
    let join_operator = JoinOperator::CrossJoin(JoinConstraint::None);
    Join {
        relation,
        global: false,
        join_operator,
    }
}
