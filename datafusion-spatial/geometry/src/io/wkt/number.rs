//! Numbers as PostGIS prints them.

use crate::cancel::checkpoint;
use std::io::Write;

pub const DEFAULT_DECIMALS: usize = 15;

/// Appends the shortest decimal that reads back as `value`, rounded half to even to at most
/// `decimals` places. Outside 1e-8 to 1e15 it has an exponent.
pub fn write_number(value: f64, decimals: usize, out: &mut Vec<u8>) {
    checkpoint();
    let size = value.abs();
    if (1e-5..1e15).contains(&size) {
        // zmij uses no exponent in this range.
        write_rounded(zmij::Buffer::new().format_finite(value), decimals, out);
    } else if size == 0.0 {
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
