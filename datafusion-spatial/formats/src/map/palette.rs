//! Colours for values, and their legend.

use std::collections::HashMap;

use super::layer::Value;

const PLAIN: &str = "#3b7fc4";
const MISSING: &str = "#d4d4d4";
const OTHER: &str = "#7a7a7a";

/// From light to dark.
pub type Ramp = [&'static str; 7];

pub const BLUES: Ramp = [
    "#e3f0f7", "#b9dbe8", "#88bfd9", "#5a9dc9", "#3977b3", "#27528f", "#1b2f63",
];
pub const REDS: Ramp = [
    "#fbd9a0", "#f9b873", "#f3934f", "#e66b37", "#c9442b", "#9c2727", "#65131f",
];

const CATEGORIES: [&str; 10] = [
    "#2f74b5", "#e8871e", "#2f9e5b", "#cf3b3b", "#8a5fbf", "#1fb0b8", "#d96bb0", "#8c6239",
    "#a8b324", "#23395b",
];

pub enum Palette {
    Plain,
    /// The least and greatest value of each class, in order.
    Classes(Vec<([f64; 2], &'static str)>),
    /// The commonest ones in order, and whether there are others.
    Categories(Vec<String>, bool),
}

impl Palette {
    pub fn of<'a>(values: impl Iterator<Item = &'a Value>, ramp: &Ramp) -> Self {
        let (mut numbers, mut counts) = (Vec::new(), HashMap::<_, usize>::new());
        for value in values {
            match value {
                Value::Missing => {}
                Value::Number(number) => numbers.push(*number),
                Value::Category(name) => *counts.entry(name).or_default() += 1,
            }
        }
        if counts.is_empty() {
            return Self::Classes(classes(numbers, ramp));
        }
        let mut names: Vec<_> = counts.keys().map(|&name| name.clone()).collect();
        names.sort_by(|a, b| counts[b].cmp(&counts[a]).then(a.cmp(b)));
        names.truncate(CATEGORIES.len());
        // By name, so that colours stay while the counts of a live map change.
        names.sort();
        Self::Categories(names, counts.len() > CATEGORIES.len())
    }

    pub fn color(&self, value: &Value) -> &'static str {
        match (self, value) {
            (Self::Plain, _) => PLAIN,
            (Self::Classes(classes), Value::Number(number)) => {
                let class = classes.iter().find(|([_, most], _)| number <= most);
                class.map_or(MISSING, |(_, color)| color)
            }
            (Self::Categories(names, _), Value::Category(name)) => {
                (names.binary_search(name)).map_or(OTHER, |own| CATEGORIES[own])
            }
            _ => MISSING,
        }
    }

    /// Colours with their labels.
    pub fn legend(&self, has_missing: bool) -> Vec<(&'static str, String)> {
        let mut entries: Vec<_> = match self {
            Self::Plain => return Vec::new(),
            Self::Classes(classes) => {
                let label = |[least, most]: [String; 2]| match least == most {
                    true => least,
                    false => format!("{least} to {most}"),
                };
                let entry = |&(ends, color): &([f64; 2], _)| (color, label(ends.map(rounded)));
                classes.iter().map(entry).collect()
            }
            Self::Categories(names, has_others) => {
                let others = has_others.then(|| (OTHER, "others".to_owned()));
                let named = CATEGORIES.into_iter().zip(names.iter().cloned());
                named.chain(others).collect()
            }
        };
        entries.extend(has_missing.then(|| (MISSING, "no value".to_owned())));
        entries
    }
}

/// Classes with about as many values each. Equal values stay together.
fn classes(mut numbers: Vec<f64>, ramp: &Ramp) -> Vec<([f64; 2], &'static str)> {
    numbers.sort_unstable_by(f64::total_cmp);
    let (mut ranges, mut rest) = (Vec::new(), &numbers[..]);
    while let Some(&least) = rest.first() {
        let most = rest[(rest.len() - 1) / (ramp.len() - ranges.len())];
        ranges.push([least, most]);
        rest = &rest[rest.partition_point(|own| *own <= most)..];
    }
    let color = |class: usize| match ranges.len() {
        1 => ramp[ramp.len() / 2],
        count => ramp[class * (ramp.len() - 1) / (count - 1)],
    };
    (ranges
        .iter()
        .enumerate()
        .map(|(class, own)| (*own, color(class))))
    .collect()
}

/// Whole numbers in full, and others to four digits.
pub fn rounded(number: f64) -> String {
    match number.abs() {
        0.0 => "0".to_owned(),
        1e3..1e15 => format!("{number:.0}"),
        1e-4..1e3 => format!("{number:.3e}")
            .parse()
            .unwrap_or(number)
            .to_string(),
        _ => format!("{number:.3e}"),
    }
}
