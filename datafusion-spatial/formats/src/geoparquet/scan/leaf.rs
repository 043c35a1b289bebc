//! The statistics of a column of numbers, as doubles.

use arrow_schema::DataType;
use parquet::basic::{ConvertedType, Type as Physical};
use parquet::file::metadata::{ParquetMetaData, RowGroupMetaData};
use parquet::file::page_index::column_index::{ColumnIndexMetaData, PrimitiveColumnIndex};
use parquet::file::statistics::{Statistics, ValueStatistics};
use parquet::schema::types::ColumnDescPtr;

/// One of the columns into which Parquet flattens a schema.
#[derive(Debug, Clone)]
pub struct Leaf {
    pub index: usize,
    pub column: ColumnDescPtr,
}

/// What is known of a leaf in a row group or a page.
#[derive(Debug, Clone, Copy)]
pub struct Summary {
    /// Both are NaN if either is unknown.
    pub min: f64,
    pub max: f64,
    pub nulls: Option<u64>,
    pub is_all_null: bool,
}

/// The pages of a leaf in one row group, each with its first row.
pub type Pages = Vec<(usize, Summary)>;

impl Leaf {
    pub fn find(footer: &ParquetMetaData, matches: impl Fn(&[String]) -> bool) -> Option<Self> {
        let columns = footer.file_metadata().schema_descr().columns();
        let index = columns
            .iter()
            .position(|column| matches(column.path().parts()))?;
        Some(Self {
            index,
            column: columns[index].clone(),
        })
    }

    pub fn is_in_list(&self) -> bool {
        self.column.max_rep_level() > 0
    }

    /// Whether a table's column of this type holds the leaf's numbers, but for a float's rounding.
    pub fn is_read_as(&self, data_type: &DataType) -> bool {
        use ConvertedType::{DECIMAL, INT_8, INT_16, INT_32, INT_64, NONE};
        let is_whole = matches!(
            self.column.physical_type(),
            Physical::INT32 | Physical::INT64
        );
        let is_float = matches!(
            self.column.physical_type(),
            Physical::FLOAT | Physical::DOUBLE
        );
        match (self.column.converted_type(), data_type) {
            (DECIMAL, DataType::Decimal128(_, scale)) => {
                i32::from(*scale) >= self.column.type_scale()
            }
            (DECIMAL, DataType::Float32 | DataType::Float64) => true,
            (NONE, DataType::Float32 | DataType::Float64) => is_whole || is_float,
            (NONE | INT_8 | INT_16 | INT_32 | INT_64, _) => {
                is_whole && (data_type.is_signed_integer() || data_type == &DataType::Float64)
            }
            _ => false,
        }
    }

    pub fn nulls(&self, group: &RowGroupMetaData) -> Option<u64> {
        if self.column.max_def_level() == 0 {
            return Some(0);
        }
        group.column(self.index).statistics()?.null_count_opt()
    }

    pub fn in_row_group(&self, group: &RowGroupMetaData) -> Summary {
        fn range<T>(own: &ValueStatistics<T>, read: fn(&T) -> f64) -> Option<(f64, f64)> {
            Some((read(own.min_opt()?), read(own.max_opt()?)))
        }
        let statistics = group.column(self.index).statistics();
        let range = statistics.and_then(|statistics| match statistics {
            Statistics::Double(own) => range(own, |&value| value),
            Statistics::Float(own) => range(own, |&value| value.into()),
            Statistics::Int32(own) => range(own, |&value| value.into()),
            Statistics::Int64(own) => range(own, |&value| value as f64),
            // The older fields put bytes in an order that is not that of the numbers.
            Statistics::FixedLenByteArray(own) if !statistics.is_min_max_deprecated() => {
                self.range_of_bytes(own.min_bytes_opt(), own.max_bytes_opt())
            }
            _ => None,
        });
        self.summary(range, self.nulls(group), group.num_rows())
    }

    /// `None` unless the footer has a page index that is in order.
    pub fn pages(&self, footer: &ParquetMetaData, group: usize) -> Option<Pages> {
        fn range<T>(
            own: &PrimitiveColumnIndex<T>,
            page: usize,
            read: fn(&T) -> f64,
        ) -> Option<(f64, f64)> {
            Some((read(own.min_value(page)?), read(own.max_value(page)?)))
        }
        let index = footer.column_index()?.get(group)?.get(self.index)?;
        let locations = footer
            .offset_index()?
            .get(group)?
            .get(self.index)?
            .page_locations();
        let starts = locations.iter().map(|page| page.first_row_index);
        let limits: Vec<_> = starts.chain([footer.row_group(group).num_rows()]).collect();
        if matches!(index, ColumnIndexMetaData::NONE)
            || index.num_pages() != locations.len() as u64
            || limits[0] != 0
            || !limits.is_sorted_by(|start, end| start < end)
        {
            return None;
        }
        let pages = limits
            .array_windows()
            .enumerate()
            .map(|(page, &[start, end])| {
                let range = match index {
                    ColumnIndexMetaData::DOUBLE(own) => range(own, page, |&value| value),
                    ColumnIndexMetaData::FLOAT(own) => range(own, page, |&value| value.into()),
                    ColumnIndexMetaData::INT32(own) => range(own, page, |&value| value.into()),
                    ColumnIndexMetaData::INT64(own) => range(own, page, |&value| value as f64),
                    ColumnIndexMetaData::FIXED_LEN_BYTE_ARRAY(own) => {
                        self.range_of_bytes(own.min_value(page), own.max_value(page))
                    }
                    _ => None,
                };
                let nulls = index
                    .null_counts()
                    .and_then(|counts| u64::try_from(*counts.get(page)?).ok());
                (start as usize, self.summary(range, nulls, end - start))
            });
        Some(pages.collect())
    }

    /// Big-endian integers in two's complement, unless the writer has cut them short.
    fn range_of_bytes(&self, min: Option<&[u8]>, max: Option<&[u8]>) -> Option<(f64, f64)> {
        let read = |bytes: &[u8]| {
            let (&first, rest) = bytes.split_first()?;
            let sign = f64::from(first as i8);
            let value = rest
                .iter()
                .fold(sign, |value, &byte| value * 256.0 + f64::from(byte));
            (bytes.len() as i32 == self.column.type_length()).then_some(value)
        };
        Some((read(min?)?, read(max?)?))
    }

    fn summary(&self, range: Option<(f64, f64)>, nulls: Option<u64>, rows: i64) -> Summary {
        let (min, max) = range
            .filter(|(min, max)| min <= max)
            .unwrap_or((f64::NAN, f64::NAN));
        let unit = 10_f64.powi(self.column.type_scale().max(0));
        Summary {
            min: min / unit,
            max: max / unit,
            nulls,
            is_all_null: !self.is_in_list() && nulls == Some(rows as u64),
        }
    }
}
