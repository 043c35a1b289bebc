//! Views that follow their tables. DataFusion's view holds the table that a name meant when the
//! view was made, and goes on giving its rows after that table is replaced or dropped.

use std::pin::Pin;
use std::sync::Arc;

use async_trait::async_trait;
use datafusion::arrow::datatypes::SchemaRef;
use datafusion::catalog::{Session, TableProvider};
use datafusion::common::{ResolvedTableReference, Result, TableReference, internal_err, plan_err};
use datafusion::datasource::ViewTable;
use datafusion::execution::SessionState;
use datafusion::logical_expr::{DdlStatement, Expr, LogicalPlan, TableType};
use datafusion::physical_plan::ExecutionPlan;
use datafusion::prelude::SessionContext;
use datafusion::sql::parser::Statement;
use datafusion::sql::planner::object_name_to_table_reference;
use datafusion::sql::sqlparser::ast;

use super::{Names, find};
use crate::sql::parse::{Parsed, parse};
use crate::sql::typed_plan::typed_plan;

/// Stands for a view until its definition can be planned again.
#[derive(Debug)]
struct Outdated {
    name: ResolvedTableReference,
    definition: String,
    schema: SchemaRef,
}

#[async_trait]
impl TableProvider for Outdated {
    fn schema(&self) -> SchemaRef {
        Arc::clone(&self.schema)
    }

    fn table_type(&self) -> TableType {
        TableType::View
    }

    fn get_table_definition(&self) -> Option<&str> {
        Some(&self.definition)
    }

    async fn scan(
        &self,
        _: &dyn Session,
        _: Option<&Vec<usize>>,
        _: &[Expr],
        _: Option<usize>,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        let name = &self.name.table;
        plan_err!("a table of the view '{name}' was dropped or replaced; create the view again")
    }
}

/// The table or view that a plan drops or replaces, if there is one now.
pub fn displaced_by(ctx: &SessionContext, plan: &LogicalPlan) -> Option<TableReference> {
    let name = match plan {
        LogicalPlan::Ddl(DdlStatement::DropTable(table)) => &table.name,
        LogicalPlan::Ddl(DdlStatement::DropView(view)) => &view.name,
        LogicalPlan::Ddl(DdlStatement::CreateMemoryTable(table)) if table.or_replace => &table.name,
        LogicalPlan::Ddl(DdlStatement::CreateExternalTable(table)) if table.or_replace => {
            &table.name
        }
        LogicalPlan::Ddl(DdlStatement::CreateView(view)) if view.or_replace => &view.name,
        _ => return None,
    };
    (ctx.table_exist(name.clone()).ok()?).then(|| name.clone())
}

/// Gives a name to a table, or with `None` takes it away.
#[cfg(feature = "engine")]
pub async fn replace_table(
    ctx: &SessionContext,
    name: TableReference,
    table: Option<Arc<dyn TableProvider>>,
) -> Result<()> {
    let old = ctx.deregister_table(name.clone())?;
    match table {
        Some(table) => drop(ctx.register_table(name.clone(), table)?),
        None if old.is_none() => return plan_err!("table '{name}' not found"),
        None => {}
    }
    follow(ctx, name).await
}

/// Plans anew the views that read this name, directly or through others.
pub async fn follow(ctx: &SessionContext, displaced: TableReference) -> Result<()> {
    #[cfg(feature = "engine")]
    if let Some(database) = crate::sql::database::Database::of(ctx) {
        return database.begin_turn(ctx, Some(displaced)).await;
    }
    follow_among(ctx, &ctx.state(), displaced, false).await
}

/// As [`follow`], for the views that `state` lists. With `takes_all`, whatever they read.
pub async fn follow_among(
    ctx: &SessionContext,
    state: &SessionState,
    displaced: TableReference,
    takes_all: bool,
) -> Result<()> {
    let displaced = resolved(state, displaced);
    let mut others = views_in(state, &displaced).await;
    let (mut changed, mut outdated) = (vec![displaced], Vec::new());
    while let Some(name) = changed.pop() {
        for (view, _) in others.extract_if(.., |(_, reads)| takes_all || reads.contains(&name)) {
            let name = view.name.clone();
            ctx.deregister_table(name.clone())?;
            ctx.register_table(name.clone(), Arc::new(view))?;
            changed.push(name.clone());
            outdated.push(name);
        }
    }
    for name in outdated {
        // One that fails says why when it is used.
        renew(ctx, name.into(), &[]).await.ok();
    }
    Ok(())
}

