//! How a buffer turns corners and ends.

use std::f64::consts::FRAC_PI_2;
use std::str::FromStr;

use crate::limits::check_result_size;
use crate::{Error, Result, refuse};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Cap {
    Round,
    Flat,
    Square,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Join {
    Round,
    Mitre,
    Bevel,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Side {
    Both,
    Left,
    Right,
}

/// PostGIS's buffer options, read from text such as `quad_segs=4 endcap=flat`.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct BufferStyle {
    pub(super) quad_segs: usize,
    pub(super) cap: Cap,
    pub(super) join: Join,
    /// How far a mitre may reach from its vertex, in buffer distances.
    pub(super) mitre_limit: f64,
    pub(super) side: Side,
}

impl Default for BufferStyle {
    fn default() -> Self {
        Self {
            quad_segs: 8,
            cap: Cap::Round,
            join: Join::Round,
            mitre_limit: 5.0,
            side: Side::Both,
        }
    }
}

impl BufferStyle {
    /// Whether the buffer is just the points within the distance.
    pub(crate) fn is_round(&self) -> bool {
        (self.cap, self.join, self.side) == (Cap::Round, Join::Round, Side::Both)
    }

    /// The default style with so many segments a quarter circle. Fewer than 1 count as 1.
    pub fn with_quad_segs(count: i64) -> Result<Self> {
        check_result_size(4.0 * count as f64, "vertices")?;
        Ok(Self {
            quad_segs: count.max(1) as usize,
            ..Self::default()
        })
    }

    /// The angle that one segment of a circle spans.
    pub(super) fn arc_step(&self) -> f64 {
        FRAC_PI_2 / self.quad_segs as f64
    }

    fn set(&mut self, name: &str, value: &str) -> Result<()> {
        match (name, value) {
            ("endcap", "round") => self.cap = Cap::Round,
            ("endcap", "flat" | "butt") => self.cap = Cap::Flat,
            ("endcap", "square") => self.cap = Cap::Square,
            ("endcap", _) => {
                refuse!("endcap must be round, flat, butt or square, but is '{value}'")
            }
            ("join", "round") => self.join = Join::Round,
            ("join", "mitre" | "miter") => self.join = Join::Mitre,
            ("join", "bevel") => self.join = Join::Bevel,
            ("join", _) => refuse!("join must be round, mitre, miter or bevel, but is '{value}'"),
            ("side", "both") => self.side = Side::Both,
            ("side", "left") => self.side = Side::Left,
            ("side", "right") => self.side = Side::Right,
            ("side", _) => refuse!("side must be both, left or right, but is '{value}'"),
            ("quad_segs", _) => match value.parse() {
                Ok(count) => self.quad_segs = Self::with_quad_segs(count)?.quad_segs,
                Err(_) => refuse!("quad_segs must be a whole number, but is '{value}'"),
            },
            ("mitre_limit" | "miter_limit", _) => match value.parse() {
                Ok(limit) if f64::is_finite(limit) => self.mitre_limit = limit,
                _ => refuse!("{name} must be a number, but is '{value}'"),
            },
            _ => refuse!(
                "unknown style option '{name}'; there are quad_segs, endcap, join, mitre_limit and side"
            ),
        }
        Ok(())
    }
}

impl FromStr for BufferStyle {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let mut style = Self::default();
        for option in text.split_whitespace() {
            let Some((name, value)) = option.split_once('=') else {
                refuse!("a style option is written name=value, but got '{option}'");
            };
            style.set(name, value)?;
        }
        Ok(style)
    }
}
