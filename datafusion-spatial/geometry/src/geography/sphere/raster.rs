//! Locating many points in one area, through a raster of longitudes and latitudes over it.
//!
//! Each cell lists the edges that may meet it. All of a cell that lists none is in one location. In
//! another, a point is where the cell's centre is, unless the arc between the two crosses an odd
//! number of those edges. This is the grid method of Haines,
//! [Point in polygon strategies](https://erich.realtimerendering.com/ptinpoly/).
//!
//! The raster gives no answer wherever rounding could matter, so it never changes one.

use std::sync::OnceLock;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU8, AtomicUsize};

use super::edge::{Edge, TOUCHING};
use super::prepared::Body;
use super::vector::Vector;
use crate::cancel::checkpoint;
use crate::{Location, Rect, Xy};

/// With fewer edges, the tree of balls is quick enough. With more, positions outgrow their type.
const EDGE_COUNTS: std::ops::Range<usize> = 16..1 << 26;
const CELLS_PER_EDGE: usize = 4;
const MAX_ENTRIES_PER_CELL: usize = 2;
/// A cell with more edges than this is left to the tree of balls.
const MAX_EDGES_IN_CELL: usize = 64;

/// Clear of the poles and the antimeridian, where near places have far coordinates.
const DOMAIN: Rect = Rect::new(-179.9, -89.0, 179.9, 89.0);
/// The most degrees of longitude that an edge or a cell spans.
const MAX_SPAN: f64 = 45.0;
/// In degrees. Anywhere in the domain it is far more than [`TOUCHING`].
const MARGIN: f64 = 1e-9;
/// A place this far from a great circle is surely on its side of it.
const CLEAR: f64 = 100.0 * TOUCHING;

// What is known of a cell. It is learned when the first point falls there.
const UNKNOWN: u8 = 0;
const CENTRE_OUTSIDE: u8 = 1;
const CENTRE_INSIDE: u8 = 2;
const NO_ANSWER: u8 = 3;

/// A raster that is made once enough points have paid for it.
#[derive(Debug, Default)]
pub(super) struct LazyRaster {
    points: AtomicUsize,
    raster: OnceLock<Option<Box<Raster>>>,
}

#[derive(Debug)]
struct Raster {
    bounds: Rect,
    /// Cells to the degree.
    scale: Xy,
    /// The sine and cosine of the middle of each column, and of each row.
    columns: Vec<(f64, f64)>,
    rows: Vec<(f64, f64)>,
    /// Where the edges of each cell start in `edges`, and where the last end.
    starts: Vec<u32>,
    edges: Vec<u32>,
    known: Vec<AtomicU8>,
}

impl LazyRaster {
    /// The most bytes that it takes on the heap.
    pub fn memory_size(body: &Body) -> usize {
        let per_cell = size_of::<u32>() * (1 + MAX_ENTRIES_PER_CELL) + 2;
        let bytes = size_of::<Raster>() + body.edges.len() * CELLS_PER_EDGE * per_cell;
        usize::from(suits(body)) * bytes
    }

    /// For a point with coordinates in range.
    #[inline]
    pub fn locate(&self, body: &Body, point: Xy) -> Option<Location> {
        if let Some(raster) = self.raster.get() {
            return raster.as_ref()?.locate(body, point);
        }
        if suits(body) && self.points.fetch_add(1, Relaxed) == 16 + body.edges.len() / 8 {
            self.raster
                .get_or_init(|| Raster::new(&body.edges).map(Box::new));
        }
        None
    }
}

fn suits(body: &Body) -> bool {
    body.has_area && EDGE_COUNTS.contains(&body.edges.len())
}

/// Twice the degrees by which an arc over `span` degrees of longitude, at most [`MAX_SPAN`], can
/// leave the latitudes of its ends.
fn bulge(span: f64) -> f64 {
    span * span.to_radians() / 8.0
}

/// A box around an edge, with `spare` degrees of latitude more on each side.
fn outline(edge: &Edge, spare: f64) -> Rect {
    let Rect { min, max } = Rect::around(edge.ends().map(|end| end.degrees()));
    let margin = Xy {
        x: MARGIN,
        y: MARGIN + spare + bulge(max.x - min.x),
    };
    Rect {
        min: min - margin,
        max: max + margin,
    }
}

