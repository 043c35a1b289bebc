//! The systems, datums and shifts of EPSG and Esri. Each part is unpacked when it is first needed.
//!
//! `data/README.md` has the format, and how the file is made.

use std::io::{Cursor, read_to_string};
use std::sync::LazyLock;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use zip::ZipArchive;

use crate::folded;
use crate::measure::Ellipsoid;
use crate::place::Area;
use crate::shift::Shift;

const SYSTEMS_IN_BLOCK: usize = 64;
const SHIFT_BLOCKS: usize = 32;
const INTACT: &str = "the catalogue is built in, and a test reads all of it";

/// The number of that datum.
pub(crate) const WGS84: usize = 0;

fn entry(name: &str) -> String {
    type Archive = ZipArchive<Cursor<&'static [u8]>>;
    static ARCHIVE: LazyLock<Archive> = LazyLock::new(|| {
        ZipArchive::new(Cursor::new(&include_bytes!("../data/catalogue.zip")[..])).expect(INTACT)
    });
    read_to_string(ARCHIVE.clone().by_name(name).expect(INTACT)).expect(INTACT)
}

fn parsed<T: DeserializeOwned>(line: Option<&str>) -> T {
    serde_json::from_str(line.expect(INTACT)).expect(INTACT)
}

/// What is known of a system without unpacking its definition.
#[derive(Debug, Clone, Copy)]
pub struct Entry {
    pub code: i32,
    pub is_geographic: bool,
    pub(crate) datum: Option<usize>,
    is_esri: bool,
    is_retired: bool,
    has_heights: bool,
    position: usize,
}

static INDEX: LazyLock<Vec<Entry>> = LazyLock::new(|| {
    let read = |(position, line): (usize, &str)| {
        let mut words = line.split(' ');
        let (code, datum, flags) = (words.next()?, words.next()?, words.next()?);
        Some(Entry {
            code: code.parse().ok()?,
            datum: datum.parse().ok(),
            is_geographic: flags.contains('g'),
            is_esri: flags.contains('e'),
            is_retired: flags.contains('r'),
            has_heights: flags.contains('h'),
            position,
        })
    };
    let entries: Option<_> = entry("index").lines().enumerate().map(read).collect();
    entries.expect(INTACT)
});

/// A system in the forms that PROJ gives it.
#[derive(Debug, Deserialize)]
pub struct Record {
    pub projjson: Value,
    /// WKT 1 if it can be written so, and else WKT 2.
    pub wkt: String,
    /// Empty if it has none.
    pub proj_string: String,
    pub(crate) area: Option<Area>,
}

impl Entry {
    pub fn of(code: i32) -> Option<Self> {
        let position = INDEX.binary_search_by_key(&code, |own| own.code);
        position.ok().map(|position| INDEX[position])
    }

    pub fn authority(&self) -> &'static str {
        if self.is_esri { "ESRI" } else { "EPSG" }
    }

    pub fn record(&self) -> Record {
        let block = entry(&format!("systems/{}", self.position / SYSTEMS_IN_BLOCK));
        parsed(block.lines().nth(self.position % SYSTEMS_IN_BLOCK))
    }

    /// Of the codes of one system, the least by this is its usual one.
    pub(crate) fn rank(&self) -> impl Ord + use<> {
        (self.has_heights, self.is_retired, self.is_esri, self.code)
    }
}

/// In the order of their codes.
pub fn systems() -> impl Iterator<Item = (Entry, Record)> {
    records_of(INDEX.iter().copied())
}

pub(crate) fn on_datum(datum: usize, is_geographic: bool) -> impl Iterator<Item = (Entry, Record)> {
    let fits = move |own: &Entry| own.datum == Some(datum) && own.is_geographic == is_geographic;
    records_of(INDEX.iter().copied().filter(fits))
}

/// Unpacks a block once for all its entries that come in a row.
fn records_of(entries: impl Iterator<Item = Entry>) -> impl Iterator<Item = (Entry, Record)> {
    let mut last: Option<(usize, Vec<String>)> = None;
    entries.map(move |own| {
        let number = own.position / SYSTEMS_IN_BLOCK;
        last.take_if(|(last, _)| *last != number);
        let (_, lines) = last.get_or_insert_with(|| {
            let block = entry(&format!("systems/{number}"));
            (number, block.lines().map(str::to_owned).collect())
        });
        (own, parsed(Some(&lines[own.position % SYSTEMS_IN_BLOCK])))
    })
}

/// The systems that EPSG or Esri call so, or once did.
pub(crate) fn named(name: &str) -> Vec<Entry> {
    static NAMES: LazyLock<String> = LazyLock::new(|| format!("\n{}", entry("names")));
    let start = format!("\n{} ", folded(name));
    let codes = NAMES.match_indices(&start).filter_map(|(at, _)| {
        let code = NAMES[at + start.len()..].lines().next()?;
        Entry::of(code.parse().ok()?)
    });
    codes.collect()
}

#[derive(Debug, Deserialize)]
pub(crate) struct KnownDatum {
    pub name: String,
    /// All that it goes by, folded.
    pub names: Vec<String>,
    pub ellipsoid: Ellipsoid,
    /// In degrees east of Greenwich.
    pub meridian: f64,
}

/// A datum's number is its position.
pub(crate) fn datums() -> &'static [KnownDatum] {
    static DATUMS: LazyLock<Vec<KnownDatum>> =
        LazyLock::new(|| entry("datums").lines().map(Some).map(parsed).collect());
    &DATUMS
}

/// The ways from one datum to another, in PROJ's order.
#[derive(Debug, Deserialize)]
pub(crate) struct Link {
    pub to: usize,
    /// Whether the registry joins the two, and not only each of them to a third.
    pub is_registered: bool,
    pub shifts: Vec<Shift>,
}

/// WGS 84 has none: they are those of the other datums, reversed.
pub(crate) fn links(datum: usize) -> Vec<Link> {
    let block = entry(&format!("shifts/{}", datum % SHIFT_BLOCKS));
    parsed(block.lines().nth(datum / SHIFT_BLOCKS))
}
