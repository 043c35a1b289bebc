//! Reading the rows of a layer, on several threads if its ids allow.

use std::fmt;
use std::ops::RangeInclusive;
use std::sync::atomic::{AtomicU64, Ordering};

use datafusion_spatial_geometry::Wkb;
use datafusion_spatial_geometry::io::curves;
use datafusion_spatial_types::Crs;
use rusqlite::types::ValueRef;
use rusqlite::{Connection, Row};

use super::rtree::{Hits, RTree};
use super::{Layer, open_to_read, quoted};
use crate::cause::Outcome;
use crate::gis::geometry_field;
use crate::gis::rows::{Cell, Rows, Slot, Slots, geometry_column};
use crate::read::file::File;
use crate::read::output::Output;

pub fn read(file: &File, layer: &Layer, output: &Output) -> Outcome {
    let geometry = (layer.geometry.clone()).unwrap_or_else(|| geometry_field("", Crs::Unknown));
    let slots = Slots::new(output, geometry);
    let mut selected = vec![match &layer.geometry {
        Some(own) if slots.wants_geometry() => quoted(own.name()),
        _ => "NULL".to_owned(),
    }];
    let mut attributes = Vec::new();
    for column in layer
        .columns
        .iter()
        .filter(|own| Some(*own) != layer.geometry.as_ref())
    {
        if let Some(slot) = slots.find(column.name()) {
            selected.push(quoted(column.name()));
            attributes.push(slot);
        }
    }
    let scan = Scan {
        file,
        table: quoted(&layer.table),
        selected: selected.join(", "),
        attributes,
    };
    match &layer.id {
        Some(id) => scan.by_ids(layer, &quoted(id), &slots, output),
        None => scan.whole(&layer.database, Rows::new(file, &slots, output.send)),
    }
}

struct Scan<'a> {
    file: &'a File,
    table: String,
    /// The geometry, and then the `attributes`.
    selected: String,
    attributes: Vec<Slot>,
}

/// Some ranges of ids, and a connection on which to read them.
struct Piece {
    database: Connection,
    ids: Vec<RangeInclusive<i64>>,
}

