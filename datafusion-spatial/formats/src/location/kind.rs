//! Telling the data of a folder from its other files, by their names.

use std::borrow::Cow;
use std::collections::BTreeMap;

use datafusion::common::{Result, plan_datafusion_err, plan_err};
use object_store::ObjectMeta;
use object_store::path::Path;

use super::{Listing, Location};

/// The extensions of each format of tables. The first is the name of its factory.
const FORMATS: [&[&str]; 16] = [
    &["parquet", "geoparquet", "parq", "pq"],
    &["csv"],
    &["tsv"],
    &["json", "jsonl", "ndjson"],
    &["arrow", "feather"],
    &["arrows"],
    &["avro"],
    &["geojson"],
    &["geojsonl"],
    &["geojsons"],
    &["fgb"],
    &["shp"],
    &["zip", "shz"],
    &["gpkg"],
    &["kml", "kmz"],
    &["gpx"],
];
const TEXT_FORMATS: [&str; 6] = ["csv", "tsv", "json", "geojson", "geojsonl", "geojsons"];
const COMPRESSIONS: [&str; 4] = ["gz", "bz2", "xz", "zst"];

/// A file with one of these words in its name describes the data beside it.
const DESCRIPTIONS: [&str; 16] = [
    "catalog",
    "changelog",
    "collection",
    "config",
    "datapackage",
    "index",
    "info",
    "license",
    "manifest",
    "meta",
    "metadata",
    "readme",
    "schema",
    "statistics",
    "stats",
    "summary",
];

/// What the name of a file says of its content.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Kind {
    /// The usual extension of its format, in lower case. Empty if the name has none.
    pub format: Cow<'static, str>,
    pub compression: Option<&'static str>,
}

impl Kind {
    pub fn of(file: &Path) -> Self {
        let (stem, last) = split(file.filename().unwrap_or_default());
        let inner = format_of(split(stem).1);
        match compression_of(last).filter(|_| takes_compression(&inner)) {
            Some(compression) => Self {
                format: inner,
                compression: Some(compression),
            },
            None => Self {
                format: format_of(last),
                compression: None,
            },
        }
    }

    /// Whether it is one of the formats of tables that DataFusion and this crate have.
    pub fn is_table(&self) -> bool {
        FORMATS.iter().any(|names| names[0] == self.format)
    }
}

/// The usual extension of the format that has this one.
pub fn format_of(extension: &str) -> Cow<'static, str> {
    let is_own = |own: &&str| own.eq_ignore_ascii_case(extension);
    match FORMATS.iter().find(|names| names.iter().any(is_own)) {
        Some(names) => names[0].into(),
        None => extension.to_lowercase().into(),
    }
}

/// The extensions of the files that belong to a `.shp`.
pub const SHAPEFILE_PARTS: [&str; 10] = [
    "shx", "dbf", "prj", "cpg", "qpj", "qix", "qmd", "sbn", "sbx", "fix",
];

/// The files that would belong to one, and so must go when it is replaced.
pub fn companions(file: &Path) -> Vec<Path> {
    let (stem, extension) = split(file.as_ref());
    let names = match &*format_of(extension) {
        "shp" => {
            let spellings = SHAPEFILE_PARTS
                .iter()
                .flat_map(|own| [own.to_lowercase(), own.to_uppercase()]);
            spellings.map(|own| format!("{stem}.{own}")).collect()
        }
        "gpkg" => ["wal", "shm", "journal"]
            .map(|own| format!("{file}-{own}"))
            .to_vec(),
        _ => Vec::new(),
    };
    names
        .iter()
        .filter_map(|own| Path::parse(own).ok())
        .collect()
}

pub fn takes_compression(format: &str) -> bool {
    TEXT_FORMATS.contains(&format)
}

fn compression_of(extension: &str) -> Option<&'static str> {
    (COMPRESSIONS.into_iter()).find(|own| own.eq_ignore_ascii_case(extension))
}

