//! `STREAM(table)`, with its option under Databricks' name.

use datafusion::common::{Result, plan_err};
use datafusion::datasource::source_as_provider;
use datafusion::logical_expr::{Expr, LogicalPlan};
use datafusion::prelude::SessionContext;
use datafusion::sql::sqlparser::ast::{Ident, Query};
use datafusion::sql::sqlparser::keywords::Keyword;
use datafusion::sql::sqlparser::parser::Parser;
use datafusion::sql::sqlparser::tokenizer::{Token, TokenWithSpan};

use super::words::{Input, is_word, string, take};
use super::{Planner, as_statement, plan_query};
use crate::delta::file_set::names_of;
use crate::streaming::SourceTable;

const SKIP_CHANGES: &str = "skipChangeCommits";

#[derive(Debug, Clone)]
pub struct StreamTable {
    name: String,
    /// By which the query knows it, unless it gives an alias.
    pub last_name: Option<Ident>,
    /// Of all its rows, so that the name is found as in any query.
    query: Box<Query>,
    skips_changes: bool,
}

impl StreamTable {
    /// From its name on.
    pub fn parse(parser: &mut Parser, input: Input) -> Result<Self> {
        let start = parser.index();
        let name = parser.parse_object_name(false)?;
        if parser.peek_token_ref().token == Token::LParen {
            return plan_err!("only a table or read_files can be a STREAM, which {name} is not");
        }
        let head = [
            Token::make_keyword("SELECT"),
            Token::Mul,
            Token::make_keyword("FROM"),
        ];
        let tokens = (start..parser.index()).map(|own| parser.token_at(own).clone());
        let tokens = head.map(TokenWithSpan::wrap).into_iter().chain(tokens);
        let mut own = Self {
            query: input.parser(tokens.collect())?.parser.parse_query()?,
            last_name: name.0.last().and_then(|own| own.as_ident()).cloned(),
            name: name.to_string(),
            skips_changes: false,
        };
        own.parse_options(parser)?;
        Ok(own)
    }

    /// `WITH (skipChangeCommits [= true])`, if it comes next.
    pub fn parse_options(&mut self, parser: &mut Parser) -> Result<()> {
        if !is_word(parser.peek_token_ref(), "WITH")
            || parser.peek_nth_token_ref(1).token != Token::LParen
        {
            return Ok(());
        }
        parser.expect_keyword_is(Keyword::WITH)?;
        parser.expect_token(&Token::LParen)?;
        let option = parser.parse_identifier()?.value;
        if !option.eq_ignore_ascii_case(SKIP_CHANGES) {
            return plan_err!("STREAM has no option {option}; it takes {SKIP_CHANGES}");
        }
        let has_value = parser.consume_token(&Token::Eq)
            || parser.consume_token(&Token::RArrow)
            || parser.peek_token_ref().token != Token::RParen;
        self.skips_changes = if !has_value || take(parser, &["true"]) {
            true
        } else if take(parser, &["false"]) {
            false
        } else {
            let text = string(parser)?;
            (text.to_lowercase().parse())
                .or_else(|_| plan_err!("{SKIP_CHANGES} must be true or false, not '{text}'"))?
        };
        parser.expect_token(&Token::RParen)?;
        Ok(())
    }

    pub async fn source(self, ctx: &SessionContext, planner: &dyn Planner) -> Result<SourceTable> {
        let query = as_statement(self.query);
        let state = planner.find_tables(ctx, ctx.state(), &query).await?;
        let query = plan_query(planner, state, query).await?;
        let mut node = &query;
        // A view is planned in its name's place, and is no table if it does anything to the rows.
        let table = loop {
            let is_column = |own: &Expr| matches!(own, Expr::Column(_));
            node = match node {
                LogicalPlan::Projection(own) if own.expr.iter().all(is_column) => &own.input,
                LogicalPlan::SubqueryAlias(own) => &own.input,
                LogicalPlan::TableScan(scan) => break source_as_provider(&scan.source).ok(),
                _ => break None,
            };
        };
        let columns = names_of(query.schema().as_arrow());
        Ok(SourceTable {
            name: self.name,
            table: table.filter(|own| names_of(&own.schema()) == columns),
            skips_changes: self.skips_changes,
        })
    }
}
