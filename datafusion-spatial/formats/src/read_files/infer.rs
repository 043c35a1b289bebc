//! The columns of JSON and CSV files, from their first records.

use arrow_schema::{DataType, Field, Schema};
use csv::StringRecord;
use datafusion::arrow::csv::reader::Format as CsvFormat;
use datafusion::arrow::json::reader::infer_json_schema_from_iterator;
use datafusion::common::Result;
use serde_json::Value;

use super::csv::position_in;
use super::json_names::FirstSpellings;
use crate::csv::is_code;

/// Of each file.
pub const SAMPLE_RECORDS: usize = 1000;

/// The header of a file, which may be made up, and its first rows.
pub struct CsvSample {
    pub header: StringRecord,
    pub rows: Vec<StringRecord>,
}

/// The columns are those of the first file.
pub fn of_csv(samples: &[CsvSample]) -> Result<Schema> {
    let Some(first) = samples.iter().find(|own| !own.header.is_empty()) else {
        return Ok(Schema::empty());
    };
    let fields = first.header.iter().map(str::trim).map(|name| {
        let cells = samples.iter().flat_map(|sample| {
            let position = position_in(&sample.header, name);
            sample.rows.iter().filter_map(move |row| row.get(position?))
        });
        Ok(Field::new(
            name,
            type_of(cells.map(str::trim).collect())?,
            true,
        ))
    });
    Ok(Schema::new(fields.collect::<Result<Vec<_>>>()?))
}

fn type_of(cells: Vec<&str>) -> Result<DataType> {
    // Arrow infers only from a file.
    let quoted = |cell: &&str| format!("\"{}\"\n", cell.replace('"', "\"\""));
    let column: String = cells.iter().map(quoted).collect();
    let (schema, _) = CsvFormat::default().infer_schema(column.as_bytes(), None)?;
    let has_code = |cell: &&str| is_code(cell.as_bytes());
    Ok(match schema.fields().first().map(|own| own.data_type()) {
        Some(found) if found.is_numeric() && cells.iter().any(has_code) => DataType::Utf8,
        Some(DataType::Null) | None => DataType::Utf8,
        Some(found) => found.clone(),
    })
}

pub fn of_json(mut objects: Vec<Value>) -> Result<Schema> {
    let mut spellings = FirstSpellings::default();
    objects.iter_mut().for_each(|own| spellings.apply(own));
    let schema = infer_json_schema_from_iterator(objects.iter().map(Ok))?;
    let fields = schema.fields().iter().map(|field| match field.data_type() {
        DataType::Null => Field::new(field.name(), DataType::Utf8, true),
        _ => field.as_ref().clone(),
    });
    Ok(Schema::new(fields.collect::<Vec<_>>()))
}
