//! The curves and surfaces of SQL/MM, as lines and polygons. An arc gets GDAL's steps.

use std::f64::consts::TAU;

use crate::cancel::checkpoint;
use crate::{Coord, Geometry, MAX_NESTING, Result, Shape, Wkb, Xy, refuse};

const MAX_STEP: f64 = 4.0_f64.to_radians();
const LEAST_STEPS: usize = 7;

/// The number of a type in WKB, and in FlatGeobuf.
const CIRCULAR_STRING: u8 = 8;
const COMPOUND_CURVE: u8 = 9;
const CURVE_POLYGON: u8 = 10;
const MULTI_CURVE: u8 = 11;
const TRIANGLE: u8 = 17;

/// Whether a type is made of members that say their own type: these, or one of the surfaces.
pub fn has_members(code: u8) -> bool {
    matches!(code, COMPOUND_CURVE..=12 | 15 | 16)
}

/// The line along the arcs through each three vertices.
pub fn circular_string(vertices: &[Coord]) -> Result<Shape> {
    if !vertices.is_empty() && (vertices.len() < 3 || vertices.len().is_multiple_of(2)) {
        refuse!(
            "a CIRCULARSTRING has an odd number of points, and at least 3, not {}",
            vertices.len()
        );
    }
    let mut line = Vec::from_iter(vertices.first().copied());
    for &[a, b, c] in vertices.array_windows().step_by(2) {
        checkpoint();
        // Two parcels run along their border in opposite ways, and must get the same vertices.
        match (a.x, a.y) < (c.x, c.y) {
            true => line.extend(inner_vertices([c, b, a]).into_iter().rev()),
            false => line.extend(inner_vertices([a, b, c])),
        }
        line.push(c);
    }
    Ok(Shape::LineString(line))
}

fn inner_vertices([a, b, c]: [Coord; 3]) -> Vec<Coord> {
    let (u, v) = (b.xy() - a.xy(), c.xy() - a.xy());
    let square = |own: Xy| own.x * own.x + own.y * own.y;
    let turn = u.x * v.y - u.y * v.x;
    let is_circle = a.xy() == c.xy();
    // From `a` to the centre.
    let radius = match is_circle {
        true => u / 2.0,
        false if turn.abs() <= 1e-8 * square(u).max(square(v)) => return vec![b],
        false => {
            Xy::from((
                v.y * square(u) - u.y * square(v),
                u.x * square(v) - v.x * square(u),
            )) / (2.0 * turn)
        }
    };
    let (centre, sign) = (a.xy() + radius, if turn < 0.0 { -1.0 } else { 1.0 });
    let angle = |own: Coord| (own.y - centre.y).atan2(own.x - centre.x);
    let swept = |own| (sign * (angle(own) - angle(a))).rem_euclid(TAU);
    let (middle, whole) = (swept(b), if is_circle { TAU } else { swept(c) });
    let steps = ((whole / MAX_STEP).round() as usize).max(LEAST_STEPS) | 1;
    let vertex = |step: usize| {
        let part = whole * step as f64 / steps as f64;
        let (sin, cos) = (angle(a) + sign * part).sin_cos();
        let heights = match part <= middle {
            true => a.towards(b, part / middle),
            false => b.towards(c, (part - middle) / (whole - middle)),
        };
        let length = square(radius).sqrt();
        Coord {
            x: centre.x + length * cos,
            y: centre.y + length * sin,
            ..heights
        }
    };
    (1..steps).map(vertex).collect()
}

/// The plain shape of a type that [`has_members`], once those are plain.
pub fn of_members(code: u8, members: Vec<Shape>) -> Result<Shape> {
    let (mut lines, mut polygons) = (Vec::new(), Vec::new());
    for member in members {
        match member {
            Shape::LineString(line) if code <= MULTI_CURVE => lines.push(line),
            Shape::Polygon(rings) if code > MULTI_CURVE => polygons.push(rings),
            other => refuse!(
                "a curve or surface of type {code} holds a {}",
                other.geometry_type().name()
            ),
        }
    }
    Ok(match code {
        COMPOUND_CURVE => Shape::LineString(lines.into_iter().fold(Vec::new(), |mut all, line| {
            let is_joined = all.last() == line.first();
            all.extend(line.into_iter().skip(is_joined.into()));
            all
        })),
        CURVE_POLYGON => {
            Shape::Polygon(lines.into_iter().filter(|ring| !ring.is_empty()).collect())
        }
        MULTI_CURVE => Shape::MultiLineString(lines),
        _ => Shape::MultiPolygon(polygons),
    })
}

/// As [`Wkb::to_geometry`], for ISO WKB that may have curves and surfaces.
pub fn read_wkb(bytes: &[u8]) -> Result<Geometry> {
    let mut rest = bytes;
    let geometry = read(&mut rest, 0)?;
    if !rest.is_empty() {
        refuse!(
            "invalid WKB: {} bytes follow the end of the geometry",
            rest.len()
        );
    }
    Ok(geometry)
}

/// Each type has the layout of a plain one, and is read as that.
fn read(rest: &mut &[u8], depth: usize) -> Result<Geometry> {
    let [order @ (0 | 1), a, b, c, d, body @ ..] = *rest else {
        return Wkb::new(rest).to_geometry();
    };
    let number = |bytes| {
        if *order == 1 {
            u32::from_le_bytes(bytes)
        } else {
            u32::from_be_bytes(bytes)
        }
    };
    let whole = number([*a, *b, *c, *d]);
    let (thousands, code) = (
        whole - whole % 1000,
        u8::try_from(whole % 1000).unwrap_or(0),
    );
    let plain = match code {
        CIRCULAR_STRING => 2,
        TRIANGLE => 3,
        _ if has_members(code) => 7,
        _ => whole % 1000,
    };
    let head = if *order == 1 {
        (thousands + plain).to_le_bytes()
    } else {
        (thousands + plain).to_be_bytes()
    };
    let head = [&[*order][..], &head].concat();
    let dims = Wkb::new(&head).header()?.dims;
    let mut after = body;
    let count = |after: &mut &[u8]| match after.split_off(..4).and_then(|own| own.try_into().ok()) {
        Some(bytes) => Ok(number(bytes) as usize),
        None => refuse!("invalid WKB: it is truncated"),
    };
    if plain > 3 {
        if depth == MAX_NESTING {
            refuse!("invalid WKB: collections are nested more than {MAX_NESTING} deep");
        }
        let members =
            (0..count(&mut after)?).map(|_| read(&mut after, depth + 1).map(|own| own.shape));
        let members = members.collect::<Result<_>>()?;
        *rest = after;
        let shape = match code {
            7 => Shape::Collection(members),
            ..7 => Shape::from_members(members),
            _ => of_members(code, members)?,
        };
        return Ok(Geometry::new(dims, shape));
    }
    for _ in 0..if plain == 3 { count(&mut after)? } else { 1 } {
        let vertices = if plain == 1 { 1 } else { count(&mut after)? };
        after = after
            .get(vertices.saturating_mul(dims.count() * size_of::<f64>())..)
            .unwrap_or_default();
    }
    *rest = after;
    let mut geometry =
        Wkb::new(&[&head, &body[..body.len() - after.len()]].concat()).to_geometry()?;
    if let (CIRCULAR_STRING, Shape::LineString(vertices)) = (code, &geometry.shape) {
        geometry.shape = circular_string(vertices)?;
    }
    Ok(geometry)
}
