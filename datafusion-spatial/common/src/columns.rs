//! Finding a column by the name that a user gave.

use datafusion::arrow::datatypes::Schema;
use datafusion::common::{Result, plan_err};

/// The position of the column of that name or, failing that, of the only one that differs in case.
pub fn column_named(schema: &Schema, name: &str) -> Result<usize> {
    let names: Vec<_> = schema.fields().iter().map(|f| f.name().as_str()).collect();
    let mut alike = (0..names.len()).filter(|&own| names[own].eq_ignore_ascii_case(name));
    match (schema.index_of(name), alike.next(), alike.next()) {
        (Ok(column), ..) | (_, Some(column), None) => Ok(column),
        _ => plan_err!(
            "there is no column '{name}'; the table has {}",
            names.join(", ")
        ),
    }
}
