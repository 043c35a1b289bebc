//! What can be asked of a system, by its code or its definition.

use std::collections::HashMap;
use std::fmt;
use std::sync::{Arc, LazyLock, Mutex, OnceLock, PoisonError};

use serde_json::Value;

use crate::catalogue::{Entry, Record};
use crate::definition::{Definition, Form};
use crate::identify::identify;
use crate::read::{self, Reading, projjson};
use crate::{Error, Result, refuse, write, write_wkt};

/// The most definitions that are kept parsed.
const KEPT: usize = 1024;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum System<'a> {
    /// Of EPSG or Esri.
    Code(i32),
    /// WKT, PROJJSON, a PROJ string or a name.
    Text(&'a str),
}

struct Parsed {
    reading: Reading,
    code: OnceLock<Option<i32>>,
}

pub(crate) fn definition_of(entry: Entry, record: &Record) -> Result<Definition> {
    let definition = projjson::definition(&record.projjson, entry.datum)?;
    Ok(Definition {
        area: record.area,
        ..definition
    })
}

impl<'a> System<'a> {
    /// Its SRID, if it is a known system however it is spelled. 0 says that there is no system.
    pub fn code(self) -> Option<i32> {
        match self.by_name() {
            Self::Code(code) => Some(code),
            Self::Text(_) => {
                let parsed = self.parsed();
                *parsed.code.get_or_init(|| identify(&parsed.reading))
            }
        }
    }

    /// As [`Self::code`]. Most files are in WGS 84, and need not wait for the catalogue.
    pub fn code_of_projjson(json: &Value) -> Option<i32> {
        match projjson::code(json) {
            Some(4326) if json["type"] == "GeographicCRS" => Some(4326),
            _ => System::Text(&json.to_string()).code(),
        }
    }

    /// `EPSG:n` or `ESRI:n`.
    pub fn name_of(code: i32) -> String {
        // Esri has some codes among EPSG's, but none of the commonest.
        let entry = (code != 4326).then(|| Entry::of(code)).flatten();
        format!("{}:{code}", entry.map_or("EPSG", |own| own.authority()))
    }

    /// Whether its authority puts the latitude or northing first. `None` for an unknown code.
    pub fn has_y_first(code: i32) -> Option<bool> {
        let whole = Entry::of(code)?.record().projjson;
        let horizontal = whole.pointer("/components/0").unwrap_or(&whole);
        let axes = &horizontal["coordinate_system"]["axis"];
        // Around a pole both axes lead north or south, and only their names tell.
        let is_easting_second = axes[1]["direction"] == "east" || axes[1]["name"] == "Easting";
        Some(
            is_easting_second
                || (axes[0]["direction"] == "north" && axes[1]["direction"] == "west"),
        )
    }

    /// Whether its coordinates are known to be longitude and latitude.
    pub fn is_geographic(self) -> bool {
        match self {
            Self::Code(4326) => true,
            Self::Code(code) => Entry::of(code).is_some_and(|own| own.is_geographic),
            Self::Text(_) => {
                let parsed = self.parsed();
                matches!(&parsed.reading.definition, Ok(own) if matches!(own.form, Form::Geographic))
            }
        }
    }

    /// If the two are spellings of one system, whether this is the more usual one.
    pub fn is_usual_beside(self, other: Self) -> Option<bool> {
        let (a, b) = (self.parsed(), other.parsed());
        let (Ok(a), Ok(b)) = (&a.reading.definition, &b.reading.definition) else {
            return None;
        };
        let rank = |own: Self| match own {
            Self::Code(code) => (false, Entry::of(code).map(|own| own.rank()), ""),
            Self::Text(text) => (true, None, text),
        };
        a.is_same(b).then(|| rank(self) <= rank(other))
    }

    /// It is always valid. A system that cannot be read keeps its code or its text in it.
    pub fn to_projjson(self) -> Value {
        match self.by_name() {
            Self::Code(code) => match Entry::of(code) {
                Some(entry) => entry.record().projjson,
                None => write::placeholder(&format!("SRID {code}"), Some(code)),
            },
            Self::Text(text) => match (
                serde_json::from_str(text),
                &self.parsed().reading.definition,
            ) {
                (Ok(json @ Value::Object(_)), _) => json,
                (_, Ok(definition)) => write::projjson(definition),
                (_, Err(_)) => write::placeholder(text, None),
            },
        }
    }

