//! The range of a value's ordinates. NaN never widens one, and as in PostGIS, nor does a hole.

use crate::GeometryType::{LineString, Polygon};
use crate::io::wkb::Writer;
use crate::{Coord, Dims, Ranges, Rect, Result, Role, Wkb};

/// The least and the greatest of what `pick` takes from the vertices, if there are any.
#[inline]
pub fn range(wkb: Wkb, pick: impl Fn(Coord) -> f64) -> Result<Option<(f64, f64)>> {
    let (mut low, mut high) = (f64::INFINITY, f64::NEG_INFINITY);
    wkb.for_each_path(|role, path| {
        if role != Role::Hole {
            path.for_each_coord(|coord| {
                let value = pick(coord);
                // One instruction each, which `f64::min` is not.
                low = if value < low { value } else { low };
                high = if value > high { value } else { high };
            });
        }
    })?;
    Ok((low <= high).then_some((low, high)))
}

/// The [`range`] of every ordinate. `None` if the value is empty.
pub fn ranges(wkb: Wkb) -> Result<Option<Ranges>> {
    let mut all: Option<Ranges> = None;
    wkb.for_each_path(|role, path| {
        for vertex in path.coords().filter(|_| role != Role::Hole) {
            let own = Ranges {
                min: vertex,
                max: vertex,
                dims: path.dims(),
            };
            all = Some(all.map_or(own, |all| all.union(own)));
        }
    })?;
    Ok(all)
}

/// The 2D box as a polygon, or as the line or point that it comes to. An empty value is kept.
pub fn envelope(wkb: Wkb, out: &mut Vec<u8>) -> Result<()> {
    let bounds = outer_bounds(wkb)?;
    if bounds.is_empty() {
        return wkb.copy(out);
    }
    let (low, high) = (Coord::from(bounds.min), Coord::from(bounds.max));
    let mut writer = Writer::new(Dims::XY, out);
    if low == high {
        writer.point(Some(low));
    } else if low.x == high.x || low.y == high.y {
        writer.header(LineString);
        writer.path([low, high].into_iter());
    } else {
        write_box(low, high, writer);
    }
    Ok(())
}

/// The box, grown on each side by the ordinates of `margin`. An empty value is kept.
pub fn expand(wkb: Wkb, margin: Coord, out: &mut Vec<u8>) -> Result<()> {
    let (bounds, dims) = (outer_bounds(wkb)?, wkb.header()?.dims);
    if bounds.is_empty() {
        return wkb.copy(out);
    }
    let range_if = |is_present: bool, pick: fn(Coord) -> f64| {
        let found = if is_present { range(wkb, pick)? } else { None };
        Result::<_>::Ok(found.unwrap_or((f64::NAN, f64::NAN)))
    };
    let (z, m) = (
        range_if(dims.z, |coord| coord.z)?,
        range_if(dims.m, |coord| coord.m)?,
    );
    let low = Coord {
        x: bounds.min.x - margin.x,
        y: bounds.min.y - margin.y,
        z: z.0 - margin.z,
        m: m.0 - margin.m,
    };
    let high = Coord {
        x: bounds.max.x + margin.x,
        y: bounds.max.y + margin.y,
        z: z.1 + margin.z,
        m: m.1 + margin.m,
    };
    write_box(low, high, Writer::new(dims, out));
    Ok(())
}

fn outer_bounds(wkb: Wkb) -> Result<Rect> {
    let mut bounds = Rect::EMPTY;
    wkb.for_each_path(|role, path| {
        if role != Role::Hole {
            bounds = bounds.union(&Rect::around(path.xys()));
        }
    })?;
    Ok(bounds)
}

/// The left side has the low Z and M, and the right side the high ones.
fn write_box(low: Coord, high: Coord, mut writer: Writer) {
    let (upper_left, lower_right) = (Coord { y: high.y, ..low }, Coord { y: low.y, ..high });
    writer.header(Polygon);
    writer.integer(1);
    writer.path([low, upper_left, high, lower_right, low].into_iter());
}
