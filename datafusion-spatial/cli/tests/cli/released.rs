//! What an earlier release stored opens and carries on. `../fixtures/make` says how it was made.

use std::fs;
use std::path::Path;

use crate::{Sandbox, assert_has};

/// Where the fixture was when it was written.
const ORIGIN: &str = "/tmp/datafusion-spatial-fixture";

fn copy(from: &Path, to: &Path, roots @ [origin, root]: [&str; 2]) {
    fs::create_dir_all(to).unwrap();
    for entry in fs::read_dir(from).unwrap() {
        let from = entry.unwrap().path();
        let to = to.join(from.file_name().unwrap());
        if from.is_dir() {
            copy(&from, &to, roots);
        } else if to.iter().any(|own| own == "indexes") && to.extension().unwrap() == "json" {
            fs::write(to, fs::read_to_string(from).unwrap().replace(origin, root)).unwrap();
        } else {
            fs::copy(from, to).unwrap();
        }
    }
}

fn fixture() -> Sandbox {
    fixture_in("")
}

/// A shell in a copy of one folder of the fixture.
fn fixture_in(folder: &str) -> Sandbox {
    let shell = Sandbox::new();
    let root = shell.0.path().canonicalize().unwrap();
    let stored = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/dcd5d1f");
    let origin = Path::new(ORIGIN).join(folder);
    let origin = origin.to_str().unwrap().trim_end_matches('/');
    copy(
        &stored.join(folder),
        &root,
        [origin, root.to_str().unwrap()],
    );
    shell
}

/// The last line of the last result.
fn last(shell: &Sandbox, sql: &str) -> String {
    let output = shell.csv(&["-c", sql]);
    output.trim_end().lines().last().unwrap().to_owned()
}

#[test]
fn a_delta_table_and_its_index_carry_on() {
    let shell = fixture();
    let run = |sql: &str| {
        let open = "CREATE EXTERNAL TABLE places STORED AS DELTA LOCATION 'places'";
        shell.csv(&["-c", open, "-c", sql])
    };
    let near = "SELECT sum(id) FROM places WHERE ST_DWithin(geom, ST_Point(6, 6, 4326), 2)";
    assert_has(&run("SHOW INDEXES"), "by_place,places,geom,id,fresh");
    assert_has(
        &run(&format!("EXPLAIN FORMAT indent {near}")),
        "index=by_place",
    );
    assert_has(&run(near), "\n11\n");

    run(
        "INSERT INTO places VALUES (7, 'A/B', 'POINT(7 7)'); OPTIMIZE places;
         VACUUM places RETAIN 0 HOURS; REFRESH INDEX by_place; VACUUM INDEX by_place",
    );
    assert_has(&run("SHOW INDEXES"), "by_place,places,geom,id,fresh");
    assert_has(&run(near), "\n18\n");
    let totals = "SELECT city, count(*), max(ST_SRID(geom)) FROM places GROUP BY 1 ORDER BY 1";
    assert_has(&run(totals), "\nA/B,4,4326\nNew York,4,4326\n");
}

#[test]
fn a_dropped_index_of_a_folder_is_restored_and_removed() {
    let shell = fixture();
    assert_eq!(
        last(&shell, "RESTORE INDEX by_fare; REFRESH INDEX by_fare"),
        "1,1,5"
    );
    assert_eq!(last(&shell, "SELECT id FROM 'trips/' WHERE fare = 30"), "3");
    shell.csv(&["-c", "DROP INDEX by_fare; VACUUM INDEX by_fare"]);
    assert!(
        !shell
            .0
            .path()
            .join("spatial-warehouse/indexes/by_fare")
            .exists()
    );
}

#[test]
fn a_stream_and_its_view_carry_on() {
    let shell = fixture();
    assert_eq!(last(&shell, "SELECT pings FROM totals"), "9");
    let shell = shell
        .with("json/3.json", "{\"id\": 3}\n{\"id\": 30}\n")
        .with("json/new.json", "{\"id\": 40}\n");
    assert_eq!(last(&shell, "REFRESH TABLE pings"), "pings,appended,2,2,");
    assert_eq!(last(&shell, "REFRESH TABLE pings"), "pings,unchanged,0,0,");
    assert_eq!(
        last(&shell, "SELECT count(*), sum(id) FROM pings"),
        "11,106"
    );
    assert_eq!(
        last(&shell, "REFRESH TABLE totals; SELECT pings FROM totals"),
        "11"
    );

    // From the first refresh on, it knows more of the old files than their sizes.
    let shell = shell.with("json/4.json", "{\"id\": 5}\n");
    assert_has(
        &shell.fail(&["-c", "REFRESH TABLE pings"]).1,
        "'4.json' changed",
    );
    shell.csv(&[
        "-c",
        "DROP STREAMING TABLE pings; DROP MATERIALIZED VIEW totals",
    ]);
    assert!(
        !shell
            .0
            .path()
            .join("spatial-warehouse/tables/pings")
            .exists()
    );
}

#[test]
fn a_stream_of_csv_carries_on_unless_it_took_half_a_line() {
    let shell = fixture();
    assert_has(
        &last(&shell, "REFRESH TABLE stops"),
        "unchanged,0,0,'bad.csv' is set aside",
    );

    let shell = fixture()
        .with("csv/whole.csv", "id,lon\r\n1,-97.5\r\n4,-97\r\n")
        .with("csv/bad.csv", "id,lon\n3,-96\n")
        .with("csv/cut.csv", "id,lon\n2,-97.74\n");
    assert_has(
        &shell.fail(&["-c", "REFRESH TABLE stops"]).1,
        "'cut.csv' changed",
    );
    let shell = shell.with("csv/cut.csv", "id,lon\n2,-9\n5,-95\n");
    assert_eq!(last(&shell, "REFRESH TABLE stops"), "stops,appended,3,3,");
    assert_eq!(
        last(&shell, "SELECT count(*), sum(lon) FROM stops"),
        "5,-394.5"
    );
}

#[test]
fn columns_with_the_crs_of_a_prj_file_carry_on() {
    let shell = fixture_in("prj");
    let open = "CREATE EXTERNAL TABLE sites STORED AS DELTA LOCATION 'sites'";
    let run = |sql: &str| last(&shell, &format!("{open}; {sql}"));
    assert_has(&run("SHOW INDEXES"), "by_site,sites,known,id,fresh");
    run("COPY (SELECT * FROM sites) TO 'in/1.parquet';
         INSERT INTO sites SELECT id, ST_Point(500000, 0, 26918), custom FROM 'in/1.parquet';
         OPTIMIZE sites; REFRESH INDEX by_site;
         REFRESH STREAMING TABLE arrivals; REFRESH MATERIALIZED VIEW copies");
    assert_has(&run("SHOW INDEXES"), "by_site,sites,known,id,fresh");
    for table in ["sites", "arrivals", "copies", "'in/'"] {
        let found = format!(
            "SELECT count(*), max(ST_SRID(known)), max(ST_AsText(ST_Transform(custom, 4326), 6))
             FROM {table} WHERE ST_Intersects(known, ST_Point(500000, 0, 26918))"
        );
        assert_eq!(run(&found), "2,26918,POINT(-74.5 0)", "{table}");
    }
}
