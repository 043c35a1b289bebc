//! Nearest-neighbour joins against ranking every pair with a window function.

use datafusion::prelude::SessionContext;
use datafusion_spatial_sql_tests::{config, physical_plan, run, sorted_rows};

use datafusion_spatial_sql_tests::random_table::{Content, PLANAR, random_table};

const ON_GLOBE: &str = "ST_GeomFromWKB(wkb)::geography";

/// The queries `a` and the neighbours `b`.
async fn session(seed: u64, contents: [Content; 2], convert: &str) -> SessionContext {
    let partitions = [4, 1][seed as usize % 2];
    let ctx = datafusion_spatial::context_with_config(config().with_target_partitions(partitions));
    random_table(&ctx, "a", contents[0], convert, 2 * seed).await;
    random_table(&ctx, "b", contents[1], convert, 2 * seed + 1).await;
    ctx
}

/// A join, and what picks its pairs from all of them.
struct Case {
    join: &'static str,
    distance: &'static str,
    among: &'static str,
    order: &'static str,
    keep: &'static str,
}

const PLAIN: Case = Case {
    join: "",
    distance: "ST_Distance(a.g, b.g)",
    among: "true",
    order: "d, b.id",
    keep: "rank <= 3",
};

const CASES: [Case; 12] = [
    Case {
        join: "JOIN b n ON ST_KNN(a.g, n.g, 3)",
        keep: "rank <= 3 AND d IS NOT NULL",
        ..PLAIN
    },
    Case {
        join: "LEFT JOIN b n ON ST_KNN(a.g, n.g, 2) AND n.kind <> a.kind AND a.id > 3",
        keep: "rank <= 2 AND d IS NOT NULL AND kind <> own_kind AND query > 3",
        ..PLAIN
    },
    Case {
        join: "JOIN (SELECT * FROM b WHERE id > 5) n ON ST_KNN(a.g, n.g, 1000) WHERE n.kind = 1",
        among: "b.id > 5",
        keep: "d IS NOT NULL AND kind = 1",
        ..PLAIN
    },
    Case {
        join: "CROSS JOIN LATERAL (SELECT * FROM b ORDER BY ST_Distance(a.g, b.g) LIMIT 3) n WHERE n.kind > 0",
        keep: "rank <= 3 AND kind > 0",
        ..PLAIN
    },
    Case {
        join: "LEFT JOIN LATERAL (SELECT *, ST_Distance(b.g, a.g) AS d FROM b WHERE b.id <> a.id ORDER BY d, b.kind DESC LIMIT 2 OFFSET 1) n ON n.kind < 3",
        among: "b.id <> a.id",
        order: "d, b.kind DESC, b.id",
        keep: "rank IN (2, 3) AND kind < 3",
        ..PLAIN
    },
    Case {
        join: "JOIN LATERAL (SELECT * FROM b WHERE b.kind = a.kind AND b.id % 3 = 0 ORDER BY ST_Distance(a.g, b.g) LIMIT 3) n ON true",
        among: "b.kind = a.kind AND b.id % 3 = 0",
        ..PLAIN
    },
    Case {
        join: "LEFT JOIN LATERAL (SELECT * FROM b WHERE ST_DWithin(b.g, a.g, a.kind) ORDER BY ST_Distance(a.g, b.g) LIMIT 3) n ON true",
        among: "ST_DWithin(b.g, a.g, a.kind)",
        ..PLAIN
    },
    Case {
        join: ", LATERAL (SELECT * FROM b ORDER BY ST_Distance(a.g, b.g) NULLS FIRST LIMIT 9) n",
        order: "d NULLS FIRST, b.id",
        keep: "rank <= 9",
        ..PLAIN
    },
    Case {
        join: ", LATERAL (SELECT * FROM b ORDER BY ST_Distance(a.g, b.g) LIMIT 1000) n",
        keep: "true",
        ..PLAIN
    },
    Case {
        join: "LEFT JOIN LATERAL (SELECT * FROM b WHERE a.kind > 1 AND ST_Distance(a.g, b.g) IS NOT NULL ORDER BY ST_Distance(a.g, b.g) LIMIT 3) n ON true",
        among: "a.kind > 1 AND ST_Distance(a.g, b.g) IS NOT NULL",
        ..PLAIN
    },
    Case {
        join: "LEFT JOIN LATERAL (SELECT * FROM b WHERE ST_Intersects(a.g, b.g) ORDER BY ST_Distance(a.g, b.g), b.id LIMIT 3) n ON true",
        among: "ST_Intersects(a.g, b.g)",
        ..PLAIN
    },
    Case {
        join: ", LATERAL (SELECT * FROM b WHERE ST_Distance(a.g, b.g) = a.kind AND a.id % 2 = b.id % 2 ORDER BY ST_Distance(a.g, b.g) LIMIT 3) n",
        among: "ST_Distance(a.g, b.g) = a.kind AND a.id % 2 = b.id % 2",
        ..PLAIN
    },
];

/// Returns the number of rows.
async fn check(ctx: &SessionContext, case: &Case) -> usize {
    let (join, distance, among, keep) = (case.join, case.distance, case.among, case.keep);
    let kind = if join.starts_with("LEFT") { "LEFT" } else { "" };
    let order = case.order.replacen('d', distance, 1);
    let ranked = format!(
        "SELECT a.id AS query, a.kind AS own_kind, b.id, b.kind, {distance} AS d,
            row_number() OVER (PARTITION BY a.id ORDER BY {order}) AS rank
        FROM a CROSS JOIN b WHERE {among}"
    );
    let expected = format!(
        "SELECT a.id, n.id, n.d FROM a {kind} JOIN (SELECT * FROM ({ranked}) WHERE {keep}) n ON n.query = a.id"
    );
    let expected = sorted_rows(ctx, &expected).await;
    let sql = format!(
        "SELECT a.id, n.id, {} FROM a {join}",
        distance.replace("b.g", "n.g")
    );
    assert_eq!(sorted_rows(ctx, &sql).await, expected, "{sql}");
    expected.len()
}

