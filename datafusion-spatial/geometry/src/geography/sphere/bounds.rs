//! Boxes of longitude and latitude that surely hold a geography.

use super::edge::{Edge, encloses};
use super::vector::Vector;
use super::wrap::wrap_point;
use crate::geography::{PreparedGeography, Surface};
use crate::{Rect, Result, Role, Wkb, Xy};

/// Metres added to every box, for rounding and for shapes that only just touch.
const MARGIN: f64 = 1e-3;

/// A range of longitudes and latitudes, which may span the antimeridian.
///
/// If two shapes are within some distance on either [`Surface`], then the [`Self::rects`] of one,
/// widened by it, meet those of the other. If the other is a point, they hold its wrapped
/// coordinates, however it spells a pole or the antimeridian.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Bounds(
    /// Longitudes run on past ±180 where they span the antimeridian.
    Rect,
);

/// The bounds of a value, with its arcs' bulges and the poles that it encloses.
pub fn bounds(wkb: Wkb) -> Result<Bounds> {
    Ok(PreparedGeography::from_wkb(wkb)?.bounds())
}

impl Bounds {
    pub const EMPTY: Self = Self(Rect::EMPTY);

    /// Holds everything within `metres` of `point`, for the price of one cosine.
    #[inline]
    pub fn around_point(point: Xy, metres: f64) -> Self {
        Self(Rect::around([wrap_point(point)])).widened(metres)
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Holds everything within `metres` of these bounds. A negative distance or NaN counts as 0.
    #[inline]
    #[must_use]
    pub fn widened(&self, metres: f64) -> Self {
        if self.is_empty() {
            return Self::EMPTY;
        }
        let Rect { min, max } = self.0;
        let reach = ((metres.max(0.0) + MARGIN) / Surface::Spheroid.radii().0).to_degrees();
        let (south, north) = ((min.y - reach).max(-90.0), (max.y + reach).min(90.0));
        // No path of that length leaves these latitudes, or meets a shorter parallel.
        let sideways = reach / north.max(-south).to_radians().cos();
        let (west, east) = (min.x - sideways, max.x + sideways);
        Self(if east - west < 360.0 {
            Rect::new(west, south, east, north)
        } else {
            Rect::new(-180.0, south, 180.0, north)
        })
    }

    /// No box if empty, two that do not meet if split at the antimeridian, and otherwise one.
    #[inline]
    pub fn rects(&self) -> impl Iterator<Item = Rect> + use<> {
        let Rect { min, max } = self.0;
        let boxes = if min.x < -180.0 {
            [(-180.0, max.x), (min.x + 360.0, 180.0)]
        } else if max.x > 180.0 {
            [(-180.0, max.x - 360.0), (min.x, 180.0)]
        } else {
            [(min.x, max.x), (f64::INFINITY, f64::NEG_INFINITY)]
        };
        boxes
            .into_iter()
            .map(move |(west, east)| Rect::new(west, min.y, east, max.y))
            .filter(|rect| !rect.is_empty())
    }
}

impl PreparedGeography {
    /// See [`bounds`]. Each call reads all the edges.
    pub fn bounds(&self) -> Bounds {
        let Some(body) = self.body() else {
            return self
                .as_point()
                .map_or(Bounds::EMPTY, |point| Bounds::around_point(point, 0.0));
        };
        // The same edges on a map cut at the antimeridian, and on one cut at Greenwich.
        let (mut usual, mut pacific) = (Rect::EMPTY, Rect::EMPTY);
        for edge in &body.edges {
            let [from, to] = edge.ends().map(|end| end.degrees());
            let (south, north) = latitudes(edge, from.y.min(to.y), from.y.max(to.y));
            let on_map = |from: f64, to: f64, west: f64| {
                if (from - to).abs() < 180.0 {
                    Rect::new(from.min(to), south, from.max(to), north)
                } else {
                    Rect::new(west, south, west + 360.0, north)
                }
            };
            usual = usual.union(&on_map(from.x, to.x, -180.0));
            pacific = pacific.union(&on_map(
                from.x.rem_euclid(360.0),
                to.x.rem_euclid(360.0),
                0.0,
            ));
        }
        // A shape in one hemisphere is as wide on both maps, but for rounding.
        let spans_antimeridian = pacific.min.x <= 180.0 && pacific.max.x >= 180.0;
        let mut rect = if spans_antimeridian && pacific.width() < usual.width() {
            pacific
        } else {
            usual
        };
        for shell in body.paths.iter().filter(|path| path.role == Role::Shell) {
            for side in [-1.0, 1.0] {
                if encloses(&body.edges[shell.edges.clone()], Vector::NORTH_POLE * side) {
                    // Widening gives all longitudes to a box that reaches a pole.
                    rect.add(Xy {
                        x: rect.min.x,
                        y: 90.0 * side,
                    });
                }
            }
        }
        Bounds(rect).widened(0.0)
    }
}

/// Extends the latitudes of an edge's ends to where it turns from north to south, or back.
fn latitudes(edge: &Edge, south: f64, north: f64) -> (f64, f64) {
    let [climb_at_start, climb_at_end] =
        [edge.from, edge.to].map(|end| edge.normal.cross(end).0[2]);
    let apex = || 90.0 - edge.normal.to_degrees().y.abs();
    if climb_at_start > 0.0 && climb_at_end < 0.0 {
        (south, north.max(apex()))
    } else if climb_at_start < 0.0 && climb_at_end > 0.0 {
        (south.min(-apex()), north)
    } else {
        (south, north)
    }
}
