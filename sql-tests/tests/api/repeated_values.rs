//! A large value that rows repeat is worked on once, and each row still gets its own answer.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use datafusion::prelude::SessionContext;
use datafusion_spatial::function::GeoFunction;
use datafusion_spatial_sql_tests::{context, rows, run, sorted_rows};
use geo::{Area, ConvexHull, Geometry};

/// `t` has 600 rows in no order, each with one of a dozen shapes. The large ones differ from each
/// other in one vertex only, so some have the same fingerprint.
async fn with_repeats() -> SessionContext {
    let ctx = context();
    for sql in [
        "SET datafusion.execution.target_partitions = 1",
        "CREATE TABLE shapes AS SELECT id, g, arrow_cast(ST_AsText(g), 'Utf8') AS wkt FROM (
           SELECT id, CASE id WHEN 0 THEN NULL WHEN 1 THEN ST_Expand(ST_Point(0, 0), 1) ELSE ST_MakePolygon(
             ST_SetPoint(ST_ExteriorRing(ST_Buffer(ST_Point(0, 0), 1, 10)), 3 * id, ST_Point(0, 0.01 * id))) END AS g
           FROM range(12) r(id))",
        "CREATE VIEW t AS SELECT n, id, g, wkt, ST_Point(n % 13 / 6.0 - 1, n % 17 / 8.0 - 1) AS p
         FROM shapes JOIN range(600) r(n) ON id = (n * n + n / 7) % 12",
    ] {
        run(&ctx, sql).await;
    }
    ctx
}

#[tokio::test]
async fn kept_values_give_what_each_row_would_get_alone() {
    let ctx = with_repeats().await;
    let sql = "SELECT n, ST_Distance(g, p), ST_Contains(g, p), ST_Distance(g::geography, p::geography) AS m,
                 ST_HausdorffDistance(g, p), ST_Area(g::geography), ST_Centroid(wkt::geometry(4326)),
                 ST_X(ST_Centroid(ST_Translate(g, n % 2, 0))), ST_AsText(ST_GeomFromText(wkt), n % 2),
                 cardinality(ST_DumpPoints(g)), ST_Distance(g, (SELECT ST_Point(max(id), 0) FROM shapes))
               FROM t";
    run(&ctx, "SET datafusion.execution.batch_size = 1").await;
    let alone = sorted_rows(&ctx, sql).await;
    assert_eq!(alone.len(), 600);
    run(&ctx, "SET datafusion.execution.batch_size = 40").await;
    assert_eq!(sorted_rows(&ctx, sql).await, alone);
    // An eighth of this holds only a part of what the calls would keep.
    run(&ctx, "SET datafusion.runtime.memory_limit = '800K'").await;
    assert_eq!(sorted_rows(&ctx, sql).await, alone);
}

#[tokio::test]
async fn a_result_is_computed_once_for_all_batches() {
    let (ctx, calls) = (with_repeats().await, Arc::new(AtomicUsize::new(0)));
    let counter = Arc::clone(&calls);
    let hull_area = move |shape: &Geometry, factor: f64| {
        counter.fetch_add(1, Relaxed);
        shape.convex_hull().unsigned_area() * factor
    };
    ctx.register_udf(GeoFunction::new("hull_area", "shape, factor", hull_area).build());
    run(&ctx, "SET datafusion.execution.batch_size = 20").await;
    // The shapes are scaled apart, so that each has a fingerprint of its own.
    let sql = "SELECT count(hull_area(ST_Scale(wkt::geometry(0), id, id), 2)) FROM t WHERE id IN (4, 5, 6)";
    let count: usize = rows(&ctx, sql).await[0][0].parse().unwrap();
    assert!(count > 100, "{count}");
    assert!(calls.load(Relaxed) <= 6, "{calls:?}");
}

#[tokio::test]
async fn a_kept_result_does_not_outlive_its_constants() {
    let ctx = with_repeats().await;
    let view = "CREATE VIEW moved AS SELECT ST_Translate(g, (SELECT max(dx) FROM steps), 0) AS g FROM t WHERE id > 1";
    run(&ctx, "CREATE TABLE steps AS SELECT 10.0 AS dx").await;
    run(&ctx, view).await;
    let sql = "SELECT max(ST_XMax(g)) FROM moved";
    assert_eq!(rows(&ctx, sql).await, [["11"]]);
    run(&ctx, "INSERT INTO steps VALUES (20.0)").await;
    assert_eq!(rows(&ctx, sql).await, [["21"]]);
}
