//! Finds the edges that keep polygons from being a coverage.
//!
//! An edge that one other ring runs along the other way is sound, and in a coverage nearly all are.
//! Only the others are compared with what is near them.

use std::cell::OnceCell;
use std::ops::ControlFlow::{Break, Continue};
use std::ops::Range;

use super::{Map, MemberRing, is_member, rings_of};
use crate::algorithm::convex_hull::without_m;
use crate::algorithm::prepared::is_counter_clockwise;
use crate::algorithm::segment::{Contact, Segment, is_left_of_corner, sort_key};
use crate::algorithm::validity::distinct_positions;
use crate::cancel::checkpoint;
use crate::{
    BoxTree, Coord, Geometry, GeometryType, Location, Prepared, Rect, Result, Role, Shape, Xy,
    point_distance, refuse,
};

const RUN_LENGTH: usize = 8;

/// For each value, the stretches of its rings that cross or enter another value, that touch one
/// other than vertex to vertex, or that run along one at most `gap_width` away. `None` if it has none.
pub fn invalid_edges(values: &[Geometry], gap_width: f64) -> Result<Vec<Option<Geometry>>> {
    if gap_width.is_nan() {
        refuse!("the tolerance is NaN");
    }
    let mut rings = rings_of(values)?;
    rings.retain(|ring| ring.edge_count() > 0);
    let survey = Survey::new(values, &rings, gap_width.max(0.0));
    let mut lines = vec![Vec::new(); values.len()];
    for (number, ring) in rings.iter().enumerate() {
        lines[ring.member].extend(stretches(ring, &survey.faults_of(number)?));
    }
    let result = |(value, lines): (&Geometry, Vec<Shape>)| {
        let shape = Shape::narrowest(lines, GeometryType::LineString);
        (!shape.is_empty()).then(|| without_m(value.dims, shape))
    };
    Ok(values.iter().zip(lines).map(result).collect())
}

/// Each run of faulty edges as a line. The first run of the ring comes last, as it may begin there.
fn stretches(ring: &MemberRing, is_faulty: &[bool]) -> Vec<Shape> {
    let count = is_faulty.len();
    let Some(start) = (1..=count).find(|&end| is_faulty[end - 1] && !is_faulty[end % count]) else {
        return Vec::from_iter(is_faulty[0].then(|| Shape::LineString(ring.vertices.clone())));
    };
    let order = Vec::from_iter((start..count).chain(0..start));
    let runs = order.chunk_by(|&a, &b| is_faulty[a] == is_faulty[b]);
    let line = |run: &[usize]| {
        let ends = run.iter().map(|edge| ring.vertices[edge + 1]);
        Shape::LineString([ring.vertices[run[0]]].into_iter().chain(ends).collect())
    };
    runs.filter(|run| is_faulty[run[0]]).map(line).collect()
}

struct Survey<'a> {
    values: &'a [Geometry],
    rings: &'a [MemberRing],
    has_area_on_left: Vec<bool>,
    gap_width: f64,
    /// For the ends of each edge in order, how many rings have their area to its left and its right.
    uses: Map<[u128; 2], [u32; 2]>,
    /// A ring and a few of its edges in a row.
    runs: Vec<(usize, Range<usize>)>,
    run_tree: BoxTree,
    member_tree: BoxTree,
    prepared: Vec<OnceCell<Result<Prepared>>>,
}

impl<'a> Survey<'a> {
    fn new(values: &'a [Geometry], rings: &'a [MemberRing], gap_width: f64) -> Self {
        let mut runs = Vec::new();
        for (number, ring) in rings.iter().enumerate() {
            let run = |start: usize| (number, start..ring.edge_count().min(start + RUN_LENGTH));
            runs.extend((0..ring.edge_count()).step_by(RUN_LENGTH).map(run));
        }
        let run_box = |(ring, edges): &(usize, Range<usize>)| {
            let vertices = &rings[*ring].vertices[edges.start..=edges.end];
            Rect::around(vertices.iter().map(|vertex| vertex.xy()))
        };
        let member_box = |value: &Geometry| match is_member(value) {
            true => value.shape.bounds(),
            false => Rect::EMPTY,
        };
        let has_area_on_left = |ring: &MemberRing| {
            is_counter_clockwise(&distinct_positions(&ring.vertices)) == (ring.role == Role::Shell)
        };
        let mut survey = Self {
            values,
            rings,
            has_area_on_left: rings.iter().map(has_area_on_left).collect(),
            gap_width,
            uses: Map::default(),
            run_tree: BoxTree::sorted(&Vec::from_iter(runs.iter().map(run_box))),
            member_tree: BoxTree::sorted(&Vec::from_iter(values.iter().map(member_box))),
            prepared: values.iter().map(|_| OnceCell::new()).collect(),
            runs,
        };
        survey.uses.reserve(survey.runs.len() * RUN_LENGTH / 2);
        for (number, ring) in rings.iter().enumerate() {
            checkpoint();
            for edge in 0..ring.edge_count() {
                let (ends, side) = survey.use_of(number, edge);
                survey.uses.entry(ends).or_default()[side] += 1;
            }
        }
        survey
    }

