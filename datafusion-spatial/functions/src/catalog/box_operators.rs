//! The functions behind the operators on boxes, under PostGIS's names for them.

use datafusion_spatial_geometry::algorithm::{access, linear, measure};
use datafusion_spatial_geometry::{
    Coord, Geometry, Ranges, Rect, Result, Shape, Wkb, box_distance,
};
use datafusion_spatial_types::Kind;

use super::boxes::PlanarBox;
use crate::declare::{Function, Prepare};

pub fn functions() -> Vec<Function> {
    [in_plane(), beyond_plane()].into_iter().flatten().collect()
}

fn in_plane() -> Vec<Function> {
    vec![
        planar("geometry_contains", |a, b| a.covers(&b))
            .summary("Whether the 2D box of a holds that of b: the operator `a ~ b`.")
            .example("geometry_contains('LINESTRING(0 0,2 2)', 'POINT(2 0)')", "true"),
        planar("geometry_within", |a, b| b.covers(&a))
            .summary("Whether the 2D box of a lies in that of b: the operator `a @ b`.")
            .example("geometry_within('POINT(2 0)', 'LINESTRING(0 0,2 2)')", "true"),
        Function::new("geometry_same")
            .summary("Whether two values have the same 2D box, or are both empty: the operator `a ~= b`.")
            .example("geometry_same('LINESTRING(0 2,2 0)', 'LINESTRING(0 0,2 2)')", "true")
            .overload("a, b", |a: &PlanarBox, b: &PlanarBox| a.0 == b.0),
        planar("geometry_left", |a, b| a.max.x < b.min.x)
            .summary("Whether a lies wholly left of b: the operator `a << b`.")
            .example("geometry_left('POINT(0 0)', 'POINT(1 0)')", "true"),
        planar("geometry_right", |a, b| a.min.x > b.max.x)
            .summary("Whether a lies wholly right of b: the operator `a >> b`.")
            .example("geometry_right('POINT(0 0)', 'POINT(1 0)')", "false"),
        planar("geometry_below", |a, b| a.max.y < b.min.y)
            .summary("Whether a lies wholly below b: the operator `a <<| b`.")
            .example("geometry_below('POINT(0 0)', 'POINT(0 1)')", "true"),
        planar("geometry_above", |a, b| a.min.y > b.max.y)
            .summary("Whether a lies wholly above b: the operator `a |>> b`.")
            .example("geometry_above('POINT(0 0)', 'POINT(0 1)')", "false"),
        planar("geometry_overleft", |a, b| a.max.x <= b.max.x)
            .summary("Whether a reaches no farther right than b: the operator `a &< b`.")
            .example("geometry_overleft('POINT(1 0)', 'LINESTRING(0 0,2 2)')", "true"),
        planar("geometry_overright", |a, b| a.min.x >= b.min.x)
            .summary("Whether a reaches no farther left than b: the operator `a &> b`.")
            .example("geometry_overright('POINT(1 0)', 'LINESTRING(0 0,2 2)')", "true"),
        planar("geometry_overbelow", |a, b| a.max.y <= b.max.y)
            .summary("Whether a reaches no higher than b: the operator `a &<| b`.")
            .example("geometry_overbelow('POINT(0 3)', 'LINESTRING(0 0,2 2)')", "false"),
        planar("geometry_overabove", |a, b| a.min.y >= b.min.y)
            .summary("Whether a reaches no lower than b: the operator `a |&> b`.")
            .example("geometry_overabove('POINT(0 3)', 'LINESTRING(0 0,2 2)')", "true"),
        Function::new("geometry_distance_box")
            .summary("The distance between the 2D boxes of two values: the operator `a <#> b`. About 3.4e38 if either is empty.")
            .example("geometry_distance_box('POINT(2 -1.5)', 'LINESTRING(0 0,2 2)')", "1.5")
            .overload("a, b", |a: &PlanarBox, b: &PlanarBox| {
                a.0.zip(b.0).map_or(f64::from(f32::MAX), |(a, b)| box_distance(&a, &b))
            }),
    ]
}

