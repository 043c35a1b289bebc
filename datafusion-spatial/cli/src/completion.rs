//! The names that Tab completes.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use datafusion::prelude::SessionContext;
use datafusion_spatial::sql::function_names;

/// How long Tab waits for tables to open, after which it goes without their columns.
const PATIENCE: Duration = Duration::from_secs(2);

#[derive(Default)]
pub struct Names {
    /// The columns of the tables that the line names, or of all if it names none yet.
    tables: BTreeMap<String, Vec<String>>,
    functions: BTreeSet<String>,
}

impl Names {
    /// Of the tables in the default schema, for completing `line`.
    pub async fn of(ctx: &SessionContext, line: &str) -> Self {
        let state = ctx.state();
        let mut tables = BTreeMap::<String, Vec<String>>::new();
        if let Ok(schema) = state.schema_for_ref("t") {
            tables.extend(
                schema
                    .table_names()
                    .into_iter()
                    .map(|own| (own, Vec::new())),
            );
            let words = Vec::from_iter(line.split(|own| !is_part(own)).map(str::to_lowercase));
            let is_named = |table: &String| words.contains(&table.to_lowercase());
            let names_one = tables.keys().any(is_named);
            let opening = async {
                for (name, columns) in &mut tables {
                    if (is_named(name) || !names_one)
                        && let Ok(Some(table)) = schema.table(name).await
                    {
                        columns
                            .extend(table.schema().fields().iter().map(|own| own.name().clone()));
                    }
                }
            };
            tokio::time::timeout(PATIENCE, opening).await.ok();
        }
        let spelled = |name: &str| {
            let udf = state
                .scalar_functions()
                .get(name)
                .and_then(|own| own.documentation());
            let udf = udf.or_else(|| state.aggregate_functions().get(name)?.documentation());
            let written = udf.and_then(|own| own.syntax_example.split('(').next());
            written
                .filter(|own| own.eq_ignore_ascii_case(name))
                .unwrap_or(name)
                .to_owned()
        };
        let table_functions = state.table_functions().keys().map(|own| own.to_lowercase());
        let readers = [
            "ST_Read",
            "read_csv",
            "read_files",
            "read_json",
            "read_parquet",
        ];
        let mut functions = BTreeSet::from_iter(function_names(&state).map(spelled));
        functions.extend(
            table_functions
                .map(|own| spelled(&own))
                .chain(readers.map(str::to_owned)),
        );
        Self { tables, functions }
    }

    /// Where the word before `position` begins, and what it may become.
    pub fn complete(&self, line: &str, position: usize) -> (usize, Vec<String>) {
        let before = line[..position].trim_end_matches(is_part);
        let typed = line[before.len()..position].to_lowercase();
        let last_word = before
            .split_whitespace()
            .next_back()
            .unwrap_or_default()
            .to_lowercase();
        let wants_table =
            ["from", "join", "into", "update", "table", "describe", "\\d"].contains(&&*last_word);

        let columns = self.tables.iter().filter(|_| !wants_table);
        let is_member = before.ends_with('.');
        let tables = self.tables.keys().filter(|_| !is_member);
        let functions = self
            .functions
            .iter()
            .filter(|_| !is_member && !typed.is_empty());
        let fits = |name: &&String| name.to_lowercase().starts_with(&typed);
        let mut found = BTreeSet::new();
        found.extend(
            columns
                .flat_map(|own| own.1)
                .filter(fits)
                .map(|own| written(own, true)),
        );
        found.extend(tables.filter(fits).map(|own| written(own, false)));
        if !wants_table || found.is_empty() {
            found.extend(functions.filter(fits).cloned());
        }
        (before.len(), found.into_iter().collect())
    }
}

fn is_part(letter: char) -> bool {
    letter.is_alphanumeric() || letter == '_'
}

/// In quotes if it needs them. A column is found in any case.
fn written(name: &str, is_column: bool) -> String {
    let is_plain =
        |own: char| own == '_' || own.is_alphanumeric() && (is_column || !own.is_uppercase());
    match name.chars().all(is_plain) && !name.starts_with(|own: char| own.is_ascii_digit()) {
        true => name.to_owned(),
        false => format!("\"{}\"", name.replace('"', "\"\"")),
    }
}
