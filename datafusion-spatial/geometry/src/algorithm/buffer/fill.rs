//! Turns closed curves into valid polygons, with anticlockwise shells and clockwise holes. The general
//! case is left to [`i_overlay`].

use std::ops::ControlFlow::{Break, Continue};

use i_overlay::core::fill_rule::FillRule;
use i_overlay::core::overlay::{IntOverlayOptions, Overlay, ShapeType};
use i_overlay::core::overlay_rule::OverlayRule;
use i_overlay::i_float::int::point::IntPoint;

use super::{Polygons, trace};
use crate::algorithm::edge_pairs::for_each_edge_pair;
use crate::algorithm::segment::Contact;
use crate::algorithm::validity::distinct_positions;
use crate::cancel::checkpoint;
use crate::{BoxTree, Coord, Rect, Ring, Xy};

/// Where the curves together wind a positive number of times.
pub(super) fn fill(mut curves: Vec<Vec<Xy>>) -> Polygons {
    curves.retain(|curve| curve.len() >= 4);
    trace::fill_positive(&curves).unwrap_or_else(|| fill_on_grid(&curves))
}

/// As [`fill`], but `None` if the curves cross very many times.
pub(super) fn fill_unless_tangled(mut curves: Vec<Vec<Xy>>) -> Option<Polygons> {
    curves.retain(|curve| curve.len() >= 4);
    // Tracing holds every crossing, so those of a long curve are counted first.
    const LONG: usize = 100_000;
    if curves.iter().map(Vec::len).sum::<usize>() > LONG {
        return (!is_tangled(&curves)).then(|| fill(curves));
    }
    trace::fill_positive(&curves).or_else(|| (!is_tangled(&curves)).then(|| fill_on_grid(&curves)))
}

fn is_tangled(curves: &[Vec<Xy>]) -> bool {
    let edges: usize = curves.iter().map(|curve| curve.len() - 1).sum();
    let mut crossings = 0;
    let search = for_each_edge_pair(curves, |a, b| {
        crossings += usize::from(a.segment.contact(b.segment) == Some(Contact::Cross));
        match crossings > trace::MAX_CROSSINGS_PER_EDGE * edges {
            true => Break(()),
            false => Continue(()),
        }
    });
    search.is_break()
}

/// Every point of the grid is a float, so what is valid on the grid stays valid.
pub(super) fn fill_on_grid(curves: &[Vec<Xy>]) -> Polygons {
    checkpoint();
    let ordinates = curves
        .iter()
        .flatten()
        .flat_map(|point| [point.x.abs(), point.y.abs()]);
    let largest = ordinates.fold(0.0, f64::max);
    let step = largest.next_up() - largest;
    let options = IntOverlayOptions {
        ogc: true,
        ..Default::default()
    };
    let mut overlay = Overlay::<i64>::new_custom(
        curves.iter().map(Vec::len).sum(),
        options,
        Default::default(),
    );
    let snap = |ordinate: f64| (ordinate / step).round() as i64;
    for curve in curves {
        let points = curve[1..]
            .iter()
            .map(|point| IntPoint::new(snap(point.x), snap(point.y)));
        overlay.add_path_iter(points, ShapeType::Subject);
    }
    let to_ring = |contour: &Vec<IntPoint<i64>>| -> Ring {
        let closed = contour.iter().chain(contour.first());
        closed
            .map(|point| Coord::new(point.x as f64 * step, point.y as f64 * step))
            .collect()
    };
    let shapes = overlay.overlay(OverlayRule::Subject, FillRule::Positive);
    shapes
        .iter()
        .map(|contours| contours.iter().map(to_ring).collect())
        .collect()
}

/// Merges near pieces first, so that most of their edges vanish before they can cross many others.
pub(super) fn unite(mut pieces: Vec<Polygons>) -> Polygons {
    pieces.retain(|piece| !piece.is_empty());
    if pieces.len() < 2 {
        return pieces.pop().unwrap_or_default();
    }
    let place = |piece: &Polygons| piece[0][0][0];
    let extent = Rect::around(pieces.iter().map(|piece| place(piece).xy()));
    let key = |piece: &Polygons| {
        if extent.width() > extent.height() {
            place(piece).x
        } else {
            place(piece).y
        }
    };
    let middle = pieces.len() / 2;
    pieces.select_nth_unstable_by(middle, |a, b| key(a).total_cmp(&key(b)));
    let (second, first) = (unite(pieces.split_off(middle)), unite(pieces));

    let boxes = |polygons: &Polygons| -> Vec<_> {
        polygons
            .iter()
            .map(|rings| Rect::around(rings[0].iter().map(|vertex| vertex.xy())))
            .collect()
    };
    let boxes = [boxes(&first), boxes(&second)].concat();
    let tree = BoxTree::sorted(&boxes);
    let is_near_another = boxes.iter().enumerate().map(|(index, bounds)| {
        tree.search(bounds, |other| {
            if other == index {
                Continue(())
            } else {
                Break(())
            }
        })
        .is_break()
    });
    let (mut united, mut curves) = (Vec::new(), Vec::new());
    for (polygon, is_near_another) in first.into_iter().chain(second).zip(is_near_another) {
        if is_near_another {
            curves.extend(polygon.iter().map(|ring| distinct_positions(ring)));
        } else {
            united.push(polygon);
        }
    }
    united.extend(fill(curves));
    united
}
