//! Joins whose rows are spread over tasks.

use datafusion_spatial_sql_tests::random_table::{Content, PLANAR, random_table};
use datafusion_spatial_sql_tests::{context, rows, run};

use crate::{Cluster, Pair, assert_has};

const FORMS: [&str; 9] = [
    "SELECT a.id, b.id, a.g FROM a JOIN b ON {}",
    "SELECT a.id, b.id FROM a LEFT JOIN b ON {}",
    "SELECT a.id, b.id FROM a RIGHT JOIN b ON {}",
    "SELECT a.id, b.id FROM a FULL JOIN b ON {}",
    "SELECT a.id FROM a WHERE EXISTS (SELECT 1 FROM b WHERE {})",
    "SELECT a.id FROM a WHERE NOT EXISTS (SELECT 1 FROM b WHERE {})",
    "SELECT b.id FROM b WHERE NOT EXISTS (SELECT 1 FROM a WHERE {})",
    "SELECT a.id FROM a WHERE a.kind = 0 OR EXISTS (SELECT 1 FROM b WHERE {})",
    "SELECT a.id, (SELECT count(*) FROM b WHERE {}) FROM a",
];

const ACROSS_THE_ANTIMERIDIAN: &str = "ST_Translate(ST_GeomFromWKB(wkb), 174, 60)::geography";

async fn tables(pair: &Pair, contents: [Content; 2], convert: &str, seed: u64) {
    let source = context();
    for ((name, content), seed) in ["a", "b"].into_iter().zip(contents).zip(2 * seed..) {
        random_table(&source, name, content, convert, seed).await;
        pair.store(&source, name, &format!("SELECT * FROM {name}"), "id")
            .await;
    }
}

#[tokio::test]
async fn every_join_type_is_right_in_every_mode() {
    use Content::{Nulls, Points, Shapes};
    let cluster = Cluster::start();
    let cases = [
        (
            [Shapes(25), Points(150)],
            PLANAR,
            "ST_Covers(a.g, b.g)",
            "partitioned",
        ),
        (
            [Shapes(25), Points(150)],
            PLANAR,
            "ST_Intersects(a.g, b.g) AND a.id <> b.id",
            "auto",
        ),
        (
            [Shapes(40), Shapes(40)],
            PLANAR,
            "(ST_Touches(a.g, b.g) OR ST_Within(a.g, b.g))",
            "partitioned",
        ),
        (
            [Points(90), Points(90)],
            PLANAR,
            "ST_DWithin(a.g, b.g, b.id % 3) AND a.kind = b.kind",
            "partitioned",
        ),
        (
            [Points(60), Points(60)],
            ACROSS_THE_ANTIMERIDIAN,
            "ST_DWithin(a.g, b.g, 90000)",
            "partitioned",
        ),
        (
            [Shapes(9), Nulls(9)],
            PLANAR,
            "ST_Intersects(a.g, b.g)",
            "partitioned",
        ),
        (
            [Shapes(9), Points(20)],
            PLANAR,
            "ST_Distance(a.g, b.g) > 8",
            "auto",
        ),
    ];
    for ((contents, convert, condition, mode), seed) in cases.into_iter().zip(1..) {
        let pair = cluster.pair();
        tables(&pair, contents, convert, seed).await;
        run(&pair.local, "SET spatial.enable_join = false").await;
        run(&pair.remote, &format!("SET spatial.join_mode = '{mode}'")).await;
        let mut rows = 0;
        for form in FORMS {
            rows += pair.assert_same(&form.replace("{}", condition)).await;
        }
        assert!(rows > 50, "{condition}");
    }
}

#[tokio::test]
async fn nearest_neighbours_and_joins_of_joins_are_right() {
    let cluster = Cluster::start();
    let pair = cluster.pair();
    tables(&pair, [Content::Shapes(30), Content::Points(90)], PLANAR, 9).await;
    run(&pair.remote, "SET spatial.join_mode = 'partitioned'").await;
    for sql in [
        "SELECT b.id, ST_Distance(a.g, b.g) FROM b JOIN a ON ST_KNN(b.g, a.g, 3)",
        "SELECT b.id, n.id FROM b LEFT JOIN LATERAL
         (SELECT a.id FROM a WHERE a.kind = b.kind ORDER BY a.g <-> b.g, a.id LIMIT 2) n ON true",
        "SELECT a.id, b.id, c.id FROM a JOIN b ON ST_Covers(a.g, b.g) LEFT JOIN a c ON ST_Touches(c.g, b.g)",
        "SELECT a.id, b.id FROM a JOIN b ON ST_DWithin(a.g, b.g, (SELECT min(id) + 1 FROM a))",
    ] {
        assert!(pair.assert_same(sql).await > 20, "{sql}");
        assert_has(&pair.explain("", sql).await, "SpatialJoinExec");
    }
}

