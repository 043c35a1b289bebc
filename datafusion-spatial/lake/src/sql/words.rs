//! What the parsers of our statements share.

use datafusion::common::Result;
use datafusion::sql::parser::{DFParser, DFParserBuilder};
use datafusion::sql::sqlparser::dialect::Dialect;
use datafusion::sql::sqlparser::parser::{Parser, ParserError};
use datafusion::sql::sqlparser::tokenizer::{Token, TokenWithSpan, Word};
use datafusion_spatial_common::sql_text::text_since;
pub use datafusion_spatial_common::sql_text::{is_word, take};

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
        text_since(self.text, parser, start)
    }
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
