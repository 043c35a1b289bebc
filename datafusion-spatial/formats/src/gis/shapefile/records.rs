//! Reading the records of a `.dbf` along with their shapes.
//!
//! The shapes are found through the `.shx`, since an edit leaves the old version of one in the `.shp`.

use std::io::{Read, Seek, SeekFrom};
use std::ops::Range;

use datafusion::execution::memory_pool::MemoryReservation;
use shapefile::header::Header;

use super::dbf::{Dbf, is_deleted};
use super::parts::{Part, Parts};
use crate::cause::{Outcome, fail, located};
use crate::read::file::{CUT_SHORT, File, append_record, append_up_to, read_record};

pub const HEADER_BYTES: u64 = 100;

/// Of an entry of the `.shx`, and of what stands before each shape in the `.shp`.
pub const ENTRY_BYTES: usize = 8;

/// Some records that follow one another.
pub struct Piece {
    /// The attributes, and then the shapes.
    bytes: Vec<u8>,
    /// Without those that are deleted.
    records: Vec<Record>,
    memory: MemoryReservation,
}

struct Record {
    number: u32,
    attributes: Range<usize>,
    /// It is empty if the query uses no shapes.
    shape: Range<usize>,
}

impl Piece {
    pub fn new(file: &File) -> Self {
        Self {
            bytes: Vec::new(),
            records: Vec::new(),
            memory: file.reservation(),
        }
    }

    /// The number of each record, its attributes and its shape.
    pub fn records(&self) -> impl Iterator<Item = (u32, &[u8], &[u8])> {
        let bytes = |place: &Range<usize>| &self.bytes[place.clone()];
        (self.records.iter())
            .map(move |own| (own.number, bytes(&own.attributes), bytes(&own.shape)))
    }
}

pub struct Records {
    dbf: Part,
    record_bytes: usize,
    /// How many have been read, and how many there are.
    rest: Range<u32>,
    shapes: Option<Shapes>,
    piece_bytes: usize,
}

impl Records {
    pub fn new(file: &File, head: &Dbf, dbf: Part, shapes: Option<Shapes>) -> Self {
        Self {
            dbf,
            record_bytes: head.record_bytes,
            rest: 0..head.count,
            shapes,
            piece_bytes: file.sharing().piece_bytes,
        }
    }

    /// Tells whether more follow.
    pub fn refill(&mut self, piece: &mut Piece) -> Outcome<bool> {
        piece.records.clear();
        let (mut places, mut bytes) = (Vec::new(), 0);
        while bytes < self.piece_bytes as u64 && places.len() < self.rest.len() {
            let place = self.shapes.as_mut().map(Shapes::next_place).transpose();
            let place = place
                .map_err(|cause| located("its .shx", cause))?
                .unwrap_or_default();
            bytes += (self.record_bytes + size_of::<Record>()) as u64 + (place.end - place.start);
            places.push(place);
        }
        let len = (places.len() * self.record_bytes) as u64;
        read_record(&mut self.dbf.input, len, &mut piece.bytes, &piece.memory)
            .map_err(|cause| located("its .dbf", cause))?;

        let mut live = Vec::with_capacity(places.len());
        for (index, place) in places.into_iter().enumerate() {
            self.rest.start += 1;
            let attributes = index * self.record_bytes..(index + 1) * self.record_bytes;
            if !is_deleted(&piece.bytes[attributes.clone()]) {
                live.push((place, self.rest.start, attributes));
            }
        }
        // Shapes that follow one another are read at once.
        for run in live.chunk_by(|a, b| a.0.end == b.0.start) {
            let (all, start) = (run[0].0.start..run[run.len() - 1].0.end, piece.bytes.len());
            if let Some(shapes) = &mut self.shapes {
                shapes.append(all.clone(), piece)?;
            }
            let ahead = start..piece.bytes.len();
            for (place, number, attributes) in run {
                let shape = match &mut self.shapes {
                    None => 0..0,
                    Some(shapes) => {
                        let at = start.saturating_add((place.start - all.start) as usize);
                        let found = shapes.find(place.start, at..ahead.end, piece);
                        found.map_err(|cause| located(format_args!("record {number}"), cause))?
                    }
                };
                piece.records.push(Record {
                    number: *number,
                    attributes: attributes.clone(),
                    shape,
                });
            }
        }
        Ok(!self.rest.is_empty())
    }
}

