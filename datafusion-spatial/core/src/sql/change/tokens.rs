//! The spellings of MERGE and ALTER TABLE that sqlparser lacks, in those that it has.

use datafusion::common::Result;
use datafusion::sql::sqlparser::dialect::GenericDialect;
use datafusion::sql::sqlparser::parser::ParserError;
use datafusion::sql::sqlparser::tokenizer::{Token, TokenWithSpan, Tokenizer};
use datafusion_spatial_common::sql_text::is_word;

/// The column that stands for `UPDATE SET *` and `INSERT *`.
pub const EVERY_COLUMN: &str = "every column";

/// The column that stands for `DO NOTHING`.
pub const NO_COLUMN: &str = "no column";

pub fn respelled(tokens: Vec<TokenWithSpan>) -> Result<Vec<TokenWithSpan>> {
    let mut done = Vec::with_capacity(tokens.len());
    let (mut is_unmatched_source, mut rest) = (false, tokens.into_iter());
    while let Some(token) = rest.next() {
        let follows = |words: &[&str]| {
            let mut before = done.iter().rev().filter(|own| !is_blank(own));
            (words.iter().rev()).all(|word| before.next().is_some_and(|own| is_word(own, word)))
        };
        let replacement = match token.token {
            Token::Mul if follows(&["THEN", "UPDATE", "SET"]) => {
                format!(r#""{EVERY_COLUMN}" = NULL"#)
            }
            Token::Mul if follows(&["THEN", "INSERT"]) => {
                format!(r#"("{EVERY_COLUMN}") VALUES (NULL)"#)
            }
            _ if is_word(&token, "NOTHING") && follows(&["THEN", "DO"]) => {
                while done.pop().is_some_and(|own| is_blank(&own)) {}
                match is_unmatched_source {
                    true => format!(r#"INSERT ("{NO_COLUMN}") VALUES (NULL)"#),
                    false => format!(r#"UPDATE SET "{NO_COLUMN}" = NULL"#),
                }
            }
            _ if (is_word(&token, "COLUMNS") || is_word(&token, "COLUMN"))
                && (follows(&["ADD"]) || follows(&["DROP"])) =>
            {
                let verb = if follows(&["ADD"]) { "ADD" } else { "DROP" };
                done.push(TokenWithSpan::new(
                    Token::make_keyword("COLUMN"),
                    token.span,
                ));
                one_by_one(verb, &mut rest, &mut done);
                continue;
            }
            _ => {
                if is_word(&token, "MATCHED") {
                    is_unmatched_source = follows(&["NOT"]);
                } else if is_word(&token, "SOURCE") && follows(&["MATCHED", "BY"]) {
                    is_unmatched_source = false;
                }
                done.push(token);
                continue;
            }
        };
        let words = Tokenizer::new(&GenericDialect, &replacement).tokenize();
        let words = words.map_err(ParserError::from)?.into_iter();
        done.extend(words.map(|own| TokenWithSpan::new(own, token.span)));
    }
    Ok(done)
}

fn is_blank(token: &TokenWithSpan) -> bool {
    matches!(token.token, Token::Whitespace(_))
}

/// Turns `(a INT, b INT)` after `ADD COLUMN` into `a INT, ADD COLUMN b INT`.
fn one_by_one(
    verb: &str,
    rest: &mut std::vec::IntoIter<TokenWithSpan>,
    done: &mut Vec<TokenWithSpan>,
) {
    let next = rest.as_slice().iter().find(|own| !is_blank(own));
    if next.is_none_or(|own| own.token != Token::LParen) {
        return;
    }
    let mut depth = 0;
    for token in rest {
        match token.token {
            Token::LParen => depth += 1,
            Token::RParen => depth -= 1,
            _ => {}
        }
        match (&token.token, depth) {
            (Token::RParen, 0) => return,
            (Token::LParen, 1) => {}
            (Token::Comma, 1) => {
                let words = [verb, "COLUMN"].map(Token::make_keyword);
                let words = words.map(|own| TokenWithSpan::new(own, token.span));
                done.extend([token].into_iter().chain(words));
            }
            _ => done.push(token),
        }
    }
}
