//! From a statement to its plan, and carrying that out.

use std::sync::Arc;

use datafusion::arrow::datatypes::{Schema, SchemaRef};
use datafusion::common::{Result, internal_err};
use datafusion::dataframe::DataFrame;
use datafusion::logical_expr::{self, DdlStatement, LogicalPlan, LogicalPlanBuilder};
use datafusion::prelude::SessionContext;
use datafusion_spatial_common::panics::catch_in_future;
#[cfg(feature = "lake")]
use datafusion_spatial_lake::sql as lake;

use super::change::Alteration;
#[cfg(feature = "engine")]
use super::database::{Database, Definition};
#[cfg(feature = "lake")]
use super::lake::QueryPlanner;
use super::parse::{Parsed, Statement};
use super::rename::Rename;
use super::tables::{self, views};
use super::typed_plan::typed_plan;
use super::{describe, secrets};
use crate::mends::{NewTable, long_chains};

/// A statement that is planned, but has had no effect yet.
#[derive(Debug, Clone)]
pub struct Plan(Planned);

#[derive(Debug, Clone)]
enum Planned {
    Stock(Box<LogicalPlan>, NewTable),
    /// `None` if it is to do nothing.
    Alter(Option<Box<Alteration>>),
    #[cfg(feature = "lake")]
    Lake(lake::Plan),
    Rename(Rename),
    #[cfg(feature = "engine")]
    InDatabase(Box<Definition>),
}

/// Plans a statement and gives its spatial expressions their types.
pub async fn plan(ctx: &SessionContext, statement: Statement) -> Result<Plan> {
    #[cfg(feature = "engine")]
    if let Some(database) = Database::of(ctx) {
        let planned = Box::pin(database.plan(ctx, statement));
        return catch_in_future("planning", long_chains::with_room_to_plan(planned)).await;
    }
    plan_for_session(ctx, statement).await
}

/// As [`plan`], but what the statement makes would last only as long as the session.
pub(super) async fn plan_for_session(ctx: &SessionContext, statement: Statement) -> Result<Plan> {
    let planned = async {
        if let Some(idle) = &statement.1
            && let Some(notice) = idle.plan(ctx).await?
        {
            return Ok(Plan(Planned::Stock(Box::new(notice), NewTable::default())));
        }
        Ok(Plan(match statement.0 {
            Parsed::Idle(text) => return internal_err!("{text} has no notice"),
            Parsed::Rename(rename, _) => Planned::Rename(rename),
            #[cfg(feature = "lake")]
            Parsed::Managed(..) => {
                return datafusion::common::plan_err!(
                    "a Delta table needs a LOCATION, or a database to hold it: \
                     start the shell with --database FOLDER"
                );
            }
            Parsed::Stock(statement) | Parsed::View(statement, _) => {
                let table = NewTable::declared_in(&statement);
                let statement = secrets::hide_in_explained(Arc::unwrap_or_clone(statement));
                let state = tables::find(ctx, ctx.state(), &statement, &[]).await?;
                match Box::pin(Alteration::plan(&state, &statement)).await? {
                    Some(alteration) => Planned::Alter(alteration.map(Box::new)),
                    None => Planned::Stock(Box::new(typed_plan(state, statement).await?), table),
                }
            }
            #[cfg(feature = "lake")]
            Parsed::Lake(statement, _) => Planned::Lake(statement.plan(ctx, &QueryPlanner).await?),
        }))
    };
    // Boxed, or each caller's stack would hold its 60 kB several times over.
    let planned = Box::pin(planned);
    catch_in_future("planning", long_chains::with_room_to_plan(planned)).await
}

impl Plan {
    /// The names and types of the result's columns. A statement that gives no rows has none.
    pub async fn schema(&self, ctx: &SessionContext) -> Result<SchemaRef> {
        let schema = async {
            match &self.0 {
                Planned::Stock(plan, _) => result_schema(ctx, plan).await,
                Planned::Alter(_) => Ok(Arc::new(Schema::empty())),
                #[cfg(feature = "lake")]
                Planned::Lake(plan) => plan.schema(),
                Planned::Rename(_) => Ok(Arc::new(Schema::empty())),
                #[cfg(feature = "engine")]
                Planned::InDatabase(own) => Box::pin(own.plan.schema(ctx)).await,
            }
        };
        catch_in_future("planning", long_chains::with_room_to_plan(schema)).await
    }

    /// DataFusion's plan, if the statement is one that DataFusion runs. For a Delta table that is
    /// made from a query, it is the plan that would open the table.
    pub fn logical_plan(&self) -> Option<&LogicalPlan> {
        match &self.0 {
            Planned::Stock(plan, _) => Some(plan),
            Planned::Alter(_) => None,
            #[cfg(feature = "lake")]
            Planned::Lake(plan) => plan.logical_plan(),
            Planned::Rename(_) => None,
            #[cfg(feature = "engine")]
            Planned::InDatabase(own) => own.plan.logical_plan(),
        }
    }

