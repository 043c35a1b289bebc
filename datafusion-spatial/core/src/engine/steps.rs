//! Cutting a script into statements and backslash commands.

use datafusion::config;
use datafusion::sql::sqlparser::dialect::{Dialect, GenericDialect, dialect_from_str};
use datafusion::sql::sqlparser::tokenizer::{Token, TokenWithSpan, Tokenizer, Whitespace};

use crate::sql::offset;

/// A part of a script.
pub enum Step<'a> {
    /// A line that starts with a backslash, without it.
    Command(&'a str),
    /// One statement.
    Sql {
        /// Without its semicolon, and the comments before it.
        text: &'a str,
        /// Only the last statement of a script can lack its semicolon.
        terminated: bool,
    },
}

/// The steps of a script. Each is cut only when its turn comes, with the dialect then in force, so the
/// cut agrees with the parser about strings and comments.
pub struct Steps<'a> {
    rest: &'a str,
    line: usize,
}

impl<'a> Steps<'a> {
    /// Begins at the first line.
    pub fn new(text: &'a str) -> Self {
        Self {
            rest: text,
            line: 1,
        }
    }

    /// The next step, and the line on which it starts.
    pub fn next(&mut self, dialect: config::Dialect) -> Option<(usize, Step<'a>)> {
        // The parser reports a dialect that it does not know.
        let dialect = dialect_from_str(dialect).unwrap_or_else(|| Box::new(GenericDialect));
        loop {
            let is_blank = |c: char| c.is_whitespace() || c == ';';
            self.take(self.rest.find(|c| !is_blank(c))?);
            let line = self.line;
            if self.rest.starts_with("--") {
                self.take(first_line(self.rest).len());
                continue;
            }
            if self.rest.starts_with('\\') {
                let command = self.take(first_line(self.rest).len());
                return Some((line, Step::Command(&command[1..])));
            }
            let (tokens, end) = tokenize_statement(self.rest, dialect.as_ref());
            if let Some(comment) = last_leading_comment(&tokens) {
                self.take(offset(self.rest, comment.span.end));
                continue;
            }
            let text = self.take(end.unwrap_or(self.rest.len()));
            let terminated = end.is_some();
            return Some((line, Step::Sql { text, terminated }));
        }
    }

    fn take(&mut self, bytes: usize) -> &'a str {
        let (taken, rest) = self.rest.split_at(bytes);
        self.rest = rest;
        self.line += taken.matches('\n').count();
        taken
    }
}

/// Tokenizes far enough to find the semicolon that ends the first statement, and gives its offset.
///
/// The window ends at a semicolon and doubles while that proves to be in a string or a comment,
/// so the work is linear in the statement and not in the script.
fn tokenize_statement(text: &str, dialect: &dyn Dialect) -> (Vec<TokenWithSpan>, Option<usize>) {
    let mut from = 0;
    loop {
        let semicolon = text.bytes().skip(from).position(|byte| byte == b';');
        let window = semicolon.map_or(text, |at| &text[..=from + at]);
        let mut tokens = Vec::new();
        // Either the window cuts a token, or the parser will report the same error.
        let _ = Tokenizer::new(dialect, window).tokenize_with_location_into_buf(&mut tokens);
        let end = tokens
            .iter()
            .find(|token| token.token == Token::SemiColon)
            .map(|token| offset(window, token.span.start))
            // The tokens of a /*! hint */ have no true positions.
            .filter(|&end| window[end..].starts_with(';'));
        if end.is_some() || window.len() == text.len() {
            return (tokens, end);
        }
        from = 2 * window.len();
    }
}

fn last_leading_comment(tokens: &[TokenWithSpan]) -> Option<&TokenWithSpan> {
    tokens
        .iter()
        .take_while(|token| matches!(token.token, Token::Whitespace(_)))
        .filter(|token| {
            matches!(
                token.token,
                Token::Whitespace(Whitespace::MultiLineComment(_))
            )
        })
        .last()
}

fn first_line(text: &str) -> &str {
    text.lines().next().unwrap_or_default()
}
