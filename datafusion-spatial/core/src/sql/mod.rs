//! The SQL entry point, in the steps that a shell needs.
//!
//! [`SessionContextExt::spatial_sql`](crate::SessionContextExt::spatial_sql) runs all three. Over
//! DataFusion's own `sql` it adds:
//!
//! - `DESCRIBE` shows `GEOMETRY(4326)`, not the storage type.
//! - `FROM 'location'`, in a session that allows it, takes any glob, and finds a folder's format.
//! - The table `spatial_ref_sys`.
//! - The distance operator `<->` in every dialect.
//! - Spatial values beside NULL or text in VALUES and `coalesce`, and a list column in `ST_Collect`.
//! - `CREATE TABLE t (g GEOMETRY) AS ..` converts to the declared types.
//! - `INSERT` into a GeoParquet table needs no value for a covering, even without a column list.
//! - With the feature `lake`, `CREATE TABLE .. STORED AS DELTA .. AS`, `OPTIMIZE`, `VACUUM`, the
//!   statements of indexes, streaming tables and materialized views, and finding the last two by name.
//! - The schema of a view or of the returned DataFrame has the exact type of every spatial column,
//!   and a type error is reported before the query is run.
//! - A subquery's ORDER BY reaches all that depends on order, and a clause that DataFusion would
//!   ignore, such as TABLESAMPLE or PRIMARY KEY, is carried out or refused.
//! - `to_char` and its kin take PostgreSQL's patterns, and `date_format` takes Spark's.
//! - A view follows a table that is replaced, or dropped and made again.
//! - A very long expression works or is refused.
//! - A panic while a statement is parsed, planned or carried out is its error.
//! - Its errors, `EXPLAIN` and `SHOW CREATE TABLE` show no credentials.

mod describe;
mod insert;
#[cfg(feature = "lake")]
mod lake;
mod locations;
mod respell;
pub(crate) mod secrets;
mod spatial_ref_sys;
mod views;

use std::fmt;
use std::sync::Arc;

use datafusion::arrow::datatypes::{DataType, Field, FieldRef};
use datafusion::common::{Result, plan_datafusion_err};
use datafusion::dataframe::DataFrame;
use datafusion::execution::SessionState;
use datafusion::logical_expr::planner::TypePlanner;
use datafusion::logical_expr::{DdlStatement, LogicalPlan};
use datafusion::prelude::SessionContext;
use datafusion::sql::parser::{self, DFParserBuilder};
use datafusion::sql::sqlparser::ast;
use datafusion::sql::sqlparser::dialect::{Dialect, dialect_from_str};
use datafusion::sql::sqlparser::parser::ParserError;
use datafusion::sql::sqlparser::tokenizer::{Location, Token, TokenWithSpan, Tokenizer};
use datafusion_spatial_common::panics::{catch, catch_in_future};
use datafusion_spatial_functions::typing::{SpatialTypePlanner, assign_columns, type_plan};

use crate::mends::{self, NewTable, long_chains};

pub use secrets::{Secrets, without_secrets};

/// A parsed statement.
#[derive(Debug, Clone)]
pub struct Statement(Parsed);

#[derive(Debug, Clone)]
enum Parsed {
    /// Shared, since cloning a deep tree takes much stack.
    Stock(Arc<parser::Statement>),
    /// With its text.
    #[cfg(feature = "lake")]
    Lake(Box<lake::Statement>, String),
}

impl fmt::Display for Statement {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Parsed::Stock(statement) => statement.fmt(f),
            #[cfg(feature = "lake")]
            Parsed::Lake(_, text) => text.fmt(f),
        }
    }
}

/// A statement that is planned, but has had no effect yet.
#[derive(Debug, Clone)]
pub struct Plan(Planned);

#[derive(Debug, Clone)]
enum Planned {
    Stock(Box<LogicalPlan>, NewTable),
    #[cfg(feature = "lake")]
    Lake(lake::Plan),
}

/// Parses statements separated by semicolons, in the session's dialect.
pub fn parse(state: &SessionState, sql: &str) -> Result<Vec<Statement>> {
    catch("parsing", || statements_of(state, sql))
}

fn statements_of(state: &SessionState, sql: &str) -> Result<Vec<Statement>> {
    let options = &state.config_options().sql_parser;
    let dialect = dialect_from_str(options.dialect)
        .ok_or_else(|| plan_datafusion_err!("unknown SQL dialect {}", options.dialect))?;
    let tokens = Tokenizer::new(dialect.as_ref(), sql)
        .tokenize_with_location()
        .map_err(ParserError::from)?;
    long_chains::with_room_to_parse(tokens.len(), || {
        statements_in(state, sql, dialect.as_ref(), tokens)
    })
}

