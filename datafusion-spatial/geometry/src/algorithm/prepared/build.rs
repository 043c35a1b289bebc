//! Reads a value into a [`Prepared`].

use std::sync::OnceLock;

use super::{Body, Form, LazyIndex, Page, Path, Polygon, Prepared, Stored};
use crate::cancel::checkpoint;
use crate::limits::MAX_ORDINATE;
use crate::{GeometryType, Rect, Result, Role, Shape, Wkb, Xy, refuse};

impl Prepared {
    /// Allocates nothing.
    #[inline]
    pub fn from_point(point: Xy) -> Self {
        let bounds = Rect::around(is_finite(point).then_some(point));
        let form = Form::Bounds;
        Self { bounds, form }
    }

    pub fn from_wkb(wkb: Wkb<'_>) -> Result<Self> {
        Self::from_wkb_in(wkb, || None)
    }

    /// A small value is not copied if it lies in the `page`, which is asked for only then.
    pub fn from_wkb_in<'p>(wkb: Wkb<'_>, page: impl FnOnce() -> Option<&'p Page>) -> Result<Self> {
        if let Some(point) = wkb.as_plain_point() {
            return Ok(Self::from_point(point));
        }
        checkpoint();
        if let Some((stored, bounds)) = Stored::read(wkb, page)? {
            let form = Form::Small(stored);
            return Ok(Self { bounds, form });
        }
        let header = wkb.header()?;
        let mut builder = Builder::new(wkb.bytes().len() / (8 * header.dims.count()));
        wkb.for_each_path(|role, path| builder.add(role, path.xys()))?;
        builder.finish(header.geometry_type)
    }

    pub fn from_shape(shape: &Shape) -> Result<Self> {
        if let Shape::Point(Some(point)) = shape {
            return Ok(Self::from_point(point.xy()));
        }
        let mut builder = Builder::new(shape.vertex_count());
        shape.for_each_path(&mut |role, path| builder.add(role, path.iter().map(|c| c.xy())));
        builder.finish(shape.geometry_type())
    }
}

impl Body {
    /// For a path of several vertices that are in range.
    pub(super) fn of_path(role: Role, vertices: impl ExactSizeIterator<Item = Xy>) -> Self {
        let mut builder = Builder::new(vertices.len());
        builder.add(role, vertices);
        builder.body
    }

    /// The most bytes that [`Self::of_path`] takes for so many vertices.
    pub(super) fn size_of_path(vertices: usize) -> usize {
        size_of::<(Self, Path, Polygon)>()
            + vertices * size_of::<Xy>()
            + LazyIndex::size_for_path(vertices)
    }
}

#[inline]
fn is_finite(point: Xy) -> bool {
    point.x.is_finite() && point.y.is_finite()
}

struct Builder {
    body: Body,
    /// Whether the last shell was kept as one, so that holes have a polygon to join.
    has_shell: bool,
    out_of_range: Option<Xy>,
}

impl Builder {
    fn new(vertex_count: usize) -> Self {
        let body = Body {
            vertices: Vec::with_capacity(vertex_count),
            paths: Vec::with_capacity(1),
            polygons: Vec::new(),
            point_bounds: Rect::EMPTY,
            line_bounds: Rect::EMPTY,
            area_bounds: Rect::EMPTY,
            polygons_may_overlap: false,
            line_boundary_bounds: OnceLock::new(),
            index: LazyIndex::default(),
        };
        Self {
            body,
            has_shell: false,
            out_of_range: None,
        }
    }

    fn add(&mut self, role: Role, points: impl Iterator<Item = Xy>) {
        let vertices = &mut self.body.vertices;
        let start = vertices.len();
        let mut bounds = Rect::EMPTY;
        let mut previous = None;
        for point in points {
            if !(point.x.abs() <= MAX_ORDINATE && point.y.abs() <= MAX_ORDINATE) {
                if role != Role::Point {
                    self.out_of_range.get_or_insert(point);
                }
                if !is_finite(point) {
                    continue;
                }
            }
            if previous.replace(point) != Some(point) {
                vertices.push(point);
                bounds.add(point);
            }
        }
        let moves = vertices.len() - start > 1;
        if role == Role::Shell {
            self.has_shell = moves;
        }
        if bounds.is_empty() || (role == Role::Hole && !(moves && self.has_shell)) {
            return vertices.truncate(start);
        }
        if role.is_ring() && previous != Some(vertices[start]) {
            vertices.push(vertices[start]);
        }
        self.record(if moves { role } else { Role::Point }, start, bounds);
    }

    fn record(&mut self, role: Role, start: usize, bounds: Rect) {
        let body = &mut self.body;
        let position = body.paths.len();
        if role == Role::Shell && body.polygons.is_empty() {
            body.polygons.reserve_exact(1);
        }
        match (role, body.polygons.last_mut()) {
            (Role::Shell, _) => body.polygons.push(Polygon {
                rings: position..position + 1,
                bounds,
            }),
            (Role::Hole, Some(polygon)) => {
                polygon.rings.end += 1;
                polygon.bounds = polygon.bounds.union(&bounds);
            }
            _ => {}
        }
        let kind_bounds = match role {
            Role::Point => &mut body.point_bounds,
            Role::Line => &mut body.line_bounds,
            Role::Shell | Role::Hole => &mut body.area_bounds,
        };
        *kind_bounds = kind_bounds.union(&bounds);
        body.paths.push(Path {
            role,
            polygon: body.polygons.len().saturating_sub(1),
            vertices: start..body.vertices.len(),
            bounds,
            is_counter_clockwise: OnceLock::new(),
        });
    }

    fn finish(self, kind: GeometryType) -> Result<Prepared> {
        if let Some(Xy { x, y }) = self.out_of_range {
            refuse!(
                "a line or ring has the vertex ({x:?} {y:?}), \
                 but coordinates must be finite and within ±{MAX_ORDINATE:e}"
            );
        }
        let mut body = self.body;
        body.polygons_may_overlap = kind == GeometryType::Collection && body.polygons.len() > 1;
        let bounds = (body.point_bounds.union(&body.line_bounds)).union(&body.area_bounds);
        let has_extent = !bounds.is_empty() && bounds.min != bounds.max;
        let form = match has_extent {
            true => Form::Body(Box::new(body)),
            false => Form::Bounds,
        };
        Ok(Prepared { bounds, form })
    }
}
