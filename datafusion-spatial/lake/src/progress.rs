//! How far a long statement has come.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, PoisonError, Weak};

use datafusion::catalog::Session;
use datafusion::execution::SendableRecordBatchStream;
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use futures::TryStreamExt;

/// An extension of a session's configuration, which a shell can ask what is going on.
#[derive(Debug, Default)]
pub struct Activity(Mutex<Weak<Task>>);

impl Activity {
    /// A line about the statement that is running, if it is one that reports.
    pub fn describe(&self) -> Option<String> {
        let task = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let task = task.upgrade()?;
        let [read, written] = [&task.read, &task.written].map(|rows| rows.load(Ordering::Relaxed));
        Some(match task.total.filter(|&total| total > 0) {
            Some(total) => {
                let [read, written] = [read, written].map(|rows| (100 * rows / total).min(100));
                format!("{}: {read}% read, {written}% written", task.label)
            }
            None => format!("{}: {read} rows read, {written} written", task.label),
        })
    }
}

/// It is shown until it is dropped.
#[derive(Debug)]
pub(crate) struct Task {
    label: &'static str,
    total: Option<usize>,
    read: AtomicUsize,
    written: AtomicUsize,
}

impl Task {
    pub fn start(state: &dyn Session, label: &'static str, total: Option<usize>) -> Arc<Self> {
        let task = Arc::new(Self {
            label,
            total,
            read: AtomicUsize::new(0),
            written: AtomicUsize::new(0),
        });
        if let Some(activity) = state.config().get_extension::<Activity>() {
            *activity.0.lock().unwrap_or_else(PoisonError::into_inner) = Arc::downgrade(&task);
        }
        task
    }

    pub fn reading(self: &Arc<Self>, rows: SendableRecordBatchStream) -> SendableRecordBatchStream {
        self.counting(rows, |task| &task.read)
    }

    pub fn writing(self: &Arc<Self>, rows: SendableRecordBatchStream) -> SendableRecordBatchStream {
        self.counting(rows, |task| &task.written)
    }

    pub fn note_written(&self, rows: usize) {
        self.read.fetch_add(rows, Ordering::Relaxed);
        self.written.fetch_add(rows, Ordering::Relaxed);
    }

    fn counting(
        self: &Arc<Self>,
        rows: SendableRecordBatchStream,
        counter: fn(&Self) -> &AtomicUsize,
    ) -> SendableRecordBatchStream {
        let (task, schema) = (Arc::clone(self), rows.schema());
        let rows = rows.inspect_ok(move |batch| {
            counter(&task).fetch_add(batch.num_rows(), Ordering::Relaxed);
        });
        Box::pin(RecordBatchStreamAdapter::new(schema, rows))
    }
}
