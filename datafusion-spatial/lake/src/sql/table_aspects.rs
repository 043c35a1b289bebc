//! `AS OF` after a table, DESCRIBE HISTORY and DESCRIBE DETAIL.
//!
//! Each is another way to read a table, and may stand anywhere in a query. sqlparser has no place
//! for them in most dialects, so their tokens are respelled as a call: `t('VERSION AS OF', 3)`.

use std::fmt;
use std::sync::Arc;

use datafusion::catalog::TableProvider;
use datafusion::common::{Result, plan_err};
use datafusion::execution::SessionState;
use datafusion::logical_expr::LogicalPlan;
use datafusion::sql::parser::Statement;
use datafusion::sql::sqlparser::ast::{
    Expr, FunctionArg, FunctionArgExpr, ObjectName, SelectItem, SetExpr, TableFactor, Value,
};
use datafusion::sql::sqlparser::dialect::{Dialect, GenericDialect};
use datafusion::sql::sqlparser::parser::Parser;
use datafusion::sql::sqlparser::tokenizer::{Span, Token, TokenWithSpan};

use super::words::{is_word, take};
use super::{Planner, as_statement};
use crate::delta::as_delta;
use crate::versions::{Description, PastTable, Scale};

const HISTORY: &str = "DESCRIBE HISTORY";
const DETAIL: &str = "DESCRIBE DETAIL";

const SCALES: [(&str, Scale); 4] = [
    ("VERSION", Scale::Version),
    ("SYSTEM_VERSION", Scale::Version),
    ("TIMESTAMP", Scale::Timestamp),
    ("SYSTEM_TIME", Scale::Timestamp),
];

/// A table, and how it is to be read.
pub struct TableAspect {
    pub table: ObjectName,
    aspect: Aspect,
}

enum Aspect {
    AsOf(Scale, Box<Expr>),
    History,
    Detail,
}

impl TableAspect {
    pub fn of(table: &TableFactor) -> Option<Self> {
        use {FunctionArg::Unnamed, FunctionArgExpr::Expr as Plain};
        let TableFactor::Table { name, args, .. } = table else {
            return None;
        };
        let (Unnamed(Plain(Expr::Value(marker))), rest) = args.as_ref()?.args.split_first()? else {
            return None;
        };
        let Value::SingleQuotedString(marker) = &marker.value else {
            return None;
        };
        let aspect = match (marker.as_str(), rest) {
            (HISTORY, []) => Aspect::History,
            (DETAIL, []) => Aspect::Detail,
            (marker, [Unnamed(Plain(value))]) => {
                let (_, scale) = SCALES.iter().find(|(_, own)| own.words() == marker)?;
                Aspect::AsOf(*scale, Box::new(value.clone()))
            }
            _ => return None,
        };
        let table = name.clone();
        Some(Self { table, aspect })
    }

    /// Whether it reads only the log.
    pub fn is_description(&self) -> bool {
        !matches!(self.aspect, Aspect::AsOf(..))
    }

    /// `name` is the one that the table has in the session. The state has all tables of the statement.
    pub async fn open(
        &self,
        state: &SessionState,
        planner: &dyn Planner,
        table: &dyn TableProvider,
        name: Option<String>,
    ) -> Result<Arc<dyn TableProvider>> {
        let written = name.clone().unwrap_or_else(|| self.table.to_string());
        let table = as_delta(table, written.trim_matches('\''), self.words())?;
        Ok(match &self.aspect {
            Aspect::History => Arc::new(Description::history(table)?),
            Aspect::Detail => Arc::new(Description::detail(table, name)?),
            Aspect::AsOf(scale, value) => {
                let value = plan_value(state.clone(), planner, *scale, query_of(value)?).await?;
                Arc::new(PastTable::open(state, table, *scale, value).await?)
            }
        })
    }

    pub fn words(&self) -> &'static str {
        match &self.aspect {
            Aspect::AsOf(scale, _) => scale.words(),
            Aspect::History => HISTORY,
            Aspect::Detail => DETAIL,
        }
    }
}

/// As a user writes it.
impl fmt::Display for TableAspect {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.aspect {
            Aspect::AsOf(_, value) => write!(f, "{} {} {value}", self.table, self.words()),
            _ => write!(f, "{} {}", self.words(), self.table),
        }
    }
}

pub(super) fn query_of(value: &Expr) -> Result<Statement> {
    let mut parser = Parser::new(&GenericDialect).try_with_sql("SELECT 1")?;
    let mut query = parser.parse_query()?;
    if let SetExpr::Select(select) = query.body.as_mut() {
        select.projection = vec![SelectItem::UnnamedExpr(value.clone())];
    }
    Ok(as_statement(query))
}

pub(super) async fn plan_value(
    state: SessionState,
    planner: &dyn Planner,
    scale: Scale,
    query: Statement,
) -> Result<LogicalPlan> {
    let planned = planner.plan(state, query).await;
    planned.map_err(|cause| cause.context(format!("in {}", scale.words())))
}

/// Consumes `VERSION AS OF` or its like, if that comes next.
pub(super) fn take_scale(parser: &mut Parser) -> Option<Scale> {
    let mut scales = SCALES.into_iter();
    let found = scales.find(|(word, _)| take(parser, &[word, "AS", "OF"]));
    found.map(|(_, scale)| scale)
}

