//! The types of a layer's columns. SQLite holds no value to the declared one, and a view may have none.

use arrow_schema::{DataType, Field};
use rusqlite::Connection;

use super::quoted;
use super::scan::cell;
use crate::cause::Outcome;
use crate::gis::TIMESTAMP;
use crate::gis::values::widened;

/// At each end of a layer that is too large to look at whole.
const SURVEYED_ROWS: usize = 5_000;

const DATE: &str = "[0-9][0-9][0-9][0-9]-[01][0-9]-[0-3][0-9]";

/// SQLite does not enforce the width of a number, so each gets the widest type.
pub fn declared_type(declared: &str) -> DataType {
    let name = declared.split('(').next().unwrap_or_default();
    match name.trim().to_ascii_uppercase().as_str() {
        "" => DataType::Null,
        "BOOLEAN" => DataType::Boolean,
        "TINYINT" | "SMALLINT" | "MEDIUMINT" | "INT" | "INTEGER" | "BIGINT" => DataType::Int64,
        "FLOAT" | "DOUBLE" | "REAL" | "NUMERIC" | "NUM" => DataType::Float64,
        "BLOB" => DataType::BinaryView,
        "DATE" => DataType::Date32,
        "DATETIME" | "TIMESTAMP" => TIMESTAMP,
        _ => DataType::Utf8View,
    }
}

/// A condition that holds for each value that may not fit, unless all do.
fn may_not_fit(column: &Field) -> Option<String> {
    let name = quoted(column.name());
    Some(match column.data_type() {
        DataType::Null => format!("{name} NOTNULL"),
        DataType::Boolean => format!("{name} NOT IN (0, 1)"),
        DataType::Int64 => format!("typeof({name}) IN ('real', 'text')"),
        DataType::Float64 => format!("typeof({name}) = 'text'"),
        DataType::Date32 => format!("{name} NOT GLOB '{DATE}' OR {name} < '0001'"),
        DataType::Timestamp(..) => format!("{name} NOT GLOB '{DATE}T??:??:??*'"),
        _ => return None,
    })
}

/// Widens the columns that have a value of another type. `id` orders the rows, and cannot have one.
pub fn widen(
    database: &Connection,
    table: &str,
    id: Option<&str>,
    columns: &mut [Field],
    is_large: bool,
) -> Outcome {
    let doubtful = columns
        .iter_mut()
        .filter(|own| Some(own.name().as_str()) != id);
    let (conditions, mut columns): (Vec<_>, Vec<_>) = doubtful
        .filter_map(|own| Some((may_not_fit(own)?, own)))
        .unzip();
    if columns.is_empty() {
        return Ok(());
    }
    let names = Vec::from_iter(columns.iter().map(|own| quoted(own.name()))).join(", ");
    let parts = match (is_large, id.map(quoted)) {
        (false, _) => vec![String::new()],
        (true, None) => vec![format!("LIMIT {SURVEYED_ROWS}")],
        (true, Some(id)) => ["ASC", "DESC"]
            .map(|own| format!("ORDER BY {id} {own} LIMIT {SURVEYED_ROWS}"))
            .to_vec(),
    };
    for part in parts {
        let (table, conditions) = (quoted(table), conditions.join(", "));
        let mut query = database.prepare(&format!(
            "SELECT * FROM (SELECT {names} FROM {table} {part}) WHERE 1 IN ({conditions})"
        ))?;
        let mut rows = query.query([])?;
        while let Some(row) = rows.next()? {
            for (position, column) in columns.iter_mut().enumerate() {
                // Reading the row says what is wrong with a value.
                if let Ok(value) = cell(row.get_ref(position)?) {
                    column.set_data_type(widened(column.data_type(), value));
                }
            }
        }
    }
    Ok(())
}
