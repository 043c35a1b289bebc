//! Scans read no more than they must, and lose no row.

mod file_box;
mod files;
mod property;
mod shares;

use datafusion::prelude::SessionContext;
use datafusion_spatial_geometry::{Coord, Geometry, Shape};
use datafusion_spatial_sql_tests::{config, physical_plan, rows, run, sorted_rows};
use tempfile::TempDir;

use files::{GROUP_ROWS, Statistics};

const METRICS: [&str; 4] = ["files", "row_groups", "pages", "rows"];

/// For each of [`METRICS`], how many there were and how many were read, over all scans.
async fn counts(ctx: &SessionContext, sql: &str) -> [(usize, usize); 4] {
    let report = rows(ctx, &format!("EXPLAIN ANALYZE {sql}"))
        .await
        .concat()
        .concat();
    METRICS.map(|name| {
        let key = format!("spatial_{name}=");
        report
            .split(&key)
            .skip(1)
            .fold((0, 0), |(total, read), text| {
                // As in "8 total → 1 matched".
                let words: Vec<_> = text.split(' ').take(4).collect();
                let number = |word: usize| words[word].parse::<usize>().expect(&report);
                (total + number(0), read + number(3))
            })
    })
}

async fn skipped_in_all(ctx: &SessionContext, sql: &str) -> usize {
    counts(ctx, sql)
        .await
        .iter()
        .map(|(total, read)| total - read)
        .sum()
}

struct Tables {
    ctx: SessionContext,
    folder: TempDir,
}

impl Tables {
    /// One partition, so that the counts do not depend on timing.
    fn new() -> Self {
        Self {
            ctx: datafusion_spatial::context_with_config(config().with_target_partitions(1)),
            folder: TempDir::new().unwrap(),
        }
    }

    /// A table with files of four row groups.
    async fn add(
        &self,
        name: &str,
        shapes: &[Option<Shape>],
        statistics: Statistics,
        on_globe: bool,
    ) {
        let folder = self.folder.path().join(name);
        for (file, own) in shapes.chunks(4 * GROUP_ROWS).enumerate() {
            let first_id = (file * 4 * GROUP_ROWS) as i64;
            files::write(
                &folder.join(format!("{file}.parquet")),
                own,
                first_id,
                statistics,
                on_globe,
            );
        }
        let location = folder.display();
        run(
            &self.ctx,
            &format!("CREATE EXTERNAL TABLE {name} STORED AS PARQUET LOCATION '{location}/'"),
        )
        .await;
    }

    async fn ids(&self, sql: &str) -> Vec<i64> {
        let rows = rows(&self.ctx, sql).await;
        let mut ids: Vec<_> = rows.iter().map(|row| row[0].parse().unwrap()).collect();
        ids.sort_unstable();
        ids
    }
}

/// Points half a unit apart along the x axis, for three files.
fn points() -> Vec<Option<Shape>> {
    (0..192)
        .map(|id| Some(Shape::Point(Some(Coord::new(f64::from(id) / 2.0, 0.0)))))
        .collect()
}

fn shapes(texts: &[&str]) -> Vec<Option<Shape>> {
    texts
        .iter()
        .map(|text| Some(text.parse::<Geometry>().unwrap().shape))
        .collect()
}

#[tokio::test]
async fn each_kind_of_statistics_skips_what_it_can() {
    for (statistics, g, expected) in [
        (Statistics::None, "g", [(3, 3), (12, 12), (0, 0)]),
        (Statistics::FileBox, "g", [(3, 3), (12, 12), (0, 0)]),
        (Statistics::Native, "g", [(3, 1), (4, 1), (0, 0)]),
        (Statistics::FloatCovering, "g", [(3, 1), (4, 1), (4, 1)]),
        (Statistics::PointEncoding, "g", [(3, 1), (4, 1), (4, 1)]),
        (
            Statistics::Coordinates,
            "ST_Point(lon, lat)",
            [(3, 1), (4, 1), (4, 1)],
        ),
        (
            Statistics::NarrowCoordinates,
            "ST_Point(lon, lat, 4326)",
            [(3, 1), (4, 1), (4, 1)],
        ),
    ] {
        let tables = Tables::new();
        tables.add("t", &points(), statistics, false).await;
        let sql = format!("SELECT id FROM t WHERE ST_Intersects({g}, 'LINESTRING(50.5 0,51 0)')");
        assert_eq!(tables.ids(&sql).await, [101, 102], "{statistics:?}");
        assert_eq!(
            counts(&tables.ctx, &sql).await[..3],
            expected,
            "{statistics:?}"
        );
        let plan = physical_plan(&tables.ctx, &sql).await;
        assert_eq!(plan.matches(".parquet").count(), expected[0].1, "{plan}");

        run(&tables.ctx, "SET spatial.enable_pruning = false").await;
        assert_eq!(counts(&tables.ctx, &sql).await, [(0, 0); 4]);
    }
}

