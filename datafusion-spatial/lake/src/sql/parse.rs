//! Parsing the statements of Delta tables and indexes.

use std::time::Duration;

use datafusion::common::Result;
use datafusion::sql::sqlparser::keywords::Keyword;
use datafusion::sql::sqlparser::parser::{Parser, ParserError};
use datafusion::sql::sqlparser::tokenizer::{Token, TokenWithSpan};

use super::parse_derived;
use super::statement::{Command, KeyPart, Statement, Table};
use super::words::{Input, is_word, take};
use crate::delta;

const SECONDS_IN_HOUR: f64 = 3600.0;

/// The next statement and its text, if it is one of ours. Otherwise the parser stays where it is.
pub fn parse(parser: &mut Parser, input: Input) -> Result<Option<(Statement, String)>> {
    let start = parser.index();
    let statement = statement(parser, input)?;
    Ok(statement.map(|own| (own, input.text_since(parser, start))))
}

fn statement(parser: &mut Parser, input: Input) -> Result<Option<Statement>> {
    if let Some(derived) = parse_derived::statement(parser, input)? {
        return Ok(Some(Statement::Command(Command::Derived(derived))));
    }
    if let Some(length) = tokens_before_query(parser) {
        let mut head: Vec<_> = (0..length).map(|_| parser.next_token()).collect();
        // DataFusion knows the clauses only of an external table.
        if let Some(table) = head.iter().position(|own| is_word(own, "TABLE"))
            && !head[..table].iter().any(|own| is_word(own, "EXTERNAL"))
        {
            head.insert(table, TokenWithSpan::wrap(Token::make_keyword("EXTERNAL")));
        }
        let mut head = input.parser(head)?;
        parser.expect_keyword_is(Keyword::AS)?;
        return Ok(Some(Statement::CreateTableAs {
            table: Box::new(head.parse_statement()?),
            query: parser.parse_query()?,
        }));
    }
    Ok(command(parser)?.map(Statement::Command))
}

/// In `CREATE .. STORED AS DELTA .. AS query`, how many tokens come before the last `AS`.
fn tokens_before_query(parser: &mut Parser) -> Option<usize> {
    if !is_word(parser.peek_token_ref(), "CREATE") {
        return None;
    }
    let (mut depth, mut is_delta) = (0, false);
    for position in 1.. {
        let token = |position| parser.peek_nth_token_ref(position);
        match token(position).token {
            Token::EOF | Token::SemiColon => break,
            Token::LParen => depth += 1,
            Token::RParen => depth -= 1,
            _ if depth > 0 || !is_word(token(position), "AS") => {}
            _ if is_word(token(position - 1), "STORED") => {
                is_delta = is_word(token(position + 1), delta::FORMAT);
            }
            _ => return is_delta.then_some(position),
        }
    }
    None
}

fn command(parser: &mut Parser) -> Result<Option<Command>, ParserError> {
    let names_an_index = |parser: &Parser| {
        matches!(parser.peek_nth_token_ref(2).token, Token::Word(_))
            && !is_word(parser.peek_nth_token_ref(2), "RETAIN")
    };
    Ok(Some(if take(parser, &["OPTIMIZE"]) {
        take(parser, &["TABLE"]);
        let table = table(parser)?;
        let key = match take(parser, &["CLUSTER", "BY"]) {
            true => list(parser, key_part)?,
            false => Vec::new(),
        };
        Command::Optimize { table, key }
    } else if names_an_index(parser) && take(parser, &["VACUUM", "INDEX"]) {
        Command::VacuumIndex(parser.parse_identifier()?)
    } else if take(parser, &["VACUUM"]) {
        let table = table(parser)?;
        let retain = take(parser, &["RETAIN"]).then(|| hours(parser));
        let retain = retain.transpose()?;
        Command::Vacuum { table, retain }
    } else if take(parser, &["CREATE", "INDEX"]) || take(parser, &["CREATE", "SPATIAL", "INDEX"]) {
        create_index(parser)?
    } else if take(parser, &["REFRESH", "INDEX"]) {
        let name = parser.parse_identifier()?;
        let is_full = take(parser, &["FULL"]);
        Command::RefreshIndex { name, is_full }
    } else if take(parser, &["DROP", "INDEX"]) {
        let if_exists = take(parser, &["IF", "EXISTS"]);
        let name = parser.parse_identifier()?;
        Command::DropIndex { name, if_exists }
    } else if take(parser, &["RESTORE", "INDEX"]) {
        Command::RestoreIndex(parser.parse_identifier()?)
    } else if take(parser, &["SHOW", "INDEXES"]) {
        Command::ShowIndexes
    } else {
        return Ok(None);
    }))
}

fn create_index(parser: &mut Parser) -> Result<Command, ParserError> {
    let if_not_exists = take(parser, &["IF", "NOT", "EXISTS"]);
    if is_word(parser.peek_token_ref(), "ON") {
        return parser.expected("the name of the index", parser.peek_token());
    }
    let name = parser.parse_identifier()?;
    parser.expect_keyword_is(Keyword::ON)?;
    let table = table(parser)?;
    let key = list(parser, key_part)?;
    let included = match take(parser, &["INCLUDE"]) {
        true => list(parser, |parser| parser.parse_identifier())?,
        false => Vec::new(),
    };
    Ok(Command::CreateIndex {
        name,
        if_not_exists,
        table,
        key,
        included,
    })
}

fn table(parser: &mut Parser) -> Result<Table, ParserError> {
    match parser.peek_token().token {
        Token::SingleQuotedString(_) => parser.parse_literal_string().map(Table::Location),
        _ => parser.parse_object_name(false).map(Table::Name),
    }
}

fn list<T>(
    parser: &mut Parser,
    item: fn(&mut Parser) -> Result<T, ParserError>,
) -> Result<Vec<T>, ParserError> {
    parser.expect_token(&Token::LParen)?;
    let items = parser.parse_comma_separated(item)?;
    parser.expect_token(&Token::RParen)?;
    Ok(items)
}

fn key_part(parser: &mut Parser) -> Result<KeyPart, ParserError> {
    let first = parser.peek_token();
    let name = parser.parse_identifier()?;
    if !parser.consume_token(&Token::LParen) {
        return Ok(KeyPart::Column(name));
    }
    if !is_word(&first, "ST_Point") {
        return parser.expected("a column, or ST_Point of two columns", first);
    }
    let x = parser.parse_identifier()?;
    parser.expect_token(&Token::Comma)?;
    let y = parser.parse_identifier()?;
    // An SRID moves no point.
    if parser.consume_token(&Token::Comma) {
        parser.parse_literal_uint()?;
    }
    parser.expect_token(&Token::RParen)?;
    Ok(KeyPart::Point(x, y))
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