    /// WKT 1 or 2.
    pub fn to_wkt(self) -> Result<String> {
        match self.by_name() {
            Self::Code(code) if let Some(entry) = Entry::of(code) => Ok(entry.record().wkt),
            Self::Text(text) if text.ends_with(']') => Ok(text.to_owned()),
            _ => self.to_prj(),
        }
    }

    /// WKT 1, for the `.prj` of a shapefile.
    pub fn to_prj(self) -> Result<String> {
        let stated = match self.by_name() {
            Self::Code(3857) => Some(write_wkt::WEB_MERCATOR.to_owned()),
            Self::Code(code) => Entry::of(code).map(|own| own.record().wkt),
            Self::Text(text) => Some(text.to_owned()),
        };
        if let Some(text) = stated.filter(|own| write_wkt::is_first_version(own)) {
            return Ok(text);
        }
        let definition = self.definition()?;
        let reads_back = |text: &String| {
            read::read(text)
                .definition
                .is_ok_and(|own| own.is_same(&definition))
        };
        match write_wkt::wkt(&definition).filter(reads_back) {
            Some(text) => Ok(text),
            None => refuse!("{self} cannot be written as WKT 1"),
        }
    }

    /// The text that [`Self::to_projjson`] has kept of a system that could not be read.
    pub fn kept_in(projjson: &Value) -> Option<&str> {
        write::kept_text(projjson)
    }

    /// The code that it is, if it is only a name.
    pub(crate) fn by_name(self) -> Self {
        match self {
            Self::Text(text) => read::code_in(text).map_or(self, Self::Code),
            Self::Code(_) => self,
        }
    }

    /// As it is written, since a shift in it must hold even if it is a known system.
    pub(crate) fn definition(self) -> Result<Definition> {
        let stated = self.parsed().reading.definition.clone();
        // Only a file's definition gains by its code, which brings the area of use.
        let is_complete = |own: &Definition| own.datum.tie.is_some() || own.name.is_empty();
        if matches!(self, Self::Code(_)) || stated.as_ref().is_ok_and(is_complete) {
            return stated;
        }
        match self.code().filter(|code| Entry::of(*code).is_some()) {
            Some(code) => System::Code(code).definition(),
            None => stated.map_err(|cause| Error(format!("cannot read {self}: {cause}"))),
        }
    }

    fn parsed(self) -> Arc<Parsed> {
        static KNOWN: LazyLock<Mutex<HashMap<String, Arc<Parsed>>>> = LazyLock::new(Mutex::default);
        let known = || KNOWN.lock().unwrap_or_else(PoisonError::into_inner);
        let key = match self {
            Self::Code(code) => &format!("\0{code}"),
            Self::Text(text) => text,
        };
        if let Some(parsed) = known().get(key) {
            return Arc::clone(parsed);
        }
        let reading = match self {
            Self::Text(text) => read::read(text),
            Self::Code(code) => Reading {
                definition: match Entry::of(code) {
                    Some(entry) => definition_of(entry, &entry.record()),
                    None => Err(Error(format!("{self} is not a known EPSG or Esri code"))),
                },
                code: Some(code),
            },
        };
        let (code, mut known) = (OnceLock::new(), known());
        let parsed = Arc::new(Parsed { reading, code });
        if known.len() == KEPT {
            known.clear();
        }
        known.insert(key.to_owned(), Arc::clone(&parsed));
        parsed
    }

    /// The name in a definition, which may run to kilobytes.
    pub fn short_name(text: &'a str) -> String {
        let json = serde_json::from_str::<Value>(text).unwrap_or_default();
        let name = (json["name"]
            .as_str()
            .or(json["source_crs"]["name"].as_str()))
        .or_else(|| text.split('"').nth(1).filter(|_| json.is_null()));
        name.unwrap_or(text).chars().take(80).collect()
    }
}

impl fmt::Display for System<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Code(code) => write!(f, "SRID {code}"),
            Self::Text(text) => write!(f, "the custom CRS '{}'", Self::short_name(text)),
        }
    }
}
