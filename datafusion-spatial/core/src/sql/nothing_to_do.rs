//! Statements of PostGIS and DuckDB that ask for what is not needed here. They succeed, and say so.
//!
//! An index of ours is a sorted copy of a table. Only our own form of `CREATE INDEX` makes one, which
//! has a name and no `USING`.

use std::collections::HashSet;
use std::sync::{Arc, Mutex, PoisonError};

use datafusion::common::{Result, not_impl_err};
use datafusion::logical_expr::{LogicalPlan, LogicalPlanBuilder, lit};
use datafusion::prelude::{SessionConfig, SessionContext};
use datafusion::sql::planner::object_name_to_table_reference;
use datafusion::sql::sqlparser::ast::ObjectName;
use datafusion::sql::sqlparser::keywords::Keyword;
use datafusion::sql::sqlparser::parser::{Parser, ParserError};
use datafusion::sql::sqlparser::tokenizer::Token;
use datafusion_spatial_common::sql_text::{is_word, take};

const NO_INDEX: &str = "Nothing to do: a join builds its own index, and a filter skips by the boxes \
    in the files. For a sorted copy of a table of files, write CREATE INDEX name ON table (column).";
const NO_STATISTICS: &str = "Nothing to do: statistics come with the data.";
const NO_CLUSTER: &str = "Nothing to do: CLUSTER rewrites no table. To sort one, use \
    OPTIMIZE .. CLUSTER BY on a Delta table, or COPY with the option cluster_by.";
const BUILT_IN: &str = "Nothing to do: the spatial functions, JSON and H3 are built in.";
const NEVER_BUILT: &str = "Nothing to do: that index was not needed, so it was never built.";

const EXTENSIONS: [&str; 7] = [
    "postgis",
    "spatial",
    "h3",
    "h3_postgis",
    "json",
    "parquet",
    "httpfs",
];

#[derive(Debug, Clone)]
pub struct NothingToDo {
    notice: &'static str,
    /// It must exist.
    table: Option<ObjectName>,
    index: Option<String>,
    pub when: When,
}

/// A statement that is also one of ours has nothing to do only in some sessions.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum When {
    Always,
    TableIsInMemory,
    IndexWasNeverBuilt,
}

/// The names of the indexes that a session was asked for and did not need, so that it can drop them.
#[derive(Debug, Default)]
struct Unbuilt(Mutex<HashSet<String>>);

pub fn install(config: &mut SessionConfig) {
    if config.get_extension::<Unbuilt>().is_none() {
        config.set_extension(Arc::new(Unbuilt::default()));
    }
}

/// Consumes the statement only if there is [`When::Always`] nothing to do.
pub fn parse(parser: &mut Parser) -> Result<Option<NothingToDo>> {
    if take(parser, &["CREATE", "EXTENSION"]) {
        take(parser, &["IF", "NOT", "EXISTS"]);
        return extension(parser).map(Some);
    }
    if !is_word(parser.peek_nth_token_ref(1), "DATA")
        && (take(parser, &["INSTALL"]) || take(parser, &["LOAD"]))
    {
        return extension(parser).map(Some);
    }
    let mut found = None;
    parser.maybe_parse(|parser| {
        found = recognise(parser)?;
        match found.as_ref().map(|own| own.when) {
            Some(When::Always) => Ok(()),
            _ => Err(ParserError::ParserError(String::new())),
        }
    })?;
    Ok(found)
}

fn extension(parser: &mut Parser) -> Result<NothingToDo> {
    let name = parser.parse_identifier()?.value.to_ascii_lowercase();
    if !EXTENSIONS.contains(&name.as_str()) {
        return not_impl_err!(
            "there is no extension {name}; {} are built in",
            EXTENSIONS.join(", ")
        );
    }
    Ok(always(parser, BUILT_IN, None))
}

