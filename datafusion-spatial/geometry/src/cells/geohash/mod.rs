//! [Geohashes](https://en.wikipedia.org/wiki/Geohash) of any length, as PostGIS writes them.

mod cell;
mod cover;

use crate::{Rect, Result, Xy, refuse};

pub use cell::{decode, neighbours};
pub use cover::cover;

/// The longest geohash that is written. Two doubles have run out of digits long before it.
pub const MAX_CHARS: usize = 1000;

/// The length of a point's geohash when none is asked for.
const POINT_CHARS: usize = 20;
const ALPHABET: &[u8; 32] = b"0123456789bcdefghjkmnpqrstuvwxyz";
const CHAR_BITS: usize = 5;

/// How many characters come from one interleaved word, and how many bits of each axis they hold.
const WORD_CHARS: usize = 12;
const WORD_AXIS_BITS: usize = WORD_CHARS * CHAR_BITS / 2;

/// The geohash of the centre of `bounds`, or `None` if they are empty. See [`append_bounds`].
pub fn encode_bounds(bounds: Rect, max_chars: Option<usize>) -> Result<Option<String>> {
    let mut hash = String::with_capacity(POINT_CHARS);
    Ok(append_bounds(bounds, max_chars, &mut hash)?.then_some(hash))
}

/// Appends the geohash of the centre of `bounds`; returns `false` if they are empty.
///
/// It has `max_chars` characters. With `None` or 0 a point gets 20, and a box as many as name a
/// cell that holds it, which may be none.
#[inline]
pub fn append_bounds(bounds: Rect, max_chars: Option<usize>, out: &mut String) -> Result<bool> {
    if bounds.is_empty() {
        return Ok(false);
    }
    let Rect { min, max } = bounds;
    if !Rect::WORLD.covers(&bounds) {
        refuse!(
            "a geohash needs longitude and latitude in decimal degrees, but the bounds are ({} {}, {} {})",
            min.x,
            min.y,
            max.x,
            max.y
        );
    }
    let chars = match max_chars {
        Some(chars @ 1..=MAX_CHARS) => chars,
        None | Some(0) if min == max => POINT_CHARS,
        None | Some(0) => enclosing_chars(bounds),
        Some(chars) => refuse!("a geohash has at most {MAX_CHARS} characters, not {chars}"),
    };
    append_in_range(min + (max - min) / 2.0, chars, out);
    Ok(true)
}

#[inline]
fn append_in_range(point: Xy, chars: usize, out: &mut String) {
    let (column, longitudes) = Span::LONGITUDES.cell_of(point.x);
    let (row, latitudes) = Span::LATITUDES.cell_of(point.y);
    let word = spread(column) << 1 | spread(row);
    out.reserve(chars);
    for digit in (WORD_CHARS.saturating_sub(chars)..WORD_CHARS).rev() {
        out.push(letter((word >> (digit * CHAR_BITS)) as usize));
    }
    if chars > WORD_CHARS {
        append_by_halving(point, [longitudes, latitudes], chars - WORD_CHARS, out);
    }
}

fn append_by_halving(point: Xy, mut cell: [Span; 2], chars: usize, out: &mut String) {
    for index in 0..chars {
        let bits = index * CHAR_BITS..(index + 1) * CHAR_BITS;
        out.push(letter(bits.fold(0, |digit, bit| {
            let axis = bit % 2;
            digit << 1 | usize::from(cell[axis].halve_towards([point.x, point.y][axis]))
        })));
    }
}

/// The length of the longest geohash whose cell holds `bounds` clear of every line that cut it.
fn enclosing_chars(bounds: Rect) -> usize {
    let mut cell = [Span::LONGITUDES, Span::LATITUDES];
    let extents = [(bounds.min.x, bounds.max.x), (bounds.min.y, bounds.max.y)];
    let mut bits = 0;
    loop {
        let (span, (min, max)) = (&mut cell[bits % 2], extents[bits % 2]);
        if (min..=max).contains(&span.middle()) || bits == MAX_CHARS * CHAR_BITS {
            return bits / CHAR_BITS;
        }
        span.halve_towards(min);
        bits += 1;
    }
}

#[inline]
fn letter(digit: usize) -> char {
    // The mask shows the compiler that this is one byte of UTF-8.
    char::from(ALPHABET[digit % ALPHABET.len()] & 0x7f)
}

