use std::process::Command;

#[test]
fn finds_the_trees_in_each_park() {
    let output = Command::new(env!("CARGO_BIN_EXE_embedding"))
        .output()
        .unwrap();
    assert!(output.status.success(), "{output:?}");
    assert_eq!(
        String::from_utf8(output.stdout).unwrap(),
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
