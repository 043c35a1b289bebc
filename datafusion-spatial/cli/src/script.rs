//! Scripts, and cutting them into statements and backslash commands.
//!
//! A statement is cut only when its turn comes, with the tokenizer of the dialect then in force,
//! so the cut agrees with the parser about strings and comments.

use std::io;
use std::path::Path;

use datafusion::sql::sqlparser::dialect::Dialect;
use datafusion::sql::sqlparser::tokenizer::{Token, TokenWithSpan, Tokenizer, Whitespace};
use datafusion_spatial::sql::offset;

use crate::error::Stop;

pub struct Script {
    /// What errors call the script. Text given with -c or at the prompt needs no name.
    pub name: Option<String>,
    pub text: String,
}

impl Script {
    pub fn from_text(text: &str) -> Self {
        Self {
            name: None,
            text: text.to_owned(),
        }
    }

    pub fn from_file(path: &Path) -> Result<Self, Stop> {
        Self::saved(path.display().to_string(), std::fs::read_to_string(path))
    }

    pub fn from_stdin() -> Result<Self, Stop> {
        Self::saved("standard input".to_owned(), io::read_to_string(io::stdin()))
    }

    fn saved(name: String, text: io::Result<String>) -> Result<Self, Stop> {
        let text = text.map_err(|error| Stop::Failed(format!("cannot read {name}: {error}")))?;
        let mut text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n");
        if text.starts_with("#!") {
            text.replace_range(..first_line(&text).len(), "");
        }
        Ok(Self {
            name: Some(name),
            text,
        })
    }
}

pub enum Step<'a> {
    /// A line that starts with a backslash, without it.
    Command(&'a str),
    /// One statement. Only the last of a script can lack its semicolon.
    Sql { text: &'a str, terminated: bool },
}

pub struct Splitter<'a> {
    rest: &'a str,
    line: usize,
}

impl<'a> Splitter<'a> {
    pub fn new(text: &'a str) -> Self {
        Self {
            rest: text,
            line: 1,
        }
    }

    /// The next step, and the line on which it starts.
    pub fn next(&mut self, dialect: &dyn Dialect) -> Option<(usize, Step<'a>)> {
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
            let (tokens, end) = tokenize_statement(self.rest, dialect);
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
