//! The rest of [H3's API](https://h3geo.org/docs/api/indexing): edges, vertices, paths and sizes.
//!
//! `None` is where H3 has no answer.

use std::fmt;

use h3o::{CellIndex, CoordIJ, DirectedEdgeIndex, LatLng, LocalIJ, VertexIndex};

use super::{Cell, checked, checked_steps, degrees};
use crate::limits::check_result_size;
use crate::{Result, Shape, Xy};

/// A cell, an edge or a vertex. As text it is its id in hexadecimal.
pub trait Index: Copy + fmt::Display + 'static {
    fn with_id(id: i64) -> Option<Self>;

    fn to_id(self) -> i64;
}

/// The side of a cell, from that cell to its neighbour.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Edge(DirectedEdgeIndex);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Vertex(VertexIndex);

macro_rules! indexes {
    ($($name:ident)+) => {$(
        impl Index for $name {
            fn with_id(id: i64) -> Option<Self> {
                id.cast_unsigned().try_into().ok().map(Self)
            }

            fn to_id(self) -> i64 {
                u64::from(self.0).cast_signed()
            }
        }
    )+};
}

indexes!(Cell Edge Vertex);

impl Cell {
    /// As [`Self::at`], but any finite angle is wrapped onto the globe.
    pub fn around(point: Xy, resolution: i64) -> Option<Self> {
        let point = LatLng::new(point.y, point.x).ok()?;
        Some(Self(point.to_cell(checked(resolution).ok()?)))
    }

    pub fn pentagons(resolution: i64) -> Option<Vec<Self>> {
        Some(checked(resolution).ok()?.pentagons().map(Self).collect())
    }

    pub fn base_cell(self) -> i32 {
        u8::from(self.0.base_cell()).into()
    }

    pub fn is_pentagon(self) -> bool {
        self.0.is_pentagon()
    }

    pub fn faces(self) -> Vec<i64> {
        let faces = self.0.icosahedron_faces();
        faces.iter().map(|face| u8::from(face).into()).collect()
    }

    pub fn square_metres(self) -> f64 {
        self.0.area_m2()
    }

    pub fn centre_child(self, resolution: i64) -> Option<Self> {
        self.0.center_child(checked(resolution).ok()?).map(Self)
    }

    pub fn child_count(self, resolution: i64) -> Option<i64> {
        let resolution = self.centre_child(resolution)?.0.resolution();
        self.0.children_count(resolution).try_into().ok()
    }

    /// Its place among the children of its ancestor at a resolution.
    pub fn position(self, resolution: i64) -> Option<i64> {
        self.0
            .child_position(checked(resolution).ok()?)?
            .try_into()
            .ok()
    }

    pub fn child_at(self, position: i64, resolution: i64) -> Option<Self> {
        let resolution = self.centre_child(resolution)?.0.resolution();
        self.0
            .child_at(position.try_into().ok()?, resolution)
            .map(Self)
    }

    /// The fewest cells that stand for these, which must be of one resolution and all differ.
    pub fn compact(cells: Vec<Self>) -> Option<Vec<Self>> {
        let mut cells = cells.into_iter().map(|cell| cell.0).collect();
        CellIndex::compact(&mut cells).ok()?;
        Some(cells.into_iter().map(Self).collect())
    }

    /// The children of all `cells`.
    pub fn uncompact(cells: &[Self], resolution: i64) -> Result<Option<Vec<Self>>> {
        let counts = cells
            .iter()
            .map(|cell| Some(cell.child_count(resolution)? as f64));
        let Some(count) = counts.sum() else {
            return Ok(None);
        };
        check_result_size(count, "cells")?;
        let children = cells.iter().map(|cell| cell.children(resolution));
        Ok(Some(children.collect::<Result<Vec<_>>>()?.concat()))
    }

