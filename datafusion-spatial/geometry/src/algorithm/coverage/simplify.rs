//! Simplifies a coverage. Its rings are cut into arcs at the places where borders meet, and each arc
//! is thinned once, so that neighbours still fit.

use super::{Map, MemberRing, is_member, rings_of};
use crate::algorithm::convex_hull::without_m;
use crate::algorithm::segment::sort_key;
use crate::algorithm::simplify::{Corners, Cutting};
use crate::cancel::checkpoint;
use crate::{Coord, Geometry, Result, Ring, Xy, refuse};

/// Cuts off the corners whose area is at most the square of `tolerance`. The outer border of the
/// coverage stays as it is unless `with_boundary`.
pub fn simplify(
    values: &[Geometry],
    tolerance: f64,
    with_boundary: bool,
) -> Result<Vec<Option<Geometry>>> {
    if tolerance.is_nan() {
        refuse!("the tolerance is NaN");
    }
    let rings = rings_of(values)?;
    let mut network = Network::new(&rings);
    let routes = Vec::from_iter(rings.iter().map(|ring| network.add(ring)));
    network.thin(&SmallCorners(tolerance * tolerance), with_boundary);
    let mut routes = routes.into_iter();
    let mut rebuilt = |value: &Geometry| {
        let mut shape = value.shape.clone();
        shape.for_each_path_mut(&mut |_, ring| {
            if let Some(route) = routes.next().filter(|route| !route.is_empty()) {
                *ring = network.ring_along(&route);
            }
        });
        without_m(value.dims, shape)
    };
    Ok(Vec::from_iter(
        (values.iter()).map(|own| is_member(own).then(|| rebuilt(own))),
    ))
}

struct Arc {
    ends: [u128; 2],
    /// Whether it is a whole ring that meets no other border.
    is_free: bool,
    vertex_count: usize,
    ring_count: usize,
}

/// An arc, and whether a ring runs along it backwards.
type Leg = (usize, bool);

struct Network {
    /// For each position, its two neighbours, or `None` for a junction, where rings differ in them.
    passages: Map<u128, Option<[u128; 2]>>,
    /// Each arc by the lesser of its first edge and its last one reversed, with which that is.
    known: Map<[u128; 2], Leg>,
    arcs: Vec<Arc>,
    corners: Corners,
}

fn key(vertex: Coord) -> u128 {
    sort_key(vertex.xy())
}

fn in_order([a, b]: [u128; 2]) -> [u128; 2] {
    [a.min(b), a.max(b)]
}

impl Network {
    fn new(rings: &[MemberRing]) -> Self {
        let mut passages = Map::default();
        passages.reserve(rings.iter().map(MemberRing::edge_count).sum::<usize>() / 2);
        for ring in rings {
            checkpoint();
            for index in 0..ring.edge_count() {
                let around = [ring.before(index), index + 1].map(|own| key(ring.vertices[own]));
                let own = Some(in_order(around));
                let known = passages.entry(key(ring.vertices[index])).or_insert(own);
                *known = own.filter(|_| own == *known);
            }
        }
        Self {
            passages,
            known: Map::default(),
            arcs: Vec::new(),
            corners: Corners::default(),
        }
    }

    /// The arcs of a ring. One that encloses nothing has none.
    fn add(&mut self, ring: &MemberRing) -> Vec<Leg> {
        checkpoint();
        let (vertices, count) = (&ring.vertices, ring.edge_count());
        if count < 3 {
            return Vec::new();
        }
        let is_junction = |&index: &usize| self.passages[&key(vertices[index])].is_none();
        let mut junctions = Vec::from_iter((0..count).filter(is_junction));
        let Some(&first) = junctions.first() else {
            let lowest = (0..count).min_by_key(|&index| key(vertices[index]));
            let lowest = lowest.unwrap_or(0);
            let ways = [lowest + 1, ring.before(lowest)].map(|next| [lowest, next]);
            let ways = ways.map(|edge| edge.map(|index| key(vertices[index])));
            return vec![self.leg(&vertices[..count], ways, true)];
        };
        junctions.push(first + count);
        let twice_round = [&vertices[..count], &vertices[..=first]].concat();
        let leg = |&[start, end]: &[usize; 2]| {
            let ways = [[start, start + 1], [end, end - 1]];
            let ways = ways.map(|edge| edge.map(|index| key(twice_round[index])));
            self.leg(&twice_round[start..=end], ways, false)
        };
        junctions.array_windows().map(leg).collect()
    }

    /// `ways` has an edge that names the arc when it is followed forwards, and one for backwards.
    fn leg(&mut self, path: &[Coord], ways: [[u128; 2]; 2], is_free: bool) -> Leg {
        let is_backwards = ways[1] < ways[0];
        let name = ways[usize::from(is_backwards)];
        let (arc, was_backwards) = *self.known.entry(name).or_insert_with(|| {
            self.corners.add(path, is_free);
            self.arcs.push(Arc {
                ends: in_order([ways[0][0], ways[1][0]]),
                is_free,
                vertex_count: path.len(),
                ring_count: 0,
            });
            (self.arcs.len() - 1, is_backwards)
        });
        self.arcs[arc].ring_count += 1;
        (arc, is_backwards != was_backwards)
    }

    fn thin(&mut self, cutting: &SmallCorners, with_boundary: bool) {
        // Two arcs with the same ends must not both become straight.
        let straight = self.arcs.iter().filter(|arc| arc.vertex_count == 2);
        let mut straight = Map::from_iter(straight.map(|arc| (arc.ends, ())));
        for (number, arc) in self.arcs.iter().enumerate() {
            let fewest = match arc.ends {
                _ if !with_boundary && arc.ring_count != 2 => continue,
                _ if arc.is_free => 3,
                [start, end] if start == end => 4,
                ends => 2 + usize::from(straight.contains_key(&ends)),
            };
            self.corners.cut(number, fewest, cutting);
            if self.corners.path(number).nth(2).is_none() {
                straight.insert(arc.ends, ());
            }
        }
    }

    fn ring_along(&self, route: &[Leg]) -> Ring {
        // As in PostGIS, a ring of one or two arcs takes the direction of the first.
        let is_turned = route.len() <= 2 && route[0].1;
        let mut ring = Vec::new();
        for &(arc, is_backwards) in route {
            let start = ring.len();
            ring.extend(self.corners.path(arc));
            if is_backwards != is_turned {
                ring[start..].reverse();
            }
        }
        ring.push(ring[0]);
        ring.dedup_by_key(|vertex| vertex.xy());
        ring
    }
}

/// Those of at most this area.
struct SmallCorners(f64);

impl Cutting for SmallCorners {
    fn wants(&self, _: [Xy; 3], area: f64) -> bool {
        area <= self.0
    }

    /// Other arcs end where this one does.
    fn is_obstacle(&self, corner: [Xy; 3], vertex: Xy) -> bool {
        !corner.contains(&vertex)
    }
}
