//! Colours for values, and their legend.

use std::collections::HashMap;
use std::fmt;

use datafusion::common::{Result, config_datafusion_err, config_err};

use super::layer::Value;

const PLAIN: Color = Color(0x3b7fc4);
const MISSING: Color = Color(0xcfcfcf);
const OTHER: Color = Color(0x7a7a7a);

const USUAL_CLASSES: usize = 7;
const MAX_CLASSES: usize = 20;

/// Each begins dark enough to show as a point on white.
const RAMPS: [(&str, &[u32]); 8] = [
    ("blues", &[0xa5cfe6, 0x5a9dc9, 0x2f62a3, 0x14234f]),
    ("reds", &[0xf9c680, 0xf08a48, 0xc9442b, 0x65131f]),
    ("greens", &[0xb3dc95, 0x62b361, 0x23834a, 0x0b3d2a]),
    ("purples", &[0xcdbbe6, 0x9d80cb, 0x6c44a3, 0x331259]),
    ("greys", &[0xb4b4b4, 0x161616]),
    (
        "viridis",
        &[0x440154, 0x3b528b, 0x21918c, 0x5ec962, 0xf2dd1e],
    ),
    ("magma", &[0x140e36, 0x641a80, 0xb73779, 0xf7705c, 0xfdc777]),
    (
        "blue_red",
        &[0x24508f, 0x74add1, 0xf0dc9e, 0xec8350, 0xa31c26],
    ),
];

const CATEGORIES: [u32; 10] = [
    0x2f74b5, 0xe8871e, 0x2f9e5b, 0xcf3b3b, 0x8a5fbf, 0x1fb0b8, 0xd96bb0, 0x8c6239, 0xa8b324,
    0x23395b,
];

#[derive(Debug, Clone, Copy)]
pub struct Color(u32);

impl fmt::Display for Color {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "#{:06x}", self.0)
    }
}

/// Colours at even steps, from that of the lowest class to that of the highest.
#[derive(Debug, Clone)]
pub struct Ramp(Vec<u32>);

impl Ramp {
    pub fn of_shapes() -> Self {
        Self(RAMPS[0].1.to_vec())
    }

    pub fn of_bins() -> Self {
        Self(RAMPS[1].1.to_vec())
    }

    pub fn parse(text: &str) -> Result<Self> {
        let name = text.trim().to_ascii_lowercase();
        if let Some((own, colors)) = RAMPS
            .iter()
            .find(|own| own.0 == name.trim_end_matches("_r"))
        {
            let mut colors = colors.to_vec();
            if *own != name {
                colors.reverse();
            }
            return Ok(Self(colors));
        }
        let color = |own: &str| {
            let digits = own
                .trim()
                .strip_prefix('#')
                .filter(|own| own.len() == 6 && !own.starts_with('+'))?;
            u32::from_str_radix(digits, 16).ok()
        };
        name.split(',')
            .map(color)
            .collect::<Option<_>>()
            .map(Self)
            .ok_or_else(|| {
                let names = RAMPS.map(|own| own.0).join(", ");
                config_datafusion_err!(
                    "palette is one of {names}, or colours such as '#ffcc00,#cc0000', not '{text}'"
                )
            })
    }

    fn color(&self, class: usize, count: usize) -> Color {
        let share = if count > 1 {
            class as f64 / (count - 1) as f64
        } else {
            0.5
        };
        let place = share * (self.0.len() - 1) as f64;
        let [a, b] = [place.floor(), place.ceil()]
            .map(|own| self.0[own as usize].to_be_bytes().map(f64::from));
        let mixed =
            std::array::from_fn(|own| (a[own] + (b[own] - a[own]) * place.fract()).round() as u8);
        Color(u32::from_be_bytes(mixed))
    }
}

/// How numbers are split.
#[derive(Debug, Clone)]
pub enum Classes {
    Quantiles(usize),
    Equal(usize),
    /// The least value of each class but the first.
    Breaks(Vec<f64>),
}

impl Classes {
    pub fn parse(classes: Option<&str>, classify: Option<&str>) -> Result<Self> {
        if let Some(text) = classes.filter(|own| own.contains(',')) {
            let breaks = text
                .split(',')
                .map(|own| own.trim().parse().ok().filter(|own: &f64| own.is_finite()));
            return match breaks.collect::<Option<Vec<_>>>() {
                Some(own)
                    if own.is_sorted_by(|a, b| a < b)
                        && own.len() < MAX_CLASSES
                        && classify.is_none() =>
                {
                    Ok(Self::Breaks(own))
                }
                _ => config_err!(
                    "the breaks in classes must be under {MAX_CLASSES} rising numbers, and go without classify"
                ),
            };
        }
        let Ok(count @ 1..=MAX_CLASSES) = classes.map_or(Ok(USUAL_CLASSES), str::parse) else {
            return config_err!(
                "classes is a count from 1 to {MAX_CLASSES}, or breaks such as '10,50,100'"
            );
        };
        match classify {
            None | Some("quantile") => Ok(Self::Quantiles(count)),
            Some("equal") => Ok(Self::Equal(count)),
            Some(other) => config_err!("classify is 'quantile' or 'equal', not '{other}'"),
        }
    }

