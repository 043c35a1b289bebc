//! The types of the columns.
//!
//! Arrow gives them, from a sample of rows: the first ones, and each later one with a cell of a new
//! [`shape`]. That looks far into a file at the speed of cutting it into cells.

use std::borrow::Cow;
use std::sync::Arc;

use arrow_schema::{DataType, Field, Schema, SchemaRef, TimeUnit};
use datafusion::arrow::csv::reader::Format;
use datafusion::catalog::Session;
use datafusion::common::Result;
use datafusion::datasource::file_format::DEFAULT_SCHEMA_INFER_MAX_RECORD;
use object_store::{ObjectMeta, ObjectStore};

use super::records::Records;
use super::spelling::with_decimal_point;
use super::{Csv, ENCODING_ADVICE, header};
use crate::cause::{Outcome, fail};
use crate::read::file::File;
use crate::read::format::describe_each;
use crate::read::schema;

/// What is looked at in all the files together, and at least in each.
const BYTES: [usize; 2] = [4 << 20, 16 << 10];
const ROWS: [usize; 2] = [DEFAULT_SCHEMA_INFER_MAX_RECORD, 20];

/// How much of one file is looked at.
#[derive(Clone, Copy)]
pub struct Effort {
    /// With none, all columns are text.
    rows: usize,
    bytes: u64,
}

impl Effort {
    pub fn among(files: usize, rows: Option<usize>) -> Self {
        let share = |[all, least]: [usize; 2]| least.max(all / files.max(1));
        Self {
            rows: rows.unwrap_or(share(ROWS)),
            bytes: share(BYTES) as u64,
        }
    }
}

/// The columns of all files, in the order in which they first appear.
pub async fn infer_schema(
    csv: Csv,
    rows: Option<usize>,
    state: &dyn Session,
    store: &Arc<dyn ObjectStore>,
    objects: &[ObjectMeta],
) -> Result<SchemaRef> {
    let effort = Effort::among(objects.len(), rows);
    let describe = move |file: &File| columns(&csv, file, effort);
    let mut files = describe_each(state, store, objects.to_vec(), describe).await?;

    // A column keeps the spelling of its first file.
    let mut names = Vec::<String>::new();
    for (_, fields) in &mut files {
        let own: Vec<_> = fields.iter().map(|field| field.name().clone()).collect();
        for (field, known) in fields.iter_mut().zip(header::find(&own, &names)) {
            match known {
                Some(known) => field.set_name(&names[known]),
                None => names.push(field.name().clone()),
            }
        }
    }
    let merged = schema::merge(&files)?;
    let fields = merged.fields().iter().map(|field| match field.data_type() {
        DataType::Utf8View => Arc::new(field.as_ref().clone().with_data_type(DataType::Utf8)),
        _ => Arc::clone(field),
    });
    Ok(Arc::new(Schema::new(fields.collect::<Vec<_>>())))
}

pub fn columns(csv: &Csv, file: &File, effort: Effort) -> Outcome<Vec<Field>> {
    let mut records = Records::open(csv, file)?;
    columns_of(csv, &mut records, effort).map_err(|cause| records.with_advice(cause))
}

fn columns_of(csv: &Csv, records: &mut Records, effort: Effort) -> Outcome<Vec<Field>> {
    let mut has_row = records.next()?;
    let names = records.header.clone().unwrap_or_else(|| {
        let numbers = 1..=records.cells.len();
        numbers.map(|number| format!("column_{number}")).collect()
    });
    let (nulls, mut sample) = (csv.nulls()?, csv::Writer::from_writer(Vec::new()));
    let (mut shapes, mut rows) = (vec![0; names.len()], 0);
    while has_row && effort.rows > 0 && (rows < effort.rows || records.bytes_read() < effort.bytes)
    {
        records.check_width(names.len())?;
        let cells = (0..names.len()).map(|own| records.cells.get(own));
        let cells = cells.map(|cell| cell.filter(|cell| !nulls.matches(cell)));
        let number = |cell: &[u8]| {
            records
                .form
                .has_decimal_comma
                .then(|| with_decimal_point(cell))
                .flatten()
        };
        let mut is_new = rows < effort.rows;
        for (seen, cell) in shapes.iter_mut().zip(cells.clone()) {
            let own = cell.map_or(0, |own| {
                if !is_code(own) && number(own).is_some() {
                    COMMA
                } else {
                    shape(own)
                }
            });
            is_new |= *seen & own != own;
            *seen |= own;
        }
        if is_new {
            if records
                .cells
                .iter()
                .any(|cell| str::from_utf8(cell).is_err())
            {
                fail!("{} is not UTF-8; {ENCODING_ADVICE}", records.place());
            }
            let cells = cells.map(Option::unwrap_or_default);
            sample.write_record(cells.map(|own| number(own).map_or(Cow::from(own), Cow::from)))?;
        }
        rows += 1;
        has_row = records.next()?;
    }

    let sample = sample.into_inner().map_err(|error| error.into_error())?;
    let (sampled, _) = Format::default().infer_schema(&sample[..], None)?;
    let field = |(index, name): (usize, String)| {
        let data_type = match sampled.fields().get(index) {
            _ if shapes[index] & CODE != 0 => DataType::Utf8,
            // Beside decimal commas, a point may part the thousands.
            _ if shapes[index] & (COMMA | POINT) == COMMA | POINT => DataType::Utf8,
            Some(field) => field.data_type().clone(),
            None => DataType::Null,
        };
        Field::new(name, data_type, true)
    };
    Ok(names.into_iter().enumerate().map(field).collect())
}

const CODE: u64 = 1;
const POINT: u64 = 1 << 4;
const COMMA: u64 = 1 << 7;

/// One bit, which is the same for cells that Arrow would give the same type.
fn shape(cell: &[u8]) -> u64 {
    let digits = cell.strip_prefix(b"-").unwrap_or(cell);
    let is_numeric = |own: &u8| own.is_ascii_digit() || *own == b'.';
    1 << match cell {
        // A date or a time, whose length tells its precision.
        [b'0'..=b'9', _, _, _, b'-', _, _, b'-', ..] => cell.len().min(63),
        _ if is_code(cell) => 0,
        _ if digits.is_empty() => 1,
        _ if digits.iter().all(u8::is_ascii_digit) => 2 + usize::from(digits.len() > 18),
        _ if digits.iter().all(is_numeric) => 4,
        _ if cell.eq_ignore_ascii_case(b"true") || cell.eq_ignore_ascii_case(b"false") => 5,
        _ => 6,
    }
}

/// Such as the postal code 01001.
pub fn is_code(cell: &[u8]) -> bool {
    matches!(cell, [b'0', b'0'..=b'9', ..])
}

/// Whether a cell would be read as a type without an error, but not as it stands.
#[inline]
pub fn would_change(cell: &[u8], data_type: &DataType) -> bool {
    let decimals = || {
        let after = cell.iter().skip_while(|own| **own != b'.').skip(1);
        after.take_while(|own| own.is_ascii_digit())
    };
    let kept = match data_type {
        DataType::Int64 | DataType::Float64 => return is_code(cell),
        DataType::Date32 => return cell.len() > "2000-01-01".len(),
        DataType::Timestamp(TimeUnit::Second, _) => 0,
        DataType::Timestamp(TimeUnit::Millisecond, _) => 3,
        DataType::Timestamp(TimeUnit::Microsecond, _) => 6,
        _ => return false,
    };
    decimals().skip(kept).any(|own| *own != b'0')
}
