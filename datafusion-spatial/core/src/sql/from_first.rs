//! DuckDB's `FROM t WHERE ..`, which sqlparser takes only if nothing follows the tables.

use datafusion::sql::sqlparser::tokenizer::{Token, TokenWithSpan};
use datafusion_spatial_common::sql_text::is_word;

/// Puts `SELECT *` before each query that begins with FROM and has no select list.
pub fn with_select_lists(tokens: &[TokenWithSpan]) -> Vec<TokenWithSpan> {
    let is_blank = |own: &TokenWithSpan| matches!(own.token, Token::Whitespace(_));
    let mut done = Vec::<TokenWithSpan>::with_capacity(tokens.len());
    for (position, token) in tokens.iter().enumerate() {
        if is_word(token, "FROM") {
            let mut before = done.iter().rev().filter(|own| !is_blank(own));
            let begins_query = before.next().is_none_or(|last| match last.token {
                Token::SemiColon => true,
                Token::LParen => !before.next().is_some_and(|own| is_word(own, "TRIM")),
                Token::RParen => ends_with_clause(&done),
                _ => BEFORE_QUERIES.iter().any(|word| is_word(last, word)),
            });
            if begins_query && !has_select(&tokens[position..]) {
                done.extend([Token::make_keyword("SELECT"), Token::Mul].map(TokenWithSpan::wrap));
            }
        }
        done.push(token.clone());
    }
    done
}

const BEFORE_QUERIES: [&str; 4] = ["AS", "EXPLAIN", "DESCRIBE", "UNION"];

/// Whether all since the start of the query is its WITH clause.
fn ends_with_clause(before: &[TokenWithSpan]) -> bool {
    let mut depth = 0;
    for token in before.iter().rev() {
        match token.token {
            Token::RParen => depth += 1,
            Token::LParen if depth > 0 => depth -= 1,
            Token::LParen | Token::SemiColon => break,
            _ if depth > 0 => {}
            _ if is_word(token, "WITH") => return true,
            _ if ["SELECT", "SET", "FROM"]
                .iter()
                .any(|own| is_word(token, own)) =>
            {
                break;
            }
            _ => {}
        }
    }
    false
}

fn has_select(query: &[TokenWithSpan]) -> bool {
    let mut depth = 0;
    for token in query {
        match token.token {
            Token::LParen => depth += 1,
            Token::RParen if depth > 0 => depth -= 1,
            Token::RParen | Token::SemiColon => break,
            _ if depth > 0 => {}
            _ if is_word(token, "UNION") => break,
            _ if is_word(token, "SELECT") => return true,
            _ => {}
        }
    }
    false
}
