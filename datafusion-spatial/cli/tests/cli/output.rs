use std::io::Read;
use std::process::Stdio;

use crate::{Sandbox, assert_has, parts};

fn print(format: &str, sql: &str) -> String {
    Sandbox::new().run(&[
        "-q",
        "--format",
        format,
        "--maxrows",
        "2",
        "-b",
        "2",
        "-c",
        sql,
    ])
}

#[test]
fn geometry_is_wkt_in_every_format() {
    let sql = "SELECT ST_Point(1, 2) AS g, NULL::geometry AS n, [ST_Point(3, 4)] AS l";
    let object = r#"{"g":"POINT(1 2)","l":["POINT(3 4)"]}"#;
    assert_eq!(print("csv", sql), "g,n,l\nPOINT(1 2),,[POINT(3 4)]\n");
    assert_eq!(print("tsv", sql), "g\tn\tl\nPOINT(1 2)\t\t[POINT(3 4)]\n");
    assert_eq!(print("json", sql), format!("[{object}]\n"));
    assert_eq!(print("nd-json", sql), format!("{object}\n"));
    assert_has(
        &print("automatic", sql),
        "| POINT(1 2) | NULL | [POINT(3 4)] |",
    );
}

#[test]
fn only_the_table_shortens_geometry() {
    let points: Vec<_> = (0..50).map(|x| format!("{x} 0")).collect();
    let line = format!("LINESTRING({})", points.join(","));
    let sql = format!("SELECT ST_GeomFromText('{line}') AS g");
    for format in ["csv", "tsv", "json", "nd-json"] {
        assert_has(&print(format, &sql), &line);
    }
    let table = print(
        "table",
        &format!("SELECT g, ST_AsText(g) AS t FROM ({sql})"),
    );
    assert_has(&table, &format!("| {}... | {line} |", &line[..77]));
}

#[test]
fn only_the_table_drops_rows() {
    let sql = "SELECT value AS v FROM range(7)";
    let objects: Vec<_> = (0..7).map(|v| format!("{{\"v\":{v}}}")).collect();
    assert_eq!(print("csv", sql), "v\n0\n1\n2\n3\n4\n5\n6\n");
    assert_eq!(print("json", sql), format!("[{}]\n", objects.join(",")));
    assert_eq!(print("nd-json", sql), objects.join("\n") + "\n");
    assert_eq!(
        print("table", sql),
        "+---+\n| v |\n+---+\n| 0 |\n| 1 |\n| . |\n| . |\n| . |\n+---+\n"
    );
    let out = Sandbox::new().run(&["--maxrows", "2", "-c", sql]);
    assert_has(&out, "7 row(s) fetched. (First 2 displayed.");
    assert_has(
        &print("table", "DESCRIBE SELECT 1 a, 2 b, 3 third"),
        "third",
    );
}

#[test]
fn a_table_without_rows_has_a_header() {
    let sql = "SELECT ST_Point(1, 2) AS g WHERE false";
    assert_eq!(print("table", sql), "+---+\n| g |\n+---+\n+---+\n");
    assert_eq!(print("csv", sql), "");
}

#[test]
fn rows_stream_and_a_closed_pipe_ends_the_run_quietly() {
    let shell = Sandbox::new();
    for format in ["csv", "json", "nd-json"] {
        let sql = "SELECT * FROM range(1000000000000000)";
        let mut command = shell.command(&["--format", format, "-c", sql]);
        command.stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.spawn().unwrap();
        child
            .stdout
            .take()
            .unwrap()
            .read_exact(&mut [0; 100])
            .unwrap();
        let (status, _, errors) = parts(child.wait_with_output().unwrap());
        assert_eq!((status, errors.as_str()), (Some(0), ""));
    }
}
