//! The values of all groups in shared blocks, so that a group costs no allocation.

use datafusion::common::{Result, internal_datafusion_err};

/// A value, and the key that ORDER BY sorts it by.
#[derive(Clone, Copy)]
pub(super) struct Record<'a> {
    pub key: &'a [u8],
    pub wkb: &'a [u8],
}

const WORD: usize = size_of::<u32>();

/// Blocks grow up to this size. One buffer for all would be copied each time that it grew.
const BLOCK_BYTES: usize = 1 << 20;

impl<'a> Record<'a> {
    /// Appends both parts, each after its length. Records in a row are a partial state.
    #[inline]
    pub fn write(self, out: &mut Vec<u8>) {
        for part in [self.key, self.wkb] {
            out.extend_from_slice(&(part.len() as u32).to_le_bytes());
            out.extend_from_slice(part);
        }
    }

    /// Takes one record off the front of `bytes`.
    #[inline]
    fn read(bytes: &mut &'a [u8]) -> Option<Self> {
        let mut part = || {
            let len = read_word(bytes)?;
            bytes.split_off(..len)
        };
        Some(Self {
            key: part()?,
            wkb: part()?,
        })
    }
}

#[inline]
fn read_word(bytes: &mut &[u8]) -> Option<usize> {
    let (word, rest) = bytes.split_first_chunk()?;
    *bytes = rest;
    Some(u32::from_le_bytes(*word) as usize)
}

/// Records in their order of arrival, each after the number of its group.
#[derive(Debug, Default)]
pub(super) struct Gathered {
    blocks: Vec<Vec<u8>>,
    capacity: usize,
    bytes: usize,
    records: usize,
}

impl Gathered {
    #[inline]
    pub fn push(&mut self, group: usize, record: Record) {
        let len = 3 * WORD + record.key.len() + record.wkb.len();
        if (self.blocks.last()).is_none_or(|block| block.capacity() - block.len() < len) {
            // Room for a few large values wastes less than room for one and a bit.
            let size = self
                .bytes
                .min((4 * len).clamp(BLOCK_BYTES, 64 * BLOCK_BYTES))
                .max(len);
            self.blocks.push(Vec::with_capacity(size));
            self.capacity += size;
        }
        let last = self.blocks.len() - 1;
        self.blocks[last].extend_from_slice(&(group as u32).to_le_bytes());
        record.write(&mut self.blocks[last]);
        self.bytes += len;
        self.records += 1;
    }

    pub fn push_state(&mut self, group: usize, mut state: &[u8]) -> Result<()> {
        while !state.is_empty() {
            let record = Record::read(&mut state)
                .ok_or_else(|| internal_datafusion_err!("an aggregate's state is cut short"))?;
            self.push(group, record);
        }
        Ok(())
    }

    pub fn byte_len(&self) -> usize {
        self.bytes
    }

    /// With what it takes to hand the groups on, since that is asked for when memory has run out.
    pub fn memory_size(&self) -> usize {
        self.capacity + self.bytes + self.records * size_of::<Position>()
    }

    /// The first `count` groups, by a counting sort of the records' positions.
    pub fn groups(&self, count: usize) -> Groups<'_> {
        // Shifted by one, so that each group's cursor ends up at the next group's start.
        let mut starts = vec![0; count + 2];
        self.for_each(|group, _, _| {
            if group < count {
                starts[group + 2] += 1;
            }
        });
        (1..starts.len()).for_each(|index| starts[index] += starts[index - 1]);
        let mut positions = vec![(0, 0); starts.pop().unwrap_or(0)];
        self.for_each(|group, position, _| {
            if group < count {
                positions[starts[group + 1]] = position;
                starts[group + 1] += 1;
            }
        });
        Groups {
            blocks: &self.blocks,
            positions,
            starts,
        }
    }

    /// The groups after the first `count`, numbered from 0.
    pub fn without_first(&self, count: usize) -> Self {
        let mut rest = Self::default();
        self.for_each(|group, _, record| {
            if group >= count {
                rest.push(group - count, record);
            }
        });
        rest
    }

    #[inline]
    fn for_each(&self, mut visit: impl FnMut(usize, Position, Record)) {
        for (number, block) in (0..).zip(&self.blocks) {
            let mut rest = block.as_slice();
            while let Some(group) = read_word(&mut rest)
                && let offset = block.len() - rest.len()
                && let Some(record) = Record::read(&mut rest)
            {
                visit(group, (number, offset as u32), record);
            }
        }
    }
}

/// A block, and an offset in it.
type Position = (u32, u32);

pub(super) struct Groups<'a> {
    blocks: &'a [Vec<u8>],
    positions: Vec<Position>,
    starts: Vec<usize>,
}

impl<'a> Groups<'a> {
    /// In their order of arrival.
    #[inline]
    pub fn records(&self, group: usize) -> impl Iterator<Item = Record<'a>> {
        let (blocks, own) = (self.blocks, self.starts[group]..self.starts[group + 1]);
        self.positions[own]
            .iter()
            .filter_map(move |&(block, offset)| {
                Record::read(&mut &blocks[block as usize][offset as usize..])
            })
    }
}