    /// The cells at each distance from 0 to `steps`.
    pub fn rings(self, steps: i64) -> Result<Vec<Vec<Self>>> {
        let steps = checked_steps(steps)?;
        let mut rings = vec![Vec::new(); steps as usize + 1];
        for (cell, distance) in self.0.grid_disk_distances::<Vec<_>>(steps) {
            rings[distance as usize].push(Self(cell));
        }
        Ok(rings)
    }

    /// Whether a pentagon disturbs the cells that are up to `steps` away.
    pub fn is_near_pentagon(self, steps: i64) -> Result<bool> {
        Ok(self
            .0
            .grid_disk_fast(checked_steps(steps)?)
            .any(|cell| cell.is_none()))
    }

    /// As [`Self::ring`], unless the ring itself meets a pentagon.
    pub fn plain_ring(self, steps: i64) -> Result<Option<Vec<Self>>> {
        let ring = self.0.grid_ring_fast(checked_steps(steps)?);
        Ok(ring.map(|cell| cell.map(Self)).collect())
    }

    pub fn path_to(self, other: Self) -> Result<Option<Vec<Self>>> {
        check_result_size(
            self.0.grid_path_cells_size(other.0).unwrap_or(0).into(),
            "cells",
        )?;
        let path = self.0.grid_path_cells(other.0).ok();
        Ok(path.and_then(|path| path.map(|cell| cell.ok().map(Self)).collect()))
    }

    pub fn local_ij(self, origin: Self) -> Option<[i64; 2]> {
        let CoordIJ { i, j } = self.0.to_local_ij(origin.0).ok()?.coord;
        Some([i.into(), j.into()])
    }

    pub fn at_local_ij(self, i: i64, j: i64) -> Option<Self> {
        // No cell is this many steps away, and H3's arithmetic would overflow.
        let near = |own: i64| (own.unsigned_abs() < 1 << 26).then_some(own as i32);
        let place = LocalIJ::new(self.0, CoordIJ::new(near(i)?, near(j)?));
        place.try_into().ok().map(Self)
    }

    pub fn edge_to(self, neighbour: Self) -> Option<Edge> {
        let are_neighbours = self.0.is_neighbor_with(neighbour.0).ok()?;
        are_neighbours.then(|| self.0.edge(neighbour.0))?.map(Edge)
    }

    pub fn edges(self) -> Vec<Edge> {
        self.0.edges().map(Edge).collect()
    }

    pub fn vertices(self) -> Vec<Vertex> {
        self.0.vertexes().map(Vertex).collect()
    }
}

impl Edge {
    pub fn origin(self) -> Cell {
        Cell(self.0.origin())
    }

    pub fn destination(self) -> Cell {
        Cell(self.0.destination())
    }

    /// It runs counter-clockwise around the origin.
    pub fn line(self) -> Shape {
        let corners = self.0.boundary();
        Shape::LineString(corners.iter().map(|&own| degrees(own).into()).collect())
    }

    pub fn metres(self) -> f64 {
        self.0.length_m()
    }
}

impl Vertex {
    pub fn position(self) -> Xy {
        degrees(self.0.into())
    }
}

impl fmt::Display for Edge {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl fmt::Display for Vertex {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// The size of the grid at one resolution.
#[derive(Debug, Clone, Copy)]
pub struct GridSize {
    pub cells: i64,
    /// The means of the hexagons.
    pub square_metres: f64,
    pub edge_metres: f64,
}

impl GridSize {
    pub fn at(resolution: i64) -> Option<Self> {
        checked(resolution).ok().map(|own| Self {
            cells: own.cell_count().cast_signed(),
            square_metres: own.area_m2(),
            edge_metres: own.edge_length_m(),
        })
    }
}

/// The radius of the sphere on which H3 measures.
pub const RADIUS_METRES: f64 = h3o::EARTH_RADIUS_KM * 1000.0;

pub fn metres_between(a: Xy, b: Xy) -> Option<f64> {
    let [a, b] = [a, b].map(|own| LatLng::new(own.y, own.x).ok());
    Some(a?.distance_m(b?))
}
