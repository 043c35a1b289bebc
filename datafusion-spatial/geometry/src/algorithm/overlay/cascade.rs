//! The
//! [cascaded union](https://locationtech.github.io/jts/javadoc/org/locationtech/jts/operation/union/CascadedPolygonUnion.html)
//! of many polygons. Near ones are merged first, so that most edges vanish before they can cross many
//! others, and a polygon that is near no other is not looked at.

use std::ops::ControlFlow::{Break, Continue};

use super::arrangement::Grid;
use super::combine::{Overlay, combine};
use super::pieces::{Pieces, Polygon, bounds_of, parts_of};
use super::retracing::Drawn;
use super::{Operation, coverage, points};
use crate::algorithm::validity::is_valid_polygon;
use crate::{BoxTree, Geometry, Part, Rect, Result, Shape};

/// Up to this many polygons go into one arrangement.
const HANDFUL: usize = 8;

struct Boxed {
    bounds: Rect,
    rings: Polygon,
}

impl Boxed {
    fn new(rings: Polygon) -> Self {
        let bounds = bounds_of(&[Part::Polygon(&rings)]);
        Self { bounds, rings }
    }
}

/// The union of parts of any type.
pub(super) fn dissolve(parts: &[Part], grid: Option<Grid>) -> Result<Pieces> {
    let only_polygons_meet = grid.is_none() && parts.iter().all(|part| part.dimension() != 1);
    if only_polygons_meet {
        let mut pieces = Pieces::of_polygons(unite_polygons(parts)?);
        pieces.points = points::select(Operation::Union, [parts, &[]], None)?;
        return Ok(pieces);
    }
    let merged = with_polygons_united(parts)?;
    let parts = merged.as_ref().map_or_else(|| parts.to_vec(), Shape::parts);
    combine(Operation::Union, [&without_retracing(parts), &[]], grid)
}

/// Leaves out the segments that an earlier line has, so that a thousand trips along one road are
/// not compared in pairs.
fn without_retracing(parts: Vec<Part>) -> Vec<Part> {
    if parts.len() <= HANDFUL {
        return parts;
    }
    let (mut drawn, mut kept) = (Drawn::default(), Vec::new());
    for part in parts {
        let Part::Line(line) = part else {
            kept.push(part);
            continue;
        };
        kept.extend(drawn.add(line).map(Part::Line));
    }
    kept
}

/// The same point set with no overlapping polygons, if a collection has many that might.
pub(super) fn merge_crowd(geometry: &Geometry) -> Result<Option<Shape>> {
    match geometry.shape {
        Shape::Collection(_) => with_polygons_united(&parts_of(&geometry.shape)?),
        _ => Ok(None),
    }
}

fn with_polygons_united(parts: &[Part]) -> Result<Option<Shape>> {
    if parts.iter().filter(|part| part.dimension() == 2).count() <= HANDFUL {
        return Ok(None);
    }
    let others = parts.iter().filter(|part| part.dimension() < 2);
    let mut members: Vec<_> = others.map(|part| part.to_shape()).collect();
    members.push(Shape::MultiPolygon(unite_polygons(parts)?));
    Ok(Some(Shape::Collection(members)))
}

fn unite_polygons(parts: &[Part]) -> Result<Vec<Polygon>> {
    unite(parts.iter().filter_map(|part| match part {
        Part::Polygon(rings) => Some(rings.to_vec()),
        _ => None,
    }))
}

pub(super) fn unite(polygons: impl IntoIterator<Item = Polygon>) -> Result<Vec<Polygon>> {
    let polygons: Vec<_> = polygons.into_iter().map(Boxed::new).collect();
    let tree = tree_of(&polygons);
    let (mut lone, mut crowded) = (Vec::new(), Vec::new());
    for (index, polygon) in polygons.into_iter().enumerate() {
        let stop_at_another = |other| {
            if other == index {
                Continue(())
            } else {
                Break(())
            }
        };
        match tree.search(&polygon.bounds, stop_at_another) {
            Break(()) => crowded.push(polygon),
            Continue(()) => lone.push(polygon),
        }
    }
    lone.extend(unite_crowd(crowded)?);
    Ok(lone.into_iter().map(|polygon| polygon.rings).collect())
}

