//! Parsing the statements of streaming tables and materialized views.

use datafusion::common::{Result, plan_err};
use datafusion::sql::sqlparser::keywords::Keyword;
use datafusion::sql::sqlparser::parser::Parser;
use datafusion::sql::sqlparser::tokenizer::{Token, TokenWithSpan, Word};

use super::derived::{Create, Derived, folder_name};
use super::read_files::{FUNCTION, ReadFiles};
use super::words::{Input, is_word, string, take};
use crate::streaming::{Definition, Kind, Mode};

const KINDS: [(Kind, [&str; 2], &str); 2] = [
    (Kind::StreamingTable, ["STREAMING", "TABLE"], "TABLES"),
    (Kind::MaterializedView, ["MATERIALIZED", "VIEW"], "VIEWS"),
];

const CREATIONS: [(&[&str], Mode); 3] = [
    (&["CREATE", "OR", "REFRESH"], Mode::Refresh),
    (&["CREATE", "OR", "REPLACE"], Mode::Full),
    (&["CREATE"], Mode::Fail),
];

pub fn statement(parser: &mut Parser, input: Input) -> Result<Option<Derived>> {
    let start = parser.index();
    for (kind, words, plural) in KINDS {
        for (verb, mode) in CREATIONS {
            if take(parser, &[verb, &words].concat()) {
                let mut create = create(parser, input, kind, mode)?;
                create.definition.statement = input.text_since(parser, start);
                return Ok(Some(Derived::Create(Box::new(create))));
            }
        }
        if take(parser, &["REFRESH", words[0], words[1]]) {
            return refresh(parser, Some(kind));
        }
        if take(parser, &["DROP", words[0], words[1]]) {
            let if_exists = take(parser, &["IF", "EXISTS"]);
            let name = parser.parse_identifier()?;
            return Ok(Some(Derived::Drop {
                name,
                kind,
                if_exists,
            }));
        }
        if take(parser, &["SHOW", words[0], plural]) {
            return Ok(Some(Derived::Show(kind)));
        }
    }
    match take(parser, &["REFRESH", "TABLE"]) {
        true => refresh(parser, None),
        false => Ok(None),
    }
}

fn refresh(parser: &mut Parser, kind: Option<Kind>) -> Result<Option<Derived>> {
    let name = parser.parse_identifier()?;
    let is_full = take(parser, &["FULL"]);
    Ok(Some(Derived::Refresh {
        name,
        kind,
        is_full,
    }))
}

fn create(parser: &mut Parser, input: Input, kind: Kind, mut mode: Mode) -> Result<Create> {
    if mode == Mode::Fail && take(parser, &["IF", "NOT", "EXISTS"]) {
        mode = Mode::Keep;
    }
    let name = folder_name(parser.parse_identifier()?);
    if mode == Mode::Refresh && take(parser, &["FULL"]) {
        mode = Mode::Full;
    }
    let comment = take(parser, &["COMMENT"])
        .then(|| string(parser))
        .transpose()?;
    parser.expect_keyword_is(Keyword::AS)?;

    let (mut tokens, mut streams) = (Vec::<TokenWithSpan>::new(), Vec::new());
    while !matches!(parser.peek_token_ref().token, Token::EOF | Token::SemiColon) {
        if let Some(stream) = stream(parser, tokens.last())? {
            streams.push(stream);
            let call = [
                Token::make_word(FUNCTION, None),
                Token::LParen,
                Token::RParen,
            ];
            tokens.extend(call.map(TokenWithSpan::wrap));
        } else {
            tokens.push(parser.next_token());
        }
    }
    match (kind, streams.len()) {
        (Kind::StreamingTable, 1) | (Kind::MaterializedView, 0) => {}
        (Kind::StreamingTable, _) => {
            return plan_err!(
                "a streaming table selects from exactly one STREAM {FUNCTION}('folder', ..); \
                 for any other query, use a materialized view"
            );
        }
        (Kind::MaterializedView, _) => {
            return plan_err!("a materialized view cannot read a STREAM; use a streaming table");
        }
    }
    let spelled: Vec<_> = tokens.iter().map(|own| one_spelling(&own.token)).collect();
    let mut inner = input.parser(tokens)?.parser;
    let query = inner.parse_query()?;
    if inner.peek_token_ref().token != Token::EOF {
        return Ok(inner.expected("end of statement", inner.peek_token())?);
    }
    Ok(Create {
        definition: Definition {
            name,
            comment,
            statement: String::new(),
            query: spelled.join(" "),
            mode,
        },
        query,
        stream: streams.pop(),
    })
}

/// `STREAM read_files(..)` or `STREAM (read_files(..))`, if it comes next.
fn stream(parser: &mut Parser, before: Option<&TokenWithSpan>) -> Result<Option<ReadFiles>> {
    if take(parser, &["STREAM", FUNCTION]) {
        return ReadFiles::parse(parser).map(Some);
    }
    let ahead = |count| parser.peek_nth_token_ref(count);
    if !is_word(ahead(0), "STREAM") || ahead(1).token != Token::LParen {
        return Ok(None);
    }
    if !is_word(ahead(2), FUNCTION) {
        return match before.is_some_and(|own| is_word(own, "FROM") || is_word(own, "JOIN")) {
            true => {
                plan_err!("only {FUNCTION} can be a STREAM; read a table in a materialized view")
            }
            false => Ok(None),
        };
    }
    (0..3).for_each(|_| parser.advance_token());
    let stream = ReadFiles::parse(parser)?;
    parser.expect_token(&Token::RParen)?;
    Ok(Some(stream))
}

/// It is stored, and compared with that of later releases.
fn one_spelling(token: &Token) -> String {
    match token {
        Token::Word(Word {
            value,
            quote_style: None,
            ..
        }) => value.to_lowercase(),
        Token::Word(Word { value, .. }) => format!("\"{}\"", value.replace('"', "\"\"")),
        Token::SingleQuotedString(text) => format!("'{}'", text.replace('\'', "''")),
        other => other.to_string(),
    }
}
