//! Decoding one file on several threads, with its rows kept in order.
//!
//! A thread takes the next piece of the file while it holds a lock, and decodes it without. So the
//! file is read once from front to back, which suits a stream, a zip file and a remote store alike.

use std::sync::Mutex;
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};

use crate::cause::{Outcome, fail};
use crate::read::file::File;

/// A piece that gives more items than this waits for its turn.
const ITEMS_AHEAD: usize = 2;

pub type Sink<'a, T> = &'a dyn Fn(T) -> Outcome;

/// The items of a piece, and then `None`.
type Items<T> = Receiver<Outcome<Option<T>>>;

/// Each thread has one piece from `new_piece`, which `refill` fills again and again.
///
/// `refill` tells whether more may follow. If it fails, what it has put in the piece is still decoded,
/// so that the first fault in the file is the one reported.
pub fn decode_in_order<P, T: Send>(
    threads: usize,
    new_piece: impl Fn() -> Outcome<P> + Sync,
    mut refill: impl FnMut(&mut P) -> Outcome<bool> + Send,
    decode: impl Fn(&P, Sink<T>) -> Outcome + Sync,
    send: Sink<T>,
) -> Outcome {
    if threads == 1 {
        let mut piece = new_piece()?;
        loop {
            let has_more = refill(&mut piece);
            decode(&piece, send)?;
            if !has_more? {
                return Ok(());
            }
        }
    }
    let (queue, pieces) = sync_channel::<Items<T>>(2 * threads);
    // Dropping the sender ends the work.
    let source = Mutex::new(Some((refill, queue)));
    let work = || {
        let mut own_piece = None;
        while let Ok(mut source) = source.lock()
            && let Some((refill, queue)) = source.as_mut()
        {
            let (results, items) = sync_channel(ITEMS_AHEAD + 1);
            let has_more = match (queue.send(items), &mut own_piece) {
                (Err(_), _) => return,
                (_, Some(piece)) => refill(piece),
                (_, none) => new_piece().and_then(|piece| refill(none.insert(piece))),
            };
            if !matches!(has_more, Ok(true)) {
                *source = None;
            }
            drop(source);
            let decoded = (own_piece.as_ref())
                .map_or(Ok(()), |piece| decode(piece, &|item| pass(&results, item)));
            results.send(decoded.and(has_more).map(|_| None)).ok();
        }
    };
    std::thread::scope(|scope| {
        // It must be dropped before the threads are waited for.
        let pieces = pieces;
        for _ in 0..threads {
            std::thread::Builder::new().spawn_scoped(scope, work)?;
        }
        for items in pieces {
            // A thread that has panicked says no more.
            while let Some(item) = items.recv()?? {
                send(item)?;
            }
        }
        Ok(())
    })
}

fn pass<T>(results: &SyncSender<Outcome<Option<T>>>, item: T) -> Outcome {
    if results.send(Ok(Some(item))).is_err() {
        fail!("the query has stopped");
    }
    Ok(())
}

/// How many threads some bytes of a file are worth.
pub fn threads_for(file: &File, bytes: u64) -> usize {
    let sharing = file.sharing();
    let pieces = bytes.div_ceil(sharing.piece_bytes as u64);
    pieces.clamp(1, sharing.threads as u64) as usize
}
