//! Where a geography lies in the space around the unit sphere.

use super::vector::Vector;
use crate::geography::PreparedGeography;

impl PreparedGeography {
    /// The centre and radius of a ball that holds the shape, unless it is empty.
    pub(crate) fn enclosing_ball(&self) -> Option<([f64; 3], f64)> {
        match self.body() {
            Some(body) => Some((body.extent.center.0, body.extent.radius)),
            None => Some((Vector::from_degrees(self.as_point()?).0, 0.0)),
        }
    }
}
