//! Reads a value into a [`Prepared`].

use std::sync::OnceLock;

use wide::{CmpEq, CmpLe, f64x2};

use super::{Body, BoundaryRule, Form, LazyIndex, Page, Path, Polygon, Prepared, Stored};
use crate::cancel::checkpoint;
use crate::limits::{MAX_ORDINATE, are_in_range};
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
        Self::with_boundary_rule(wkb, BoundaryRule::OddEnds)
    }

    /// Always makes a flat copy, since a value that stays in its bytes knows only the OGC's rule.
    pub fn with_boundary_rule(wkb: Wkb<'_>, rule: BoundaryRule) -> Result<Self> {
        let header = wkb.header()?;
        let mut builder = Builder::new(wkb.bytes().len() / (8 * header.dims.count()));
        builder.body.boundary_rule = rule;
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

/// The box of vertices that are all in range, and of which none repeats the one before.
fn bounds_if_tidy(vertices: &[Xy]) -> Option<Rect> {
    let both = |at: &Xy| f64x2::new([at.x, at.y]);
    let mut previous = both(vertices.first()?);
    let (mut min, mut max, mut is_tidy) = (previous, previous, are_in_range(&vertices[..1]));
    for own in vertices[1..].iter().map(both) {
        let in_range = own.abs().simd_le(f64x2::splat(MAX_ORDINATE));
        is_tidy &= (in_range.to_bitmask() == 3) & (own.simd_eq(previous).to_bitmask() != 3);
        (min, max, previous) = (own.fast_min(min), own.fast_max(max), own);
    }
    let [min, max] = [min, max].map(|corner| Xy::from(corner.to_array()));
    is_tidy.then_some(Rect { min, max })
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
            boundary_rule: BoundaryRule::OddEnds,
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
        let start = self.body.vertices.len();
        self.body.vertices.extend(points);
        let bounds = bounds_if_tidy(&self.body.vertices[start..]);
        let bounds = bounds.unwrap_or_else(|| self.tidy(role, start));
        let vertices = &mut self.body.vertices;
        let moves = vertices.len() - start > 1;
        if role == Role::Shell {
            self.has_shell = moves;
        }
        if bounds.is_empty() || (role == Role::Hole && !(moves && self.has_shell)) {
            return vertices.truncate(start);
        }
        if role.is_ring() && vertices.last() != Some(&vertices[start]) {
            vertices.push(vertices[start]);
        }
        self.record(if moves { role } else { Role::Point }, start, bounds);
    }

    /// Drops the vertices from `start` on that repeat or are not finite, and gives the box of the rest.
    #[cold]
    fn tidy(&mut self, role: Role, start: usize) -> Rect {
        let vertices = &mut self.body.vertices;
        let mut previous = None;
        for point in vertices.split_off(start) {
            if role != Role::Point && !are_in_range(&[point]) {
                self.out_of_range.get_or_insert(point);
            }
            if is_finite(point) && previous.replace(point) != Some(point) {
                vertices.push(point);
            }
        }
        Rect::around(vertices[start..].iter().copied())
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
