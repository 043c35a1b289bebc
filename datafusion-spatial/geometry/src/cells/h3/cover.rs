//! The cells of a shape, found by a [flood fill](https://en.wikipedia.org/wiki/Flood_fill) from its
//! vertices over the cells that it meets.

use std::collections::HashSet;

use h3o::{CellIndex, Resolution};

use super::{Cell, checked, lat_lng, outline};
use crate::algorithm::measure;
use crate::cancel::checkpoint;
use crate::geography::{self, PreparedGeography, Surface};
use crate::limits::check_result_size;
use crate::{Location, Prepared, Result, Role, Wkb, Xy};

/// How the vertices of a shape are joined.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Edges {
    /// By straight lines in longitude and latitude.
    Planar,
    Spherical,
}

/// The cells that hold any point of a shape, in order of id.
pub fn cover(wkb: Wkb, edges: Edges, resolution: i64) -> Result<Vec<Cell>> {
    let survey = Survey::new(wkb, edges, checked(resolution)?)?;
    let mut cells = survey.spread(|_| true)?;
    cells.extend(survey.points.into_iter().map(Cell));
    Ok(in_order(cells))
}

/// The cells whose centre lies in a polygon, in order of id.
pub fn fill(wkb: Wkb, edges: Edges, resolution: i64) -> Result<Vec<Cell>> {
    let survey = Survey::new(wkb, edges, checked(resolution)?)?;
    survey.spread(|holds_centre| holds_centre).map(in_order)
}

fn in_order(mut cells: Vec<Cell>) -> Vec<Cell> {
    cells.sort_unstable_by_key(|cell| cell.id());
    cells.dedup();
    cells
}

struct Survey {
    region: Region,
    points: Vec<CellIndex>,
    /// A cell of each line and ring.
    seeds: HashSet<CellIndex>,
}

impl Survey {
    fn new(wkb: Wkb, edges: Edges, resolution: Resolution) -> Result<Self> {
        let mut paths = Vec::new();
        wkb.for_each_path(|role, path| paths.push((role, path)))?;
        let (mut points, mut seeds) = (Vec::new(), HashSet::new());
        let mut length = 0.0;
        for (role, path) in paths {
            let mut last = path.coord(0).xy();
            let cell = lat_lng(last)?.to_cell(resolution);
            if role == Role::Point {
                points.push(cell);
            } else {
                seeds.insert(cell);
            }
            for next in path.xys().skip(1) {
                let arc = lat_lng(last)?.distance_rads(lat_lng(next)?);
                length += match edges {
                    Edges::Planar => (next.x - last.x).hypot(next.y - last.y).to_radians(),
                    Edges::Spherical => arc,
                };
                last = next;
            }
        }
        let (region, filled) = match edges {
            Edges::Planar => {
                let shape = Prepared::from_wkb(wkb)?;
                let bounds = shape.bounds();
                let widest = bounds.min.y.max(-bounds.max.y).clamp(0.0, 90.0);
                let area =
                    measure::area(wkb)?.to_radians().to_radians() * widest.to_radians().cos();
                (Region::Planar(shape), area / resolution.area_rads2())
            }
            Edges::Spherical => (
                Region::Spherical(PreparedGeography::from_wkb(wkb)?),
                geography::area(wkb, Surface::Sphere)? / resolution.area_m2(),
            ),
        };
        check_result_size(filled + length / resolution.edge_length_rads(), "cells")?;
        Ok(Self {
            region,
            points,
            seeds,
        })
    }

    /// The cells that the lines and polygons meet. `keeps` is told whether they hold the centre.
    fn spread(&self, keeps: impl Fn(bool) -> bool) -> Result<Vec<Cell>> {
        let mut seen = self.seeds.clone();
        let mut pending = Vec::from_iter(self.seeds.iter().copied());
        let (mut cells, mut met) = (Vec::new(), 0.0);
        while let Some(cell) = pending.pop() {
            checkpoint();
            let holds_centre = self.region.holds(Cell(cell).centre());
            if holds_centre || self.seeds.contains(&cell) || self.region.meets(cell)? {
                // The estimate misses the area of a ring that crosses itself.
                met += 1.0;
                check_result_size(met, "cells")?;
                cells.extend(keeps(holds_centre).then_some(Cell(cell)));
                let around: Vec<_> = cell.grid_disk(1);
                pending.extend(around.into_iter().filter(|&next| seen.insert(next)));
            }
        }
        Ok(cells)
    }
}

enum Region {
    Planar(Prepared),
    Spherical(PreparedGeography),
}

impl Region {
    fn holds(&self, point: Xy) -> bool {
        match self {
            Self::Planar(shape) => shape.locate(point) != Location::Exterior,
            Self::Spherical(shape) => {
                geography::intersects(shape, &PreparedGeography::from_point(point))
            }
        }
    }

    fn meets(&self, cell: CellIndex) -> Result<bool> {
        match self {
            Self::Planar(shape) => outline::meets(shape, cell),
            Self::Spherical(shape) => {
                let cell = PreparedGeography::from_shape(&Cell(cell).boundary())?;
                Ok(geography::intersects(shape, &cell))
            }
        }
    }
}
