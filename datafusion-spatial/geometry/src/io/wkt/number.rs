//! Numbers as PostGIS prints them.

use crate::cancel::checkpoint;
use std::io::Write;

pub const DEFAULT_DECIMALS: usize = 15;

/// Appends the shortest decimal that reads back as `value`, rounded half to even to at most
/// `decimals` places. Outside 1e-8 to 1e15 it has an exponent.
#[inline]
pub fn write_number(value: f64, decimals: usize, out: &mut Vec<u8>) {
    checkpoint();
    let size = value.abs();
    if (1e-5..1e15).contains(&size) {
        if !write_scaled(value, decimals, out) {
            write_shortest(value, decimals, out);
        }
    } else {
        write_unusual(value, decimals, out);
    }
}

/// For a size at which zmij uses no exponent.
#[inline]
fn write_shortest(value: f64, decimals: usize, out: &mut Vec<u8>) {
    let mut buffer = zmij::Buffer::new();
    let (number, whole) = (buffer.format_finite(value), value.abs() as u64);
    let point = usize::from(value < 0.0) + 1 + whole.checked_ilog10().unwrap_or(0) as usize;
    if number.len() - point - 1 <= decimals && whole as f64 != value.abs() {
        out.extend_from_slice(number.as_bytes());
    } else {
        write_rounded(number, decimals, out);
    }
}

/// Writes a number that has few digits, or of which few are wanted, as a scaled integer.
///
/// It declines, and writes nothing, unless it is sure to agree with [`write_shortest`].
#[inline]
fn write_scaled(value: f64, decimals: usize, out: &mut Vec<u8>) -> bool {
    const POWERS: [f64; 10] = [1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9];
    let size = value.abs();
    // The scaled number stays below 1e14, where it is within 0.02 of the scaled shortest decimal.
    let places = match size {
        ..1e5 => decimals.min(9),
        ..99_999_999.0 => decimals.min(6),
        _ => return false,
    };
    let scaled = size * POWERS[places];
    let units = (scaled + 0.5) as i64;
    let miss = (scaled - units as f64).abs();
    let is_sure = match places == decimals {
        true => miss < 0.45,
        false => miss < 0.02 && units as f64 / POWERS[places] == size,
    };
    if !is_sure || units == 0 {
        return false;
    }
    let billionths = units as u64 * POWERS[9 - places] as u64;
    let (whole, fraction) = (billionths / 1_000_000_000, billionths % 1_000_000_000);
    let (whole, last_eight) = (eight_digits(whole), eight_digits(fraction % 100_000_000));
    let leading_zeros = (whole.trailing_zeros() / 8).min(7) as usize;

    const ZEROS: u64 = u64::from_le_bytes([b'0'; 8]);
    let start = out.len();
    out.extend_from_slice(&[b'-'; 19]);
    let digits = start + usize::from(value < 0.0);
    let point = digits + 8 - leading_zeros;
    out[digits..][..8].copy_from_slice(&((whole + ZEROS) >> (8 * leading_zeros)).to_le_bytes());
    out[point..][..2].copy_from_slice(&[b'.', b'0' + (fraction / 100_000_000) as u8]);
    out[point + 2..][..8].copy_from_slice(&(last_eight + ZEROS).to_le_bytes());
    out.truncate(match fraction {
        0 => point,
        _ => point + 10 - last_eight.leading_zeros() as usize / 8,
    });
    true
}

/// The digits of a number below 1e8, one in each byte, with the first in the lowest.
///
/// Each step halves every group of digits at once, dividing by a multiplication and a shift.
#[inline]
fn eight_digits(number: u64) -> u64 {
    let fours = (number / 10_000) | (number % 10_000) << 32;
    let high = ((fours * 10_486) >> 20) & 0x0000_007f_0000_007f;
    let twos = high | (fours - 100 * high) << 16;
    let high = ((twos * 103) >> 10) & 0x000f_000f_000f_000f;
    high | (twos - 10 * high) << 8
}

#[cold]
fn write_unusual(value: f64, decimals: usize, out: &mut Vec<u8>) {
    let size = value.abs();
    if size == 0.0 {
        out.push(b'0');
    } else if size.is_nan() {
        out.extend_from_slice(b"NaN");
    } else if size.is_infinite() {
        out.extend_from_slice(if value < 0.0 {
            b"-Infinity"
        } else {
            b"Infinity"
        });
    } else if size > 1e-8 && size < 1.0 {
        write_rounded(&value.to_string(), decimals, out);
    } else {
        let text = format!("{value:e}");
        let (mantissa, exponent) = text.split_once('e').unwrap_or((&text, "0"));
        write_rounded(mantissa, decimals, out);
        let sign = if size > 1.0 { "+" } else { "" };
        write!(out, "e{sign}{exponent}").expect("writing to a Vec cannot fail");
    }
}

fn write_rounded(number: &str, decimals: usize, out: &mut Vec<u8>) {
    let number = number.strip_suffix(".0").unwrap_or(number).as_bytes();
    let point = number
        .iter()
        .position(|&byte| byte == b'.')
        .unwrap_or(number.len());
    let cut = (point + 1).saturating_add(decimals);
    if cut >= number.len() {
        return out.extend_from_slice(number);
    }
    let (kept, dropped) = number.split_at(cut);
    let is_negative = kept[0] == b'-';
    let start = out.len() + usize::from(is_negative);
    out.extend_from_slice(kept);
    let is_odd = kept
        .iter()
        .rfind(|&&byte| byte != b'.')
        .is_some_and(|digit| digit % 2 == 1);
    if dropped > b"5".as_slice() || (dropped == b"5" && is_odd) {
        add_one_unit(out, start);
    }
    while out.pop_if(|byte| *byte == b'0').is_some() {}
    out.pop_if(|byte| *byte == b'.');
    if is_negative && out[start..] == *b"0" {
        out.remove(start - 1);
    }
}

fn add_one_unit(out: &mut Vec<u8>, start: usize) {
    for digit in out[start..].iter_mut().rev().filter(|byte| **byte != b'.') {
        if *digit != b'9' {
            *digit += 1;
            return;
        }
        *digit = b'0';
    }
    out.insert(start, b'1');
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_quick_ways_agree_with_rounding_the_shortest_decimal() {
        let mut rng = fastrand::Rng::with_seed(7);
        for _ in 0..100_000 {
            let digits = rng.u32(1..=17);
            let near = [0, 5, 10_i64.pow(digits) - 1, rng.i64(1..10_i64.pow(digits))];
            let text = format!(
                "{}e-{}",
                near[rng.usize(..8).min(3)],
                rng.u32(..=digits + 3)
            );
            let size = text.parse::<f64>().unwrap().to_bits();
            let size = f64::from_bits(size + rng.u64(..8).saturating_sub(5));
            let (value, decimals) = (if rng.bool() { size } else { -size }, rng.usize(..18));
            if (1e-5..1e15).contains(&size) {
                let (mut quick, mut plain) = (vec![b' '], vec![b' ']);
                write_number(value, decimals, &mut quick);
                // Of two shortest decimals PostGIS takes the even one, as zmij does and std does not.
                write_rounded(zmij::Buffer::new().format(value), decimals, &mut plain);
                assert_eq!(quick, plain, "{value} to {decimals} places");
            }
        }
    }
}
