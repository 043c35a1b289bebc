//! The SQL entry point, in the steps that a shell needs.
//!
//! [`SessionContextExt::spatial_sql`](crate::SessionContextExt::spatial_sql) runs all three. Over
//! DataFusion's own `sql` it adds:
//!
//! - `DESCRIBE` shows `GEOMETRY(4326)`, not the storage type.
//! - `FROM 'location'`, in a session that allows it, takes any glob, and finds a folder's format.
//! - Where that is allowed, `read_parquet`, `read_csv`, `read_json`, `ST_Read` and `read_files`.
//! - The tables `spatial_ref_sys`, `geometry_columns` and `geography_columns`.
//! - PostGIS's operators in every dialect, named arguments, calls that give rows, any function in FROM,
//!   and the other spellings of PostGIS, DuckDB and Databricks that the manual lists.
//! - An unquoted name finds a column in another case, and two results may have one name.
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
//! - MERGE, TRUNCATE, ALTER TABLE, `UPDATE .. FROM` and `DELETE .. USING`.
//! - A view follows a table that is replaced, or dropped and made again.
//! - `ALTER TABLE .. RENAME TO`, TEMP views, and `CREATE VIEW IF NOT EXISTS`.
//! - A very long expression works or is refused.
//! - A panic while a statement is parsed, planned or carried out is its error.
//! - Its errors, `EXPLAIN` and `SHOW CREATE TABLE` show no credentials.

mod change;
mod copy_options;
#[cfg(feature = "engine")]
pub(crate) mod database;
mod describe;
mod dialect;
mod from_first;
#[cfg(feature = "lake")]
mod lake;
mod nothing_to_do;
mod operators;
#[cfg_attr(not(feature = "engine"), expect(dead_code))]
pub(crate) mod parameters;
mod parse;
mod plan;
mod rename;
mod rewrite;
pub(crate) mod secrets;
mod tables;
mod typed_plan;

#[doc(hidden)]
pub use datafusion_spatial_common::sql_text::offset;
pub(crate) use nothing_to_do::install;
pub use parse::{Statement, parse};
pub use plan::{Plan, plan};
#[doc(hidden)]
pub use rewrite::{closest, function_names};
pub use secrets::without_secrets;
#[cfg(feature = "engine")]
pub(crate) use {parse::parse_with, tables::views::replace_table};
