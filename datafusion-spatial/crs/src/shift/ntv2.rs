//! Grids of shifts in the NTv2 format, from a folder of the user's.

use std::collections::HashMap;
use std::f64::consts::TAU;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::place::DEGREE;
use crate::{Error, Result, refuse};

const RECORD_BYTES: usize = 16;
/// Of the file, and of each of its parts.
const HEADER_RECORDS: usize = 11;
const SECOND: f64 = DEGREE / 3600.0;

/// The files of the folder, by their names in lower case. Each is read once.
#[derive(Default)]
pub struct GridFolder(HashMap<String, (PathBuf, Option<Arc<Grid>>)>);

impl GridFolder {
    pub fn open(folder: Option<&Path>) -> Result<Self> {
        let Some(folder) = folder else {
            return Ok(Self::default());
        };
        let entries = fs::read_dir(folder).map_err(|cause| {
            Error(format!(
                "cannot read the folder of grids '{}': {cause}",
                folder.display()
            ))
        })?;
        let named = |own: fs::DirEntry| {
            (
                own.file_name().to_string_lossy().to_lowercase(),
                (own.path(), None),
            )
        };
        Ok(Self(entries.flatten().map(named).collect()))
    }

    pub fn find(&mut self, name: &str) -> Result<Option<Arc<Grid>>> {
        let Some((path, grid)) = self.0.get_mut(&name.to_lowercase()) else {
            return Ok(None);
        };
        if grid.is_none() {
            let bytes = fs::read(&*path).map_err(|cause| Error(cause.to_string()));
            let read = bytes.and_then(|own| Grid::parse(&own));
            let read = read.map_err(|cause| {
                Error(format!(
                    "cannot read the grid '{}': {cause}",
                    path.display()
                ))
            });
            *grid = Some(Arc::new(read?));
        }
        Ok(grid.clone())
    }
}

/// Its parts, the finest first.
#[derive(Debug)]
pub struct Grid(Vec<Part>);

/// As in the file, longitudes count west, and the nodes go from the south-east corner in rows.
#[derive(Debug)]
struct Part {
    /// Each has the latitude first, in radians.
    corner: [f64; 2],
    spacing: [f64; 2],
    counts: [usize; 2],
    /// In seconds of arc.
    nodes: Vec<[f32; 2]>,
}

impl Grid {
    fn parse(bytes: &[u8]) -> Result<Self> {
        let (records, _) = bytes.as_chunks::<RECORD_BYTES>();
        let Some((header, mut rest)) = records.split_at_checked(HEADER_RECORDS) else {
            refuse!("it is cut short");
        };
        if !header[0].starts_with(b"NUM_OREC") {
            refuse!("it is not in the NTv2 format");
        }
        if !header[3][8..].starts_with(b"SECONDS") {
            refuse!("its unit is not the second of arc");
        }
        let is_big_endian = header[0][8] == 0;
        let count = |record| u32::from_le_bytes(field(record, 8, is_big_endian)) as usize;
        let mut parts = Vec::new();
        for _ in 0..count(&header[2]) {
            let Some((header, nodes, after)) =
                rest.split_at_checked(HEADER_RECORDS)
                    .and_then(|(header, rest)| {
                        let (nodes, after) = rest.split_at_checked(count(&header[10]))?;
                        Some((header, nodes, after))
                    })
            else {
                refuse!("it is cut short");
            };
            let [south, north, east, west, up, across] = [4, 5, 6, 7, 8, 9]
                .map(|own| f64::from_le_bytes(field(&header[own], 8, is_big_endian)));
            let counts =
                [(north - south) / up, (west - east) / across].map(|own| (own + 1.5) as usize);
            if counts.iter().any(|own| *own < 2)
                || counts[0].checked_mul(counts[1]) != Some(nodes.len())
            {
                refuse!("its extent does not go with its count of nodes");
            }
            let shifts = |node| [0, 4].map(|at| f32::from_le_bytes(field(node, at, is_big_endian)));
            parts.push(Part {
                corner: [south * SECOND, east * SECOND],
                spacing: [up * SECOND, across * SECOND],
                counts,
                nodes: nodes.iter().map(shifts).collect(),
            });
            rest = after;
        }
        parts.sort_by(|a, b| {
            (a.spacing[0] * a.spacing[1]).total_cmp(&(b.spacing[0] * b.spacing[1]))
        });
        Ok(Self(parts))
    }

    /// `None` outside the grid. The way back is found by iteration.
    pub fn shift(&self, [lon, lat]: [f64; 2], is_reversed: bool) -> Option<[f64; 2]> {
        let at = |lon, lat| self.0.iter().find_map(|own| own.offset(lon, lat));
        let [mut east, mut north] = at(lon, lat)?;
        if !is_reversed {
            return Some([lon + east, lat + north]);
        }
        for _ in 0..3 {
            [east, north] = at(lon - east, lat - north).unwrap_or([east, north]);
        }
        Some([lon - east, lat - north])
    }
}

/// In little-endian order.
fn field<const N: usize>(record: &[u8; RECORD_BYTES], at: usize, is_big_endian: bool) -> [u8; N] {
    std::array::from_fn(|own| record[at + if is_big_endian { N - 1 - own } else { own }])
}

impl Part {
    /// East and north, in radians, between the four nodes around a place.
    fn offset(&self, lon: f64, lat: f64) -> Option<[f64; 2]> {
        const MARGIN: f64 = 1e-11;
        let west = (MARGIN - lon - self.corner[1]).rem_euclid(TAU) - MARGIN;
        let [row, column] = [(0, lat - self.corner[0]), (1, west)].map(|(axis, distance)| {
            let (spacing, last) = (self.spacing[axis], self.counts[axis] - 1);
            let cell = ((distance / spacing) as usize).min(last - 1);
            let is_inside = (-MARGIN..=last as f64 * spacing + MARGIN).contains(&distance);
            is_inside.then_some((cell, distance / spacing - cell as f64))
        });
        let ((row, up), (column, across)) = (row?, column?);
        let [north, west] = [0, 1].map(|axis| {
            let node = |row: usize, column: usize| {
                f64::from(self.nodes[row * self.counts[1] + column][axis])
            };
            let in_row = |row| node(row, column) * (1.0 - across) + node(row, column + 1) * across;
            (in_row(row) * (1.0 - up) + in_row(row + 1) * up) * SECOND
        });
        Some([-west, north])
    }
}
