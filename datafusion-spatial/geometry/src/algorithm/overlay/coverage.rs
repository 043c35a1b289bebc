//! The union of polygons that share their borders vertex for vertex, as those of a map do.
//!
//! An edge that two polygons run along in opposite directions adds nothing to any winding number.
//! Such pairs are found by hashing and dropped, as in JTS's
//! [CoverageUnion](https://locationtech.github.io/jts/javadoc/org/locationtech/jts/operation/overlayng/CoverageUnion.html).
//! What is left goes into one arrangement, so gaps and overlaps do no harm.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::ops::ControlFlow::{Break, Continue};

use foldhash::fast::RandomState;

use super::Operation;
use super::arrangement::{Label, Strands};
use super::combine::Overlay;
use super::pieces::Polygon;
use crate::algorithm::edge_pairs::for_each_edge_pair;
use crate::algorithm::prepared::is_counter_clockwise;
use crate::algorithm::segment::sort_key;
use crate::algorithm::validity::distinct_positions;
use crate::cancel::checkpoint;
use crate::{BoxTree, Rect, Result, Xy};

const SAMPLES: usize = 32;

/// Whether a good share of some vertices belong to two polygons. `tree` has the polygons' boxes.
pub(super) fn is_likely(polygons: &[&Polygon], tree: &BoxTree) -> bool {
    let total: usize = polygons
        .iter()
        .flat_map(|rings| rings.iter())
        .map(Vec::len)
        .sum();
    let (mut next, mut shared) = (0, 0);
    for (own, rings) in polygons.iter().enumerate() {
        for ring in rings.iter() {
            while let Some(vertex) = ring.get(next).map(|vertex| vertex.xy()) {
                let search = tree.search(&Rect::around([vertex]), |other| {
                    let mut theirs = polygons[other].iter().flatten();
                    match other != own && theirs.any(|theirs| theirs.xy() == vertex) {
                        true => Break(()),
                        false => Continue(()),
                    }
                });
                shared += usize::from(search.is_break());
                next += total.div_ceil(SAMPLES);
            }
            next -= ring.len();
        }
    }
    shared >= SAMPLES / 4
}

/// For valid polygons, of which near ones should come together to keep the table of edges small.
///
/// `None` if what is left crosses itself so often that merging by halves is quicker.
pub(super) fn unite<'a>(
    polygons: impl Iterator<Item = &'a Polygon>,
) -> Result<Option<Vec<Polygon>>> {
    // The rings with their area on the left, and whether the edge from each vertex is gone.
    let (mut vertices, mut is_gone) = (Vec::<Xy>::new(), Vec::new());
    let mut unpaired = HashMap::<_, usize, RandomState>::default();
    for (index, ring) in polygons.flat_map(|rings| rings.iter().enumerate()) {
        checkpoint();
        let mut ring = distinct_positions(ring);
        if ring.is_empty() {
            continue;
        }
        if is_counter_clockwise(&ring) != (index == 0) {
            ring.reverse();
        }
        vertices.extend_from_slice(&ring);
        for &[from, to] in ring.array_windows() {
            let ends = [from, to].map(sort_key);
            let has_twin = match unpaired.entry((ends[0].min(ends[1]), ends[0].max(ends[1]))) {
                Entry::Occupied(twin) if vertices[*twin.get()] == to => {
                    is_gone[twin.remove()] = true;
                    true
                }
                entry => {
                    entry.or_insert(is_gone.len());
                    false
                }
            };
            is_gone.push(has_twin);
        }
        is_gone.push(true);
    }
    drop(unpaired);

    let (mut stretches, mut start) = (Vec::new(), 0);
    for alike in is_gone.chunk_by(bool::eq) {
        stretches.extend((!alike[0]).then(|| &vertices[start..=start + alike.len()]));
        start += alike.len();
    }
    let mut allowance = 2 * vertices.len();
    let count = for_each_edge_pair(&stretches, |_, _| {
        allowance -= 1;
        if allowance == 0 {
            Break(())
        } else {
            Continue(())
        }
    });
    if count.is_break() {
        return Ok(None);
    }
    let mut strands = Strands::default();
    let label = Label {
        winding: [1, 0],
        ..Label::default()
    };
    for stretch in stretches {
        strands.add_path(stretch, label, None);
    }
    Ok(Some(
        Overlay::of(Operation::Union, strands.node()?, None).polygons(),
    ))
}
