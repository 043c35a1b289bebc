//! [Lloyd's algorithm](https://en.wikipedia.org/wiki/K-means_clustering#Algorithms) for k-means,
//! started by [farthest-first traversal](https://en.wikipedia.org/wiki/Farthest-first_traversal).

use crate::cancel::checkpoint;
use crate::{Coord, Result, limits, refuse};

/// Lloyd's method nearly always settles long before this.
const MAX_ROUNDS: usize = 300;

/// The cluster of each point, going by x, y and z, with m as its weight.
///
/// The means start as far apart as they can. There are fewer than `k` if there are fewer distinct
/// points, and more if a point would lie farther than `max_radius` from its mean.
pub fn kmeans(points: &[Coord], k: usize, max_radius: Option<f64>) -> Result<Vec<i32>> {
    for point in points {
        limits::check_position(point.xy())?;
        if !(point.z.abs() <= limits::MAX_ORDINATE
            && point.m > 0.0
            && point.m <= limits::MAX_ORDINATE)
        {
            refuse!(
                "Z must be finite and the weight M positive, but a point has {} and {}",
                point.z,
                point.m
            );
        }
    }
    // As in PostGIS, a radius of 0 or less sets no bound.
    let max_squared = max_radius
        .filter(|radius| *radius > 0.0)
        .map_or(f64::INFINITY, |radius| radius * radius);
    let mut means: Vec<Coord> = points.first().copied().into_iter().collect();
    let mut nearest: Vec<_> = points
        .iter()
        .map(|point| nearest_mean(point, &means))
        .collect();
    spread(points, &mut means, &mut nearest, |means, farthest| {
        means < k && farthest > 0.0
    });
    for _ in 0..MAX_ROUNDS {
        move_means(points, &nearest, &mut means);
        let before = std::mem::replace(
            &mut nearest,
            points
                .iter()
                .map(|point| nearest_mean(point, &means))
                .collect(),
        );
        let is_settled = before
            .iter()
            .zip(&nearest)
            .all(|(before, now)| before.0 == now.0);
        let count = means.len();
        spread(points, &mut means, &mut nearest, |_, farthest| {
            farthest > max_squared
        });
        if is_settled && means.len() == count {
            break;
        }
    }
    let (mut numbers, mut next) = (vec![None; means.len()], 0..);
    Ok(nearest
        .iter()
        .map(|&(mean, _)| *numbers[mean].get_or_insert_with(|| next.next().unwrap_or(0)))
        .collect())
}

/// Makes the point farthest from any mean a mean, while `wants(means, its squared distance)`.
fn spread(
    points: &[Coord],
    means: &mut Vec<Coord>,
    nearest: &mut [(usize, f64)],
    wants: impl Fn(usize, f64) -> bool,
) {
    while let Some(farthest) =
        (0..points.len()).max_by(|&a, &b| nearest[a].1.total_cmp(&nearest[b].1))
        && wants(means.len(), nearest[farthest].1)
    {
        checkpoint();
        for (point, nearest) in points.iter().zip(&mut *nearest) {
            let distance = squared_distance(point, &points[farthest]);
            if distance < nearest.1 {
                *nearest = (means.len(), distance);
            }
        }
        means.push(points[farthest]);
    }
}

fn move_means(points: &[Coord], nearest: &[(usize, f64)], means: &mut [Coord]) {
    let mut weights = vec![0.0; means.len()];
    for (point, &(mean, _)) in points.iter().zip(nearest) {
        weights[mean] += point.m;
        means[mean] = means[mean].towards(*point, point.m / weights[mean]);
    }
}

fn nearest_mean(point: &Coord, means: &[Coord]) -> (usize, f64) {
    checkpoint();
    let distances = means
        .iter()
        .map(|mean| squared_distance(point, mean))
        .enumerate();
    distances
        .min_by(|a, b| a.1.total_cmp(&b.1))
        .unwrap_or((0, 0.0))
}

fn squared_distance(a: &Coord, b: &Coord) -> f64 {
    (a.x - b.x).powi(2) + (a.y - b.y).powi(2) + (a.z - b.z).powi(2)
}
