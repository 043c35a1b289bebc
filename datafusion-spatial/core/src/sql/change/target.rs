//! The table whose rows a statement changes, and the values that it gives to its columns.

use std::sync::Arc;

use datafusion::arrow::datatypes::SchemaRef;
use datafusion::catalog::TableProvider;
use datafusion::common::{Result, ScalarValue, TableReference, not_impl_err, plan_err};
use datafusion::execution::SessionState;
use datafusion::logical_expr::{self, TableType, lit};
use datafusion::sql::planner::{IdentNormalizer, object_name_to_table_reference};
use datafusion::sql::sqlparser::ast::{
    Assignment, AssignmentTarget, Expr, FromTable, Ident, ObjectName, Statement, TableAlias,
    TableFactor, TableWithJoins,
};
use datafusion_spatial_common::change::{ADDRESS, Changeable};
use datafusion_spatial_common::columns::column_named;
use datafusion_spatial_formats::table::FileTable;

use crate::mends;
use crate::sql::rewrite::template::{self, quoted, without_parentheses};

pub struct Target {
    pub name: TableReference,
    /// What the statement calls it.
    pub alias: Ident,
    pub schema: SchemaRef,
    pub changeable: Arc<dyn Changeable>,
    table: Arc<dyn TableProvider>,
    folds_case: bool,
}

#[derive(Clone)]
pub enum Value {
    Given(Box<Expr>),
    Default,
}

impl From<&Expr> for Value {
    fn from(expr: &Expr) -> Self {
        match expr {
            Expr::Identifier(word)
                if word.quote_style.is_none() && word.value.eq_ignore_ascii_case("DEFAULT") =>
            {
                Self::Default
            }
            other => Self::Given(Box::new(other.clone())),
        }
    }
}

/// The table of that name, if there is one.
pub async fn table_named(
    state: &SessionState,
    name: &ObjectName,
) -> Result<(TableReference, Option<Arc<dyn TableProvider>>)> {
    let folds_case = state.config_options().sql_parser.enable_ident_normalization;
    let name = object_name_to_table_reference(name.clone(), folds_case)?;
    let table = state
        .schema_for_ref(name.clone())?
        .table(name.table())
        .await?;
    Ok((name, table))
}

pub fn cannot_change<T>(name: &TableReference) -> Result<T> {
    plan_err!(
        "'{name}' cannot be changed, since it is neither in memory nor a Delta table; make a copy \
         with CREATE TABLE .. AS"
    )
}

fn name_and_alias(table: &TableFactor) -> Result<(&ObjectName, Option<&Ident>)> {
    match table {
        TableFactor::Table {
            name,
            alias,
            args: None,
            sample: None,
            version: None,
            with_ordinality: false,
            ..
        } if alias.as_ref().is_none_or(|own| own.columns.is_empty()) => {
            Ok((name, alias.as_ref().map(|own| &own.name)))
        }
        _ => only_one_table(),
    }
}

fn only_one_table<T>() -> Result<T> {
    not_impl_err!("changing the rows of a join, subquery, function or sample is not supported")
}

fn lone(tables: &[TableWithJoins]) -> Result<(&ObjectName, Option<&Ident>)> {
    match tables {
        [only] if only.joins.is_empty() => name_and_alias(&only.relation),
        _ => only_one_table(),
    }
}

impl Target {
    /// `None` unless the statement changes rows, of a table that is not the host's own.
    pub async fn of(state: &SessionState, statement: &Statement) -> Result<Option<Self>> {
        let (written, alias) = match statement {
            Statement::Delete(delete) => {
                let (FromTable::WithFromKeyword(from) | FromTable::WithoutKeyword(from)) =
                    &delete.from;
                lone(from)?
            }
            Statement::Update(update) => lone(std::slice::from_ref(&update.table))?,
            Statement::Merge(merge) => name_and_alias(&merge.table)?,
            Statement::Truncate(truncate) => match &truncate.table_names[..] {
                [only] => (&only.name, None),
                _ => return not_impl_err!("TRUNCATE takes one table at a time"),
            },
            _ => return Ok(None),
        };
        let (name, Some(table)) = table_named(state, written).await? else {
            return Ok(None);
        };
        let Some(changeable) = mends::changeable(&table) else {
            return match table.is::<FileTable>() || table.table_type() == TableType::View {
                true => cannot_change(&name),
                false => Ok(None),
            };
        };
        Ok(Some(Self {
            alias: alias.cloned().unwrap_or_else(|| quoted(name.table())),
            name,
            schema: table.schema(),
            changeable,
            table,
            folds_case: state.config_options().sql_parser.enable_ident_normalization,
        }))
    }

    /// The name of the table that also has the addresses.
    pub fn stand_in(&self) -> String {
        format!("{} with addresses", self.name.table())
    }

    pub fn in_from(&self) -> Result<TableFactor> {
        let mut table = template::table(&self.stand_in())?;
        if let TableFactor::Table { alias, .. } = &mut table {
            *alias = Some(TableAlias {
                explicit: true,
                name: self.alias.clone(),
                columns: Vec::new(),
                at: None,
            });
        }
        Ok(table)
    }

    pub fn address(&self) -> Expr {
        Expr::CompoundIdentifier(vec![self.alias.clone(), quoted(ADDRESS)])
    }

    pub fn default_of(&self, column: usize) -> logical_expr::Expr {
        let default = self
            .table
            .get_column_default(self.schema.field(column).name());
        default.cloned().unwrap_or(lit(ScalarValue::Null))
    }

    pub fn normal(&self, name: &Ident) -> String {
        IdentNormalizer::new(self.folds_case).normalize(name.clone())
    }

    pub fn column(&self, name: &ObjectName) -> Result<usize> {
        let parts = Vec::from_iter(name.0.iter().filter_map(|part| part.as_ident()));
        match parts[..] {
            [column] => column_named(&self.schema, &self.normal(column)),
            [table, column] if self.normal(table) == self.normal(&self.alias) => {
                column_named(&self.schema, &self.normal(column))
            }
            _ => not_impl_err!("SET takes a whole column of the table, not {name}"),
        }
    }

    /// The columns that are set, each with its value.
    pub fn assigned(&self, assignments: &[Assignment]) -> Result<Vec<(usize, Value)>> {
        let mut pairs = Vec::new();
        for Assignment { target, value } in assignments {
            match (target, without_parentheses(value)) {
                (AssignmentTarget::ColumnName(name), _) => pairs.push((name, value)),
                (AssignmentTarget::Tuple(names), Expr::Tuple(values))
                    if names.len() == values.len() =>
                {
                    pairs.extend(names.iter().zip(values));
                }
                _ => return plan_err!("SET {target} takes a list with a value for each column"),
            }
        }
        self.values_of(pairs)
    }

    pub fn values_of<'a>(
        &self,
        pairs: impl IntoIterator<Item = (&'a ObjectName, &'a Expr)>,
    ) -> Result<Vec<(usize, Value)>> {
        let mut values = Vec::<(usize, Value)>::new();
        for (name, value) in pairs {
            let column = self.column(name)?;
            if values.iter().any(|own| own.0 == column) {
                return plan_err!("column '{}' is set twice", self.schema.field(column).name());
            }
            values.push((column, value.into()));
        }
        Ok(values)
    }
}
