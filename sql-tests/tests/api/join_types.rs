//! Every join type, condition and mode against the nested loop.

use std::collections::BTreeSet;
use std::sync::Arc;

use datafusion::arrow::array::{BinaryArray, Float64Array, Int64Array};
use datafusion::arrow::util::pretty::pretty_format_batches;
use datafusion::physical_plan::{collect, displayable};
use datafusion::prelude::SessionContext;
use datafusion_spatial_geometry::testing::Lattice;
use datafusion_spatial_geometry::{Dims, Geometry, GeometryType, Shape};
use datafusion_spatial_sql_tests::{run, sorted_rows};

use crate::join::limited_to;
use crate::join_property::register;

/// Between them these have all ten join types, whichever table is indexed.
fn queries(condition: &str) -> Vec<String> {
    let joins = ["INNER", "LEFT", "RIGHT", "FULL"];
    let join = |kind| format!("SELECT a.id, b.id, b.k FROM a {kind} JOIN b ON {condition}");
    let mut queries = joins.map(join).to_vec();
    for (outer, inner) in [("a", "b"), ("b", "a")] {
        for test in ["EXISTS", "NOT EXISTS", "id % 5 = 0 OR EXISTS"] {
            let subquery = format!("SELECT 1 FROM {inner} WHERE {condition}");
            queries.push(format!("SELECT id FROM {outer} WHERE {test} ({subquery})"));
        }
    }
    queries
}

#[derive(Clone, Copy)]
enum Place {
    Plane,
    Antimeridian,
    Pole,
}

/// A table with shapes `g`, coordinates `x` and `y`, a radius `r` and a key `k`, all with NULLs.
async fn create_table(
    ctx: &SessionContext,
    name: &str,
    lattice: &mut Lattice,
    len: usize,
    place: Place,
) {
    let moved = |x: f64, y: f64| match place {
        Place::Plane => (x, y),
        Place::Antimeridian => (if x > 3.0 { x - 183.0 } else { x + 177.0 }, y + 60.0),
        Place::Pole => (x * 59.0 - 180.0, y + 84.0),
    };
    let mut shapes: Vec<Option<Vec<u8>>> = Vec::new();
    for row in 0..len {
        let mut shape = match lattice.rng.u8(..10) {
            // A run of NULLs fills whole batches.
            _ if (3..10).contains(&row) => None,
            0 if row > 0 => {
                shapes.push(shapes[row - 1].clone());
                continue;
            }
            1 => Some(Shape::Point(None)),
            2..=4 => Some(lattice.shape_of(GeometryType::Point)),
            5..=6 => Some(lattice.shape_of(GeometryType::Polygon)),
            _ => Some(lattice.shape()),
        };
        if let Some(shape) = &mut shape {
            shape.for_each_coord_mut(&mut |coord| (coord.x, coord.y) = moved(coord.x, coord.y));
        }
        shapes.push(shape.map(|shape| Geometry::new(Dims::XY, shape).to_wkb()));
    }
    let mut numbers = |below: u8| -> Vec<_> {
        let number = |_| (lattice.rng.u8(..10) > 0).then(|| lattice.rng.u8(..below));
        (0..len).map(number).collect()
    };
    let mut halves = |below, map: &dyn Fn(f64) -> f64| {
        let halves = numbers(below)
            .into_iter()
            .map(|n| Some(map(f64::from(n?) / 2.0)));
        Arc::new(halves.collect::<Float64Array>())
    };
    let (x, y) = (
        halves(13, &|x| moved(x, 0.0).0),
        halves(13, &|y| moved(0.0, y).1),
    );
    let r = halves(4, &|r| r);
    let k = Int64Array::from_iter(numbers(3).into_iter().map(|n| n.map(i64::from)));
    let wkb = Arc::new(BinaryArray::from_iter(shapes));
    let columns = vec![
        ("wkb", wkb as _),
        ("x", x as _),
        ("y", y as _),
        ("r", r as _),
        ("k", Arc::new(k) as _),
    ];
    register(ctx, &format!("{name}_raw"), columns, 6);
    let g = match place {
        Place::Plane => "ST_GeomFromWKB(wkb)",
        _ => "ST_GeomFromWKB(wkb, 4326)::geography",
    };
    datafusion_spatial_sql_tests::create_in_partitions(
        ctx,
        &format!("CREATE TABLE {name} AS SELECT id, x, y, r, k, {g} AS g FROM {name}_raw"),
    )
    .await;
}

