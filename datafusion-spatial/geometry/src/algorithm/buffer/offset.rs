//! The offset curve: the stretches of the raw curve that lie on the outline of the buffer.

use std::ops::ControlFlow::Continue;

use super::curve::Curve;
use super::style::{Cap, Side};
use super::{BufferStyle, check_input, fill, is_ring, line_curves, ring_curve};
use crate::algorithm::segment::Segment;
use crate::algorithm::validity::distinct_positions;
use crate::{
    BoxTree, Coord, Geometry, GeometryType, Part, Rect, Result, Shape, Xy, point_distance, refuse,
};

/// The lines at `distance` to the left of each line, or to the right if it is negative.
///
/// They run the way that the input does. Arcs have at least 8 segments a quarter circle.
pub fn offset_curve(geometry: &Geometry, distance: f64, style: &BufferStyle) -> Result<Geometry> {
    check_input(&geometry.shape, distance, style)?;
    if style.cap != Cap::Round || style.side != Side::Both {
        refuse!(
            "an offset curve has no endcap or side; its options are quad_segs, join and mitre_limit"
        );
    }
    if distance == 0.0 || geometry.shape.is_empty() {
        return Ok(geometry.clone());
    }
    let style = BufferStyle {
        quad_segs: style.quad_segs.max(8),
        ..*style
    };
    let mut members = Vec::new();
    for part in geometry.shape.parts() {
        let Part::Line(line) = part else {
            refuse!(
                "expected lines, but got a {}",
                part.to_shape().geometry_type().name()
            );
        };
        let mut line = distinct_positions(line);
        if distance > 0.0 {
            line.reverse();
        }
        let mut stretches = to_the_right(line, distance.abs(), &style)?;
        if distance > 0.0 {
            stretches.reverse();
            stretches.iter_mut().for_each(|stretch| stretch.reverse());
        }
        members.extend(stretches.into_iter().map(Shape::LineString));
    }
    Ok(Geometry::flat(Shape::narrowest(
        members,
        GeometryType::LineString,
    )))
}

fn to_the_right(line: Vec<Xy>, distance: f64, style: &BufferStyle) -> Result<Vec<Vec<Coord>>> {
    let raw = if line.len() < 2 {
        return Ok(Vec::new());
    } else if is_ring(&line) {
        ring_curve(&line, distance, style)?
    } else {
        let mut curve = Curve::new(distance, style);
        curve.follow_line(&line)?;
        curve.points
    };
    let raw = RawCurve::new(&raw, distance);
    let mut edges = Vec::new();
    for polygon in fill(line_curves(line, distance, style)?) {
        for ring in polygon {
            let matches = ring
                .array_windows()
                .filter_map(|&[from, to]| Some((raw.position_of(from.xy(), to.xy())?, from, to)));
            edges.extend(matches);
        }
    }
    edges.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
    let stretches = edges.chunk_by(|before, after| before.2 == after.1);
    Ok(stretches
        .map(|edges| {
            std::iter::once(edges[0].1)
                .chain(edges.iter().map(|edge| edge.2))
                .collect()
        })
        .collect())
}

struct RawCurve<'a> {
    points: &'a [Xy],
    tree: BoxTree,
    /// How far rounding may have moved an edge of the outline.
    slack: f64,
}

impl<'a> RawCurve<'a> {
    fn new(points: &'a [Xy], distance: f64) -> Self {
        let boxes: Vec<_> = points
            .array_windows()
            .map(|&[from, to]| Segment::new(from, to).bounds())
            .collect();
        let tree = BoxTree::in_order(&boxes);
        let Rect { min, max } = tree.bounds();
        let magnitude = point_distance(min, Xy::zero()).max(point_distance(max, Xy::zero()));
        Self {
            points,
            tree,
            slack: distance * 1e-6 + magnitude * 1e-14,
        }
    }

    /// The number of the raw edge that runs along this one, plus the fraction of the way along it.
    fn position_of(&self, from: Xy, to: Xy) -> Option<f64> {
        let dot = |a: Xy, b: Xy| a.x * b.x + a.y * b.y;
        let (middle, slack) = (
            (from + to) / 2.0,
            Xy {
                x: self.slack,
                y: self.slack,
            },
        );
        let mut first: Option<f64> = None;
        let _ = self
            .tree
            .search::<()>(&Rect::around([middle - slack, middle + slack]), |index| {
                let (start, along) = (
                    self.points[index],
                    self.points[index + 1] - self.points[index],
                );
                let fraction = (dot(middle - start, along) / dot(along, along)).clamp(0.0, 1.0);
                if dot(to - from, along) > 0.0
                    && point_distance(start + along * fraction, middle) <= self.slack
                {
                    let position = index as f64 + fraction;
                    first = Some(first.map_or(position, |other| other.min(position)));
                }
                Continue(())
            });
        first
    }
}