#[tokio::test]
async fn every_form_of_a_constant_and_of_a_test_prunes() {
    let tables = Tables::new();
    tables
        .add("t", &points(), Statistics::FloatCovering, false)
        .await;
    for filter in [
        "ST_Equals('POINT(50.5 0)', g)",
        "ST_OrderingEquals(g, 'POINT(50.5 0)')",
        "ST_WithinProperly(g, 'LINESTRING(50.4 0,50.6 0)')",
        "g && 'LINESTRING(50.1 -9,50.6 1)'",
        "g <-> 'POINT(50.5 0)' < 0.1",
        "ST_Relate(g, 'POINT(50.5 0)', 'T********')",
        "ST_Intersects(g, 'POINT(50.5 0)') IS TRUE",
        "ST_Intersects(g, (SELECT ST_Point(max(value) + 0.5, 0) FROM range(51)))",
        "ST_DWithin(g, 'POINT(50.5 0)', (SELECT max(value) / 10.0 FROM range(2)))",
        "ST_Distance(g, 'POINT(50.5 0.1)') BETWEEN 0.01 AND 0.2",
        "ST_DistanceSphere(g, 'POINT(50.5 0)') < 100",
        "ST_DWithin(g::geography, 'POINT(50.5 0)'::geography, 100)",
        "ST_Intersects(ST_SetSRID(g, 2263), ST_Point(50.5, 0, 2263))",
        "ST_Intersects(g, 'POINT(50.5 0)') OR ST_Within(g, 'POLYGON((0 1,1 1,1 2,0 1))')",
    ] {
        let sql = format!("SELECT id FROM t WHERE {filter}");
        assert_eq!(tables.ids(&sql).await, [101], "{sql}");
        assert_eq!(counts(&tables.ctx, &sql).await[2], (4, 1), "{sql}");
    }
    run(
        &tables.ctx,
        "PREPARE near(GEOMETRY, DOUBLE) AS SELECT id FROM t WHERE ST_DWithin(g, $1, $2)",
    )
    .await;
    let sql = "EXECUTE near('POINT(50.5 0)', 0.1)";
    assert_eq!(tables.ids(sql).await, [101]);
    assert_eq!(
        physical_plan(&tables.ctx, sql)
            .await
            .matches(".parquet")
            .count(),
        1
    );
}

#[tokio::test]
async fn a_cheap_covering_is_tested_before_the_shapes_are_read() {
    let line = |id: i32| {
        let x = f64::from(id * 37 % 64);
        Some(Shape::LineString(
            (0..20).map(|y| Coord::new(x, y.into())).collect(),
        ))
    };
    let tables = Tables::new();
    tables
        .add(
            "t",
            &Vec::from_iter((0..64).map(line)),
            Statistics::PatchyCovering,
            false,
        )
        .await;
    let sql =
        "SELECT id FROM t WHERE ST_Intersects(g, 'POINT(37 3)') OR ST_Touches(g, 'POINT(57 0)')";
    // Rows 5 and 42 have no box.
    assert_eq!(tables.ids(sql).await, [1, 5]);
    let (tested, read) = counts(&tables.ctx, sql).await[3];
    assert!(tested > 40 && read == 3, "{tested} {read}");
}

#[tokio::test]
async fn the_nearest_rows_are_read_first_and_the_rest_not_at_all() {
    let tables = Tables::new();
    tables
        .add("t", &points(), Statistics::FloatCovering, false)
        .await;
    for sql in [
        "SELECT id FROM t ORDER BY ST_Distance(g, 'POINT(50.7 1)') LIMIT 2",
        "SELECT id, ST_Distance('POINT(50.7 1)'::geography, g::geography) AS d FROM t ORDER BY d, id LIMIT 2",
    ] {
        assert_eq!(tables.ids(sql).await, [101, 102]);
        let [files, groups, pages, _] = counts(&tables.ctx, sql).await;
        assert_eq!((files, groups), ((3, 1), (12, 1)), "{sql}");
        assert!(pages.1 <= 3, "{sql}: {pages:?}");
    }
}