/// Moves bit `i` to bit `2 * i`.
#[inline]
fn spread(bits: u32) -> u64 {
    [16, 8, 4, 2, 1]
        .into_iter()
        .fold(u64::from(bits), |word, shift| {
            (word | word << shift) & (u64::MAX / ((1 << shift) + 1))
        })
}

/// One axis of a cell.
#[derive(Clone, Copy)]
struct Span {
    low: f64,
    high: f64,
}

impl Span {
    const LONGITUDES: Self = Self {
        low: -180.0,
        high: 180.0,
    };
    const LATITUDES: Self = Self {
        low: -90.0,
        high: 90.0,
    };

    #[inline]
    fn middle(self) -> f64 {
        (self.low + self.high) / 2.0
    }

    /// The lower half and the upper one.
    #[inline]
    fn halves(self) -> [Self; 2] {
        let middle = self.middle();
        [(self.low, middle), (middle, self.high)].map(|(low, high)| Self { low, high })
    }

    /// Keeps the half that holds `value`, and returns whether that is the upper one.
    #[inline]
    fn halve_towards(&mut self, value: f64) -> bool {
        let upper = value >= self.middle();
        *self = self.halves()[usize::from(upper)];
        upper
    }

    /// The number and span of the cell that [`WORD_AXIS_BITS`] halvings lead to.
    #[inline]
    fn cell_of(self, value: f64) -> (u32, Self) {
        const CELLS: u32 = 1 << WORD_AXIS_BITS;
        let width = (self.high - self.low) / f64::from(CELLS);
        let border = |cell: u32| self.low + f64::from(cell) * width;
        // Borders are exact, so rounding can only carry a value up to the next one.
        let guess = (((value - self.low) / width) as u32).min(CELLS - 1);
        let cell = guess - u32::from(value < border(guess));
        (
            cell,
            Self {
                low: border(cell),
                high: border(cell + 1),
            },
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn of_point(x: f64, y: f64, chars: Option<usize>) -> String {
        encode_bounds(Rect::new(x, y, x, y), chars)
            .unwrap()
            .unwrap()
    }

    #[test]
    fn points_match_postgis() {
        assert_eq!(of_point(1.0, 1.0, None), "s00twy01mtw037ms06g7");
        assert_eq!(of_point(1.0, 1.0, Some(0)), "s00twy01mtw037ms06g7");
        assert_eq!(of_point(1.0, 1.0, Some(3)), "s00");
        assert_eq!(of_point(180.0, 90.0, None), "z".repeat(20));
        assert_eq!(of_point(0.0, 0.0, Some(25)), format!("s{}", "0".repeat(24)));
    }

    #[test]
    fn a_box_gets_the_cell_that_holds_it() {
        let hash = |bounds| encode_bounds(bounds, None).unwrap();
        assert_eq!(hash(Rect::new(1.0, 1.0, 1.001, 1.001)).unwrap(), "s00twy0");
        assert_eq!(hash(Rect::new(0.0, 0.0, 1.0, 1.0)).unwrap(), "");
        assert_eq!(hash(Rect::EMPTY), None);
    }

    #[test]
    fn refuses_projected_input_and_absurd_lengths() {
        let cause = |x, chars| {
            encode_bounds(Rect::new(x, 1.0, x, 1.0), chars)
                .unwrap_err()
                .to_string()
        };
        assert!(cause(181.0, None).contains("decimal degrees"));
        assert!(cause(1.0, Some(MAX_CHARS + 1)).contains("at most"));
    }

    #[test]
    fn interleaving_agrees_with_halving_at_cell_borders() {
        let mut rng = fastrand::Rng::with_seed(1);
        let mut near_border = |limit: f64| {
            let cells = 1_i64 << rng.u32(0..40);
            let border = limit * rng.i64(-cells..=cells) as f64 / cells as f64;
            [border.next_down(), border, border.next_up()][rng.usize(..3)].clamp(-limit, limit)
        };
        for _ in 0..10_000 {
            let (x, y) = (near_border(180.0), near_border(90.0));
            let mut slow = String::new();
            append_by_halving(
                Xy { x, y },
                [Span::LONGITUDES, Span::LATITUDES],
                20,
                &mut slow,
            );
            assert_eq!(of_point(x, y, None), slow, "{x} {y}");
        }
    }
}