fn statements_in(
    state: &SessionState,
    #[cfg_attr(not(feature = "lake"), expect(unused_variables))] sql: &str,
    dialect: &dyn Dialect,
    tokens: Vec<TokenWithSpan>,
) -> Result<Vec<Statement>> {
    let options = &state.config_options().sql_parser;
    let mut parser = DFParserBuilder::new(with_distance_operator(tokens))
        .with_dialect(dialect)
        .with_recursion_limit(options.recursion_limit.into())
        .build()?;
    #[cfg(feature = "lake")]
    let input = lake::Input {
        text: sql,
        dialect,
        recursion_limit: options.recursion_limit.into(),
    };
    let mut statements = Vec::new();
    loop {
        let mut is_delimited = statements.is_empty();
        while parser.parser.consume_token(&Token::SemiColon) {
            is_delimited = true;
        }
        let next = parser.parser.peek_token();
        match next.token {
            Token::EOF => return Ok(statements),
            _ if !is_delimited => return Ok(parser.parser.expected("end of statement", next)?),
            _ => {}
        }
        #[cfg(feature = "lake")]
        if let Some((mut statement, text)) = lake::parse(&mut parser.parser, input)? {
            statement
                .query_mut()
                .map_or(Ok(()), long_chains::shorten_query)?;
            statements.push(Statement(Parsed::Lake(Box::new(statement), text)));
            continue;
        }
        let mut statement = parser.parse_statement()?;
        long_chains::shorten(&mut statement)?;
        statements.push(Statement(Parsed::Stock(Arc::new(statement))));
    }
}

/// Plans a statement and gives its spatial expressions their types.
pub async fn plan(ctx: &SessionContext, statement: Statement) -> Result<Plan> {
    let planned = async {
        Ok(Plan(match statement.0 {
            Parsed::Stock(statement) => {
                views::renew_for(ctx, &statement).await?;
                let table = NewTable::declared_in(&statement);
                let plan = typed_plan(
                    ctx,
                    secrets::hide_in_explained(Arc::unwrap_or_clone(statement)),
                )
                .await?;
                Planned::Stock(Box::new(secrets::hide_in_definition(plan)), table)
            }
            #[cfg(feature = "lake")]
            Parsed::Lake(statement, _) => Planned::Lake(statement.plan(ctx).await?),
        }))
    };
    catch_in_future("planning", long_chains::with_room_to_plan(planned)).await
}

async fn typed_plan(ctx: &SessionContext, statement: parser::Statement) -> Result<LogicalPlan> {
    let (statement, describes_query) = describe::unwrap_query(statement);
    let declared = declared_columns(&statement)?;
    #[cfg(feature = "lake")]
    lake::attach_tables(ctx, &statement).await?;
    let state = ctx.state();
    let stock = match stock_plan(&state, statement.clone()).await {
        Ok(plan) => plan,
        Err(error) => match insert::without_coverings(ctx, statement, &error).await {
            Some(statement) => stock_plan(&state, statement).await?,
            None => return Err(error),
        },
    };
    let plan = match stock {
        LogicalPlan::Ddl(DdlStatement::CreateMemoryTable(mut table)) => {
            table.input = Arc::new(assign_columns(
                Arc::unwrap_or_clone(table.input),
                &declared,
            )?);
            type_plan(LogicalPlan::Ddl(DdlStatement::CreateMemoryTable(table)))?
        }
        // DataFusion types these itself, and shows each step.
        plan @ (LogicalPlan::Explain(_) | LogicalPlan::Statement(_)) => plan,
        plan => type_plan(plan)?,
    };
    if describes_query {
        describe::of_query(&plan)
    } else {
        Ok(plan)
    }
}

/// Only the PostgreSQL dialect reads `<->`. The others leave `?|` unused, at the same precedence.
fn with_distance_operator(tokens: Vec<TokenWithSpan>) -> Vec<TokenWithSpan> {
    let mut joined = Vec::<TokenWithSpan>::with_capacity(tokens.len());
    for next in tokens {
        match joined.last_mut() {
            Some(last) if last.token == Token::Lt && next.token == Token::Arrow => {
                last.token = Token::QuestionPipe
            }
            _ => joined.push(next),
        }
    }
    joined
}

