//! The statistics of a file in the log, from its footer. deltalake-core keeps its own way private.

use std::cmp::Ordering;

use chrono::DateTime;
use parquet::basic::{LogicalType, TimeUnit};
use parquet::file::metadata::ParquetMetaData;
use parquet::file::statistics::Statistics;
use parquet::schema::types::ColumnDescriptor;
use serde_json::{Value, json};

const SECONDS_IN_DAY: i64 = 86_400;

#[derive(PartialEq, PartialOrd)]
enum Bound<'a> {
    Whole(i64),
    Float(f64),
    Bytes(&'a [u8]),
}

/// A bound that is not known is null. A column that has only NULLs, or is of bytes, has none.
pub(super) fn statistics_of(footer: &ParquetMetaData) -> Value {
    let file = footer.file_metadata();
    let mut all =
        json!({"numRecords": file.num_rows(), "minValues": {}, "maxValues": {}, "nullCount": {}});
    let leaves = file.schema_descr().columns().iter().enumerate();
    for (leaf, column) in leaves.filter(|(_, own)| own.max_rep_level() == 0) {
        let mut set = |group: &str, value: Value| {
            let path = column.path().parts().iter();
            *path.fold(&mut all[group], |place, name| &mut place[name]) = value;
        };
        let groups = footer.row_groups().iter();
        let groups = groups.map(|own| (own.column(leaf).statistics(), own.num_rows() as u64));
        let nulls_in = |statistics: Option<&Statistics>| statistics?.null_count_opt();
        if let Some(nulls) = (groups.clone().map(|own| nulls_in(own.0))).sum::<Option<u64>>() {
            set("nullCount", nulls.into());
        }
        let filled = groups.filter(|&(own, rows)| nulls_in(own) != Some(rows));
        let bounds: Option<Vec<_>> = filled.map(|(own, _)| bounds_of(own?)).collect();
        let (least, greatest): (Vec<_>, Vec<_>) = match bounds {
            Some(bounds) if bounds.is_empty() => continue,
            bounds => bounds.unwrap_or_default().into_iter().unzip(),
        };
        let order = |a: &Bound, b: &Bound| a.partial_cmp(b).unwrap_or(Ordering::Equal);
        let least = least.into_iter().min_by(order);
        let greatest = greatest.into_iter().max_by(order);
        for (group, bound) in [("minValues", least), ("maxValues", greatest)] {
            if let Some(value) = bound.map_or(Some(Value::Null), |own| logged(own, column)) {
                set(group, value);
            }
        }
    }
    all
}

fn bounds_of<'a>(statistics: &'a Statistics) -> Option<(Bound<'a>, Bound<'a>)> {
    use Bound::{Bytes, Float, Whole};
    Some(match statistics {
        Statistics::Int32(own) => (
            Whole((*own.min_opt()?).into()),
            Whole((*own.max_opt()?).into()),
        ),
        Statistics::Int64(own) => (Whole(*own.min_opt()?), Whole(*own.max_opt()?)),
        Statistics::Float(own) => (
            Float((*own.min_opt()?).into()),
            Float((*own.max_opt()?).into()),
        ),
        Statistics::Double(own) => (Float(*own.min_opt()?), Float(*own.max_opt()?)),
        other => (Bytes(other.min_bytes_opt()?), Bytes(other.max_bytes_opt()?)),
    })
}

fn logged(bound: Bound, column: &ColumnDescriptor) -> Option<Value> {
    Some(match (bound, column.logical_type_ref()) {
        (Bound::Whole(number), None | Some(LogicalType::Integer { .. })) => number.into(),
        (Bound::Float(number), None) => number.into(),
        (Bound::Bytes(text), Some(LogicalType::String)) => str::from_utf8(text).ok()?.into(),
        (Bound::Whole(days), Some(LogicalType::Date)) => {
            let day = DateTime::from_timestamp(days * SECONDS_IN_DAY, 0)?;
            day.format("%F").to_string().into()
        }
        (Bound::Whole(micros), Some(LogicalType::Timestamp(time)))
            if time.unit == TimeUnit::MICROS =>
        {
            let zone = if time.is_adjusted_to_u_t_c { "Z" } else { "" };
            let time = DateTime::from_timestamp_micros(micros)?;
            format!("{}{zone}", time.format("%FT%T%.6f")).into()
        }
        _ => return None,
    })
}
