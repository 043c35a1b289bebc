//! Places on a line by a fraction of its length on the globe. Z and M are interpolated.

use crate::algorithm::linear;
use crate::geography::geodesic::Ruler;
use crate::geography::measure::course::Course;
use crate::geography::sphere::edge::{Edge, Place};
use crate::geography::sphere::wrap::{is_finite, wrap_vertex};
use crate::geography::{Surface, wrap_coordinates};
use crate::{Coord, Dims, Geometry, Result, Shape, Xy, refuse};

/// [`linear::interpolate_points`] along geodesics. `None` for an empty line, as in PostGIS.
pub fn interpolate_points(
    line: Geometry,
    fraction: f64,
    repeat: bool,
    surface: Surface,
) -> Result<Option<Geometry>> {
    let route = Route::new(line, surface)?;
    let points = linear::interpolate_points(&route.unrolled, fraction, repeat)?;
    Ok((!route.vertices.is_empty()).then(|| route.roll_up(points)))
}

/// [`linear::substring`] along geodesics, on the spheroid.
pub fn substring(line: Geometry, from: f64, to: f64) -> Result<Option<Geometry>> {
    let route = Route::new(line, Surface::Spheroid)?;
    Ok(linear::substring(&route.unrolled, from, to)?.map(|piece| route.roll_up(piece)))
}

/// The fraction at which a LINESTRING comes nearest to `point`. `None` if either is empty.
pub fn locate_point(line: Geometry, point: Option<Xy>, surface: Surface) -> Result<Option<f64>> {
    let route = Route::new(line, surface)?;
    let Some(point) = point.filter(|&point| is_finite(point)) else {
        return Ok(None);
    };
    let place = Place::vertex(wrap_vertex(point)?);
    let (mut least, mut nearest, mut walked) = (f64::INFINITY, None, 0.0);
    let units = Vec::from_iter(
        route
            .vertices
            .iter()
            .map(|own| Place::vertex(own.xy()).unit),
    );
    let chords = Vec::from_iter(units.iter().map(|own| own.chord_to(place.unit)));
    let reach = chords.iter().copied().fold(f64::INFINITY, f64::min) + 1e-9;
    let edges = route.vertices.array_windows().zip(&route.lengths);
    for (index, ([from, to], metres)) in edges.enumerate() {
        // No place on an arc is farther from its start than its end is.
        let span = units[index].chord_to(units[index + 1]);
        if chords[index] - span <= reach {
            let gap = Edge::between(from.xy(), to.xy())?.gap_from(place);
            if gap.chord < least {
                (least, nearest) = (gap.chord, Some((from.xy(), gap.ends[1], walked)));
            }
        }
        walked += metres;
    }
    Ok(nearest.map(|(from, foot, before)| {
        let along = before + Ruler::new(surface).length(from, foot.degrees());
        if walked > 0.0 {
            (along / walked).min(1.0)
        } else {
            0.0
        }
    }))
}

struct Route {
    dims: Dims,
    vertices: Vec<Coord>,
    /// Of the edges, in metres.
    lengths: Vec<f64>,
    surface: Surface,
    /// The line laid straight: x is the metres from the start, and M the number of the vertex.
    unrolled: Geometry,
}

impl Route {
    fn new(mut line: Geometry, surface: Surface) -> Result<Self> {
        wrap_coordinates(&mut line.shape)?;
        let Shape::LineString(vertices) = line.shape else {
            let name = line.shape.geometry_type().name();
            refuse!("expected a LINESTRING, but got a {name}");
        };
        let mut ruler = Ruler::new(surface);
        let lengths: Vec<_> = vertices
            .array_windows()
            .map(|[from, to]| ruler.length(from.xy(), to.xy()))
            .collect();
        let mut unrolled = vec![Coord::default(); vertices.len()];
        for (edge, metres) in lengths.iter().enumerate() {
            unrolled[edge + 1].x = unrolled[edge].x + metres;
            unrolled[edge + 1].m = (edge + 1) as f64;
        }
        Ok(Self {
            dims: line.dims,
            vertices,
            lengths,
            surface,
            unrolled: Geometry::new(Dims::XYM, Shape::LineString(unrolled)),
        })
    }

    fn roll_up(&self, mut piece: Geometry) -> Geometry {
        piece.shape.for_each_coord_mut(&mut |place| {
            let (edge, fraction) = (place.m as usize, place.m.fract());
            *place = self.vertices[edge];
            if fraction > 0.0 {
                let next = self.vertices[edge + 1];
                let mut course = Course::between(place.xy(), next.xy(), self.surface);
                course.metres *= fraction;
                let end = course.follow(place.xy(), self.surface);
                *place = place.towards(next, fraction);
                (place.x, place.y) = end.x_y();
            }
        });
        Geometry::new(self.dims, piece.shape)
    }
}
