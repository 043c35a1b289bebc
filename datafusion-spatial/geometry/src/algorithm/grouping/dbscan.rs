//! [DBSCAN](https://en.wikipedia.org/wiki/DBSCAN): groups of shapes that lie densely together.

use super::remaining::{Neighbourhood, Remaining};
use crate::{Prepared, Result, is_within_distance, refuse};

/// The cluster of each shape, or `None` for noise.
///
/// A core shape has at least `min_count` shapes, itself included, within `eps`. Core shapes near
/// each other share a cluster, and another shape joins the first cluster that has a core near it.
pub fn dbscan(shapes: &[Prepared], eps: f64, min_count: usize) -> Result<Vec<Option<i32>>> {
    if eps.is_nan() || eps < 0.0 {
        refuse!("eps must not be negative, but is {eps}");
    }
    let near = |index: usize| Neighbourhood {
        bounds: shapes[index].bounds(),
        distance: eps,
        holds: move |other: usize| is_within_distance(&shapes[index], &shapes[other], eps),
    };
    let mut remaining = Remaining::new(shapes.iter().map(Prepared::bounds));
    let mut is_core = vec![false; shapes.len()];
    for index in remaining.items() {
        is_core[index] = remaining.has_at_least(min_count, &near(index));
    }

    let mut clusters = vec![None; shapes.len()];
    let (mut cluster, mut pending) = (0, Vec::new());
    for seed in 0..shapes.len() {
        if !is_core[seed] || clusters[seed].is_some() {
            continue;
        }
        pending.push(seed);
        while let Some(core) = pending.pop() {
            remaining.take(&near(core), |member| {
                clusters[member] = Some(cluster);
                pending.extend((is_core[member] && member != core).then_some(member));
            });
        }
        cluster += 1;
    }
    Ok(clusters)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{Lattice, prepare};

    #[test]
    fn crowds_are_counted_exactly() {
        // Each point of a row has 200 neighbours, but for the 100 at each end.
        let row = (0..1000).map(|step| Prepared::from_point((f64::from(step), 0.0).into()));
        let mut shapes = Vec::from_iter(row);
        shapes.extend((0..201).map(|_| Prepared::from_point((0.0, 100.5).into())));
        let expected = [vec![Some(0); 1000], vec![Some(1); 201]].concat();
        assert_eq!(dbscan(&shapes, 100.0, 201).unwrap(), expected);
        assert_eq!(dbscan(&shapes, 100.0, 202).unwrap(), vec![None; 1201]);
    }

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
