//! Moving a place from one datum to another.
//!
//! A shift is a list of [`step`]s, of which one may be an [`ntv2`] grid.

pub(crate) mod ntv2;
pub(crate) mod step;

use serde::Deserialize;

use self::step::Step;
use crate::place::Area;

#[derive(Debug, Clone, Deserialize)]
pub struct Shift {
    /// In metres.
    pub accuracy: Option<f64>,
    pub area: Area,
    pub is_offshore: bool,
    pub is_preferred: bool,
    pub steps: Vec<Step>,
}

impl Shift {
    /// One that holds everywhere.
    pub fn exact(steps: Vec<Step>) -> Self {
        Self {
            accuracy: Some(0.0),
            area: Area::WORLD,
            is_offshore: false,
            is_preferred: false,
            steps,
        }
    }

    pub fn reversed(mut self) -> Self {
        self.steps.reverse();
        self.steps
            .iter_mut()
            .for_each(|own| own.is_reversed ^= true);
        self
    }

    /// Where both hold.
    pub fn then<'a>(&'a self, next: &'a Self) -> impl Iterator<Item = Self> + 'a {
        self.area.overlaps(next.area).map(|area| Self {
            accuracy: self.accuracy.zip(next.accuracy).map(|(a, b)| a + b),
            area,
            is_offshore: self.is_offshore || next.is_offshore,
            is_preferred: self.is_preferred || next.is_preferred,
            steps: [&self.steps[..], &next.steps].concat(),
        })
    }
}