/// Makes a call of each, for [`TableAspect::of`].
pub fn with_aspects_as_calls(
    mut tokens: Vec<TokenWithSpan>,
    dialect: &dyn Dialect,
) -> Result<Vec<TokenWithSpan>> {
    // From the end, so that the value of a clause has had its own clauses respelled.
    for at in (0..tokens.len()).rev() {
        if SCALES.iter().any(|(word, _)| is_word(&tokens[at], word)) {
            respell_as_of(&mut tokens, at, dialect)?;
        } else if is_any(&tokens[at], &["DESCRIBE", "DESC"]) {
            respell_description(&mut tokens, at);
        }
    }
    Ok(tokens)
}

fn respell_as_of(tokens: &mut Vec<TokenWithSpan>, at: usize, dialect: &dyn Dialect) -> Result<()> {
    if !(solid(tokens, at + 1..tokens.len())
        .take(2)
        .zip(["AS", "OF"]))
    .all(|((_, own), word)| is_word(own, word))
    {
        return Ok(());
    }
    let mut before = solid(tokens, (0..at).rev()).peekable();
    let start = before.next_if(|(_, own)| is_word(own, "FOR"));
    let start = start.map_or(at, |(position, _)| position);
    if pass_name(&mut before).is_none() {
        return Ok(());
    }
    let [opener, verb] = [(); 2].map(|()| before.next().map(|(_, own)| own));
    let is_in = |token: Option<&TokenWithSpan>, words| token.is_some_and(|own| is_any(own, words));
    if is_in(opener, &["UPDATE", "INTO"]) || (is_in(opener, &["FROM"]) && is_in(verb, &["DELETE"]))
    {
        return plan_err!("an earlier version of a table can only be read; RESTORE it first");
    }
    let is_listed = opener.is_some_and(|own| matches!(own.token, Token::Comma | Token::LParen));
    if !is_listed && !is_in(opener, &["FROM", "JOIN", "USING"]) {
        return Ok(());
    }
    drop(before);

    let rest = tokens[at..].iter();
    let rest = Vec::from_iter(
        rest.take_while(|own| own.token != Token::SemiColon)
            .cloned(),
    );
    let length = rest.len();
    let mut parser = Parser::new(dialect).with_tokens_with_locations(rest);
    let Some(scale) = take_scale(&mut parser) else {
        return Ok(());
    };
    let value = at + parser.index();
    parser.parse_expr()?;
    let end = at + parser.index().min(length);
    let last = solid(tokens, (value..end).rev()).next();
    let (last, span) = last.map_or((value, Span::empty()), |(at, own)| (at + 1, own.span));
    tokens.insert(last, TokenWithSpan::new(Token::RParen, span));
    let call = [Token::LParen, marker(scale.words()), Token::Comma];
    tokens.splice(start..value, call.map(TokenWithSpan::wrap));
    Ok(())
}

fn respell_description(tokens: &mut Vec<TokenWithSpan>, at: usize) {
    let begins_query = (solid(tokens, (0..at).rev()).next()).is_none_or(|(_, own)| {
        matches!(own.token, Token::SemiColon | Token::LParen) || is_any(own, &["AS", "EXPLAIN"])
    });
    let mut after = solid(tokens, at + 1..tokens.len()).peekable();
    let (subject, words) = match after.next() {
        Some((position, own)) if is_word(own, "HISTORY") => (position, HISTORY),
        Some((position, own)) if is_word(own, "DETAIL") => (position, DETAIL),
        _ => return,
    };
    let Some(last) = pass_name(&mut after).filter(|_| begins_query) else {
        return;
    };
    drop(after);
    // The text of a statement is found by the spans of its first and last token.
    let (first_span, last_span) = (tokens[at].span, tokens[last].span);
    let call = [Token::LParen, marker(words), Token::RParen];
    let call = call.map(|own| TokenWithSpan::new(own, last_span));
    tokens.splice(last + 1..last + 1, call);
    let [select, from] = ["SELECT", "FROM"].map(Token::make_keyword);
    let query = [select, Token::Mul, from].map(|own| TokenWithSpan::new(own, first_span));
    tokens.splice(at..=subject, query);
}

fn marker(words: &str) -> Token {
    Token::SingleQuotedString(words.to_owned())
}

fn is_any(token: &TokenWithSpan, words: &[&str]) -> bool {
    words.iter().any(|word| is_word(token, word))
}

/// The tokens at these positions that are neither blanks nor comments.
fn solid(
    tokens: &[TokenWithSpan],
    positions: impl Iterator<Item = usize>,
) -> impl Iterator<Item = (usize, &TokenWithSpan)> {
    let tokens = positions.map(|at| (at, &tokens[at]));
    tokens.filter(|(_, own)| !matches!(own.token, Token::Whitespace(_)))
}

/// Consumes the name or location of a table, in either direction. Gives where it ends.
fn pass_name<'a>(
    tokens: &mut std::iter::Peekable<impl Iterator<Item = (usize, &'a TokenWithSpan)>>,
) -> Option<usize> {
    loop {
        let (end, _) = tokens.next_if(|(_, own)| {
            matches!(own.token, Token::Word(_) | Token::SingleQuotedString(_))
        })?;
        if (tokens.next_if(|(_, own)| own.token == Token::Period)).is_none() {
            return Some(end);
        }
    }
}
