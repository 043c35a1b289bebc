//! A file of zones, as people save it.

use super::Files;

const ZONES: &str = "\
id,the_geom,zone
1,\"MULTIPOLYGON (((0 0, 2 0, 2 2, 0 2, 0 0)))\",Harbor
2,\"MULTIPOLYGON (((2 0, 4 0, 4 2, 2 2, 2 0)))\",Market
";

const PICKUPS: [&str; 2] = ["Harbor|2", "Market|1"];

/// The column list and the zone's shape: declared, or parsed by the query.
const TABLES: [(&str, &str); 2] = [
    ("(id INT, the_geom GEOMETRY(4326), zone TEXT)", "the_geom"),
    ("", "ST_GeomFromText(the_geom)"),
];

fn create(columns: &str, options: &str) -> String {
    format!(
        "CREATE OR REPLACE EXTERNAL TABLE zones {columns} STORED AS CSV LOCATION '$/zones.csv' {options}"
    )
}

fn join(shape: &str) -> String {
    format!(
        "SELECT zone, count(*) FROM (VALUES (1, 1), (1.5, 1), (3, 1), (9, 9)) AS trips(x, y)
         JOIN zones ON ST_Contains({shape}, ST_Point(x, y)) WHERE id > 0 GROUP BY zone ORDER BY zone"
    )
}

#[tokio::test]
async fn the_ways_of_saving_give_the_same_join() {
    for saved in [
        ZONES.to_owned(),
        ZONES.replace('\n', "\r\n"),
        format!("\u{feff}{ZONES}"),
        ZONES.replace("MULTIPOLYGON", "multipolygon"),
        ZONES.replace('\n', "\n\n"),
        ZONES.replace('\n', "\r\n\r\n"),
        // Lines as long as those of real zones, so that some end with a chunk of the file.
        (0..200).fold(ZONES.to_owned(), |text, n| {
            format!(
                "{text}3,POINT({}8 8),Nowhere\n\n",
                " ".repeat(8150 + n % 40)
            )
        }),
        ZONES.trim_end().to_owned(),
        format!("{ZONES}3,,Nowhere\n4,\"\",Nowhere\n"),
    ] {
        let files = Files::new();
        files.write("zones.csv", &saved);
        for (columns, shape) in TABLES {
            files.rows(&create(columns, "")).await;
            assert_eq!(files.rows(&join(shape)).await, PICKUPS, "{saved:?}");
        }
    }
}

#[tokio::test]
async fn semicolons_are_found_beside_the_commas_of_wkt() {
    let files = Files::new();
    let saved = ZONES
        .replace(", ", "\0")
        .replace(',', ";")
        .replace('\0', ", ");
    files.write("zones.csv", saved);
    for (columns, shape) in TABLES {
        files.rows(&create(columns, "")).await;
        assert_eq!(files.rows(&join(shape)).await, PICKUPS);
    }
}

#[tokio::test]
async fn a_file_that_is_split_among_partitions_gives_each_row_once() {
    let files = Files::new();
    let lines = (0..2000).map(|n| format!("POINT({n} 0)\n"));
    files.write("t.csv", format!("g\n{}", String::from_iter(lines)));
    files
        .rows("SET datafusion.optimizer.repartition_file_min_size = 1")
        .await;
    files
        .rows("CREATE EXTERNAL TABLE t (g GEOMETRY) STORED AS CSV LOCATION '$/t.csv'")
        .await;
    let sql = "SELECT count(g), sum(ST_X(g)) FROM t";
    assert!(
        files
            .rows(&format!("EXPLAIN {sql}"))
            .await
            .concat()
            .contains("4 groups")
    );
    assert_eq!(files.rows(sql).await, ["2000|1999000"]);
}
