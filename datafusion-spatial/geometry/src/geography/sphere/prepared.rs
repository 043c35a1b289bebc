//! A geography as edges on the unit sphere.

use std::ops::Range;
use std::sync::OnceLock;

use super::ball_tree::{self, Ball, BallTree, Node};
use super::edge::{Edge, append_edges, encloses};
use super::locate::LANDMARK;
use super::raster::LazyRaster;
use super::vector::Vector;
use super::wrap::{check_degrees, is_finite, wrap_point};
use crate::{Result, Role, Shape, Wkb, Xy};

/// The point set of one geography, ready for many tests from any number of threads.
///
/// Coordinates are wrapped into range. A point with a NaN or infinite ordinate is empty; a line or
/// ring with one, or with an edge between antipodal points, is refused. The index of the edges is
/// built on first use.
#[derive(Debug)]
pub struct PreparedGeography(Form);

#[derive(Debug)]
enum Form {
    Empty,
    Point(Xy),
    Body(Box<Body>),
}

#[derive(Debug)]
pub(crate) struct Body {
    pub edges: Vec<Edge>,
    pub paths: Vec<Path>,
    pub has_area: bool,
    /// Holds the whole shape, with the insides of its polygons.
    pub extent: Ball,
    /// The polygon of each ring that encloses [`LANDMARK`].
    pub around_landmark: Vec<usize>,
    nodes: OnceLock<Vec<Node>>,
    pub(super) raster: LazyRaster,
}

#[derive(Debug)]
pub(crate) struct Path {
    pub role: Role,
    /// For a ring, a number that it shares with the other rings of its polygon.
    pub polygon: usize,
    pub edges: Range<usize>,
}

impl PreparedGeography {
    /// Allocates nothing.
    #[inline]
    pub fn from_point(point: Xy) -> Self {
        Self(if is_finite(point) {
            Form::Point(wrap_point(point))
        } else {
            Form::Empty
        })
    }

    pub fn from_wkb(wkb: Wkb) -> Result<Self> {
        if let Some(point) = wkb.as_plain_point() {
            return check_degrees(point).map(Self::from_point);
        }
        let (mut builder, mut verdict) = (Builder::default(), Ok(()));
        wkb.for_each_path(|role, path| {
            if verdict.is_ok() {
                verdict = builder.add(role, path.xys());
            }
        })?;
        verdict.map(|()| builder.finish())
    }

    pub fn from_shape(shape: &Shape) -> Result<Self> {
        let (mut builder, mut verdict) = (Builder::default(), Ok(()));
        shape.for_each_path(&mut |role, coords| {
            if verdict.is_ok() {
                verdict = builder.add(role, coords.iter().map(|coord| coord.xy()));
            }
        });
        verdict.map(|()| builder.finish())
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        matches!(self.0, Form::Empty)
    }

    /// The position of a shape that is one point, whatever its type.
    #[inline]
    pub fn as_point(&self) -> Option<Xy> {
        match self.0 {
            Form::Point(point) => Some(point),
            _ => None,
        }
    }

    /// Bytes in all, with those of the index, whether or not it is built yet.
    pub fn memory_size(&self) -> usize {
        let heap = self.body().map_or(0, |body| {
            size_of::<Body>()
                + body.edges.len() * (size_of::<Edge>() + 2 * size_of::<Node>())
                + body.paths.capacity() * size_of::<Path>()
                + body.around_landmark.capacity() * size_of::<usize>()
                + LazyRaster::memory_size(body)
        });
        size_of::<Self>() + heap
    }

    pub(crate) fn body(&self) -> Option<&Body> {
        match &self.0 {
            Form::Body(body) => Some(body),
            _ => None,
        }
    }

    /// Lends the index of the edges, unless the shape is empty.
    pub(crate) fn with_tree<T>(&self, read: impl FnOnce(BallTree) -> Option<T>) -> Option<T> {
        match &self.0 {
            Form::Empty => None,
            Form::Point(point) => {
                let edge = Edge::point(*point);
                read(BallTree {
                    nodes: &[Node::leaf(0, &edge)],
                    edges: &[edge],
                })
            }
            Form::Body(body) => read(body.tree()),
        }
    }
}

impl Body {
    pub fn tree(&self) -> BallTree<'_> {
        BallTree {
            nodes: self.nodes.get_or_init(|| ball_tree::build(&self.edges)),
            edges: &self.edges,
        }
    }

    pub fn path_of(&self, edge: usize) -> &Path {
        &self.paths[self.paths.partition_point(|path| path.edges.end <= edge)]
    }
}

#[derive(Default)]
struct Builder {
    edges: Vec<Edge>,
    paths: Vec<Path>,
    polygons: usize,
}

impl Builder {
    fn add(&mut self, role: Role, vertices: impl Iterator<Item = Xy>) -> Result<()> {
        let start = self.edges.len();
        append_edges(role, vertices, &mut self.edges)?;
        self.polygons += usize::from(role == Role::Shell);
        let edges = start..self.edges.len();
        if !edges.is_empty() {
            // A path that never moves is a point.
            let moves = self.edges[start..].iter().any(|edge| !edge.is_point());
            let role = if moves { role } else { Role::Point };
            self.paths.push(Path {
                role,
                polygon: self.polygons,
                edges,
            });
        }
        Ok(())
    }

    fn finish(self) -> PreparedGeography {
        let Self {
            mut edges, paths, ..
        } = self;
        match &edges[..] {
            [] => return PreparedGeography(Form::Empty),
            [edge] if edge.is_point() => {
                return PreparedGeography::from_point(edge.ends()[0].degrees());
            }
            _ => edges.shrink_to_fit(),
        }
        let (mut extent, _) = Ball::around_all(edges.iter().map(Ball::around_edge));
        // A ball holds the inside of a ring if it cuts less than half from the sphere.
        if extent.radius >= 1.0 {
            extent = Ball {
                center: Vector::ZERO,
                radius: 2.0,
            };
        }
        let rings = || paths.iter().filter(|path| path.role.is_ring());
        let is_near_landmark = extent.center.chord_to(LANDMARK) <= extent.radius;
        let around_landmark = rings()
            .filter(|ring| is_near_landmark && encloses(&edges[ring.edges.clone()], LANDMARK))
            .map(|ring| ring.polygon)
            .collect();
        let has_area = rings().next().is_some();
        PreparedGeography(Form::Body(Box::new(Body {
            edges,
            paths,
            has_area,
            extent,
            around_landmark,
            nodes: OnceLock::new(),
            raster: LazyRaster::default(),
        })))
    }
}
