//! `--set`: filling `${name}` in a statement. Within quotes, a value cannot end them.

use std::collections::HashMap;
use std::ops::Range;

use datafusion::config;
use datafusion::sql::sqlparser::dialect::{Dialect, dialect_from_str};
use datafusion::sql::sqlparser::tokenizer::{Token, Tokenizer, Whitespace, Word};
use datafusion_spatial::sql::offset;

use crate::error::Stop;

#[derive(Clone)]
pub struct Variables(HashMap<String, String>);

pub fn parse_assignment(text: &str) -> Result<(String, String), &'static str> {
    match text.split_once('=') {
        Some((name, value)) if is_name(name) => Ok((name.to_owned(), value.to_owned())),
        _ => Err("expected NAME=VALUE, with a name of letters, digits, underscores and dots"),
    }
}

/// `${1}` is a group of `regexp_replace`.
fn is_name(text: &str) -> bool {
    text.starts_with(|c: char| c.is_alphabetic() || c == '_')
        && text
            .chars()
            .all(|c| c.is_alphanumeric() || "_.".contains(c))
}

impl Variables {
    pub fn new(assignments: &[(String, String)]) -> Self {
        Self(assignments.iter().cloned().collect())
    }

    pub fn fill(&self, sql: &str, dialect: config::Dialect) -> Result<String, Stop> {
        // The parser reports a dialect that it does not know.
        let Some(dialect) = dialect_from_str(dialect) else {
            return Ok(sql.to_owned());
        };
        let dialect = dialect.as_ref();
        let uses = uses(sql);
        // Letters in their place leave the tokens as they are, and where they are.
        let mut masked = sql.to_owned();
        for place in &uses {
            masked.replace_range(place.clone(), &"z".repeat(place.len()));
        }
        let tokens = match Tokenizer::new(dialect, &masked).tokenize_with_location() {
            Ok(tokens) if !uses.is_empty() => tokens,
            // The parser will report the same error.
            _ => return Ok(sql.to_owned()),
        };
        let (mut filled, mut done) = (String::new(), 0);
        for place in uses {
            let after =
                tokens.partition_point(|own| offset(&masked, own.span.start) <= place.start);
            let token = &tokens[after.saturating_sub(1)].token;
            let name = &sql[place.start + 2..place.end - 1];
            let is_code = matches!(
                token,
                Token::Word(Word {
                    quote_style: None,
                    ..
                }) | Token::Number(..)
            );
            filled.push_str(&sql[done..place.start]);
            match (token, self.0.get(name)) {
                (Token::Whitespace(Whitespace::SingleLineComment { .. } | Whitespace::MultiLineComment(_)), _) => {}
                _ if self.0.is_empty() && !is_code => filled.push_str(&sql[place.clone()]),
                _ if !is_code && filled.ends_with('$') => filled.push_str(&sql[place.start + 1..place.end]),
                (_, None) => {
                    return Err(Stop::Failed(format!("${{{name}}} has no value; give it one with --set {name}=..")));
                }
                // Two minus signs would begin a comment.
                (_, Some(value)) if is_code && filled.ends_with('-') => filled.extend([" ", value]),
                (_, Some(value)) if is_code => filled.push_str(value),
                (_, Some(value)) => filled.push_str(&quoted(value, token, dialect).ok_or_else(|| {
                    Stop::Failed(format!("the value of ${{{name}}} cannot stand in that kind of quotes; use single ones"))
                })?),
            }
            done = place.end;
        }
        Ok(filled + &sql[done..])
    }
}

fn uses(sql: &str) -> Vec<Range<usize>> {
    let place = |(start, _): (usize, _)| {
        let rest = &sql[start + 2..];
        let length = rest.find(['}', '$'])?;
        (rest[length..].starts_with('}') && is_name(&rest[..length]))
            .then_some(start..start + length + 3)
    };
    sql.match_indices("${").filter_map(place).collect()
}

/// A value as it must be written within a token.
fn quoted(value: &str, token: &Token, dialect: &dyn Dialect) -> Option<String> {
    let has_escapes = dialect.supports_string_literal_backslash_escape();
    let (quote, has_escapes) = match token {
        Token::SingleQuotedString(_) => ('\'', has_escapes),
        Token::DoubleQuotedString(_) => ('"', has_escapes),
        Token::EscapedStringLiteral(_) | Token::UnicodeStringLiteral(_) => ('\'', true),
        Token::Word(Word {
            quote_style: Some(quote @ ('"' | '`')),
            ..
        }) => (*quote, false),
        _ => return (!value.contains(['\'', '"', '$', '\\', ']'])).then(|| value.to_owned()),
    };
    let value = if has_escapes {
        value.replace('\\', r"\\")
    } else {
        value.to_owned()
    };
    Some(value.replace(quote, &String::from_iter([quote; 2])))
}