    /// As [`Self::logical_plan`], to change it.
    pub fn logical_plan_mut(&mut self) -> Option<&mut LogicalPlan> {
        match &mut self.0 {
            Planned::Stock(plan, _) => Some(plan),
            Planned::Alter(_) => None,
            #[cfg(feature = "lake")]
            Planned::Lake(plan) => plan.logical_plan_mut(),
            Planned::Rename(_) => None,
            #[cfg(feature = "engine")]
            Planned::InDatabase(own) => own.plan.logical_plan_mut(),
        }
    }

    /// The folder of `STREAM read_files`, for a shell that must register its store.
    pub fn stream_location(&self) -> Option<&str> {
        match &self.0 {
            #[cfg(feature = "lake")]
            Planned::Lake(plan) => plan.stream_location(),
            _ => None,
        }
    }

    /// Carries out DDL and settings at once. For a query, running the DataFrame does the work.
    pub async fn execute(self, ctx: &SessionContext) -> Result<DataFrame> {
        let displaced = (self.logical_plan()).and_then(|plan| views::displaced_by(ctx, plan));
        let work = async {
            let result = self.carry_out(ctx).await?;
            if let Some(name) = displaced {
                Box::pin(views::follow(ctx, name)).await?;
            }
            Ok(result)
        };
        catch_in_future("the statement", long_chains::with_room_to_plan(work)).await
    }

    #[cfg(feature = "engine")]
    pub(super) fn in_database(definition: Definition) -> Self {
        Self(Planned::InDatabase(Box::new(definition)))
    }

    async fn carry_out(self, ctx: &SessionContext) -> Result<DataFrame> {
        match self.0 {
            #[cfg(feature = "engine")]
            Planned::InDatabase(definition) => Box::pin(definition.carry_out(ctx)).await,
            _ => self.carry_out_in_session(ctx).await,
        }
    }

    /// The views that read a table which it replaces are left to the caller.
    pub(super) async fn carry_out_in_session(self, ctx: &SessionContext) -> Result<DataFrame> {
        match self.0 {
            #[cfg(feature = "engine")]
            Planned::InDatabase(_) => internal_err!("the statement is one of a database"),
            Planned::Rename(rename) => Box::pin(rename.carry_out(ctx)).await.and(no_rows(ctx)),
            Planned::Stock(plan, declared) => match *plan {
                LogicalPlan::Ddl(DdlStatement::CreateMemoryTable(table)) => {
                    Box::pin(declared.create(ctx, table)).await
                }
                LogicalPlan::Ddl(DdlStatement::CreateView(view))
                    if declared.spares_existing && ctx.table_exist(view.name.clone())? =>
                {
                    no_rows(ctx)
                }
                LogicalPlan::DescribeTable(table) => ctx.read_batch(describe::rows(&table)?),
                plan if secrets::shows_url_secrets(&plan) => {
                    secrets::explain_without_secrets(ctx, plan).await
                }
                plan => {
                    #[cfg(feature = "lake")]
                    lake::check_drop(ctx, &plan).await?;
                    ctx.execute_logical_plan(plan).await
                }
            },
            Planned::Alter(alteration) => {
                if let Some(alteration) = alteration {
                    let name = alteration.name.clone();
                    Box::pin(alteration.execute(ctx)).await?;
                    Box::pin(views::follow(ctx, name)).await?;
                }
                no_rows(ctx)
            }
            #[cfg(feature = "lake")]
            Planned::Lake(plan) => Box::pin(plan.execute(ctx, &QueryPlanner)).await,
        }
    }
}

pub(super) fn no_rows(ctx: &SessionContext) -> Result<DataFrame> {
    let nothing = LogicalPlanBuilder::empty(false).build()?;
    Ok(DataFrame::new(ctx.state(), nothing))
}

async fn result_schema(ctx: &SessionContext, plan: &LogicalPlan) -> Result<SchemaRef> {
    let query = match plan {
        // This only fills in the parameters of the prepared plan.
        LogicalPlan::Statement(logical_expr::Statement::Execute(_)) => {
            let frame = ctx.execute_logical_plan(plan.clone()).await?;
            frame.into_unoptimized_plan()
        }
        // The schema of such a plan is that of the table that it makes.
        LogicalPlan::Ddl(_) => return Ok(Arc::new(Schema::empty())),
        LogicalPlan::Statement(_)
        | LogicalPlan::Dml(_)
        | LogicalPlan::Copy(_)
        | LogicalPlan::Explain(_)
        | LogicalPlan::Analyze(_)
        | LogicalPlan::DescribeTable(_) => return Ok(Arc::clone(plan.schema().inner())),
        query => query.clone(),
    };
    // Until it is analyzed, a UNION has the types of its first branch.
    let state = ctx.state();
    let query = (state.analyzer()).execute_and_check(query, state.config_options(), |_, _| {})?;
    Ok(Arc::clone(query.schema().inner()))
}
