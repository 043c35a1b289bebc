//! The course from one point to another, and where a course leads: the inverse and direct
//! [geodesic problems](https://en.wikipedia.org/wiki/Geodesics_on_an_ellipsoid), solved by
//! `geographiclib_rs`.

use std::f64::consts::{PI, TAU};

use geographiclib_rs::{DirectGeodesic, InverseGeodesic};

use crate::geography::sphere::wrap::{is_finite, wrap_vertex};
use crate::geography::{Surface, are_points_within_distance};
use crate::{Coord, Geometry, Result, Shape, Wkb, Xy, refuse};

/// A stretch of a geodesic.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Course {
    /// At the start, in degrees clockwise from north.
    pub heading: f64,
    pub metres: f64,
}

impl Course {
    pub fn between(from: Xy, to: Xy, surface: Surface) -> Self {
        let (metres, heading, _, _) = surface.geodesic().inverse(from.y, from.x, to.y, to.x);
        Self { heading, metres }
    }

    pub fn follow(self, from: Xy, surface: Surface) -> Xy {
        let geodesic = surface.geodesic();
        let (y, x) = geodesic.direct(from.y, from.x, self.heading, self.metres);
        // The sums turn -0 into 0.
        Xy {
            x: x + 0.0,
            y: y + 0.0,
        }
    }
}

/// Radians clockwise from north, from 0 up to 2π. `None` if the points are at one place.
pub fn azimuth(from: Wkb, to: Wkb) -> Result<Option<f64>> {
    let course = course_between(position(from)?.xy(), position(to)?.xy());
    Ok(course.map(|course| (course.heading.to_radians() + TAU) % TAU))
}

/// The point so many `metres` from `start`, setting out at `azimuth` radians. Z and M are kept.
pub fn project(start: Wkb, metres: f64, azimuth: f64) -> Result<Geometry> {
    let half_turn = PI * Surface::Sphere.radii().0;
    if !(-half_turn..=half_turn).contains(&metres) {
        refuse!(
            "the distance must be at most half way around the globe, {half_turn:.0} m, \
             but is {metres:?}"
        );
    }
    let heading = (azimuth % TAU).to_degrees();
    if heading.is_nan() {
        refuse!("the azimuth must be finite, but is {azimuth}");
    }
    let mut point = position(start)?;
    if metres != 0.0 {
        let end = Course { heading, metres }.follow(point.xy(), Surface::Spheroid);
        (point.x, point.y) = end.x_y();
    }
    let dims = start.header()?.dims;
    Ok(Geometry::new(dims, Shape::Point(Some(point))))
}

/// The point so many `metres` past `to` on the way from `from`. `None` if they are at one place.
pub fn project_beyond(from: Wkb, to: Wkb, metres: f64) -> Result<Option<Geometry>> {
    course_between(position(to)?.xy(), position(from)?.xy())
        .map(|back| project(to, metres, (back.heading + 180.0).to_radians()))
        .transpose()
}

fn course_between(from: Xy, to: Xy) -> Option<Course> {
    (!are_points_within_distance(from, to, 0.0, Surface::Sphere))
        .then(|| Course::between(from, to, Surface::Spheroid))
}

fn position(point: Wkb) -> Result<Coord> {
    let Some(point) = point.to_point()?.filter(|point| is_finite(point.xy())) else {
        refuse!("a GEOGRAPHY point must not be empty here");
    };
    let Xy { x, y } = wrap_vertex(point.xy())?;
    Ok(Coord { x, y, ..point })
}
