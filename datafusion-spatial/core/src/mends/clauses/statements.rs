//! The clauses of statements that define or change something.

use std::collections::HashSet;

use datafusion::common::{Result, not_impl_err, plan_err};
use datafusion::execution::SessionState;
use datafusion::sql::parser;
use datafusion::sql::sqlparser::ast::{
    AssignmentTarget, ColumnDef, ColumnOption, ConstraintCharacteristics, Ident,
    NullsDistinctOption, ObjectName, ObjectType, Statement, TableConstraint, TableFactor,
    UniqueConstraint, Update,
};

use super::expressions::widen_float;
use super::{Clauses, refuse};

/// For the statements that DataFusion parses itself.
pub fn settle_own(state: &SessionState, statement: &mut parser::Statement) -> Result<()> {
    match statement {
        parser::Statement::Explain(explain) => settle_own(state, &mut explain.statement),
        parser::Statement::CreateExternalTable(table) => settle_external(table),
        parser::Statement::CopyTo(copy) => match &copy.stored_as {
            // DataFusion would go by the extension instead.
            Some(format) if state.get_file_format_factory(format).is_none() => {
                plan_err!("COPY cannot write the format {format}")
            }
            _ => Ok(()),
        },
        _ => Ok(()),
    }
}

fn settle_external(table: &mut parser::CreateExternalTable) -> Result<()> {
    let mut options = table.columns.iter().flat_map(|column| &column.options);
    let is_key = |own: &TableConstraint| {
        matches!(
            own,
            TableConstraint::PrimaryKey(_) | TableConstraint::Unique(_)
        )
    };
    if table.constraints.iter().any(is_key)
        || options.any(|own| {
            matches!(
                own.option,
                ColumnOption::PrimaryKey(_) | ColumnOption::Unique(_)
            )
        })
    {
        return not_impl_err!(
            "an external table cannot have a PRIMARY KEY or UNIQUE, since nothing keeps its files to it; \
             leave it out, or load the rows with CREATE TABLE .. AS"
        );
    }
    table.columns.iter_mut().try_for_each(settle_column)
}

impl Clauses<'_> {
    pub(super) fn statement(&mut self, statement: &mut Statement) -> Result<()> {
        match statement {
            Statement::CreateTable(table) => {
                table.columns.iter_mut().try_for_each(settle_column)?;
                table
                    .constraints
                    .iter()
                    .try_for_each(|constraint| match constraint {
                        TableConstraint::PrimaryKey(key) => check_enforced(key.characteristics),
                        TableConstraint::Unique(key) => check_unique(key),
                        _ => Ok(()),
                    })
            }
            Statement::CreateView(view) => refuse([
                (view.or_alter, "CREATE OR ALTER VIEW"),
                (view.secure, "a SECURE view"),
                (
                    view.columns.iter().any(|own| own.data_type.is_some()),
                    "a type in a view's list of columns",
                ),
            ]),
            Statement::CreateSchema {
                with,
                options,
                default_collate_spec,
                clone,
                ..
            } => refuse([
                (with.is_some() || options.is_some(), "an option of a schema"),
                (default_collate_spec.is_some(), "COLLATE"),
                (clone.is_some(), "CLONE"),
            ]),
            Statement::CreateDatabase {
                location,
                managed_location,
                or_replace,
                clone,
                default_collation,
                ..
            } => refuse([
                (
                    location.is_some() || managed_location.is_some(),
                    "the LOCATION of a database",
                ),
                (*or_replace, "CREATE OR REPLACE DATABASE"),
                (default_collation.is_some(), "COLLATE"),
                (clone.is_some(), "CLONE"),
            ]),
            Statement::Drop {
                object_type,
                cascade,
                purge,
                temporary,
                ..
            } => refuse([
                (
                    *cascade && *object_type != ObjectType::Schema,
                    "CASCADE, which would drop the views of a table or view,",
                ),
                (*purge, "PURGE"),
                (*temporary, "DROP TEMPORARY"),
            ]),
            Statement::DropFunction(own) => refuse([(
                own.func_desc.len() > 1,
                "dropping several functions at once",
            )]),
            Statement::StartTransaction { .. }
            | Statement::Commit { .. }
            | Statement::Rollback { .. } => {
                not_impl_err!(
                    "there are no transactions: each statement takes effect by itself, and cannot be rolled back"
                )
            }
            Statement::Update(update) => self.update(update),
            _ => Ok(()),
        }
    }

    /// DataFusion reads only the last part of a target, in the case that it was written in.
    fn update(&self, update: &mut Update) -> Result<()> {
        let normal = |name: &Ident| self.names.normalize(name.clone());
        let table = match &update.table.relation {
            TableFactor::Table {
                alias: Some(alias), ..
            } => Some(normal(&alias.name)),
            TableFactor::Table { name, .. } => {
                name.0.last().and_then(|part| part.as_ident()).map(normal)
            }
            _ => None,
        };
        let mut assigned = HashSet::new();
        for assignment in &mut update.assignments {
            let AssignmentTarget::ColumnName(target) = &mut assignment.target else {
                continue;
            };
            let parts: Vec<_> = target
                .0
                .iter()
                .filter_map(|part| part.as_ident())
                .map(normal)
                .collect();
            let column = match &parts[..] {
                [column] => column,
                [own, column] if Some(own) == table.as_ref() => column,
                _ => return not_impl_err!("SET takes a whole column of the table, not {target}"),
            };
            if !assigned.insert(column.clone()) {
                return plan_err!("column '{column}' is set twice");
            }
            *target = ObjectName::from(vec![Ident::with_quote('"', column)]);
        }
        Ok(())
    }
}

fn settle_column(column: &mut ColumnDef) -> Result<()> {
    widen_float(&mut column.data_type);
    column.options.iter().try_for_each(|own| match &own.option {
        ColumnOption::PrimaryKey(key) => check_enforced(key.characteristics),
        ColumnOption::Unique(key) => check_unique(key),
        // DataFusion carries these out or refuses them, or they only describe.
        ColumnOption::Null
        | ColumnOption::NotNull
        | ColumnOption::Default(_)
        | ColumnOption::ForeignKey(_)
        | ColumnOption::Check(_)
        | ColumnOption::Comment(_)
        | ColumnOption::Tags(_) => Ok(()),
        other => not_impl_err!("{other} on column {} is not supported", column.name),
    })
}

fn check_unique(key: &UniqueConstraint) -> Result<()> {
    refuse([(
        key.nulls_distinct == NullsDistinctOption::NotDistinct,
        "NULLS NOT DISTINCT",
    )])?;
    check_enforced(key.characteristics)
}

fn check_enforced(key: Option<ConstraintCharacteristics>) -> Result<()> {
    refuse([(
        key.is_some_and(|own| own.enforced == Some(false)),
        "a key that is NOT ENFORCED",
    )])
}
