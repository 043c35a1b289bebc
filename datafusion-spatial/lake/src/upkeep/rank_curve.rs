//! The order of `ZORDER BY` several columns, in which each column counts alike.
//!
//! A value is replaced by its rank in a sample, so that neither its type nor its scale matters. The
//! ranks then go along a Hilbert curve, which unlike the Z curve makes no jumps for a file to span.

use std::sync::Arc;

use datafusion::arrow::array::{ArrayRef, RecordBatch, UInt32Array, UInt64Array};
use datafusion::arrow::compute::take;
use datafusion::arrow::datatypes::{DataType, Field, Schema};
use datafusion::arrow::row::{Row, RowConverter, Rows, SortField};
use datafusion::common::{Result, plan_err};
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion_spatial_common::sort::sort_by_columns;
use futures::{StreamExt, TryStreamExt};

const MAX_COLUMNS: usize = 32;
const MAX_BITS: u32 = 14;
const SAMPLE_ROWS: usize = 1 << MAX_BITS;

/// Values that begin with this many equal bytes have the same rank.
const COMPARED_BYTES: usize = 256;

pub(super) struct RankCurve {
    axes: Vec<Axis>,
    /// Of each rank.
    bits: u32,
}

struct Axis {
    column: String,
    /// The distinct values of the sample in order, each with its rank.
    ranks: Vec<(Vec<u8>, u32)>,
}

impl RankCurve {
    /// The rows have only the columns to sort by.
    pub async fn fit(mut rows: SendableRecordBatchStream) -> Result<Self> {
        let schema = rows.schema();
        let count = schema.fields().len();
        if count > MAX_COLUMNS {
            return plan_err!("ZORDER BY takes at most {MAX_COLUMNS} columns");
        }
        let mut samples = vec![vec![Vec::new(); SAMPLE_ROWS]; count];
        let (mut rng, mut seen) = (fastrand::Rng::with_seed(0), 0);
        while let Some(batch) = rows.try_next().await? {
            let (mut slots, mut chosen) = (Vec::new(), Vec::new());
            for row in 0..batch.num_rows() as u32 {
                let slot = match seen < SAMPLE_ROWS {
                    true => seen,
                    false => rng.usize(..=seen),
                };
                seen += 1;
                if slot < SAMPLE_ROWS {
                    slots.push(slot);
                    chosen.push(row);
                }
            }
            let chosen = UInt32Array::from(chosen);
            for (sample, values) in samples.iter_mut().zip(batch.columns()) {
                let values = comparable(take(values, &chosen, None)?)?;
                for (&slot, value) in slots.iter().zip(values.iter()) {
                    sample[slot] = compared(&value).to_vec();
                }
            }
        }
        let bits = (u64::BITS / count as u32).min(MAX_BITS);
        let axes = (schema.fields().iter().zip(samples)).map(|(field, mut sample)| {
            sample.truncate(seen);
            Axis::new(field.name().clone(), sample, bits)
        });
        let axes = axes.collect();
        Ok(Self { axes, bits })
    }

    pub async fn sort(
        self,
        rows: SendableRecordBatchStream,
        context: &Arc<TaskContext>,
    ) -> Result<SendableRecordBatchStream> {
        let schema = rows.schema();
        let field = Arc::new(Field::new("hilbert_key", DataType::UInt64, false));
        let keyed = Arc::new(Schema::new([&schema.fields()[..], &[field]].concat()));
        let (key, with_key) = (schema.fields().len(), Arc::clone(&keyed));
        let rows = rows.map(move |batch| {
            let batch = batch?;
            let columns = [batch.columns(), &[self.keys(&batch)?]].concat();
            Ok(RecordBatch::try_new(Arc::clone(&with_key), columns)?)
        });
        let rows = Box::pin(RecordBatchStreamAdapter::new(keyed, rows));
        let sorted = sort_by_columns(rows, &[key], 1, context).await?;
        let sorted = sorted.map_ok(move |mut batch| {
            batch.remove_column(key);
            batch
        });
        Ok(Box::pin(RecordBatchStreamAdapter::new(schema, sorted)))
    }

    fn keys(&self, batch: &RecordBatch) -> Result<ArrayRef> {
        let count = self.axes.len();
        let mut points = vec![0; batch.num_rows() * count];
        for (position, axis) in self.axes.iter().enumerate() {
            let values = batch.column(batch.schema_ref().index_of(&axis.column)?);
            for (row, value) in comparable(Arc::clone(values))?.iter().enumerate() {
                points[row * count + position] = axis.rank(compared(&value));
            }
        }
        let keys = (points.chunks_mut(count)).map(|point| hilbert_position(point, self.bits));
        Ok(Arc::new(UInt64Array::from_iter_values(keys)))
    }
}

impl Axis {
    fn new(column: String, mut sample: Vec<Vec<u8>>, bits: u32) -> Self {
        sample.sort_unstable();
        let mut before = 0;
        let ranks = sample.chunk_by(|a, b| a == b).map(|equal| {
            let middle = before + equal.len() / 2;
            before += equal.len();
            (equal[0].clone(), ((middle << bits) / sample.len()) as u32)
        });
        let ranks = ranks.collect();
        Self { column, ranks }
    }

    fn rank(&self, value: &[u8]) -> u32 {
        let next = (self.ranks).partition_point(|(own, _)| own.as_slice() < value);
        let nearest = self.ranks.get(next).or(self.ranks.last());
        nearest.map_or(0, |(_, rank)| *rank)
    }
}

/// As bytes that have the order of the values.
fn comparable(values: ArrayRef) -> Result<Rows> {
    let converter = RowConverter::new(vec![SortField::new(values.data_type().clone())])?;
    Ok(converter.convert_columns(&[values])?)
}

fn compared<'a>(value: &'a Row) -> &'a [u8] {
    let bytes = value.as_ref();
    &bytes[..bytes.len().min(COMPARED_BYTES)]
}

/// By the algorithm in Skilling's "Programming the Hilbert curve", which works in place.
fn hilbert_position(point: &mut [u32], bits: u32) -> u64 {
    let levels = (1..bits).rev().map(|level| 1_u32 << level);
    for bit in levels.clone() {
        for axis in 0..point.len() {
            if point[axis] & bit == 0 {
                let exchanged = (point[0] ^ point[axis]) & (bit - 1);
                point[0] ^= exchanged;
                point[axis] ^= exchanged;
            } else {
                point[0] ^= bit - 1;
            }
        }
    }
    let mut last = 0;
    for value in point.iter_mut() {
        *value ^= last;
        last = *value;
    }
    let flipped = (levels.filter(|bit| last & bit != 0)).fold(0, |all, bit| all ^ (bit - 1));
    (0..bits).rev().fold(0, |position, level| {
        (point.iter()).fold(position, |position, value| {
            position << 1 | u64::from((value ^ flipped) >> level & 1)
        })
    })
}