#[tokio::test]
async fn two_large_sides_are_shuffled_evenly_and_a_small_one_is_broadcast() {
    let cluster = Cluster::start();
    let pair = cluster.pair();
    // Three in five lie in one geohash cell of five characters, and one in five on a single spot.
    let pickups = "SELECT id, -73.99 + reach * (id * 6353 % 10007) / 10007 AS x, 40.75 + reach * (id * 7351 % 10037) / 10037 AS y
        FROM (SELECT id, CASE id % 5 WHEN 0 THEN 0.3 WHEN 1 THEN 0 ELSE 0.01 END AS reach FROM range(110000) AS t(id))";
    pair.store(&pair.local, "pickups", pickups, "id").await;
    let cells = "SELECT id, ST_Expand(ST_Point(x, y), 0.00001) AS g FROM pickups WHERE id % 5 <> 1 OR id = 1";
    pair.store(&pair.local, "few", &format!("{cells} LIMIT 50"), "id")
        .await;
    let sql =
        "SELECT count(*), sum(p.id) FROM pickups p JOIN few z ON ST_Contains(z.g, ST_Point(x, y))";
    pair.assert_same(sql).await;
    let plan = pair.explain("ANALYZE", sql).await;
    assert!(
        plan.contains("SpatialJoinExec") && !plan.contains("SpatialRouteExec"),
        "{plan}"
    );

    let many = "SELECT id, ST_Expand(ST_Point(x + id % 7 / 1e4, y + id % 1009 / 1e5), 0.000001) AS g FROM pickups";
    pair.store(&pair.local, "many", many, "id").await;
    pair.run_on_both("SET datafusion.execution.target_partitions = 16")
        .await;
    let sql =
        "SELECT count(*), sum(p.id) FROM pickups p JOIN many z ON ST_Contains(z.g, ST_Point(x, y))";
    pair.assert_same(sql).await;
    let plan = pair.explain("ANALYZE", sql).await;
    assert_has(&plan, "inputs=shuffled");
    let mut loads = [0.0; 16];
    for entry in plan.split("rows_for_task_").skip(1) {
        let (task, rows) = entry
            .split([',', ']'])
            .next()
            .unwrap()
            .split_once('=')
            .unwrap();
        let (number, unit) = rows
            .strip_suffix(" K")
            .map_or((rows, 1.0), |own| (own, 1e3));
        loads[task.parse::<usize>().unwrap()] += number.parse::<f64>().unwrap() * unit;
    }
    let total: f64 = loads.iter().sum();
    assert!((219_000.0..300_000.0).contains(&total), "{loads:?}");
    assert!(
        loads.iter().all(|load| *load <= 2.0 * total / 16.0),
        "{loads:?}"
    );
}

#[tokio::test]
async fn an_input_that_chance_picks_is_one_set_of_rows() {
    let cluster = Cluster::start();
    let pair = cluster.pair();
    // Each square meets itself, and no other.
    let squares = "SELECT id, ST_Expand(ST_Point(id % 20 * 10, id / 20 * 10), 1) AS g FROM range(400) AS t(id)";
    pair.store(&pair.local, "t", squares, "id").await;
    let inputs = [
        ("SELECT * FROM t WHERE random() < 0.5", None),
        ("SELECT * FROM t LIMIT 150", Some("150")),
        (
            "SELECT id, ST_Translate(g, random(), random()) AS g FROM t",
            Some("400"),
        ),
    ];
    for (mode, on) in [
        ("partitioned", "ST_Intersects(a.g, t.g)"),
        ("broadcast", "ST_Intersects(a.g, t.g)"),
        ("auto", "a.id = t.id"),
        ("auto", "a.id - t.id = 0"),
    ] {
        run(&pair.remote, &format!("SET spatial.join_mode = '{mode}'")).await;
        for ((input, count), join) in inputs
            .iter()
            .flat_map(|own| ["INNER", "LEFT", "FULL"].map(|join| (own, join)))
        {
            let sql = format!(
                "SELECT count(a.id), count(*) FILTER (WHERE a.id = t.id), count(DISTINCT a.id), count(*)
                 FROM ({input}) a {join} JOIN t ON {on}"
            );
            let found = &rows(&pair.remote, &sql).await[0];
            let picked = count.unwrap_or(&found[0]);
            let all = if join == "FULL" { "400" } else { picked };
            assert_eq!(found, &[picked, picked, picked, all], "{mode}: {sql}");
        }
    }
}
