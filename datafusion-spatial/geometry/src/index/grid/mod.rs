//! The hierarchical cell grid: looking points up in it, and growing it where they fall.
//!
//! Cells inside a polygon give matches with no test. That is the "true hit filtering" of Kipf and
//! others, [Adaptive geospatial joins for modern hardware](https://arxiv.org/abs/1802.09488).
//!
//! A node never changes once it is published, and a leaf gets its child at most once, from the
//! thread whose test pays the last of its price. So no thread ever waits: until a child is there,
//! the others go on testing against the leaf.

mod crossing;
mod distance;
pub(crate) mod frame;
mod leaf_test;
pub(crate) mod node;
mod strip;

use std::sync::OnceLock;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};

use super::selection::{CHUNK, Selection};
use super::{Chunk, Condition, Matches, Reserve, Shapes};
use crate::index::reach::magnitude;
use crate::{Rect, Xy};
use frame::{Frame, Lattice, MAX_ORDINATE, MIN_SHIFT, Position};
use leaf_test::{fit_strip, has_strips, test, warm_cache};
use node::{Leaf, Node, NodeBuilder, Purchase, Run, Slot, TooLarge};

/// The most cells in a node: four megabytes of slots.
const MAX_CELLS: usize = 1 << 20;
const MIN_CELLS: usize = 64;

/// The grid may take this much, and twice the size of the shapes.
const BASE_BYTES: usize = 32 << 20;

/// The probes that pay for each small shape beyond those that the root's cells can tell apart. The
/// R-tree answers for small shapes quickly, and a grid does better only after several levels.
const PRICE_OF_CROWDING: usize = 256;

/// A part this many times farther out than the typical one would use up the frame's precision.
const STRAY_FACTOR: f64 = 1e6;

pub(crate) struct Grid {
    root: OnceLock<Root>,
    probes: AtomicUsize,
    bytes: AtomicUsize,
    max_bytes: usize,
    is_full: AtomicBool,
    reserve: Reserve,
}

pub(crate) struct Root {
    pub frame: Frame,
    pub node: Node,
    /// Whether points outside the node may match too.
    pub has_strays: bool,
}

impl Root {
    pub fn holds(&self, point: Xy) -> bool {
        self.node.holds(self.frame.position(point))
    }
}

impl Grid {
    pub fn new(shape_bytes: usize, reserve: Reserve) -> Self {
        Self {
            root: OnceLock::new(),
            probes: AtomicUsize::new(0),
            bytes: AtomicUsize::new(0),
            max_bytes: BASE_BYTES + 2 * shape_bytes,
            is_full: AtomicBool::new(false),
            reserve,
        }
    }

    pub fn root(&self) -> Option<&Root> {
        self.root.get()
    }

    pub fn memory_size(&self) -> usize {
        self.bytes.load(Relaxed)
    }

    /// Counts points that are about to be looked up, and builds the root once searching the R-tree
    /// for them all would have cost about as much.
    pub fn expect(&self, shapes: &Shapes, points: usize) {
        if self.root().is_some() {
            return;
        }
        let price = 256
            + shapes.tree.len() / 2
            + (shapes.vertices + root_cells(shapes)) / 64
            + shapes.small.saturating_sub(MAX_CELLS / 32) * PRICE_OF_CROWDING;
        let before = self.probes.fetch_add(points, Relaxed);
        if (before..before + points).contains(&price)
            && let Some(root) = self.build_root(shapes)
        {
            self.root.get_or_init(|| root);
        }
    }

