//! `COPY .. (FORMAT ..)` as PostgreSQL and DuckDB write it, turned into DataFusion's clauses.

use datafusion::common::{Result, plan_err};
use datafusion::sql::sqlparser::dialect::GenericDialect;
use datafusion::sql::sqlparser::parser::Parser;
use datafusion::sql::sqlparser::tokenizer::{Token, TokenWithSpan};
use datafusion_spatial_common::sql_text::{is_word, take};

/// The tokens of some statements. DataFusion's own form of COPY stays as it is.
pub fn respelled(tokens: Vec<TokenWithSpan>) -> Result<Vec<TokenWithSpan>> {
    if !tokens.iter().any(|own| is_word(own, "COPY")) {
        return Ok(tokens);
    }
    let mut all = Vec::new();
    for statement in tokens.split(|own| own.token == Token::SemiColon) {
        let is_blank = |own: &&TokenWithSpan| matches!(own.token, Token::Whitespace(_));
        let words = Vec::from_iter(statement.iter().filter(|own| !is_blank(own)).cloned());
        all.extend(copy(&words)?.unwrap_or_else(|| statement.to_vec()));
        all.push(TokenWithSpan::wrap(Token::SemiColon));
    }
    all.pop();
    Ok(all)
}

fn copy(tokens: &[TokenWithSpan]) -> Result<Option<Vec<TokenWithSpan>>> {
    if !tokens.first().is_some_and(|own| is_word(own, "COPY")) {
        return Ok(None);
    }
    let mut depth = 0;
    let direction = tokens.array_windows().position(|[word, next]| {
        depth += i32::from(word.token == Token::LParen) - i32::from(word.token == Token::RParen);
        let has_path = matches!(next.token, Token::SingleQuotedString(_));
        depth == 0 && has_path && (is_word(word, "TO") || is_word(word, "FROM"))
    });
    let Some((head, [direction, path, tail @ ..])) = direction.map(|at| tokens.split_at(at)) else {
        return Ok(None);
    };
    let is_stock = |next| ["STORED", "PARTITIONED", "OPTIONS"].map(|own| is_word(next, own));
    if is_word(direction, "TO") && tail.first().is_none_or(|own| is_stock(own).contains(&true)) {
        return Ok(None);
    }
    let options = options(tail)?;
    let (mut tokens, rest) = match is_word(direction, "TO") {
        true => {
            let start = [head, &[direction.clone(), path.clone()]].concat();
            (start, writing(options, &path.token.to_string())?)
        }
        false => {
            let insert = words("INSERT INTO").map(TokenWithSpan::wrap);
            let start = insert.chain(head[1..].iter().cloned()).collect();
            (start, reading(options, path.token.clone()))
        }
    };
    tokens.extend(rest.into_iter().map(TokenWithSpan::wrap));
    Ok(Some(tokens))
}

/// A name in lower case, and its value or its list of values.
type Setting = (String, Vec<Token>);

/// Within parentheses, or in PostgreSQL's older form `CSV HEADER DELIMITER ';'`.
fn options(tokens: &[TokenWithSpan]) -> Result<Vec<Setting>> {
    let mut parser = Parser::new(&GenericDialect).with_tokens_with_locations(tokens.to_vec());
    take(&mut parser, &["WITH"]);
    let is_list = parser.consume_token(&Token::LParen);
    let end = if is_list { Token::RParen } else { Token::EOF };
    let mut options = Vec::new();
    while !parser.consume_token(&end) {
        let name = parser.parse_identifier()?.value.to_ascii_lowercase();
        let _ = parser.consume_token(&Token::Eq) || take(&mut parser, &["AS"]);
        let value = match parser.peek_token().token {
            Token::Comma | Token::RParen | Token::EOF => vec![text("true")],
            Token::Word(_) if !is_list => vec![text("true")],
            Token::LParen => {
                parser.advance_token();
                let items = parser.parse_comma_separated(|own| Ok(own.next_token().token))?;
                parser.expect_token(&Token::RParen)?;
                items
            }
            _ => vec![parser.next_token().token],
        };
        options.push(match name.as_str() {
            "csv" => ("format".to_owned(), vec![text("csv")]),
            _ => (name, value),
        });
        let _ = parser.consume_token(&Token::Comma);
    }
    parser.expect_token(&Token::EOF)?;
    Ok(options)
}