pub struct Shapes {
    shp: Part,
    shx: Part,
    pub count: u32,
}

impl Shapes {
    pub fn open(parts: &mut Parts, records: Option<u32>) -> Outcome<Self> {
        let mut open = |extension| -> Outcome<_> {
            let (mut part, mut head) = (parts.require(extension, u64::MAX)?, Vec::new());
            let header = read_record(&mut part.input, HEADER_BYTES, &mut head, &part.memory)
                .and_then(|()| Ok(Header::read_from(&mut head.as_slice())?))
                .map_err(|cause| located(format_args!("its .{extension}"), cause))?;
            Ok((part, 2 * header.file_length as u64))
        };
        let ((shp, _), (shx, shx_bytes)) = (open("shp")?, open("shx")?);
        let count = shx_bytes.saturating_sub(HEADER_BYTES) / ENTRY_BYTES as u64;
        if let Some(records) = records.filter(|own| count != u64::from(*own)) {
            fail!("its .shx lists {count} shapes, but its .dbf has {records} records");
        }
        Ok(Self {
            shp,
            shx,
            count: count.try_into()?,
        })
    }

    /// Where the `.shx` says that the next shape is.
    fn next_place(&mut self) -> Outcome<Range<u64>> {
        let (offset, len) = read_entry(&mut self.shx.input)?;
        Ok(offset..offset + ENTRY_BYTES as u64 + len)
    }

    /// Reads ahead. The lengths in the `.shx` are only a guess, so the bytes need not all be there.
    fn append(&mut self, place: Range<u64>, piece: &mut Piece) -> Outcome {
        const MAX_BYTES: u64 = 4 << 20;
        let len = MAX_BYTES.min(place.end - place.start);
        self.shp.input.seek(SeekFrom::Start(place.start))?;
        append_up_to(&mut self.shp.input, len, &mut piece.bytes, &piece.memory).map(drop)
    }

    /// The place in the piece of the shape at an offset. `ahead` is what has been read from there on.
    fn find(
        &mut self,
        offset: u64,
        ahead: Range<usize>,
        piece: &mut Piece,
    ) -> Outcome<Range<usize>> {
        if offset < HEADER_BYTES {
            fail!("the .shx places it inside the header of the .shp");
        }
        if let Some((entry, rest)) =
            (piece.bytes.get(ahead.clone())).and_then(<[u8]>::split_first_chunk)
            && let (_, len) = in_bytes(*entry)
            && len <= rest.len() as u64
        {
            let start = ahead.start + ENTRY_BYTES;
            return Ok(start..start + len as usize);
        }
        self.shp.input.seek(SeekFrom::Start(offset))?;
        let ((_, len), start) = (read_entry(&mut self.shp.input)?, piece.bytes.len());
        append_record(&mut self.shp.input, len, &mut piece.bytes, &piece.memory)?;
        Ok(start..piece.bytes.len())
    }
}

fn read_entry(input: &mut dyn Read) -> Outcome<(u64, u64)> {
    let mut entry = [0; ENTRY_BYTES];
    match input.read_exact(&mut entry) {
        Ok(()) => Ok(in_bytes(entry)),
        Err(cause) if cause.kind() == std::io::ErrorKind::UnexpectedEof => fail!("{CUT_SHORT}"),
        Err(cause) => Err(cause.into()),
    }
}

/// An entry is two numbers of 16-bit words.
fn in_bytes(entry: [u8; ENTRY_BYTES]) -> (u64, u64) {
    let both = u64::from_be_bytes(entry);
    (2 * (both >> 32), 2 * (both & u64::from(u32::MAX)))
}