/// Plans a view anew, if the name is that of an outdated one. `readers` are the views that wait for it.
pub fn renew<'a>(
    ctx: &'a SessionContext,
    name: TableReference,
    readers: &'a [ResolvedTableReference],
) -> Pin<Box<dyn Future<Output = Result<()>> + Send + 'a>> {
    Box::pin(async move {
        if !ctx.table_exist(name.clone()).unwrap_or(false) {
            return Ok(());
        }
        let Ok(table) = ctx.table_provider(name).await else {
            return Ok(());
        };
        let Some(view) = table.downcast_ref::<Outdated>() else {
            return Ok(());
        };
        if readers.contains(&view.name) {
            return plan_err!("the view '{}' reads itself", view.name.table);
        }
        let (state, name) = (ctx.state(), view.name.clone());
        let statement = statement_named(&state, &view.definition, &name)?;
        let readers = [readers, std::slice::from_ref(&name)].concat();
        let planning = async {
            let state = find(ctx, state, &statement, &readers).await?;
            typed_plan(state, statement).await
        };
        let plan = (planning.await)
            .map_err(|cause| cause.context(format!("in the view '{}'", name.table)))?;
        let LogicalPlan::Ddl(DdlStatement::CreateView(mut view)) = plan else {
            return internal_err!("the definition of '{name}' makes no view");
        };
        (view.name, view.or_replace) = (name.into(), true);
        let plan = LogicalPlan::Ddl(DdlStatement::CreateView(view));
        ctx.execute_logical_plan(plan).await.map(drop)
    })
}

/// The other views in the catalog of a name, with the names that each reads.
async fn views_in(
    state: &SessionState,
    beside: &ResolvedTableReference,
) -> Vec<(Outdated, Vec<ResolvedTableReference>)> {
    let mut views = Vec::new();
    let Some(catalog) = state.catalog_list().catalog(&beside.catalog) else {
        return views;
    };
    for schema_name in catalog.schema_names() {
        let Some(schema) = catalog.schema(&schema_name) else {
            continue;
        };
        for table_name in schema.table_names() {
            let name = ResolvedTableReference {
                catalog: Arc::clone(&beside.catalog),
                schema: schema_name.as_str().into(),
                table: table_name.into(),
            };
            if name != *beside
                && let Ok(Some(table)) = schema.table(&name.table).await
                && table.is::<ViewTable>()
                && let Some(definition) = table.get_table_definition()
                && let Ok(statement) = statement_of(state, definition)
                && let Ok(names) = Names::of(state, &statement)
            {
                let view = Outdated {
                    name,
                    definition: definition.to_owned(),
                    schema: table.schema(),
                };
                let reads = names.read.into_iter().map(|own| resolved(state, own));
                views.push((view, reads.collect()));
            }
        }
    }
    views
}

/// What stands for a table under a new name. A view's definition has the old one until it is renewed.
pub fn renamed(
    table: Arc<dyn TableProvider>,
    name: ResolvedTableReference,
) -> Arc<dyn TableProvider> {
    match table.get_table_definition() {
        Some(definition) if table.is::<ViewTable>() || table.is::<Outdated>() => {
            Arc::new(Outdated {
                name,
                definition: definition.to_owned(),
                schema: table.schema(),
            })
        }
        _ => table,
    }
}

/// The definition of a view or an external table, with the name that it has now.
pub fn statement_named(
    state: &SessionState,
    definition: &str,
    name: &ResolvedTableReference,
) -> Result<Statement> {
    let mut statement = statement_of(state, definition)?;
    let written = match &mut statement {
        Statement::CreateExternalTable(table) => &mut table.name,
        Statement::Statement(inner) => match inner.as_mut() {
            ast::Statement::CreateView(view) => &mut view.name,
            _ => return Ok(statement),
        },
        _ => return Ok(statement),
    };
    let folds_case = state.config_options().sql_parser.enable_ident_normalization;
    if resolved(
        state,
        object_name_to_table_reference(written.clone(), folds_case)?,
    ) != *name
    {
        let parts = [&name.schema, &name.table].map(|own| ast::Ident::with_quote('"', &**own));
        *written = parts.to_vec().into();
    }
    Ok(statement)
}

pub fn statement_of(state: &SessionState, definition: &str) -> Result<Statement> {
    match parse(state, definition)?.pop().map(|own| own.0) {
        Some(Parsed::Stock(statement) | Parsed::View(statement, _)) => {
            Ok(Arc::unwrap_or_clone(statement))
        }
        _ => internal_err!("the definition of a view is no statement"),
    }
}

pub fn resolved(state: &SessionState, name: TableReference) -> ResolvedTableReference {
    let defaults = &state.config_options().catalog;
    name.resolve(&defaults.default_catalog, &defaults.default_schema)
}
