//! Cells of Uber's [H3 grid](https://h3geo.org/), on the `h3o` crate.

mod chips;
mod cover;
mod dissolve;
mod network;
mod outline;

use std::fmt;
use std::str::FromStr;

use h3o::{CellIndex, LatLng, Resolution};

use crate::limits::{check_lon_lat, check_result_size};
use crate::{Error, Result, Shape, Xy, refuse};

pub use chips::{Chip, chips, cores};
pub use cover::{Edges, cover, fill};
pub use dissolve::dissolve;
pub use network::{Edge, GridSize, Index, RADIUS_METRES, Vertex, metres_between};

/// A valid cell. As text it is its id in hexadecimal.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Cell(CellIndex);

impl Cell {
    pub fn from_id(id: i64) -> Result<Self> {
        let index = CellIndex::try_from(id.cast_unsigned());
        index
            .map(Self)
            .map_err(|_| Error::new(format!("{id} is not an H3 cell")))
    }

    /// The cell that holds a longitude and latitude.
    pub fn at(point: Xy, resolution: i64) -> Result<Self> {
        Ok(Self(lat_lng(point)?.to_cell(checked(resolution)?)))
    }

    pub fn id(self) -> i64 {
        u64::from(self.0).cast_signed()
    }

    pub fn resolution(self) -> i32 {
        u8::from(self.0.resolution()).into()
    }

    pub fn centre(self) -> Xy {
        degrees(self.0.into())
    }

    /// A polygon, counter-clockwise, whose edges are great-circle arcs.
    pub fn boundary(self) -> Shape {
        let corners = self.0.boundary();
        let ring = corners.iter().chain(corners.first());
        Shape::Polygon(vec![ring.map(|&corner| degrees(corner).into()).collect()])
    }

    pub fn parent(self, resolution: i64) -> Result<Self> {
        match self.0.parent(checked(resolution)?) {
            Some(parent) => Ok(Self(parent)),
            None => refuse!(
                "a cell of resolution {} has no parent of resolution {resolution}",
                self.resolution()
            ),
        }
    }

    pub fn children(self, resolution: i64) -> Result<Vec<Self>> {
        let finer = checked(resolution)?;
        if finer < self.0.resolution() {
            refuse!(
                "a cell of resolution {} has no children of resolution {finer}",
                self.resolution()
            );
        }
        check_result_size(self.0.children_count(finer) as f64, "cells")?;
        Ok(self.0.children(finer).map(Self).collect())
    }

    /// The cells at most `steps` away, nearest first.
    pub fn disk(self, steps: i64) -> Result<Vec<Self>> {
        let cells: Vec<_> = self.0.grid_disk(checked_steps(steps)?);
        Ok(cells.into_iter().map(Self).collect())
    }

    /// The cells exactly `steps` away.
    pub fn ring(self, steps: i64) -> Result<Vec<Self>> {
        let cells: Vec<_> = self.0.grid_ring(checked_steps(steps)?);
        Ok(cells.into_iter().map(Self).collect())
    }

    /// How many steps away another cell is.
    pub fn distance(self, other: Self) -> Result<i64> {
        match self.0.grid_distance(other.0) {
            Ok(steps) => Ok(steps.into()),
            Err(cause) => refuse!("H3 defines no distance from {self} to {other}: {cause}"),
        }
    }
}

impl FromStr for Cell {
    type Err = Error;

    fn from_str(hex: &str) -> Result<Self> {
        hex.parse()
            .map(Self)
            .map_err(|_| Error::new(format!("'{hex}' is not an H3 cell")))
    }
}

impl fmt::Display for Cell {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

fn checked(resolution: i64) -> Result<Resolution> {
    match u8::try_from(resolution).map(Resolution::try_from) {
        Ok(Ok(resolution)) => Ok(resolution),
        _ => refuse!("the resolution must be from 0 to 15, not {resolution}"),
    }
}

fn checked_steps(steps: i64) -> Result<u32> {
    if steps < 0 {
        refuse!("k must not be negative, but is {steps}");
    }
    check_result_size(3.0 * steps as f64 * (steps as f64 + 1.0) + 1.0, "cells")?;
    Ok(steps as u32)
}

fn lat_lng(point: Xy) -> Result<LatLng> {
    check_lon_lat(point)?;
    LatLng::new(point.y, point.x).map_err(|cause| Error::new(cause.to_string()))
}

fn degrees(point: LatLng) -> Xy {
    Xy {
        x: point.lng(),
        y: point.lat(),
    }
}

#[cfg(test)]
mod tests;
