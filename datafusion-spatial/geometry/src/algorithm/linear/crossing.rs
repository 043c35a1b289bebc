//! Which way one line crosses another.

use std::cmp::Ordering;
use std::ops::ControlFlow::{Break, Continue};

use super::as_line;
use crate::algorithm::segment::Segment;
use crate::limits::Comparisons;
use crate::{BoxTree, Coord, Result, Shape};

/// How `second` crosses `first`: -1 once to the left and 1 once to the right; -2 and 2 several times,
/// ending on that side; -3 and 3 several times, ending where it began; else 0.
pub fn crossing_direction(first: &Shape, second: &Shape) -> Result<i32> {
    let edges = |line: &[Coord]| -> Vec<_> {
        let ends = line.array_windows();
        ends.map(|[from, to]| Segment::new(from.xy(), to.xy()))
            .collect()
    };
    let (crossed, crossing) = (edges(as_line(first)?), edges(as_line(second)?));
    let tree = BoxTree::in_order(&Vec::from_iter(crossed.iter().map(|edge| edge.bounds())));
    let (mut count, mut balance, mut earliest, mut work) = (0, 0, 0, Comparisons::default());
    for edge in crossing {
        let search = tree.search(&edge.bounds(), |index| {
            if let Some(side) = side_entered(crossed[index], edge) {
                earliest = if count == 0 { side } else { earliest };
                (count, balance) = (count + 1, balance + side);
            }
            work.spend(1).map_or_else(Break, Continue)
        });
        search.break_value().map_or(Ok(()), Err)?;
    }
    Ok(match (count, balance) {
        (1, _) => balance,
        (_, -1 | 1) => 2 * balance,
        (_, 0) => 3 * earliest,
        _ => 0,
    })
}

/// -1 for the left of `crossed`, and 1 for its right. An edge holds its start, but not its end.
fn side_entered(crossed: Segment, edge: Segment) -> Option<i32> {
    let passes = |own: Segment, other: Segment| {
        let end = other.side(own.to);
        end != Ordering::Equal && end != other.side(own.from)
    };
    (passes(edge, crossed) && passes(crossed, edge)).then(|| -(crossed.side(edge.to) as i32))
}
