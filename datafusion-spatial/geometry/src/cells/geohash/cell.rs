//! From a geohash to its cell.

use super::{ALPHABET, CHAR_BITS, Span, WORD_CHARS, append_in_range};
use crate::{Rect, Result, Xy, refuse};

/// The cell that the first `max_chars` characters of a geohash name, in either case.
pub fn decode(hash: &str, max_chars: usize) -> Result<Rect> {
    // The library takes from 1 to 12 characters, in lower case.
    let wanted = hash.get(..max_chars).unwrap_or(hash);
    if !wanted.is_empty()
        && let Ok(cell) = geohash::decode_bbox(wanted)
    {
        return Ok(Rect::around([cell.min(), cell.max()]));
    }
    decode_by_halving(hash, max_chars)
}

fn decode_by_halving(hash: &str, max_chars: usize) -> Result<Rect> {
    let mut cell = [Span::LONGITUDES, Span::LATITUDES];
    for (index, letter) in hash.chars().take(max_chars).enumerate() {
        let is_letter = |&known: &u8| char::from(known) == letter.to_ascii_lowercase();
        let Some(digit) = ALPHABET.iter().position(is_letter) else {
            refuse!("invalid geohash: it has the character {letter:?}");
        };
        for bit in 0..CHAR_BITS {
            let span = &mut cell[(index * CHAR_BITS + bit) % 2];
            *span = span.halves()[digit >> (CHAR_BITS - 1 - bit) & 1];
        }
    }
    Ok(rect_of(cell))
}

/// The cells around one, clockwise from the north: eight, or five at a pole.
pub fn neighbours(hash: &str) -> Result<Vec<String>> {
    const STEPS: [(i8, i8); 8] = [
        (0, 1),
        (1, 1),
        (1, 0),
        (1, -1),
        (0, -1),
        (-1, -1),
        (-1, 0),
        (-1, 1),
    ];
    let cell = decode(hash, usize::MAX)?;
    let chars = checked_length(hash.len() as i64)?;
    let centres = STEPS.into_iter().map(|(east, north)| Xy {
        x: (cell.center().x + f64::from(east) * cell.width() + 180.0).rem_euclid(360.0) - 180.0,
        y: cell.center().y + f64::from(north) * cell.height(),
    });
    let on_globe = centres.filter(|centre| centre.y.abs() < 90.0);
    Ok(on_globe.map(|centre| hash_at(centre, chars)).collect())
}

/// Up to this length, a cell's borders and centre are exact.
pub(super) fn checked_length(chars: i64) -> Result<usize> {
    match usize::try_from(chars) {
        Ok(chars @ 1..=WORD_CHARS) => Ok(chars),
        _ => refuse!("the geohash must have from 1 to {WORD_CHARS} characters, not {chars}"),
    }
}

pub(super) fn hash_at(point: Xy, chars: usize) -> String {
    let mut hash = String::with_capacity(chars);
    append_in_range(point, chars, &mut hash);
    hash
}

pub(super) fn rect_of([longitudes, latitudes]: [Span; 2]) -> Rect {
    Rect::new(
        longitudes.low,
        latitudes.low,
        longitudes.high,
        latitudes.high,
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn neighbours_touch_their_cell_and_have_it_as_a_neighbour() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..1000 {
            let point = Xy {
                x: rng.f64() * 360.0 - 180.0,
                y: rng.f64() * 180.0 - 90.0,
            };
            let hash = hash_at(point, rng.usize(1..=WORD_CHARS));
            let cell = decode(&hash, usize::MAX).unwrap();
            assert_eq!(Ok(cell), decode_by_halving(&hash, usize::MAX));
            let around = neighbours(&hash).unwrap();
            let at_pole = cell.min.y == -90.0 || cell.max.y == 90.0;
            assert_eq!(around.len(), if at_pole { 5 } else { 8 });
            for other in around {
                let bounds = decode(&other, usize::MAX).unwrap();
                assert!(bounds.intersects(&cell) || bounds.union(&cell).width() == 360.0);
                assert!(other != hash && neighbours(&other).unwrap().contains(&hash));
            }
        }
    }
}
