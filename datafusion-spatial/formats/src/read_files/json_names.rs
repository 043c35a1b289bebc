//! Matching the names in JSON objects with those of columns, in any case.

use std::collections::{BTreeMap, HashMap};

use arrow_schema::{DataType, Fields};
use datafusion_spatial_types::nested;
use serde_json::Value;
use serde_json::value::RawValue;

/// The names of some columns and their members, by their lower case.
#[derive(Default)]
pub struct Names(HashMap<String, Vec<String>>);

impl Names {
    pub fn of(fields: &Fields) -> Self {
        let (mut names, mut fields) = (Self::default(), fields.to_vec());
        while let Some(field) = fields.pop() {
            let spellings = names.0.entry(field.name().to_lowercase()).or_default();
            spellings.push(field.name().clone());
            fields.extend_from_slice(nested::children_of(field.data_type()));
        }
        names
    }

    /// Whether a name, as it stands between its quotes, may be one of these in another case.
    pub fn may_differ(&self, name: &[u8]) -> bool {
        let name = String::from_utf8_lossy(name);
        let is_lower = |own: u8| own.is_ascii() && !own.is_ascii_uppercase();
        let spellings = match name.bytes().all(is_lower) {
            true => self.0.get(name.as_ref()),
            false => self.0.get(&name.to_lowercase()),
        };
        name.contains('\\') || spellings.is_some_and(|all| all.iter().any(|own| *own != name))
    }
}

/// A value with its names spelled as in the type. An exact name comes before one in another case.
/// `None` if it is not of that type, which the decoder is left to say.
pub fn respelled(value: &str, wanted: &DataType) -> Option<String> {
    let inner = |value: &RawValue, wanted: &DataType| {
        respelled(value.get(), wanted).unwrap_or_else(|| value.get().to_owned())
    };
    match wanted {
        DataType::Struct(fields) => {
            let given: BTreeMap<String, &RawValue> = serde_json::from_str(value).ok()?;
            let members = fields.iter().filter_map(|field| {
                let alike = || {
                    let lower = field.name().to_lowercase();
                    let mut free = given.iter().filter(|(own, _)| fields.find(own).is_none());
                    Some(free.find(|(own, _)| own.to_lowercase() == lower)?.1)
                };
                let value = inner(given.get(field.name()).or_else(alike)?, field.data_type());
                Some(format!("{}:{value}", Value::from(field.name().as_str())))
            });
            Some(format!("{{{}}}", members.collect::<Vec<_>>().join(",")))
        }
        DataType::List(item) | DataType::LargeList(item) | DataType::FixedSizeList(item, _) => {
            let given: Vec<&RawValue> = serde_json::from_str(value).ok()?;
            let items: Vec<_> = given
                .iter()
                .map(|own| inner(own, item.data_type()))
                .collect();
            Some(format!("[{}]", items.join(",")))
        }
        _ => None,
    }
}

/// Gives each name of a sample the spelling in which it first came.
#[derive(Default)]
pub struct FirstSpellings(HashMap<String, (String, FirstSpellings)>);

impl FirstSpellings {
    pub fn apply(&mut self, value: &mut Value) {
        match value {
            Value::Array(items) => items.iter_mut().for_each(|own| self.apply(own)),
            Value::Object(members) => {
                let given: Vec<_> = members.keys().cloned().collect();
                for (name, mut member) in std::mem::take(members) {
                    let (first, inner) = (self.0.entry(name.to_lowercase()))
                        .or_insert_with(|| (name.clone(), Self::default()));
                    inner.apply(&mut member);
                    // Two spellings in one object are two columns.
                    let is_taken = given.contains(first) || members.contains_key(first);
                    members.insert(if is_taken { name } else { first.clone() }, member);
                }
            }
            _ => {}
        }
    }
}
