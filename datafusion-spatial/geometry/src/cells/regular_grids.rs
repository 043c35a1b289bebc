//! Regular grids from the origin, numbered as PostGIS numbers them.

use crate::{Coord, Rect, Result, Ring, limits, refuse};

pub struct Tile {
    pub outline: Ring,
    pub column: i32,
    pub row: i32,
}

/// The squares that meet `bounds`, column by column. Neighbours share their corners exactly.
pub fn squares(size: f64, bounds: Rect) -> Result<Vec<Tile>> {
    let span = |min: f64, max: f64| ((min / size).floor(), (max / size).floor());
    let rows = span(bounds.min.y, bounds.max.y);
    tiles(
        size,
        bounds,
        span(bounds.min.x, bounds.max.x),
        [rows; 2],
        |i, j| square(size, i, j),
    )
}

/// The flat-topped hexagons with edges of `size` whose boxes meet `bounds`. Odd columns stand half
/// a row higher.
pub fn hexagons(size: f64, bounds: Rect) -> Result<Vec<Tile>> {
    let (width, height) = (1.5 * size, 3_f64.sqrt() * size);
    let columns = (
        ((bounds.min.x - size) / width).ceil(),
        ((bounds.max.x + size) / width).floor(),
    );
    let rows = [0.5, 0.0].map(|shift| {
        (
            (bounds.min.y / height + shift).floor(),
            (bounds.max.y / height + shift).floor(),
        )
    });
    tiles(size, bounds, columns, rows, |i, j| hexagon(size, i, j))
}

/// The outline of the square in a column and row.
pub fn square(size: f64, i: f64, j: f64) -> Ring {
    Rect::new(i * size, j * size, (i + 1.0) * size, (j + 1.0) * size).to_ring()
}

/// The outline of the hexagon in a column and row.
pub fn hexagon(size: f64, i: f64, j: f64) -> Ring {
    const CORNERS: [(f64, f64); 7] = [
        (-1.0, 0.0),
        (-0.5, -0.5),
        (0.5, -0.5),
        (1.0, 0.0),
        (0.5, 0.5),
        (-0.5, 0.5),
        (-1.0, 0.0),
    ];
    let (height, j) = (3_f64.sqrt() * size, j + 0.5 * i.rem_euclid(2.0));
    CORNERS
        .map(|(x, y)| Coord::new(size * (1.5 * i + x), height * (j + y)))
        .into()
}

/// `rows` are those of the even and of the odd columns. All spans include both ends.
fn tiles(
    size: f64,
    bounds: Rect,
    columns: (f64, f64),
    rows: [(f64, f64); 2],
    outline: impl Fn(f64, f64) -> Ring,
) -> Result<Vec<Tile>> {
    if bounds.is_empty() || size <= 0.0 {
        return Ok(Vec::new());
    }
    if size.is_nan() || size > limits::MAX_ORDINATE {
        refuse!("the size must be a finite number up to 1e150, not {size:?}");
    }
    let count = |(first, last): (f64, f64)| last - first + 1.0;
    limits::check_result_size(
        count(columns) * count(rows[0]).max(count(rows[1])) * outline(0.0, 0.0).len() as f64,
        "vertices",
    )?;
    if [columns, rows[0], rows[1]]
        .iter()
        .any(|(first, last)| first.abs().max(last.abs()) > i32::MAX.into())
    {
        refuse!("cells of size {size:?} so far from the origin have numbers too large for an INT");
    }
    let numbers = |(first, last): (f64, f64)| first as i32..=last as i32;
    let places = numbers(columns).flat_map(|column| {
        numbers(rows[column.rem_euclid(2) as usize]).map(move |row| (column, row))
    });
    Ok(places
        .map(|(column, row)| Tile {
            outline: outline(column.into(), row.into()),
            column,
            row,
        })
        .collect())
}
