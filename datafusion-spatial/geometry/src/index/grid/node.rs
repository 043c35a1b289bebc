//! One level of the grid: a block of cells, and what is known in each.

use std::ops::Range;
use std::sync::OnceLock;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use super::frame::{Lattice, Position};
use super::strip::Strip;

/// What a cell holds: nothing, one shape that matches all of it, or a [`Leaf`].
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Slot(pub u32);

impl Slot {
    pub const EMPTY: Self = Self(0);
    const LEAF: u32 = 1 << 31;
    /// How many shapes, or leaves, a slot can tell apart.
    pub const CAPACITY: usize = Self::LEAF as usize - 1;

    #[inline]
    pub fn is_leaf(self) -> bool {
        self.0 >= Self::LEAF
    }

    /// The shape of a slot that is neither empty nor a leaf.
    #[inline]
    pub fn shape(self) -> u32 {
        self.0.wrapping_sub(1)
    }
}

/// Consecutive edges of one part of a shape, as a range of the shape's vertices.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Run {
    pub shape: u32,
    pub part: u32,
    pub first: u32,
    /// Inclusive. It equals `first` for a lone point.
    pub last: u32,
    /// Whether the part is a polygon.
    pub is_area: bool,
    /// Set on one run of a polygon if an odd number of its edges that the cell does not list pass
    /// to the left of the cell's lower side.
    pub flips: bool,
}

/// A cell that one number cannot describe.
#[derive(Debug)]
pub(crate) struct Leaf {
    covering: Range<u32>,
    runs: Range<u32>,
    /// The number of vertices in the runs, which is what an exact test here costs.
    pub weight: u32,
    /// The exact tests made here so far. They pay for the child.
    tests: AtomicU32,
    /// A finer division of the runs. The covering shapes are not repeated in it.
    pub child: OnceLock<Box<Node>>,
}

/// Below the price of any child.
const STRIP_PRICE: u32 = 4;

pub(crate) enum Purchase {
    Strip,
    Child,
}

impl Leaf {
    /// Whether scanning the runs is slower than searching the R-tree.
    #[inline]
    pub fn is_crowded(&self) -> bool {
        self.weight > 1024
    }

    /// Counts an exact test. Tells, once for each, when the tests have cost about as much as a
    /// strip or a child does.
    #[inline]
    pub fn pay(&self, child_cells: usize) -> Option<Purchase> {
        let price = if self.is_crowded() {
            (self.weight / 32).max(child_cells as u32 / 256)
        } else {
            6 + 1024 / (self.weight + 24) + child_cells as u32 / 32
        };
        // Reading first keeps threads from fighting over a leaf that cannot be divided.
        if self.tests.load(Relaxed) > price {
            return None;
        }
        match self.tests.fetch_add(1, Relaxed) {
            STRIP_PRICE => Some(Purchase::Strip),
            tests => (tests == price).then_some(Purchase::Child),
        }
    }

    #[inline]
    pub fn has_covering(&self) -> bool {
        !self.covering.is_empty()
    }
}

#[derive(Debug)]
pub(crate) struct Node {
    pub shift: u32,
    columns: u32,
    rows: u32,
    /// The cells by row, then an empty slot for all that lies outside.
    slots: Box<[Slot]>,
    leaves: Box<[Leaf]>,
    /// One for each leaf.
    strips: Box<[Strip]>,
    covering: Box<[u32]>,
    runs: Box<[Run]>,
}

impl Node {
    /// The lookup of the root, which takes any position.
    #[inline]
    pub fn root_slots(&self) -> impl Fn(Position) -> Slot + '_ {
        let (shift, slots) = (self.shift, &*self.slots);
        let (columns, rows) = (u64::from(self.columns), u64::from(self.rows));
        let outside = slots.len() - 1;
        move |[x, y]| {
            let (column, row) = (x >> shift, y >> shift);
            let cell = row.wrapping_mul(columns).wrapping_add(column) as usize;
            let inside = (column < columns) & (row < rows);
            slots[std::hint::select_unpredictable(inside, cell, outside)]
        }
    }

    /// Whether a position lies in one of the root's cells.
    pub fn holds(&self, [x, y]: Position) -> bool {
        x >> self.shift < self.columns.into() && y >> self.shift < self.rows.into()
    }

    /// The lookup of a child, for a position in its parent's cell.
    #[inline]
    pub fn child_slot(&self, [x, y]: Position) -> Slot {
        let mask = u64::from(self.columns - 1);
        let (column, row) = (x >> self.shift & mask, y >> self.shift & mask);
        self.slots[(row * u64::from(self.columns) + column) as usize]
    }

    #[inline]
    pub fn leaf(&self, slot: Slot) -> &Leaf {
        &self.leaves[(slot.0 & !Slot::LEAF) as usize]
    }

    #[inline]
    pub fn strip(&self, slot: Slot) -> &Strip {
        &self.strips[(slot.0 & !Slot::LEAF) as usize]
    }

    /// The answer of a leaf's strip at `position`, or `slot` again if it has none.
    #[inline]
    pub fn beside_strip(&self, slot: Slot, position: Position) -> Slot {
        self.strip(slot).slot(position, self.shift, slot)
    }

    /// The shapes that match every point of the cell.
    #[inline]
    pub fn covering(&self, leaf: &Leaf) -> &[u32] {
        &self.covering[leaf.covering.start as usize..leaf.covering.end as usize]
    }

    /// The runs of the shapes that may match some points of the cell, ordered by part.
    #[inline]
    pub fn runs(&self, leaf: &Leaf) -> &[Run] {
        &self.runs[leaf.runs.start as usize..leaf.runs.end as usize]
    }

    pub fn memory_size(&self) -> usize {
        size_of::<Self>()
            + size_of_val(&*self.slots)
            + size_of_val(&*self.leaves)
            + size_of_val(&*self.strips)
            + size_of_val(&*self.covering)
            + size_of_val(&*self.runs)
    }
}

