//! Makes a coverage of polygons, after
//! [Davis](https://lin-ear-th-inking.blogspot.com/2025/04/coverage-cleaning-in-jts.html). Their rings are
//! snapped together and cut the plane into faces, and each face goes to at most one polygon.

use std::ops::ControlFlow::Continue;

use super::{Map, is_member, rings_of};
use crate::algorithm::edit::snap_together;
use crate::algorithm::measure::area;
use crate::algorithm::overlay::{polygonize, union_all};
use crate::algorithm::processing::{is_narrow, point_on_surface};
use crate::algorithm::segment::sort_key;
use crate::cancel::checkpoint;
use crate::{
    BoxTree, Geometry, Location, Prepared, Rect, Result, Shape, Wkb, point_distance, refuse,
};

/// The default snapping distance is this part of the diagonal of the box around all values.
const SNAPPING_PARTS: f64 = 1e8;

/// Which of the polygons that overlap in a face gets it. Of equals, the first does.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum OverlapGoesTo {
    LongestBorder,
    Largest,
    Smallest,
    First,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Cleaning {
    /// An enclosed gap that is no wider goes to the neighbour with the longest border.
    pub gap_width: f64,
    /// Negative for the default.
    pub snapping_distance: f64,
    pub overlap_goes_to: OverlapGoesTo,
}

/// Each value's part of the coverage. It is `POLYGON EMPTY` if others have got all of it.
pub fn clean(values: &[Geometry], cleaning: Cleaning) -> Result<Vec<Option<Geometry>>> {
    if cleaning.gap_width.is_nan() || cleaning.snapping_distance.is_nan() {
        refuse!("the gap's width and the snapping distance must not be NaN");
    }
    let shapes = values.iter().map(|value| match is_member(value) {
        true => Prepared::from_shape(&value.shape),
        false => Prepared::from_shape(&Shape::Point(None)),
    });
    let shapes = shapes.collect::<Result<Vec<_>>>()?;
    let tree = BoxTree::sorted(&Vec::from_iter(shapes.iter().map(Prepared::bounds)));
    let distance = match cleaning.snapping_distance {
        given if given >= 0.0 => given,
        _ => point_distance(tree.bounds().min, tree.bounds().max) / SNAPPING_PARTS,
    };
    let mut faces = Faces::new(values, distance)?;

    let (mut overlaps, mut gaps) = (Vec::new(), Vec::new());
    for face in 0..faces.polygons.len() {
        let wkb = faces.polygons[face].to_wkb();
        let inner = point_on_surface(Wkb::new(&wkb))?.shape.bounds();
        faces.areas.push(area(Wkb::new(&wkb))?);
        match &covering(&shapes, &tree, inner)[..] {
            [] => gaps.push(face),
            &[only] => faces.give(face, only),
            several => overlaps.push((face, several.to_vec())),
        }
    }
    for (face, members) in overlaps {
        let borders = faces.borders(face);
        let merit = |member: &usize| match cleaning.overlap_goes_to {
            OverlapGoesTo::LongestBorder => borders.get(member).copied().unwrap_or(0.0),
            OverlapGoesTo::Largest => faces.member_areas[*member],
            OverlapGoesTo::Smallest => -faces.member_areas[*member],
            OverlapGoesTo::First => 0.0,
        };
        if let Some(member) = best_of(members.into_iter().map(|own| (own, merit(&own)))) {
            faces.give(face, member);
        }
    }
    for face in gaps.into_iter().filter(|_| cleaning.gap_width > 0.0) {
        if is_narrow(&faces.polygons[face].shape, cleaning.gap_width)?
            && let Some(member) = best_of(faces.borders(face).into_iter())
        {
            faces.give(face, member);
        }
    }

    let mut pieces = vec![Vec::new(); values.len()];
    for (polygon, owner) in faces.polygons.into_iter().zip(faces.owners) {
        if let Some(member) = owner {
            pieces[member].push(polygon);
        }
    }
    let united = |(value, pieces): (&Geometry, Vec<Geometry>)| match &pieces[..] {
        [] => Ok(is_member(value).then(|| Geometry::flat(Shape::Polygon(Vec::new())))),
        _ => union_all(&pieces).map(Some),
    };
    values.iter().zip(pieces).map(united).collect()
}

/// The shapes that have the point that is all of `place`.
fn covering(shapes: &[Prepared], tree: &BoxTree, place: Rect) -> Vec<usize> {
    let mut found = Vec::new();
    let _ = tree.search::<()>(&place, |own| {
        found.extend((shapes[own].locate(place.min) != Location::Exterior).then_some(own));
        Continue(())
    });
    found
}

/// The first of the members with the most merit.
fn best_of(merits: impl Iterator<Item = (usize, f64)>) -> Option<usize> {
    let best = merits.max_by(|a, b| a.1.total_cmp(&b.1).then(b.0.cmp(&a.0)));
    best.map(|(member, _)| member)
}

struct Faces {
    polygons: Vec<Geometry>,
    areas: Vec<f64>,
    owners: Vec<Option<usize>>,
    /// The area that each member has been given so far.
    member_areas: Vec<f64>,
    /// The face whose ring has each edge. Its neighbour has that edge reversed.
    by_edge: Map<[u128; 2], usize>,
}

impl Faces {
    fn new(values: &[Geometry], snapping_distance: f64) -> Result<Self> {
        let lines = (rings_of(values)?.into_iter())
            .map(|ring| Geometry::new(values[ring.member].dims, Shape::LineString(ring.vertices)));
        let mut lines = Vec::from_iter(lines);
        if snapping_distance > 0.0 {
            snap_together(&mut lines, snapping_distance);
        }
        let Geometry { dims, shape } = polygonize(&lines)?;
        let polygons = shape.into_members().into_iter();
        let polygons = Vec::from_iter(polygons.map(|own| Geometry::new(dims, own)));
        let mut by_edge = Map::default();
        for (face, polygon) in polygons.iter().enumerate() {
            checkpoint();
            polygon.shape.for_each_path(&mut |_, ring| {
                let edges = ring.array_windows::<2>();
                by_edge.extend(edges.map(|ends| (ends.map(|end| sort_key(end.xy())), face)));
            });
        }
        Ok(Self {
            areas: Vec::with_capacity(polygons.len()),
            owners: vec![None; polygons.len()],
            member_areas: vec![0.0; values.len()],
            polygons,
            by_edge,
        })
    }

    fn give(&mut self, face: usize, member: usize) {
        self.owners[face] = Some(member);
        self.member_areas[member] += self.areas[face];
    }

    /// The length of a face's border with what each member has been given so far.
    fn borders(&self, face: usize) -> Map<usize, f64> {
        checkpoint();
        let mut lengths = Map::default();
        self.polygons[face].shape.for_each_path(&mut |_, ring| {
            for [from, to] in ring.array_windows() {
                let beyond = self.by_edge.get(&[to, from].map(|end| sort_key(end.xy())));
                if let Some(member) = beyond.and_then(|&other| self.owners[other]) {
                    *lengths.entry(member).or_default() += point_distance(from.xy(), to.xy());
                }
            }
        });
        lengths
    }
}
