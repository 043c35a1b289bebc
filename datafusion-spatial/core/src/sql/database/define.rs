//! The statements that give or take a name, in a session with a database.

use std::sync::Arc;

use datafusion::arrow::datatypes::Schema;
use datafusion::common::{Result, internal_datafusion_err, not_impl_err, plan_err};
use datafusion::dataframe::DataFrame;
use datafusion::datasource::empty::EmptyTable;
use datafusion::logical_expr::{
    CreateExternalTable, CreateMemoryTable, DdlStatement, LogicalPlan, TableType,
};
use datafusion::prelude::SessionContext;
use datafusion::sql::parser;
use datafusion::sql::sqlparser::ast::{self, ColumnDef, SetExpr};
use datafusion_spatial_lake::Origin;
use datafusion_spatial_lake::database::{Entry, Record, StoredSql, is_derived};
use datafusion_spatial_lake::delta::{Clauses, IfExists};
use datafusion_spatial_lake::sql as lake;

use super::catalog::scratch;
use super::open::table_type;
use super::{Database, Name, external, table};
use crate::sql::parse::{Parsed, Statement};
use crate::sql::plan::{Plan, no_rows, plan_for_session};
use crate::sql::secrets::has_url_secret;
use crate::sql::tables::names_read;
use crate::sql::tables::views::{self, resolved};

/// A statement that is planned as for a session without a database, and is then carried out in one.
#[derive(Debug, Clone)]
pub struct Definition {
    pub plan: Plan,
    database: Arc<Database>,
    declared: Declared,
}

/// What the statement says, and its plan has lost.
#[derive(Debug, Clone, Default)]
struct Declared {
    is_temporary: bool,
    if_not_exists: bool,
    columns: Vec<ColumnDef>,
    clauses: Clauses,
    external: Option<parser::CreateExternalTable>,
    /// Of a view.
    text: String,
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Table,
    ExternalTable,
    View,
}

impl Declared {
    /// Leaves a statement that any session can plan.
    fn take_from(parsed: &mut Parsed) -> Result<Self> {
        let mut declared = Self::default();
        if let Parsed::Managed(managed, _) = parsed {
            declared.clauses = managed.clauses.clone();
            *parsed = Parsed::Stock(Arc::new(managed.table.clone()));
        }
        match parsed {
            Parsed::Stock(statement) => declared.note(statement),
            Parsed::View(statement, text) => {
                declared.note(statement);
                declared.text.clone_from(text);
            }
            Parsed::Lake(statement, text) => match statement.as_ref() {
                lake::Statement::CreateTableAs { table, .. } => declared.note(table),
                other if other.is_stored() => refuse_secrets(text)?,
                _ => {}
            },
            _ => {}
        }
        Ok(declared)
    }

    fn note(&mut self, statement: &parser::Statement) {
        match statement {
            parser::Statement::CreateExternalTable(table) => {
                self.is_temporary = table.temporary;
                self.external = Some(table.clone());
            }
            parser::Statement::Statement(inner) => match inner.as_ref() {
                ast::Statement::CreateTable(table) => {
                    self.is_temporary = table.temporary;
                    self.columns.clone_from(&table.columns);
                }
                ast::Statement::CreateView(view) => {
                    (self.is_temporary, self.if_not_exists) = (view.temporary, view.if_not_exists);
                }
                ast::Statement::Query(query) => {
                    self.is_temporary = matches!(query.body.as_ref(), SetExpr::Select(select)
                        if select.into.as_ref().is_some_and(|own| own.temporary));
                }
                _ => {}
            },
            _ => {}
        }
    }
}

impl Database {
    pub(in crate::sql) async fn plan(
        self: Arc<Self>,
        ctx: &SessionContext,
        mut statement: Statement,
    ) -> Result<Plan> {
        self.begin_turn(ctx, None).await?;
        if self.known().record.has_unnamed_folders() {
            self.sweep(ctx).await;
        }
        let declared = Declared::take_from(&mut statement.0)?;
        let plan = plan_for_session(ctx, statement).await?;
        Ok(match plan.logical_plan() {
            Some(LogicalPlan::Ddl(_)) => Plan::in_database(Definition {
                plan,
                database: self,
                declared,
            }),
            _ => plan,
        })
    }

    pub(in crate::sql) async fn rename(&self, from: &Name, to: &Name) -> Result<()> {
        if *to.catalog != *self.catalog {
            return plan_err!("'{}' cannot move to another catalog", from.table);
        }
        let opened = self.known().opened.get(from).cloned();
        self.change(|record| {
            let Some(entry) = record.entries(&from.schema)?.remove(&*from.table) else {
                return plan_err!("table '{}' not found", from.table);
            };
            admits(record, to, Kind::Table, IfExists::Fail)?;
            (record.entries(&to.schema)?).insert(to.table.to_string(), entry);
            Ok(())
        })
        .await?;
        // An external table may have been opened with a secret, which the record lacks.
        (self.known().opened).extend(opened.map(|own| (to.clone(), own)));
        Ok(())
    }