/// A division was given up because it held more than it was allowed.
pub(crate) struct TooLarge;

/// Collects what meets each cell. Parts must be added in order.
pub(crate) struct NodeBuilder {
    pub lattice: Lattice,
    allowance: usize,
    covering: Vec<(u32, u32)>,
    runs: Vec<(u32, Run)>,
    /// For each cell, one more than the index of its latest entry in `runs`, or 0.
    latest: Vec<u32>,
}

impl NodeBuilder {
    pub fn new(lattice: Lattice, allowance: usize) -> Self {
        Self {
            lattice,
            allowance: allowance.min(Slot::CAPACITY),
            covering: Vec::new(),
            runs: Vec::new(),
            latest: vec![0; lattice.len()],
        }
    }

    /// Counts one entry against the allowance.
    #[inline]
    pub fn spend(&mut self) -> Result<(), TooLarge> {
        self.allowance = self.allowance.checked_sub(1).ok_or(TooLarge)?;
        Ok(())
    }

    #[inline]
    pub fn latest_run(&mut self, cell: usize, part: u32) -> Option<&mut Run> {
        let index = self.latest[cell].checked_sub(1)?;
        Some(&mut self.runs[index as usize].1).filter(|run| run.part == part)
    }

    #[inline]
    pub fn add_run(&mut self, cell: usize, run: Run) -> Result<(), TooLarge> {
        match self.latest_run(cell, run.part) {
            Some(latest) if latest.last == run.first => latest.last = run.last,
            _ => {
                self.spend()?;
                let flips = false;
                self.runs.push((cell as u32, Run { flips, ..run }));
                self.latest[cell] = self.runs.len() as u32;
            }
        }
        Ok(())
    }

    #[inline]
    pub fn add_covering(&mut self, cell: usize, shape: u32) -> Result<(), TooLarge> {
        self.spend()?;
        self.covering.push((cell as u32, shape));
        Ok(())
    }

    pub fn finish(self) -> Node {
        let cells = self.lattice.len();
        let (found_covering, covering_ends) = group_by_cell(self.covering, vec![0; cells]);
        let (found_runs, run_ends) = group_by_cell(self.runs, self.latest);
        let mut slots = Vec::with_capacity(cells + 1);
        let mut leaves = Vec::<Leaf>::new();
        let mut covering = Vec::new();
        let mut runs = Vec::<Run>::with_capacity(found_runs.len());
        let mut starts = (0, 0);
        for (&covering_end, &run_end) in covering_ends.iter().zip(&run_ends) {
            let shapes = &found_covering[starts.0..covering_end as usize];
            let crossing = &found_runs[starts.1..run_end as usize];
            starts = (covering_end as usize, run_end as usize);
            let (first_shape, first_run) = (covering.len(), runs.len());
            let undecided = |run: &&Run| shapes.binary_search(&run.shape).is_err();
            runs.extend(crossing.iter().filter(undecided));
            if runs.len() == first_run && shapes.first() == shapes.last() {
                slots.push(shapes.first().map_or(Slot::EMPTY, |shape| Slot(shape + 1)));
                continue;
            }
            covering.extend(shapes.chunk_by(u32::eq).map(|same| same[0]));
            let (earlier, own) = covering.split_at(first_shape);
            let repeats = |leaf: &Leaf| {
                leaf.runs.start as usize == runs.len()
                    && earlier[leaf.covering.start as usize..] == *own
            };
            if leaves.last().is_some_and(repeats) {
                covering.truncate(first_shape);
            } else {
                let vertices = runs[first_run..].iter().map(|run| run.last - run.first + 1);
                leaves.push(Leaf {
                    covering: first_shape as u32..covering.len() as u32,
                    runs: first_run as u32..runs.len() as u32,
                    weight: vertices.fold(0, u32::saturating_add),
                    tests: AtomicU32::new(0),
                    child: OnceLock::new(),
                });
            }
            slots.push(Slot(Slot::LEAF | (leaves.len() as u32 - 1)));
        }
        slots.push(Slot::EMPTY);
        Node {
            shift: self.lattice.shift,
            columns: self.lattice.columns as u32,
            rows: self.lattice.rows as u32,
            slots: slots.into(),
            strips: leaves.iter().map(|_| Strip::new()).collect(),
            leaves: leaves.into(),
            covering: covering.into(),
            runs: runs.into(),
        }
    }
}

/// A stable counting sort. Returns the items and, in the reused `ends`, where each cell's end.
fn group_by_cell<T: Copy>(entries: Vec<(u32, T)>, mut ends: Vec<u32>) -> (Vec<T>, Vec<u32>) {
    ends.fill(0);
    for (cell, _) in &entries {
        ends[*cell as usize] += 1;
    }
    let mut total = 0;
    for end in &mut ends {
        total += std::mem::replace(end, total);
    }
    let mut items: Vec<T> = entries.iter().map(|(_, item)| *item).collect();
    for (cell, item) in entries {
        let end = &mut ends[cell as usize];
        items[*end as usize] = item;
        *end += 1;
    }
    (items, ends)
}
