//! The DE-9IM matrix, and patterns over it.

use std::fmt::{self, Write};
use std::str::FromStr;

use crate::{Error, Location, Result, refuse};

/// The dimension of each meeting of one shape's interior, boundary and exterior with another's.
///
/// As text it is nine of `F`, `0`, `1` and `2`, row by row.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Matrix([[Option<u8>; 3]; 3]);

impl Matrix {
    /// `None` if the two parts do not meet.
    #[inline]
    pub fn get(&self, first: Location, second: Location) -> Option<u8> {
        self.0[first as usize][second as usize]
    }

    /// The matrix of the same shapes in the other order.
    #[must_use]
    pub fn transposed(&self) -> Self {
        Self([0, 1, 2].map(|column| self.0.map(|row| row[column])))
    }

    /// Records that two parts meet in at least `dimension`.
    #[inline]
    pub(super) fn raise(&mut self, first: Location, second: Location, dimension: u8) {
        let cell = &mut self.0[first as usize][second as usize];
        *cell = (*cell).max(Some(dimension));
    }
}

impl fmt::Display for Matrix {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut cells = self.0.iter().flatten();
        cells.try_for_each(|cell| f.write_char(cell.map_or('F', |n| char::from(b'0' + n))))
    }
}

impl FromStr for Matrix {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let symbols = nine_symbols(text, "matrix", "F012")?;
        let cell = |position: usize| symbols[position].to_digit(3).map(|digit| digit as u8);
        Ok(Self([0, 3, 6].map(|row| [row, row + 1, row + 2].map(cell))))
    }
}

/// A test of a [`Matrix`]. Besides its symbols there are `T`, for any but `F`, and `*`, for any.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Pattern([char; 9]);

impl Pattern {
    /// Whether only shapes with a point in common can match.
    pub fn requires_contact(&self) -> bool {
        [0, 1, 3, 4]
            .iter()
            .any(|&cell| !matches!(self.0[cell], 'F' | '*'))
    }

    pub fn matches(&self, matrix: &Matrix) -> bool {
        let mut cells = self.0.iter().zip(matrix.0.iter().flatten());
        cells.all(|(symbol, cell)| match symbol {
            '*' => true,
            'T' => cell.is_some(),
            _ => symbol.to_digit(3) == cell.map(u32::from),
        })
    }
}

impl FromStr for Pattern {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        nine_symbols(text, "pattern", "TF012*").map(Self)
    }
}

fn nine_symbols(text: &str, what: &str, allowed: &str) -> Result<[char; 9]> {
    let len = text.chars().count();
    if len != 9 {
        refuse!("a DE-9IM {what} has 9 characters, and this one has {len}");
    }
    let mut symbols = ['F'; 9];
    for (symbol, given) in symbols.iter_mut().zip(text.chars()) {
        *symbol = given.to_ascii_uppercase();
        if !allowed.contains(*symbol) {
            refuse!("the DE-9IM {what} {text:?} holds {given:?}, which is none of {allowed}");
        }
    }
    Ok(symbols)
}
