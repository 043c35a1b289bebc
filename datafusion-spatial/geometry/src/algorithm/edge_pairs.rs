//! Finds the edges of some paths that meet. Validity, buffers and overlays all begin here.
//!
//! A path is cut into blocks of consecutive edges, and a [`BoxTree`] finds the blocks whose boxes
//! meet. The edges of two blocks are compared by brute force, many at a time and without a branch,
//! which is quicker than any search at that size. For that, their boxes are rounded to 16 bits
//! within the box of their block. Rounding never reverses the order of two numbers, so boxes
//! that met still meet.

use std::ops::ControlFlow::{self, Continue};
use std::ops::Range;

use super::segment::{Segment, rounded_area};
use crate::cancel::checkpoint;
use crate::{BoxTree, Rect, Xy};

/// How many boxes are compared at once.
const LANES: usize = 16;
const BLOCK_LENGTH: usize = 2 * LANES;
/// Up to this many blocks, comparing them all is quicker than building a tree.
const FEW_BLOCKS: usize = 48;

/// The edge from vertex `index` of path `path`.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Edge {
    pub path: usize,
    pub index: usize,
    pub segment: Segment,
}

/// Some consecutive edges of one path.
pub(crate) struct Block {
    pub path: usize,
    pub edges: Range<usize>,
    pub bounds: Rect,
    /// Where its edges begin among those of all the paths.
    offset: usize,
    /// Steps of 16 bits in a unit of X and of Y.
    scale: Xy,
}

impl Block {
    /// For a point in the block's box.
    #[inline]
    fn round(&self, point: Xy) -> [i16; 2] {
        // Adding this leaves the whole part of a small number in the lowest bits.
        const SHIFT: f64 = (3_u64 << 51) as f64;
        let Xy { x, y } = point - self.bounds.min;
        [x * self.scale.x, y * self.scale.y].map(|steps| (steps + SHIFT).to_bits() as i16)
    }

    /// For a box that meets the block's.
    #[inline]
    fn round_box(&self, bounds: &Rect) -> [i16; 4] {
        let shared = self.bounds.intersection(bounds);
        let ([left, bottom], [right, top]) = (self.round(shared.min), self.round(shared.max));
        [left, bottom, right, top]
    }
}

/// An index of the edges of some paths. `path(i)` must give the same vertices to every method.
pub(crate) struct Blocks {
    blocks: Vec<Block>,
    tree: Option<BoxTree>,
    /// The least X of each edge, then the least Y, the greatest X and the greatest Y of each.
    sides: Vec<i16>,
}

/// [`Blocks::for_each_pair`] for paths that are searched once.
#[inline]
pub(crate) fn for_each_edge_pair<B>(
    paths: &[impl AsRef<[Xy]>],
    visit: impl FnMut(Edge, Edge) -> ControlFlow<B>,
) -> ControlFlow<B> {
    let path = |index: usize| paths[index].as_ref();
    Blocks::new(paths.len(), path).for_each_pair(path, |_| true, visit)
}

