//! The code that a definition stands for.
//!
//! A claimed code or a name proposes systems, and the numbers must then agree. Systems that merely
//! look alike, such as ETRS89 and NAD83, are told apart by the name of the datum.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError};

use crate::catalogue::{self, Entry, WGS84};
use crate::definition::{Definition, Form, Tie};
use crate::read::Reading;
use crate::route::search::is_registered;
use crate::system::definition_of;

pub fn identify(reading: &Reading) -> Option<i32> {
    let Ok(own) = &reading.definition else {
        return reading.code;
    };
    if let Some(code) = reading.code {
        // The catalogue may be older than the file. EPSG renames datums, so names are not compared,
        // and WKT 1 may leave out the axes.
        let agrees = |entry: Entry| {
            let known = definition_of(entry, &entry.record());
            known.is_ok_and(|known| {
                has_numbers(
                    own,
                    &Definition {
                        axes: own.axes,
                        ..known
                    },
                )
            })
        };
        if Entry::of(code).is_none_or(agrees) {
            return Some(code);
        }
    }
    let datum = own.datum.known?;
    // A shift of the user's own choice must not be lost.
    let keeps_shift = match &own.datum.tie {
        Some(Tie::Helmert(numbers)) if !own.name.is_empty() => is_registered(datum, numbers),
        Some(Tie::Helmert(numbers)) => datum == WGS84 && *numbers == [0.0; 7],
        Some(Tie::Grids(_)) => false,
        None => true,
    };
    let is_on_datum = |known: &Definition| known.datum.known == Some(datum);
    let usual = match own.name.as_str() {
        _ if !keeps_shift => return None,
        "" => {
            let all = systems_on(datum, matches!(own.form, Form::Geographic));
            let equal = all.iter().filter(|(_, known)| own.has_numbers_of(known));
            equal.map(|(entry, _)| *entry).min_by_key(Entry::rank)
        }
        name => {
            let is_equal = |entry: &Entry| {
                let known = definition_of(*entry, &entry.record());
                known.is_ok_and(|known| is_on_datum(&known) && has_numbers(own, &known))
            };
            let named = catalogue::named(name).into_iter();
            named.filter(is_equal).min_by_key(Entry::rank)
        }
    };
    usual.map(|entry| entry.code).or_else(|| web_mercator(own))
}

type Systems = Arc<[(Entry, Definition)]>;

/// They are kept, since WGS 84 has a thousand.
fn systems_on(datum: usize, is_geographic: bool) -> Systems {
    static KNOWN: Mutex<BTreeMap<(usize, bool), Systems>> = Mutex::new(BTreeMap::new());
    let mut known = KNOWN.lock().unwrap_or_else(PoisonError::into_inner);
    let systems = known.entry((datum, is_geographic)).or_insert_with(|| {
        let records = catalogue::on_datum(datum, is_geographic);
        let read = |(entry, record)| Some((entry, definition_of(entry, &record).ok()?));
        records.filter_map(read).collect()
    });
    Arc::clone(systems)
}

/// As far as the dialects can be compared.
fn has_numbers(own: &Definition, known: &Definition) -> bool {
    let mut own = own.clone();
    if let (Form::Projected(ours), Form::Projected(theirs)) = (&mut own.form, &known.form) {
        // WKT 1 has one name for the spherical and the ellipsoidal form of a method.
        let is_spherical = |flag: &&String| ["R_A", "f=0"].contains(&flag.as_str());
        ours.flags
            .extend(theirs.flags.iter().filter(is_spherical).cloned());
        // Of a method that is not known here, only the origin has the same name in all dialects.
        if theirs.foreign.is_some() && ours.has_origin_of(theirs) {
            (*ours, own.axes) = (theirs.clone(), known.axes);
        }
    }
    own.has_numbers_of(known)
}

/// It has gone by too many names to list.
fn web_mercator(own: &Definition) -> Option<i32> {
    let is_mercator = matches!(&own.form, Form::Projected(own) if own.name == "webmerc");
    let entry = Entry::of(3857).filter(|_| is_mercator)?;
    let is_same = definition_of(entry, &entry.record()).ok()?.is_same(own);
    is_same.then_some(entry.code)
}
