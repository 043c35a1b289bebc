//! Values as the text that tests compare.

use datafusion::arrow::array::{Array, RecordBatch};
use datafusion::arrow::datatypes::Schema;
use datafusion::arrow::util::display::{ArrayFormatter, FormatOptions};
use datafusion::error::Result;
use datafusion_spatial::with_geometry_as_text;

const SIGNIFICANT_DIGITS: usize = 12;

pub(crate) fn rows(batch: &RecordBatch, schema: &Schema) -> Result<Vec<Vec<String>>> {
    let options = FormatOptions::new().with_null("NULL");
    let mut rows = vec![Vec::new(); batch.num_rows()];
    for column in with_geometry_as_text(batch, schema)?.columns() {
        let formatter = ArrayFormatter::try_new(column, &options)?;
        for (index, row) in rows.iter_mut().enumerate() {
            let text = formatter.value(index).try_to_string()?;
            row.push(match text.parse() {
                Ok(number) if column.data_type().is_floating() => rounded(number),
                _ if text.is_empty() => "(empty)".to_owned(),
                _ => text,
            });
        }
    }
    Ok(rows)
}

fn rounded(number: f64) -> String {
    let digits = format!("{number:.*e}", SIGNIFICANT_DIGITS - 1);
    let number: f64 = digits.parse().expect("a printed float parses");
    if number == 0.0 {
        "0".to_owned()
    } else if number.is_infinite() {
        number.to_string().replace("inf", "Infinity")
    } else if (1e-9..1e18).contains(&number.abs()) {
        number.to_string()
    } else {
        format!("{number:e}")
    }
}
