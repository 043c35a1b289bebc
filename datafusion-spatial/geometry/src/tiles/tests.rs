use super::{clip, on_grid};
use crate::algorithm::measure::signed_ring_area;
use crate::algorithm::overlay::clip_by_box;
use crate::algorithm::validity::is_valid;
use crate::testing::Lattice;
use crate::{Geometry, GeometryType, Rect, Role, Shape};

const WINDOW: Rect = Rect::new(2.25, 1.25, 6.75, 5.75);

/// The area of its polygons, the length of its lines and the count of its points.
fn size(shape: &Shape) -> f64 {
    let mut size = 0.0;
    shape.for_each_path(&mut |role, path| {
        let area = signed_ring_area(path.iter().map(|own| own.xy())).abs();
        size += match role {
            Role::Point => 1.0,
            Role::Line => (path
                .array_windows()
                .map(|[a, b]| (a.x - b.x).hypot(a.y - b.y)))
            .sum(),
            Role::Shell => area,
            Role::Hole => -area,
        }
    });
    size
}

#[test]
fn the_quick_cut_keeps_what_the_overlay_keeps() {
    let mut shapes = Lattice::new(1);
    for round in 0..600 {
        let kind = [
            GeometryType::Polygon,
            GeometryType::MultiPoint,
            GeometryType::LineString,
        ][round % 3];
        let mut shape = shapes.shape_of(kind);
        if let Shape::LineString(line) = &mut shape {
            // The overlay would count a stretch once that a line runs along twice.
            line.truncate(2);
        }
        let exact = clip_by_box(&Geometry::flat(shape.clone()), WINDOW).unwrap();
        let quick = clip(&shape, WINDOW);
        assert!(
            (size(&quick) - size(&exact.shape)).abs() < 1e-9,
            "{shape:?}"
        );
        assert!(
            quick.is_empty() || WINDOW.covers(&quick.bounds()),
            "{shape:?}"
        );
    }
}

#[test]
fn a_polygon_on_the_grid_is_valid_and_whole_numbered() {
    let (mut shapes, mut kept) = (Lattice::with_size(2, 40), 0);
    for _ in 0..400 {
        let mut shape = shapes.shape_of(GeometryType::MultiPolygon);
        shape.for_each_coord_mut(&mut |own| (own.x, own.y) = (own.x * 0.37, own.y * 0.41));
        let Some(fitted) =
            on_grid(shape.clone(), Some(Rect::new(2.0, 2.0, 11.0, 12.0)), 0.0).unwrap()
        else {
            continue;
        };
        kept += 1;
        assert!(is_valid(&fitted), "{shape:?}");
        assert!(
            fitted
                .vertices()
                .iter()
                .all(|own| own.x.fract() == 0.0 && own.y.fract() == 0.0)
        );
    }
    assert!(kept > 100, "{kept}");
}
