//! Cutting ranges of a FlatGeobuf file into the bytes of its features.

use std::io::BufRead;
use std::ops::Range;

use datafusion::execution::memory_pool::MemoryReservation;

use super::PREFIX_BYTES;
use crate::cause::Outcome;
use crate::read::file::{CUT_SHORT, File, append_record};

/// Some whole features.
pub struct Piece {
    bytes: Vec<u8>,
    /// Where each is in the file, and in `bytes`.
    places: Vec<(u64, Range<usize>)>,
    memory: MemoryReservation,
}

impl Piece {
    pub fn new(file: &File) -> Self {
        Self {
            bytes: Vec::new(),
            places: Vec::new(),
            memory: file.reservation(),
        }
    }

    /// Each with its offset in the file. The values are aligned with the prefix counted in.
    pub fn features(&self) -> impl Iterator<Item = (u64, &[u8])> {
        (self.places.iter()).map(|(offset, place)| (*offset, &self.bytes[place.clone()]))
    }

    fn fill_to(&mut self, end: u64, input: &mut dyn BufRead) -> Outcome {
        match end.checked_sub(self.bytes.len() as u64) {
            Some(missing @ 1..) => append_record(input, missing, &mut self.bytes, &self.memory),
            _ => Ok(()),
        }
    }
}

pub struct Records<'a> {
    file: &'a File,
    runs: std::slice::Iter<'a, Range<u64>>,
    /// What is left of the run that is being read.
    rest: Range<u64>,
    input: Box<dyn BufRead + Send>,
    /// Of the features so far.
    pub count: u64,
}

impl<'a> Records<'a> {
    /// Each run begins and ends between two features.
    pub fn new(file: &'a File, runs: &'a [Range<u64>]) -> Self {
        Self {
            file,
            runs: runs.iter(),
            rest: 0..0,
            input: Box::new(std::io::empty()),
            count: 0,
        }
    }

    /// Tells whether more may follow.
    pub fn refill(&mut self, piece: &mut Piece) -> Outcome<bool> {
        piece.bytes.clear();
        piece.places.clear();
        let wanted = self.file.sharing().piece_bytes as u64;
        while (piece.bytes.len() as u64) < wanted {
            if self.rest.is_empty() {
                let Some(run) = self.runs.next() else {
                    return Ok(false);
                };
                (self.rest, self.input) = (run.clone(), self.file.stream(run.clone())?);
            }
            let (mut start, input) = (piece.bytes.len(), self.input.as_mut());
            let left = self.rest.end.saturating_sub(self.rest.start);
            piece.fill_to(wanted.min(start as u64 + left), input)?;
            while start < piece.bytes.len() {
                piece.fill_to(start as u64 + PREFIX_BYTES, input)?;
                let prefix = piece.bytes[start..].first_chunk().ok_or(CUT_SHORT)?;
                let len = PREFIX_BYTES + u64::from(u32::from_le_bytes(*prefix));
                piece.fill_to(start as u64 + len, input)?;
                let end = start + len as usize;
                piece.places.push((self.rest.start, start..end));
                start = end;
                self.rest.start += len;
                self.count += 1;
            }
        }
        Ok(true)
    }
}
