//! Databricks's `CREATE TABLE .. USING DELTA`, as DataFusion's statements for tables.

use std::collections::BTreeMap;

use datafusion::common::{Result, plan_err};
use datafusion::sql::parser::{self, CreateExternalTable};
use datafusion::sql::sqlparser::ast::helpers::stmt_create_table::CreateTableBuilder;
use datafusion::sql::sqlparser::ast::{self, ColumnDef, Query, Value};
use datafusion::sql::sqlparser::parser::{Parser, ParserError};
use datafusion::sql::sqlparser::tokenizer::{Token, TokenWithSpan};

use super::statement::Statement;
use super::words::{Input, is_word, string, take};
use crate::delta::{self, Clauses, options};

/// What such a statement comes to.
pub enum CreateTable {
    /// With a location and a query.
    FromQuery(Box<Statement>),
    /// With a location alone.
    External(Box<parser::Statement>),
    Managed(Box<Managed>),
}

/// A table without a location, which only a database can give it.
#[derive(Debug, Clone)]
pub struct Managed {
    /// A plain CREATE TABLE.
    pub table: parser::Statement,
    pub clauses: Clauses,
}

/// The next statement, if it is a CREATE TABLE with `USING` or another clause that only Databricks has.
pub fn create_table(parser: &mut Parser, input: Input) -> Result<Option<CreateTable>> {
    let Some(mut table) = parser.maybe_parse(head)? else {
        return Ok(None);
    };
    let (mut given, mut seen) = (Vec::new(), Vec::new());
    loop {
        let clause = parser.peek_token_ref().to_string().to_uppercase();
        if take(parser, &["USING"]) || take(parser, &["STORED", "AS"]) {
            let format = parser.parse_identifier()?;
            if !format.value.eq_ignore_ascii_case(delta::FORMAT) {
                return plan_err!(
                    "only USING DELTA makes a table; to name files, write \
                     CREATE EXTERNAL TABLE .. STORED AS {format} LOCATION .."
                );
            }
        } else if take(parser, &["LOCATION"]) {
            table.locations = vec![string(parser)?];
        } else if take(parser, &["PARTITIONED", "BY"]) {
            partitions(parser, &mut table)?;
        } else if take(parser, &["CLUSTER", "BY"]) {
            given.extend(cluster_key(parser, input)?.map(|key| (options::CLUSTER_BY.into(), key)));
        } else if take(parser, &["TBLPROPERTIES"]) {
            let properties = BTreeMap::from_iter(pairs(parser)?);
            let properties = serde_json::json!(properties).to_string();
            given.push((options::PROPERTIES.to_owned(), properties));
        } else if take(parser, &["COMMENT"]) {
            given.push((options::COMMENT.to_owned(), string(parser)?));
        } else if take(parser, &["OPTIONS"]) {
            given.extend(pairs(parser)?);
        } else {
            break;
        }
        if seen.contains(&clause) {
            return plan_err!("the table has {clause} twice");
        }
        seen.push(clause);
    }
    let query = take(parser, &["AS"]).then(|| parser.parse_query());
    let query = query.transpose()?;
    if table.locations.is_empty() {
        return managed(table, &given, query).map(Some);
    }
    // CREATE OR REPLACE EXTERNAL TABLE replaces only the name. Databricks's statement empties the table.
    if table.or_replace && query.is_none() && !table.columns.is_empty() {
        given.push((options::EMPTY.to_owned(), true.to_string()));
    }
    let quoted = |(name, value)| (name, Value::SingleQuotedString(value));
    table.options = given.into_iter().map(quoted).collect();
    let table = Box::new(parser::Statement::CreateExternalTable(table));
    Ok(Some(match query {
        Some(query) => CreateTable::FromQuery(Box::new(Statement::CreateTableAs { table, query })),
        None => CreateTable::External(table),
    }))
}

/// Fails unless one of the clauses follows.
fn head(parser: &mut Parser) -> Result<CreateExternalTable, ParserError> {
    let is_create = take(parser, &["CREATE"]);
    let or_replace = take(parser, &["OR", "REPLACE"]);
    let is_external = take(parser, &["EXTERNAL"]);
    if !is_create || !take(parser, &["TABLE"]) {
        return parser.expected("CREATE TABLE", parser.peek_token());
    }
    let if_not_exists = !or_replace && take(parser, &["IF", "NOT", "EXISTS"]);
    let name = parser.parse_object_name(false)?;
    let (columns, constraints) = parser.parse_columns()?;
    if !has_own_clause(parser, is_external) {
        return parser.expected("USING", parser.peek_token());
    }
    Ok(CreateExternalTable {
        name,
        columns,
        file_type: delta::FORMAT.to_owned(),
        locations: Vec::new(),
        table_partition_cols: Vec::new(),
        order_exprs: Vec::new(),
        if_not_exists,
        or_replace,
        temporary: false,
        unbounded: false,
        options: Vec::new(),
        constraints,
    })
}

