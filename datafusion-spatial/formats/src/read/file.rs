//! An object in a store, for code that blocks.

use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

use bytes::Bytes;
use datafusion::catalog::Session;
use datafusion::common::Result;
use datafusion::execution::memory_pool::{
    MemoryConsumer, MemoryLimit, MemoryPool, MemoryReservation,
};
use futures::stream::{self, BoxStream};
use futures::{StreamExt, TryStreamExt};
use object_store::path::Path;
use object_store::{GetOptions, GetResultPayload, ObjectMeta, ObjectStore, ObjectStoreExt};
use tokio::runtime::Handle;
use tokio::sync::{mpsc, oneshot};

use crate::cause::{Outcome, fail, unreadable};

const BUFFER_BYTES: usize = 64 << 10;

/// Where the files of a table are, and what pays for reading them.
#[derive(Clone)]
pub struct Storage {
    pub store: Arc<dyn ObjectStore>,
    pub pool: Arc<dyn MemoryPool>,
    pub sharing: Sharing,
}

/// How a reader that can do so shares one file among threads.
#[derive(Clone, Copy)]
pub struct Sharing {
    pub threads: usize,
    /// How much of the file a thread takes at a time.
    pub piece_bytes: usize,
}

impl Sharing {
    pub const NONE: Self = Self {
        threads: 1,
        piece_bytes: 1 << 20,
    };

    /// For each of so many files that are read at the same time.
    pub fn of(state: &dyn Session, files: usize) -> Self {
        const BYTES_PER_ROW: usize = 128;
        // What a thread holds, with its batches that wait for their turn, is well below this.
        const MEMORY_PER_THREAD: usize = 32 << 20;
        let mut threads = state.config().target_partitions();
        if let MemoryLimit::Finite(bytes) = state.runtime_env().memory_pool.memory_limit() {
            threads = threads.min(bytes / MEMORY_PER_THREAD);
        }
        let batch_bytes = state.config().batch_size().saturating_mul(BYTES_PER_ROW);
        Self {
            threads: threads.div_ceil(files.max(1)).max(1),
            piece_bytes: batch_bytes.min(Self::NONE.piece_bytes),
        }
    }
}

impl Storage {
    /// Runs `work` on a thread of its own, and gives what it sends. Its errors name the file.
    ///
    /// Once the stream is dropped, reading and sending fail, which ends the work.
    pub fn run<T: Send + 'static>(
        &self,
        object: &ObjectMeta,
        work: impl FnOnce(&File, &dyn Fn(T) -> Outcome) -> Outcome + Send + 'static,
    ) -> BoxStream<'static, Result<T>> {
        let (sender, mut items) = mpsc::channel(1);
        let (interest, listener) = mpsc::channel(1);
        let file = File {
            storage: self.clone(),
            object: object.clone(),
            runtime: Handle::current(),
            interest,
        };
        let (report, verdict) = oneshot::channel();
        // Not a thread of tokio's pool: those that wait for the file system, which needs that pool
        // too, could use it up.
        let thread = std::thread::Builder::new().spawn(move || {
            let send = |item| sender.blocking_send(item).map_err(|_| stopped().into());
            report.send(work(&file, &send)).ok();
        });
        let path = object.location.clone();
        let end = async move {
            let outcome = match thread {
                Ok(_) => (verdict.await)
                    .unwrap_or_else(|_| Err("it is damaged, and its decoder panicked".into())),
                Err(refusal) => Err(refusal.into()),
            };
            drop(listener);
            outcome.err().map(|cause| Err(unreadable(&path, cause)))
        };
        stream::poll_fn(move |context| items.poll_recv(context))
            .map(Ok)
            .chain(stream::once(end).filter_map(std::future::ready))
            .boxed()
    }
}

fn stopped() -> io::Error {
    io::Error::other("the query has stopped")
}

#[derive(Clone)]
pub struct File {
    storage: Storage,
    object: ObjectMeta,
    runtime: Handle,
    /// Closed when nobody waits for the result any more.
    interest: mpsc::Sender<()>,
}

impl File {
    pub fn path(&self) -> &Path {
        &self.object.location
    }

    pub fn size(&self) -> u64 {
        self.object.size
    }

    pub fn sharing(&self) -> Sharing {
        self.storage.sharing
    }

    pub fn reservation(&self) -> MemoryReservation {
        MemoryConsumer::new(format!("reading '{}'", self.path())).register(&self.storage.pool)
    }

    /// Another file of the same store, if there is one.
    pub fn other(&self, path: &Path) -> Outcome<Option<Self>> {
        match self.wait(self.storage.store.head(path))? {
            Ok(object) => Ok(Some(Self {
                object,
                ..self.clone()
            })),
            Err(object_store::Error::NotFound { .. }) => Ok(None),
            Err(error) => Err(error.into()),
        }
    }

    /// Where the file is on this machine, if its store is the file system.
    pub fn local_path(&self) -> Outcome<Option<PathBuf>> {
        Ok(match self.get(0..self.size())? {
            GetResultPayload::File(_, path) => Some(path),
            GetResultPayload::Stream(_) => None,
        })
    }

