//! Finding a column by the name that a user gave, and holding it to its declared length.

use datafusion::arrow::array::{Array, AsArray};
use datafusion::arrow::compute::cast;
use datafusion::arrow::datatypes::{DataType, Schema};
use datafusion::common::{Result, exec_err, plan_err};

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

/// For a column of type `VARCHAR(most)`.
pub fn check_length(name: &str, values: &dyn Array, most: usize) -> Result<()> {
    let texts = cast(values, &DataType::Utf8View)?;
    let mut texts = texts.as_string_view().iter().flatten();
    match texts.find(|text| text.len() > most && text.chars().count() > most) {
        Some(text) => exec_err!(
            "column '{name}' takes at most {most} characters, but a value has {}",
            text.chars().count()
        ),
        None => Ok(()),
    }
}
