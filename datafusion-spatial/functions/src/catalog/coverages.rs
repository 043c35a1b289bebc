//! Coverages as lists, in DuckDB's forms. The window functions and aggregates share these kernels.

use datafusion_spatial_geometry::algorithm::construct::collect;
use datafusion_spatial_geometry::algorithm::coverage::{self, Cleaning, OverlapGoesTo};
use datafusion_spatial_geometry::algorithm::overlay;
use datafusion_spatial_geometry::{Dims, Geometry, GeometryType, Result, Shape, refuse};

use crate::declare::Function;

pub fn functions() -> Vec<Function> {
    vec![
        Function::new("ST_CoverageUnion")
            .summary("The union of a list of polygons, without their shared borders. NULL if all are empty.")
            .example("ST_Area(ST_CoverageUnion([ST_MakeEnvelope(0, 0, 1, 1), ST_MakeEnvelope(1, 0, 2, 1)]))", "2")
            .overload("geoms", union),
        Function::new("ST_CoverageInvalidEdges")
            .summary("A collection with what the window function finds for each polygon of a list, or LINESTRING EMPTY. NULL if the list is a valid coverage.")
            .example("ST_CoverageInvalidEdges([ST_MakeEnvelope(0, 0, 1, 1), ST_MakeEnvelope(1, 0, 2, 2)])", "GEOMETRYCOLLECTION(LINESTRING(0 1,1 1,1 0),LINESTRING(1 0,1 2))")
            .overload("geoms, tolerance", |geoms: Vec<Geometry>, tolerance: Option<f64>| invalid_edges(&geoms, tolerance.unwrap_or(0.0))),
        Function::new("ST_CoverageSimplify")
            .summary("A collection of the polygons of a list, simplified as by the window function.")
            .example("ST_CoverageSimplify(['POLYGON((0 0,0 4,2 4.1,4 4,4 0,0 0))'], 1)", "GEOMETRYCOLLECTION(POLYGON((0 0,0 4,4 4,4 0,0 0)))")
            .overload("geoms, tolerance, simplify_boundary", |geoms: Vec<Geometry>, tolerance: f64, boundary: Option<bool>| {
                simplify(&geoms, tolerance, boundary.unwrap_or(true))
            }),
        Function::new("ST_CoverageClean")
            .summary("A collection of the polygons of a list, cleaned as by the window function. The two distances are in DuckDB's order, which is the other one.")
            .example("ST_Area(ST_CoverageClean([ST_MakeEnvelope(0, 0, 2, 2), ST_MakeEnvelope(1, 0, 3, 2)]))", "6")
            .overload("geoms, snapping_distance, gap_maximum_width", clean),
    ]
}

pub(super) fn union(values: Vec<Geometry>) -> Result<Option<Geometry>> {
    let has_any = values.iter().any(|value| !value.shape.is_empty());
    has_any.then(|| overlay::union_all(&values)).transpose()
}

pub(super) fn invalid_edges(values: &[Geometry], tolerance: f64) -> Result<Option<Geometry>> {
    let lines = coverage::invalid_edges(polygons(values)?, tolerance)?;
    let has_any = lines.iter().any(Option::is_some);
    (has_any.then(|| collection(lines, GeometryType::LineString))).transpose()
}

pub(super) fn simplify(values: &[Geometry], tolerance: f64, boundary: bool) -> Result<Geometry> {
    let simplified = coverage::simplify(polygons(values)?, tolerance, boundary)?;
    collection(simplified, GeometryType::Polygon)
}

fn clean(values: Vec<Geometry>, snapping: Option<f64>, gap_width: Option<f64>) -> Result<Geometry> {
    let cleaning = Cleaning {
        gap_width: gap_width.unwrap_or(0.0),
        snapping_distance: snapping.unwrap_or(-1.0),
        overlap_goes_to: OverlapGoesTo::LongestBorder,
    };
    collection(
        coverage::clean(polygons(&values)?, cleaning)?,
        GeometryType::Polygon,
    )
}

/// A window function gives NULL for any other value, but in a collection it would vanish unseen.
fn polygons(values: &[Geometry]) -> Result<&[Geometry]> {
    let is_other = |value: &&Geometry| !coverage::is_member(value) && !value.shape.is_empty();
    if let Some(other) = values.iter().find(is_other) {
        let name = other.shape.geometry_type().name();
        refuse!("a coverage is made of POLYGON and MULTIPOLYGON values, but this has a {name}");
    }
    Ok(values)
}

/// An empty member of the type `if_none` keeps the place of each value that has no answer.
fn collection(answers: Vec<Option<Geometry>>, if_none: GeometryType) -> Result<Geometry> {
    let is_filled = |answer: &Geometry| !answer.shape.is_empty();
    let first = answers.iter().flatten().find(|answer| is_filled(answer));
    let empty = Geometry::new(
        first.map_or(Dims::XY, |own| own.dims),
        Shape::empty(if_none),
    );
    let members = (answers.into_iter()).map(|own| own.filter(is_filled).unwrap_or(empty.clone()));
    let Geometry { dims, shape } = collect(members.collect())?;
    Ok(Geometry::new(dims, Shape::Collection(shape.into_members())))
}
