//! Reading CSV, with DataFusion's options.
//!
//! DataFusion's reader takes columns by position, and a row of bare commas for a row of NULLs.
//! Here [`header`] finds each file's columns by name, [`records`] cuts it into rows, and [`infer`]
//! gives the types.

mod boundary;
mod header;
mod infer;
mod records;
pub mod remote;
mod spelling;

use std::sync::Arc;

use arrow_schema::{Field, SchemaRef};
use datafusion::arrow::array::{ArrayBuilder, ArrayRef, BinaryBuilder, RecordBatch, StringArray};
use datafusion::catalog::Session;
use datafusion::common::config::CsvOptions;
use datafusion::common::{Result, config_datafusion_err};
use datafusion::datasource::file_format::file_compression_type::FileCompressionType;
use datafusion_spatial_types::SpatialType;
use regex::bytes::Regex;
use serde::{Deserialize, Serialize};

pub use self::header::Naming;
pub use self::infer::{infer_schema, is_code, would_change};
use self::records::Records;
pub use self::spelling::Spelling;
use self::spelling::with_decimal_point;
use crate::cause::{Outcome, fail};
use crate::read::file::{File, reserve};
use crate::read::output::{Output, conform};
use crate::read::reader::Reader;

const ENCODING_ADVICE: &str = "name its encoding, as in read_csv(.., encoding => 'windows-1252')";

/// A batch ends early at this size, since a cell may hold a whole polygon.
const MAX_BATCH_BYTES: usize = 32 << 20;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Csv {
    has_header: bool,
    delimiter: u8,
    quote: u8,
    escape: Option<u8>,
    comment: Option<u8>,
    terminator: Option<u8>,
    /// Whether a row may lack its last cells.
    is_ragged: bool,
    has_line_breaks_in_cells: bool,
    /// What a whole cell matches that is NULL, besides an empty one.
    null_pattern: Option<String>,
    compression: String,
    naming: Naming,
    spelling: Spelling,
}

impl Csv {
    pub fn new(
        options: &CsvOptions,
        naming: Naming,
        spelling: Spelling,
        state: &dyn Session,
    ) -> Result<Self> {
        let defaults = &state.config_options().catalog;
        let nulls = options.null_value.as_deref().map(regex::escape);
        let nulls: Vec<_> = nulls
            .into_iter()
            .chain(options.null_regex.clone())
            .collect();
        let csv = Self {
            has_header: options.has_header.unwrap_or(defaults.has_header),
            delimiter: options.delimiter,
            quote: options.quote,
            escape: options.escape,
            comment: options.comment,
            terminator: options.terminator,
            is_ragged: options.truncated_rows.unwrap_or(false),
            has_line_breaks_in_cells: (options.newlines_in_values)
                .unwrap_or(defaults.newlines_in_values),
            null_pattern: (!nulls.is_empty()).then(|| format!("^(?:{})$", nulls.join("|"))),
            compression: options.compression.to_string(),
            naming,
            spelling,
        };
        csv.nulls()?;
        Ok(csv)
    }

    /// The names in a file's first row, if that is a header.
    pub fn header(&self, file: &File) -> Outcome<Option<Vec<String>>> {
        Ok(Records::open(self, file)?.header)
    }

    fn nulls(&self) -> Result<Nulls> {
        let pattern = self.null_pattern.as_deref().map(Regex::new).transpose();
        pattern
            .map(Nulls)
            .map_err(|cause| config_datafusion_err!("null_regex: {cause}"))
    }

