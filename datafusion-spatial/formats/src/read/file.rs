//! An object in a store, for code that blocks.

use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

use bytes::Bytes;
use datafusion::common::Result;
use datafusion::execution::memory_pool::{MemoryConsumer, MemoryPool, MemoryReservation};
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

/// Replaces `record` with the next `len` bytes. It grows only as they arrive, as `len` may be wrong.
pub fn read_record(
    input: &mut dyn Read,
    len: u64,
    record: &mut Vec<u8>,
    memory: &MemoryReservation,
) -> Outcome {
    const STEP: u64 = 1 << 20;
    record.clear();
    while (record.len() as u64) < len {
        let step = (len - record.len() as u64).min(STEP);
        reserve(memory, record.len() + step as usize)?;
        if input.take(step).read_to_end(record)? as u64 != step {
            fail!("{CUT_SHORT}");
        }
    }
    Ok(())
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
