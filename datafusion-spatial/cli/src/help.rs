//! What `\h` says.

use datafusion::execution::SessionState;
use datafusion_cli::functions::Function;
use datafusion_spatial::sql::{closest, function_names};

use crate::error::Stop;

/// The overview comes first. Each topic then begins with a line of `# ` and its names.
const TOPICS: &str = include_str!("help.txt");

pub const COMMANDS: &str = include_str!("commands.txt");

pub fn overview() -> &'static str {
    TOPICS.split("\n# ").next().unwrap_or_default().trim_end()
}

fn topics() -> impl Iterator<Item = (&'static str, &'static str)> {
    let sections = TOPICS
        .split("\n# ")
        .skip(1)
        .filter_map(|own| own.split_once('\n'));
    sections.flat_map(|(names, text)| names.split(", ").map(move |name| (name, text.trim_end())))
}

/// On a statement, a table function or a function.
pub fn on(name: &str, state: &SessionState) -> Result<String, Stop> {
    let key = Vec::from_iter(name.split_whitespace())
        .join(" ")
        .to_lowercase();
    if let Some((_, text)) = topics().find(|own| own.0 == key) {
        return Ok(text.to_owned());
    }
    if let Ok(statement) = name.parse::<Function>() {
        return Ok(statement.function_details()?.to_owned());
    }
    let help = (state
        .scalar_functions()
        .get(&key)
        .and_then(|own| own.documentation()))
    .or_else(|| state.aggregate_functions().get(&key)?.documentation())
    .or_else(|| state.window_functions().get(&key)?.documentation());
    let Some(help) = help else {
        let names = function_names(state).chain(topics().map(|own| -> &str { own.0 }));
        return match closest(&key, names) {
            Some(own) if own == key => Ok(format!(
                "{key} works as in PostgreSQL, DuckDB or Databricks; see docs/sql.md."
            )),
            Some(other) => Err(Stop::Failed(format!(
                "no help for {name}; did you mean {other}?"
            ))),
            None => Err(Stop::Failed(format!(
                "no help for {name}; \\h lists the topics"
            ))),
        };
    };
    let example = help.sql_example.iter().map(|own| format!("\n\n{own}"));
    Ok(format!(
        "{}\n\n{}{}",
        help.syntax_example,
        help.description,
        String::from_iter(example)
    ))
}
