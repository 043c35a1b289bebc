//! Boxes grouped by a key: a hash table where keys are selective, and R-trees where they are not.

use std::collections::HashMap;
use std::hash::{BuildHasherDefault, Hasher};
use std::ops::{ControlFlow, Range};

use crate::{BoxTree, Rect};

/// A group of up to this many boxes is scanned.
const MAX_SCANNED: usize = 16;

/// One box of a row.
#[derive(Debug, Clone, Copy)]
pub struct KeyedBox {
    /// A well-mixed hash, or the same number throughout.
    pub key: u64,
    pub rect: Rect,
    pub row: u32,
}

/// Finds the boxes that have a key and meet a window, however many share the key.
#[derive(Debug)]
pub struct KeyedBoxes {
    /// Sorted by key.
    boxes: Vec<KeyedBox>,
    groups: HashMap<u64, Group, BuildHasherDefault<Unchanged>>,
}

#[derive(Debug)]
struct Group {
    boxes: Range<usize>,
    tree: Option<Box<BoxTree>>,
}

impl KeyedBoxes {
    /// So many `threads` may build the tree of a large group.
    pub fn new(mut boxes: Vec<KeyedBox>, threads: usize) -> Self {
        boxes.sort_unstable_by_key(|entry| entry.key);
        boxes.shrink_to_fit();
        let mut end = 0;
        let groups = boxes.chunk_by(|a, b| a.key == b.key).map(|group| {
            let tree = (group.len() > MAX_SCANNED).then(|| {
                let rects: Vec<_> = group.iter().map(|entry| entry.rect).collect();
                Box::new(BoxTree::sorted_on(threads, &rects))
            });
            end += group.len();
            let boxes = end - group.len()..end;
            (group[0].key, Group { boxes, tree })
        });
        let groups = groups.collect();
        Self { boxes, groups }
    }

    pub fn memory_size(&self) -> usize {
        let trees = self.groups.values().flat_map(|group| &group.tree);
        size_of_val(&*self.boxes)
            + self.groups.capacity() * size_of::<(u64, Group)>()
            + trees.map(|tree| tree.memory_size()).sum::<usize>()
    }

    /// Visits the row of each such box, until `visit` breaks.
    #[inline]
    pub fn search<B>(
        &self,
        key: u64,
        window: &Rect,
        mut visit: impl FnMut(u32) -> ControlFlow<B>,
    ) -> ControlFlow<B> {
        let Some(group) = self.groups.get(&key) else {
            return ControlFlow::Continue(());
        };
        let boxes = &self.boxes[group.boxes.clone()];
        match &group.tree {
            Some(tree) => tree.search(window, |item| visit(boxes[item].row)),
            None => (boxes.iter())
                .filter(|entry| entry.rect.intersects(window))
                .try_for_each(|entry| visit(entry.row)),
        }
    }
}

/// Keys are hashes already.
#[derive(Default)]
struct Unchanged(u64);

impl Hasher for Unchanged {
    fn write(&mut self, bytes: &[u8]) {
        for &byte in bytes {
            self.0 = self.0.rotate_left(8) ^ u64::from(byte);
        }
    }

    #[inline]
    fn write_u64(&mut self, key: u64) {
        self.0 = key;
    }

    #[inline]
    fn finish(&self) -> u64 {
        self.0
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_search_finds_what_a_scan_does() {
        let mut rng = fastrand::Rng::with_seed(1);
        let mut entry = |row| {
            let [x, y] = [rng.u8(..20), rng.u8(..20)].map(f64::from);
            KeyedBox {
                // From one huge group to many of one box.
                key: 500 / rng.u64(1..500),
                rect: Rect::new(x, y, x + 2.0, y + 3.0),
                row,
            }
        };
        let boxes: Vec<_> = (0..600).map(&mut entry).collect();
        let index = KeyedBoxes::new(boxes.clone(), 1);
        for KeyedBox { key, rect, .. } in (0..300).map(entry) {
            let mut found = Vec::new();
            let _ = index.search(key, &rect, |row| {
                found.push(row);
                ControlFlow::<()>::Continue(())
            });
            found.sort_unstable();
            let meets = |other: &&KeyedBox| other.key == key && other.rect.intersects(&rect);
            let expected: Vec<_> = boxes.iter().filter(meets).map(|other| other.row).collect();
            assert_eq!(found, expected);
        }
    }
}