    /// The least value of each class, and its label.
    fn split(&self, mut numbers: Vec<f64>) -> Vec<(f64, String)> {
        numbers.sort_unstable_by(f64::total_cmp);
        let (Some(&least), Some(&most)) = (numbers.first(), numbers.last()) else {
            return Vec::new();
        };
        let range = |from: f64, to: f64| match [from, to].map(rounded) {
            [a, b] if a == b => (from, a),
            [a, b] => (from, format!("{a} to {b}")),
        };
        match self {
            // Equal values stay together.
            Self::Quantiles(count) => {
                let (mut classes, mut rest) = (Vec::new(), &numbers[..]);
                while let Some(&least) = rest.first() {
                    let most = rest[(rest.len() - 1) / (count - classes.len())];
                    classes.push(range(least, most));
                    rest = &rest[rest.partition_point(|own| *own <= most)..];
                }
                classes
            }
            Self::Equal(_) if least == most => vec![range(least, most)],
            Self::Equal(count) => {
                let at = |step: usize| least + (most - least) * step as f64 / *count as f64;
                (0..*count).map(|own| range(at(own), at(own + 1))).collect()
            }
            Self::Breaks(breaks) => {
                let first = (f64::NEG_INFINITY, format!("under {}", breaks[0]));
                let last = breaks.last().map(|own| (*own, format!("{own} or more")));
                let inner = breaks
                    .array_windows()
                    .map(|[a, b]| (*a, format!("{a} to under {b}")));
                [first].into_iter().chain(inner).chain(last).collect()
            }
        }
    }
}

pub enum Palette {
    Plain,
    /// The least value of each class in order, with its label.
    Classes(Vec<(f64, String, Color)>),
    /// The commonest ones in order, and whether there are others.
    Categories(Vec<(String, Color)>, bool),
}

impl Palette {
    /// Numbers take the `usual` ramp unless one is `chosen`.
    pub fn of<'a>(
        values: impl Iterator<Item = &'a Value>,
        classes: &Classes,
        chosen: Option<&Ramp>,
        usual: &Ramp,
    ) -> Self {
        let (mut numbers, mut counts) = (Vec::new(), HashMap::<_, usize>::new());
        for value in values {
            match value {
                Value::Missing => {}
                Value::Number(number) => numbers.push(*number),
                Value::Category(name) => *counts.entry(name).or_default() += 1,
            }
        }
        if counts.is_empty() {
            let (classes, ramp) = (classes.split(numbers), chosen.unwrap_or(usual));
            let count = classes.len();
            let classes = classes.into_iter().enumerate();
            return Self::Classes(
                classes
                    .map(|(own, (least, label))| (least, label, ramp.color(own, count)))
                    .collect(),
            );
        }
        let mut names: Vec<_> = counts.keys().map(|&name| name.clone()).collect();
        names.sort_by(|a, b| counts[b].cmp(&counts[a]).then(a.cmp(b)));
        names.truncate(CATEGORIES.len());
        // By name, so that colours stay while the counts of a live map change.
        names.sort();
        let count = names.len();
        let color =
            |own: usize| chosen.map_or(Color(CATEGORIES[own]), |ramp| ramp.color(own, count));
        Self::Categories(
            names.into_iter().zip((0..count).map(color)).collect(),
            counts.len() > count,
        )
    }

    pub fn color(&self, value: &Value) -> Color {
        match (self, value) {
            (Self::Plain, _) => PLAIN,
            (Self::Classes(classes), Value::Number(number)) => {
                let class = classes.iter().rfind(|(least, ..)| least <= number);
                class.map_or(MISSING, |own| own.2)
            }
            (Self::Categories(names, _), Value::Category(name)) => {
                (names.iter().find(|own| own.0 == *name)).map_or(OTHER, |own| own.1)
            }
            _ => MISSING,
        }
    }

    /// Colours with their labels.
    pub fn legend(&self, has_missing: bool) -> Vec<(Color, &str)> {
        let mut entries: Vec<_> = match self {
            Self::Plain => return Vec::new(),
            Self::Classes(classes) => classes.iter().map(|own| (own.2, own.1.as_str())).collect(),
            Self::Categories(names, has_others) => {
                let named = names.iter().map(|own| (own.1, own.0.as_str()));
                named
                    .chain(has_others.then_some((OTHER, "others")))
                    .collect()
            }
        };
        entries.extend(has_missing.then_some((MISSING, "no value")));
        entries
    }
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
