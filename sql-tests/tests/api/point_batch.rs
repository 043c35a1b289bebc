//! A predicate with a constant gives the answers that it gives with a column of that value.

use datafusion::prelude::SessionContext;
use datafusion_spatial_sql_tests::{context, rows, run};

const PREDICATES: [&str; 11] = [
    "Intersects",
    "Disjoint",
    "Contains",
    "ContainsProperly",
    "Within",
    "Covers",
    "CoveredBy",
    "Touches",
    "Crosses",
    "Overlaps",
    "Equals",
];

const POLYGON: &str = "POLYGON((0 0,8 0,5 3,8 8,0 8,0 0),(1 1,4 1,1 4,1 1))";

/// A table `t` of the `shape` beside points that often lie on its edges and vertices.
async fn points_beside(shape: &str, count: usize) -> SessionContext {
    let ctx = context();
    let table = format!(
        "CREATE TABLE t AS
         SELECT *, ST_Point(x, y) AS point, ST_AsBinary(ST_Point(x, y)) AS bytes,
                '{shape}'::geometry AS shape
         FROM (SELECT CASE i % 101 WHEN 0 THEN NULL WHEN 1 THEN 'NaN'::double
                                   WHEN 2 THEN 'inf'::double ELSE i % 41 / 4.0 - 1 END AS x,
                      CASE i % 202 WHEN 1 THEN 'NaN'::double ELSE i % 43 / 4.0 - 1 END AS y
               FROM range({count}) r(i))"
    );
    run(&ctx, &table).await;
    ctx
}

/// Each call is written with `{point}` and `{shape}`.
async fn assert_agree(ctx: &SessionContext, calls: &[String], point: &str, constant: &str) {
    let differences = calls.iter().map(|call| {
        let with = |point, shape| call.replace("{point}", point).replace("{shape}", shape);
        let (quick, plain) = (with(point, constant), with("point", "shape"));
        format!("({quick} IS DISTINCT FROM {plain})")
    });
    let differs = differences.collect::<Vec<_>>().join(" OR ");
    let wrong = rows(ctx, &format!("SELECT x, y FROM t WHERE {differs}")).await;
    assert_eq!(wrong.first(), None, "{point} and {constant}");
}

fn in_both_orders(names: &[&str], rest: &str) -> Vec<String> {
    let orders = ["{point}, {shape}", "{shape}, {point}"];
    let calls = |name| orders.map(|operands| format!("ST_{name}({operands}{rest})"));
    names.iter().flat_map(calls).collect()
}

#[tokio::test]
async fn for_every_predicate_and_kind_of_constant() {
    let mixed = "GEOMETRYCOLLECTION(LINESTRING(0 0,8 8),POINT(1 5),POLYGON((4 0,8 0,8 3,4 0)))";
    for shape in [POLYGON, mixed, "POINT(2 2)", "POLYGON EMPTY"] {
        let ctx = points_beside(shape, 2000).await;
        let calls = in_both_orders(&PREDICATES, "");
        assert_agree(&ctx, &calls, "point", &format!("'{shape}'::geometry")).await;
    }
}

#[tokio::test]
async fn however_the_operands_are_written() {
    let ctx = points_beside(POLYGON, 20_000).await;
    let calls = in_both_orders(&["Within", "Covers"], "");
    let literal = format!("'{POLYGON}'::geometry");
    for (point, constant) in [
        ("ST_Point(x, y)", literal.as_str()),
        ("ST_GeomFromWKB(bytes)", &literal),
        ("point", "(SELECT shape FROM t LIMIT 1)"),
    ] {
        assert_agree(&ctx, &calls, point, constant).await;
    }
}

#[tokio::test]
async fn for_a_distance_from_a_point() {
    for shape in ["POINT(2 2)", "POINT EMPTY"] {
        let ctx = points_beside(shape, 2000).await;
        let calls =
            [", 0", ", 1.25", ", 'inf'::double"].map(|rest| in_both_orders(&["DWithin"], rest));
        assert_agree(
            &ctx,
            &calls.concat(),
            "point",
            &format!("'{shape}'::geometry"),
        )
        .await;
    }
}