impl Raster {
    #[cold]
    fn new(edges: &[Edge]) -> Option<Self> {
        let bounds = edges.iter().try_fold(Rect::EMPTY, |all, edge| {
            let one = outline(edge, 0.0);
            (one.width() <= MAX_SPAN && DOMAIN.covers(&one)).then(|| all.union(&one))
        })?;
        let cells = edges.len() * CELLS_PER_EDGE;
        let columns = (cells as f64 * bounds.width() / bounds.height()).sqrt() as usize;
        let columns = columns.clamp((360.0 / MAX_SPAN) as usize, cells / 8);
        let rows = cells / columns;
        let scale = Xy::from([
            columns as f64 / bounds.width(),
            rows as f64 / bounds.height(),
        ]);
        let middles = |count: usize, start: f64, scale: f64| {
            let middle = move |step| (start + (step as f64 + 0.5) / scale).to_radians().sin_cos();
            (0..count).map(middle).collect()
        };
        let mut raster = Self {
            bounds,
            scale,
            columns: middles(columns, bounds.min.x, scale.x),
            rows: middles(rows, bounds.min.y, scale.y),
            starts: Vec::new(),
            edges: Vec::new(),
            known: (0..columns * rows).map(|_| UNKNOWN.into()).collect(),
        };
        let mut entries = Vec::new();
        for (position, edge) in (0..).zip(edges) {
            checkpoint();
            // The arc from a cell's centre to a point in it may bulge out of the cell.
            let Rect { min, max } = outline(edge, bulge(1.0 / scale.x));
            let ((west, south), (east, north)) = (raster.place(min), raster.place(max));
            for row in south..=north {
                entries.extend((west..=east).map(|at| ((row * columns + at) as u32, position)));
            }
            if entries.len() > cells * MAX_ENTRIES_PER_CELL {
                return None;
            }
        }
        raster.starts = vec![0; columns * rows + 1];
        for &(cell, _) in &entries {
            raster.starts[cell as usize] += 1;
        }
        for cell in 0..columns * rows {
            raster.starts[cell + 1] += raster.starts[cell];
        }
        raster.edges = vec![0; entries.len()];
        for (cell, position) in entries {
            let start = &mut raster.starts[cell as usize];
            *start -= 1;
            raster.edges[*start as usize] = position;
        }
        Some(raster)
    }

    /// The column and row of the nearest cell.
    #[inline]
    fn place(&self, point: Xy) -> (usize, usize) {
        let offset = point - self.bounds.min;
        let column = ((offset.x * self.scale.x) as u32 as usize).min(self.columns.len() - 1);
        let row = ((offset.y * self.scale.y) as u32 as usize).min(self.rows.len() - 1);
        (column, row)
    }

    #[inline]
    fn edges_in(&self, cell: usize) -> &[u32] {
        &self.edges[self.starts[cell] as usize..self.starts[cell + 1] as usize]
    }

    #[inline]
    fn centre(&self, (column, row): (usize, usize)) -> Vector {
        let ((sin_lon, cos_lon), (sin_lat, cos_lat)) = (self.columns[column], self.rows[row]);
        Vector([cos_lat * cos_lon, cos_lat * sin_lon, sin_lat])
    }

    #[inline]
    fn locate(&self, body: &Body, point: Xy) -> Option<Location> {
        let (column, row) = (self.bounds.covers_point(point)).then(|| self.place(point))?;
        let cell = row * self.columns.len() + column;
        let known = match self.known[cell].load(Relaxed) {
            UNKNOWN => self.learn(body, column, row),
            known => known,
        };
        let mut is_inside = (known != NO_ANSWER).then_some(known == CENTRE_INSIDE)?;
        let edges = self.edges_in(cell);
        if !edges.is_empty() {
            let (centre, point) = (self.centre((column, row)), Vector::from_degrees(point));
            for &edge in edges {
                is_inside ^= crosses(&body.edges[edge as usize], centre, point)?;
            }
        }
        Some(match is_inside {
            true => Location::Interior,
            false => Location::Exterior,
        })
    }

