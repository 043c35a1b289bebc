//! Rows in memory, divided by a hash of their keys, so that one bucket's groups fit in the cache.

use datafusion::arrow::array::{RecordBatch, UInt32Array};
use datafusion::arrow::compute::{concat_batches, take_record_batch};
use datafusion::common::Result;
use datafusion::common::hash_utils::{RandomState, create_hashes};

const MOST_BUCKETS: usize = 64;
const BUCKET_ROWS: usize = 1 << 15;

/// Any but that of DataFusion's partitions, whose rows would share a few buckets.
const SEED: u64 = 0x5EED_B0C5;

pub struct Buckets {
    /// Each with its rows in the order of their buckets, and where those begin and end.
    batches: Vec<(RecordBatch, Vec<usize>)>,
    pub count: usize,
}

impl Buckets {
    pub fn new(batches: Vec<RecordBatch>, keys: &[usize]) -> Result<Self> {
        let rows: usize = batches.iter().map(RecordBatch::num_rows).sum();
        let count = rows.div_ceil(BUCKET_ROWS).min(MOST_BUCKETS);
        let batches = batches.into_iter().map(|own| divide(own, keys, count));
        let batches = batches.collect::<Result<_>>()?;
        Ok(Self { batches, count })
    }

    /// Its rows in their order of arrival, in batches of about `batch_rows`.
    pub fn rows_of(&self, bucket: usize, batch_rows: usize) -> Result<Vec<RecordBatch>> {
        let (mut whole, mut slices, mut rows) = (Vec::new(), Vec::new(), 0);
        for (number, (batch, bounds)) in self.batches.iter().enumerate() {
            let length = bounds[bucket + 1] - bounds[bucket];
            slices.push(batch.slice(bounds[bucket], length));
            rows += length;
            if rows >= batch_rows || (rows > 0 && number + 1 == self.batches.len()) {
                whole.push(concat_batches(batch.schema_ref(), &slices)?);
                (slices, rows) = (Vec::new(), 0);
            }
        }
        Ok(whole)
    }
}

/// A stable counting sort.
fn divide(batch: RecordBatch, keys: &[usize], count: usize) -> Result<(RecordBatch, Vec<usize>)> {
    let rows = batch.num_rows();
    if count <= 1 {
        return Ok((batch, vec![0, rows]));
    }
    let mut hashes = vec![0; rows];
    let columns = keys.iter().map(|&key| batch.column(key));
    create_hashes(columns, &RandomState::with_seed(SEED), &mut hashes)?;
    let bucket = |hash: &u64| (((hash >> 32) * count as u64) >> 32) as usize;
    let mut bounds = vec![0; count + 1];
    (hashes.iter()).for_each(|hash| bounds[bucket(hash) + 1] += 1);
    (1..=count).for_each(|index| bounds[index] += bounds[index - 1]);
    let (mut next, mut order) = (bounds.clone(), vec![0; rows]);
    for (row, bucket) in (0..).zip(hashes.iter().map(bucket)) {
        order[next[bucket]] = row;
        next[bucket] += 1;
    }
    let sorted = take_record_batch(&batch, &UInt32Array::from(order))?;
    Ok((sorted, bounds))
}