#[tokio::test]
async fn a_join_prunes_its_probe_side_unless_unmatched_rows_count() {
    let tables = Tables::new();
    tables
        .add("t", &points(), Statistics::FloatCovering, false)
        .await;
    let zones = shapes(&[
        "POLYGON((2.4 -1,2.6 -1,2.5 1,2.4 -1))",
        "POLYGON((90.4 -1,90.6 -1,90.5 1,90.4 -1))",
    ]);
    tables.add("z", &zones, Statistics::None, false).await;
    let exists = "EXISTS (SELECT 1 FROM z WHERE ST_Contains(z.g, t.g))";
    for (sql, rows, pages) in [
        ("t JOIN z ON ST_Contains(z.g, t.g)".to_owned(), 2, 2),
        (
            "t RIGHT JOIN z ON ST_DWithin(z.g, t.g, 0.1)".to_owned(),
            2,
            2,
        ),
        (
            "t JOIN z ON ST_Contains(z.g, t.g) JOIN z AS y ON ST_Contains(y.g, t.g) WHERE y.id = 1"
                .to_owned(),
            1,
            1,
        ),
        (format!("t WHERE {exists}"), 2, 2),
        (format!("t WHERE NOT {exists}"), 190, 0),
        (format!("t WHERE {exists} OR t.id = 100"), 3, 0),
        ("t LEFT JOIN z ON ST_Contains(z.g, t.g)".to_owned(), 192, 0),
    ] {
        let sql = format!("SELECT t.id FROM {sql}");
        assert_eq!(tables.ids(&sql).await.len(), rows, "{sql}");
        assert_eq!(counts(&tables.ctx, &sql).await[2].1, pages, "{sql}");
    }
}

#[tokio::test]
async fn a_hint_reaches_only_the_scan_that_it_is_about() {
    let tables = Tables::new();
    tables
        .add("t", &points(), Statistics::Covering, false)
        .await;
    let mirrored = "t AS a JOIN t AS b ON a.id = 191 - b.id";
    for (sql, expected) in [
        (format!("SELECT a.id, a.g, b.g FROM {mirrored} ORDER BY ST_Distance(b.g, 'POINT(90 0)') LIMIT 1"), &[11][..]),
        (format!("SELECT b.id, b.g, a.g FROM {mirrored} ORDER BY ST_Distance(a.g, 'POINT(90 0)') LIMIT 1"), &[11]),
        ("SELECT id FROM (SELECT * FROM t ORDER BY id LIMIT 5) WHERE ST_Intersects(g, 'POINT(90 0)')".to_owned(), &[]),
        (
            "SELECT n FROM (SELECT g, row_number() OVER (ORDER BY id) AS n FROM t) \
             WHERE ST_Intersects(g, 'POINT(90 0)')".to_owned(),
            &[181],
        ),
        ("SELECT id FROM t WHERE ST_Intersects(ST_Point(ST_X(g) + 80, 0), 'POINT(90 0)')".to_owned(), &[20]),
    ] {
        assert_eq!(tables.ids(&sql).await, expected, "{sql}");
    }
}

#[tokio::test]
async fn boxes_of_vertices_lose_no_arc_and_wrapped_boxes_no_row() {
    let arc = shapes(&["LINESTRING(-60 60,60 60)"]);
    let across = shapes(&[
        "LINESTRING(170 0,-170 0)",
        "POINT(171 0)",
        "POINT(-171 0)",
        "POINT(-175 0)",
    ]);
    for statistics in [
        Statistics::FileBox,
        Statistics::Covering,
        Statistics::Native,
    ] {
        let tables = Tables::new();
        run(&tables.ctx, "SET spatial.trust_file_bbox = true").await;
        tables.add("arc", &arc, statistics, true).await;
        tables.add("across", &across, statistics, true).await;
        let near = |table, point| {
            format!("SELECT id FROM {table} WHERE ST_DWithin(g, '{point}'::geography, 20000)")
        };
        assert_eq!(
            tables.ids(&near("arc", "POINT(0 73.9)")).await,
            [0],
            "{statistics:?}"
        );
        assert_eq!(
            tables.ids(&near("across", "POINT(179 0)")).await,
            [0],
            "{statistics:?}"
        );
    }
}

#[tokio::test]
async fn empty_values_equal_each_other() {
    let tables = Tables::new();
    tables
        .add(
            "t",
            &shapes(&["POINT(1 1)", "POINT EMPTY"]),
            Statistics::Covering,
            false,
        )
        .await;
    let sql = "SELECT id FROM t WHERE ST_Equals(g, 'LINESTRING EMPTY')";
    assert_eq!(tables.ids(sql).await, [1]);
    let sql = "SELECT a.id, b.id FROM t AS a JOIN t AS b ON ST_Equals(a.g, b.g) WHERE a.id = 1";
    assert_eq!(sorted_rows(&tables.ctx, sql).await, [["1", "1"]]);
}