    /// Threads that learn one cell at the same time come to the same result.
    #[cold]
    fn learn(&self, body: &Body, column: usize, row: usize) -> u8 {
        let first = row * self.columns.len();
        let (edges, centre) = (self.edges_in(first + column), self.centre((column, row)));
        let mut paths = edges.iter().map(|&edge| body.path_of(edge as usize));
        let polygon = paths.clone().next().map(|path| path.polygon);
        let is_plain = edges.len() <= MAX_EDGES_IN_CELL
            && paths.all(|path| path.role.is_ring() && Some(path.polygon) == polygon);
        // Crossing a polygon's edge does not lead out of another that covers the cell.
        let is_covered = |own| {
            let has_others = body.paths[0].polygon != body.paths[body.paths.len() - 1].polygon;
            has_others && body.is_inside_polygon(centre, &[own])
        };
        let known = match is_plain.then(|| body.locate(centre)) {
            Some(Location::Exterior) => CENTRE_OUTSIDE,
            Some(Location::Interior) if !polygon.is_some_and(is_covered) => CENTRE_INSIDE,
            _ => NO_ANSWER,
        };
        self.known[first + column].store(known, Relaxed);
        if edges.is_empty() {
            let is_clear = |column: &usize| self.edges_in(first + column).is_empty();
            let west = (0..column).rev().take_while(is_clear);
            for column in west.chain((column..self.columns.len()).take_while(is_clear)) {
                self.known[first + column].store(known, Relaxed);
            }
        }
        known
    }
}

/// Whether the arc between two places near `edge` crosses it, if that is beyond doubt.
#[inline]
fn crosses(edge: &Edge, from: Vector, to: Vector) -> Option<bool> {
    let parts = |normal: Vector, a: Vector, b: Vector| {
        let (a, b) = (normal.dot(a), normal.dot(b));
        (a.abs() > CLEAR && b.abs() > CLEAR).then_some((a > 0.0) != (b > 0.0))
    };
    Some(parts(edge.normal, from, to)? && parts(from.normal_towards(to)?, edge.from, edge.to)?)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::geography::PreparedGeography;
    use crate::{Coord, Shape};

    #[test]
    fn the_raster_changes_no_location() {
        let (mut rng, mut answers) = (fastrand::Rng::with_seed(1), 0);
        let places = [
            (-74.0, 40.7, 0.01),
            (10.0, 70.0, 15.0),
            (0.0, 0.0, 60.0),
            (170.0, -80.0, 4.0),
        ];
        for (x, y, size) in places.repeat(4) {
            let mut ring = |east: f64, radius: f64| {
                let corner = |corner: u8| {
                    let (sin, cos) = (f64::from(corner) * 9.0).to_radians().sin_cos();
                    let reach = radius * size * (0.7 + 0.3 * rng.f64());
                    // Rounding gives edges along meridians and parallels.
                    let snap = |offset: f64| (offset / size * 32.0).round() * size / 32.0;
                    Coord::new(x + snap(east * size + reach * cos), y + snap(reach * sin))
                };
                (0..40).map(corner).collect::<Vec<_>>()
            };
            let (shell, hole, overlapping) = (ring(0.0, 1.0), ring(0.0, 0.3), ring(0.8, 0.5));
            let line = ring(-0.9, 0.3)[..9].to_vec();
            let vertices = [&shell[..], &hole, &overlapping, &line].concat();
            let shape = PreparedGeography::from_shape(&Shape::Collection(vec![
                Shape::Polygon(vec![shell, hole]),
                Shape::Polygon(vec![overlapping]),
                Shape::LineString(line),
            ]));
            let shape = shape.unwrap();
            let body = shape.body().unwrap();
            for _ in 0..1500 {
                let at = rng.usize(1..vertices.len());
                let (from, to) = (vertices[at - 1].xy(), vertices[at].xy());
                let blur = Xy::from([rng.f64() - 0.5, rng.f64() - 0.5]) * size;
                let point = from
                    + (to - from) * [0.0, 0.5, rng.f64()][rng.usize(..3)]
                    + blur * [0.0, 1e-12, 1e-3, 0.1, 0.5, 0.5][rng.usize(..6)];
                let expected = body.locate(Vector::from_degrees(point));
                assert_eq!(shape.locate(point), expected, "{point:?}");
                answers += usize::from(body.raster.locate(body, point).is_some());
            }
        }
        assert!(answers > 16 * 1500 / 3, "{answers}");
    }
}
