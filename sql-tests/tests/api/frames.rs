//! An aggregate over a moving frame gives what it gives for the frame's rows as a group.

use datafusion_spatial_functions::AGGREGATES;
use datafusion_spatial_functions::aggregate::Combine;
use datafusion_spatial_sql_tests::{context, rows, run};

#[tokio::test]
async fn every_aggregate_agrees_with_grouping_the_rows_of_each_frame() {
    let mut random = fastrand::Rng::with_seed(9);
    let mut time = 0;
    let values = Vec::from_iter((0..40).map(|_| {
        // A long step leaves frames empty.
        time += if random.u8(..15) == 0 { 30 } else { 1 };
        let [x, y] = [(); 2].map(|()| random.u8(..3));
        let shape = match random.u8(..6) {
            0 => "NULL".to_owned(),
            _ => format!(
                "'POLYGON(({x} {y},{x} 7,{} 7,{} {y},{x} {y}))'",
                x + 4,
                x + 4
            ),
        };
        format!("({time}, {shape}, {})", random.u8(..8) > 0)
    }));
    let ctx = context();
    let source = format!("(VALUES {}) v(t, g, ok)", values.join(", "));
    let create = format!("CREATE TABLE s AS SELECT t, ST_GeomFromText(g) AS g, ok FROM {source}");
    run(&ctx, &create).await;

    let digest = |value: &str| {
        format!("concat_ws(' ', ST_Area({value}), ST_Length({value}), ST_XMax({value}))")
    };
    let shapes = AGGREGATES.iter().map(|aggregate| {
        let required = aggregate
            .settings
            .iter()
            .filter(|own| own.default.is_none());
        let operand = if aggregate.name == "ST_MakeLine" {
            "ST_Centroid(s.g)"
        } else {
            "s.g"
        };
        let arguments = operand.to_owned() + &", 1".repeat(required.count());
        let digest = match aggregate.combine {
            Combine::Shape(_) => digest("v"),
            Combine::List(_) => digest("v[1]"),
        };
        (aggregate.name, arguments, digest)
    });
    let analysis = "concat_ws(' ', nullif(v['count'], 0), v['maxx'])".to_owned();
    for (name, arguments, digest) in shapes.chain([("ST_Analyze_Agg", "s.g".to_owned(), analysis)])
    {
        for (from, to) in [(3, 0), (14, 2)] {
            let frame = format!("RANGE BETWEEN {from} PRECEDING AND {to} PRECEDING");
            let moving = format!(
                "SELECT t, {name}({arguments}) FILTER (WHERE ok) OVER (ORDER BY t {frame}) AS v FROM s"
            );
            let order = if name == "ST_Analyze_Agg" {
                ""
            } else {
                "ORDER BY s.t"
            };
            let grouped = format!(
                "SELECT own.t, {name}({arguments} {order}) AS v FROM s AS own LEFT JOIN s \
                 ON s.ok AND s.t BETWEEN own.t - {from} AND own.t - {to} GROUP BY own.t"
            );
            let digests = |source| format!("SELECT {digest} FROM ({source}) ORDER BY t");
            let expected = rows(&ctx, &digests(grouped)).await;
            assert!(expected.iter().any(|row| *row != expected[0]), "{name}");
            assert_eq!(
                rows(&ctx, &digests(moving)).await,
                expected,
                "{name} {frame}"
            );
        }
    }
}