    fn segment(&self, ring: usize, edge: usize) -> Segment {
        let vertices = &self.rings[ring].vertices;
        Segment::new(vertices[edge].xy(), vertices[edge + 1].xy())
    }

    fn use_of(&self, ring: usize, edge: usize) -> ([u128; 2], usize) {
        let Segment { from, to } = self.segment(ring, edge);
        let [from, to] = [from, to].map(sort_key);
        let side = usize::from((from < to) != self.has_area_on_left[ring]);
        ([from.min(to), from.max(to)], side)
    }

    /// Whether each edge of a ring is faulty.
    fn faults_of(&self, number: usize) -> Result<Vec<bool>> {
        let ring = &self.rings[number];
        let verdict = |edge: usize| {
            let (ends, side) = self.use_of(number, edge);
            match self.uses[&ends] {
                uses if uses[side] > 1 => Some(true),
                uses if uses[1 - side] > 0 => Some(false),
                _ => (self.clashes(ring.member, self.segment(number, edge))).then_some(true),
            }
        };
        let mut verdicts = Vec::from_iter((0..ring.edge_count()).map(verdict));
        for edge in 0..ring.edge_count() {
            if verdicts[edge].is_none() && self.is_in_another(ring.member, ring.vertices[edge])? {
                verdicts[edge] = Some(true);
                verdicts[ring.before(edge)].get_or_insert(true);
            }
        }
        Ok(Vec::from_iter(
            verdicts.iter().map(|own| *own == Some(true)),
        ))
    }

    fn clashes(&self, member: usize, own: Segment) -> bool {
        let (bounds, margin) = (own.bounds(), Xy::from([self.gap_width; 2]));
        let window = Rect::around([bounds.min - margin, bounds.max + margin]);
        let search = self.run_tree.search(&window, |run| {
            let (ring, mut edges) = self.runs[run].clone();
            let clashes = |edge: usize| {
                let other = self.segment(ring, edge);
                other.bounds().intersects(&window)
                    && (self.intrudes(own, ring, edge) || self.runs_close(own, other))
            };
            match self.rings[ring].member != member && edges.any(clashes) {
                true => Break(()),
                false => Continue(()),
            }
        });
        search.is_break()
    }

    /// Whether `own` meets an edge other than end to end, or leaves such an end into the ring's area.
    fn intrudes(&self, own: Segment, number: usize, edge: usize) -> bool {
        let (ring, other) = (&self.rings[number], self.segment(number, edge));
        let is_end = |segment: Segment, point| point == segment.from || point == segment.to;
        let point = match own.contact(other) {
            Some(Contact::Touch(point)) if is_end(own, point) && is_end(other, point) => point,
            contact => return contact.is_some(),
        };
        let vertex = (edge + usize::from(point == other.to)) % ring.edge_count();
        let mut around = [ring.before(vertex), vertex + 1].map(|own| ring.vertices[own].xy());
        if !self.has_area_on_left[number] {
            around.reverse();
        }
        let far_end = if point == own.from { own.to } else { own.from };
        is_left_of_corner([around[0], point, around[1]], far_end)
    }

    /// Whether two edges stay within the gap's width of each other for more than that length.
    fn runs_close(&self, a: Segment, b: Segment) -> bool {
        let width = self.gap_width;
        let (true, Some(on_a), Some(mut on_b)) = (width > 0.0, shadow(b, a), shadow(a, b)) else {
            return false;
        };
        if point_distance(on_a.from, on_b.to) < point_distance(on_a.from, on_b.from) {
            on_b = on_b.reversed();
        }
        let is_near = |a: Xy, b: Xy| point_distance(a, b) <= width;
        !is_near(on_a.from, on_a.to)
            && !is_near(on_b.from, on_b.to)
            && is_near(on_a.from, on_b.from)
            && is_near(on_a.to, on_b.to)
    }

    fn is_in_another(&self, member: usize, vertex: Coord) -> Result<bool> {
        let search = self
            .member_tree
            .search(&Rect::around([vertex.xy()]), |other| {
                if other == member {
                    return Continue(());
                }
                let prepare = || Prepared::from_shape(&self.values[other].shape);
                match self.prepared[other].get_or_init(prepare) {
                    Ok(shape) if shape.locate(vertex.xy()) != Location::Interior => Continue(()),
                    Ok(_) => Break(Ok(true)),
                    Err(cause) => Break(Err(cause.clone())),
                }
            });
        search.break_value().unwrap_or(Ok(false))
    }
}

/// The part of `ground` that `segment` lies over, seen at right angles to it.
fn shadow(segment: Segment, ground: Segment) -> Option<Segment> {
    let step = ground.to - ground.from;
    let [from, to] = [segment.from, segment.to].map(|end| {
        let offset = end - ground.from;
        let along = (offset.x * step.x + offset.y * step.y) / (step.x * step.x + step.y * step.y);
        along.clamp(0.0, 1.0)
    });
    (from != to).then(|| Segment::new(ground.from + step * from, ground.from + step * to))
}
