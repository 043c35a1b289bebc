//! The lines or rings of a value, from which what matters inside a window is quickly taken.
//!
//! Each long path has a hierarchy of boxes around its stretches. A stretch whose box lies beyond a
//! side of the window is replaced by its chord, which changes no winding number inside the window.

use std::ops::ControlFlow::Continue;
use std::sync::OnceLock;

use super::arrangement::{Label, Strands};
use super::pieces::is_flat;
use crate::algorithm::prepared::is_counter_clockwise;
use crate::limits::are_in_range;
use crate::{BoxTree, GeometryType, Rect, Result, Role, Wkb, Xy};

const FANOUT: usize = 8;
/// A path with no more vertices is taken whole, and so many paths are looked at one by one.
const FEW: usize = 32;

#[derive(Debug)]
pub(super) struct Outline {
    pub paths: Vec<Path>,
    pub bounds: Rect,
    tree: OnceLock<BoxTree>,
}

#[derive(Debug)]
pub(super) struct Path {
    pub role: Role,
    /// None repeats the one before, and a ring is closed.
    pub vertices: Vec<Xy>,
    polygon: usize,
    bounds: Rect,
    is_counter_clockwise: OnceLock<bool>,
    /// The boxes of every `FANOUT` edges, then those of every `FANOUT` of these, and so on.
    levels: OnceLock<Vec<Vec<Rect>>>,
}

impl Outline {
    /// `None` unless the value is lines or polygons in range, none of which has collapsed.
    pub fn new(wkb: Wkb) -> Result<Option<Self>> {
        let mut is_plain = wkb.header()?.geometry_type != GeometryType::Collection;
        let (mut paths, mut polygon, mut all) = (Vec::new(), 0, Rect::EMPTY);
        wkb.for_each_path(|role, path| {
            is_plain &= role != Role::Point;
            if !is_plain {
                return;
            }
            let mut vertices = Vec::from_iter(path.xys());
            vertices.dedup();
            is_plain = are_in_range(&vertices)
                && match role {
                    Role::Line => vertices.len() > 1,
                    _ => vertices.first() == vertices.last() && !is_flat(vertices.iter().copied()),
                };
            is_plain &= vertices.len() > 1;
            let bounds = Rect::around(vertices.iter().copied());
            (polygon, all) = (
                polygon + usize::from(role == Role::Shell),
                all.union(&bounds),
            );
            paths.push(Path {
                role,
                vertices,
                polygon,
                bounds,
                is_counter_clockwise: OnceLock::new(),
                levels: OnceLock::new(),
            });
        })?;
        Ok((is_plain && !paths.is_empty()).then(|| Self {
            paths,
            bounds: all,
            tree: OnceLock::new(),
        }))
    }

    /// 1 or 2.
    pub fn dimension(&self) -> usize {
        1 + usize::from(self.paths[0].role.is_ring())
    }

    /// Bytes on the heap, with those of the boxes, whether or not they are built yet.
    pub fn memory_size(&self) -> usize {
        let per_vertex = size_of::<Xy>() + size_of::<Rect>().div_ceil(FANOUT - 1);
        let vertices: usize = self.paths.iter().map(|path| path.vertices.len()).sum();
        vertices * per_vertex
            + self.paths.capacity() * size_of::<Path>()
            + BoxTree::memory_size_for(self.paths.len())
    }

    /// Adds, in order, the paths whose boxes meet `window`.
    pub fn add_to(&self, strands: &mut Strands, operand: usize, window: &Rect) {
        let add = |path: &Path| path.add_to(strands, operand, window);
        if self.paths.len() <= FEW || window.covers(&self.bounds) {
            let near = self
                .paths
                .iter()
                .filter(|path| path.bounds.intersects(window));
            return near.for_each(add);
        }
        let boxes = || Vec::from_iter(self.paths.iter().map(|path| path.bounds));
        let mut near = Vec::new();
        let _ =
            (self.tree.get_or_init(|| BoxTree::sorted(&boxes()))).search::<()>(window, |path| {
                near.push(path);
                Continue(())
            });
        near.sort_unstable();
        near.into_iter().map(|path| &self.paths[path]).for_each(add);
    }
}

impl Path {
    pub fn is_counter_clockwise(&self) -> bool {
        *(self.is_counter_clockwise).get_or_init(|| is_counter_clockwise(&self.vertices))
    }

    fn add_to(&self, strands: &mut Strands, operand: usize, window: &Rect) {
        let mut label = Label::default();
        match self.role {
            Role::Line => label.is_line[operand] = true,
            role if self.is_counter_clockwise() == (role == Role::Shell) => {
                label.winding[operand] = 1
            }
            _ => label.winding[operand] = -1,
        }
        let polygon = self.role.is_ring().then_some(2 * self.polygon + operand);
        if self.vertices.len() <= FEW || window.covers(&self.bounds) {
            return strands.add_path(&self.vertices, label, polygon);
        }
        let levels = self.levels.get_or_init(|| self.boxes());
        let mut kept = Vec::with_capacity(FEW * levels.len());
        self.thin(levels, 0, window, &mut kept);
        kept.extend(self.vertices.last());
        kept.dedup();
        strands.add_path(&kept, label, polygon);
    }

    fn boxes(&self) -> Vec<Vec<Rect>> {
        let last = self.vertices.len() - 1;
        let stretch = |start: usize| &self.vertices[start..=last.min(start + FANOUT)];
        let leaf = |start: usize| Rect::around(stretch(start).iter().copied());
        let union = |boxes: &[Rect]| boxes.iter().fold(Rect::EMPTY, |all, one| all.union(one));
        let above = |level: &Vec<Rect>| {
            (level.len() > FANOUT).then(|| level.chunks(FANOUT).map(union).collect())
        };
        std::iter::successors(Some((0..last).step_by(FANOUT).map(leaf).collect()), above).collect()
    }

    /// Appends what is kept, but for the last vertex, of the boxes from `first` on in the top level.
    fn thin(&self, levels: &[Vec<Rect>], first: usize, window: &Rect, kept: &mut Vec<Xy>) {
        let Some((top, below)) = levels.split_last() else {
            let end = (first + FANOUT).min(self.vertices.len() - 1);
            return kept.extend_from_slice(&self.vertices[first..end]);
        };
        let edges_per_box = FANOUT.pow(levels.len() as u32);
        for (node, bounds) in top.iter().enumerate().skip(first).take(FANOUT) {
            match bounds.intersects(window) {
                true => self.thin(below, node * FANOUT, window, kept),
                false => kept.push(self.vertices[node * edges_per_box]),
            }
        }
    }
}
