//! Lines whose M is the time, and their
//! [closest point of approach](https://en.wikipedia.org/wiki/Closest_point_of_approach).

use super::as_line;
use crate::cancel::checkpoint;
use crate::model::xyz::Xyz;
use crate::{Coord, Geometry, Result, Shape, refuse};

/// Whether a value is a LINESTRING whose M grows from each vertex to the next.
pub fn is_trajectory(geometry: &Geometry) -> bool {
    let grows = |line: &[Coord]| line.array_windows().all(|[from, to]| from.m < to.m);
    geometry.dims.m && matches!(&geometry.shape, Shape::LineString(line) if grows(line))
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Approach {
    pub time: f64,
    pub distance: f64,
}

/// The first time at which two trajectories are nearest in space. `None` if they share no time.
pub fn closest_approach(a: &Geometry, b: &Geometry) -> Result<Option<Approach>> {
    let (mut a, mut b) = (Track::new(a)?, Track::new(b)?);
    let mut time = a.0[0].m.max(b.0[0].m);
    let end = a.0[a.0.len() - 1].m.min(b.0[b.0.len() - 1].m);
    if end < time {
        return Ok(None);
    }
    let mut gap = a.advance_to(time) - b.advance_to(time);
    let mut best = Approach {
        time,
        distance: gap.norm(),
    };
    // Between two vertices of either, the gap changes evenly.
    while time < end {
        checkpoint();
        let next = a.0[1].m.min(b.0[1].m);
        let next_gap = a.advance_to(next) - b.advance_to(next);
        let change = next_gap - gap;
        let share = -gap.dot(change) / change.dot(change);
        let (when, distance) = match share {
            1.0.. => (next, next_gap.norm()),
            0.0.. => (time + (next - time) * share, (gap + change * share).norm()),
            _ => (time, gap.norm()),
        };
        if distance < best.distance {
            best = Approach {
                time: when,
                distance,
            };
        }
        (time, gap) = (next, next_gap);
    }
    Ok(Some(best))
}

/// The vertices from the last that has been reached.
struct Track<'a>(&'a [Coord]);

impl<'a> Track<'a> {
    fn new(geometry: &'a Geometry) -> Result<Self> {
        let line = as_line(&geometry.shape)?;
        if !geometry.dims.m || line.len() < 2 {
            refuse!("a trajectory needs at least 2 points, with their time as M");
        }
        if !line.iter().all(|own| own.m.is_finite()) || !line.is_sorted_by_key(|own| own.m) {
            refuse!("the M of a trajectory must be finite, and must not fall");
        }
        Ok(Self(line))
    }

    /// `time` must be within the trajectory's.
    fn advance_to(&mut self, time: f64) -> Xyz {
        while self.0.get(1).is_some_and(|next| next.m <= time) {
            self.0 = &self.0[1..];
        }
        Xyz::of(match *self.0 {
            [from, to, ..] => from.towards(to, (time - from.m) / (to.m - from.m)),
            _ => self.0[0],
        })
    }
}
