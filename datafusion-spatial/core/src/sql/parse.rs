//! From text to statements: DataFusion's, and with the feature `lake` the lake's.

use std::fmt;
use std::sync::Arc;

use datafusion::common::{Result, plan_datafusion_err};
use datafusion::execution::SessionState;
use datafusion::sql::parser::{self, DFParserBuilder};
use datafusion::sql::sqlparser::ast;
use datafusion::sql::sqlparser::dialect::{Dialect, dialect_from_str};
use datafusion::sql::sqlparser::parser::{Parser, ParserError};
use datafusion::sql::sqlparser::tokenizer::{Token, TokenWithSpan, Tokenizer};
use datafusion_spatial_common::panics::catch;
use datafusion_spatial_common::sql_text::{offset, text_since};
#[cfg(feature = "lake")]
use datafusion_spatial_lake::sql as lake;

use super::dialect::WithSpatialOperators;
use super::nothing_to_do::{self, NothingToDo, When};
use super::parameters::{self, Parameters};
use super::rename::{self, Rename};
use super::{change, copy_options, from_first};
use crate::mends::long_chains;

/// A parsed statement.
#[derive(Debug, Clone)]
pub struct Statement(pub(super) Parsed, pub(super) Option<NothingToDo>);

#[derive(Debug, Clone)]
pub(super) enum Parsed {
    /// Shared, since cloning a deep tree takes much stack.
    Stock(Arc<parser::Statement>),
    /// CREATE VIEW with its text, which a syntax tree does not always give back.
    View(Arc<parser::Statement>, String),
    /// With its text.
    Rename(Rename, String),
    /// With its text.
    #[cfg(feature = "lake")]
    #[cfg_attr(not(feature = "engine"), expect(dead_code))]
    Managed(Box<lake::Managed>, String),
    /// There is never anything to do. With its text.
    Idle(String),
    /// With its text.
    #[cfg(feature = "lake")]
    Lake(Box<lake::Statement>, String),
}

impl Statement {
    /// That of a definition which is planned again later.
    fn kept_text(&self) -> Option<&str> {
        match &self.0 {
            Parsed::View(_, text) => Some(text),
            #[cfg(feature = "lake")]
            Parsed::Lake(statement, text) if statement.is_stored() => Some(text),
            _ => None,
        }
    }
}

impl fmt::Display for Statement {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Parsed::Stock(statement) => statement.fmt(f),
            Parsed::Idle(text) | Parsed::View(_, text) | Parsed::Rename(_, text) => text.fmt(f),
            #[cfg(feature = "lake")]
            Parsed::Managed(_, text) => text.fmt(f),
            #[cfg(feature = "lake")]
            Parsed::Lake(_, text) => text.fmt(f),
        }
    }
}

/// Parses statements separated by semicolons, in the session's dialect.
pub fn parse(state: &SessionState, sql: &str) -> Result<Vec<Statement>> {
    parse_with(state, sql, &Parameters::new())
}

/// As [`parse`], with values for the parameters.
pub(crate) fn parse_with(
    state: &SessionState,
    sql: &str,
    values: &Parameters,
) -> Result<Vec<Statement>> {
    catch("parsing", || statements_of(state, sql, values))
}

fn statements_of(state: &SessionState, sql: &str, values: &Parameters) -> Result<Vec<Statement>> {
    let options = &state.config_options().sql_parser;
    let dialect = dialect_from_str(options.dialect)
        .ok_or_else(|| plan_datafusion_err!("unknown SQL dialect {}", options.dialect))?;
    let tokens = Tokenizer::new(dialect.as_ref(), sql).tokenize_with_location();
    let tokens = parameters::bound(tokens.map_err(ParserError::from)?, values)?;
    let tokens = copy_options::respelled(tokens)?;
    let tokens = from_first::with_select_lists(&change::respelled(tokens)?);
    let dialect = WithSpatialOperators(dialect);
    let statements = long_chains::with_room_to_parse(tokens.len(), || {
        statements_in(state, sql, &dialect, tokens)
    })?;
    for text in statements.iter().filter_map(Statement::kept_text) {
        parameters::refuse_in_kept(text, dialect.0.as_ref(), values)?;
    }
    Ok(statements)
}

