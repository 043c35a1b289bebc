//! [Single-linkage clusters](https://en.wikipedia.org/wiki/Single-linkage_clustering): the groups of
//! shapes that a chain of near ones joins.

use super::remaining::{Neighbourhood, Remaining};
use crate::algorithm::construct::collect;
use crate::algorithm::convex_hull::without_m;
use crate::{Geometry, Predicate, Prepared, Result, Shape, is_within_distance, refuse};

/// What puts two shapes into one cluster.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Link {
    Intersecting,
    Within(f64),
}

/// The cluster of each shape. An empty shape has one of its own.
pub fn linked_clusters(shapes: &[Prepared], link: Link) -> Result<Vec<usize>> {
    let distance = match link {
        Link::Intersecting => 0.0,
        Link::Within(distance) if distance >= 0.0 => distance,
        Link::Within(other) => refuse!("the distance must not be negative, but is {other}"),
    };
    let near = |own: usize| Neighbourhood {
        bounds: shapes[own].bounds(),
        distance,
        holds: move |other: usize| match link {
            _ if other == own => true,
            Link::Intersecting => Predicate::Intersects.evaluate(&shapes[own], &shapes[other]),
            Link::Within(_) => is_within_distance(&shapes[own], &shapes[other], distance),
        },
    };
    let mut remaining = Remaining::new(shapes.iter().map(Prepared::bounds));
    let (mut clusters, mut count) = (vec![None; shapes.len()], 0);
    let mut pending = Vec::new();
    for seed in 0..shapes.len() {
        if clusters[seed].is_some() {
            continue;
        }
        clusters[seed] = Some(count);
        pending.extend((!shapes[seed].is_empty()).then_some(seed));
        while let Some(own) = pending.pop() {
            remaining.take(&near(own), |member| {
                clusters[member] = Some(count);
                pending.extend((member != own).then_some(member));
            });
        }
        count += 1;
    }
    Ok(clusters.into_iter().flatten().collect())
}

/// A collection for each cluster. As in PostGIS, [`Link::Intersecting`] drops M.
pub fn collect_clusters(values: Vec<Geometry>, link: Link) -> Result<Vec<Geometry>> {
    let shapes = values.iter().map(|own| Prepared::from_shape(&own.shape));
    let clusters = linked_clusters(&shapes.collect::<Result<Vec<_>>>()?, link)?;
    let mut members = vec![Vec::new(); clusters.iter().max().map_or(0, |last| last + 1)];
    for (value, cluster) in values.into_iter().zip(clusters) {
        members[cluster].push(match link {
            Link::Intersecting => without_m(value.dims, value.shape),
            Link::Within(_) => value,
        });
    }
    let collection = |members| {
        let Geometry { dims, shape } = collect(members)?;
        Ok(Geometry::new(dims, Shape::Collection(shape.into_members())))
    };
    members.into_iter().map(collection).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{Lattice, prepare};

    #[test]
    fn clusters_are_those_of_comparing_all_pairs() {
        let mut lattice = Lattice::with_size(5, 30);
        for round in 0..40 {
            let mut shapes = Vec::from_iter((0..50).map(|_| Prepared::from_point(lattice.xy())));
            shapes.extend((0..3).map(|_| prepare(&lattice.shape())));
            let distance = f64::from(round % 4);
            let link = match round % 8 {
                0 => Link::Intersecting,
                _ => Link::Within(distance),
            };
            let mut firsts = Vec::from_iter(0..shapes.len());
            for (a, b) in (0..shapes.len()).flat_map(|a| (0..a).map(move |b| (a, b))) {
                if is_within_distance(&shapes[a], &shapes[b], distance) {
                    let (low, high) = (firsts[a].min(firsts[b]), firsts[a].max(firsts[b]));
                    let joined = firsts.iter_mut().filter(|first| **first == high);
                    joined.for_each(|first| *first = low);
                }
            }
            let rank = |&first: &usize| (0..first).filter(|&own| firsts[own] == own).count();
            let expected = Vec::from_iter(firsts.iter().map(rank));
            assert_eq!(linked_clusters(&shapes, link), Ok(expected));
        }
    }
}
