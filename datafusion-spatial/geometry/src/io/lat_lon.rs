//! A position in degrees, minutes and seconds, after a template such as `D°M'S.SSS"C`.

use std::str::FromStr;

use crate::{Error, Result, Xy, refuse};

const DEFAULT: &str = "D°M'S.SSS\"C";

const MAX_TEMPLATE_BYTES: usize = 1024;

/// The letters of degrees, minutes and seconds.
const UNITS: [char; 3] = ['D', 'M', 'S'];

#[derive(Debug, Clone, Copy, PartialEq)]
struct Field {
    /// An index of [`UNITS`].
    unit: usize,
    width: usize,
    /// `None` without a decimal point.
    decimals: Option<usize>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
enum Piece {
    Number(Field),
    Compass,
    Letter(char),
}

#[derive(Debug, Clone)]
pub struct Template {
    pieces: Vec<Piece>,
    fields: [Option<Field>; 3],
}

impl FromStr for Template {
    type Err = Error;

    /// An empty text stands for the usual template.
    fn from_str(text: &str) -> Result<Self> {
        if text.len() > MAX_TEMPLATE_BYTES {
            refuse!("the template is longer than the limit of {MAX_TEMPLATE_BYTES} bytes");
        }
        let mut pieces = Vec::new();
        for letter in if text.is_empty() { DEFAULT } else { text }.chars() {
            let unit = UNITS.iter().position(|&own| own == letter);
            match (pieces.last_mut(), unit) {
                (Some(Piece::Number(field)), _) if letter == '.' => {
                    _ = field.decimals.get_or_insert(0)
                }
                (Some(Piece::Number(field)), Some(unit)) if field.unit == unit => {
                    *field.decimals.as_mut().unwrap_or(&mut field.width) += 1;
                }
                (_, Some(unit)) => pieces.push(Piece::Number(Field {
                    unit,
                    width: 1,
                    decimals: None,
                })),
                _ if letter == 'C' => pieces.push(Piece::Compass),
                _ => pieces.push(Piece::Letter(letter)),
            }
        }
        if text.matches('C').count() > 1 {
            refuse!("the template has C twice");
        }
        let mut fields = [None; 3];
        for piece in &pieces {
            if let &Piece::Number(field) = piece
                && fields[field.unit].replace(field).is_some()
            {
                refuse!("the template has {} twice", UNITS[field.unit]);
            }
        }
        match fields {
            [None, ..] => refuse!("the template has no D for the degrees"),
            [_, None, Some(_)] => refuse!("the template has S for seconds, but no M for minutes"),
            _ => Ok(Self { pieces, fields }),
        }
    }
}

impl Template {
    /// The latitude and then the longitude, each wrapped into its range.
    pub fn fill(&self, Xy { x, y }: Xy) -> Result<String> {
        if !(x.is_finite() && y.is_finite()) {
            refuse!("({x:?} {y:?}) is not a longitude and a latitude");
        }
        let within = |angle: f64, limit: f64| {
            angle - angle.signum() * 360.0 * ((angle.abs() - limit) / 360.0).ceil().max(0.0)
        };
        let (latitude, longitude) = match within(y, 270.0) {
            over if over.abs() > 90.0 => (180_f64.copysign(over) - over, x + 180.0),
            latitude => (latitude, x),
        };
        let longitude = within(longitude, 180.0);
        Ok([
            self.angle(latitude, ['N', 'S']),
            self.angle(longitude, ['E', 'W']),
        ]
        .join(" "))
    }

    fn angle(&self, angle: f64, directions: [char; 2]) -> String {
        let mut parts = [angle.abs(), 0.0, 0.0];
        for unit in (1..3).filter(|&unit| self.fields[unit].is_some()) {
            (parts[unit - 1], parts[unit]) =
                (parts[unit - 1].trunc(), parts[unit - 1].fract() * 60.0);
        }
        if let Some(seconds) = self.fields[2] {
            let scale = 10_f64.powi(seconds.decimals.unwrap_or(0).min(20) as i32);
            if (parts[2] * scale).round() / scale >= 60.0 {
                parts = match parts[1] + 1.0 {
                    60.0.. => [parts[0] + 1.0, 0.0, 0.0],
                    minutes => [parts[0], minutes, 0.0],
                };
            }
        }
        if angle < 0.0 && !self.pieces.contains(&Piece::Compass) {
            parts[0] = -parts[0];
        }
        let mut text = String::new();
        for &piece in &self.pieces {
            match piece {
                Piece::Number(Field {
                    unit,
                    width,
                    decimals,
                }) => {
                    let decimals = decimals.unwrap_or(0);
                    text += &format!("{:width$.decimals$}", parts[unit]);
                }
                Piece::Compass => text.push(directions[usize::from(angle < 0.0)]),
                Piece::Letter(letter) => text.push(letter),
            }
        }
        text
    }
}
