//! Positions along a [Hilbert curve](https://en.wikipedia.org/wiki/Hilbert_curve): sort keys that keep
//! near things together.

use crate::{Rect, Xy};

/// A key from 0 to 2^32 - 1 on a curve that fills `frame`. A point outside goes to the nearest edge.
pub fn key_within(point: Xy, frame: Rect) -> i64 {
    let last = f64::from(u16::MAX);
    let column = ((point.x - frame.min.x) * (last / frame.width())) as u16;
    let row = ((point.y - frame.min.y) * (last / frame.height())) as u16;
    position(column.into(), row.into(), u16::BITS).cast_signed()
}

/// A key on a curve through all single-precision floats, which suits coordinates in any unit.
pub fn key(point: Xy) -> i64 {
    let rank = |ordinate: f64| {
        // The sum turns -0 into 0.
        let bits = (ordinate as f32 + 0.0).to_bits();
        if ordinate < 0.0 {
            !(bits | 1 << 31)
        } else {
            bits | 1 << 31
        }
    };
    i64::MIN.wrapping_add_unsigned(position(rank(point.x), rank(point.y), u32::BITS))
}

/// As [`key`], on the curve of PostGIS's `ORDER BY`. No key is `i64::MIN`.
///
/// Degrees and Mercator's metres are scaled to between 1 and 2, where floats are evenly spaced.
pub fn sort_key(point: Xy, srid: i32) -> i64 {
    let (x, y) = (point.x as f32, point.y as f32);
    let scaled = |own: f32, span: f64| (1.5 + f64::from(own) / span) as f32;
    let (x, y) = match srid {
        4326 => (scaled(x, 512.0), scaled(y, 256.0)),
        3857 | 3395 => (scaled(x, 67_108_864.0), scaled(y, 67_108_864.0)),
        _ => (x, y),
    };
    i64::MIN.wrapping_add_unsigned(position(y.to_bits(), x.to_bits(), u32::BITS).max(1))
}

/// A curve that fills the place where most points lie. Strays come after all others.
#[derive(Debug, Clone, Copy)]
pub struct FittedCurve {
    frame: Rect,
    /// A point outside this is a stray.
    fence: Rect,
}

impl FittedCurve {
    const BITS: u32 = 31;
    /// At each end of each axis, one point in this many has no say in where the fence stands.
    const TRIMMED: usize = 20;
    /// How far the fence is from the other points, in multiples of their extent.
    const REACH: f64 = 4.0;

    pub fn new(sample: &[Xy]) -> Self {
        let is_finite = |point: &&Xy| point.x.is_finite() && point.y.is_finite();
        let finite = sample.iter().filter(is_finite);
        let middle = |axis: fn(&Xy) -> f64| {
            let mut values: Vec<_> = finite.clone().map(axis).collect();
            values.sort_unstable_by(f64::total_cmp);
            let trimmed = values.len() / Self::TRIMMED;
            Some((*values.get(trimmed)?, values[values.len() - 1 - trimmed]))
        };
        let fence = match middle(|point| point.x).zip(middle(|point| point.y)) {
            Some(((west, east), (south, north))) => {
                let reach = Self::REACH * (east - west).max(north - south);
                Rect::new(west - reach, south - reach, east + reach, north + reach)
            }
            None => Rect::EMPTY,
        };
        let mut frame = Rect::around(finite.copied().filter(|point| fence.covers_point(*point)));
        // Cells much longer than wide would make thin pages, which many queries meet.
        let least = frame.width().max(frame.height()) / 2.0;
        frame.add(frame.min + Xy { x: least, y: least });
        Self { frame, fence }
    }

    pub fn key(&self, point: Xy) -> u64 {
        if !self.fence.covers_point(point) {
            return 1 << 63 | key(point).abs_diff(i64::MIN) >> 1;
        }
        let last = f64::from(u32::MAX >> (u32::BITS - Self::BITS));
        let cell = |offset: f64, length: f64| (offset / length * last).clamp(0.0, last) as u32;
        let offset = point - self.frame.min;
        let column = cell(offset.x, self.frame.width());
        position(column, cell(offset.y, self.frame.height()), Self::BITS)
    }
}

/// How many cells the curve visits before this one, in a square of `2^bits` cells a side.
#[inline]
fn position(column: u32, row: u32, bits: u32) -> u64 {
    let (column, row) = (column << (u32::BITS - bits), row << (u32::BITS - bits));
    let (mut position, mut turn) = (0, 0);
    for shift in [28, 24, 20, 16, 12, 8, 4, 0] {
        let step = FOUR_LEVELS[turn | ((column >> shift & 15) << 4 | row >> shift & 15) as usize];
        position = position << 8 | u64::from(step & 0xFF);
        turn = usize::from(step & 0x300);
    }
    position >> (2 * (u32::BITS - bits))
}