/// DataFusion's plan of a statement or, if it refuses that, of one that means the same.
async fn stock_plan(state: &SessionState, statement: parser::Statement) -> Result<LogicalPlan> {
    const MAX_TRIES: usize = 64;
    let state = &*locations::opened(state, &statement).await?;
    let mut pending = vec![statement];
    let mut first_error = None;
    for _ in 0..MAX_TRIES {
        let Some(statement) = pending.pop() else {
            break;
        };
        match mends::plan(state, statement.clone()).await {
            Ok(plan) => return Ok(plan),
            Err(error) => {
                pending.extend(respell::candidates(&statement, &error));
                first_error.get_or_insert(error);
            }
        }
    }
    Err(first_error.unwrap_or_else(|| plan_datafusion_err!("the statement was not planned")))
}

impl Plan {
    /// DataFusion's plan, if the statement is one that DataFusion runs. For a Delta table that is
    /// made from a query, it is the plan that would open the table.
    pub fn logical_plan(&self) -> Option<&LogicalPlan> {
        match &self.0 {
            Planned::Stock(plan, _) => Some(plan),
            #[cfg(feature = "lake")]
            Planned::Lake(plan) => plan.logical_plan(),
        }
    }

    /// As [`Self::logical_plan`], to change it.
    pub fn logical_plan_mut(&mut self) -> Option<&mut LogicalPlan> {
        match &mut self.0 {
            Planned::Stock(plan, _) => Some(plan),
            #[cfg(feature = "lake")]
            Planned::Lake(plan) => plan.logical_plan_mut(),
        }
    }

    /// The folder of `STREAM read_files`, for a shell that must register its store.
    pub fn stream_location(&self) -> Option<&str> {
        match &self.0 {
            Planned::Stock(..) => None,
            #[cfg(feature = "lake")]
            Planned::Lake(plan) => plan.stream_location(),
        }
    }

    /// Carries out DDL and settings at once. For a query, running the DataFrame does the work.
    pub async fn execute(self, ctx: &SessionContext) -> Result<DataFrame> {
        let displaced = (self.logical_plan()).and_then(|plan| views::displaced_by(ctx, plan));
        let work = async {
            let result = self.carry_out(ctx).await?;
            if let Some(name) = displaced {
                Box::pin(views::follow(ctx, name)).await?;
            }
            Ok(result)
        };
        catch_in_future("the statement", long_chains::with_room_to_plan(work)).await
    }

    async fn carry_out(self, ctx: &SessionContext) -> Result<DataFrame> {
        match self.0 {
            Planned::Stock(plan, declared) => match *plan {
                LogicalPlan::Ddl(DdlStatement::CreateMemoryTable(table)) => {
                    Box::pin(declared.create(ctx, table)).await
                }
                LogicalPlan::DescribeTable(table) => ctx.read_batch(describe::rows(&table)?),
                plan if secrets::shows_url_secrets(&plan) => {
                    secrets::explain_without_secrets(ctx, plan).await
                }
                plan => {
                    #[cfg(feature = "lake")]
                    lake::check_drop(ctx, &plan).await?;
                    ctx.execute_logical_plan(plan).await
                }
            },
            #[cfg(feature = "lake")]
            Planned::Lake(plan) => Box::pin(plan.execute(ctx)).await,
        }
    }
}

/// The columns of `CREATE TABLE t (..) AS`, whose spatial types DataFusion's plan has lost.
fn declared_columns(statement: &parser::Statement) -> Result<Vec<FieldRef>> {
    let parser::Statement::Statement(statement) = statement else {
        return Ok(Vec::new());
    };
    let ast::Statement::CreateTable(ast::CreateTable {
        columns,
        query: Some(_),
        ..
    }) = statement.as_ref()
    else {
        return Ok(Vec::new());
    };
    let declared = |column: &ast::ColumnDef| {
        let field = SpatialTypePlanner::default().plan_type_field(&column.data_type)?;
        Ok(Arc::new(
            field
                .map_or_else(
                    || Field::new("", DataType::Null, true),
                    Arc::unwrap_or_clone,
                )
                .with_name(&column.name.value),
        ))
    };
    columns.iter().map(declared).collect()
}

/// The byte offset of a location, whose line and column count characters from 1.
#[doc(hidden)]
pub fn offset(text: &str, location: Location) -> usize {
    let lines = text
        .split_inclusive('\n')
        .take(location.line.saturating_sub(1) as usize);
    let line_start: usize = lines.map(str::len).sum();
    let columns = text[line_start..]
        .chars()
        .take(location.column.saturating_sub(1) as usize);
    line_start + columns.map(char::len_utf8).sum::<usize>()
}