    /// Whether a statement is to make something of this name, as far as can be told before it has.
    async fn has_room(
        &self,
        ctx: &SessionContext,
        name: &Name,
        kind: Kind,
        if_exists: IfExists,
    ) -> Result<bool> {
        let state = ctx.state();
        if *name.schema == *state.config_options().catalog.default_schema
            && is_derived(&state, &name.table).await?
        {
            return match if_exists {
                IfExists::Keep => Ok(false),
                _ => plan_err!(
                    "'{}' already exists, as a streaming table or materialized view",
                    name.table
                ),
            };
        }
        let record = self.read_record()?;
        if *name.schema != *self.first_schema && !record.schemas.contains_key(&*name.schema) {
            return plan_err!("the database has no schema '{}'", name.schema);
        }
        admits(&record, name, kind, if_exists)
    }

    /// Asks again, since another process may have taken the name meanwhile.
    async fn add(&self, name: &Name, kind: Kind, if_exists: IfExists, entry: Entry) -> Result<()> {
        self.change(|record| {
            if admits(record, name, kind, if_exists)? {
                (record.entries(&name.schema)?).insert(name.table.to_string(), entry);
            }
            Ok(())
        })
        .await
    }

    async fn remove(&self, name: &Name, wanted: TableType, if_exists: bool) -> Result<()> {
        self.change(|record| {
            let (entries, name) = (record.entries(&name.schema)?, &*name.table);
            match entries.get(name).map(table_type) {
                Some(found) if found == wanted => drop(entries.remove(name)),
                _ if if_exists => {}
                Some(TableType::View) => return plan_err!("'{name}' is a view; use DROP VIEW"),
                Some(_) => return plan_err!("'{name}' is a table; use DROP TABLE"),
                None => return plan_err!("table '{name}' not found"),
            }
            Ok(())
        })
        .await
    }
}

impl Definition {
    pub async fn carry_out(self, ctx: &SessionContext) -> Result<DataFrame> {
        let outcome = self.define(ctx).await;
        self.database.sweep(ctx).await;
        outcome
    }

    async fn define(&self, ctx: &SessionContext) -> Result<DataFrame> {
        let database = &self.database;
        let Some(LogicalPlan::Ddl(ddl)) = self.plan.logical_plan() else {
            return self.in_session(ctx).await;
        };
        let name = match ddl {
            DdlStatement::CreateMemoryTable(own) => &own.name,
            DdlStatement::CreateExternalTable(own) => &own.name,
            DdlStatement::CreateView(own) => &own.name,
            DdlStatement::DropTable(own) => &own.name,
            DdlStatement::DropView(own) => &own.name,
            DdlStatement::CreateCatalogSchema(own) if database.create_schema(own).await? => {
                return no_rows(ctx);
            }
            DdlStatement::DropCatalogSchema(own) if database.drop_schema(own).await? => {
                return database.begin_turn(ctx, None).await.and(no_rows(ctx));
            }
            DdlStatement::CreateCatalog(_) => {
                return not_impl_err!("a folder holds one database; use CREATE SCHEMA");
            }
            _ => return self.in_session(ctx).await,
        };
        let name = &resolved(&ctx.state(), name.clone());
        if self.declared.is_temporary || *name.catalog != *database.catalog {
            return self.in_session(ctx).await;
        }
        let is_kept = database.is_kept(name);
        match ddl {
            DdlStatement::CreateMemoryTable(own) => self.table(ctx, name, own).await?,
            DdlStatement::CreateExternalTable(own) => return self.external(ctx, name, own).await,
            DdlStatement::CreateView(own) => self.view(ctx, name, own.or_replace).await?,
            DdlStatement::DropTable(own) if is_kept => {
                (database.remove(name, TableType::Base, own.if_exists)).await?;
            }
            DdlStatement::DropView(own) if is_kept => {
                (database.remove(name, TableType::View, own.if_exists)).await?;
            }
            _ => return self.in_session(ctx).await,
        }
        no_rows(ctx)
    }

    async fn in_session(&self, ctx: &SessionContext) -> Result<DataFrame> {
        let session = self.database.without_folder(ctx);
        Box::pin(self.plan.clone().carry_out_in_session(&session)).await
    }

