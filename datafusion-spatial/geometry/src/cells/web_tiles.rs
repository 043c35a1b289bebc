//! The square [tiles of web maps](https://en.wikipedia.org/wiki/Tiled_web_map), counted from the
//! north-west corner.

use std::f64::consts::PI;

use crate::limits::check_lon_lat;
use crate::{Rect, Result, Xy, refuse};

/// The world in EPSG:3857.
pub const WEB_MERCATOR: Rect = {
    const HALF: f64 = PI * 6_378_137.0;
    Rect::new(-HALF, -HALF, HALF, HALF)
};

const MAX_ZOOM: i64 = 31;
const MAX_QUADKEY_LEVEL: i64 = 23;

/// The tile's part of `world`, widened by `margin` tiles on each side but not beyond `world`.
pub fn bounds(zoom: i64, column: i64, row: i64, world: Rect, margin: f64) -> Result<Rect> {
    if !(0..=MAX_ZOOM).contains(&zoom) {
        refuse!("the zoom must be from 0 to {MAX_ZOOM}, not {zoom}");
    }
    let last = (1 << zoom) - 1;
    if column.min(row) < 0 || column.max(row) > last {
        refuse!("at zoom {zoom} x and y must be from 0 to {last}, not {column} and {row}");
    }
    if margin.is_nan() || margin < -0.5 {
        refuse!("the margin must be at least -0.5, not {margin}");
    }
    if !(world.width() > 0.0 && world.height() > 0.0) {
        refuse!("the bounds have no area");
    }
    let (column, row, tiles) = (column as f64, row as f64, (last + 1) as f64);
    let x = |column: f64| world.min.x + world.width() / tiles * column;
    let y = |row: f64| world.max.y - world.height() / tiles * row;
    // A tile that is wider than the world has come round to its other side.
    let (west, east) = if 1.0 + 2.0 * margin > tiles {
        (world.min.x, world.max.x)
    } else {
        (x(column - margin), x(column + 1.0 + margin))
    };
    Ok(Rect::new(
        west.max(world.min.x),
        y(row + 1.0 + margin).max(world.min.y),
        east.min(world.max.x),
        y(row - margin).min(world.max.y),
    ))
}

/// The Bing Maps key of the tile at a longitude and latitude; near a pole, of the nearest tile.
pub fn quadkey(point: Xy, level: i64) -> Result<String> {
    if !(1..=MAX_QUADKEY_LEVEL).contains(&level) {
        refuse!("the level must be from 1 to {MAX_QUADKEY_LEVEL}, not {level}");
    }
    check_lon_lat(point)?;
    let tiles = 1_u32 << level;
    let tile = |fraction: f64| ((fraction * f64::from(tiles)) as u32).min(tiles - 1);
    let column = tile((point.x + 180.0) / 360.0);
    let row = tile(0.5 - point.y.to_radians().sin().atanh() / (2.0 * PI));
    let digit = |bit| (column >> bit & 1) + 2 * (row >> bit & 1);
    let digits = (0..level).rev().map(digit);
    Ok(digits.map(|digit| char::from(b'0' + digit as u8)).collect())
}