/// Polygons that share borders first lose those.
fn unite_crowd(polygons: Vec<Boxed>) -> Result<Vec<Boxed>> {
    if polygons.len() <= 4 * HANDFUL {
        return unite_by_halves(polygons);
    }
    let tree = tree_of(&polygons);
    let rings = Vec::from_iter(polygons.iter().map(|polygon| &polygon.rings));
    if !coverage::is_likely(&rings, &tree) {
        return unite_by_halves(polygons);
    }
    let (mut valid, mut invalid) = (Vec::new(), Vec::new());
    let _ = tree.descend::<()>(
        |_| true,
        |index, _| {
            match is_valid_polygon(rings[index]) {
                true => valid.push(rings[index]),
                false => invalid.push(rings[index]),
            }
            Continue(())
        },
    );
    let Some(united) = coverage::unite(valid.into_iter())? else {
        return unite_by_halves(polygons);
    };
    let united = united.into_iter().map(Boxed::new);
    if invalid.is_empty() {
        return Ok(united.collect());
    }
    unite_by_halves(
        united
            .chain(invalid.into_iter().cloned().map(Boxed::new))
            .collect(),
    )
}

fn unite_by_halves(mut polygons: Vec<Boxed>) -> Result<Vec<Boxed>> {
    if polygons.len() <= HANDFUL {
        return unite_at_once(&polygons);
    }
    let extent = Rect::around(polygons.iter().map(|polygon| polygon.bounds.center()));
    let place = |polygon: &Boxed| match extent.width() > extent.height() {
        true => polygon.bounds.center().x,
        false => polygon.bounds.center().y,
    };
    let middle = polygons.len() / 2;
    polygons.select_nth_unstable_by(middle, |a, b| place(a).total_cmp(&place(b)));
    let high = unite_by_halves(polygons.split_off(middle))?;
    let low = unite_by_halves(polygons)?;

    let trees = [tree_of(&high), tree_of(&low)];
    let (mut united, mut at_seam) = (Vec::new(), Vec::new());
    for (half, others) in [low, high].into_iter().zip(&trees) {
        for polygon in half {
            match others.search(&polygon.bounds, |_| Break(())) {
                Break(()) => at_seam.push(polygon),
                Continue(()) => united.push(polygon),
            }
        }
    }
    united.extend(unite_at_once(&at_seam)?);
    Ok(united)
}

fn unite_at_once(polygons: &[Boxed]) -> Result<Vec<Boxed>> {
    if polygons.is_empty() {
        return Ok(Vec::new());
    }
    let parts: Vec<_> = polygons
        .iter()
        .map(|polygon| Part::Polygon(&polygon.rings))
        .collect();
    let united = Overlay::new(Operation::Union, [&parts, &[]], None)?.polygons();
    Ok(united.into_iter().map(Boxed::new).collect())
}

fn tree_of(polygons: &[Boxed]) -> BoxTree {
    BoxTree::sorted(
        &polygons
            .iter()
            .map(|polygon| polygon.bounds)
            .collect::<Vec<_>>(),
    )
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::algorithm::validity::is_valid;
    use crate::testing::{Lattice, prepare};
    use crate::{Coord, Predicate};

    #[test]
    fn dropping_shared_borders_changes_no_union() {
        let mut rng = fastrand::Rng::with_seed(1);
        for round in 0..20 {
            // A map with gaps, and on it a repeated tile, a bar and a tile that is twisted.
            let tile = |x: f64, y: f64| Rect::new(x, y, x + 1.0, y + 1.0).to_ring();
            let mut rings =
                Vec::from_iter((0..81).map(|n| tile(f64::from(n % 9), f64::from(n / 9))));
            rings.retain(|_| rng.u8(..5) > 0);
            rings
                .iter_mut()
                .filter(|_| rng.bool())
                .for_each(|ring| ring.reverse());
            let corner = Lattice::new(round).xy();
            rings.push(tile(corner.x, corner.y));
            rings.push(Rect::new(corner.y + 0.5, 2.0, corner.y + 0.75, 11.0).to_ring());
            if round % 2 == 0 {
                let twisted = [(9.0, 0.0), (10.0, 1.0), (10.0, 0.0), (9.0, 1.0), (9.0, 0.0)];
                rings.push(twisted.map(|(x, y)| Coord::new(x, y)).into());
            }
            let boxed = || Vec::from_iter(rings.iter().map(|ring| Boxed::new(vec![ring.clone()])));
            let all = boxed();
            assert!(coverage::is_likely(
                &Vec::from_iter(all.iter().map(|one| &one.rings)),
                &tree_of(&all)
            ));
            let [got, want] = [unite_crowd(boxed()), unite_by_halves(boxed())].map(|united| {
                Shape::MultiPolygon(united.unwrap().into_iter().map(|one| one.rings).collect())
            });
            assert!(is_valid(&got), "round {round}");
            assert!(
                Predicate::Equals.evaluate(&prepare(&got), &prepare(&want)),
                "round {round}"
            );
        }
    }
}