fn writing(options: Vec<Setting>, quoted_path: &str) -> Result<Vec<Token>> {
    let value_of = |name: &str| {
        let (_, value) = options.iter().find(|(own, _)| own == name)?;
        Some(content(&value[0]).to_ascii_lowercase())
    };
    let format = (value_of("format").filter(|own| own != "gdal")).or_else(|| value_of("driver"));
    let format = format.map(|own| own.replace("esri ", ""));
    let is_parquet = match &format {
        Some(format) => format == "parquet",
        None => quoted_path.ends_with("parquet'"),
    };
    let (mut clauses, mut settings) = (Vec::new(), Vec::new());
    if let Some(format) = format {
        clauses.extend(words("STORED AS").chain([Token::make_word(&format, None)]));
    }
    for (name, values) in &options {
        let value = content(&values[0]);
        let is_on = !matches!(&*value.to_ascii_lowercase(), "false" | "off" | "0");
        let (name, value) = match name.as_str() {
            "format" | "driver" | "compression_level" | "use_tmp_file" => continue,
            "partition_by" => {
                clauses.extend(words("PARTITIONED BY"));
                clauses.extend(list(values.iter().map(|own| vec![own.clone()])));
                continue;
            }
            "overwrite" | "append" | "overwrite_or_ignore" if !is_on => continue,
            "overwrite_or_ignore" => {
                return plan_err!(
                    "OVERWRITE_OR_IGNORE would mix old and new files; write OVERWRITE or APPEND"
                );
            }
            "overwrite" | "append" => ("mode", name.clone()),
            "header" => ("has_header", is_on.to_string()),
            "array" => ("newline_delimited", (!is_on).to_string()),
            "layer_name" => ("layer", value),
            "delim" | "sep" => ("delimiter", value),
            "null" | "nullstr" => ("null_value", value),
            "row_group_size" => ("max_row_group_size", value),
            "file_size_bytes" => ("target_file_size", value),
            "compression" | "codec" if is_parquet => (
                "compression",
                with_level(value, value_of("compression_level")),
            ),
            other => (other, value),
        };
        settings.push(vec![text(name), text(&value)]);
    }
    if !settings.is_empty() {
        clauses.extend(words("OPTIONS").chain(list(settings.into_iter())));
    }
    Ok(clauses)
}

/// DataFusion wants a level for each of Parquet's codecs that has levels.
fn with_level(codec: String, level: Option<String>) -> String {
    let usual = match &*codec.to_ascii_lowercase() {
        "zstd" | "brotli" => "3",
        "gzip" => "6",
        _ => return codec,
    };
    format!("{codec}({})", level.as_deref().unwrap_or(usual))
}

/// The table's types are to decide what a cell of CSV means, so all are read as text.
fn reading(mut options: Vec<Setting>, path: Token) -> Vec<Token> {
    let is_csv = |(name, value): &Setting| match name.as_str() {
        "format" => content(&value[0]).eq_ignore_ascii_case("csv"),
        other => matches!(other, "header" | "delimiter"),
    };
    if options.iter().any(is_csv) || content(&path).ends_with(".csv") {
        for (name, value) in [
            ("format", "csv"),
            ("header", "false"),
            ("all_varchar", "true"),
        ] {
            if options.iter().all(|(own, _)| own != name) {
                options.push((name.to_owned(), vec![text(value)]));
            }
        }
    }
    let named = options.into_iter().map(|(name, values)| {
        let name = Token::make_word(&name, Some('"'));
        vec![name, Token::RArrow, text(&content(&values[0]))]
    });
    let select = [Token::make_keyword("SELECT"), Token::Mul];
    let call = words("FROM read_files").chain(list([vec![path]].into_iter().chain(named)));
    select.into_iter().chain(call).collect()
}

fn content(token: &Token) -> String {
    match token {
        Token::SingleQuotedString(own) | Token::EscapedStringLiteral(own) => own.clone(),
        Token::Word(word) => word.value.clone(),
        other => other.to_string(),
    }
}

fn text(content: &str) -> Token {
    Token::SingleQuotedString(content.to_owned())
}

fn words(keywords: &str) -> impl Iterator<Item = Token> {
    keywords.split(' ').map(Token::make_keyword)
}

fn list(items: impl Iterator<Item = Vec<Token>>) -> Vec<Token> {
    let items = Vec::from_iter(items).join(&Token::Comma);
    [vec![Token::LParen], items, vec![Token::RParen]].concat()
}
