//! Repairs invalid shapes, by the two methods of PostGIS's
//! [ST_MakeValid](https://postgis.net/docs/ST_MakeValid.html).

use std::str::FromStr;

use super::Operation;
use super::cascade::unite;
use super::combine::{Overlay, fill, linework};
use super::elevation::with_heights;
use super::pieces::{Pieces, Polygon, never_moves};
use super::retracing::drawn_once;
use crate::algorithm::validity::{find_flaw_in_wkb, is_valid};
use crate::io::wkb;
use crate::limits::check_positions;
use crate::{Coord, Error, Geometry, Part, Predicate, Prepared, Result, Ring, Shape, Wkb, refuse};

/// How to read an invalid polygon.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Repair {
    /// Each edge crossed leads into or out of the area. Edges that bound nothing stay as lines.
    #[default]
    Linework,
    /// Shells add area and holes take it away. What has collapsed may stay as a line or a point.
    Structure { keep_collapsed: bool },
}

/// Reads PostGIS's options, such as `method=structure keepcollapsed=true`.
impl FromStr for Repair {
    type Err = Error;

    fn from_str(options: &str) -> Result<Self> {
        let (mut is_structure, mut keep_collapsed) = (false, false);
        for option in options.split_whitespace() {
            match option.to_ascii_lowercase().as_str() {
                "method=linework" => is_structure = false,
                "method=structure" => is_structure = true,
                "keepcollapsed=true" => keep_collapsed = true,
                "keepcollapsed=false" => keep_collapsed = false,
                _ => refuse!(
                    "'{option}' is not an option; there are method=linework, method=structure, \
                     keepcollapsed=true and keepcollapsed=false"
                ),
            }
        }
        Ok(match is_structure {
            true => Self::Structure { keep_collapsed },
            false => Self::Linework,
        })
    }
}

/// A valid value comes back as it is. Vertices that are not finite are dropped.
pub fn make_valid(geometry: &Geometry, repair: Repair) -> Result<Geometry> {
    if is_valid(&geometry.shape) {
        return Ok(geometry.clone());
    }
    let mut finite = geometry.clone();
    drop_non_finite(&mut finite.shape);
    check_positions(&finite.shape)?;
    Ok(with_heights(mend(&finite.shape, repair)?, [&finite], None))
}

/// Appends the stored form of what [`make_valid`] gives.
pub fn append_valid(value: Wkb, repair: Repair, out: &mut Vec<u8>) -> Result<()> {
    if find_flaw_in_wkb(value)?.is_none() {
        return value.copy(out);
    }
    wkb::write(&make_valid(&value.to_geometry()?, repair)?, out);
    Ok(())
}

fn drop_non_finite(shape: &mut Shape) {
    let is_finite = |vertex: &Coord| vertex.x.is_finite() && vertex.y.is_finite();
    match shape {
        Shape::Point(point) => *point = point.filter(is_finite),
        Shape::MultiPoint(points) => points.retain(|point| point.iter().all(is_finite)),
        Shape::Collection(members) => members.iter_mut().for_each(drop_non_finite),
        _ => shape.for_each_path_mut(&mut |role, path| {
            path.retain(is_finite);
            if role.is_ring()
                && path.first().map(|first| first.xy()) != path.last().map(|last| last.xy())
            {
                path.push(path[0]);
            }
        }),
    }
}

fn mend(shape: &Shape, repair: Repair) -> Result<Shape> {
    if is_valid(shape) {
        return Ok(shape.clone());
    }
    let pieces = match (shape, repair) {
        (Shape::Collection(members), _) => {
            let mended = members.iter().map(|member| mend(member, repair));
            return mended.collect::<Result<_>>().map(Shape::Collection);
        }
        (Shape::Polygon(_) | Shape::MultiPolygon(_), Repair::Linework) => from_linework(shape)?,
        _ => from_structure(
            shape,
            repair
                != Repair::Structure {
                    keep_collapsed: false,
                },
        )?,
    };
    let members = pieces.into_members();
    Ok(
        match shape.is_multi_or_collection() && !members.is_empty() {
            true => Shape::from_members(members),
            false => Shape::narrowest(members, shape.geometry_type()),
        },
    )
}

fn from_linework(shape: &Shape) -> Result<Pieces> {
    let lines = drawn_once(shape);
    let arrangement = linework(&Vec::from_iter(lines.iter().map(|line| Part::Line(line))))?;
    let depths = arrangement.depths();
    let bounds_nothing = |&edge: &usize| {
        let [left, right] = arrangement.sides(edge);
        depths[left] % 2 == depths[right] % 2
    };
    let mut pieces = Pieces::of_polygons(arrangement.area(|face| depths[face] % 2 == 1));
    pieces.lines = arrangement
        .edges()
        .filter(bounds_nothing)
        .map(|edge| arrangement.line(edge))
        .collect();
    shape.for_each_path(&mut |_, ring| pieces.points.extend(never_moves(ring).then_some(ring[0])));
    Ok(pieces)
}

fn from_structure(shape: &Shape, keep_collapsed: bool) -> Result<Pieces> {
    let mut pieces = Pieces::default();
    for part in shape.parts() {
        let mut path = match part {
            Part::Point(point) => vec![point],
            Part::Line(line) => line.to_vec(),
            Part::Polygon(rings) => {
                let polygons = shell_less_holes(rings)?;
                let is_collapsed = polygons.is_empty();
                pieces.polygons.extend(polygons);
                if !is_collapsed || !keep_collapsed {
                    continue;
                }
                rings[0].clone()
            }
        };
        path.dedup_by_key(|vertex| vertex.xy());
        match path.len() {
            0 => {}
            1 => pieces.points.extend(keep_collapsed.then_some(path[0])),
            _ => pieces.lines.push(path),
        }
    }
    pieces.polygons = unite(pieces.polygons)?;
    Ok(pieces)
}

/// A hole that does not meet its shell is taken for another shell.
fn shell_less_holes(rings: &[Ring]) -> Result<Vec<Polygon>> {
    let enclosed = |ring: &Ring| fill(std::slice::from_ref(ring), |winding| winding != 0);
    let prepare =
        |polygons: &[Polygon]| Prepared::from_shape(&Shape::MultiPolygon(polygons.to_vec()));
    let shell = enclosed(&rings[0])?;
    if shell.is_empty() {
        return Ok(shell);
    }
    let prepared_shell = prepare(&shell)?;
    let (mut holes, mut strays) = (Vec::new(), Vec::new());
    for ring in &rings[1..] {
        let area = enclosed(ring)?;
        match Predicate::Intersects.evaluate(&prepared_shell, &prepare(&area)?) {
            true => holes.extend(area),
            false => strays.extend(area),
        }
    }
    let [shell, holes] =
        [&shell, &holes].map(|all| Vec::from_iter(all.iter().map(|rings| Part::Polygon(rings))));
    strays.extend(Overlay::new(Operation::Difference, [&shell, &holes], None)?.polygons());
    Ok(strays)
}
