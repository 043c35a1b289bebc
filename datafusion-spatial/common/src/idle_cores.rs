//! Lending idle cores to a long computation on one batch.
//!
//! DataFusion gives a batch to one thread, and a table of a few thousand large shapes is one batch.
//! Cutting it up in the plan would shuffle its rows. Here it is cut within one call, which keeps
//! their order.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::thread;
use std::time::{Duration, Instant};

use datafusion::common::Result;
use datafusion_spatial_geometry::cancel::Switch;

/// Less work than this does not pay for a thread.
pub const WORTH_SHARING: Duration = Duration::from_millis(2);

/// The threads of the process that are at work in [`map`].
static BUSY: AtomicUsize = AtomicUsize::new(0);

struct Busy;

impl Busy {
    fn if_fewer_than(most: usize) -> Option<Self> {
        let counted = BUSY.fetch_update(Relaxed, Relaxed, |busy| (busy < most).then_some(busy + 1));
        counted.ok().map(|_| Self)
    }
}

impl Drop for Busy {
    fn drop(&mut self) {
        BUSY.fetch_sub(1, Relaxed);
    }
}

/// As `(0..pieces).map(work).collect()`. While fewer than `threads` are busy here, others help.
pub fn map<T: Send>(
    pieces: usize,
    threads: usize,
    work: impl Fn(usize) -> Result<T> + Sync,
) -> Result<Vec<T>> {
    let (next, start, switch) = (
        AtomicUsize::new(0),
        Instant::now(),
        Switch::of_this_thread(),
    );
    let work_on_next = || {
        let piece = Some(next.fetch_add(1, Relaxed)).filter(|&piece| piece < pieces)?;
        // All earlier pieces have been taken, so the first error is still found.
        Some((
            piece,
            work(piece).inspect_err(|_| next.store(pieces, Relaxed)),
        ))
    };
    let help = |_busy: Busy| {
        switch.iter().for_each(Switch::govern_this_thread);
        let is_needed = || BUSY.load(Relaxed) <= threads;
        Vec::from_iter(std::iter::from_fn(|| is_needed().then(work_on_next)?))
    };
    let mut done = thread::scope(|scope| {
        let busy = Busy::if_fewer_than(usize::MAX);
        let (mut done, mut helpers) = (Vec::new(), Vec::new());
        while let Some(outcome) = work_on_next() {
            done.push(outcome);
            let left = pieces.saturating_sub(next.load(Relaxed));
            let time_left = start.elapsed() / done.len() as u32 * left as u32;
            let wanted = time_left.div_duration_f32(WORTH_SHARING) as usize;
            for _ in helpers.len()..wanted.min(left) {
                let Some(busy) = Busy::if_fewer_than(threads) else {
                    break;
                };
                // Without the thread, this one does the work.
                helpers.extend(thread::Builder::new().spawn_scoped(scope, || help(busy)));
            }
        }
        drop(busy);
        for helper in helpers {
            done.extend((helper.join()).unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
        }
        done
    });
    done.sort_unstable_by_key(|(piece, _)| *piece);
    done.into_iter().map(|(_, outcome)| outcome).collect()
}