impl Blocks {
    pub fn new<'a>(count: usize, path: impl Fn(usize) -> &'a [Xy]) -> Self {
        let edge_count = |index: usize| path(index).len().saturating_sub(1);
        let total: usize = (0..count).map(edge_count).sum();
        let mut index = Self {
            blocks: Vec::with_capacity(total / BLOCK_LENGTH + count),
            tree: None,
            sides: vec![0; 4 * (total + BLOCK_LENGTH)],
        };
        let mut offset = 0;
        for number in 0..count {
            for start in (0..edge_count(number)).step_by(BLOCK_LENGTH) {
                let end = edge_count(number).min(start + BLOCK_LENGTH);
                let vertices = &path(number)[start..=end];
                let bounds = Rect::around(vertices.iter().copied());
                let scale = |size: f64| f64::from(i16::MAX - 1) / size.max(1e-300);
                let block = Block {
                    path: number,
                    edges: start..end,
                    bounds,
                    offset,
                    scale: Xy {
                        x: scale(bounds.width()),
                        y: scale(bounds.height()),
                    },
                };
                index.store_boxes(&block, vertices);
                index.blocks.push(block);
                offset += end - start;
            }
        }
        if index.blocks.len() > FEW_BLOCKS {
            let boxes = Vec::from_iter(index.blocks.iter().map(|block| block.bounds));
            index.tree = Some(BoxTree::sorted(&boxes));
        }
        index
    }

    fn store_boxes(&mut self, block: &Block, vertices: &[Xy]) {
        let mut axes = [[0; BLOCK_LENGTH + 1]; 2];
        let [xs, ys] = &mut axes;
        for ((x, y), &vertex) in xs.iter_mut().zip(ys).zip(vertices) {
            [*x, *y] = block.round(vertex);
        }
        // What is written past the block's end is spare, or is written again by the next block.
        let stride = self.sides.len() / 4;
        for (axis, ordinates) in axes.iter().enumerate() {
            let (least, greatest) =
                self.sides[axis * stride + block.offset..].split_at_mut(2 * stride);
            let slots = least[..BLOCK_LENGTH]
                .iter_mut()
                .zip(&mut greatest[..BLOCK_LENGTH]);
            for ((low, high), &[a, b]) in slots.zip(ordinates.array_windows()) {
                (*low, *high) = (a.min(b), a.max(b));
            }
        }
    }

    /// Visits once each pair of edges that meet, if either is in a block that `is_wanted`, and a
    /// few that nearly meet. The earlier edge comes first.
    ///
    /// Two edges in a row are visited only if they may share more than the vertex between them.
    pub fn for_each_pair<'a, B>(
        &self,
        path: impl Fn(usize) -> &'a [Xy],
        is_wanted: impl Fn(&Block) -> bool,
        mut visit: impl FnMut(Edge, Edge) -> ControlFlow<B>,
    ) -> ControlFlow<B> {
        let stride = self.sides.len() / 4;
        let part = |side: usize| &self.sides[side * stride..][..stride];
        let sides = Sides {
            parts: [part(0), part(1), part(2), part(3)],
            bits: std::hint::black_box(std::array::from_fn(|lane| 1 << lane)),
        };
        for (own, block) in self.blocks.iter().enumerate() {
            if !is_wanted(block) {
                continue;
            }
            let mut compare = |other: usize| {
                if other < own && is_wanted(&self.blocks[other]) {
                    return Continue(());
                }
                let pair = [own.min(other), own.max(other)].map(|block| &self.blocks[block]);
                self.compare(&sides, pair, pair.map(|block| path(block.path)), &mut visit)
            };
            match &self.tree {
                Some(tree) => tree.search(&block.bounds, compare)?,
                None => (0..self.blocks.len())
                    .filter(|&other| self.blocks[other].bounds.intersects(&block.bounds))
                    .try_for_each(&mut compare)?,
            }
        }
        Continue(())
    }

    fn compare<B>(
        &self,
        sides: &Sides,
        [early, late]: [&Block; 2],
        paths: [&[Xy]; 2],
        visit: &mut impl FnMut(Edge, Edge) -> ControlFlow<B>,
    ) -> ControlFlow<B> {
        checkpoint();
        let edge = |block: &Block, path: &[Xy], place: usize| {
            let index = block.edges.start + place;
            Edge {
                path: block.path,
                index,
                segment: Segment::new(path[index], path[index + 1]),
            }
        };
        let end = |block: &Block| block.offset + block.edges.len();

        // A row has a bit for each late edge whose box meets that of one early edge.
        let mut rows = [0_u32; BLOCK_LENGTH];
        let (mut filled, mut folds) = (0_u32, 0_u32);
        if early.offset == late.offset {
            for (place, row) in rows[..early.edges.len().saturating_sub(2)]
                .iter_mut()
                .enumerate()
            {
                let own = early.offset + place;
                *row = sides.meeting(own + 2..end(late), sides.get(own)) << (place + 2);
                filled |= u32::from(*row != 0) << place;
            }
            let vertices = &paths[0][early.edges.start..=early.edges.end];
            for (place, &[a, b, c]) in vertices.array_windows().enumerate() {
                folds |= u32::from(may_double_back(b - a, c - b)) << place;
            }
        } else {
            let window = early.round_box(&late.bounds);
            for place in set_bits(sides.meeting(early.offset..end(early), window)) {
                let bounds = edge(early, paths[0], place).segment.bounds();
                if bounds.intersects(&late.bounds) {
                    rows[place] = sides.meeting(late.offset..end(late), late.round_box(&bounds));
                    filled |= u32::from(rows[place] != 0) << place;
                }
            }
            if early.path == late.path && early.edges.end == late.edges.start {
                let (last, corner) = (early.edges.len() - 1, &paths[0][early.edges.end - 1..]);
                rows[last] &= !1;
                if may_double_back(corner[1] - corner[0], corner[2] - corner[1]) {
                    visit(edge(early, paths[0], last), edge(late, paths[1], 0))?;
                }
            }
        }

        for place in set_bits(folds) {
            visit(
                edge(early, paths[0], place),
                edge(late, paths[1], place + 1),
            )?;
        }
        for place in set_bits(filled) {
            let first = edge(early, paths[0], place);
            for second in set_bits(rows[place]).map(|place| edge(late, paths[1], place)) {
                if !are_plainly_apart(first.segment, second.segment) {
                    visit(first, second)?;
                }
            }
        }
        Continue(())
    }

    /// Yields each block with the `lower_bound` of its box, smallest first.
    pub fn nearest(
        &self,
        lower_bound: impl Fn(&Rect) -> f64 + Copy,
    ) -> impl Iterator<Item = (&Block, f64)> {
        let mut few = Vec::new();
        if self.tree.is_none() {
            few.extend(
                self.blocks
                    .iter()
                    .map(|block| (block, lower_bound(&block.bounds))),
            );
            few.sort_unstable_by(|a, b| a.1.total_cmp(&b.1));
        }
        let many = (self.tree.iter()).flat_map(move |tree| tree.nearest(lower_bound));
        few.into_iter()
            .chain(many.map(|(block, bound)| (&self.blocks[block], bound)))
    }
}

