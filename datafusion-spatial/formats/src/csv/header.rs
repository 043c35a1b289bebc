//! Where the columns of a table are in the rows of one file.

use std::collections::{HashMap, HashSet};

use serde::{Deserialize, Serialize};

use crate::cause::{Outcome, fail};

/// Where the names of a table's columns come from.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum Naming {
    Inferred,
    /// From a column list, which may rename those in the header of the table's first file.
    Declared {
        first_header: Option<Vec<String>>,
    },
}

type Positions = Vec<Option<usize>>;

impl Naming {
    /// The position of each name in the header, or `None` if the file lacks that column.
    pub(super) fn positions(
        &self,
        names: &[&str],
        header: &[String],
        is_ragged: bool,
    ) -> Outcome<Positions> {
        let by_name = find(names, header);
        let found = by_name.iter().flatten().count();
        let first_header = match self {
            _ if found == names.len() => return Ok(by_name),
            Self::Inferred if found > 0 => return Ok(by_name),
            Self::Inferred => fail!("its header has none of the columns {}", listed(names)),
            Self::Declared { first_header } => first_header.as_deref(),
        };

        // Of a list that renames the first file, the other files are read by that file's names.
        let renames = |header: &[String]| header.len() == names.len() && stay(&find(names, header));
        let by_old_name = first_header.filter(|first| renames(first));
        let by_old_name = by_old_name.map(|first| find(first, header));
        if let Some(positions) = by_old_name.clone().filter(|own| !own.contains(&None)) {
            return Ok(positions);
        }
        let fits = header.len() == names.len() || (is_ragged && header.len() < names.len());
        if found == header.len() && !(fits && stay(&by_name)) {
            Ok(by_name)
        } else if fits && stay(&by_name) && by_old_name.is_none_or(|own| stay(&own)) {
            Ok((0..names.len()).map(Some).collect())
        } else {
            fail!(
                "its header has {}, but the table has {}; \
                 use the header's names, or rename all columns in its order",
                listed(header),
                listed(names)
            )
        }
    }
}

/// Whether no name that was found is in another place.
fn stay(positions: &Positions) -> bool {
    (positions.iter().enumerate()).all(|(own, found)| found.is_none_or(|found| found == own))
}

/// A name that is not there as it is may be so in another case, or with spaces around it.
pub fn find(names: &[impl AsRef<str>], header: &[impl AsRef<str>]) -> Positions {
    let header = || header.iter().map(AsRef::as_ref).enumerate();
    let exact: HashMap<_, _> = header().map(|(position, own)| (own, position)).collect();
    let mut positions: Positions = (names.iter())
        .map(|name| exact.get(name.as_ref()).copied())
        .collect();
    let taken: HashSet<_> = positions.iter().flatten().copied().collect();
    let fold = |name: &str| name.trim().to_lowercase();
    let free = header().rev().filter(|(own, _)| !taken.contains(own));
    let mut folded: HashMap<_, _> = free.map(|(position, own)| (fold(own), position)).collect();
    for (name, position) in names.iter().zip(&mut positions) {
        *position = position.or_else(|| folded.remove(&fold(name.as_ref())));
    }
    positions
}

/// A name that comes again gets `_1`, `_2` and so on.
pub fn distinct(names: &[&str]) -> Vec<String> {
    let (given, mut repeats): (HashSet<_>, _) = (names.iter().copied().collect(), HashMap::new());
    let unique = |&name: &&str| {
        let count: &mut usize = repeats.entry(name.to_owned()).or_default();
        let mut unique = name.to_owned();
        while *count > 0 && given.contains(unique.as_str()) {
            unique = format!("{name}_{count}");
            *count += 1;
        }
        *count = 1.max(*count);
        unique
    };
    names.iter().map(unique).collect()
}

fn listed(names: &[impl AsRef<str>]) -> String {
    let names: Vec<_> = names.iter().map(AsRef::as_ref).collect();
    format!("'{}'", names.join("', '"))
}
