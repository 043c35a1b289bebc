//! An unquoted name finds `LocationID`, if no column matches exactly and only one does in another case.

use datafusion::common::{Column, DFSchema, Result};
use datafusion::logical_expr::Expr;
use datafusion::sql::sqlparser::ast::{
    self, AssignmentTarget, ExcludeSelectItem, Ident, JoinConstraint, JoinOperator, ObjectName,
    ObjectNamePart, Select, SelectItem, Statement,
};

use super::template::quoted;
use super::{Context, Known, Rewrite, when_typed};

pub struct NameCase;

/// Gives a name the one spelling that the statement knows for it. Says whether it has several.
pub fn respell(name: &mut Ident, known: &Known) -> bool {
    let spellings = Vec::from_iter(known.spellings_of(name));
    match spellings[..] {
        _ if name.quote_style.is_some() => false,
        [] => false,
        [only] if *only == known.normal(name) => false,
        [only] if !known.is_table(name) => {
            *name = Ident {
                span: name.span,
                ..quoted(only)
            };
            false
        }
        _ => true,
    }
}

fn respell_last(name: &mut ObjectName, known: &Known) {
    if let Some(ObjectNamePart::Identifier(last)) = name.0.last_mut() {
        respell(last, known);
    }
}

impl Rewrite for NameCase {
    fn name(&self) -> &'static str {
        "name_case"
    }

    fn statement(&self, statement: &mut Statement, context: &Context) -> Result<()> {
        let respell = |name| respell_last(name, context.known);
        match statement {
            Statement::Insert(insert) => insert.columns.iter_mut().for_each(respell),
            Statement::Update(update) => {
                for assignment in &mut update.assignments {
                    if let AssignmentTarget::ColumnName(name) = &mut assignment.target {
                        respell(name);
                    }
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn select(&self, select: &mut Select, context: &Context) -> Result<()> {
        use JoinOperator::{FullOuter, Inner, Join, Left, LeftOuter, Right, RightOuter};
        let known = context.known;
        for join in select.from.iter_mut().flat_map(|own| &mut own.joins) {
            if let Join(on) | Inner(on) | Left(on) | LeftOuter(on) | Right(on) | RightOuter(on)
            | FullOuter(on) = &mut join.join_operator
                && let JoinConstraint::Using(names) = on
            {
                names.iter_mut().for_each(|own| respell_last(own, known));
            }
        }
        for item in &mut select.projection {
            let (SelectItem::Wildcard(all) | SelectItem::QualifiedWildcard(_, all)) = item else {
                continue;
            };
            let excluded = match &mut all.opt_exclude {
                Some(ExcludeSelectItem::Single(name)) => std::slice::from_mut(name),
                Some(ExcludeSelectItem::Multiple(names)) => names,
                None => &mut [],
            };
            excluded.iter_mut().for_each(|own| respell_last(own, known));
            let excepted = all.opt_except.iter_mut().flat_map(|own| {
                [&mut own.first_element]
                    .into_iter()
                    .chain(&mut own.additional_elements)
            });
            let replaced = all.opt_replace.iter_mut().flat_map(|own| &mut own.items);
            for name in excepted.chain(replaced.map(|own| &mut own.column_name)) {
                respell(name, known);
            }
        }
        Ok(())
    }

    fn expr(&self, expr: &mut ast::Expr, context: &Context) -> Result<()> {
        let parts = match expr {
            ast::Expr::Identifier(name) => std::slice::from_mut(name),
            ast::Expr::CompoundIdentifier(parts) => parts,
            _ => return Ok(()),
        };
        let mut is_open = false;
        parts
            .iter_mut()
            .for_each(|own| is_open = respell(own, context.known));
        if is_open {
            when_typed(self, expr);
        }
        Ok(())
    }

    /// Several tables spell it in their own ways, so those in scope decide.
    fn typed(&self, expr: Expr, columns: &DFSchema) -> Result<Expr> {
        let Expr::Column(wanted) = &expr else {
            return Ok(expr);
        };
        let is_of_table = |own: &Column| match (&wanted.relation, &own.relation) {
            (Some(wanted), Some(own)) => wanted.resolved_eq(own),
            (wanted, _) => wanted.is_none(),
        };
        let mut alike = columns.columns();
        alike.retain(|own| {
            is_of_table(own) && own.name.to_lowercase() == wanted.name.to_lowercase()
        });
        Ok(match &alike[..] {
            [first, others @ ..] if alike.iter().all(|own| own.name == first.name) => {
                // With a name in several tables, DataFusion decides, as it does for any name.
                let relation = if others.is_empty() {
                    &first.relation
                } else {
                    &wanted.relation
                };
                Expr::Column(Column::new(relation.clone(), &first.name))
            }
            _ => expr,
        })
    }
}
