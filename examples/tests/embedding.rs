use std::process::Command;

fn printed_by(program: &str) -> String {
    let output = Command::new(program).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap()
}

#[test]
fn finds_the_trees_in_each_park() {
    assert_eq!(
        printed_by(env!("CARGO_BIN_EXE_embedding")),
        "\
+--------+---------+--------------+
| park   | species | location     |
+--------+---------+--------------+
| Square | elm     | POINT(1 1.5) |
| Wedge  | oak     | POINT(5 1)   |
+--------+---------+--------------+
"
    );
}

#[test]
fn takes_geo_types_in_and_out() {
    assert_eq!(
        printed_by(env!("CARGO_BIN_EXE_geo_types")),
        "\
GEOMETRY(32632): [None, Some(POINT(10.0 10.0)), Some(POINT(50.0 10.0))]
geoarrow: 3 values in \"EPSG:32632\"
"
    );
}