fn recognise(parser: &mut Parser) -> Result<Option<NothingToDo>, ParserError> {
    if take(parser, &["CREATE", "INDEX"]) {
        return create_index(parser).map(Some);
    }
    if take(parser, &["DROP", "INDEX"]) {
        take(parser, &["IF", "EXISTS"]);
        return Ok(Some(NothingToDo {
            notice: NEVER_BUILT,
            table: None,
            index: Some(parser.parse_identifier()?.value.to_lowercase()),
            when: When::IndexWasNeverBuilt,
        }));
    }
    if take(parser, &["REINDEX"]) {
        return Ok(Some(always(parser, NO_INDEX, None)));
    }
    let is_vacuum = take(parser, &["VACUUM"]);
    let notice = match is_vacuum || take(parser, &["ANALYZE"]) || take(parser, &["ANALYSE"]) {
        true => NO_STATISTICS,
        false if take(parser, &["CLUSTER"]) => NO_CLUSTER,
        false => return Ok(None),
    };
    let mut has_flags = parser.consume_token(&Token::LParen);
    while has_flags && !matches!(parser.next_token().token, Token::RParen | Token::EOF) {}
    while ["FULL", "FREEZE", "VERBOSE", "ANALYZE"]
        .iter()
        .any(|flag| take(parser, &[flag]))
    {
        has_flags = true;
    }
    take(parser, &["TABLE"]);
    let table = (!is_at_end(parser)).then(|| parser.parse_object_name(false));
    let mut table = table.transpose()?;
    // PostgreSQL's older form names the index first.
    if take(parser, &["ON"]) {
        table = Some(parser.parse_object_name(false)?);
    }
    if is_vacuum && !has_flags && table.is_some() {
        return Ok(is_at_end(parser).then_some(NothingToDo {
            notice: "Nothing to do: a table in memory leaves no old files.",
            table,
            index: None,
            when: When::TableIsInMemory,
        }));
    }
    Ok(Some(always(parser, notice, table)))
}

fn create_index(parser: &mut Parser) -> Result<NothingToDo, ParserError> {
    let is_concurrent = take(parser, &["CONCURRENTLY"]);
    take(parser, &["IF", "NOT", "EXISTS"]);
    let is_named = !is_word(parser.peek_token_ref(), "ON");
    let name = is_named.then(|| parser.parse_identifier()).transpose()?;
    parser.expect_keyword_is(Keyword::ON)?;
    let table = Some(parser.parse_object_name(false)?);
    let index = name.map(|own| own.value.to_lowercase());
    if is_named && !is_concurrent && !take(parser, &["USING"]) {
        let (notice, when) = (NO_INDEX, When::TableIsInMemory);
        return Ok(NothingToDo {
            notice,
            table,
            index,
            when,
        });
    }
    Ok(NothingToDo {
        index,
        ..always(parser, NO_INDEX, table)
    })
}

/// Passes over the rest of the statement.
fn always(parser: &mut Parser, notice: &'static str, table: Option<ObjectName>) -> NothingToDo {
    while !is_at_end(parser) {
        parser.advance_token();
    }
    NothingToDo {
        notice,
        table,
        index: None,
        when: When::Always,
    }
}

fn is_at_end(parser: &Parser) -> bool {
    matches!(parser.peek_token_ref().token, Token::SemiColon | Token::EOF)
}

impl NothingToDo {
    /// One row with the notice, unless there is something to do after all.
    pub async fn plan(&self, ctx: &SessionContext) -> Result<Option<LogicalPlan>> {
        let config = ctx.copied_config();
        if let Some(name) = self.table.clone() {
            let folds_case = config.options().sql_parser.enable_ident_normalization;
            let name = object_name_to_table_reference(name, folds_case)?;
            if self.when == When::Always {
                super::tables::check_exists(ctx, name).await?;
            } else if !ctx.table_exist(name.clone()).unwrap_or(false)
                || !crate::mends::is_in_memory(ctx.table_provider(name).await?.as_ref())
            {
                return Ok(None);
            }
        }
        if let Some(index) = &self.index {
            let unbuilt = config.get_extension::<Unbuilt>().unwrap_or_default();
            let mut names = unbuilt.0.lock().unwrap_or_else(PoisonError::into_inner);
            match self.when {
                When::IndexWasNeverBuilt if !names.remove(index) => return Ok(None),
                When::IndexWasNeverBuilt => {}
                _ => drop(names.insert(index.clone())),
            }
        }
        let row = LogicalPlanBuilder::empty(true).project([lit(self.notice).alias("notice")])?;
        row.build().map(Some)
    }
}
