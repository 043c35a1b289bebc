//! OPTIMIZE, VACUUM, RESTORE and `ALTER TABLE .. CLUSTER BY`.

use std::sync::Arc;
use std::time::Duration;

use datafusion::arrow::array::RecordBatch;
use datafusion::arrow::datatypes::{Schema, SchemaRef};
use datafusion::common::{Result, TableReference};
use datafusion::prelude::SessionContext;
use datafusion::sql::sqlparser::ast::Expr;
use datafusion::sql::sqlparser::parser::{Parser, ParserError};
use datafusion::sql::sqlparser::tokenizer::Token;
use datafusion_spatial_metrics::find_table;

use super::Planner;
use super::parse::{list, table};
use super::statement::Table;
use super::table_aspects::{plan_value, query_of, take_scale};
use super::words::take;
use crate::delta::as_delta;
use crate::key_text::KeyPart;
use crate::upkeep::cluster_by::cluster_by;
use crate::upkeep::{optimize, vacuum};
use crate::versions::{Scale, restore};

const SECONDS_IN_HOUR: f64 = 3600.0;

#[derive(Debug, Clone)]
pub struct Upkeep {
    table: Table,
    work: Work,
}

#[derive(Debug, Clone)]
enum Work {
    Optimize {
        key: Vec<KeyPart>,
        is_z_order: bool,
    },
    Vacuum(Option<Duration>),
    VacuumDryRun(Option<Duration>),
    Restore(Scale, Box<Expr>),
    /// It is empty for `NONE`.
    ClusterBy(Vec<KeyPart>),
}

/// The next statement, if it is one of these. Otherwise the parser stays where it is.
pub fn parse(parser: &mut Parser) -> Result<Option<Upkeep>, ParserError> {
    type Rest = fn(&mut Parser) -> Result<Work, ParserError>;
    let verbs: [(&str, Rest); 3] = [
        ("OPTIMIZE", optimize_clauses),
        ("VACUUM", vacuum_clauses),
        ("RESTORE", restore_clauses),
    ];
    if let Some((_, clauses)) = verbs.iter().find(|(verb, _)| take(parser, &[verb])) {
        take(parser, &["TABLE"]);
        let (table, work) = (table(parser)?, clauses(parser)?);
        return Ok(Some(Upkeep { table, work }));
    }
    let altered = parser.maybe_parse(|parser| {
        let name = take(parser, &["ALTER", "TABLE"]).then(|| table(parser));
        match name {
            Some(name) if take(parser, &["CLUSTER", "BY"]) => name,
            _ => parser.expected("CLUSTER BY", parser.peek_token()),
        }
    })?;
    let Some(table) = altered else {
        return Ok(None);
    };
    let work = Work::ClusterBy(match take(parser, &["NONE"]) {
        true => Vec::new(),
        false => list(parser, KeyPart::parse)?,
    });
    Ok(Some(Upkeep { table, work }))
}

fn optimize_clauses(parser: &mut Parser) -> Result<Work, ParserError> {
    // A partition is always rewritten whole.
    take(parser, &["FULL"]);
    let is_z_order = take(parser, &["ZORDER", "BY"]);
    let key = if is_z_order && parser.peek_token_ref().token != Token::LParen {
        parser.parse_comma_separated(KeyPart::parse)?
    } else if is_z_order || take(parser, &["CLUSTER", "BY"]) {
        list(parser, KeyPart::parse)?
    } else {
        Vec::new()
    };
    Ok(Work::Optimize { key, is_z_order })
}

fn vacuum_clauses(parser: &mut Parser) -> Result<Work, ParserError> {
    let retain = take(parser, &["RETAIN"]).then(|| hours(parser));
    let retain = retain.transpose()?;
    Ok(match take(parser, &["DRY", "RUN"]) {
        true => Work::VacuumDryRun(retain),
        false => Work::Vacuum(retain),
    })
}

fn hours(parser: &mut Parser) -> Result<Duration, ParserError> {
    let number = parser.next_token();
    let period = match &number.token {
        Token::Number(digits, _) => digits.parse::<f64>().ok(),
        _ => None,
    };
    match period.and_then(|hours| Duration::try_from_secs_f64(hours * SECONDS_IN_HOUR).ok()) {
        None => parser.expected("a number of hours", number),
        Some(period) if take(parser, &["HOURS"]) || take(parser, &["HOUR"]) => Ok(period),
        Some(_) => parser.expected("HOURS", parser.peek_token()),
    }
}

fn restore_clauses(parser: &mut Parser) -> Result<Work, ParserError> {
    take(parser, &["TO"]);
    take(parser, &["FOR"]);
    match take_scale(parser) {
        Some(scale) => Ok(Work::Restore(scale, Box::new(parser.parse_expr()?))),
        None => parser.expected("VERSION AS OF or TIMESTAMP AS OF", parser.peek_token()),
    }
}

impl Upkeep {
    pub fn schema(&self) -> Result<SchemaRef> {
        let report = match self.work {
            Work::Optimize { .. } => optimize::report(Vec::new(), &[]),
            Work::Vacuum(_) => vacuum::report(&[]),
            Work::VacuumDryRun(_) => vacuum::listing(Vec::new()),
            Work::Restore(..) => restore::report(&[], &[], &[]),
            Work::ClusterBy(_) => return Ok(Arc::new(Schema::empty())),
        };
        Ok(report?.schema())
    }

    pub async fn run(
        self,
        ctx: &SessionContext,
        planner: &dyn Planner,
    ) -> Result<Option<RecordBatch>> {
        let state = &ctx.state();
        let folds_case = state.config_options().sql_parser.enable_ident_normalization;
        let name = &self.table.resolve(state, planner).await?;
        Ok(Some(match self.work {
            Work::Optimize { key, is_z_order } => {
                let key = KeyPart::exprs(key, folds_case)?;
                optimize::optimize_by(state, name, &key, is_z_order).await?
            }
            Work::Vacuum(retain) => vacuum::vacuum(state, name, retain).await?,
            Work::VacuumDryRun(retain) => vacuum::dry_run(state, name, retain).await?,
            Work::Restore(scale, value) => {
                let table = find_table(state, name).await?;
                let table = as_delta(table.as_ref(), name, "RESTORE")?;
                let query = query_of(&value)?;
                let with_tables = planner.find_tables(ctx, state.clone(), &query).await?;
                let value = plan_value(with_tables, planner, scale, query).await?;
                let report = restore::restore(table, scale.evaluate(state, &value).await?).await?;
                let (name, reopened) = (TableReference::parse_str(name), table.reopened().await?);
                if reopened.columns() != table.columns()
                    && matches!(ctx.deregister_table(name.clone()), Ok(Some(_)))
                {
                    ctx.register_table(name.clone(), Arc::new(reopened))?;
                    planner.renew_views(ctx, name).await?;
                }
                report
            }
            Work::ClusterBy(key) => {
                let table = find_table(state, name).await?;
                let table = as_delta(table.as_ref(), name, "CLUSTER BY")?;
                cluster_by(table, &KeyPart::exprs(key, folds_case)?).await?;
                return Ok(None);
            }
        }))
    }
}