fn beyond_plane() -> Vec<Function> {
    let (meets, holds): (Test, Test) = (
        |a, b| a[0] <= b[1] && b[0] <= a[1],
        |a, b| a[0] <= b[0] && b[1] <= a[1],
    );
    let (lies_in, equals): (Test, Test) = (|a, b| b[0] <= a[0] && a[1] <= b[1], |a, b| a == b);
    vec![
        by_axis("geometry_overlaps_nd", Axes::Shared, meets)
            .summary("Whether two boxes meet in x, y and any Z and M that both have: the operator `a &&& b`.")
            .example("geometry_overlaps_nd('POINT M(1 1 3)', 'LINESTRING M(0 0 0,2 2 2)')", "false"),
        by_axis("geometry_contains_nd", Axes::Shared, holds)
            .summary("Whether the box of a holds that of b, in the ordinates that both have: the operator `a ~~ b`.")
            .example("geometry_contains_nd('LINESTRING Z(0 0 1,2 2 2)', 'POINT(1 1)')", "true"),
        by_axis("geometry_within_nd", Axes::Shared, lies_in)
            .summary("Whether the box of a lies in that of b, in the ordinates that both have: the operator `a @@ b`.")
            .example("geometry_within_nd('POINT Z(1 1 0)', 'LINESTRING Z(0 0 1,2 2 2)')", "false"),
        by_axis("geometry_same_nd", Axes::Shared, equals)
            .summary("Whether two boxes are the same in the ordinates that both have: the operator `a ~~= b`.")
            .example("geometry_same_nd('POINT Z(1 1 5)', 'POINT(1 1)')", "true"),
        by_axis("geometry_overlaps_3d", Axes::Space, meets)
            .summary("Whether the 3D boxes of two values meet: the operator `a &/& b`. A missing Z is 0.")
            .example("geometry_overlaps_3d('POINT Z(1 1 5)', 'POINT(1 1)')", "false"),
        by_axis("geometry_contains_3d", Axes::Space, holds)
            .summary("Whether the 3D box of a holds that of b: the operator `a @>> b`.")
            .example("geometry_contains_3d('LINESTRING Z(0 0 0,2 2 2)', 'POINT Z(2 0 1)')", "true"),
        by_axis("geometry_contained_3d", Axes::Space, lies_in)
            .summary("Whether the 3D box of a lies in that of b: the operator `a <<@ b`.")
            .example("geometry_contained_3d('POINT Z(2 0 1)', 'LINESTRING Z(0 0 0,2 2 2)')", "true"),
        by_axis("geometry_same_3d", Axes::Space, equals)
            .summary("Whether two values have the same 3D box: the operator `a ~== b`.")
            .example("geometry_same_3d('POINT Z(1 1 0)', 'POINT(1 1)')", "true"),
        Function::new("geometry_distance_centroid_nd")
            .summary("The least distance in x, y and any Z that both have, with the difference in M there as a further side: the operator `a <<->> b`. NULL if either is empty.")
            .example("geometry_distance_centroid_nd('POINT M(0 0 0)', 'POINT M(1.5 0 2)')", "2.5")
            .overload("a, b", distance_with_m),
    ]
}

/// Each is false of an empty value.
fn planar(name: &'static str, test: fn(Rect, Rect) -> bool) -> Function {
    Function::new(name).overload("a, b", move |a: &PlanarBox, b: &PlanarBox| {
        a.0.zip(b.0).is_some_and(|(a, b)| test(a, b))
    })
}

/// A test of two ranges of one ordinate.
type Test = fn([f64; 2], [f64; 2]) -> bool;

#[derive(Clone, Copy, PartialEq)]
enum Axes {
    Shared,
    Space,
}

struct AllRanges(Option<Ranges>);

impl Prepare for AllRanges {
    const KIND: Kind = Kind::Geometry;

    fn prepare(value: Wkb) -> Result<Self> {
        access::ranges(value).map(Self)
    }
}

fn by_axis(name: &'static str, axes: Axes, test: Test) -> Function {
    Function::new(name).overload("a, b", move |a: &AllRanges, b: &AllRanges| {
        a.0.zip(b.0).is_some_and(|(a, b)| {
            let passes =
                |of: fn(Coord) -> f64| test([a.min, a.max].map(of), [b.min, b.max].map(of));
            let has_z = axes == Axes::Space || (a.dims.z && b.dims.z);
            let has_m = axes == Axes::Shared && a.dims.m && b.dims.m;
            passes(|own| own.x)
                && passes(|own| own.y)
                && (!has_z || passes(|own| own.z))
                && (!has_m || passes(|own| own.m))
        })
    })
}

fn distance_with_m(a: &Geometry, b: &Geometry) -> Result<Option<f64>> {
    let Some(line) = measure::shortest_line_3d(a, b)? else {
        return Ok(None);
    };
    let ends = line.shape.vertices();
    let measure_near = |own: &Geometry, end: Coord| match own.shape {
        Shape::Point(point) => Ok(point.map(|point| point.m)),
        Shape::LineString(_) => linear::measure_at(own, Some(end.xy())),
        _ => Ok(None),
    };
    let measures = |own: &Geometry| {
        let vertices = own.shape.vertices();
        Rect::around(vertices.iter().map(|vertex| (vertex.m, 0.0).into()))
    };
    let in_m = match a.dims.m && b.dims.m {
        false => 0.0,
        true => match measure_near(a, ends[0])?.zip(measure_near(b, ends[1])?) {
            Some((from, to)) => to - from,
            None => box_distance(&measures(a), &measures(b)),
        },
    };
    let in_z = if a.dims.z && b.dims.z {
        ends[1].z - ends[0].z
    } else {
        0.0
    };
    let sides = [ends[1].x - ends[0].x, ends[1].y - ends[0].y, in_z, in_m];
    Ok(Some(
        sides.iter().map(|side| side * side).sum::<f64>().sqrt(),
    ))
}