struct Sides<'a> {
    /// The four of [`Blocks::sides`].
    parts: [&'a [i16]; 4],
    /// The bit of each lane. The compiler uses vector instructions only if it does not know them.
    bits: [u16; LANES],
}

impl Sides<'_> {
    #[inline]
    fn get(&self, edge: usize) -> [i16; 4] {
        self.parts.map(|side| side[edge])
    }

    /// A bit for each of the `edges` of one block whose box meets `window`.
    #[inline(always)]
    fn meeting(&self, edges: Range<usize>, window: [i16; 4]) -> u32 {
        let mut bits = self.lanes_meeting(edges.start, window);
        if edges.len() > LANES {
            bits |= self.lanes_meeting(edges.start + LANES, window) << LANES;
        }
        bits & (u32::MAX >> (BLOCK_LENGTH - edges.len()))
    }

    #[inline(always)]
    fn lanes_meeting(&self, start: usize, [left, bottom, right, top]: [i16; 4]) -> u32 {
        let lanes = |side: usize| &self.parts[side][start..start + LANES];
        let (lefts, bottoms, rights, tops) = (lanes(0), lanes(1), lanes(2), lanes(3));
        let mut bits = 0;
        for lane in 0..LANES {
            // Nothing overflows, and the sign is set if any difference is negative.
            let gaps = right.wrapping_sub(lefts[lane])
                | top.wrapping_sub(bottoms[lane])
                | rights[lane].wrapping_sub(left)
                | tops[lane].wrapping_sub(bottom);
            bits |= !(gaps >> 15).cast_unsigned() & self.bits[lane];
        }
        bits.into()
    }
}

#[inline]
fn set_bits(mut bits: u32) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let bit = (bits != 0).then(|| bits.trailing_zeros())?;
        bits &= bits - 1;
        Some(bit as usize)
    })
}

/// False if two steps in a row plainly share only the vertex between them.
#[inline]
pub(crate) fn may_double_back(u: Xy, v: Xy) -> bool {
    let (along, across) = (u.x * v.x + u.y * v.y, u.x * v.y - u.y * v.x);
    (along <= 0.0) & (across.abs() <= -along * 1e-9 + f64::MIN_POSITIVE)
}

/// Whether one segment lies to one side of the other by more than a rounding error.
#[inline]
fn are_plainly_apart(a: Segment, b: Segment) -> bool {
    let is_beside = |line: Segment, other: Segment| {
        let (first, first_error) = rounded_area(line.from, line.to, other.from);
        let (second, second_error) = rounded_area(line.from, line.to, other.to);
        ((first > first_error) & (second > second_error))
            | ((first < -first_error) & (second < -second_error))
    };
    is_beside(a, b) | is_beside(b, a)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::algorithm::segment::Contact;

    #[test]
    fn finds_what_comparing_all_edges_finds() {
        let mut rng = fastrand::Rng::with_seed(1);
        for round in 0..60 {
            let scale = [1.0, 0.1, 1e-60, 1e100][round % 4];
            let (count, longest) = [(1, 150), (4, 70), (70, 5)][round % 3];
            let mut paths = Vec::<Vec<Xy>>::new();
            for _ in 0..count {
                let mut at = [rng.i32(0..20), rng.i32(0..20)];
                let walk = (0..rng.usize(..=longest)).map(|_| {
                    at = at.map(|ordinate| ordinate + rng.i32(-2..=2));
                    // After a far vertex, 16 bits cannot tell the others apart.
                    let stretch = if rng.u8(..100) == 0 { 1e9 } else { 1.0 };
                    Xy::from(at.map(f64::from)) * scale * stretch
                });
                paths.push(walk.collect());
            }
            let mut edges = Vec::new();
            for (path, vertices) in paths.iter().enumerate() {
                for (index, &[from, to]) in vertices.array_windows().enumerate() {
                    let segment = Segment::new(from, to);
                    edges.push(Edge {
                        path,
                        index,
                        segment,
                    });
                }
            }
            let meet = |&(a, b): &(Edge, Edge)| match a.segment.contact(b.segment) {
                Some(Contact::Touch(_)) => (a.path, a.index + 1) != (b.path, b.index),
                contact => contact.is_some(),
            };
            let all = (edges.iter().enumerate())
                .flat_map(|(place, &a)| edges[place + 1..].iter().map(move |&b| (a, b)));
            let mut found = Vec::new();
            let _ = for_each_edge_pair::<()>(&paths, |a, b| {
                found.extend(Some((a, b)).filter(meet));
                Continue(())
            });
            found.sort_by_key(|(a, b)| (a.path, a.index, b.path, b.index));
            assert_eq!(found, Vec::from_iter(all.filter(meet)), "round {round}");
        }
    }
}
