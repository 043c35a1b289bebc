//! The text of PostGIS's `box2d` and `box3d`: `BOX(0 0,1 1)` and `BOX3D(0 0 0,1 1 1)`.

use super::wkt::{DEFAULT_DECIMALS, write_number};
use crate::{Coord, Dims, Geometry, Ranges, Result, refuse};

/// The value that stands for a box. `None` if the text does not begin as a box does.
pub fn parse(text: &str) -> Result<Option<Geometry>> {
    let text = text.trim();
    let after = |name: &str| {
        let (head, rest) = text.split_at_checked(name.len())?;
        head.eq_ignore_ascii_case(name).then_some(rest)
    };
    let (body, has_z) = match (after("BOX3D"), after("BOX")) {
        (Some(body), _) => (body, true),
        (None, Some(body)) => (body, false),
        (None, None) => return Ok(None),
    };
    let corner = |text: &str| {
        let numbers = text.split_whitespace().map(|number| number.parse().ok());
        match numbers.collect::<Option<Vec<f64>>>()?[..] {
            [x, y] => Some(Coord::new(x, y)),
            [x, y, z] if has_z => Some(Coord { x, y, z, m: 0.0 }),
            _ => None,
        }
    };
    let corners = || {
        let inside = body.trim_start().strip_prefix('(')?.strip_suffix(')')?;
        let (first, second) = inside.split_once(',')?;
        corner(first).zip(corner(second))
    };
    let Some((a, b)) = corners() else {
        refuse!(
            "a box is written BOX(xmin ymin,xmax ymax) or BOX3D(xmin ymin zmin,xmax ymax zmax)"
        );
    };
    Ok(Some(Ranges::between(a, b, Dims::XYZ).to_box(has_z)))
}

pub fn write(ranges: Ranges, has_z: bool) -> String {
    let mut out = Vec::from(if has_z { "BOX3D(" } else { "BOX(" });
    for (corner, end) in [(ranges.min, b','), (ranges.max, b')')] {
        for ordinate in corner.ordinates(Dims { z: has_z, m: false }) {
            write_number(ordinate, DEFAULT_DECIMALS, &mut out);
            out.push(b' ');
        }
        out.pop();
        out.push(end);
    }
    String::from_utf8_lossy(&out).into_owned()
}
