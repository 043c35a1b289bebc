//! The table functions that read files, and `COPY .. FROM`.

use datafusion_spatial_sql_tests::assert_has;

use crate::Sandbox;

const POINT: &str =
    r#"{"type":"Feature","properties":{"n":7},"geometry":{"type":"Point","coordinates":[1,2]}}"#;

fn files() -> Sandbox {
    Sandbox::new()
        .with("stops/a.csv", "id;name\n1;x\n2;-\n")
        .with("stops/b.csv", "id;name\n3;z\n")
        .with("bare.txt", "007,POINT(1 2)\n")
        .with("rows.json", r#"[{"n": 1}, {"n": 2}]"#)
        .with("lines.json", "{\"n\": 5}\n{\"n\": 6}\n")
        .with(
            "p.geojson",
            format!(r#"{{"type":"FeatureCollection","features":[{POINT}]}}"#),
        )
}

#[test]
fn each_reader_takes_its_usual_options() {
    let shell = files();
    for (sql, wanted) in [
        (
            "SELECT right(filename, 11) AS f, count(name) AS n \
             FROM read_csv('stops/*.csv', delim = ';', nullstr := '-', filename => true) GROUP BY 1 ORDER BY 1",
            "f,n\nstops/a.csv,1\nstops/b.csv,1\n",
        ),
        (
            "FROM read_csv(['bare.txt'], header => false, columns => {'code': 'TEXT', 'g': 'GEOMETRY'})",
            "code,g\n007,POINT(1 2)\n",
        ),
        (
            "SELECT sum(id) AS n FROM read_files('stops/', format => 'csv', sep => ';', schema => 'id INT, name STRING')",
            "n\n6\n",
        ),
        (
            "SELECT sum(n) AS n FROM read_json('rows.json', format => 'array')",
            "n\n3\n",
        ),
        (
            "SELECT sum(read_json.n) AS n FROM read_json('lines.json')",
            "n\n11\n",
        ),
        (
            "SELECT n, geom FROM ST_Read('p.geojson')",
            "n,geom\n7,POINT(1 2)\n",
        ),
        (
            "COPY (FROM read_files('p.geojson')) TO 'p.parquet' (FORMAT parquet); \
             CREATE VIEW v AS FROM read_parquet('p.parquet', filename => 'source'); \
             SELECT ST_SRID(geometry) AS srid, source LIKE '/%/p.parquet' AS is_named FROM v",
            "count\n1\nsrid,is_named\n4326,true\n",
        ),
        (
            "CREATE TABLE t (code TEXT, g GEOMETRY); COPY t FROM 'bare.txt' CSV; FROM t",
            "count\n1\ncode,g\n007,POINT(1 2)\n",
        ),
    ] {
        assert_eq!(shell.csv(&["-c", sql]), wanted, "{sql}");
    }
}

#[test]
fn a_wrong_call_names_its_cause() {
    let shell = files();
    for (call, cause) in [
        (
            "read_csv('stops/a.csv', skipp => 1)",
            "there is no option skipp",
        ),
        ("read_parquet('missing.parquet')", "there is no such file"),
        ("read_csv('a' || 'b')", "must be literals"),
        (
            "read_json('lines.json', filename => 'n')",
            "the files have a column 'n'",
        ),
    ] {
        assert_has(&shell.fail(&["-c", &format!("FROM {call}")]).1, cause);
    }
}
