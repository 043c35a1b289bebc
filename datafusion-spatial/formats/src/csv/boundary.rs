//! Where a row begins near an offset, when quoted cells may have line breaks.

use std::io::Read;

use csv::ByteRecord;

use super::Csv;
use crate::cause::Outcome;
use crate::read::file::File;

/// How far back a place is looked for that is surely outside quotes. If a cell is longer and the
/// guess is wrong, the part before it ends within quotes, which is an error.
const REACHES: [u64; 2] = [16 << 10, 1 << 20];

impl Csv {
    /// The start of a row at `offset` or just after. `first` is that of the first row.
    pub(super) fn row_start(
        &self,
        file: &File,
        delimiter: u8,
        first: u64,
        offset: u64,
    ) -> Outcome<u64> {
        if offset <= first || offset >= file.size() {
            return Ok(offset.clamp(first, file.size()));
        }
        let (mut before, mut from, mut outside) = (Vec::new(), offset, None);
        for reach in REACHES {
            if outside.is_none() && from > first {
                from = offset.saturating_sub(reach).max(first);
                before.clear();
                file.stream(from..offset)?.read_to_end(&mut before)?;
                outside = self.after_closing_quote(&before, delimiter);
            }
        }
        let last_line = || {
            let end = memchr::memrchr(self.line_end(), &before[..before.len().saturating_sub(1)]);
            end.filter(|_| !before.contains(&self.quote))
                .map(|own| own + 1)
        };
        let from = from + outside.or_else(last_line).unwrap_or(0) as u64;
        let (mut rows, mut row) = (
            self.builder(delimiter)
                .from_reader(file.stream(from..file.size())?),
            ByteRecord::new(),
        );
        while rows.read_byte_record(&mut row)? && from + rows.position().byte() < offset {}
        Ok(from + rows.position().byte())
    }

    /// An odd number of quotes after plain text either closes a cell, or is plain text too.
    fn after_closing_quote(&self, bytes: &[u8], delimiter: u8) -> Option<usize> {
        let mut rest = bytes;
        while let Some(last) = memchr::memrchr(self.quote, rest) {
            let text = rest[..last].iter().rposition(|own| *own != self.quote)?;
            let opens = [delimiter, b'\r', b'\n', self.line_end()].contains(&rest[text])
                || Some(rest[text]) == self.escape;
            if !opens && (last - text) % 2 == 1 && last + 1 < bytes.len() {
                return Some(last + 1);
            }
            rest = &rest[..text];
        }
        None
    }
}