    async fn table(
        &self,
        ctx: &SessionContext,
        name: &Name,
        own: &CreateMemoryTable,
    ) -> Result<()> {
        let (database, columns) = (&self.database, &self.declared.columns);
        let if_exists = IfExists::of(own.if_not_exists, own.or_replace);
        if !database.has_room(ctx, name, Kind::Table, if_exists).await? {
            return Ok(());
        }
        let mut clauses = self.declared.clauses.clone();
        clauses.of_columns = Some(table::clauses_of(own, columns)?);
        // One commit replaces a table, which so keeps its history and its indexes.
        if let (Some(Entry::Table { folder }), IfExists::Replace) =
            (database.entry(name), if_exists)
        {
            let location = database.folder.location(&folder);
            return table::write(ctx.state(), &location, own, columns, &clauses).await;
        }
        let reserved = database.folder.reserve(&name.table).await?;
        let location = database.folder.location(&reserved.folder);
        table::write(ctx.state(), &location, own, columns, &clauses).await?;
        let folder = reserved.folder.clone();
        (database.add(name, Kind::Table, if_exists, Entry::Table { folder })).await
    }

    async fn external(
        &self,
        ctx: &SessionContext,
        name: &Name,
        own: &CreateExternalTable,
    ) -> Result<DataFrame> {
        // Standard input cannot be read again.
        let is_piped = own.locations.iter().any(|own| own.starts_with("stdin:"));
        let Some(given) = self.declared.external.as_ref().filter(|_| !is_piped) else {
            return self.in_session(ctx).await;
        };
        (given.locations.iter()).try_for_each(|own| refuse_secrets(own))?;
        let options = given.options.iter();
        (options.map(|(_, value)| value.to_string())).try_for_each(|own| refuse_secrets(&own))?;
        let (database, kind) = (&self.database, Kind::ExternalTable);
        let if_exists = IfExists::of(own.if_not_exists, own.or_replace);
        let scratch = scratch(ctx.state(), name)?;
        let has_room = database.has_room(ctx, name, kind, if_exists).await?;
        if !has_room {
            // The plan then gives what it gives for a table that exists.
            let existing = EmptyTable::new(Arc::new(Schema::empty()));
            scratch.register_table(name.clone(), Arc::new(existing))?;
        }
        let result = Box::pin(self.plan.clone().carry_out_in_session(&scratch)).await?;
        if has_room {
            let table = scratch.table_provider(name.clone()).await?;
            let sql = external::sql_of(given, table.as_ref());
            let entry = Entry::ExternalTable(stored(ctx, sql)?);
            database.add(name, kind, if_exists, entry.clone()).await?;
            database.remember(name, entry, table);
        }
        Ok(result)
    }

    async fn view(&self, ctx: &SessionContext, name: &Name, or_replace: bool) -> Result<()> {
        let (database, text, state) = (&self.database, &self.declared.text, ctx.state());
        let if_exists = IfExists::of(self.declared.if_not_exists, or_replace);
        if !database.has_room(ctx, name, Kind::View, if_exists).await? {
            return Ok(());
        }
        refuse_secrets(text)?;
        let read = names_read(&state, &views::statement_of(&state, text)?)?;
        let read = Vec::from_iter(read.into_iter().map(|own| resolved(&state, own)));
        database.check_lasts(ctx, &read).await?;
        // In a new turn, so that the views which it reads are planned again, and a circle is found.
        database.begin_turn(ctx, None).await?;
        let entry = Entry::View(stored(ctx, text.clone())?);
        Box::pin(database.open(name, &entry, &[])).await?;
        database.add(name, Kind::View, if_exists, entry).await
    }
}

/// Whether something new is to get the name. Only a table takes the place of a table and its rows.
fn admits(record: &Record, name: &Name, new: Kind, if_exists: IfExists) -> Result<bool> {
    let (entry, name) = (record.get(&name.schema, &name.table), &name.table);
    match (entry, if_exists, new) {
        (None, ..) => Ok(true),
        (Some(_), IfExists::Keep, _) => Ok(false),
        (Some(_), IfExists::Fail, _) => plan_err!("table '{name}' already exists"),
        (Some(Entry::View(_)), _, Kind::View)
        | (Some(Entry::Table { .. }), _, Kind::Table)
        | (Some(Entry::ExternalTable(_)), _, Kind::Table | Kind::ExternalTable) => Ok(true),
        (Some(Entry::View(_)), ..) => plan_err!("'{name}' is a view; use DROP VIEW first"),
        (Some(_), ..) => plan_err!("'{name}' is a table; use DROP TABLE first"),
    }
}

fn stored(ctx: &SessionContext, sql: String) -> Result<StoredSql> {
    let origin = Origin::current(&ctx.state());
    let origin = origin.ok_or_else(|| internal_datafusion_err!("the session has no database"))?;
    Ok(StoredSql { sql, origin })
}

fn refuse_secrets(text: &str) -> Result<()> {
    match has_url_secret(text) {
        true => plan_err!(
            "a database stores no secret, so it cannot keep a URL with a password or signature; \
             use a TEMP VIEW, or copy the rows with CREATE TABLE .. AS"
        ),
        false => Ok(()),
    }
}
