//! The R-tree of a GeoPackage layer, read only where a window reaches.
//!
//! It is a table of [SQLite's R*Tree module](https://www.sqlite.org/rtree.html). SQL can search that
//! for one box only, so its nodes are read from the table in which the module keeps them.
//!
//! Triggers keep it current, and not every writer keeps the triggers. So an index without them is not
//! used, and a row that the index does not list is always read.

use std::collections::HashSet;
use std::ops::RangeInclusive;

use datafusion::execution::memory_pool::MemoryReservation;
use rusqlite::{Connection, OptionalExtension};

use super::quoted;
use crate::cause::{Outcome, fail};
use crate::read::file::reserve;
use crate::read::output::Window;

/// An id, and then the least and greatest x and y as 32-bit floats, all big-endian.
pub const CELL_BYTES: usize = 24;

/// Reading a few more rows is cheaper than another search for the next.
const GAP_ROWS: i64 = 4;

pub struct Hits {
    /// In order. They hold every row that may matter, and some that do not.
    pub ids: Vec<RangeInclusive<i64>>,
    /// The number of rows that the index lists.
    pub listed: u64,
}

pub struct RTree<'a> {
    database: &'a Connection,
    name: String,
}

impl<'a> RTree<'a> {
    /// The index of a column, if it has one that is kept current.
    pub fn find(database: &'a Connection, table: &str, column: &str) -> Outcome<Option<Self>> {
        let name = format!("rtree_{table}_{column}");
        let query = "SELECT lower(sql) FROM sqlite_master WHERE name = ? COLLATE NOCASE";
        let sql: Option<String> =
            (database.query_row(query, [&name], |row| row.get(0))).optional()?;
        let is_part = |letter: &char| !letter.is_whitespace() && !"\"'`[];".contains(*letter);
        let sql: String = sql.unwrap_or_default().chars().filter(is_part).collect();

        let query = "SELECT count(DISTINCT lower(substr(name, length(?2) + 2, 6))) FROM sqlite_master \
                     WHERE type = 'trigger' AND tbl_name = ?1 COLLATE NOCASE \
                     AND lower(substr(name, 1, length(?2) + 7)) IN (lower(?2) || '_insert', lower(?2) || '_update')";
        let kinds: i64 = database.query_row(query, [table, &name], |row| row.get(0))?;
        let is_usable = kinds == 2 && sql.ends_with("usingrtree(id,minx,maxx,miny,maxy)");
        Ok(is_usable.then_some(Self { database, name }))
    }

    /// `all` are the least and greatest id of the layer.
    pub fn search(
        &self,
        window: Window,
        all: &RangeInclusive<i64>,
        memory: &MemoryReservation,
    ) -> Outcome<Hits> {
        let (mut ranges, listed) = self.unlisted(all, memory)?;
        self.add_admitted(window, &mut ranges, memory)?;
        ranges.sort_unstable_by_key(|range| *range.start());
        ranges.dedup_by(|next, last| {
            let is_near = *next.start() <= last.end().saturating_add(GAP_ROWS);
            if is_near {
                *last = *last.start()..=*last.end().max(next.end());
            }
            is_near
        });
        Ok(Hits {
            ids: ranges,
            listed,
        })
    }

    /// The ids that the index lacks, and the number that it has.
    fn unlisted(
        &self,
        all: &RangeInclusive<i64>,
        memory: &MemoryReservation,
    ) -> Outcome<(Vec<RangeInclusive<i64>>, u64)> {
        let ids = quoted(&format!("{}_rowid", self.name));
        // Alone in its query, each of these is answered without visiting the rows.
        let query = format!(
            "SELECT (SELECT count(*) FROM {ids}), (SELECT min(rowid) FROM {ids}), (SELECT max(rowid) FROM {ids})"
        );
        let (count, least, greatest): (i64, i64, i64) =
            self.database.query_row(&query, [], |row| row.try_into())?;
        let mut gaps = Vec::new();
        if *all.start() < least {
            gaps.push(*all.start()..=least - 1);
        }
        if greatest < *all.end() {
            gaps.push(greatest + 1..=*all.end());
        }
        if greatest.checked_sub(least) != Some(count - 1) {
            let query = format!("SELECT rowid FROM {ids} ORDER BY rowid");
            let mut query = self.database.prepare(&query)?;
            let mut last = least;
            for id in query.query_map([], |row| row.get::<_, i64>(0))? {
                let id = id?;
                if id > last.saturating_add(1) {
                    gaps.push(last + 1..=id - 1);
                    reserve(memory, gaps.capacity() * size_of::<RangeInclusive<i64>>())?;
                }
                last = id;
            }
        }
        Ok((gaps, count as u64))
    }

    fn add_admitted(
        &self,
        mut window: Window,
        ranges: &mut Vec<RangeInclusive<i64>>,
        memory: &MemoryReservation,
    ) -> Outcome {
        let nodes = quoted(&format!("{}_node", self.name));
        let mut query =
            (self.database).prepare(&format!("SELECT data FROM {nodes} WHERE nodeno = ?"))?;
        // The root is node 1, and it alone gives its height.
        let (mut pending, mut seen) = (vec![(1_i64, None)], HashSet::new());
        while let Some((number, height)) = pending.pop() {
            let node: Vec<u8> = query.query_row([number], |row| row.get(0))?;
            let (&[a, b, c, d], cells) = node.split_first_chunk().ok_or(DAMAGED)?;
            let height = height.unwrap_or(u16::from_be_bytes([a, b]));
            let cells = cells.as_chunks::<CELL_BYTES>().0;
            let cells = cells
                .get(..u16::from_be_bytes([c, d]).into())
                .ok_or(DAMAGED)?;
            if !seen.insert(number) {
                fail!("{DAMAGED}");
            }
            for cell in cells {
                let (id, bounds) = cell.split_first_chunk().ok_or(DAMAGED)?;
                let id = i64::from_be_bytes(*id);
                let bound = |index: usize| f32::from_be_bytes(bounds.as_chunks().0[index]);
                // Not every writer has rounded outwards.
                let (xmin, ymin) = (bound(0).next_down(), bound(2).next_down());
                let (xmax, ymax) = (bound(1).next_up(), bound(3).next_up());
                if window.admits([xmin, ymin, xmax, ymax].map(f64::from), height > 0) {
                    match height.checked_sub(1) {
                        Some(below) => pending.push((id, Some(below))),
                        None => ranges.push(id..=id),
                    }
                }
            }
            reserve(memory, ranges.capacity() * size_of::<RangeInclusive<i64>>())?;
        }
        Ok(())
    }
}

const DAMAGED: &str = "a node of its R-tree is damaged";
