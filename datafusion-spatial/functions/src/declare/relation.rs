//! What a planner may assume of a function.

use datafusion_spatial_geometry::Predicate;
use datafusion_spatial_geometry::geography::Surface;

/// What a function says about its first two arguments.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Relation {
    Topological(Predicate),
    /// Their closed boxes meet.
    BoxesIntersect,
    /// They are at most the third argument apart.
    WithinDistance,
    /// The result is their distance.
    Distance,
    /// The result is their distance in metres, taking x and y for longitude and latitude.
    DistanceOnGlobe(Surface),
    /// The result is their DE-9IM matrix, or whether that matches the third argument.
    Matrix,
}
