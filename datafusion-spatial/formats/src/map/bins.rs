//! Counting points in squares, which double in size whenever too many are occupied.
//!
//! The size so follows where the points are, and not how far a stray one lies from them.

use std::collections::HashMap;

use datafusion_spatial_geometry::{Rect, Xy};

use super::layer::Value;

const MAX_BINS: usize = 20_000;

/// A square is then two to four pixels wide.
const MAX_ACROSS: f64 = 450.0;

/// A tenth of a metre in degrees. A power of two, so that each square is four of the size before.
const FIRST_SIZE: f64 = 1.0 / (1 << 20) as f64;

/// The share of the points on each side that may be strays.
const STRAY_SHARE: f64 = 0.05;

/// How far a stray is from the others, in multiples of their extent.
const STRAY_DISTANCE: f64 = 3.0;

#[derive(Clone, Copy, Default)]
pub struct Bin {
    pub count: u64,
    numbers: u64,
    sum: f64,
}

impl Bin {
    pub fn mean(&self) -> Option<f64> {
        (self.numbers > 0).then(|| self.sum / self.numbers as f64)
    }

    fn absorb(&mut self, other: Self) {
        self.count += other.count;
        self.numbers += other.numbers;
        self.sum += other.sum;
    }
}

pub struct Bins {
    size: f64,
    cells: HashMap<[i64; 2], Bin>,
}

impl Default for Bins {
    fn default() -> Self {
        Self {
            size: FIRST_SIZE,
            cells: HashMap::new(),
        }
    }
}

impl Bins {
    pub fn add(&mut self, point: Xy, value: &Value) {
        let (numbers, sum) = match value {
            Value::Number(number) => (1, *number),
            _ => (0, 0.0),
        };
        let cell = [point.x, point.y].map(|own| (own / self.size).floor() as i64);
        let count = 1;
        (self.cells.entry(cell).or_default()).absorb(Bin {
            count,
            numbers,
            sum,
        });
        while self.cells.len() > MAX_BINS {
            self.double();
        }
    }

    fn double(&mut self) {
        self.size *= 2.0;
        for (cell, bin) in std::mem::take(&mut self.cells) {
            (self.cells.entry(cell.map(|own| own >> 1)).or_default()).absorb(bin);
        }
    }

    /// Makes the squares large enough to see on a map that also has `others`.
    pub fn fit_to(&mut self, others: Rect) {
        let extent = extent_without_strays(&self.squares()).union(&others);
        while self.size * MAX_ACROSS < extent.width().max(extent.height()) {
            self.double();
        }
    }

    /// The fullest last.
    pub fn squares(&self) -> Vec<(Rect, Bin)> {
        let mut cells: Vec<_> = self.cells.iter().collect();
        cells.sort_unstable_by_key(|(cell, bin)| (bin.count, **cell));
        let square = |cell: &[i64; 2]| {
            let [x, y] = cell.map(|own| own as f64 * self.size);
            Rect::new(x, y, x + self.size, y + self.size)
        };
        (cells.into_iter().map(|(cell, bin)| (square(cell), *bin))).collect()
    }
}

/// The extent of the squares, less those far from nearly all points, such as pickups at 0,0.
pub fn extent_without_strays(squares: &[(Rect, Bin)]) -> Rect {
    let total: u64 = squares.iter().map(|(_, bin)| bin.count).sum();
    let middle = |axis: fn(Xy) -> f64| {
        let places = squares
            .iter()
            .map(|(own, bin)| (axis(own.center()), bin.count));
        let mut places: Vec<_> = places.collect();
        places.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
        [STRAY_SHARE, 1.0 - STRAY_SHARE].map(|share| {
            let mut passed = 0;
            let reached = places.iter().find(|(_, count)| {
                passed += count;
                passed as f64 >= share * total as f64
            });
            reached.map_or(0.0, |(place, _)| *place)
        })
    };
    let ([xmin, xmax], [ymin, ymax]) = (middle(|own| own.x), middle(|own| own.y));
    let reach = STRAY_DISTANCE * (xmax - xmin).max(ymax - ymin);
    let fence = Rect::new(xmin - reach, ymin - reach, xmax + reach, ymax + reach);
    let near = squares.iter().filter(|(own, _)| own.intersects(&fence));
    near.fold(Rect::EMPTY, |extent, (own, _)| extent.union(own))
}
