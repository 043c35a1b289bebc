//! Parsing the statements of streaming tables and materialized views.

use datafusion::common::{Result, plan_err};
use datafusion::sql::sqlparser::keywords::{Keyword, RESERVED_FOR_TABLE_ALIAS};
use datafusion::sql::sqlparser::parser::Parser;
use datafusion::sql::sqlparser::tokenizer::{Token, TokenWithSpan, Word};

use super::derived::{Create, Derived, Stream, folder_name};
use super::read_files::{FUNCTION, ReadFiles};
use super::stream_table::StreamTable;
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

    // Beside another stream, or in a view, `FROM stream s` gives an alias to a table of that name.
    let allows_bare = kind == Kind::StreamingTable && !has_marked_stream(parser);
    let (mut tokens, mut streams) = (Vec::<TokenWithSpan>::new(), Vec::new());
    let mut spelled = Vec::new();
    while !is_end(parser.peek_token_ref()) {
        let Some(mut stream) = stream(parser, input, tokens.last(), allows_bare)? else {
            spelled.push(one_spelling(&parser.peek_token_ref().token));
            tokens.push(parser.next_token());
            continue;
        };
        let mut call = vec![
            Token::make_word(FUNCTION, None),
            Token::LParen,
            Token::RParen,
        ];
        let mut own_name = None;
        if let Stream::Table(table) = &mut stream {
            let start = parser.index();
            match parser.maybe_parse_table_alias()? {
                Some(_) => {
                    let alias = (start..parser.index()).map(|own| &parser.token_at(own).token);
                    let alias = alias.filter(|own| !matches!(own, Token::Whitespace(_)));
                    call.extend(alias.cloned());
                }
                None => own_name.clone_from(&table.last_name),
            }
            table.parse_options(parser)?;
        }
        spelled.extend(call.iter().map(one_spelling));
        // The source may be renamed or moved, so its name is no part of the query that is stored.
        if let Some(name) = own_name {
            let name = Token::make_word(&name.value, name.quote_style.map(|_| '"'));
            call.extend([Token::make_keyword("AS"), name]);
        }
        tokens.extend(call.into_iter().map(TokenWithSpan::wrap));
        streams.push(stream);
    }
    match (kind, streams.len()) {
        (Kind::StreamingTable, 1) | (Kind::MaterializedView, 0) => {}
        (Kind::StreamingTable, _) => {
            return plan_err!(
                "a streaming table selects from exactly one STREAM(table) or \
                 STREAM {FUNCTION}('folder', ..); for any other query, use a materialized view"
            );
        }
        (Kind::MaterializedView, _) => {
            return plan_err!("a materialized view cannot read a STREAM; use a streaming table");
        }
    }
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
            origin: None,
        },
        query,
        stream: streams.pop(),
    })
}

fn is_end(token: &TokenWithSpan) -> bool {
    matches!(token.token, Token::EOF | Token::SemiColon)
}

/// Whether the rest of the statement has `STREAM (` or `STREAM read_files`.
fn has_marked_stream(parser: &Parser) -> bool {
    let rest = (parser.index()..).map(|own| parser.token_at(own));
    let rest = rest.filter(|own| !matches!(own.token, Token::Whitespace(_)));
    let rest: Vec<_> = rest.take_while(|own| !is_end(own)).collect();
    rest.array_windows().any(|[first, next]| {
        is_word(first, "STREAM") && (next.token == Token::LParen || is_word(next, FUNCTION))
    })
}

/// `STREAM source` or `STREAM (source)`, if it comes next. A source is `read_files(..)` or a table.
fn stream(
    parser: &mut Parser,
    input: Input,
    before: Option<&TokenWithSpan>,
    allows_bare: bool,
) -> Result<Option<Stream>> {
    let ahead = |count| parser.peek_nth_token_ref(count);
    if !is_word(ahead(0), "STREAM") {
        return Ok(None);
    }
    let is_enclosed = ahead(1).token == Token::LParen;
    let reads_files = is_word(ahead(1 + usize::from(is_enclosed)), FUNCTION);
    let begins_table = before.is_some_and(|own| is_word(own, "FROM") || is_word(own, "JOIN"));
    let names_table = match &ahead(1).token {
        Token::LParen => begins_table || before.is_some_and(|own| own.token == Token::Comma),
        Token::Word(word)
            if word.keyword == Keyword::AS || RESERVED_FOR_TABLE_ALIAS.contains(&word.keyword) =>
        {
            false
        }
        Token::Word(_) | Token::SingleQuotedString(_) => begins_table && allows_bare,
        _ => false,
    };
    if !(reads_files || names_table) {
        return Ok(None);
    }
    let words = 1 + usize::from(is_enclosed) + usize::from(reads_files);
    (0..words).for_each(|_| parser.advance_token());
    let mut stream = match reads_files {
        true => Stream::Files(ReadFiles::parse(parser)?),
        false => Stream::Table(StreamTable::parse(parser, input)?),
    };
    if is_enclosed {
        parser.expect_token(&Token::RParen)?;
    }
    if let Stream::Table(table) = &mut stream {
        table.parse_options(parser)?;
    }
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
