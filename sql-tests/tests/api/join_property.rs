//! The spatial join against the nested loop, on data made to sit on every kind of border.

use std::sync::Arc;

use datafusion::arrow::array::{ArrayRef, BinaryArray, Float64Array, Int64Array, RecordBatch};
use datafusion::datasource::MemTable;
use datafusion::prelude::SessionContext;
use datafusion_spatial_geometry::testing::Lattice;
use datafusion_spatial_geometry::{Dims, Geometry, GeometryType, Predicate};
use datafusion_spatial_sql_tests::{config, physical_plan, run, sorted_rows};
use fastrand::Rng;

use crate::join::{analyze, metric};

/// Three partitions of short batches, with an `id` column added.
pub fn register(
    ctx: &SessionContext,
    name: &str,
    mut columns: Vec<(&str, ArrayRef)>,
    batch_rows: usize,
) {
    let len = columns[0].1.len();
    columns.push(("id", Arc::new(Int64Array::from_iter_values(0..len as i64))));
    let table = RecordBatch::try_from_iter(columns).unwrap();
    let mut partitions = vec![Vec::new(); 3];
    for (number, start) in (0..len).step_by(batch_rows).enumerate() {
        partitions[number % 3].push(table.slice(start, batch_rows.min(len - start)));
    }
    let table = MemTable::try_new(table.schema(), partitions).unwrap();
    ctx.register_table(name, Arc::new(table)).unwrap();
}

/// Mostly polygons, which overlap and have holes; also other types, empties and NULLs.
fn shapes(lattice: &mut Lattice, count: usize) -> Vec<Option<Vec<u8>>> {
    let shape = |_| {
        let shape = match lattice.rng.u8(..10) {
            0 => return None,
            1..=4 => lattice.shape_of(GeometryType::Polygon),
            _ => lattice.shape(),
        };
        Some(Geometry::new(Dims::XY, shape).to_wkb())
    };
    (0..count).map(shape).collect()
}

/// Vertices are whole numbers, so halves and quarters often lie on edges. Cells over 0..6 have
/// their borders 2^-46 below multiples of a power of two.
fn ordinate(rng: &mut Rng) -> Option<f64> {
    let steps = f64::from(1 << [0, 0, 1, 2, 6][rng.usize(..5)]);
    let round = (rng.f64() * 6.0 * steps).round() / steps;
    let border = round - 1.0 / (1u64 << 46) as f64;
    Some(match rng.u8(..60) {
        0 => return None,
        1 => f64::NAN,
        2 => f64::INFINITY,
        3..=8 => rng.f64() * 8.0 - 1.0,
        9..=12 => border,
        13..=14 => border.next_down(),
        15..=16 => round.next_up(),
        _ => round,
    })
}

/// The tables `zones(g)`, `shapes(g)`, `coordinates(x, y)` and `points(g)`.
async fn session(seed: u64, partitions: usize, batch_size: usize) -> SessionContext {
    let ctx = datafusion_spatial::context_with_config(config().with_target_partitions(partitions));
    let mut lattice = Lattice::new(seed);
    let zones = shapes(&mut lattice, 12);
    let others = [shapes(&mut lattice, 40), zones.clone()].concat();
    for (name, values) in [("zones", zones), ("shapes", others)] {
        let wkb = format!("{name}_wkb");
        register(
            &ctx,
            &wkb,
            vec![("b", Arc::new(BinaryArray::from_iter(values)))],
            170,
        );
        datafusion_spatial_sql_tests::create_in_partitions(
            &ctx,
            &format!("CREATE TABLE {name} AS SELECT id, ST_GeomFromWKB(b) AS g FROM {wkb}"),
        )
        .await;
    }
    let mut axis = || -> ArrayRef {
        Arc::new(Float64Array::from_iter(
            (0..700).map(|_| ordinate(&mut lattice.rng)),
        ))
    };
    register(&ctx, "coordinates", vec![("x", axis()), ("y", axis())], 170);
    run(
        &ctx,
        "CREATE TABLE points AS SELECT id, ST_Point(x, y) AS g FROM coordinates",
    )
    .await;
    run(
        &ctx,
        &format!("SET datafusion.execution.batch_size = {batch_size}"),
    )
    .await;
    ctx
}

