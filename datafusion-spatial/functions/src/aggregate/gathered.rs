//! The values of all groups in one buffer, so that a group costs no allocation.

use datafusion::common::{Result, internal_datafusion_err};

/// A value, and the key that ORDER BY sorts it by.
#[derive(Clone, Copy)]
pub(super) struct Record<'a> {
    pub key: &'a [u8],
    pub wkb: &'a [u8],
}

const LENGTH: usize = size_of::<u32>();

impl<'a> Record<'a> {
    /// Appends both parts, each after its length. Records in a row are a partial state.
    pub fn write(self, out: &mut Vec<u8>) {
        for part in [self.key, self.wkb] {
            out.extend_from_slice(&(part.len() as u32).to_le_bytes());
            out.extend_from_slice(part);
        }
    }

    /// Takes one record off the front of `bytes`.
    fn read(bytes: &mut &'a [u8]) -> Result<Self> {
        let mut part = || {
            let (len, rest) = bytes.split_first_chunk::<LENGTH>()?;
            let (part, rest) = rest.split_at_checked(u32::from_le_bytes(*len) as usize)?;
            *bytes = rest;
            Some(part)
        };
        let (key, wkb) = part()
            .zip(part())
            .ok_or_else(|| internal_datafusion_err!("an aggregate's state is cut short"))?;
        Ok(Self { key, wkb })
    }
}

/// Records in their order of arrival, in runs that each belong to one group.
#[derive(Debug, Default)]
pub(super) struct Gathered {
    bytes: Vec<u8>,
    /// The group of each run, and where it ends in `bytes`.
    runs: Vec<(usize, usize)>,
}

impl Gathered {
    pub fn push(&mut self, group: usize, record: Record) {
        record.write(&mut self.bytes);
        self.end_run(group);
    }

    pub fn push_state(&mut self, group: usize, records: &[u8]) {
        self.bytes.extend_from_slice(records);
        self.end_run(group);
    }

    fn end_run(&mut self, group: usize) {
        self.runs.pop_if(|(last, _)| *last == group);
        self.runs.push((group, self.bytes.len()));
    }

    pub fn byte_len(&self) -> usize {
        self.bytes.len()
    }

    pub fn memory_size(&self) -> usize {
        self.bytes.capacity() + self.runs.capacity() * size_of::<(usize, usize)>()
    }

    /// The state of each of the first `count` groups: all their bytes, and each one's offsets.
    pub fn states(&self, count: usize) -> (Vec<u8>, Vec<i64>) {
        let wanted = || self.spans().filter(|(group, _)| *group < count);
        // Shifted by one, so that each group's cursor ends up at the next group's start.
        let mut offsets = vec![0; count + 2];
        wanted().for_each(|(group, run)| offsets[group + 2] += run.len() as i64);
        (1..offsets.len()).for_each(|index| offsets[index] += offsets[index - 1]);
        let mut bytes = vec![0; offsets.pop().unwrap_or(0) as usize];
        for (group, run) in wanted() {
            bytes[offsets[group + 1] as usize..][..run.len()].copy_from_slice(run);
            offsets[group + 1] += run.len() as i64;
        }
        (bytes, offsets)
    }

    /// Drops the first `count` groups, and numbers the rest from 0.
    pub fn forget(&mut self, count: usize) {
        let mut rest = Self::default();
        for (group, run) in self.spans().filter(|(group, _)| *group >= count) {
            rest.push_state(group - count, run);
        }
        *self = rest;
    }

    fn spans(&self) -> impl Iterator<Item = (usize, &[u8])> {
        self.runs.iter().scan(0, |start, &(group, end)| {
            Some((group, &self.bytes[std::mem::replace(start, end)..end]))
        })
    }
}

/// Replaces `records` with those of one group's state.
pub(super) fn read_state<'a>(mut state: &'a [u8], records: &mut Vec<Record<'a>>) -> Result<()> {
    records.clear();
    while !state.is_empty() {
        records.push(Record::read(&mut state)?);
    }
    Ok(())
}
