//! Operands and results as plain lists of points, lines and polygons.

use crate::algorithm::segment::orientation;
use crate::limits::check_positions;
use crate::{Coord, GeometryType, Part, Rect, Result, Ring, Shape, Xy};

pub(super) type Polygon = Vec<Ring>;

#[derive(Debug, Default)]
pub(super) struct Pieces {
    pub polygons: Vec<Polygon>,
    pub lines: Vec<Vec<Coord>>,
    pub points: Vec<Coord>,
}

impl Pieces {
    pub fn of_polygons(polygons: Vec<Polygon>) -> Self {
        Self {
            polygons,
            ..Self::default()
        }
    }

    pub fn into_members(self) -> Vec<Shape> {
        let polygons = self.polygons.into_iter().map(Shape::Polygon);
        let lines = self.lines.into_iter().map(Shape::LineString);
        let points = self.points.into_iter().map(Some).map(Shape::Point);
        polygons.chain(lines).chain(points).collect()
    }

    pub fn into_shape(self, if_none: GeometryType) -> Shape {
        Shape::narrowest(self.into_members(), if_none)
    }
}

/// The parts of a shape that is in range. A line that never moves is a point.
pub(super) fn parts_of(shape: &Shape) -> Result<Vec<Part<'_>>> {
    check_positions(shape)?;
    let mut parts = shape.parts();
    parts.retain(|part| !matches!(part, Part::Polygon([shell, ..]) if shell.is_empty()));
    for part in &mut parts {
        if let Part::Line(line) = *part
            && never_moves(line)
        {
            *part = Part::Point(line[0]);
        }
    }
    Ok(parts)
}

/// As in PostGIS, a polygon whose shell lies on one line takes part as that line.
pub(super) fn flat_as_lines(mut parts: Vec<Part>) -> Vec<Part> {
    for part in &mut parts {
        if let Part::Polygon([shell]) = *part
            && is_flat(shell.iter().map(|vertex| vertex.xy()))
        {
            *part = Part::Line(shell);
        }
    }
    parts
}

/// Whether a path moves, but only along one straight line.
pub(super) fn is_flat(mut path: impl Iterator<Item = Xy>) -> bool {
    let ends = path
        .next()
        .and_then(|first| Some((first, path.find(|&xy| xy != first)?)));
    ends.is_some_and(|(first, other)| path.all(|xy| orientation(first, other, xy).is_eq()))
}

pub(super) fn never_moves(path: &[Coord]) -> bool {
    path.iter().all(|vertex| vertex.xy() == path[0].xy())
}

pub(super) fn path_bounds(path: &[Coord]) -> Rect {
    Rect::around(path.iter().map(|vertex| vertex.xy()))
}

pub(super) fn bounds_of(parts: &[Part]) -> Rect {
    let add = |bounds: Rect, path: &[Coord]| bounds.union(&path_bounds(path));
    parts.iter().fold(Rect::EMPTY, |bounds, part| match part {
        Part::Point(point) => add(bounds, &[*point]),
        Part::Line(line) => add(bounds, line),
        Part::Polygon(rings) => rings.iter().fold(bounds, |bounds, ring| add(bounds, ring)),
    })
}

/// A position as the key of a map, with the two zeros the same.
pub(super) fn key(xy: Xy) -> [u64; 2] {
    [(xy.x + 0.0).to_bits(), (xy.y + 0.0).to_bits()]
}
