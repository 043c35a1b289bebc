//! Results are the same with pruning on and off.

use datafusion::prelude::SessionContext;
use datafusion_spatial::SpatialOptions;
use datafusion_spatial_geometry::testing::Lattice;
use datafusion_spatial_geometry::{
    Coord, Dims, Geometry, GeometryType, Predicate, Shape, Xy, geography,
};
use datafusion_spatial_sql_tests::{config, run, sorted_rows};
use tempfile::TempDir;

use super::files::{self, GROUP_ROWS, PAGE_ROWS, Statistics};
use super::skipped_in_all;

const FILES: usize = 3;
const FILE_ROWS: usize = 6 * GROUP_ROWS;
const QUERIES: usize = 16;

/// Shapes along a trail, so that neighbouring rows lie together and often touch.
struct World {
    lattice: Lattice,
    on_globe: bool,
    only_points: bool,
}

impl World {
    /// No 32-bit float holds these coordinates. On the globe the trail crosses the antimeridian,
    /// and ends near a pole.
    fn shape_at(&mut self, row: usize, kind: GeometryType) -> Shape {
        let step = (row / PAGE_ROWS) as f64;
        let mut shape = self.lattice.shape_of(kind);
        shape.for_each_coord_mut(&mut |coord: &mut Coord| {
            let (x, y) = (coord.x + 2.0 * step, coord.y + step);
            (coord.x, coord.y) = if self.on_globe {
                geography::wrap_point(Xy {
                    x: 110.1 + x,
                    y: 10.1 + y,
                })
                .x_y()
            } else {
                (0.1 * x - 7.0, 0.1 * y + 40.0)
            };
        });
        shape
    }

    fn any_kind(&mut self) -> GeometryType {
        let kinds = [
            GeometryType::Point,
            GeometryType::LineString,
            GeometryType::Polygon,
        ];
        let kinds = if self.on_globe {
            &kinds[..]
        } else {
            &GeometryType::ALL
        };
        kinds[self.lattice.rng.usize(..kinds.len())]
    }

    /// Some row groups and pages hold only NULLs, and some only empty values.
    fn value(&mut self, row: usize) -> Option<Shape> {
        let kind = if self.only_points {
            GeometryType::Point
        } else {
            self.any_kind()
        };
        match (
            row / GROUP_ROWS % 7,
            row / PAGE_ROWS % 11,
            self.lattice.rng.u8(..30),
        ) {
            (2, ..) | (_, 3, _) | (.., 0) => None,
            (5, ..) | (_, 7, _) | (.., 1) => Some(Shape::empty(kind)),
            _ => Some(self.shape_at(row, kind)),
        }
    }

    fn constant(&mut self) -> String {
        let (row, kind) = (self.lattice.rng.usize(..FILES * FILE_ROWS), self.any_kind());
        let shape = Geometry::new(Dims::XY, self.shape_at(row, kind));
        format!(
            "'{shape}'::{}",
            if self.on_globe {
                "geography"
            } else {
                "geometry"
            }
        )
    }

    fn distance(&mut self) -> f64 {
        f64::from(self.lattice.rng.u8(..4)) * if self.on_globe { 80_000.0 } else { 0.1 }
    }

    fn test(&mut self, a: &str, b: &str) -> String {
        let (a, b) = if self.lattice.rng.bool() {
            (a, b)
        } else {
            (b, a)
        };
        let distance = self.distance();
        match self.lattice.rng.u8(..8) {
            0 | 1 => format!("ST_Intersects({a}, {b})"),
            2 => format!("ST_DWithin({a}, {b}, {distance})"),
            3 => format!("ST_Distance({a}, {b}) <= {distance}"),
            4 => format!("{distance} > ST_Distance({a}, {b})"),
            5 => format!("NOT ST_Disjoint({a}, {b})"),
            _ if self.on_globe => format!("ST_Covers({a}, {b})"),
            _ => {
                let predicate = Predicate::ALL[self.lattice.rng.usize(..Predicate::ALL.len())];
                format!("{}({a}, {b})", predicate.name())
            }
        }
    }

    fn filter(&mut self, g: &str) -> String {
        let constant = self.constant();
        self.test(g, &constant)
    }