    /// Adds the matches of the points that lie in the root. Returns false if it gave up.
    pub fn look_up(
        &self,
        root: &Root,
        shapes: &Shapes,
        chunk: &Chunk,
        matches: &mut Matches,
    ) -> bool {
        let Chunk {
            xs,
            ys,
            first,
            max_candidates,
        } = *chunk;
        let count = xs.len().min(CHUNK);
        let (xs, ys, frame) = (&xs[..count], &ys[..count], root.frame);
        let at = |point: usize| Xy {
            x: xs[point],
            y: ys[point],
        };
        let mut slots = [Slot::EMPTY; CHUNK];
        let root_slot = root.node.root_slots();
        for (point, slot) in slots[..count].iter_mut().enumerate() {
            *slot = root_slot(frame.position(at(point)));
        }
        let (mut pending, mut deeper, mut others) =
            (Selection::new(), Selection::new(), Selection::new());
        deeper.keep(0..count, |point| slots[point].is_leaf());
        let has_strips = has_strips(shapes);
        if has_strips {
            for point in deeper.iter() {
                slots[point] = root
                    .node
                    .beside_strip(slots[point], frame.position(at(point)));
            }
        }
        pending.keep(deeper.iter(), |point| slots[point].is_leaf());

        let mut nodes = [&root.node; CHUNK];
        let mut children = [None; CHUNK];
        let mut is_plain = [false; CHUNK];
        while pending.len > 0 {
            for point in pending.iter() {
                let leaf = nodes[point].leaf(slots[point]);
                children[point] = leaf.child.get();
                is_plain[point] = children[point].is_some() & !leaf.has_covering();
            }
            others.keep(pending.iter(), |point| !is_plain[point]);
            deeper.keep(pending.iter(), |point| children[point].is_some());
            for point in others.iter() {
                warm_cache(shapes, nodes[point], slots[point]);
            }
            for point in others.iter() {
                let (node, probe) = (nodes[point], first + point as u32);
                let slot = std::mem::replace(&mut slots[point], Slot::EMPTY);
                let leaf = node.leaf(slot);
                matches.accept_all(probe, node.covering(leaf));
                if children[point].is_none() && leaf.weight > 0 {
                    test(shapes, &frame, node, leaf, at(point), probe, matches);
                    let position = frame.position(at(point));
                    match leaf.pay(child_cells(shapes, leaf)) {
                        Some(Purchase::Strip) => fit_strip(shapes, &frame, node, slot, position),
                        Some(Purchase::Child) => self.refine(shapes, &frame, node, slot, position),
                        None => {}
                    }
                }
                if matches.candidates > max_candidates {
                    return false;
                }
            }
            for point in deeper.iter() {
                if let Some(child) = children[point] {
                    nodes[point] = child;
                    slots[point] = child.child_slot(frame.position(at(point)));
                }
            }
            others.keep(deeper.iter(), |point| slots[point].is_leaf());
            if has_strips {
                for point in others.iter() {
                    let position = frame.position(at(point));
                    slots[point] = nodes[point].beside_strip(slots[point], position);
                }
            }
            pending.keep(others.iter(), |point| slots[point].is_leaf());
        }

        let (mut probes, mut found_shapes, mut found) = ([0; CHUNK], [0; CHUNK], 0);
        for (point, &slot) in slots[..count].iter().enumerate() {
            probes[found % CHUNK] = first + point as u32;
            found_shapes[found % CHUNK] = slot.shape();
            found += usize::from(slot != Slot::EMPTY);
        }
        matches.probes.extend_from_slice(&probes[..found]);
        matches.shapes.extend_from_slice(&found_shapes[..found]);
        matches.candidates += found;
        true
    }

    #[cold]
    fn refine(&self, shapes: &Shapes, frame: &Frame, node: &Node, slot: Slot, position: Position) {
        let leaf = node.leaf(slot);
        let runs = node.runs(leaf);
        let lattice = |cells| frame.subdivide(position, node.shift, cells);
        if node.shift == MIN_SHIFT || self.is_full.load(Relaxed) {
            return;
        }
        if let Condition::Distance(distance) = shapes.condition {
            let cell = lattice(1);
            let width = cell.corner(1, 0).x - cell.corner(0, 0).x;
            if !distance::is_worth_dividing(shapes.parts(), runs, distance, width) {
                return;
            }
        }
        let cells = child_cells(shapes, leaf);
        if let Some(child) = self.divide(shapes, runs, leaf.weight as usize, cells, lattice) {
            leaf.child.get_or_init(|| Box::new(child));
        }
    }

