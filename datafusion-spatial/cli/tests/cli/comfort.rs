//! Help, completion, expanded rows and progress.

use datafusion_spatial_sql_tests::assert_has;

use crate::Sandbox;
use crate::prompt::{Prompt, press_ctrl_c};

#[test]
fn every_topic_that_the_overview_lists_has_help() {
    let shell = Sandbox::new();
    let overview = shell.csv(&["-c", "\\h"]);
    assert_has(&overview, "ST_Contains");
    let (_, lists) = overview.split_once("one of these:").unwrap();
    let lists = lists.lines().filter(|line| line.starts_with("  "));
    let topics = lists.flat_map(|line| line[14..].split(", "));
    let commands = Vec::from_iter(topics.map(|topic| format!("\\h {topic}")));
    assert!(commands.len() > 20);
    assert_has(&shell.csv(&["-c", &commands.join("\n")]), "CLUSTER BY");
    assert_has(
        &shell.fail(&["-c", "\\h st_bufer"]).1,
        "did you mean st_buffer?",
    );
    assert_has(&shell.fail(&["-c", "\\h zzzzz"]).1, "lists the topics");
}

#[test]
fn tables_are_listed_and_rows_expanded() {
    let script = "CREATE TABLE t AS SELECT 1 AS id, ST_Point(1, 2) AS place;\n\\dt\n\\x\nFROM t;\n\\x off\nFROM t;";
    let output = Sandbox::new().run(&["-q", "-c", script]);
    assert_has(&output, "| public       | t          | BASE TABLE |");
    assert!(!output.contains("information_schema"));
    assert_has(&output, "-[ RECORD 1 ]-\nid    | 1\nplace | POINT(1 2)\n");
    assert_has(&output, "| 1  | POINT(1 2) |");
}

#[test]
fn tab_completes_tables_columns_and_functions() {
    let sandbox = Sandbox::new();
    let mut prompt = Prompt::new(&sandbox);
    prompt.ask("CREATE TABLE boroughs AS SELECT ST_Point(41, 0) AS \"Outline\";");
    assert_has(
        &prompt.ask("SELECT st_xma\t(outl\t) + 1 AS x FROM boro\t;"),
        "42.0",
    );
}

#[test]
fn a_long_query_shows_its_progress() {
    let sandbox = Sandbox::new();
    let mut prompt = Prompt::new(&sandbox);
    prompt.enter("SELECT max(value % 7) FROM range(1000000000000000);");
    prompt.wait_for("Running for ");
    prompt.wait_for(" rows read");
    press_ctrl_c(&prompt.child);
    prompt.wait_for("Cancelled.");
}
