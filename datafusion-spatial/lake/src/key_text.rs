//! A [`Key`] as SQL writes it.

use datafusion::arrow::datatypes::Schema;
use datafusion::common::{Column, Result, internal_datafusion_err};
use datafusion::logical_expr::Expr;
use datafusion::sql::planner::IdentNormalizer;
use datafusion::sql::sqlparser::ast::Ident;
use datafusion::sql::sqlparser::dialect::GenericDialect;
use datafusion::sql::sqlparser::parser::{Parser, ParserError};
use datafusion::sql::sqlparser::tokenizer::Token;
use datafusion_spatial_common::sql_text::is_word;
use datafusion_spatial_functions::scalar_udf;

use crate::sort_key::Key;

#[derive(Debug, Clone)]
pub enum KeyPart {
    Column(Ident),
    Point(Ident, Ident),
}

impl KeyPart {
    pub(crate) fn parse(parser: &mut Parser) -> Result<Self, ParserError> {
        let first = parser.peek_token();
        let name = parser.parse_identifier()?;
        if !parser.consume_token(&Token::LParen) {
            return Ok(Self::Column(name));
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
        Ok(Self::Point(x, y))
    }

    pub(crate) fn exprs(parts: Vec<Self>, folds_case: bool) -> Result<Vec<Expr>> {
        let names = IdentNormalizer::new(folds_case);
        let column = |name| Expr::Column(Column::new_unqualified(names.normalize(name)));
        let exprs = parts.into_iter().map(|part| match part {
            Self::Column(name) => Ok(column(name)),
            Self::Point(x, y) => scalar_udf("st_point")
                .map(|point| point.call(vec![column(x), column(y)]))
                .ok_or_else(|| internal_datafusion_err!("ST_Point is missing")),
        });
        exprs.collect()
    }
}

impl Key {
    /// The text has no parentheses around it.
    pub fn from_sql(text: &str, schema: &Schema) -> Result<Self> {
        let mut parser = Parser::new(&GenericDialect).try_with_sql(text)?;
        let parts = parser.parse_comma_separated(KeyPart::parse)?;
        parser.expect_token(&Token::EOF)?;
        Self::new(&KeyPart::exprs(parts, true)?, schema)
    }

    /// With each name in double quotes.
    pub fn to_sql(&self) -> String {
        let quoted = |name: &String| format!("\"{}\"", name.replace('"', "\"\""));
        let names = Vec::from_iter(self.columns().iter().map(quoted)).join(", ");
        match self {
            Self::Point(_) => format!("ST_Point({names})"),
            _ => names,
        }
    }
}
