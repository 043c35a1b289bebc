//! Random points in polygons, spread evenly by
//! [stratified sampling](https://en.wikipedia.org/wiki/Stratified_sampling): the cells of a grid take
//! turns to offer a point. A seed gives the points that it gives in PostGIS.

use super::cross;
use super::polygon_triangles::triangles_of;
use crate::algorithm::measure::signed_ring_area;
use crate::cancel::checkpoint;
use crate::limits::{check_positions, check_result_size};
use crate::{
    Coord, Geometry, Location, Predicate, Prepared, Rect, Result, Ring, Shape, Xy, refuse,
};

/// A polygon that would need a grid of more cells is sampled by its triangles.
const MAX_CELLS: f64 = 4e6;

/// So is one that fills less of its box than one part in this many.
const MAX_SPARSENESS: f64 = 10_000.0;

/// And so are the points that are missing after this many turns of all cells.
const MAX_TURNS: usize = 101;

/// A 2D MULTIPOINT in a POLYGON or MULTIPOLYGON, or `None` if it would have no point.
///
/// Each polygon gets its share of `count` by area, rounded. Without a seed, each call differs.
pub fn generate_points(shape: &Shape, count: i64, seed: Option<i64>) -> Result<Option<Geometry>> {
    if let Some(seed) = seed.filter(|seed| !(1..=i32::MAX.into()).contains(seed)) {
        refuse!("the seed must be from 1 to {}, but is {seed}", i32::MAX);
    }
    if count < 0 {
        return Ok(None);
    }
    let (polygons, is_single) = match shape {
        Shape::Polygon(rings) => (std::slice::from_ref(rings), true),
        Shape::MultiPolygon(polygons) => (&polygons[..], false),
        other => refuse!(
            "expected a POLYGON or a MULTIPOLYGON, but got a {}",
            other.geometry_type().name()
        ),
    };
    if count == 0 || shape.is_empty() {
        return Ok(None);
    }
    check_positions(shape)?;
    check_result_size(count as f64, "points")?;
    let total: f64 = polygons.iter().map(|rings| area_of(rings).max(0.0)).sum();
    if total == 0.0 {
        refuse!("the polygon has no area");
    }
    let mut points = Vec::new();
    for rings in polygons {
        let share = (count as f64 * area_of(rings) / total).round();
        if share < 1.0 {
            continue;
        }
        let mut random = Random::new(seed.unwrap_or_else(|| fastrand::i64(1..1 << 56)));
        let polygon = Prepared::from_shape(&Shape::Polygon(rings.clone()))?;
        let bounds = match is_single && seed.is_some() {
            true => in_single_precision(polygon.bounds()),
            false => polygon.bounds(),
        };
        let sparseness = bounds.width() * bounds.height() / area_of(rings);
        let (cells, wanted) = (
            (share * sparseness).floor().max(1.0),
            points.len() + share as usize,
        );
        if (1.0 - 1e-6..=MAX_SPARSENESS).contains(&sparseness) && cells <= MAX_CELLS {
            let grid = match seed {
                Some(_) => Grid::of_postgis(bounds, cells),
                None => Grid::covering(bounds, cells),
            };
            points.extend(grid.sample(&polygon, share as usize, &mut random)?);
        }
        points.extend(by_triangles(rings, wanted - points.len(), &mut random)?);
    }
    let points = Vec::from_iter(points.into_iter().map(|point| Some(point.into())));
    Ok((!points.is_empty()).then(|| Geometry::flat(Shape::MultiPoint(points))))
}

fn area_of(rings: &[Ring]) -> f64 {
    let area = |ring: &Ring| signed_ring_area(ring.iter().map(|vertex| vertex.xy())).abs();
    rings.iter().map(area).reduce(|a, b| a - b).unwrap_or(0.0)
}

/// Square cells over a box, from its lower left corner.
struct Grid {
    origin: Xy,
    size: f64,
    columns: u32,
    rows: u32,
}

impl Grid {
    /// About `count` cells that cover `bounds`.
    fn covering(bounds: Rect, count: f64) -> Self {
        let longer = bounds.width().max(bounds.height());
        let size = (bounds.width() * bounds.height() / count)
            .sqrt()
            .max(longer / count);
        let [columns, rows] = [bounds.width(), bounds.height()].map(|side| (side / size).ceil());
        Self {
            origin: bounds.min,
            size,
            columns: columns as u32,
            rows: rows as u32,
        }
    }

    /// PostGIS's grid of about `count` cells. It may stop one row or column short of `bounds`.
    fn of_postgis(bounds: Rect, count: f64) -> Self {
        let along = count.sqrt().ceil();
        let across = (count / along).ceil();
        let (size, columns, rows) = match bounds.width() > bounds.height() {
            true => (bounds.width() / along, along, across),
            false => (bounds.height() / along, across, along),
        };
        Self {
            origin: bounds.min,
            size,
            columns: columns as u32,
            rows: rows as u32,
        }
    }

    fn corner(&self, cell: u32) -> Xy {
        self.origin + Xy::from([cell / self.rows, cell % self.rows].map(f64::from)) * self.size
    }

