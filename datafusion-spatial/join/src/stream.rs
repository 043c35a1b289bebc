//! One partition of the join, as a state machine.
//!
//! ```text
//! WaitForIndex ──► FetchBatch ◄──► Probe
//!       │              │
//!       └───► Done ◄───┘
//! ```

use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};

use datafusion::arrow::array::RecordBatch;
use datafusion::arrow::datatypes::SchemaRef;
use datafusion::common::{DataFusionError, Result};
use datafusion::execution::{RecordBatchStream, SendableRecordBatchStream};
use datafusion_spatial_geometry::index::Matches;
use futures::{FutureExt, Stream, StreamExt};

use crate::condition::SpatialCondition;
use crate::gather::{Output, Pairs, Sources};
use crate::indexed::{IndexedSide, SharedBuild};
use crate::metrics::ProbeMetrics;
use crate::probe::ProbeBatch;

enum State {
    WaitForIndex(SharedBuild, SendableRecordBatchStream),
    FetchBatch(Inputs),
    Probe(Inputs, Box<ProbeBatch>),
    Done,
}

struct Inputs {
    indexed: Arc<IndexedSide>,
    probe: SendableRecordBatchStream,
}

pub(crate) struct SpatialJoinStream {
    state: State,
    prober: Prober,
}

/// What lasts from one state to the next.
struct Prober {
    condition: Arc<SpatialCondition>,
    output: Arc<Output>,
    batch_size: usize,
    /// Pairs of the current probe batch that are not yet output.
    matches: Matches,
    metrics: ProbeMetrics,
}

impl SpatialJoinStream {
    pub fn new(
        build: SharedBuild,
        probe: SendableRecordBatchStream,
        condition: Arc<SpatialCondition>,
        output: Arc<Output>,
        batch_size: usize,
        metrics: ProbeMetrics,
    ) -> Self {
        Self {
            state: State::WaitForIndex(build, probe),
            prober: Prober {
                condition,
                output,
                batch_size: batch_size.max(1),
                matches: Matches::default(),
                metrics,
            },
        }
    }

    fn poll_batch(&mut self, cx: &mut Context<'_>) -> Poll<Option<Result<RecordBatch>>> {
        loop {
            // Spending the task's budget lets a long join be cancelled, even if it has no output.
            let budget = ready!(tokio::task::coop::poll_proceed(cx));
            // An error leaves the stream done, and frees its inputs.
            let mut batch = None;
            self.state = match std::mem::replace(&mut self.state, State::Done) {
                State::WaitForIndex(mut build, probe) => match build.poll_unpin(cx) {
                    Poll::Pending => return self.wait(State::WaitForIndex(build, probe)),
                    Poll::Ready(built) => match built.map_err(DataFusionError::Shared)? {
                        Some(indexed) => State::FetchBatch(Inputs { indexed, probe }),
                        None => State::Done,
                    },
                },
                State::FetchBatch(mut inputs) => match inputs.probe.poll_next_unpin(cx)? {
                    Poll::Pending => return self.wait(State::FetchBatch(inputs)),
                    Poll::Ready(None) => State::Done,
                    Poll::Ready(Some(rows)) => {
                        let probe = self.prober.start(rows, &inputs.indexed)?;
                        State::Probe(inputs, Box::new(probe))
                    }
                },
                State::Probe(inputs, mut probe) => {
                    batch = self.prober.step(&mut probe, &inputs.indexed)?;
                    if probe.is_done() && self.prober.matches.is_empty() {
                        State::FetchBatch(inputs)
                    } else {
                        State::Probe(inputs, probe)
                    }
                }
                State::Done => return Poll::Ready(None),
            };
            budget.made_progress();
            if let Some(batch) = batch {
                return Poll::Ready(Some(Ok(batch)));
            }
        }
    }

    fn wait<T>(&mut self, state: State) -> Poll<T> {
        self.state = state;
        Poll::Pending
    }
}

impl Prober {
    fn start(&self, rows: RecordBatch, indexed: &IndexedSide) -> Result<ProbeBatch> {
        let _timer = self.metrics.baseline.elapsed_compute().timer();
        self.metrics.probe_rows.add(rows.num_rows());
        ProbeBatch::new(rows, &self.condition, indexed)
    }

    /// Finds more pairs, and outputs some once there is a batch of them or no more will come.
    fn step(
        &mut self,
        probe: &mut ProbeBatch,
        indexed: &IndexedSide,
    ) -> Result<Option<RecordBatch>> {
        let _timer = self.metrics.baseline.elapsed_compute().timer();
        let matches = &mut self.matches;
        if matches.len() < self.batch_size {
            probe
                .advance(&indexed.index, matches)
                .map_err(|cause| self.condition.error(cause))?;
            self.metrics
                .candidates
                .add(std::mem::take(&mut matches.candidates));
            self.metrics
                .exact_tests
                .add(std::mem::take(&mut matches.exact_tests));
        }
        if matches.is_empty() || (matches.len() < self.batch_size && !probe.is_done()) {
            return Ok(None);
        }
        let rest = matches.len().saturating_sub(self.batch_size);
        let pairs = Pairs {
            indexed: matches.shapes.split_off(rest).into(),
            probe: matches.probes.split_off(rest).into(),
        };
        self.metrics.matches.add(pairs.probe.len());
        let sources = Sources {
            indexed: &indexed.columns,
            probe: probe.rows.columns(),
        };
        let pairs = self.output.filter(pairs, sources)?;
        (!pairs.probe.is_empty())
            .then(|| self.output.batch(&pairs, sources))
            .transpose()
    }
}

impl Stream for SpatialJoinStream {
    type Item = Result<RecordBatch>;

    fn poll_next(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        let poll = self.poll_batch(cx);
        self.prober.metrics.baseline.record_poll(poll)
    }
}

impl RecordBatchStream for SpatialJoinStream {
    fn schema(&self) -> SchemaRef {
        Arc::clone(&self.prober.output.schema)
    }
}
