//! The ways in which a shapefile names the encoding of its text.

use encoding_rs::Encoding;

pub const ADVICE: &str =
    "name the encoding with CREATE EXTERNAL TABLE .. OPTIONS ('encoding' 'windows-1252')";

/// Reads a label such as `UTF-8` or `Big-5`, or Esri's `1250`, `ANSI 1250` and `88591`.
pub fn named(name: &str) -> Option<&'static Encoding> {
    let compact = name.replace(['-', ' ', '_'], "").to_ascii_lowercase();
    let number = compact.trim_start_matches(|letter: char| letter.is_ascii_alphabetic());
    [name, &compact, &format!("iso{compact}")]
        .iter()
        .find_map(|label| Encoding::for_label_no_replacement(label.as_bytes()))
        .or_else(|| codepage::to_encoding_no_replacement(number.parse().ok()?))
}

/// Reads the language driver byte of a `.dbf`.
pub fn of_language_driver(driver: u8) -> Option<&'static Encoding> {
    codepage::to_encoding(match driver {
        0x03 | 0x57..=0x59 => 1252,
        0x13 | 0x7b => 932,
        0x26 | 0x65 => 866,
        0x4d | 0x7a => 936,
        0x4e | 0x79 => 949,
        0x4f | 0x78 => 950,
        0x50 | 0x7c => 874,
        0x7d => 1255,
        0x7e => 1256,
        0xc8 => 1250,
        0xc9 => 1251,
        0xca => 1254,
        0xcb => 1253,
        0xcc => 1257,
        _ => return None,
    })
}
