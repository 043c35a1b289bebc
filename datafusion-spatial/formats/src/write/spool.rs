//! Records that are set aside to be read in any order: in memory at first, and then on disk.

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, BufWriter, Read, Seek, SeekFrom, Write};
use std::sync::{Mutex, PoisonError};

use datafusion::execution::TaskContext;
use datafusion::execution::memory_pool::{MemoryConsumer, MemoryReservation};
use datafusion_spatial_common::spill::memory_limit;

use crate::read::file::reserve;

const MAX_MEMORY_BYTES: usize = 2 << 30;

/// Under a memory limit, it takes one part in so many of that.
const PART_OF_MEMORY: usize = 6;

const LEAST_BYTES: usize = 16 << 10;

pub struct Spool {
    first: Vec<u8>,
    budget: usize,
    memory: MemoryReservation,
    rest: Option<Mutex<BufWriter<File>>>,
    len: u64,
}

impl Spool {
    pub fn new(context: &TaskContext, user: &str) -> Self {
        let share = memory_limit(context).map(|limit| limit / PART_OF_MEMORY);
        Self {
            first: Vec::new(),
            budget: share.unwrap_or(usize::MAX).min(MAX_MEMORY_BYTES),
            memory: MemoryConsumer::new(user).register(context.memory_pool()),
            rest: None,
            len: 0,
        }
    }

    pub fn len(&self) -> u64 {
        self.len
    }

    /// Gives the offset of the record. All are added before any is read.
    pub fn push(&mut self, record: &[u8]) -> io::Result<u64> {
        if self.rest.is_none() && !self.has_room(record.len()) {
            self.rest = Some(Mutex::new(BufWriter::new(tempfile::tempfile()?)));
        }
        match &mut self.rest {
            Some(file) => {
                (file.get_mut().unwrap_or_else(PoisonError::into_inner)).write_all(record)?
            }
            None => self.first.extend_from_slice(record),
        }
        self.len += record.len() as u64;
        Ok(self.len - record.len() as u64)
    }

    fn has_room(&mut self, more: usize) -> bool {
        let needed = self.first.len() + more;
        if needed <= self.first.capacity() {
            return true;
        }
        let grown = (2 * needed).max(LEAST_BYTES).min(self.budget);
        let is_granted = needed <= grown && reserve(&self.memory, grown).is_ok();
        if is_granted {
            self.first.reserve_exact(grown - self.first.len());
        }
        is_granted
    }

    /// The bytes must lie within one record.
    pub fn read(&self, offset: u64, len: usize) -> io::Result<Cow<'_, [u8]>> {
        match (offset.checked_sub(self.first.len() as u64), &self.rest) {
            (Some(offset), Some(file)) => {
                let mut file = file.lock().unwrap_or_else(PoisonError::into_inner);
                let mut record = vec![0; len];
                file.seek(SeekFrom::Start(offset))?;
                file.get_mut().read_exact(&mut record)?;
                Ok(record.into())
            }
            _ => Ok(self.first[offset as usize..][..len].into()),
        }
    }

    pub fn write_all_to(&self, out: &mut dyn Write) -> io::Result<()> {
        out.write_all(&self.first)?;
        if let Some(file) = &self.rest {
            let mut file = file.lock().unwrap_or_else(PoisonError::into_inner);
            file.rewind()?;
            io::copy(file.get_mut(), out)?;
        }
        Ok(())
    }
}
