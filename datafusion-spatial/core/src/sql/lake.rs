//! Plans the queries within the lake's statements as any other.

use async_trait::async_trait;
use datafusion::common::{Result, TableReference};
use datafusion::execution::SessionState;
use datafusion::logical_expr::LogicalPlan;
use datafusion::prelude::SessionContext;
use datafusion::sql::parser::Statement;
use datafusion_spatial_lake::{sql as lake, streaming};

use super::parse::{Parsed, parse};
use super::tables;
use super::typed_plan::typed_plan;
use crate::mends;

pub struct QueryPlanner;

#[async_trait]
impl lake::Planner for QueryPlanner {
    fn parse(&self, state: &SessionState, sql: &str) -> Result<Option<lake::Statement>> {
        Ok(match parse(state, sql)?.pop().map(|own| own.0) {
            Some(Parsed::Lake(statement, _)) => Some(*statement),
            _ => None,
        })
    }

    async fn find_tables(
        &self,
        ctx: &SessionContext,
        state: SessionState,
        statement: &Statement,
    ) -> Result<SessionState> {
        tables::find(ctx, state, statement, &[]).await
    }

    async fn connect(&self, state: &SessionState, location: &str) -> Result<()> {
        tables::connect_if_remote(state, location).await
    }

    async fn renew_views(&self, ctx: &SessionContext, name: TableReference) -> Result<()> {
        tables::views::follow(ctx, name).await
    }

    async fn plan(&self, state: SessionState, statement: Statement) -> Result<LogicalPlan> {
        typed_plan(state, statement).await
    }

    fn keep_order(&self, query: LogicalPlan) -> Result<LogicalPlan> {
        mends::keep_for_files(query)
    }
}

/// What the session's table of this name is, if it is one of the warehouse's.
pub async fn derived_kind(
    ctx: &SessionContext,
    name: &datafusion::common::ResolvedTableReference,
) -> Result<Option<streaming::Kind>> {
    let is_in_default_schema = {
        let state = ctx.state_ref();
        *name
            == tables::views::resolved(
                &state.read(),
                datafusion::common::TableReference::bare(&*name.table),
            )
    };
    match is_in_default_schema {
        true => streaming::attached_kind(ctx, &name.table).await,
        false => Ok(None),
    }
}
