//! The example in `examples/taxi`.

use crate::Sandbox;

fn example(name: &str) -> String {
    format!(
        "{}/../../examples/taxi/{name}.sql",
        env!("CARGO_MANIFEST_DIR")
    )
}

/// Shapely gives the same counts for the generated files. They add up to all trips with a fix.
const PICKUPS: &str = "\
borough,zone,pickups
Westside,Market Square,10043
Eastside,Garden Square,8730
Westside,Market Point,6736
Eastside,Garden Heights,4669
Eastside,Mill Square,4650
Westside,Market Heights,4335
Westside,Harbor Square,2136
Eastside,Garden Point,1957
Westside,Harbor Point,1885
Eastside,Mill Point,1432
Westside,Harbor Heights,1362
Eastside,Mill Heights,1065
";

#[test]
fn counts_pickups_in_the_small_city_and_in_a_folder_of_files() {
    let shell = Sandbox::new();
    let pickups = example("pickups");
    let out = shell.csv(&["-f", &example("small_city"), "-f", &pickups]);
    assert_eq!(out, format!("count\n12\ncount\n50000\n{PICKUPS}"));

    let folder = "examples/taxi/data";
    let out = shell.csv(&["-p", folder, "-f", &example("new_york"), "-f", &pickups]);
    assert_eq!(out, PICKUPS);
}