/// The plan, and the sorted lines of the result.
async fn answer(ctx: &SessionContext, sql: &str) -> (String, Vec<String>) {
    let frame = ctx.sql(sql).await.expect(sql);
    let plan = frame.create_physical_plan().await.expect(sql);
    let text = displayable(plan.as_ref()).indent(true).to_string();
    let mut batches = collect(plan, ctx.task_ctx()).await.expect(sql);
    batches.retain(|batch| batch.num_rows() > 0);
    let table = pretty_format_batches(&batches).unwrap().to_string();
    let mut lines: Vec<_> = table.lines().map(String::from).collect();
    lines.sort_unstable();
    (text, lines)
}

/// Gives the join types that were planned.
async fn check(seed: u64, place: Place, sizes: [usize; 2], condition: &str) -> BTreeSet<String> {
    // With a limit on the pool, partitions go to disk.
    let limit = seed.is_multiple_of(3).then_some(1 << 30);
    let (ctx, _) = limited_to(limit, [4, 1][seed as usize % 2]);
    let mut lattice = Lattice::new(seed);
    create_table(&ctx, "a", &mut lattice, sizes[0], place).await;
    create_table(&ctx, "b", &mut lattice, sizes[1], place).await;
    let queries = queries(condition);

    run(&ctx, "SET spatial.enable_join = false").await;
    let mut expected = Vec::new();
    for sql in &queries {
        expected.push(answer(&ctx, sql).await.1);
    }
    let has_matches = expected[0].len() > 4;
    assert!(
        has_matches || sizes.iter().any(|&size| size < 10),
        "{condition}"
    );

    run(&ctx, "SET spatial.enable_join = true").await;
    let batch_size = [8192, 7, 8192, 8192, 1][seed as usize % 5];
    run(
        &ctx,
        &format!("SET datafusion.execution.batch_size = {batch_size}"),
    )
    .await;
    let mut join_types = BTreeSet::new();
    for mode in ["broadcast", "partitioned"] {
        run(&ctx, &format!("SET spatial.join_mode = '{mode}'")).await;
        for (sql, expected) in queries.iter().zip(&expected) {
            let (plan, found) = answer(&ctx, sql).await;
            let (_, details) = plan.split_once("SpatialJoinExec: join_type=").expect(&plan);
            join_types.insert(details.split(',').next().unwrap().to_owned());
            assert_eq!(&found, expected, "seed {seed}: {sql}\n{plan}");
        }
    }
    join_types
}

async fn check_all(first_seed: u64, places: &[Place], conditions: &[&str]) {
    let mut join_types = BTreeSet::new();
    for (seed, condition) in (first_seed..).zip(conditions) {
        let place = places[seed as usize % places.len()];
        let sizes = [[22, 30], [30, 22]][seed as usize / 2 % 2];
        join_types.extend(check(seed, place, sizes, condition).await);
    }
    assert_eq!(join_types.len(), 10, "{join_types:?}");
}

#[tokio::test]
async fn planar_predicates() {
    let conditions = [
        "ST_Intersects(a.g, ST_Point(b.x, b.y))",
        "ST_Within(a.g, b.g) AND a.id < b.id + 9",
        "ST_Touches(a.g, b.g) AND (a.id + b.id) % 3 > 0",
        "ST_Equals(a.g, b.g)",
        "NOT ST_Disjoint(b.g, a.g)",
        "ST_Relate(b.g, a.g, 'T*F******')",
        "ST_Overlaps(a.g, b.g) IS TRUE",
        "ST_Relate(a.g, b.g) = '212101212'",
        "a.g && b.g",
    ];
    check_all(0, &[Place::Plane], &conditions).await;
}

#[tokio::test]
async fn planar_distances() {
    let conditions = [
        "ST_DWithin(a.g, b.g, 0.5)",
        "ST_DWithin(a.g, ST_Point(b.x, b.y), a.r)",
        "ST_Distance(a.g, b.g) < 1",
        "b.r - 0.5 >= ST_Distance(a.g, ST_Point(b.x, b.y))",
        "ST_Distance(a.g, b.g) BETWEEN 0.5 AND 1",
        "ST_DWithin(ST_Point(a.x, a.y), ST_Point(b.x, b.y), 'inf'::double)",
        "ST_Distance(a.g, b.g) / 10 <= a.r / 10",
        "3 * ST_Distance(a.g, b.g) <= (b.r * 3)::decimal(3, 1)",
    ];
    check_all(10, &[Place::Plane], &conditions).await;
}

