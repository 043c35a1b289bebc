//! Finding the columns of CSV, JSON and Arrow files, and their types.

use datafusion::prelude::{CsvReadOptions, SessionContext};
use datafusion_spatial_sql_tests::rows;

use super::Files;

impl Files {
    async fn declared(&self, columns: &str, location: &str) -> Vec<String> {
        let create = format!(
            "CREATE OR REPLACE EXTERNAL TABLE t {columns} STORED AS CSV LOCATION '$/{location}'"
        );
        self.rows(&create).await;
        self.rows("SELECT * FROM t ORDER BY 1").await
    }
}

#[tokio::test]
async fn csv_columns_are_found_by_their_header() {
    let files = Files::new();
    files.write("two/a.csv", "id,lon,lat\n1,-74,40\n");
    files.write("two/b.csv", "\u{feff}ID, lat,Lon\r\n2,41.5,-73\r\n");
    let in_order = ["1|-74|40", "2|-73|41.5"];
    assert_eq!(
        files.rows("SELECT * FROM '$/two/*.csv' ORDER BY 1").await,
        in_order
    );
    assert_eq!(
        files.declared("(id INT, lat REAL, lon REAL)", "two/").await,
        ["1|40|-74", "2|41.5|-73"]
    );
    assert_eq!(files.declared("(lon REAL)", "two/").await, ["-74", "-73"]);
    // Other names go by the positions in the first file.
    assert_eq!(
        files.declared("(id INT, x REAL, y REAL)", "two/").await,
        in_order
    );
    assert_eq!(
        files
            .declared("(id INT, note TEXT, lat REAL, lon REAL)", "two/a.csv")
            .await,
        ["1|NULL|40|-74"]
    );
    for unclear in ["(n INT, lat REAL, x REAL)", "(id INT, lom REAL)"] {
        let create = format!(
            "CREATE OR REPLACE EXTERNAL TABLE t {unclear} STORED AS CSV LOCATION '$/two/a.csv'"
        );
        files.rows(&create).await;
        files
            .assert_fails(
                "SELECT * FROM t",
                &["a.csv", "its header has 'id', 'lon', 'lat'"],
            )
            .await;
    }

    files.write("two/c.csv", "note,id\nnew,3\n");
    assert_eq!(
        files
            .rows("SELECT * FROM '$/two/' WHERE id > 1 ORDER BY 1")
            .await,
        ["2|-73|41.5|NULL", "3|NULL|NULL|new"]
    );
    files.write("twice.csv", "a,a,a_1,,\n1,2,3,4,5\n");
    assert_eq!(
        files
            .rows(r#"SELECT a, a_2, a_1, "_1" FROM '$/twice.csv'"#)
            .await,
        ["1|2|3|5"]
    );
}

#[tokio::test]
async fn arrow_columns_are_found_by_their_name() {
    let files = Files::new();
    files
        .rows("COPY (SELECT 1 AS x, 2 AS y) TO '$/t/a.arrow'")
        .await;
    files
        .rows("COPY (SELECT 4 AS y, 3 AS x) TO '$/t/b.arrow'")
        .await;
    assert_eq!(
        files.rows("SELECT x, y FROM '$/t/' ORDER BY 1").await,
        ["1|2", "3|4"]
    );
}

#[tokio::test]
async fn a_value_is_never_changed_to_fit_the_first_rows() {
    for (usual, odd, expected) in [
        ("90210", "01001", "01001"),
        ("0", "00", "00"),
        ("1", "2.5", "2.5"),
        ("", "late", "late"),
        ("2024-01-01", "2024-01-01 12:30:00", "2024-01-01T12:30:00"),
        (
            "2024-01-01 00:00:00",
            "2024-01-01 00:00:00.25",
            "2024-01-01T00:00:00.250",
        ),
    ] {
        let files = Files::new();
        for before in [0, 1500] {
            files.write(
                "a.csv",
                format!("n,v\n{}1,{odd}\n", format!("0,{usual}\n").repeat(before)),
            );
            assert_eq!(
                files.rows("SELECT v FROM '$/a.csv' WHERE n = 1").await,
                [expected]
            );
        }
    }

    let files = Files::new();
    files.write("t/a.csv", "zip,x\n90210,0.5\n");
    files
        .rows("CREATE EXTERNAL TABLE early STORED AS CSV LOCATION '$/t/'")
        .await;
    files.write("t/b.csv", "zip,x\n01001,-0.25\n");
    assert_eq!(files.columns("t/").await, "zip Utf8, x Float64");
    files
        .assert_fails(
            "SELECT zip FROM early",
            &["b.csv", "'01001' in row 2", "declare"],
        )
        .await;
    assert_eq!(files.declared("(zip INT)", "t/").await, ["1001", "90210"]);

    files.write(
        "a.json",
        format!("{}{{\"v\": 2.5, \"late\": 1}}", "{\"v\": 1}\n".repeat(1500)),
    );
    assert_eq!(
        files.rows("SELECT v FROM '$/a.json' WHERE late = 1").await,
        ["2.5"]
    );
}

#[tokio::test]
async fn rows_of_bare_commas_are_no_rows() {
    let files = Files::new();
    files.write("a.csv", ",,\nid,x,y\n1,,\n,,\n,,3\n\n,,\r\n,\n,,");
    assert_eq!(files.rows("SELECT count(*) FROM '$/a.csv'").await, ["2"]);
    assert_eq!(files.rows("SELECT x FROM '$/a.csv'").await, ["NULL"; 2]);
    assert_eq!(
        files.declared("(id INT, x INT, y INT)", "a.csv").await,
        ["1|NULL|NULL", "NULL|NULL|3"]
    );
}

#[tokio::test]
async fn options_apply_and_a_quote_must_close() {
    let files = Files::new();
    files.write(
        "a.csv",
        "# made today\nid;place\n1;NA\nNA;'NAIROBI; KE'\n3\n",
    );
    let options = "(delimiter ';', quote '''', comment '#', null_regex 'NA', truncated_rows true)";
    files
        .rows(&format!(
            "CREATE EXTERNAL TABLE t STORED AS CSV LOCATION '$/a.csv' OPTIONS {options}"
        ))
        .await;
    assert_eq!(
        files.rows("SELECT id + 1, place FROM t").await,
        ["2|NULL", "NULL|NAIROBI; KE", "4|NULL"]
    );
    files.write("b.csv", "id,name\n1,\"open\n2,lost\n");
    files
        .assert_unreadable("b.csv", "a quote in row 2 is never closed")
        .await;
}

#[tokio::test]
async fn a_split_within_a_huge_cell_is_an_error_and_never_other_rows() {
    let files = Files::new();
    files.write(
        "a.csv",
        format!("id,note\n1,\"{}3,x\"\n", "2,x\n".repeat(600_000)),
    );
    files
        .rows("SET datafusion.optimizer.repartition_file_min_size = 1")
        .await;
    files
        .assert_fails("SELECT count(*) FROM '$/a.csv'", &["newlines_in_values"])
        .await;
    files.rows("CREATE EXTERNAL TABLE t STORED AS CSV LOCATION '$/a.csv' OPTIONS (newlines_in_values true)").await;
    assert_eq!(files.rows("SELECT count(*) FROM t").await, ["1"]);
}

#[tokio::test]
async fn shared_among_threads_it_gives_the_rows_of_datafusions_reader() {
    let mut random = fastrand::Rng::with_seed(18);
    let files = Files::new();
    files
        .rows("SET datafusion.optimizer.repartition_file_min_size = 1")
        .await;
    for _ in 0..60 {
        let end = *random.choice(&["\n", "\r\n", "\r", "\n\n"]).unwrap();
        let mut text = format!("id,x,name{end}0,0.5,a");
        for id in 1..random.usize(1..30) {
            let x = random.choice(["", "1", "-2.5", "1e3"]).unwrap();
            let name = random.choice(["", "b", "\"c,\"\"d\"", " é "]).unwrap();
            text += &format!("{end}{id},{x},{name}");
        }
        files.write(
            "a.csv",
            format!("{text}{}", if random.bool() { end } else { "" }),
        );
        let partitions = random.usize(1..40);
        files
            .rows(&format!(
                "SET datafusion.execution.target_partitions = {partitions}"
            ))
            .await;

        let stock = SessionContext::new();
        let options = CsvReadOptions::new().schema_infer_max_records(100);
        stock
            .register_csv("t", files.expand("$/a.csv"), options)
            .await
            .unwrap();
        let expected = rows(&stock, "SELECT * FROM t ORDER BY id").await;
        let expected: Vec<_> = expected.iter().map(|row| row.join("|")).collect();
        assert_eq!(
            files.rows("SELECT * FROM '$/a.csv' ORDER BY id").await,
            expected,
            "{text:?}"
        );
    }
}
