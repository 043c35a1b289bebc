//! What statistics say about where some values lie.

use crate::Rect;

/// Stored bounds are often 32-bit floats, and not every writer rounds them outward.
const RELATIVE_SLACK: f64 = 4.0 * f32::EPSILON as f64;

/// A stored box around the vertices of some values, such as those of a file or a page.
///
/// It is read so as to hold the values whichever way its writer rounded, and whether or not it
/// allowed for arcs. A box whose x runs backward spans the antimeridian.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Extent {
    rect: Rect,
    only_points: bool,
}

impl Extent {
    /// The values may be anywhere.
    pub const UNKNOWN: Self = Self {
        rect: Rect::new(-f64::INFINITY, -f64::INFINITY, f64::INFINITY, f64::INFINITY),
        only_points: false,
    };

    /// Every value is NULL or empty.
    pub const NOTHING: Self = Self {
        rect: Rect::EMPTY,
        only_points: false,
    };

    /// From xmin, ymin, xmax and ymax. An axis with a bound that is not finite is unknown.
    ///
    /// `only_points` promises that each value is a single point, so that none has edges.
    #[inline]
    pub fn new([xmin, ymin, xmax, ymax]: [f64; 4], only_points: bool) -> Self {
        let mut rect = Self::UNKNOWN.rect;
        let spans_antimeridian = -180.0 <= xmax && xmin <= 180.0;
        if xmin.is_finite() && xmax.is_finite() && (xmin <= xmax || spans_antimeridian) {
            (rect.min.x, rect.max.x) = (xmin, xmax);
        }
        if ymin.is_finite() && ymax.is_finite() && ymin <= ymax {
            (rect.min.y, rect.max.y) = (ymin, ymax);
        }
        Self { rect, only_points }
    }

    pub fn is_unknown(&self) -> bool {
        self.rect == Self::UNKNOWN.rect
    }

    /// The box as it is stored. One across the antimeridian gets all longitudes.
    pub fn rect(&self) -> Rect {
        let mut rect = self.rect;
        if self.is_wrapped() && rect.min.y <= rect.max.y {
            (rect.min.x, rect.max.x) = (Rect::WORLD.min.x, Rect::WORLD.max.x);
        }
        rect
    }

    /// Boxes, either of which may be empty, that hold the values if their edges are straight.
    #[inline]
    pub(super) fn on_plane(&self) -> [Rect; 2] {
        let Some((west, south, east, north)) = self.loosened() else {
            return [Rect::EMPTY; 2];
        };
        let between = |west, east| Rect::new(west, south, east, north);
        match (self.is_wrapped(), self.only_points) {
            (false, _) => [between(west, east), Rect::EMPTY],
            (true, true) => [between(west, f64::INFINITY), between(-f64::INFINITY, east)],
            // On a plane, an edge from one half to the other crosses all that is between them.
            (true, false) => [between(-f64::INFINITY, f64::INFINITY), Rect::EMPTY],
        }
    }

    /// Boxes that hold the values if their edges are arcs, and their coordinates wrap into range.
    pub(super) fn on_globe(&self) -> [Rect; 2] {
        let Some((west, south, east, north)) = self.loosened() else {
            return [Rect::EMPTY; 2];
        };
        let width = east - west + if self.is_wrapped() { 360.0 } else { 0.0 };
        // A latitude past a pole is reflected.
        let (mut south, mut north) = (
            south.min(180.0 - north).max(-90.0),
            north.max(-180.0 - south).min(90.0),
        );
        if !self.only_points {
            // Arcs may then go round the other way, and a ring may enclose a pole.
            if width >= 180.0 {
                return [Rect::WORLD, Rect::EMPTY];
            }
            // No arc between the vertices bulges more than the one between two corners.
            let squeeze = (width / 2.0).to_radians().cos();
            let apex = |latitude: f64| (latitude.to_radians().tan() / squeeze).atan().to_degrees();
            (south, north) = (south.min(apex(south)), north.max(apex(north)));
        }
        let between = |west, east| Rect::new(west, south, east, north);
        if width >= 360.0 {
            return [between(-180.0, 180.0), Rect::EMPTY];
        }
        let west = (west + 180.0).rem_euclid(360.0) - 180.0;
        let east = west + width;
        [between(west, east), between(-180.0, east - 360.0)]
    }

    #[inline]
    fn is_wrapped(&self) -> bool {
        self.rect.min.x > self.rect.max.x
    }

    /// West, south, east and north, each moved outward, or `None` if there are no values.
    #[inline]
    fn loosened(&self) -> Option<(f64, f64, f64, f64)> {
        let Rect { min, max } = self.rect;
        let slack = |bound: f64| bound.abs() * RELATIVE_SLACK + f64::from(f32::MIN_POSITIVE);
        (min.y <= max.y).then(|| {
            (
                min.x - slack(min.x),
                min.y - slack(min.y),
                max.x + slack(max.x),
                max.y + slack(max.y),
            )
        })
    }
}
