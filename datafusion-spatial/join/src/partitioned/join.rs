//! The last pass: joining each partition in memory.
//!
//! If a partition's indexed rows do not fit, as many as do are indexed at a time, and its probe
//! rows are read again for each such block.

use std::sync::PoisonError;

use datafusion::arrow::array::{ArrayRef, BooleanArray};
use datafusion::arrow::buffer::BooleanBuffer;
use datafusion::common::{DataFusionError, Result};
use datafusion_spatial_geometry::index::partitioning::Partitioning;
use futures::{StreamExt, TryStreamExt, stream};

use super::Partitions;
use super::route::Labels;
use crate::exec::build::{IndexedSide, Loader, Piece};
use crate::exec::probe::OwnPairs;
use crate::exec::probe_slices::slices;
use crate::exec::sink::Sink;
use crate::exec::worker::Worker;
use crate::plan::condition::{INDEXED, PROBE};
use crate::plan::output::{Pairs, Sources};
use datafusion_spatial_common::spill::Spilled;

/// A block has at least one piece, even if that exceeds its share of memory.
const PIECE_ROWS: usize = 256;

#[derive(Clone, Copy)]
struct Partition<'a> {
    scheme: &'a Partitioning,
    number: usize,
}

impl OwnPairs for Partition<'_> {
    fn reports(&self, pairs: &Pairs, sources: Sources) -> BooleanArray {
        let (indexed, probe) = (Labels::of(sources.indexed), Labels::of(sources.probe));
        let reports = |pair| {
            let left = indexed.corner(pairs.indexed.value(pair));
            (self.scheme).reports(self.number, left, probe.corner(pairs.probe.value(pair)))
        };
        BooleanBuffer::collect_bool(pairs.len(), reports).into()
    }
}

impl Partitions {
    pub async fn join_share_of(&self, worker: &Worker, sink: &mut Sink) -> Result<()> {
        for number in (worker.number..self.partitions.len()).step_by(self.output_partitions) {
            let [indexed, probe] = std::mem::take(
                &mut *self.partitions[number]
                    .lock()
                    .unwrap_or_else(PoisonError::into_inner),
            );
            if indexed.rows == 0 || probe.rows == 0 {
                continue;
            }
            let partition = Partition {
                scheme: &self.scheme,
                number,
            };
            let pieces = indexed.read()?.map_ok(|rows| {
                stream::iter(slices(rows, PIECE_ROWS)).map(Ok::<_, DataFusionError>)
            });
            let mut pieces = pieces.try_flatten().fuse().boxed();
            loop {
                let mut loader = Loader::new(&worker.plan, self.reservation.new_empty(), false);
                while let Some(rows) = pieces.try_next().await? {
                    let bytes = {
                        let _timer = self.metrics.build_time.timer();
                        loader.push(Piece::new(&worker.plan, rows)?)?
                    };
                    sink.push(None).await?;
                    // The next piece will be about as large as this one.
                    if loader.reservation.try_grow(bytes).is_err()
                        || loader.reservation.size() + bytes > self.share
                    {
                        break;
                    }
                }
                if loader.is_empty() {
                    break;
                }
                let block = loader.finish(self.share / 2, 1, &self.metrics).await?;
                self.join_block(worker, partition, &block, &probe, sink)
                    .await?;
            }
        }
        Ok(())
    }

    async fn join_block(
        &self,
        worker: &Worker,
        partition: Partition<'_>,
        block: &IndexedSide,
        probe: &Spilled,
        sink: &mut Sink,
    ) -> Result<()> {
        let mut batches = probe.read()?;
        while let Some(rows) = batches.try_next().await? {
            let matched = worker
                .join_batch(block, Some(&partition), &rows, sink)
                .await?;
            self.mark(PROBE, rows.columns(), &matched);
        }
        self.mark(INDEXED, &block.columns, &block.matched.slice(0, block.len));
        Ok(())
    }

    fn mark(&self, side: usize, columns: &[ArrayRef], matched: &BooleanBuffer) {
        if let Some((_, marks)) = &self.inputs[side] {
            let numbers = Labels::of(columns).numbers;
            matched
                .set_indices()
                .for_each(|row| marks.set(numbers[row] as usize));
        }
    }

    /// To be called once every partition is joined.
    pub async fn output_singles(&self, worker: &Worker, sink: &mut Sink) -> Result<()> {
        for (side, input) in self.inputs.iter().enumerate() {
            let Some((stores, marks)) = input else {
                continue;
            };
            let mut first = 0;
            for store in stores {
                let mut batches = store.read()?;
                while let Some(rows) = batches.try_next().await? {
                    let matched = marks.slice(first, rows.num_rows());
                    first += rows.num_rows();
                    worker
                        .output_singles(side, rows.columns(), matched, sink)
                        .await?;
                }
            }
        }
        Ok(())
    }
}
