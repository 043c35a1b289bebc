//! The values of `$1` and `$name`. Each takes the place of its token once the text has been cut
//! into tokens, so nothing in a value is read as SQL, and it may stand wherever a literal may.

use std::collections::HashMap;

use datafusion::common::{Result, plan_err};
use datafusion::sql::sqlparser::dialect::Dialect;
use datafusion::sql::sqlparser::tokenizer::{Token, TokenWithSpan, Tokenizer};
use datafusion_spatial_common::sql_text::{is_word, quoted};

/// Values by their names without the `$`, such as `1` or `city`.
pub type Parameters = HashMap<String, Parameter>;

/// The value of a parameter of a statement.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub enum Parameter {
    /// A NULL of no type.
    Null,
    /// A BOOLEAN.
    Boolean(bool),
    /// A BIGINT.
    Integer(i64),
    /// A DOUBLE.
    Float(f64),
    /// A DECIMAL, such as `-1.50`.
    Decimal(String),
    /// As a quoted text, which is also how a path or an option is given.
    Text(String),
    /// A BYTEA.
    Bytes(Vec<u8>),
    /// A GEOMETRY, as WKB or EWKB.
    Geometry(Vec<u8>),
    /// A DATE in ISO 8601.
    Date(String),
    /// A TIME in ISO 8601.
    Time(String),
    /// A TIMESTAMP in ISO 8601, without an offset.
    Timestamp(String),
    /// A moment in ISO 8601, with its offset.
    Instant(String),
    /// An INTERVAL, such as `2 days 5 seconds`.
    Interval(String),
    /// A list.
    List(Vec<Parameter>),
}

impl Parameter {
    fn tokens(&self) -> Vec<Token> {
        let word = Token::make_keyword;
        let text = |content: &str| Token::SingleQuotedString(content.to_owned());
        let number = |digits: &dyn ToString| Token::Number(digits.to_string(), false);
        let call = |name, arguments: Vec<Token>| {
            [
                vec![word(name), Token::LParen],
                arguments,
                vec![Token::RParen],
            ]
            .concat()
        };
        let cast = |content: &str, to| call("CAST", [vec![text(content), word("AS")], to].concat());
        let of_arrow =
            |content: &str, to| call("arrow_cast", vec![text(content), Token::Comma, text(to)]);
        match self {
            Self::Null => vec![word("NULL")],
            Self::Boolean(own) => vec![word(if *own { "TRUE" } else { "FALSE" })],
            Self::Integer(own) if *own >= 0 => vec![number(own)],
            Self::Integer(own) => vec![
                Token::LParen,
                Token::Minus,
                number(&own.unsigned_abs()),
                Token::RParen,
            ],
            Self::Float(own) => cast(&format!("{own:?}"), vec![word("DOUBLE")]),
            Self::Decimal(own) => {
                let scale = own
                    .split_once('.')
                    .map_or(0, |(_, fraction)| fraction.len());
                let digits = own.bytes().filter(u8::is_ascii_digit).count();
                cast(
                    own,
                    call(
                        "DECIMAL",
                        vec![number(&digits), Token::Comma, number(&scale)],
                    ),
                )
            }
            Self::Text(own) => vec![text(own)],
            Self::Bytes(own) => vec![Token::HexStringLiteral(hex::encode(own))],
            Self::Geometry(own) => call("ST_GeomFromEWKB", Self::Bytes(own.clone()).tokens()),
            Self::Date(own) => cast(own, vec![word("DATE")]),
            Self::Time(own) => cast(own, vec![word("TIME")]),
            // Nanoseconds would reach only the years 1678 to 2262.
            Self::Timestamp(own) => of_arrow(own, "Timestamp(µs)"),
            Self::Instant(own) => of_arrow(own, "Timestamp(µs, \"UTC\")"),
            Self::Interval(own) => cast(own, vec![word("INTERVAL")]),
            Self::List(items) => {
                let items = Vec::from_iter(items.iter().map(Self::tokens));
                call("make_array", items.join(&Token::Comma))
            }
        }
    }
}

/// The tokens of some statements. Those of a PREPARE stay, since its parameters are its own.
pub(super) fn bound(tokens: Vec<TokenWithSpan>, values: &Parameters) -> Result<Vec<TokenWithSpan>> {
    if values.is_empty() {
        return Ok(tokens);
    }
    let mut all = Vec::with_capacity(tokens.len());
    for statement in tokens.split_inclusive(|own| own.token == Token::SemiColon) {
        let first = statement
            .iter()
            .find(|own| !matches!(own.token, Token::Whitespace(_)));
        let is_prepared = first.is_some_and(|own| is_word(own, "PREPARE"));
        for own in statement {
            match &own.token {
                Token::Placeholder(name) if !is_prepared => {
                    let Some(value) = name.strip_prefix('$').and_then(|own| values.get(own)) else {
                        return plan_err!(
                            "the parameter {name} has no value; parameters are written $1 or $name"
                        );
                    };
                    all.extend(
                        value
                            .tokens()
                            .into_iter()
                            .map(|token| TokenWithSpan::new(token, own.span)),
                    );
                }
                _ => all.push(own.clone()),
            }
        }
    }
    Ok(all)
}

/// The text of a view or a streaming table is kept, and the values would not be.
pub(super) fn refuse_in_kept(text: &str, dialect: &dyn Dialect, values: &Parameters) -> Result<()> {
    let has_one = |tokens: Vec<Token>| {
        tokens
            .iter()
            .any(|own| matches!(own, Token::Placeholder(_)))
    };
    if !values.is_empty() && Tokenizer::new(dialect, text).tokenize().is_ok_and(has_one) {
        return plan_err!(
            "a view or a streaming table cannot have parameters; use CREATE TABLE .. AS"
        );
    }
    Ok(())
}

/// About how the text would look with its values, so that the credentials among them can be found.
pub(crate) fn with_texts_shown(sql: &str, values: &Parameters) -> String {
    let mut pieces = sql.split('$');
    let mut shown = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let rest = piece.trim_start_matches(|own: char| own.is_alphanumeric() || own == '_');
        match values.get(&piece[..piece.len() - rest.len()]) {
            Some(Parameter::Text(text)) => shown.extend([&quoted(text), rest]),
            _ => shown.extend(["$", piece]),
        }
    }
    shown
}