    /// The bytes of a range, as they arrive in answer to one request.
    pub fn stream(&self, range: Range<u64>) -> io::Result<Box<dyn BufRead + Send>> {
        let range = range.start..range.end.min(self.size());
        if range.is_empty() {
            return Ok(Box::new(io::empty()));
        }
        let mut payload = self.get(range.clone())?;
        if let GetResultPayload::File(local, _) = &mut payload {
            local.seek(SeekFrom::Start(range.start))?;
        }
        let body = Body {
            file: self.clone(),
            payload,
            chunk: Bytes::new(),
        };
        let body = body.take(range.end - range.start);
        Ok(Box::new(BufReader::with_capacity(BUFFER_BYTES, body)))
    }

    /// The bytes of a range that the file itself has named, and so may lie outside it.
    pub fn bytes(&self, start: u64, len: u64, memory: &MemoryReservation) -> Outcome<Vec<u8>> {
        let Some(end) = start.checked_add(len).filter(|end| *end <= self.size()) else {
            fail!("{CUT_SHORT}");
        };
        let mut bytes = Vec::new();
        read_record(&mut self.stream(start..end)?, len, &mut bytes, memory)?;
        Ok(bytes)
    }

    pub fn cursor(&self) -> Cursor {
        Cursor {
            file: self.clone(),
            position: 0,
            rest: None,
        }
    }

    fn get(&self, range: Range<u64>) -> io::Result<GetResultPayload> {
        // Not every HTTP server can give a range.
        let range = (range != (0..self.size())).then_some(range);
        let options = GetOptions::new().with_range(range);
        Ok(self
            .wait(self.storage.store.get_opts(self.path(), options))??
            .payload)
    }

    fn wait<T>(&self, request: impl Future<Output = T>) -> io::Result<T> {
        self.runtime.block_on(async {
            tokio::select! {
                biased;
                () = self.interest.closed() => Err(stopped()),
                answer = request => Ok(answer),
            }
        })
    }
}

pub const CUT_SHORT: &str = "it ends too early, so it is cut short or damaged";

/// Replaces `record` with the next `len` bytes.
pub fn read_record(
    input: &mut dyn Read,
    len: u64,
    record: &mut Vec<u8>,
    memory: &MemoryReservation,
) -> Outcome {
    record.clear();
    append_record(input, len, record, memory)
}

pub fn append_record(
    input: &mut dyn Read,
    len: u64,
    buffer: &mut Vec<u8>,
    memory: &MemoryReservation,
) -> Outcome {
    if append_up_to(input, len, buffer, memory)? < len {
        fail!("{CUT_SHORT}");
    }
    Ok(())
}

/// Gives the number of bytes that there were. The buffer grows only as they arrive, as `len` may be wrong.
pub fn append_up_to(
    input: &mut dyn Read,
    len: u64,
    buffer: &mut Vec<u8>,
    memory: &MemoryReservation,
) -> Outcome<u64> {
    const STEP: u64 = 1 << 20;
    let (start, mut filled) = (buffer.len(), buffer.len());
    while let missing @ 1.. = len - (filled - start) as u64 {
        if filled == buffer.len() {
            let grown = filled + missing.min(STEP) as usize;
            reserve(memory, grown)?;
            buffer.resize(grown, 0);
        }
        match input.read(&mut buffer[filled..]) {
            Ok(0) => break,
            Ok(count) => filled += count,
            Err(cause) if cause.kind() == io::ErrorKind::Interrupted => {}
            Err(cause) => return Err(cause.into()),
        }
    }
    buffer.truncate(filled);
    Ok((filled - start) as u64)
}

/// Makes a reservation cover a buffer that is used again and again.
pub fn reserve(memory: &MemoryReservation, bytes: usize) -> Result<()> {
    if bytes > memory.size() {
        memory.try_resize(bytes)?;
    }
    Ok(())
}

struct Body {
    file: File,
    payload: GetResultPayload,
    chunk: Bytes,
}

impl Read for Body {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        let chunks = match &mut self.payload {
            _ if self.file.interest.is_closed() => return Err(stopped()),
            GetResultPayload::File(local, _) => return local.read(out),
            GetResultPayload::Stream(chunks) => chunks,
        };
        while self.chunk.is_empty() {
            match self.file.wait(chunks.try_next())?? {
                Some(chunk) => self.chunk = chunk,
                None => return Ok(0),
            }
        }
        let taken = self.chunk.split_to(out.len().min(self.chunk.len()));
        taken.as_ref().read(out)
    }
}

/// Reads a file with one request for as long as it only moves a little forward.
pub struct Cursor {
    file: File,
    position: u64,
    rest: Option<Box<dyn BufRead + Send>>,
}

impl Read for Cursor {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        let rest = match &mut self.rest {
            Some(rest) => rest,
            closed => closed.insert(self.file.stream(self.position..u64::MAX)?),
        };
        let count = rest.read(out)?;
        self.position += count as u64;
        Ok(count)
    }
}

impl Seek for Cursor {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let target = match to {
            SeekFrom::Start(offset) => Some(offset),
            SeekFrom::Current(step) => self.position.checked_add_signed(step),
            SeekFrom::End(step) => self.file.size().checked_add_signed(step),
        };
        let target = target.ok_or_else(|| io::Error::other(CUT_SHORT))?;
        match (target.checked_sub(self.position), &mut self.rest) {
            (Some(0), _) => {}
            (Some(gap), Some(rest)) if gap <= BUFFER_BYTES as u64 => {
                io::copy(&mut rest.take(gap), &mut io::sink())?;
            }
            _ => self.rest = None,
        }
        self.position = target;
        Ok(target)
    }
}