fn statements_in(
    state: &SessionState,
    sql: &str,
    dialect: &dyn Dialect,
    tokens: Vec<TokenWithSpan>,
) -> Result<Vec<Statement>> {
    let options = &state.config_options().sql_parser;
    #[cfg(feature = "lake")]
    let tokens = lake::with_aspects_as_calls(tokens, dialect)?;
    let mut parser = DFParserBuilder::new(tokens)
        .with_dialect(dialect)
        .with_recursion_limit(options.recursion_limit.into())
        .build()?;
    #[cfg(feature = "lake")]
    let input = lake::Input {
        text: sql,
        dialect,
        recursion_limit: options.recursion_limit.into(),
    };
    let mut statements = Vec::new();
    loop {
        let mut is_delimited = statements.is_empty();
        while parser.parser.consume_token(&Token::SemiColon) {
            is_delimited = true;
        }
        let next = parser.parser.peek_token();
        match next.token {
            Token::EOF => return Ok(statements),
            _ if !is_delimited => return Ok(parser.parser.expected("end of statement", next)?),
            _ => {}
        }
        let start = parser.parser.index();
        let idle = nothing_to_do::parse(&mut parser.parser)?;
        if idle.as_ref().is_some_and(|own| own.when == When::Always) {
            statements.push(Statement(
                Parsed::Idle(text_since(sql, &parser.parser, start)),
                idle,
            ));
            continue;
        }
        if let Some(rename) = rename::parse(&mut parser.parser)? {
            let text = text_since(sql, &parser.parser, start);
            statements.push(Statement(Parsed::Rename(rename, text), idle));
            continue;
        }
        #[cfg(feature = "lake")]
        if let Some(table) = lake::create_table(&mut parser.parser, input)? {
            let text = text_since(sql, &parser.parser, start);
            statements.push(Statement(of_delta_table(table, text)?, idle));
            continue;
        }
        #[cfg(feature = "lake")]
        if let Some((mut statement, text)) = lake::parse(&mut parser.parser, input)? {
            statement
                .query_mut()
                .map_or(Ok(()), long_chains::shorten_query)?;
            statements.push(Statement(Parsed::Lake(Box::new(statement), text), idle));
            continue;
        }
        let mut statement = parser.parse_statement()?;
        long_chains::shorten(&mut statement)?;
        unquote_partitions(&mut statement, dialect)?;
        let is_view = matches!(&statement, parser::Statement::Statement(own)
            if matches!(**own, ast::Statement::CreateView(_)));
        let parsed = match is_view {
            true => Parsed::View(
                Arc::new(statement),
                text_between(sql, &next, &parser.parser.peek_token()),
            ),
            false => Parsed::Stock(Arc::new(statement)),
        };
        statements.push(Statement(parsed, idle));
    }
}

/// DataFusion's parser leaves the quotes in these names.
fn unquote_partitions(statement: &mut parser::Statement, dialect: &dyn Dialect) -> Result<()> {
    let names = match statement {
        parser::Statement::CopyTo(copy) => &mut copy.partitioned_by,
        parser::Statement::CreateExternalTable(table) => &mut table.table_partition_cols,
        _ => return Ok(()),
    };
    for name in names {
        *name = Parser::new(dialect)
            .try_with_sql(name)?
            .parse_identifier()?
            .value;
    }
    Ok(())
}

/// It goes by the token after a statement, since the last one within it may have been put there by us.
fn text_between(sql: &str, first: &TokenWithSpan, after: &TokenWithSpan) -> String {
    let end = match after.token {
        Token::EOF => sql.len(),
        _ => offset(sql, after.span.start),
    };
    let text = sql.get(offset(sql, first.span.start)..end);
    text.unwrap_or_default().trim_end().to_owned()
}

#[cfg(feature = "lake")]
fn of_delta_table(table: lake::CreateTable, text: String) -> Result<Parsed> {
    Ok(match table {
        lake::CreateTable::External(statement) => Parsed::Stock(statement.into()),
        lake::CreateTable::FromQuery(mut statement) => {
            (statement.query_mut()).map_or(Ok(()), long_chains::shorten_query)?;
            Parsed::Lake(statement, text)
        }
        lake::CreateTable::Managed(mut managed) => {
            long_chains::shorten(&mut managed.table)?;
            Parsed::Managed(managed, text)
        }
    })
}
