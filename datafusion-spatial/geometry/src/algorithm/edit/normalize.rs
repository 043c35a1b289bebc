//! The canonical form that GEOS gives a shape. Only x and y decide it.

use std::cmp::Ordering;

use crate::algorithm::segment::{compare, orientation};
use crate::limits::check_positions;
use crate::{Coord, Result, Ring, Shape};

/// Paths start at their least vertex, shells run clockwise, and members and holes descend.
pub fn normalize(shape: &mut Shape) -> Result<()> {
    check_positions(shape)?;
    normalize_shape(shape);
    Ok(())
}

fn normalize_shape(shape: &mut Shape) {
    match shape {
        Shape::Point(_) => {}
        Shape::LineString(line) => normalize_line(line),
        Shape::Polygon(rings) => normalize_polygon(rings),
        Shape::MultiPoint(points) => points.sort_by(|a, b| order_paths(b.as_slice(), a.as_slice())),
        Shape::MultiLineString(lines) => {
            lines.iter_mut().for_each(normalize_line);
            lines.sort_by(|a, b| order_paths(b, a));
        }
        Shape::MultiPolygon(polygons) => {
            polygons
                .iter_mut()
                .for_each(|rings| normalize_polygon(rings));
            polygons.sort_by(|a, b| order_polygons(b, a));
        }
        Shape::Collection(members) => {
            members.iter_mut().for_each(normalize_shape);
            members.sort_by(|a, b| order_shapes(b, a));
        }
    }
}

fn normalize_line(line: &mut Vec<Coord>) {
    match line[..] {
        [first, _, .., last] if first.xy() == last.xy() => normalize_ring(line, true),
        _ if line
            .iter()
            .map(position)
            .gt(line.iter().rev().map(position)) =>
        {
            line.reverse()
        }
        _ => {}
    }
}

fn normalize_polygon(rings: &mut [Ring]) {
    if let [shell, holes @ ..] = rings {
        normalize_ring(shell, true);
        holes
            .iter_mut()
            .for_each(|hole| normalize_ring(hole, false));
        holes.sort_by(|a, b| order_paths(b, a));
    }
}

fn normalize_ring(ring: &mut Ring, clockwise: bool) {
    if ring.len() < 3 {
        return;
    }
    ring.pop();
    let least = (0..ring.len()).min_by(|&a, &b| order_coords(&ring[a], &ring[b]));
    ring.rotate_left(least.unwrap_or(0));
    // A repeat of the least vertex may close the ring already.
    if ring.len() < 4 || ring[0].xy() != ring[ring.len() - 1].xy() {
        ring.push(ring[0]);
    }
    if turns_left_at_top(ring) == clockwise {
        ring.reverse();
    }
}

/// For a ring that crosses itself, this may differ from the sign of its area.
fn turns_left_at_top(ring: &[Coord]) -> bool {
    let rises = (1..ring.len()).filter(|&index| ring[index].y > ring[index - 1].y);
    let Some(top) = rises.max_by(|&a, &b| compare(ring[a].y, ring[b].y)) else {
        return false;
    };
    let (before, arrival) = (ring[top - 1].xy(), ring[top].xy());
    let mut departure = arrival;
    for vertex in ring[top..].iter().chain(ring).map(|vertex| vertex.xy()) {
        if vertex.y < arrival.y {
            return match departure == arrival {
                true => orientation(before, arrival, vertex).is_gt(),
                false => departure.x < arrival.x,
            };
        }
        departure = vertex;
    }
    false
}

fn position(coord: &Coord) -> (f64, f64) {
    (coord.x, coord.y)
}

fn order_coords(a: &Coord, b: &Coord) -> Ordering {
    compare(a.x, b.x).then(compare(a.y, b.y))
}

fn order_paths(a: &[Coord], b: &[Coord]) -> Ordering {
    a.len()
        .cmp(&b.len())
        .then_with(|| order_lists(a, b, order_coords))
}

fn order_polygons(a: &[Ring], b: &[Ring]) -> Ordering {
    let order_rings = |a: &[Ring], b: &[Ring]| order_lists(a, b, |a, b| order_paths(a, b));
    order_rings(&a[..a.len().min(1)], &b[..b.len().min(1)])
        .then(a.len().cmp(&b.len()))
        .then_with(|| order_rings(a, b))
}

fn order_shapes(a: &Shape, b: &Shape) -> Ordering {
    use Shape::{
        Collection, LineString, MultiLineString, MultiPoint, MultiPolygon, Point, Polygon,
    };
    // A multi type comes right after its single type.
    let rank = |shape: &Shape| {
        let own = shape.geometry_type();
        (own.member().unwrap_or(own), own)
    };
    match (a, b) {
        (Point(a), Point(b)) => order_paths(a.as_slice(), b.as_slice()),
        (LineString(a), LineString(b)) => order_paths(a, b),
        (Polygon(a), Polygon(b)) => order_polygons(a, b),
        (MultiPoint(a), MultiPoint(b)) => {
            order_lists(a, b, |a, b| order_paths(a.as_slice(), b.as_slice()))
        }
        (MultiLineString(a), MultiLineString(b)) => order_lists(a, b, |a, b| order_paths(a, b)),
        (MultiPolygon(a), MultiPolygon(b)) => order_lists(a, b, |a, b| order_polygons(a, b)),
        (Collection(a), Collection(b)) => order_lists(a, b, order_shapes),
        _ => rank(a).cmp(&rank(b)),
    }
}

fn order_lists<T>(a: &[T], b: &[T], order: impl Fn(&T, &T) -> Ordering) -> Ordering {
    let mut orders = a.iter().zip(b).map(|(a, b)| order(a, b));
    orders
        .find(|order| order.is_ne())
        .unwrap_or(a.len().cmp(&b.len()))
}