impl Scan<'_> {
    fn whole(&self, database: &Connection, mut rows: Rows) -> Outcome {
        let query = format!("SELECT {} FROM {}", self.selected, self.table);
        let mut query = database.prepare(&query)?;
        let (mut found, mut number) = (query.query([])?, 0_u64);
        while let Some(row) = found.next()? {
            number += 1;
            rows.add(format_args!("row {number}"), |rows| self.fill(row, rows))?;
        }
        rows.flush()
    }

    fn by_ids(&self, layer: &Layer, id: &str, slots: &Slots, output: &Output) -> Outcome {
        let (file, database, table) = (self.file, &layer.database, &self.table);
        // Its lock keeps writers out, so that every connection sees the same rows.
        database.execute_batch("BEGIN")?;
        let query =
            format!("SELECT (SELECT min({id}) FROM {table}), (SELECT max({id}) FROM {table})");
        let (Some(least), Some(greatest)) = database.query_row(&query, [], |row| row.try_into())?
        else {
            return Ok(());
        };
        let all: RangeInclusive<i64> = least..=greatest;
        let memory = file.reservation();
        let hits = layer.geometry.as_ref().and_then(|geometry| {
            let window = output.window(geometry_column(output, geometry.name())?.name())?;
            // Whatever is wrong with an index, the rows can be read without it.
            let tree = RTree::find(database, &layer.table, geometry.name());
            tree.ok()??.search(window, &all, &memory).ok()
        });
        let (ids, listed) =
            hits.map_or((vec![all.clone()], 0), |Hits { ids, listed }| (ids, listed));

        let count = AtomicU64::new(0);
        let query = format!(
            "SELECT {}, {id} FROM {table} WHERE {id} BETWEEN ? AND ? ORDER BY {id}",
            self.selected
        );
        let decode = |database: &Connection, ids: &[RangeInclusive<i64>], rows: &mut Rows| {
            let (mut query, mut found_rows) = (database.prepare(&query)?, 0);
            for range in ids {
                let mut found = query.query([range.start(), range.end()])?;
                while let Some(row) = found.next()? {
                    let place = fmt::from_fn(|f| match self.number_of(row, id, database) {
                        Ok(number) => write!(f, "row {number}"),
                        Err(_) => write!(f, "a row"),
                    });
                    rows.add(place, |rows| self.fill(row, rows))?;
                    found_rows += 1;
                }
            }
            count.fetch_add(found_rows, Ordering::Relaxed);
            Outcome::Ok(())
        };

        let sharing = file.sharing();
        let ids_in_piece =
            width(&all).div_ceil(layer.file.size.div_ceil(sharing.piece_bytes as u64));
        let wanted = ids.iter().map(width).fold(0, u64::saturating_add);
        let threads = (wanted / ids_in_piece).min(sharing.threads as u64) as usize;
        // With a write-ahead log, a writer does not wait for readers.
        let journal: String =
            database.pragma_query_value(None, "journal_mode", |row| row.get(0))?;
        if threads < 2 || journal == "wal" {
            let mut rows = Rows::new(file, slots, output.send);
            decode(database, &ids, &mut rows)?;
            rows.flush()?;
        } else {
            let path = &layer.file.path;
            let new_piece = || {
                let (database, ids) = (open_to_read(path)?, Vec::new());
                // A page is read once, so a cache that fits the processor's own is the fastest.
                database.execute_batch("PRAGMA cache_size = 32; BEGIN")?;
                Ok(Piece { database, ids })
            };
            let mut rest: Vec<_> = ids.into_iter().rev().collect();
            let refill = |piece: &mut Piece| {
                piece.ids = take_ids(&mut rest, ids_in_piece);
                Ok(!rest.is_empty())
            };
            let decode = |piece: &Piece, rows: &mut Rows| decode(&piece.database, &piece.ids, rows);
            slots.read_in_pieces(file, threads, new_piece, refill, decode, output.send)?;
        }
        if let Some(metric) = &output.request.indexed_rows {
            let count = count.into_inner();
            metric.add_matched(count as usize);
            metric.add_pruned(listed.saturating_sub(count) as usize);
        }
        Ok(())
    }

    fn number_of(&self, row: &Row, id: &str, database: &Connection) -> rusqlite::Result<i64> {
        let own: i64 = row.get(self.attributes.len() + 1)?;
        let query = format!("SELECT count(*) FROM {} WHERE {id} <= ?", self.table);
        database.query_row(&query, [own], |row| row.get(0))
    }

    fn fill(&self, row: &Row, rows: &mut Rows) -> Outcome {
        if let Some(wkb) = wkb(row.get_ref(0)?)? {
            match wkb.check() {
                Ok(true) => rows.set_wkb(wkb)?,
                _ => rows.set_geometry(
                    &wkb.to_geometry()
                        .or_else(|_| curves::read_wkb(wkb.bytes()))?,
                )?,
            }
        }
        for (slot, index) in self.attributes.iter().zip(1..) {
            rows.set(*slot, cell(row.get_ref(index)?)?)?;
        }
        Ok(())
    }
}

fn width(ids: &RangeInclusive<i64>) -> u64 {
    ids.end().abs_diff(*ids.start()).saturating_add(1)
}

/// Takes up to `count` ids from ranges of which the first comes last.
fn take_ids(rest: &mut Vec<RangeInclusive<i64>>, mut count: u64) -> Vec<RangeInclusive<i64>> {
    let mut taken = Vec::new();
    while count > 0
        && let Some(mut range) = rest.pop()
    {
        if width(&range) > count {
            let next = range.start().saturating_add_unsigned(count);
            rest.push(next..=*range.end());
            range = *range.start()..=next - 1;
        }
        count -= width(&range);
        taken.push(range);
    }
    taken
}

pub fn cell(value: ValueRef<'_>) -> Outcome<Cell<'_>> {
    Ok(match value {
        ValueRef::Null => Cell::Null,
        ValueRef::Integer(value) => Cell::Integer(value),
        ValueRef::Real(value) => Cell::Float(value),
        ValueRef::Text(bytes) => Cell::Text(str::from_utf8(bytes)?),
        ValueRef::Blob(bytes) => Cell::Bytes(bytes),
    })
}

/// The header is `GP`, a version, flags, an SRS and an envelope whose size the flags give.
fn wkb(value: ValueRef<'_>) -> Outcome<Option<Wkb<'_>>> {
    const ENVELOPE_BYTES: [usize; 5] = [0, 32, 48, 48, 64];
    const IS_EXTENDED: u8 = 1 << 5;
    let bytes = match value {
        ValueRef::Null => return Ok(None),
        ValueRef::Blob([b'G', b'P', 0, flags, _, _, _, _, rest @ ..])
            if flags & IS_EXTENDED == 0 =>
        {
            let envelope = ENVELOPE_BYTES.get(usize::from(flags >> 1 & 7));
            envelope.and_then(|len| rest.get(*len..))
        }
        _ => None,
    };
    let bytes = bytes.ok_or("the geometry is not in the standard form of GeoPackage")?;
    Ok(Some(Wkb::new(bytes)))
}
