//! Finding a datum's shift by its name, which is all that a `.prj` file or PROJJSON gives.

use std::collections::HashMap;
use std::sync::LazyLock;

use datafusion_spatial_geometry::Result;
use datafusion_spatial_geometry::transform::{Datum, System};

use super::{listed, listed_system, projjson, registered};

/// Where EPSG keeps its classic systems of longitude and latitude.
const GEOGRAPHIC_CODES: std::ops::Range<i32> = 4120..4905;

/// Esri's names that are unlike those of EPSG, with a system on that datum.
const ESRI_NAMES: [(&str, i32); 8] = [
    ("D_Belge_1972", 4313),
    ("D_Bogota", 4218),
    ("D_Corrego_Alegre", 4225),
    ("D_Israel", 4141),
    ("D_Kertau", 4245),
    ("D_Provisional_S_American_1956", 4248),
    ("D_Pulkovo_1942_Adj_1958", 4179),
    ("D_Pulkovo_1942_Adj_1983", 4178),
];

pub(super) fn named(name: &str, system: &System) -> Result<Datum> {
    static SHIFTED: LazyLock<HashMap<String, Datum>> = LazyLock::new(shifted_datums);
    if is_wgs84(name) {
        return system.unrecorded_datum(key(name));
    }
    let key = key(name);
    match SHIFTED.get(&key) {
        Some(datum) => Ok(datum.clone()),
        // Israel's intermediate datums have the ellipsoid of GPS, yet lie 80 m off.
        None if key.starts_with("ig05") => Ok(Datum::Unknown(key)),
        None => system.unrecorded_datum(key),
    }
}

pub(super) fn is_wgs84(name: &str) -> bool {
    matches!(key(name).as_str(), "wgs84" | "worldsystem84")
}

/// The name of the first datum in WKT, which is the horizontal one.
pub(super) fn name_in(wkt: &str) -> Option<&str> {
    let is_datum = |before: &&str| {
        ["DATUM", "ENSEMBLE", "TRF"]
            .iter()
            .any(|word| before.contains(word))
    };
    let mut pieces = wkt.split('"');
    std::iter::from_fn(|| pieces.next().zip(pieces.next()))
        .find(|(before, _)| is_datum(before))
        .map(|(_, name)| name)
}

/// The datums that are not WGS 84, under their own names and those of their systems.
fn shifted_datums() -> HashMap<String, Datum> {
    let datum_of = |code| {
        let text = listed(code).filter(|text| text.starts_with("+proj=longlat"))?;
        let datum = listed_system(String::new(), text).datum;
        matches!(datum, Datum::Shift(_) | Datum::Grid(_)).then_some(datum)
    };
    let mut datums = HashMap::new();
    for code in GEOGRAPHIC_CODES {
        if let Some(datum) = datum_of(code)
            && let Some(json) = registered(code)
        {
            let names = [&json["name"], &projjson::datum(&json)["name"]];
            for name in names.into_iter().filter_map(|name| name.as_str()) {
                datums.entry(key(name)).or_insert_with(|| datum.clone());
            }
        }
    }
    let aliases = ESRI_NAMES.iter();
    datums.extend(aliases.filter_map(|&(name, code)| Some((key(name), datum_of(code)?))));
    datums
}

/// What the spellings of a name share: `D_OSGB_1936` and `OSGB36` both give `osgb36`.
fn key(name: &str) -> String {
    name.to_lowercase()
        .split(|letter: char| !letter.is_alphanumeric() && letter != '+')
        .filter(|word| !["d", "datum", "geodetic", "ensemble"].contains(word))
        .map(|word| {
            word.strip_prefix("19")
                .filter(|year| year.len() == 2)
                .unwrap_or(word)
        })
        .collect()
}
