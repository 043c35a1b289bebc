//! What the parsers of our statements share.

use datafusion::common::Result;
use datafusion::sql::parser::{DFParser, DFParserBuilder};
use datafusion::sql::sqlparser::dialect::Dialect;
use datafusion::sql::sqlparser::parser::{Parser, ParserError};
use datafusion::sql::sqlparser::tokenizer::{Token, TokenWithSpan, Word};
use datafusion_spatial_common::sql_text::offset;

/// The SQL that is being parsed.
#[derive(Clone, Copy)]
pub struct Input<'a> {
    pub text: &'a str,
    pub dialect: &'a dyn Dialect,
    pub recursion_limit: usize,
}

impl<'a> Input<'a> {
    pub fn parser(self, tokens: Vec<TokenWithSpan>) -> Result<DFParser<'a>> {
        let builder = DFParserBuilder::new(tokens).with_dialect(self.dialect);
        builder.with_recursion_limit(self.recursion_limit).build()
    }

    /// The text of the tokens from the one at `start` to the last that was consumed.
    pub fn text_since(self, parser: &Parser, start: usize) -> String {
        let tokens = (start..parser.index()).map(|own| parser.token_at(own));
        let mut tokens =
            tokens.filter(|own| !matches!(own.token, Token::Whitespace(_) | Token::EOF));
        let (Some(first), last) = (tokens.next(), tokens.next_back()) else {
            return String::new();
        };
        let [start, end] =
            [first.span.start, last.unwrap_or(first).span.end].map(|own| offset(self.text, own));
        self.text.get(start..end).unwrap_or_default().to_owned()
    }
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

/// Text in single quotes or, as Databricks allows, in double ones.
pub fn string(parser: &mut Parser) -> Result<String, ParserError> {
    let next = parser.next_token();
    match next.token {
        Token::SingleQuotedString(text)
        | Token::DoubleQuotedString(text)
        | Token::EscapedStringLiteral(text)
        | Token::Word(Word {
            value: text,
            quote_style: Some('"'),
            ..
        }) => Ok(text),
        _ => parser.expected("a string in quotes", next),
    }
}
