use super::least_len;
use crate::limits::{check_positions, check_result_size};
use crate::{Coord, Result, Shape, point_distance, refuse};

/// Splits each edge into the fewest equal pieces of at most `max_length`, and drops exact repeats.
pub fn segmentize(shape: &mut Shape, max_length: f64) -> Result<()> {
    if matches!(shape, Shape::Point(_) | Shape::MultiPoint(_)) {
        return Ok(());
    }
    if max_length.is_nan() || max_length <= 0.0 {
        refuse!("the greatest length of a segment must be above 0, not {max_length}");
    }
    check_positions(shape)?;
    let pieces = |&[from, to]: &[Coord; 2]| {
        (point_distance(from.xy(), to.xy()) / max_length)
            .ceil()
            .max(1.0)
    };
    let mut total = 0.0;
    shape
        .for_each_path(&mut |_, path| total += 1.0 + path.array_windows().map(pieces).sum::<f64>());
    check_result_size(total, "vertices")?;
    shape.for_each_path_mut(&mut |role, path| {
        let mut dense = vec![path[0]];
        for edge @ [from, to] in path.array_windows().filter(|[from, to]| from != to) {
            let count = pieces(edge);
            dense.extend((1..=count as usize).map(|step| from.towards(*to, step as f64 / count)));
        }
        if dense.len() >= least_len(role) {
            *path = dense;
        }
    });
    Ok(())
}