async fn check_all(ctx: &SessionContext) -> usize {
    let mut count = 0;
    for case in &CASES {
        count += check(ctx, case).await;
    }
    count
}

#[tokio::test]
async fn points_and_shapes_in_the_plane() {
    use Content::{Points, Shapes};
    let contents = [
        [Points(30), Points(90)],
        [Points(20), Shapes(40)],
        [Shapes(20), Shapes(30)],
    ];
    for (seed, contents) in (0..).zip(contents) {
        assert!(check_all(&session(seed, contents, PLANAR).await).await > 500);
    }
}

#[tokio::test]
async fn points_and_shapes_on_the_globe() {
    let ctx = session(10, [Content::Shapes(10), Content::Shapes(16)], ON_GLOBE).await;
    assert!(check_all(&ctx).await > 200);
    // These spread over all longitudes, and reach both poles.
    let spread = "ST_Point(ST_X(ST_GeomFromWKB(wkb)) * 30 - 180, ST_Y(ST_GeomFromWKB(wkb)) * 15 - 90)::geography";
    let ctx = session(11, [Content::Points(20), Content::Points(60)], spread).await;
    let on_sphere = Case {
        join: "JOIN b n ON ST_KNN(a.g, n.g, 3, false)",
        distance: "ST_Distance(a.g, b.g, false)",
        ..CASES[0]
    };
    // A meridian's 15 degrees from the equator measure 1,659 km, but 1,668 km on the sphere.
    let within = Case {
        join: "LEFT JOIN LATERAL (SELECT * FROM b WHERE ST_DWithin(a.g, b.g, 1665e3) ORDER BY ST_Distance(a.g, b.g, false) LIMIT 3) n ON true",
        among: "ST_DWithin(a.g, b.g, 1665e3)",
        keep: "rank <= 3",
        ..on_sphere
    };
    for case in [&CASES[0], &CASES[4], &on_sphere, &within] {
        assert!(check(&ctx, case).await > 15);
    }
}

#[tokio::test]
async fn sides_that_are_empty_or_all_null() {
    use Content::{Nulls, Points};
    let contents = [
        [Points(0), Points(9)],
        [Points(9), Points(0)],
        [Nulls(9), Points(9)],
        [Points(9), Nulls(9)],
    ];
    for ((seed, contents), has_rows) in (20..).zip(contents).zip([false, true, true, true]) {
        let ctx = session(seed, contents, PLANAR).await;
        let count = check(&ctx, &CASES[1]).await
            + check(&ctx, &CASES[3]).await
            + check(&ctx, &CASES[4]).await;
        assert_eq!(count > 0, has_rows, "{contents:?}");
    }
}

#[tokio::test]
async fn batches_of_one_row_and_the_plain_twin() {
    for (seed, setting) in [
        (30, "datafusion.execution.batch_size = 1"),
        (31, "spatial.enable_join = false"),
    ] {
        let ctx = session(seed, [Content::Shapes(8), Content::Points(14)], PLANAR).await;
        run(&ctx, &format!("SET {setting}")).await;
        assert!(check_all(&ctx).await > 150);
    }
}

#[tokio::test]
async fn each_round_of_a_recursive_query_searches_afresh() {
    let ctx = session(40, [Content::Points(12), Content::Points(40)], PLANAR).await;
    // The work table is the neighbour side, so a stale index would show.
    let walk = |step: &str| {
        format!(
            "WITH RECURSIVE walk AS (SELECT 0 AS round, id, g FROM b UNION ALL {step})
            SELECT round, id FROM walk"
        )
    };
    let found = walk(
        "SELECT w.round + 1, w.id + a.id, a.g FROM a JOIN walk w ON ST_KNN(a.g, w.g, 2) WHERE w.round < 3",
    );
    let expected = walk(
        "SELECT round + 1, id, g FROM (
            SELECT w.round, w.id + a.id AS id, a.g,
                row_number() OVER (PARTITION BY a.id ORDER BY ST_Distance(a.g, w.g), w.id) AS rank
            FROM a JOIN walk w ON ST_Distance(a.g, w.g) IS NOT NULL
        ) WHERE rank <= 2 AND round < 3",
    );
    let expected = sorted_rows(&ctx, &expected).await;
    assert!(expected.len() > 80);
    assert_eq!(sorted_rows(&ctx, &found).await, expected);
}

#[tokio::test]
async fn only_filters_on_the_queries_go_below_the_search() {
    let ctx = session(50, [Content::Points(9), Content::Points(9)], PLANAR).await;
    let from = "SELECT a.id, b.id FROM a JOIN b ON ST_KNN(a.g, b.g, 2)";
    let plan = physical_plan(&ctx, &format!("{from} WHERE a.id > 7 AND b.id > 6")).await;
    let (above, below) = plan.split_once("SpatialJoinExec").expect(&plan);
    assert!(above.contains("> 6") && !above.contains("> 7"), "{plan}");
    assert!(below.contains("> 7") && !below.contains("> 6"), "{plan}");
    let plan = physical_plan(&ctx, &format!("{from} WHERE random() < 0.5")).await;
    assert_eq!(plan.matches("random()").count(), 1, "{plan}");
}
