//! The geohash cells that a shape lies in.

use super::cell::{checked_length, hash_at, rect_of};
use super::{CHAR_BITS, Span};
use crate::algorithm::measure::area;
use crate::cancel::checkpoint;
use crate::limits::{check_lon_lat, check_result_size};
use crate::{Predicate, Prepared, Rect, Result, Shape, Wkb, Xy};

/// The geohashes of `chars` characters that any point of a value has, in order.
///
/// A cell holds its west and south borders, but not the other two.
pub fn cover(wkb: Wkb, chars: i64) -> Result<Vec<String>> {
    let chars = checked_length(chars)?;
    let mut cover = Cover {
        shape: Prepared::from_wkb(wkb)?,
        chars,
        hashes: Vec::new(),
    };
    if !cover.shape.is_empty() {
        check_lon_lat(cover.shape.bounds().min)?;
        check_lon_lat(cover.shape.bounds().max)?;
        check_result_size(cover.estimate(area(wkb)?), "cells")?;
        cover.visit([Span::LONGITUDES, Span::LATITUDES], 0, false)?;
    }
    Ok(cover.hashes)
}

struct Cover {
    shape: Prepared,
    chars: usize,
    hashes: Vec<String>,
}

impl Cover {
    /// The cells that the area fills, and those whose borders the edges cross.
    fn estimate(&self, area: f64) -> f64 {
        let bits = self.chars * CHAR_BITS;
        let width = 360.0 / f64::from(1 << bits.div_ceil(2));
        let height = 180.0 / f64::from(1 << (bits / 2));
        let crossed =
            |[from, to]: &[Xy; 2]| (to.x - from.x).abs() / width + (to.y - from.y).abs() / height;
        let edges = self
            .shape
            .paths()
            .flat_map(|(_, path)| path.array_windows());
        area / (width * height) + edges.map(crossed).sum::<f64>()
    }

    /// Lists the cells in one that `bits` halvings lead to. A filled one needs no more tests.
    fn visit(&mut self, cell: [Span; 2], bits: usize, mut is_filled: bool) -> Result<()> {
        checkpoint();
        let bounds = rect_of(cell);
        let is_last = bits == self.chars * CHAR_BITS;
        let held = held_points(bounds);
        if !is_filled && !held.covers(&self.shape.bounds()) {
            if !held.intersects(&self.shape.bounds()) {
                return Ok(());
            }
            let held = Prepared::from_shape(&Shape::Polygon(vec![held.to_ring()]))?;
            if !Predicate::Intersects.evaluate(&self.shape, &held) {
                return Ok(());
            }
            is_filled = !is_last && Predicate::Covers.evaluate(&self.shape, &held);
        }
        if is_last {
            self.hashes.push(hash_at(bounds.center(), self.chars));
            // The estimate misses the area of a ring that crosses itself.
            return check_result_size(self.hashes.len() as f64, "cells");
        }
        cell[bits % 2].halves().into_iter().try_for_each(|half| {
            let mut part = cell;
            part[bits % 2] = half;
            self.visit(part, bits + 1, is_filled)
        })
    }
}

/// A cell without the borders that belong to the next ones.
fn held_points(cell: Rect) -> Rect {
    let last = |border: f64, limit| match border {
        // The double just below 0 would underflow in orientation tests.
        0.0 => -1e-100,
        _ if border == limit => border,
        _ => border.next_down(),
    };
    Rect::new(
        cell.min.x,
        cell.min.y,
        last(cell.max.x, 180.0),
        last(cell.max.y, 90.0),
    )
}

#[cfg(test)]
mod tests {
    use super::super::{ALPHABET, decode};
    use super::*;
    use crate::Geometry;
    use crate::testing::{Lattice, prepare};

    #[test]
    fn agrees_with_testing_every_cell_and_holds_every_vertex() {
        let letters = ALPHABET.map(char::from);
        let cells: Vec<_> = (0..1024)
            .map(|index| {
                let hash = String::from_iter([letters[index / 32], letters[index % 32]]);
                let held = held_points(decode(&hash, 2).unwrap());
                (hash, prepare(&Shape::Polygon(vec![held.to_ring()])))
            })
            .collect();
        let mut lattice = Lattice::new(1);
        for _ in 0..100 {
            let mut shape = lattice.shape();
            // Every other column and row of the lattice lies on a border.
            shape.for_each_coord_mut(&mut |coord| {
                (coord.x, coord.y) = (180.0 - coord.x * 16.875, (coord.y - 2.0) * 8.4375);
            });
            let prepared = prepare(&shape);
            let met = cells
                .iter()
                .filter(|(_, cell)| Predicate::Intersects.evaluate(&prepared, cell));
            let plain: Vec<_> = met.map(|(hash, _)| hash.clone()).collect();
            let vertices = shape.vertices();
            let hashes = cover(Wkb::new(&Geometry::flat(shape).to_wkb()), 2).unwrap();
            assert_eq!(hashes, plain);
            assert!(
                vertices
                    .iter()
                    .all(|vertex| hashes.contains(&hash_at(vertex.xy(), 2)))
            );
        }
    }
}
