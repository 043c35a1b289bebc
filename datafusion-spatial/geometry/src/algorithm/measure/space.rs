//! The least distance between shapes in three dimensions.
//!
//! It is between two edges, or else between an edge and the inside of a polygon.

use std::cell::Cell;
use std::ops::ControlFlow::{Break, Continue};

use super::clearance::{EDGE_COST, edge_tree, edges};
use crate::limits::Comparisons;
use crate::model::xyz::Xyz;
use crate::{
    BoxTree, Coord, Geometry, Location, Part, Prepared, Rect, Result, Ring, Shape, Xy,
    box_distance, distance, refuse,
};

/// Beyond this, the product of four ordinates overflows.
const MAX_ORDINATE_3D: f64 = 1e70;

/// `None` if either is empty. If either has no Z, this is the distance in the plane.
///
/// A polygon that is not flat counts as its rings and the plane that fits its shell.
pub fn distance_3d(a: &Geometry, b: &Geometry) -> Result<Option<f64>> {
    if !(a.dims.z && b.dims.z) {
        let (a, b) = (
            Prepared::from_shape(&a.shape)?,
            Prepared::from_shape(&b.shape)?,
        );
        return Ok(distance(&a, &b));
    }
    if a.shape.is_empty() || b.shape.is_empty() {
        return Ok(None);
    }
    nearest_in_space(&a.shape, &b.shape).map(|gap| Some(gap.length))
}

/// A place on each of two things, and how far apart they are.
#[derive(Debug, Clone, Copy)]
pub(super) struct Gap {
    pub length: f64,
    pub ends: [Xyz; 2],
}

impl Gap {
    const NONE: Self = Self {
        length: f64::INFINITY,
        ends: [Xyz::ZERO; 2],
    };

    fn reversed(self) -> Self {
        Self {
            ends: [self.ends[1], self.ends[0]],
            ..self
        }
    }

    fn least(self, later: Self) -> Self {
        if later.length < self.length {
            later
        } else {
            self
        }
    }
}

/// Neither shape is empty.
pub(super) fn nearest_in_space(a: &Shape, b: &Shape) -> Result<Gap> {
    let (ours, theirs) = (Frame::new(a)?, Frame::new(b)?);
    let mut search = Search {
        least: Cell::new(Gap::NONE),
        work: Comparisons::default(),
    };
    for ends in &ours.edges {
        let edge = ends.map(Xyz::of);
        search.near(ends, &theirs, |other| between_edges(edge, other))?;
    }
    for (shape, frame, is_first) in [(a, &theirs, true), (b, &ours, false)] {
        for part in shape.parts() {
            if let Part::Polygon(rings) = part
                && let Some(face) = Face::new(rings)?
            {
                search.near(&rings[0], frame, |edge| match face.gap_inside(edge) {
                    gap if is_first => gap,
                    gap => gap.reversed(),
                })?;
            }
        }
    }
    Ok(search.least.get())
}

pub(super) fn checked_in_space(vertices: &[Coord]) -> Result<&[Coord]> {
    let is_in_range = |c: &Coord| [c.x, c.y, c.z].iter().all(|n| n.abs() <= MAX_ORDINATE_3D);
    if let Some(Coord { x, y, z, .. }) = vertices.iter().find(|c| !is_in_range(c)) {
        refuse!("coordinates must be finite and within ±1e70, but one is ({x:?} {y:?} {z:?})");
    }
    Ok(vertices)
}

/// The edges of a shape, indexed by X and Y.
struct Frame {
    edges: Vec<[Coord; 2]>,
    tree: BoxTree,
    heights: Rect,
}

impl Frame {
    fn new(shape: &Shape) -> Result<Self> {
        let edges = edges(shape);
        let vertices = checked_in_space(edges.as_flattened())?;
        Ok(Self {
            tree: edge_tree(&edges),
            heights: heights(vertices),
            edges,
        })
    }
}

/// The range of Z, as a box with no width.
fn heights(vertices: &[Coord]) -> Rect {
    Rect::around(vertices.iter().map(|vertex| Xy::from((0.0, vertex.z))))
}

struct Search {
    least: Cell<Gap>,
    work: Comparisons,
}

