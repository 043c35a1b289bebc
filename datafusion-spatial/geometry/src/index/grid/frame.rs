//! Exact conversion between coordinates and cells.

use crate::index::reach::magnitude;
use crate::{Rect, Xy};

/// Within this and its inverse, the arithmetic on cells neither overflows nor underflows.
pub(crate) const MAX_ORDINATE: f64 = 1e100;

/// The finest cells are `1 << MIN_SHIFT` units wide. Finer ones would drown in rounding margins.
pub(crate) const MIN_SHIFT: u32 = 4;

/// Whole units from the lower left corner of a [`Frame`].
pub(crate) type Position = [u64; 2];

/// Lays an integer lattice over a box.
///
/// Adding `rounder` to an ordinate rounds it to a whole number of units and leaves that number in
/// the low bits of the sum. Cells start at even units, where ties go, so a cell is exactly the
/// half-open interval between two values of [`Frame::corner`]. NaN and all that lies outside the
/// box get positions past its end.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Frame {
    rounder: f64,
    half_unit: f64,
    origin: Position,
    last: Position,
}

impl Frame {
    pub fn new(bounds: Rect) -> Option<Self> {
        let magnitude = magnitude(bounds).max(1.0 / MAX_ORDINATE);
        if bounds.is_empty() || magnitude > MAX_ORDINATE {
            return None;
        }
        // The spare bits keep cells that overhang the box within the rounder's power of two.
        let power_of_two = f64::from_bits(magnitude.to_bits() & f64::INFINITY.to_bits());
        let unit = power_of_two / (1u64 << 47) as f64;
        let rounder = unit * (3u64 << 51) as f64;
        let mut frame = Self {
            rounder,
            half_unit: unit / 2.0,
            origin: [bounds.min.x, bounds.min.y].map(|min| (min + rounder).to_bits() & !1),
            last: [0, 0],
        };
        frame.last = frame.position(bounds.max);
        Some(frame)
    }

    #[inline]
    pub fn position(&self, point: Xy) -> Position {
        let units = |ordinate: f64| (ordinate + self.rounder).to_bits();
        [
            units(point.x).wrapping_sub(self.origin[0]),
            units(point.y).wrapping_sub(self.origin[1]),
        ]
    }

    /// The lowest point that has `position`, which must be even.
    #[inline]
    pub fn corner(&self, position: Position) -> Xy {
        let ordinate = |axis: usize| {
            f64::from_bits(self.origin[axis] + position[axis]) - self.rounder - self.half_unit
        };
        Xy {
            x: ordinate(0),
            y: ordinate(1),
        }
    }

    /// The finest division of the whole box that has at most `cells` cells.
    pub fn divide(&self, cells: usize) -> Lattice {
        let count = |shift: u32| self.last.map(|last| (last >> shift) as usize + 1);
        let mut shift = MIN_SHIFT;
        while count(shift)[0].saturating_mul(count(shift)[1]) > cells {
            shift += 1;
        }
        let [columns, rows] = count(shift).map(|count| count as i32);
        Lattice {
            frame: *self,
            start: [0, 0],
            shift,
            columns,
            rows,
        }
    }

    /// A division of the cell that is `1 << shift` units wide and holds `position`, into a square
    /// of at most `cells` cells.
    pub fn subdivide(&self, position: Position, shift: u32, cells: usize) -> Lattice {
        let bits = (cells.ilog2() / 2).min(shift - MIN_SHIFT);
        Lattice {
            frame: *self,
            start: position.map(|units| units >> shift << shift),
            shift: shift - bits,
            columns: 1 << bits,
            rows: 1 << bits,
        }
    }
}

/// A block of square cells, each `1 << shift` units wide.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Lattice {
    frame: Frame,
    start: Position,
    pub shift: u32,
    pub columns: i32,
    pub rows: i32,
}

impl Lattice {
    pub fn len(&self) -> usize {
        (self.columns * self.rows) as usize
    }

    /// The column of `x`: -1 to the left of the block and `columns` to its right.
    #[inline]
    pub fn column(&self, x: f64) -> i32 {
        self.step(0, x, self.columns)
    }

    /// The row of `y`: -1 below the block and `rows` above it.
    #[inline]
    pub fn row(&self, y: f64) -> i32 {
        self.step(1, y, self.rows)
    }

    #[inline]
    fn step(&self, axis: usize, ordinate: f64, count: i32) -> i32 {
        let start = (self.frame.origin[axis] + self.start[axis]) as i64;
        let units = ((ordinate + self.frame.rounder).to_bits() as i64).saturating_sub(start);
        (units >> self.shift).clamp(-1, count.into()) as i32
    }

    #[inline]
    pub fn cell(&self, column: i32, row: i32) -> usize {
        (row * self.columns + column) as usize
    }

    /// The lower left corner of a cell. It belongs to the cell; its right and top sides do not.
    #[inline]
    pub fn corner(&self, column: i32, row: i32) -> Xy {
        self.frame.corner([
            self.start[0] + ((column as u64) << self.shift),
            self.start[1] + ((row as u64) << self.shift),
        ])
    }
}
