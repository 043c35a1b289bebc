//! Gives Z back to a result that was computed in the plane.

use std::ops::ControlFlow::Continue;

use super::arrangement::Grid;
use crate::{BoxTree, Coord, Dims, Geometry, Rect, Shape, Xy, point_distance};

/// `shape` with a Z at each vertex if any source has Z, and with no M.
pub(super) fn with_heights<'a>(
    mut shape: Shape,
    sources: impl IntoIterator<Item = &'a Geometry>,
    grid: Option<Grid>,
) -> Geometry {
    let raised: Vec<_> = sources.into_iter().filter(|source| source.dims.z).collect();
    if raised.is_empty() {
        shape.for_each_coord_mut(&mut |vertex| *vertex = vertex.xy().into());
        return Geometry::flat(shape);
    }
    let terrain = Terrain::new(&raised, grid);
    terrain.lift(&mut shape);
    Geometry::new(Dims::XYZ, shape)
}

#[derive(Clone, Copy, Default)]
struct Mean {
    sum: f64,
    count: f64,
}

impl Mean {
    fn add(&mut self, value: f64) {
        self.sum += value;
        self.count += 1.0;
    }

    fn get(self) -> Option<f64> {
        (self.count > 0.0).then(|| self.sum / self.count)
    }
}

/// The segments of the sources that have Z. A point is a segment that goes nowhere.
struct Terrain {
    segments: Vec<[Coord; 2]>,
    tree: BoxTree,
    /// How far rounding may have moved a vertex from its segment.
    tolerance: f64,
    /// The heights in each ninth of the extent, and in all of it, for vertices that never had one.
    ninths: [Mean; 9],
    overall: Mean,
}

impl Terrain {
    fn new(sources: &[&Geometry], grid: Option<Grid>) -> Self {
        let mut segments = Vec::new();
        for source in sources {
            source.shape.for_each_path(&mut |_, path| match path {
                [point] => segments.push([*point; 2]),
                _ => segments.extend(path.array_windows::<2>()),
            });
        }
        let bounds = |ends: &[Coord; 2]| Rect::around(ends.map(Coord::xy));
        let tree = BoxTree::sorted(&segments.iter().map(bounds).collect::<Vec<_>>());
        let Rect { min, max } = tree.bounds();
        let reach = [-min.x, -min.y, max.x, max.y]
            .into_iter()
            .fold(0.0, f64::max);
        let mut terrain = Self {
            segments,
            tree,
            tolerance: grid.map_or(16.0 * f64::EPSILON * reach, |grid| 0.71 * grid.cell_size()),
            ninths: Default::default(),
            overall: Mean::default(),
        };
        for vertex in sources.iter().flat_map(|source| source.shape.vertices()) {
            terrain.ninths[terrain.ninth(vertex.xy())].add(vertex.z);
            terrain.overall.add(vertex.z);
        }
        terrain
    }

    fn ninth(&self, xy: Xy) -> usize {
        let extent = self.tree.bounds();
        let third = |offset: f64, size: f64| ((3.0 * offset / size) as usize).min(2);
        3 * third(xy.y - extent.min.y, extent.height()) + third(xy.x - extent.min.x, extent.width())
    }

    fn lift(&self, shape: &mut Shape) {
        let raise = |xy: Xy, neighbour: Xy| Coord {
            z: self.height(xy, neighbour),
            ..xy.into()
        };
        match shape {
            Shape::Collection(members) => members.iter_mut().for_each(|member| self.lift(member)),
            Shape::Point(_) | Shape::MultiPoint(_) => {
                shape.for_each_coord_mut(&mut |point| *point = raise(point.xy(), point.xy()));
            }
            _ => shape.for_each_path_mut(&mut |role, path| {
                let last = path.len() - 1;
                for index in 0..=last {
                    let neighbour = if index < last {
                        index + 1
                    } else {
                        last.saturating_sub(1)
                    };
                    path[index] = raise(path[index].xy(), path[neighbour].xy());
                }
                if role.is_ring() {
                    path[last] = path[0];
                }
            }),
        }
    }

    /// That of the source vertex here, or else the mean of the segments that pass. Of several
    /// vertices, the one whose segment leads to `neighbour` wins.
    fn height(&self, xy: Xy, neighbour: Xy) -> f64 {
        let margin = Xy::from((self.tolerance, self.tolerance));
        let window = Rect::around([xy - margin, xy + margin]);
        let (mut best, mut passing) = (None, Mean::default());
        let _ = self.tree.search::<()>(&window, |index| {
            let segment = self.segments[index];
            let leads_elsewhere = self.height_on(segment, neighbour).is_none();
            for end in segment {
                let gap = point_distance(end.xy(), xy);
                let rank = (gap, leads_elsewhere, index);
                if gap <= self.tolerance && best.is_none_or(|(best, _)| rank < best) {
                    best = Some((rank, end.z));
                }
            }
            if let Some(z) = self.height_on(segment, xy) {
                passing.add(z);
            }
            Continue(())
        });
        (best.map(|(_, z)| z).or(passing.get()))
            .or(self.ninths[self.ninth(xy)].get())
            .or(self.overall.get())
            .unwrap_or(0.0)
    }

    /// `None` if the segment does not pass here.
    fn height_on(&self, [from, to]: [Coord; 2], xy: Xy) -> Option<f64> {
        let (step, offset) = (to.xy() - from.xy(), xy - from.xy());
        let along = (offset.x * step.x + offset.y * step.y) / (step.x * step.x + step.y * step.y);
        let foot = from.towards(to, along.clamp(0.0, 1.0));
        (point_distance(foot.xy(), xy) <= self.tolerance).then_some(foot.z)
    }
}