    fn build_root(&self, shapes: &Shapes) -> Option<Root> {
        let reach_of = |part: &Rect| shapes.condition.reach(*part);
        let boxes = || shapes.parts().iter().map(reach_of);
        let cutoff = stray_cutoff(boxes().map(magnitude).collect())?.min(MAX_ORDINATE);
        let union = |all: Rect, one: Rect| all.union(&one);
        let near = boxes().filter(|bounds| magnitude(*bounds) <= cutoff);
        let frame = Frame::new(near.fold(Rect::EMPTY, union))?;
        let coarsest = frame.divide(1);
        let overhang = Rect::around([coarsest.corner(0, 0), coarsest.corner(1, 1)]);
        let mut runs = shapes.runs();
        runs.retain(|run| reach_of(&shapes.parts()[run.part as usize]).intersects(&overhang));
        let lattice = |cells| frame.divide(cells);
        let node = self.divide(shapes, &runs, shapes.vertices, root_cells(shapes), lattice)?;
        let has_strays = boxes().any(|bounds| magnitude(bounds) > cutoff);
        Some(Root {
            frame,
            node,
            has_strays,
        })
    }

    /// Divides a cell into `cells`, or fewer where long edges or overlaps would fill too many.
    fn divide(
        &self,
        shapes: &Shapes,
        runs: &[Run],
        vertices: usize,
        mut cells: usize,
        lattice: impl Fn(usize) -> Lattice,
    ) -> Option<Node> {
        let affordable = self.max_bytes.saturating_sub(self.memory_size()) / size_of::<Run>();
        let proportionate = 8 * (vertices + cells);
        let node = loop {
            let is_last_try = cells <= MIN_CELLS;
            let allowance = if is_last_try {
                affordable
            } else {
                affordable.min(proportionate)
            };
            let mut node = NodeBuilder::new(lattice(cells), allowance);
            let (prepared, parts) = (&shapes.prepared, shapes.parts());
            let outcome = match shapes.condition {
                Condition::Distance(d) => distance::divide(&mut node, prepared, parts, runs, d),
                _ => crossing::divide(&mut node, prepared, runs, shapes.condition.holds_inside()),
            };
            match outcome {
                Ok(()) => break Some(node.finish()),
                Err(TooLarge) if is_last_try => break None,
                Err(TooLarge) => cells = (cells / 16).max(MIN_CELLS),
            }
        };
        let node = node.filter(|node| self.try_grow(node.memory_size()));
        self.is_full.fetch_or(node.is_none(), Relaxed);
        node
    }

    fn try_grow(&self, bytes: usize) -> bool {
        let fits = self.bytes.fetch_add(bytes, Relaxed) + bytes <= self.max_bytes;
        let granted = fits && (self.reserve)(bytes);
        if !granted {
            self.bytes.fetch_sub(bytes, Relaxed);
        }
        granted
    }
}

fn root_cells(shapes: &Shapes) -> usize {
    (16 * shapes.vertices).clamp(4096, MAX_CELLS)
}

#[inline]
fn child_cells(shapes: &Shapes, leaf: &Leaf) -> usize {
    let weight = leaf.weight as usize;
    match shapes.condition {
        // A run is then one vertex, but its reach has a long rim, and each level costs cache misses.
        Condition::Distance(_) if weight >= 16 => MAX_CELLS.min(weight.saturating_mul(256)),
        _ if leaf.is_crowded() => MAX_CELLS.min(weight),
        _ => MIN_CELLS,
    }
}

fn stray_cutoff(mut magnitudes: Vec<f64>) -> Option<f64> {
    let middle = magnitudes.len().checked_sub(1)? / 2;
    Some(STRAY_FACTOR * *magnitudes.select_nth_unstable_by(middle, f64::total_cmp).1)
}