    fn read_rows(&self, records: &mut Records, file: &File, output: &Output) -> Outcome {
        let (table, wanted) = (&output.request.table, &output.request.wanted);
        let names: Vec<_> = table
            .fields()
            .iter()
            .map(|own| own.name().as_str())
            .collect();
        let (positions, width) = match &records.header {
            // A file of blank rows.
            Some(header) if header.is_empty() => return Ok(()),
            Some(header) => {
                let positions = self.naming.positions(&names, header, self.is_ragged)?;
                let width = positions.iter().flatten().max().map_or(0, |last| last + 1);
                (positions, width.max(header.len()))
            }
            None => ((0..names.len()).map(Some).collect(), names.len()),
        };
        let mut columns = Vec::new();
        for field in wanted.fields() {
            columns.push(
                positions[table.index_of(field.name())?].map(|position| Column {
                    position,
                    field,
                    is_spatial: SpatialType::is_spatial(field),
                    takes_comma: records.form.has_decimal_comma && field.data_type().is_numeric(),
                    separators: [false; 2],
                    cells: BinaryBuilder::new(),
                }),
            );
        }

        let (nulls, memory) = (self.nulls()?, file.reservation());
        let is_inferred = self.naming == Naming::Inferred;
        let (mut rows, mut bytes) = (0, 0);
        while records.advance(width)? {
            for column in columns.iter_mut().flatten() {
                let mut cell = records.cells.get(column.position).unwrap_or_default();
                if column.is_spatial {
                    cell = cell.trim_ascii();
                }
                if nulls.matches(cell) {
                    column.cells.append_null();
                    continue;
                }
                if is_inferred && infer::would_change(cell, column.field.data_type()) {
                    fail!(
                        "column '{}' was taken for {} by its first rows, which would change '{}' in {}; \
                         declare the columns with CREATE EXTERNAL TABLE",
                        column.field.name(),
                        column.field.data_type(),
                        String::from_utf8_lossy(cell),
                        records.place()
                    );
                }
                let number = column
                    .takes_comma
                    .then(|| with_decimal_point(cell))
                    .flatten();
                if column.takes_comma && (number.is_some() || cell.contains(&b'.')) {
                    column.separators[usize::from(number.is_some())] = true;
                    if column.separators == [true; 2] {
                        fail!(
                            "column '{}' has numbers with a point and with a comma, as in {}; declare it as TEXT",
                            column.field.name(),
                            records.place()
                        );
                    }
                }
                let cell = number.as_deref().unwrap_or(cell);
                bytes += cell.len();
                if bytes > i32::MAX as usize {
                    fail!("{} is larger than 2 GB", records.place());
                }
                column.cells.append_value(cell);
            }
            rows += 1;
            if rows == output.request.batch_size || bytes >= MAX_BATCH_BYTES {
                reserve(&memory, bytes)?;
                (output.send)(batch(&mut columns, wanted, rows)?)?;
                (rows, bytes) = (0, 0);
            }
        }
        if rows > 0 {
            (output.send)(batch(&mut columns, wanted, rows)?)?;
        }
        Ok(())
    }
}

struct Nulls(Option<Regex>);

impl Nulls {
    fn matches(&self, cell: &[u8]) -> bool {
        cell.is_empty() || self.0.as_ref().is_some_and(|own| own.is_match(cell))
    }
}

/// The cells of a wanted column, in the batch so far.
struct Column<'a> {
    position: usize,
    field: &'a Field,
    is_spatial: bool,
    takes_comma: bool,
    /// Whether a number has had a point, and whether one has had a comma.
    separators: [bool; 2],
    cells: BinaryBuilder,
}

fn batch(columns: &mut [Option<Column>], wanted: &SchemaRef, rows: usize) -> Outcome<RecordBatch> {
    let text = Field::new("", arrow_schema::DataType::Utf8, true);
    let mut arrays = Vec::new();
    for column in columns {
        let Some(Column { field, cells, .. }) = column else {
            arrays.push(None);
            continue;
        };
        let next = BinaryBuilder::with_capacity(cells.len(), cells.values_slice().len());
        let Ok(array) = StringArray::try_from_binary(std::mem::replace(cells, next).finish())
        else {
            fail!(
                "column '{}' has text that is not UTF-8; {ENCODING_ADVICE}",
                field.name()
            );
        };
        arrays.push(Some((Arc::new(array) as ArrayRef, &text)));
    }
    conform(wanted, rows, arrays)
}

impl Reader for Csv {
    fn extension(&self) -> &'static str {
        "csv"
    }

    fn compression(&self) -> FileCompressionType {
        (self.compression.parse()).unwrap_or(FileCompressionType::UNCOMPRESSED)
    }

    fn reads_ranges(&self) -> bool {
        !self.has_line_breaks_in_cells
            && self.spelling.encoding().is_none()
            && !self.compression().is_compressed()
    }

    fn describe(&self, file: &File) -> Outcome<Vec<Field>> {
        infer::columns(self, file, infer::Effort::among(1, None))
    }

    fn read(&self, file: &File, output: &Output) -> Outcome {
        let mut records = Records::open(self, file)?;
        if let Some(range) = output.range.clone() {
            records.narrow(file, range)?;
        }
        (self.read_rows(&mut records, file, output)).map_err(|cause| records.with_advice(cause))
    }
}