    fn query(&mut self, number: usize, g: &str) -> String {
        let (first, second, constant) = (self.filter(g), self.filter(g), self.constant());
        let filtered = |filter: String| format!("SELECT id FROM t WHERE {filter}");
        let nearest = |order: &str| {
            let limit = 1 + 7 * (number % 5);
            format!(
                "SELECT id FROM t ORDER BY ST_Distance({g}, {constant}) {order}, id LIMIT {limit}"
            )
        };
        match number % QUERIES {
            0 => filtered(format!("({first}) OR ({second})")),
            1 => filtered(format!("(({first}) AND id % 2 = 0) OR ({second})")),
            2 => filtered(format!("({first}) OR id % 50 = 0")),
            3 => filtered(format!("NOT ({first})")),
            4 => filtered(self.test(g, &format!("(SELECT {constant} FROM range(1))"))),
            5 | 6 => nearest("ASC"),
            7 => nearest(["DESC NULLS LAST", "NULLS FIRST"][self.lattice.rng.usize(..2)]),
            8..=11 => {
                let join = ["JOIN", "LEFT JOIN", "RIGHT JOIN", "FULL JOIN"][number % 4];
                let places = format!(
                    "(VALUES (1, {constant}), (2, {})) AS p(name, place)",
                    self.constant()
                );
                format!(
                    "SELECT id, name FROM t {join} {places} ON {}",
                    self.test(g, "place")
                )
            }
            _ => filtered(first),
        }
    }
}

/// `kinds` go to the files in turn, and `g` is the expression that the queries test.
async fn check(seed: u64, kinds: &[Statistics], g: &str, is_stored_on_globe: bool) {
    use Statistics::{Coordinates, NarrowCoordinates, PointEncoding};
    let mut world = World {
        lattice: Lattice::new(seed),
        on_globe: is_stored_on_globe || g.to_lowercase().contains("geog"),
        only_points: matches!(kinds[0], Coordinates | NarrowCoordinates | PointEncoding),
    };
    let folder = TempDir::new().unwrap();
    for (file, &kind) in kinds.iter().cycle().take(FILES).enumerate() {
        let rows = file * FILE_ROWS..(file + 1) * FILE_ROWS;
        let shapes: Vec<_> = rows.clone().map(|row| world.value(row)).collect();
        let path = folder.path().join(format!("{file}.parquet"));
        files::write(&path, &shapes, rows.start as i64, kind, is_stored_on_globe);
    }
    let mut trusting = SpatialOptions::default();
    trusting.trust_file_bbox = true;
    let mut settings = config()
        .with_option_extension(trusting)
        .with_repartition_file_min_size(1)
        .with_target_partitions(2 + seed as usize % 3);
    settings.options_mut().execution.parquet.pushdown_filters = seed.is_multiple_of(4);
    let [on, off]: [SessionContext; 2] =
        [(); 2].map(|()| datafusion_spatial::context_with_config(settings.clone()));
    run(&off, "SET spatial.enable_pruning = false").await;
    for ctx in [&on, &off] {
        let location = folder.path().display();
        run(
            ctx,
            &format!("CREATE EXTERNAL TABLE t STORED AS PARQUET LOCATION '{location}/'"),
        )
        .await;
    }

    let (mut matches, mut skipped) = (0, 0);
    for number in 0..QUERIES {
        let sql = world.query(number, g);
        let expected = sorted_rows(&off, &sql).await;
        assert_eq!(
            sorted_rows(&on, &sql).await,
            expected,
            "seed {seed}, {kinds:?}: {sql}"
        );
        matches += usize::from(!expected.is_empty());
        if skipped == 0 {
            skipped = skipped_in_all(&on, &sql).await;
        }
    }
    assert!(
        matches >= 6 && skipped > 0,
        "seed {seed}, {kinds:?}: {matches} {skipped}"
    );
}

#[tokio::test]
async fn coverings() {
    check(1, &[Statistics::Covering], "g", false).await;
    check(2, &[Statistics::FloatCovering], "g", false).await;
}

#[tokio::test]
async fn native_statistics_and_file_boxes() {
    check(3, &[Statistics::Native], "g", false).await;
    check(4, &[Statistics::FileBox], "g", false).await;
}

#[tokio::test]
async fn files_whose_statistics_differ() {
    let kinds = [
        Statistics::PatchyCovering,
        Statistics::None,
        Statistics::FloatCovering,
    ];
    check(5, &kinds, "g", false).await;
}

#[tokio::test]
async fn coordinates() {
    check(6, &[Statistics::Coordinates], "ST_Point(lon, lat)", false).await;
    check(
        7,
        &[Statistics::NarrowCoordinates],
        "ST_GeogPoint(lon, lat)",
        false,
    )
    .await;
    check(8, &[Statistics::PointEncoding], "g", false).await;
}

#[tokio::test]
async fn geography_across_the_antimeridian() {
    check(9, &[Statistics::Native], "g", true).await;
    check(
        12,
        &[
            Statistics::FileBox,
            Statistics::FloatCovering,
            Statistics::Covering,
        ],
        "g",
        true,
    )
    .await;
}

#[tokio::test]
async fn geometry_cast_to_geography() {
    check(
        11,
        &[Statistics::Covering, Statistics::Native],
        "g::geography",
        false,
    )
    .await;
}