/// From a turn and four bits each of column and row, to the next turn and eight bits of position.
/// A turn has a bit for being transposed and one for being reversed.
static FOUR_LEVELS: [u16; 1024] = {
    let mut table = [0; 1024];
    let mut index = 0;
    while index < 1024 {
        let (mut is_transposed, mut is_reversed) = (index >> 8 & 1, index >> 9);
        let (mut position, mut level) = (0, 4);
        while level > 0 {
            level -= 1;
            let (x, y) = (index >> (4 + level) & 1, index >> level & 1);
            let change = is_reversed ^ (is_transposed & (x ^ y));
            let (right, upper) = (x ^ change, y ^ change);
            position = position << 2 | (3 * right) ^ upper;
            // The curve is transposed in both lower quarters, and also reversed in the right one.
            is_transposed ^= 1 - upper;
            is_reversed ^= right & (1 - upper);
        }
        table[index] = (is_reversed << 9 | is_transposed << 8 | position) as u16;
        index += 1;
    }
    table
};

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_curve_visits_every_cell_by_single_steps() {
        let mut cells: Vec<(u32, u32)> = (0..1024).map(|cell| (cell / 32, cell % 32)).collect();
        cells.sort_by_key(|&(column, row)| position(column, row, 5));
        for (index, [from, to]) in cells.array_windows().enumerate() {
            assert_eq!(position(from.0, from.1, 5), index as u64);
            assert_eq!(from.0.abs_diff(to.0) + from.1.abs_diff(to.1), 1);
        }
    }

    #[test]
    fn the_table_agrees_with_turning_the_square_level_by_level() {
        let plain = |mut column: u32, mut row: u32, bits: u32| {
            (0..bits).rev().fold(0, |position, bit| {
                let (right, upper) = (column >> bit & 1, row >> bit & 1);
                (column, row) = match (upper, right) {
                    (0, 0) => (row, column),
                    (0, _) => (!row, !column),
                    _ => (column, row),
                };
                position << 2 | u64::from((3 * right) ^ upper)
            })
        };
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..5000 {
            let bits = rng.u32(1..=32);
            let [column, row] = [(); 2].map(|()| rng.u32(..) >> (32 - bits));
            assert_eq!(position(column, row, bits), plain(column, row, bits));
        }
    }

    #[test]
    fn keys_in_a_frame_match_duckdb() {
        let key = |x, y| key_within(Xy { x, y }, Rect::new(0.0, 0.0, 8.0, 8.0));
        assert_eq!(key(0.0, 5.0), 1_096_111_445);
        assert_eq!(key(3.0, 5.0), 2_013_265_920);
        assert_eq!(key(8.0, 5.0), 3_198_855_850);
        assert_eq!(key(9.0, -1.0), 4_294_967_295);
    }

    #[test]
    fn strays_do_not_bend_a_fitted_curve() {
        let at = |cell: u32| Xy::from((f64::from(cell / 32) - 900.0, f64::from(cell % 32) + 500.0));
        let strays = [(0.0, 0.0), (1e300, -1e300), (f64::INFINITY, 1.0)].map(Xy::from);
        let mut points: Vec<_> = strays.into_iter().chain((0..1024).map(at)).collect();
        let curve = FittedCurve::new(&points);
        points.sort_by_key(|&point| curve.key(point));
        for [from, to] in points[..1024].array_windows() {
            assert_eq!((from.x - to.x).abs() + (from.y - to.y).abs(), 1.0);
        }
    }

    #[test]
    fn a_curve_fitted_to_one_place_or_none_still_tells_places_apart() {
        for sample in [&[][..], &[Xy { x: 1.0, y: 1.0 }; 40]] {
            let curve = FittedCurve::new(sample);
            let keys = [(-7.0, -2.0), (-7.0, 3.0), (4.0, 4.0)].map(|at| curve.key(at.into()));
            assert!(keys.is_sorted_by(|a, b| a < b));
        }
    }

    #[test]
    fn keys_without_a_frame_go_round_the_quadrants() {
        let corners = [(-7.0, -2.0), (-1e6, 3.0), (0.5, 1e200), (4.0, -4.0)];
        assert!(corners.map(|corner| key(corner.into())).is_sorted());
    }
}