fn split(name: &str) -> (&str, &str) {
    name.rsplit_once('.').unwrap_or((name, ""))
}

pub(super) fn with_lower_case_extension(name: &str) -> String {
    let (stem, last) = split(name);
    let stem = compression_of(last).map_or(stem, |_| split(stem).0);
    format!("{stem}{}", name[stem.len()..].to_lowercase())
}

pub fn is_description(file: &Path) -> bool {
    let name = file.filename().unwrap_or_default();
    let mut words = name.split(|own: char| !own.is_ascii_alphabetic());
    words.any(|word| {
        DESCRIPTIONS
            .iter()
            .any(|own| own.eq_ignore_ascii_case(word))
    })
}

/// Hive, Trino and Hadoop give their files no extension, as in `000000_0` and `part-00000`.
fn is_numbered(file: &Path) -> bool {
    let name = file.filename().unwrap_or_default();
    let digits = name.bytes().take_while(u8::is_ascii_digit).count();
    !name.contains('.') && (digits >= 6 || name.starts_with("part-"))
}

/// Whether a file in a folder of that format is one of its data.
pub fn is_data(file: &Path, format: &str) -> bool {
    Kind::of(file).format == format || is_numbered(file)
}

impl Listing {
    /// A file of each kind of data that there is. `is_format` says which other extensions count.
    pub fn kinds(&self, is_format: impl Fn(&str) -> bool) -> BTreeMap<Kind, &Path> {
        let (mut kinds, mut descriptions) = (BTreeMap::new(), BTreeMap::new());
        for file in self.files.iter().map(|file| &file.location) {
            let kind = Kind::of(file);
            if kind.format == "json" && is_description(file) {
                descriptions.entry(kind).or_insert(file);
            } else if kind.is_table() || is_format(&kind.format) {
                kinds.entry(kind).or_insert(file);
            }
        }
        if kinds.is_empty() {
            descriptions
        } else {
            kinds
        }
    }

    /// The files that a table of that format reads.
    pub fn data(self, location: &Location, format: &str) -> Result<Vec<ObjectMeta>> {
        let mut files = self.files;
        if self.is_one_file {
            files.retain(|file| file.size > 0);
            return Ok(files);
        }
        let is_own = |file: &ObjectMeta| Kind::of(&file.location).format == format;
        let pattern = location.pattern.as_ref();
        if files.iter().any(is_own) {
            files.retain(|file| is_data(&file.location, format));
        } else if !pattern.is_some_and(|own| own.names_extension()) {
            // Such as `.txt` for CSV.
            files.retain(|own| {
                !Kind::of(&own.location).is_table() && !is_description(&own.location)
            });
        }
        let holds_data = |table: &&Path| files.iter().any(|own| own.location.prefix_matches(table));
        match self.delta_tables.iter().find(holds_data) {
            Some(table) if pattern.is_none() => plan_err!(
                "'{table}' is a Delta table, whose files may hold rows that it no longer has; \
                 open it by its own location, or with STORED AS DELTA"
            ),
            _ => Ok(files),
        }
    }
}

/// The only one of [`Listing::kinds`], if there is any.
pub fn only<'a>(
    location: &Location,
    kinds: impl IntoIterator<Item = (Kind, &'a Path)>,
) -> Result<Option<Kind>> {
    let mut kinds = kinds.into_iter();
    let (first, second) = (kinds.next(), kinds.next());
    let (Some(first), Some(second)) = (&first, &second) else {
        return Ok(first.map(|(kind, _)| kind));
    };
    let [a, b] = [first, second].map(|(kind, file)| {
        let compression = kind.compression.map(|own| format!(".{own}"));
        let extension = format!("{}{}", kind.format, compression.unwrap_or_default());
        (extension, location.relative(file))
    });
    Err(plan_datafusion_err!(
        "'{location}' has both .{} and .{} files, such as '{}' and '{}'; \
         choose with a glob, as in '**/*.{}'",
        a.0,
        b.0,
        a.1,
        b.1,
        a.0
    ))
}