    /// At most `count` points.
    fn sample(&self, polygon: &Prepared, count: usize, random: &mut Random) -> Result<Vec<Xy>> {
        let holds = |point: Xy| polygon.locate(point) != Location::Exterior;
        let mut cells = Vec::new();
        for cell in 0..self.columns * self.rows {
            checkpoint();
            let corner = self.corner(cell);
            let outline = || Rect::around([corner, corner + [self.size; 2].into()]).to_ring();
            let square = || Prepared::from_shape(&Shape::Polygon(vec![outline()]));
            if holds(corner) || Predicate::Intersects.evaluate(polygon, &square()?) {
                cells.push(cell);
            }
        }
        for last in (1..cells.len()).rev() {
            cells.swap(last, (random.fraction() * (last + 1) as f64) as usize);
        }
        let offers = (0..MAX_TURNS).flat_map(|_| &cells).map(|&cell| {
            checkpoint();
            self.corner(cell) + Xy::from((random.fraction(), random.fraction())) * self.size
        });
        Ok(offers.filter(|&point| holds(point)).take(count).collect())
    }
}

/// The box as PostGIS stores it with a value.
fn in_single_precision(Rect { min, max }: Rect) -> Rect {
    let up = |value: f64| match f64::from(value as f32) {
        rounded if rounded < value => f64::from((value as f32).next_up()),
        rounded => rounded,
    };
    Rect::new(-up(-min.x), -up(-min.y), up(max.x), up(max.y))
}

fn by_triangles(rings: &[Ring], count: usize, random: &mut Random) -> Result<Vec<Xy>> {
    if count == 0 {
        return Ok(Vec::new());
    }
    let triangles = triangles_of(rings)?;
    let mut total = 0.0;
    let areas_so_far = Vec::from_iter(triangles.iter().map(|corners| {
        let [a, b, c] = corners.map(Coord::xy);
        total += cross(b - a, c - a).abs();
        total
    }));
    if total == 0.0 {
        refuse!("the polygon has no area");
    }
    let point = |_| {
        checkpoint();
        let place = random.fraction() * total;
        let chosen = areas_so_far.partition_point(|&area| area < place);
        let [a, b, c] = triangles[chosen].map(Coord::xy);
        // The far half of the parallelogram folds back onto the triangle.
        match (random.fraction(), random.fraction()) {
            (u, v) if u + v > 1.0 => a + (b - a) * (1.0 - u) + (c - a) * (1.0 - v),
            (u, v) => a + (b - a) * u + (c - a) * v,
        }
    };
    Ok((0..count).map(point).collect())
}

/// [L'Ecuyer's combined generator](https://doi.org/10.1145/62959.62969).
struct Random([i64; 2]);

impl Random {
    const MODULI: [i64; 2] = [2_147_483_563, 2_147_483_399];
    const FACTORS: [i64; 2] = [40_014, 40_692];

    /// The offsets are those of PostGIS.
    fn new(seed: i64) -> Self {
        let mixed = [seed + 0xfeed, (seed + 0xdefeb) << 5];
        Self([0, 1].map(|at| mixed[at] % (Self::MODULI[at] - 1) + 1))
    }

    /// Between 0 and 1, and neither of them.
    fn fraction(&mut self) -> f64 {
        self.0 = [0, 1].map(|at| self.0[at] * Self::FACTORS[at] % Self::MODULI[at]);
        let [first, second] = self.0;
        let combined = (first - second - 1).rem_euclid(Self::MODULI[0] - 1) + 1;
        combined as f64 / Self::MODULI[0] as f64
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::prepare;

    #[test]
    fn one_point_without_a_seed_may_fall_anywhere() {
        fastrand::seed(1);
        let shape = "POLYGON((0 0,4 0,2 3.9,0 0))"
            .parse::<Geometry>()
            .unwrap()
            .shape;
        let draw = |_| {
            generate_points(&shape, 1, None)
                .unwrap()
                .unwrap()
                .shape
                .vertices()[0]
        };
        let in_top_quarter = (0..400).map(draw).filter(|point| point.y > 1.95).count();
        assert!((40..160).contains(&in_top_quarter), "{in_top_quarter}");
    }

    #[test]
    fn thin_polygons_get_all_their_points_evenly() {
        for wkt in [
            "POLYGON((0 0,1000 1000,1000 1000.001,0 0.001,0 0))",
            "POLYGON((0 0,1000 0,1000 0.01,0 0.01,0 0))",
        ] {
            let shape = wkt.parse::<Geometry>().unwrap().shape;
            let points = generate_points(&shape, 1000, Some(7)).unwrap().unwrap();
            let (points, polygon) = (points.shape.vertices(), prepare(&shape));
            let is_inside = |point: &&Coord| polygon.locate(point.xy()) == Location::Interior;
            assert_eq!(points.iter().filter(is_inside).count(), 1000);
            let in_first_quarter = points.iter().filter(|point| point.x < 250.0).count();
            assert!((200..300).contains(&in_first_quarter), "{in_first_quarter}");
        }
    }
}
