//! Places in a text of SQL.

use datafusion::sql::sqlparser::ast::{Expr, Value};
use datafusion::sql::sqlparser::parser::Parser;
use datafusion::sql::sqlparser::tokenizer::{Location, Token, TokenWithSpan};

/// The byte offset of a location, whose line and column count characters from 1.
pub fn offset(text: &str, location: Location) -> usize {
    let lines = text
        .split_inclusive('\n')
        .take(location.line.saturating_sub(1) as usize);
    let line_start: usize = lines.map(str::len).sum();
    let columns = text[line_start..]
        .chars()
        .take(location.column.saturating_sub(1) as usize);
    line_start + columns.map(char::len_utf8).sum::<usize>()
}

/// Consumes these words, if all of them come next. Not all are keywords of the parser.
pub fn take(parser: &mut Parser, words: &[&str]) -> bool {
    let mut expected = words.iter().enumerate();
    let is_next = expected.all(|(ahead, word)| is_word(parser.peek_nth_token_ref(ahead), word));
    if is_next {
        words.iter().for_each(|_| parser.advance_token());
    }
    is_next
}

pub fn is_word(token: &TokenWithSpan, text: &str) -> bool {
    matches!(&token.token, Token::Word(word)
        if word.quote_style.is_none() && word.value.eq_ignore_ascii_case(text))
}

/// The text of the tokens from the one at `start` to the last that was consumed.
pub fn text_since(sql: &str, parser: &Parser, start: usize) -> String {
    let tokens = (start..parser.index()).map(|own| parser.token_at(own));
    let mut tokens = tokens.filter(|own| !matches!(own.token, Token::Whitespace(_) | Token::EOF));
    let (Some(first), last) = (tokens.next(), tokens.next_back()) else {
        return String::new();
    };
    let [start, end] =
        [first.span.start, last.unwrap_or(first).span.end].map(|own| offset(sql, own));
    sql.get(start..end).unwrap_or_default().to_owned()
}

/// A text as a literal of standard SQL.
pub fn quoted(text: &str) -> String {
    format!("'{}'", text.replace('\'', "''"))
}

/// sqlparser writes two quotes in a row, or one after a backslash, as if they were escaped already.
pub fn sql_of_value(value: &Expr) -> String {
    if let Expr::Value(literal) = value
        && let Value::SingleQuotedString(text) = &literal.value
    {
        return quoted(text);
    }
    value.to_string()
}
