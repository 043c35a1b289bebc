//! When an answer counts as PostGIS's. `sql-tests/README.md` describes each rule.

use datafusion::common::ScalarValue;
use datafusion_spatial_geometry::GeometryType::{self, *};
use geo::{Area, BooleanOps, Contains, ConvexHull, Distance, Euclidean, Intersects};

use super::cases::{Case, Group};
use super::measure::{arc, rounding, xy};
use super::value::{Value, Vertex};

pub fn agrees(group: &Group, case: &Case, got: &ScalarValue) -> bool {
    if got.is_null() || case.want == "NULL" {
        return got.is_null() && case.want == "NULL";
    }
    let number = |text: &str| text.parse::<f64>().unwrap();
    let json = |text| serde_json::from_str(text).ok().map(with_float_numbers);
    match (group.result_type, group.rule, got) {
        ("boolean", "exact", ScalarValue::Boolean(_)) => got.to_string() == case.want,
        ("text", "exact", _) => got.try_as_str() == Some(Some(case.want)),
        ("text", "json", _) => got.try_as_str().flatten().and_then(json) == json(case.want),
        ("number", "exact", _) if got.data_type().is_numeric() => {
            number(&got.to_string()) == number(case.want)
        }
        ("number", "float", _) if got.data_type().is_numeric() => {
            let (got, want) = (number(&got.to_string()), number(case.want));
            (got - want).abs() <= 1e-9 * want.abs() + case.tolerance.unwrap_or(0.0)
        }
        ("geometry" | "geography", _, ScalarValue::BinaryView(Some(wkb))) => {
            let (got, want) = (Value::from_wkb(wkb), Value::from_wkt(case.want));
            (group.result_type == "geography" || got.srid == want.srid)
                && shapes_agree(group.rule, case, &got, &want)
        }
        _ => false,
    }
}

/// `1` and `1.0` are one number in JSON.
fn with_float_numbers(json: serde_json::Value) -> serde_json::Value {
    use serde_json::Value::{Array, Number, Object};
    match json {
        Number(number) => number.as_f64().into(),
        Array(items) => items.into_iter().map(with_float_numbers).collect(),
        Object(members) => (members.into_iter())
            .map(|(key, value)| (key, with_float_numbers(value)))
            .collect(),
        other => other,
    }
}

fn shapes_agree(rule: &str, case: &Case, got: &Value, want: &Value) -> bool {
    let (got_vertices, want_vertices) = (got.vertices(), want.vertices());
    if got_vertices.is_empty() || want_vertices.is_empty() {
        return got_vertices == want_vertices && (rule != "geometry" || got.kind == want.kind);
    }
    if !got_vertices
        .iter()
        .copied()
        .flatten()
        .all(|own| own.is_finite())
    {
        return false;
    }
    let mut pairs = got_vertices.into_iter().zip(want_vertices);
    let input = |index: usize| Value::from_wkt(case.args[index]);
    let tolerance = || case.tolerance.expect("this rule needs a tolerance");
    let parameter = || case.args[1].parse().unwrap();
    match rule {
        "geometry" => {
            let tolerance = case.tolerance.unwrap_or_else(|| rounding(&[want]));
            let mut ordinates = pairs.flat_map(|(a, b)| a.iter().zip(b));
            got.dims == want.dims
                && got.has_structure_of(want)
                && ordinates.all(|(a, b)| (a - b).abs() <= tolerance)
        }
        "sphere" => {
            got.has_structure_of(want)
                && pairs.all(|(a, b)| a[0].abs() <= 180.0 && arc(a, b) <= tolerance())
        }
        "equal" => is_same_point_set(got, want),
        "parts" => {
            got.kind == want.kind
                && got.atoms().len() == want.atoms().len()
                && is_same_point_set(got, want)
        }
        "approx" => is_roughly_same(got, want, tolerance()),
        "on_surface" => is_on_surface(got, &input(0)),
        "closest_point" => is_closest_point(got, &input(0), &input(1)),
        "connecting_line" => is_connecting_line(got, want, &input(0), &input(1)),
        "concave_hull" => is_concave_hull(got, want, &input(0), case.args.ends_with(&["true"])),
        "smallest_rectangle" if want.kind != Polygon => is_same_point_set(got, want),
        "smallest_rectangle" => is_smallest_rectangle(got, want, &input(0)),
        "simplified" => is_simplified(got, want, &input(0), parameter()),
        "voronoi" => is_voronoi(got, want, &input(0)),
        "densified" => is_densified(got, want, &input(0), parameter()),
        _ => panic!("there is no rule {rule}"),
    }
}

const ATOM_KINDS: [GeometryType; 3] = [Polygon, LineString, Point];

fn has_narrowest_kind(value: &Value) -> bool {
    match &value.atoms()[..] {
        [only] => value.kind == only.kind,
        atoms if atoms.iter().any(|own| own.kind != atoms[0].kind) => value.kind == Collection,
        atoms => value.kind.member() == Some(atoms[0].kind),
    }
}