impl Search {
    /// Measures the edges of `frame` that may set a record for something among `vertices`.
    fn near(
        &mut self,
        vertices: &[Coord],
        frame: &Frame,
        measure: impl Fn([Xyz; 2]) -> Gap,
    ) -> Result<()> {
        let window = Rect::around(vertices.iter().map(|vertex| vertex.xy()));
        let rise = box_distance(&heights(vertices), &frame.heights);
        let is_near =
            |bounds: &Rect| box_distance(bounds, &window).hypot(rise) < self.least.get().length;
        let search = frame.tree.descend(is_near, |edge, _| {
            let gap = measure(frame.edges[edge].map(Xyz::of));
            self.least.set(self.least.get().least(gap));
            self.work.spend(EDGE_COST).map_or_else(Break, Continue)
        });
        search.break_value().map_or(Ok(()), Err)
    }
}

fn to_edge(point: Xyz, [from, to]: [Xyz; 2]) -> Gap {
    let (span, offset) = (to - from, point - from);
    let (along, whole) = (offset.dot(span), span.dot(span));
    let (length, nearest) = if along <= 0.0 {
        (offset.norm(), from)
    } else if along >= whole {
        ((point - to).norm(), to)
    } else {
        (
            offset.cross(span).norm() / span.norm(),
            from + span * (along / whole),
        )
    };
    Gap {
        length,
        ends: [point, nearest],
    }
}

fn between_edges(a: [Xyz; 2], b: [Xyz; 2]) -> Gap {
    let from_ends = [
        to_edge(a[0], b),
        to_edge(a[1], b),
        to_edge(b[0], a).reversed(),
        to_edge(b[1], a).reversed(),
    ];
    let (ours, theirs, offset) = (a[1] - a[0], b[1] - b[0], b[0] - a[0]);
    let normal = ours.cross(theirs);
    // Where `a` passes nearest to the line of `b`; NaN if they are parallel.
    let share = offset.cross(theirs).dot(normal) / normal.dot(normal);
    let passing = (0.0..=1.0)
        .contains(&share)
        .then(|| to_edge(a[0] + ours * share, b));
    from_ends
        .into_iter()
        .chain(passing)
        .fold(Gap::NONE, Gap::least)
}

/// A polygon as a part of a plane.
struct Face {
    origin: Xyz,
    /// Of length 1.
    normal: Xyz,
    /// The polygon as [`flatten`] shows it.
    outline: Prepared,
}

impl Face {
    /// `None` if the shell encloses nothing.
    fn new(rings: &[Ring]) -> Result<Option<Self>> {
        let origin = Xyz::of(rings[0][0]);
        let spokes = rings[0]
            .array_windows()
            .map(|&[from, to]| (Xyz::of(from) - origin).cross(Xyz::of(to) - origin));
        let Some(area) = spokes
            .reduce(|sum, spoke| sum + spoke)
            .filter(|area| area.norm() > 0.0)
        else {
            return Ok(None);
        };
        let normal = area * area.norm().recip();
        let mut outline = Shape::Polygon(rings.to_vec());
        outline.for_each_coord_mut(&mut |c| *c = flatten(Xyz::of(*c), normal).into());
        Ok(Some(Self {
            origin,
            normal,
            outline: Prepared::from_shape(&outline)?,
        }))
    }

    /// From the polygon to where the edge pierces it, or else to the lowest end that is over it.
    fn gap_inside(&self, ends: [Xyz; 2]) -> Gap {
        let covers = |point| self.outline.locate(flatten(point, self.normal)) != Location::Exterior;
        let [first, last] = ends.map(|end| (end - self.origin).dot(self.normal));
        if first * last < 0.0
            && let crossing = ends[0] + (ends[1] - ends[0]) * (first / (first - last))
            && covers(crossing)
        {
            return Gap {
                length: 0.0,
                ends: [crossing; 2],
            };
        }
        let drops = ends
            .into_iter()
            .zip([first, last])
            .map(|(end, height)| Gap {
                length: height.abs(),
                ends: [end - self.normal * height, end],
            });
        drops
            .filter(|gap| covers(gap.ends[0]))
            .fold(Gap::NONE, Gap::least)
    }
}

/// Drops the ordinate along which a plane with this normal is thinnest.
fn flatten(Xyz { x, y, z }: Xyz, normal: Xyz) -> Xy {
    let [along_x, along_y, along_z] = [normal.x, normal.y, normal.z].map(f64::abs);
    Xy::from(if along_z >= along_x.max(along_y) {
        (x, y)
    } else if along_y >= along_x {
        (x, z)
    } else {
        (y, z)
    })
}