/// Whether the clauses before any query are Databricks's, and not those of DataFusion's external table.
fn has_own_clause(parser: &Parser, is_external: bool) -> bool {
    let (mut depth, mut words) = (0, Vec::<&TokenWithSpan>::new());
    let tokens = (parser.index()..).map(|own| parser.token_at(own));
    for token in tokens {
        match token.token {
            Token::EOF | Token::SemiColon => break,
            Token::LParen => depth += 1,
            Token::RParen => depth -= 1,
            Token::Word(_) if depth == 0 => {
                let is_format = words.last().is_some_and(|own| is_word(own, "STORED"));
                if is_word(token, "SELECT") || (is_word(token, "AS") && !is_format) {
                    break;
                }
                words.push(token);
            }
            _ => {}
        }
    }
    let has = |text: &str| words.iter().any(|own| is_word(own, text));
    let has_any = |texts: &[&str]| texts.iter().any(|text| has(text));
    match (has("STORED"), has(delta::FORMAT)) {
        _ if is_external && !has("LOCATION") => false,
        (true, false) => false,
        (true, true) => has_any(&["CLUSTER", "TBLPROPERTIES", "COMMENT"]) || !has("LOCATION"),
        // Delta is Databricks's default format. A location alone is more likely a forgotten STORED AS.
        (false, _) if has("LOCATION") => has_any(&["USING", "CLUSTER", "TBLPROPERTIES"]),
        (false, _) => has_any(&[
            "USING",
            "CLUSTER",
            "TBLPROPERTIES",
            "PARTITIONED",
            "COMMENT",
        ]),
    }
}

/// A partition column with a type is a further column of the table.
fn partitions(parser: &mut Parser, table: &mut CreateExternalTable) -> Result<(), ParserError> {
    parser.expect_token(&Token::LParen)?;
    let columns = parser.parse_comma_separated(|parser| {
        let name = parser.parse_identifier()?;
        let has_type = matches!(parser.peek_token_ref().token, Token::Word(_));
        Ok((
            name,
            has_type.then(|| parser.parse_data_type()).transpose()?,
        ))
    })?;
    for (name, data_type) in columns {
        table.table_partition_cols.push(name.value.clone());
        table.columns.extend(data_type.map(|data_type| ColumnDef {
            name,
            data_type,
            options: Vec::new(),
        }));
    }
    parser.expect_token(&Token::RParen).map(drop)
}

/// Its text, without the parentheses.
fn cluster_key(parser: &mut Parser, input: Input) -> Result<Option<String>, ParserError> {
    if take(parser, &["NONE"]) {
        return Ok(None);
    }
    parser.expect_token(&Token::LParen)?;
    let start = parser.index();
    parser.parse_comma_separated(Parser::parse_expr)?;
    let key = input.text_since(parser, start);
    parser.expect_token(&Token::RParen)?;
    Ok(Some(key))
}

/// `(name [=] value, ..)`.
fn pairs(parser: &mut Parser) -> Result<Vec<(String, String)>, ParserError> {
    let word = |parser: &mut Parser| parser.parse_identifier().map(|own| own.value);
    parser.expect_token(&Token::LParen)?;
    let pairs = parser.parse_comma_separated(|parser| {
        let mut name = word(parser)?;
        while parser.consume_token(&Token::Period) {
            name = format!("{name}.{}", word(parser)?);
        }
        let _ = parser.consume_token(&Token::Eq);
        let sign = if parser.consume_token(&Token::Minus) {
            "-"
        } else {
            ""
        };
        let value = match parser.peek_token().token {
            Token::Number(digits, _) => {
                parser.advance_token();
                digits
            }
            _ => word(parser)?,
        };
        Ok((name, format!("{sign}{value}")))
    })?;
    parser.expect_token(&Token::RParen)?;
    Ok(pairs)
}

fn managed(
    head: CreateExternalTable,
    given: &[(String, String)],
    query: Option<Box<Query>>,
) -> Result<CreateTable> {
    if let Some((name, _)) = given.iter().find(|own| options::is_of_store(&own.0)) {
        return plan_err!("a table without a LOCATION has no option '{name}'");
    }
    let given = given.iter().map(|(name, value)| (name, value));
    let clauses = Clauses::new(&head.table_partition_cols, given)?;
    let table = CreateTableBuilder::new(head.name)
        .or_replace(head.or_replace)
        .if_not_exists(head.if_not_exists)
        .columns(head.columns)
        .constraints(head.constraints)
        .query(query);
    let table = ast::Statement::CreateTable(table.build());
    let table = parser::Statement::Statement(Box::new(table));
    Ok(CreateTable::Managed(Box::new(Managed { table, clauses })))
}