fn is_same_point_set(got: &Value, want: &Value) -> bool {
    let tolerance = rounding(&[want]) + 1e-7 * want.diagonal();
    let is_same = |kind| {
        let (a, b) = (got.only(kind), want.only(kind));
        // Lines may be cut at other places.
        a.members.is_empty() == b.members.is_empty()
            && (kind == LineString || a.members.len() == b.members.len())
            && a.wires().stays_together_with(&b.wires(), tolerance)
            && (a.area() - b.area()).abs() <= tolerance * b.length()
            && (a.length() - b.length()).abs() <= 4.0 * tolerance * b.vertices().len() as f64
    };
    (got.kind == want.kind || has_narrowest_kind(got))
        && ATOM_KINDS.into_iter().all(is_same)
        && (got.is_valid() || !want.is_valid())
}

fn is_roughly_same(got: &Value, want: &Value, tolerance: f64) -> bool {
    let kinds = |value: &Value| ATOM_KINDS.map(|kind| value.only(kind).members.is_empty());
    kinds(got) == kinds(want)
        && got.is_valid()
        && got.stays_together_with(want, tolerance)
        && got.polygons().xor(&want.polygons()).unsigned_area() <= 0.02 * want.area()
}

fn is_on_surface(got: &Value, source: &Value) -> bool {
    let mut parts = ATOM_KINDS.into_iter().map(|kind| source.only(kind));
    let highest = parts.find(|part| !part.members.is_empty()).unwrap();
    got.kind == Point
        && match &highest.polygons().0[..] {
            [] => got.stays_near(&highest, rounding(&[source])),
            polygons => (polygons.iter()).any(|own| own.contains(&xy(got.vertices()[0]))),
        }
}

fn is_closest_point(got: &Value, a: &Value, b: &Value) -> bool {
    let tolerance = rounding(&[a, b]);
    got.kind == Point
        && got.stays_near(a, tolerance)
        && (got.distance(b) - a.distance(b)).abs() <= tolerance
}

fn is_connecting_line(got: &Value, want: &Value, a: &Value, b: &Value) -> bool {
    let (tolerance, ends) = (rounding(&[a, b]), got.vertices());
    (got.kind, ends.len()) == (LineString, 2)
        && a.is_near([xy(ends[0]).0], tolerance)
        && b.is_near([xy(ends[1]).0], tolerance)
        && (got.length() - want.length()).abs() <= 2.0 * tolerance
}

fn is_concave_hull(got: &Value, want: &Value, source: &Value, may_have_holes: bool) -> bool {
    let convex = source.points().convex_hull();
    let is_dented = want.area() < 0.8 * convex.unsigned_area();
    got.kind == want.kind
        && got.is_valid()
        && source.stays_near(got, rounding(&[source]))
        && got.points().iter().all(|point| convex.intersects(point))
        && (may_have_holes || got.all_paths().len() == 1)
        && (!is_dented || got.area() < 0.98 * convex.unsigned_area())
}

fn is_smallest_rectangle(got: &Value, want: &Value, source: &Value) -> bool {
    let tolerance = rounding(&[source]) + 1e-7 * source.diagonal();
    let corners = got.points().0;
    let between = |a: usize, b: usize| Euclidean.distance(corners[a], corners[b]);
    (got.kind, got.paths.len(), corners.len()) == (Polygon, 1, 5)
        && source.stays_near(got, tolerance)
        && (between(0, 2) - between(1, 3)).abs() <= tolerance
        && (between(0, 1) - between(2, 3)).abs() <= tolerance
        && (got.area() - want.area()).abs() <= tolerance * want.length()
}

fn is_simplified(got: &Value, want: &Value, source: &Value, tolerance: f64) -> bool {
    let (before, after) = (source.vertices(), got.vertices());
    got.kind == want.kind
        && got.all_paths().len() == want.all_paths().len()
        && got.is_valid()
        && after.iter().all(|vertex| before.contains(vertex))
        && (source.wires()).stays_near(&got.wires(), tolerance + rounding(&[source]))
        && 2 * after.len() <= before.len() + want.vertices().len() + 2
}

/// The cells are compared within the box of the sites, since the frame around them is free.
fn is_voronoi(got: &Value, want: &Value, source: &Value) -> bool {
    let window = source.bounds().to_polygon();
    let cells = |value: &Value| {
        Vec::from_iter(value.polygons().iter().map(|own| own.intersection(&window)))
    };
    let (own, wanted, slack) = (cells(got), cells(want), 1e-7 * window.unsigned_area());
    got.kind == want.kind
        && got.atoms().len() == want.atoms().len()
        && (wanted.iter()).all(|a| own.iter().any(|b| a.xor(b).unsigned_area() <= slack))
}

fn is_densified(got: &Value, want: &Value, source: &Value, longest: f64) -> bool {
    let steps = |path: &[Vertex]| Vec::from_iter(path.windows(2).map(|own| arc(&own[0], &own[1])));
    let length = |path: &[Vertex]| steps(path).iter().sum::<f64>();
    let mut paths = (source.all_paths().into_iter().zip(got.all_paths())).zip(want.all_paths());
    got.kind == want.kind
        && got.all_paths().len() == want.all_paths().len()
        && paths.all(|((before, after), reference)| {
            let mut rest = after.iter();
            (before.iter()).all(|kept| rest.any(|own| arc(kept, own) < 1e-3))
                && steps(after).iter().all(|step| *step <= 1.005 * longest)
                && after.len() <= 2 * reference.len()
                && (length(after) - length(before)).abs() <= 1e-5 * length(before)
        })
}
