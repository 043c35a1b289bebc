//! The ways in which a shapefile names the encoding of its text.

use std::borrow::Cow;

use yore::{CodePage, code_pages};

pub const ADVICE: &str =
    "name the encoding with CREATE EXTERNAL TABLE .. OPTIONS ('encoding' 'windows-1252')";

#[derive(Debug, Clone, Copy)]
pub enum Encoding {
    Web(&'static encoding_rs::Encoding),
    /// One of the code pages of DOS, which the web does not have.
    Dos(u16),
}

fn dos_page(number: u16) -> Option<&'static dyn CodePage> {
    Some(match number {
        437 => &code_pages::CP437,
        737 => &code_pages::CP737,
        850 => &code_pages::CP850,
        852 => &code_pages::CP852,
        855 => &code_pages::CP855,
        857 => &code_pages::CP857,
        860 => &code_pages::CP860,
        861 => &code_pages::CP861,
        862 => &code_pages::CP862,
        863 => &code_pages::CP863,
        864 => &code_pages::CP864,
        865 => &code_pages::CP865,
        869 => &code_pages::CP869,
        _ => return None,
    })
}

impl Encoding {
    pub const UTF_8: Self = Self::Web(encoding_rs::UTF_8);

    fn numbered(page: u16) -> Option<Self> {
        (codepage::to_encoding_no_replacement(page).map(Self::Web))
            .or(dos_page(page).map(|_| Self::Dos(page)))
    }

    /// Reads a label such as `UTF-8` or `Big-5`, or Esri's `1250`, `ANSI 1250` and `88591`.
    pub fn named(name: &str) -> Option<Self> {
        let compact = name.replace(['-', ' ', '_'], "").to_ascii_lowercase();
        let number = compact.trim_start_matches(|letter: char| letter.is_ascii_alphabetic());
        [name, &compact, &format!("iso{compact}")]
            .iter()
            .find_map(|label| encoding_rs::Encoding::for_label_no_replacement(label.as_bytes()))
            .map(Self::Web)
            .or_else(|| Self::numbered(number.parse().ok()?))
    }

    /// For a label that stands for whatever the writer's machine used: what that is in the West.
    pub fn of_machine(label: &str) -> Option<Self> {
        match &*label.to_ascii_lowercase() {
            "ansi" | "system" => Self::numbered(1252),
            "oem" => Self::numbered(437),
            _ => None,
        }
    }

    /// Reads the language driver byte of a `.dbf`.
    pub fn of_language_driver(driver: u8) -> Option<Self> {
        Self::numbered(match driver {
            0x01 | 0x09 | 0x0b | 0x0d | 0x0f | 0x11 | 0x15 | 0x18 | 0x19 | 0x1b => 437,
            0x02 | 0x0a | 0x0e | 0x10 | 0x12 | 0x14 | 0x16 | 0x1a | 0x1d | 0x25 | 0x37 => 850,
            0x03 | 0x57..=0x59 => 1252,
            0x04 => 10000,
            0x08 | 0x17 | 0x66 => 865,
            0x13 | 0x7b => 932,
            0x1c | 0x6c => 863,
            0x1f | 0x22 | 0x23 | 0x40 | 0x64 | 0x87 => 852,
            0x24 => 860,
            0x26 | 0x65 => 866,
            0x4d | 0x7a => 936,
            0x4e | 0x79 => 949,
            0x4f | 0x78 => 950,
            0x50 | 0x7c => 874,
            0x67 => 861,
            0x6a | 0x86 => 737,
            0x6b | 0x88 => 857,
            0x7d => 1255,
            0x7e => 1256,
            0x96 => 10007,
            0xc8 => 1250,
            0xc9 => 1251,
            0xca => 1254,
            0xcb => 1253,
            0xcc => 1257,
            _ => return None,
        })
    }

    pub fn name(self) -> String {
        match self {
            Self::Web(own) => own.name().to_owned(),
            Self::Dos(page) => format!("code page {page}"),
        }
    }

    pub fn decode(self, bytes: &[u8]) -> Option<Cow<'_, str>> {
        match self {
            Self::Web(own) => own.decode_without_bom_handling_and_without_replacement(bytes),
            Self::Dos(page) => dos_page(page)?.decode(bytes).ok(),
        }
    }

    pub fn decode_lossy(self, bytes: &[u8]) -> Cow<'_, str> {
        match self {
            Self::Web(own) => own.decode_without_bom_handling(bytes).0,
            Self::Dos(page) => {
                dos_page(page).map_or_else(Cow::default, |own| own.decode_lossy(bytes))
            }
        }
    }
}