/// Returns the number of rows.
async fn assert_same_as_nested_loop(ctx: &SessionContext, sql: &str) -> usize {
    assert!(
        physical_plan(ctx, sql).await.contains("SpatialJoinExec"),
        "{sql}"
    );
    let found = sorted_rows(ctx, sql).await;
    run(ctx, "SET spatial.enable_join = false").await;
    assert!(
        !physical_plan(ctx, sql).await.contains("SpatialJoinExec"),
        "{sql}"
    );
    let expected = sorted_rows(ctx, sql).await;
    run(ctx, "SET spatial.enable_join = true").await;
    assert_eq!(found, expected, "{sql}");
    found.len()
}

/// Every predicate in both argument orders; the table order alternates.
async fn check_every_predicate(seed: u64, table: &str, operand: &str) {
    let indexable = Predicate::ALL
        .into_iter()
        .filter(|&predicate| predicate != Predicate::Disjoint);
    let calls = indexable.map(|predicate| (predicate.name(), ""));
    let calls = calls.chain([("ST_DWithin", ", 0"), ("ST_DWithin", ", 0.75")]);
    let mut matches = 0;
    for (case, (name, rest)) in (0..).zip(calls) {
        let ctx = session(seed + case, [4, 1][case as usize % 2], 8192).await;
        for (order, arguments) in (0..).zip([format!("z.g, {operand}"), format!("{operand}, z.g")])
        {
            let from = match (seed + case + order) % 2 {
                0 => format!("zones z JOIN {table} p ON"),
                _ => format!("{table} p, zones z WHERE"),
            };
            let sql = format!("SELECT z.id, p.id FROM {from} {name}({arguments}{rest})");
            matches += assert_same_as_nested_loop(&ctx, &sql).await;
        }
    }
    assert!(matches > 1000, "{matches}");
}

#[tokio::test]
async fn coordinate_columns() {
    check_every_predicate(100, "coordinates", "ST_Point(p.x, p.y)").await;
}

#[tokio::test]
async fn stored_points() {
    check_every_predicate(201, "points", "p.g").await;
}

#[tokio::test]
async fn shapes_of_every_type() {
    check_every_predicate(300, "shapes", "p.g").await;
}

#[tokio::test]
async fn points_and_shapes_in_one_column_with_a_residual_filter() {
    for batch_size in [1, 7, 8192] {
        let ctx = session(400, 3, batch_size).await;
        let sql = "SELECT p.id, ST_AsText(z.g), p.id - z.id
            FROM (SELECT * FROM points WHERE id < 400 UNION ALL SELECT * FROM shapes) p
            JOIN zones z ON (p.id + z.id) % 3 > 0 AND ST_Intersects(p.g, z.g)
                AND NOT ST_Equals(p.g, z.g)";
        assert!(assert_same_as_nested_loop(&ctx, sql).await > 100);
    }
}

#[tokio::test]
async fn the_grid_spares_tests_in_a_long_run_of_points() {
    let ctx = session(500, 4, 8192).await;
    let from = "FROM zones z JOIN (SELECT x, y, id FROM coordinates, range(20)) p
        ON ST_Contains(z.g, ST_Point(p.x, p.y))";
    let sql = format!("SELECT z.id, count(*), sum(p.id) {from} GROUP BY z.id");
    assert!(assert_same_as_nested_loop(&ctx, &sql).await > 3);
    let report = analyze(&ctx, &sql).await;
    assert!(
        metric(&report, "exact_tests") < 0.8 * metric(&report, "candidates"),
        "{report}"
    );
}
