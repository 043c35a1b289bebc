//! The names that a statement's tables have, and those that it gives and uses itself.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::ops::ControlFlow::{self, Continue};

use datafusion::arrow::datatypes::{Fields, SchemaRef};
use datafusion::common::TableReference;
use datafusion::execution::SessionState;
use datafusion::sql::parser::Statement;
use datafusion::sql::planner::IdentNormalizer;
use datafusion::sql::sqlparser::ast::{
    Expr, Ident, Query, Select, SelectItem, TableAlias, TableFactor, VisitorMut,
};
use datafusion_spatial_types::nested::children_of;

use super::catalog_calls;
use super::template::called;
use crate::mends;

#[derive(Default)]
pub struct Known {
    folds_case: bool,
    /// The spellings of the columns, their members and the aliases, by their lower case.
    spellings: HashMap<String, BTreeSet<String>>,
    /// The names and aliases of the tables.
    tables: HashSet<String>,
    /// In lower case, the last part of each name in an expression.
    mentioned: HashSet<String>,
    pub functions: BTreeSet<String>,
    /// Of the tables that it reads, and of those that its calls name.
    pub schemas: HashMap<TableReference, SchemaRef>,
    named_in_calls: Vec<TableReference>,
}

impl Known {
    /// What is wrong with a table is left for planning to report.
    pub async fn of(state: &SessionState, statement: &mut Statement) -> Self {
        let mut known = Self {
            folds_case: state.config_options().sql_parser.enable_ident_normalization,
            ..Self::default()
        };
        let _ = mends::visit(statement, &mut known);
        let read = state
            .resolve_table_references(statement)
            .unwrap_or_default();
        for name in [read, std::mem::take(&mut known.named_in_calls)].concat() {
            known.tables.insert(name.table().to_owned());
            if let Ok(schema) = state.schema_for_ref(name.clone())
                && let Ok(Some(table)) = schema.table(name.table()).await
            {
                known.add_fields(table.schema().fields());
                known.schemas.insert(name, table.schema());
            }
        }
        known
    }

    pub fn normal(&self, name: &Ident) -> String {
        IdentNormalizer::new(self.folds_case).normalize(name.clone())
    }

    pub fn mentions(&self, name: &str) -> bool {
        self.mentioned.contains(&name.to_lowercase())
    }

    pub fn is_table(&self, name: &Ident) -> bool {
        self.tables.contains(&self.normal(name))
    }

    /// Whether a name is that of a table, and of no column.
    pub fn is_whole_row(&self, name: &Ident) -> bool {
        self.is_table(name) && self.spellings_of(name).next().is_none()
    }

    /// The names of columns that differ from this one at most in their case.
    pub fn spellings_of(&self, name: &Ident) -> impl Iterator<Item = &String> {
        self.spellings
            .get(&name.value.to_lowercase())
            .into_iter()
            .flatten()
    }

    fn add(&mut self, name: String) {
        self.spellings
            .entry(name.to_lowercase())
            .or_default()
            .insert(name);
    }

    fn add_fields(&mut self, fields: &Fields) {
        let mut pending = fields.to_vec();
        while let Some(field) = pending.pop() {
            self.add(field.name().clone());
            pending.extend_from_slice(children_of(field.data_type()));
        }
    }

    fn add_alias(&mut self, alias: &TableAlias) {
        self.tables.insert(self.normal(&alias.name));
        (alias.columns.iter()).for_each(|column| self.add(self.normal(&column.name)));
    }

    fn mention(&mut self, name: &Ident) {
        self.mentioned.insert(name.value.to_lowercase());
    }
}

impl VisitorMut for Known {
    type Break = ();

    fn pre_visit_query(&mut self, query: &mut Query) -> ControlFlow<()> {
        let named = query.with.iter().flat_map(|with| &with.cte_tables);
        named.for_each(|own| self.add_alias(&own.alias));
        Continue(())
    }

    fn pre_visit_select(&mut self, select: &mut Select) -> ControlFlow<()> {
        for item in &select.projection {
            if let SelectItem::ExprWithAlias { alias, .. } = item {
                self.add(self.normal(alias));
            }
        }
        Continue(())
    }

    fn pre_visit_table_factor(&mut self, table: &mut TableFactor) -> ControlFlow<()> {
        if let Some(Some(alias)) = mends::alias_of(table) {
            self.add_alias(alias);
        }
        Continue(())
    }

    fn pre_visit_expr(&mut self, expr: &mut Expr) -> ControlFlow<()> {
        match &*expr {
            Expr::Identifier(name) => self.mention(name),
            Expr::CompoundIdentifier(parts) => parts[1..].iter().for_each(|own| self.mention(own)),
            Expr::Function(_) => {
                self.functions.extend(called(expr));
                self.named_in_calls
                    .extend(catalog_calls::column_of(expr).map(|own| own.0));
            }
            _ => {}
        }
        Continue(())
    }
}
