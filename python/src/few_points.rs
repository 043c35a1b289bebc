//! The join's index without a query around it, for so few points that planning would take longer.

use datafusion::common::exec_datafusion_err;
use datafusion_spatial_geometry::index::{Condition, Matches, Progress, ShapeIndex};
use datafusion_spatial_geometry::{Predicate, Prepared, Rect, Result, Wkb, Xy};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;

use crate::running::exception;

/// The positions of the points and the shapes that meet a predicate, such as `covered_by`.
///
/// Making WKB is the dearest step, so `wkb_of` is asked only for the shapes with a point in their `boxes`.
#[pyfunction]
pub fn pairs_of_points(
    points: [Vec<f64>; 2],
    boxes: Vec<[f64; 4]>,
    wkb_of: Bound<PyAny>,
    predicate: &str,
    are_points_first: bool,
) -> PyResult<(Vec<u32>, Vec<usize>)> {
    let is_named =
        |own: &Predicate| format!("{own:?}").eq_ignore_ascii_case(&predicate.replace('_', ""));
    let condition = match Predicate::ALL.into_iter().find(is_named) {
        Some(own) if are_points_first => Condition::ProbeFirst(own),
        Some(own) => Condition::ShapeFirst(own),
        None => {
            return Err(PyValueError::new_err(format!(
                "there is no predicate {predicate}"
            )));
        }
    };
    let [xs, ys] = &points;
    let has_point = |&shape: &usize| {
        let [xmin, ymin, xmax, ymax] = boxes[shape];
        let bounds = Rect::new(xmin, ymin, xmax, ymax);
        xs.iter()
            .zip(ys)
            .any(|(&x, &y)| bounds.covers_point(Xy { x, y }))
    };
    let near = Vec::from_iter((0..boxes.len()).filter(has_point));
    let shapes: Vec<PyBackedBytes> = wkb_of.call1((&near,))?.extract()?;
    let matches = wkb_of.py().detach(|| matches(xs, ys, &shapes, condition));
    let matches = matches.map_err(|cause| exception(exec_datafusion_err!("{cause}")))?;
    let shapes = matches
        .shapes
        .iter()
        .map(|&own| near[own as usize])
        .collect();
    Ok((matches.probes, shapes))
}

fn matches(
    xs: &[f64],
    ys: &[f64],
    shapes: &[PyBackedBytes],
    condition: Condition,
) -> Result<Matches> {
    let shapes = shapes
        .iter()
        .map(|own| Prepared::from_wkb(Wkb::new(own)).map(Some));
    let index = ShapeIndex::new(
        shapes.collect::<Result<_>>()?,
        condition,
        Box::new(|_| true),
    )?;
    let (mut progress, mut matches) = (Progress::default(), Matches::default());
    while progress.done() < xs.len() {
        index.match_points(xs, ys, &mut progress, &mut matches);
    }
    Ok(matches)
}
