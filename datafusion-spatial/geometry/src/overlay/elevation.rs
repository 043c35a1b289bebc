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
    let terrain = (!raised.is_empty()).then(|| Terrain::new(&raised, grid));
    shape.for_each_coord_mut(&mut |vertex| {
        vertex.z = terrain
            .as_ref()
            .map_or(0.0, |terrain| terrain.height(vertex.xy()));
        vertex.m = 0.0;
    });
    Geometry::new(terrain.map_or(Dims::XY, |_| Dims::XYZ), shape)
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

    /// That of the source vertex here, or else the mean of the segments that pass.
    fn height(&self, xy: Xy) -> f64 {
        let margin = Xy::from((self.tolerance, self.tolerance));
        let (mut nearest, mut passing) = (None, Mean::default());
        let _ = self
            .tree
            .search::<()>(&Rect::around([xy - margin, xy + margin]), |index| {
                let [from, to] = self.segments[index];
                for end in [from, to] {
                    let rank = (point_distance(end.xy(), xy), index);
                    if rank.0 <= self.tolerance && nearest.is_none_or(|(best, _)| rank < best) {
                        nearest = Some((rank, end.z));
                    }
                }
                let (step, offset) = (to.xy() - from.xy(), xy - from.xy());
                let along =
                    (offset.x * step.x + offset.y * step.y) / (step.x * step.x + step.y * step.y);
                let foot = from.towards(to, along.clamp(0.0, 1.0));
                if point_distance(foot.xy(), xy) <= self.tolerance {
                    passing.add(foot.z);
                }
                Continue(())
            });
        (nearest.map(|(_, z)| z).or(passing.get()))
            .or(self.ninths[self.ninth(xy)].get())
            .or(self.overall.get())
            .unwrap_or(0.0)
    }
}
