//! [DBSCAN](https://en.wikipedia.org/wiki/DBSCAN): groups of shapes that lie densely together.

use std::collections::HashMap;
use std::ops::ControlFlow;

use crate::{BoxTree, Prepared, Rect, Result, box_distance, is_within_distance, refuse};

/// The cluster of each shape, or `None` for noise.
///
/// A core shape has at least `min_count` shapes, itself included, within `eps`. Core shapes near
/// each other share a cluster, and another shape joins the first cluster that has a core near it.
pub fn dbscan(shapes: &[Prepared], eps: f64, min_count: usize) -> Result<Vec<Option<i32>>> {
    if eps.is_nan() || eps < 0.0 {
        refuse!("eps must not be negative, but is {eps}");
    }
    // Repeated points are searched for once: a million of them would be a trillion pairs.
    let mut first_at = HashMap::new();
    let mut weights = vec![0; shapes.len()];
    let twins: Vec<usize> = (shapes.iter().enumerate())
        .map(|(index, shape)| {
            shape.as_point().map_or(index, |point| {
                *first_at
                    .entry([point.x, point.y].map(f64::to_bits))
                    .or_insert(index)
            })
        })
        .inspect(|&twin| weights[twin] += 1)
        .collect();
    let boxes: Vec<Rect> = shapes
        .iter()
        .zip(&weights)
        .map(|(shape, &weight)| {
            if weight > 0 {
                shape.bounds()
            } else {
                Rect::EMPTY
            }
        })
        .collect();
    let tree = BoxTree::sorted(&boxes);

    let mut clusters = vec![None; shapes.len()];
    let mut next_cluster = 0;
    let (mut near, mut pending) = (Vec::new(), Vec::new());
    let mut is_searched = vec![false; shapes.len()];
    for seed in 0..shapes.len() {
        let mut cluster = None;
        pending.push(seed);
        while let Some(index) = pending.pop() {
            if std::mem::replace(&mut is_searched[index], true) || boxes[index].is_empty() {
                continue;
            }
            near.clear();
            let _ = tree.descend(
                |bounds| box_distance(bounds, &boxes[index]) <= eps,
                |other, _| {
                    near.extend(
                        is_within_distance(&shapes[index], &shapes[other], eps).then_some(other),
                    );
                    ControlFlow::<()>::Continue(())
                },
            );
            if near.iter().map(|&other| weights[other]).sum::<usize>() >= min_count {
                let cluster = *cluster.get_or_insert(next_cluster);
                for &other in &near {
                    if clusters[other].is_none() {
                        clusters[other] = Some(cluster);
                        pending.push(other);
                    }
                }
            }
        }
        next_cluster += i32::from(cluster.is_some());
    }
    Ok(twins.iter().map(|&twin| clusters[twin]).collect())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{Lattice, prepare};

    #[test]
    fn clusters_meet_the_definition() {
        let mut lattice = Lattice::with_size(3, 12);
        for round in 0..60 {
            let mut shapes: Vec<_> = (0..30)
                .map(|_| Prepared::from_point(lattice.xy()))
                .collect();
            shapes.push(prepare(&lattice.shape()));
            let (eps, min_count) = (f64::from(round % 3), 1 + round as usize % 4);
            let clusters = dbscan(&shapes, eps, min_count).unwrap();
            let near = |a: usize| {
                (0..shapes.len())
                    .filter(|&b| is_within_distance(&shapes[a], &shapes[b], eps))
                    .collect::<Vec<_>>()
            };
            let cores_near = |a| {
                near(a)
                    .into_iter()
                    .filter(|&b| near(b).len() >= min_count)
                    .collect::<Vec<_>>()
            };
            let mut roots: Vec<usize> = (0..shapes.len()).collect();
            for a in 0..shapes.len() {
                let cores = cores_near(a);
                assert_eq!(
                    clusters[a],
                    cores.iter().filter_map(|&core| clusters[core]).min()
                );
                assert_eq!(clusters[a].is_none(), cores.is_empty());
                if cores.contains(&a) {
                    let joined: Vec<_> = cores.iter().map(|&core| roots[core]).collect();
                    roots
                        .iter_mut()
                        .filter(|root| joined.contains(root))
                        .for_each(|root| *root = a);
                }
            }
            let cores: Vec<_> = (0..shapes.len())
                .filter(|&a| near(a).len() >= min_count)
                .collect();
            for (&a, &b) in cores.iter().flat_map(|a| cores.iter().map(move |b| (a, b))) {
                assert_eq!(clusters[a] == clusters[b], roots[a] == roots[b]);
            }
        }
    }
}
