//! Parsing the statements of Delta tables and indexes.

use datafusion::common::Result;
use datafusion::sql::sqlparser::keywords::Keyword;
use datafusion::sql::sqlparser::parser::{Parser, ParserError};
use datafusion::sql::sqlparser::tokenizer::{Token, TokenWithSpan};

use super::statement::{Command, Statement, Table};
use super::words::{Input, is_word, take};
use super::{parse_derived, upkeep};
use crate::delta;
use crate::key_text::KeyPart;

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
    Ok(Some(
        if names_an_index(parser) && take(parser, &["VACUUM", "INDEX"]) {
            Command::VacuumIndex(parser.parse_identifier()?)
        } else if take(parser, &["CREATE", "INDEX"])
            || take(parser, &["CREATE", "SPATIAL", "INDEX"])
        {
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
            return Ok(upkeep::parse(parser)?.map(Command::Upkeep));
        },
    ))
}

fn create_index(parser: &mut Parser) -> Result<Command, ParserError> {
    let if_not_exists = take(parser, &["IF", "NOT", "EXISTS"]);
    if is_word(parser.peek_token_ref(), "ON") {
        return parser.expected("the name of the index", parser.peek_token());
    }
    let name = parser.parse_identifier()?;
    parser.expect_keyword_is(Keyword::ON)?;
    let table = table(parser)?;
    let key = list(parser, KeyPart::parse)?;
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

pub(super) fn table(parser: &mut Parser) -> Result<Table, ParserError> {
    match parser.peek_token().token {
        Token::SingleQuotedString(_) => parser.parse_literal_string().map(Table::Location),
        _ => parser.parse_object_name(false).map(Table::Name),
    }
}

pub(super) fn list<T>(
    parser: &mut Parser,
    item: fn(&mut Parser) -> Result<T, ParserError>,
) -> Result<Vec<T>, ParserError> {
    parser.expect_token(&Token::LParen)?;
    let items = parser.parse_comma_separated(item)?;
    parser.expect_token(&Token::RParen)?;
    Ok(items)
}
