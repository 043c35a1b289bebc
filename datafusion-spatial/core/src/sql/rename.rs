//! `ALTER TABLE .. RENAME TO`, which also takes a view.

use datafusion::common::{Result, TableReference, plan_err};
use datafusion::prelude::SessionContext;
use datafusion::sql::planner::object_name_to_table_reference;
use datafusion::sql::sqlparser::ast::ObjectName;
use datafusion::sql::sqlparser::parser::{Parser, ParserError};
use datafusion_spatial_common::sql_text::take;

use super::tables::views::{self, resolved};

#[derive(Debug, Clone)]
pub struct Rename {
    from: ObjectName,
    to: ObjectName,
    if_exists: bool,
}

/// The next statement, if it is this one. Otherwise the parser stays where it is.
pub fn parse(parser: &mut Parser) -> Result<Option<Rename>, ParserError> {
    parser.maybe_parse(|parser| {
        let other = || Err(ParserError::ParserError(String::new()));
        if !take(parser, &["ALTER", "TABLE"]) && !take(parser, &["ALTER", "VIEW"]) {
            return other();
        }
        let if_exists = take(parser, &["IF", "EXISTS"]);
        let from = parser.parse_object_name(false)?;
        if !take(parser, &["RENAME", "TO"]) {
            return other();
        }
        let to = parser.parse_object_name(false)?;
        Ok(Rename {
            from,
            to,
            if_exists,
        })
    })
}

impl Rename {
    pub async fn carry_out(self, ctx: &SessionContext) -> Result<()> {
        let state = ctx.state();
        let folds_case = state.config_options().sql_parser.enable_ident_normalization;
        let given = object_name_to_table_reference(self.from, folds_case)?;
        let from = resolved(&state, given.clone());
        // As in PostgreSQL, a table stays in its schema.
        let to = object_name_to_table_reference(self.to, folds_case)?;
        let to = to.resolve(&from.catalog, &from.schema);
        let [old, new] = [&from, &to].map(|own| TableReference::from(own.clone()));
        #[cfg(feature = "lake")]
        {
            datafusion_spatial_lake::sql::attach_table(ctx, &state, &new).await?;
            datafusion_spatial_lake::sql::attach_table(ctx, &state, &old).await?;
            if let Some(kind) = super::lake::derived_kind(ctx, &from).await? {
                return plan_err!("'{given}' is a {kind}, which cannot be renamed");
            }
        }
        if !ctx.table_exist(old.clone()).unwrap_or(false) {
            return match self.if_exists {
                true => Ok(()),
                false => plan_err!("table '{given}' not found"),
            };
        }
        if ctx.table_exist(new.clone())? {
            return plan_err!("table '{}' already exists", to.table);
        }
        #[cfg(feature = "engine")]
        if let Some(database) = super::database::Database::of(ctx)
            && database.is_kept(&from)
        {
            database.rename(&from, &to).await?;
            return views::follow(ctx, old).await;
        }
        let table = views::renamed(ctx.table_provider(old.clone()).await?, to);
        ctx.register_table(new.clone(), table)?;
        ctx.deregister_table(old.clone())?;
        // A view that fails says why when it is used.
        views::renew(ctx, new, &[]).await.ok();
        views::follow(ctx, old).await
    }
}