#[tokio::test]
async fn alternatives_and_keys() {
    let conditions = [
        "(ST_Contains(a.g, b.g) OR ST_DWithin(ST_Point(b.x, b.y), a.g, b.r))",
        "((ST_Intersects(a.g, b.g) AND a.k < b.k) OR ST_Equals(a.g, b.g))",
        "a.k = b.k AND ST_Intersects(a.g, b.g)",
        "(a.k IS NOT DISTINCT FROM b.k) AND ST_DWithin(a.g, ST_Point(b.x, b.y), 1)",
    ];
    check_all(20, &[Place::Plane], &conditions).await;
}

#[tokio::test]
async fn on_the_globe() {
    let conditions = [
        "ST_Intersects(a.g, b.g)",
        "ST_Covers(b.g, a.g)",
        "ST_DWithin(a.g, b.g, 120000)",
        "ST_DWithin(a.g, b.g, b.r * 100000, false)",
        "ST_Distance(a.g, ST_GeogPoint(b.x, b.y)) < 60000",
        "ST_DistanceSphere(a.g::geometry, ST_Point(b.x, b.y)) <= 111195.08",
        "ST_DistanceSpheroid(a.g::geometry, b.g::geometry) < a.r * 100000",
        "a.g && b.g",
        "ST_BoxesIntersect(a.g, ST_GeogPoint(b.x, b.y))",
    ];
    check_all(30, &[Place::Antimeridian, Place::Pole], &conditions).await;
}

#[tokio::test]
async fn sides_with_no_rows_or_no_shapes() {
    check(40, Place::Plane, [0, 12], "ST_Contains(a.g, b.g)").await;
    check(41, Place::Plane, [12, 0], "ST_Contains(a.g, b.g)").await;
    check(
        42,
        Place::Plane,
        [5, 9],
        "ST_Contains(CASE WHEN a.id < 0 THEN a.g END, b.g)",
    )
    .await;
}

#[tokio::test]
async fn groups_by_indexed_row_agree_with_hashed_ones() {
    let aggregates =
        "count(*), sum(b.x), min(a.id), max(b.id) FILTER (WHERE b.k > a.k), ST_Extent(b.g)";
    let condition = "ST_DWithin(a.g, ST_Point(b.x, b.y), 1)";
    for seed in 60..66 {
        let (ctx, _) = limited_to(Some(1 << 30), [3, 1][seed as usize % 2]);
        let mut lattice = Lattice::new(seed);
        create_table(&ctx, "a", &mut lattice, 25, Place::Plane).await;
        create_table(&ctx, "b", &mut lattice, 60, Place::Plane).await;
        let (keys, mode, batch_size) = [
            ("a.id", "broadcast", 7),
            ("a.k, a.r", "partitioned", 7),
            ("'zone ' || a.k, a.g", "broadcast", 8192),
        ][seed as usize % 3];
        run(&ctx, &format!("SET spatial.join_mode = '{mode}'")).await;
        let setting = format!("SET datafusion.execution.batch_size = {batch_size}");
        run(&ctx, &setting).await;
        for kind in ["INNER", "LEFT", "RIGHT", "FULL"] {
            let sql = format!(
                "SELECT {keys}, {aggregates} FROM a {kind} JOIN b ON {condition} GROUP BY {keys}"
            );
            run(&ctx, "SET spatial.enable_join = false").await;
            let (_, expected) = answer(&ctx, &sql).await;
            run(&ctx, "SET spatial.enable_join = true").await;
            let (plan, found) = answer(&ctx, &sql).await;
            assert!(plan.contains("SpatialAggregateExec"), "{plan}");
            assert_eq!(found, expected, "seed {seed}: {sql}\n{plan}");
        }
    }
}

#[tokio::test]
async fn an_outer_join_starts_afresh_in_each_round_of_a_recursive_query() {
    let (ctx, _) = limited_to(Some(1 << 30), 3);
    create_table(&ctx, "a", &mut Lattice::new(50), 20, Place::Plane).await;
    let sql = "WITH RECURSIVE walk(step, id) AS (
            SELECT 0 AS step, 0 AS id UNION ALL
            SELECT DISTINCT w.step + 1, a.id
            FROM (SELECT * FROM walk WHERE step < 4) w
            LEFT JOIN a ON ST_Intersects(a.g, ST_Point(w.step + 1, 3)))
        SELECT * FROM walk";
    run(&ctx, "SET spatial.enable_join = false").await;
    let expected = sorted_rows(&ctx, sql).await;
    assert!(expected.len() > 5);
    run(&ctx, "SET spatial.enable_join = true").await;
    for mode in ["broadcast", "partitioned"] {
        run(&ctx, &format!("SET spatial.join_mode = '{mode}'")).await;
        assert!(answer(&ctx, sql).await.0.contains("SpatialJoinExec"));
        assert_eq!(sorted_rows(&ctx, sql).await, expected);
    }
}
