use crate::{Sandbox, assert_has};

#[test]
fn files_run_before_commands_and_ddl_prints_nothing() {
    let shell = Sandbox::new().with("a.sql", "CREATE TABLE t AS SELECT 1 AS a");
    let commands = ["SELECT a FROM t; SELECT 2 AS b;", "SELECT 3 AS c"];
    let out = shell.csv(&["-c", commands[0], commands[1], "-f", "a.sql"]);
    assert_eq!(out, "a\n1\nb\n2\nc\n3\n");
}

#[test]
fn semicolons_in_strings_and_comments_end_nothing() {
    let sql = "/* é;\n; */ SELECT 'é;''x' AS \"a;\" -- b; '\n, $$;$$ AS c, E'\\';' AS d;;
        -- SELECT 0;
        SELECT 'a;\n--b' AS e; /* the end; */";
    let expected = "a;,c,d\né;'x,;,';\ne\n\"a;\n--b\"\n";
    let saved = format!("\u{feff}#!/usr/bin/env x\n{sql}").replace('\n', "\r\n");
    let shell = Sandbox::new().with("a.sql", &saved).with("stdin", &saved);
    assert_eq!(shell.csv(&["-c", sql]), expected);
    assert_eq!(shell.csv(&["-f", "a.sql"]), expected);
    assert_eq!(shell.csv(&[]), expected);
}

#[test]
fn a_string_full_of_semicolons_is_one_token() {
    let sql = format!(
        "SELECT length('{}') AS n; SELECT 1 AS a",
        ";".repeat(200_000)
    );
    assert_eq!(
        Sandbox::new().with("stdin", sql).csv(&[]),
        "n\n200000\na\n1\n"
    );
}

#[test]
fn a_change_of_dialect_applies_from_the_next_statement() {
    let sql = r"SELECT '\' AS a; SET datafusion.sql_parser.dialect = 'MySQL'; SELECT '\';' AS b;";
    assert_eq!(Sandbox::new().csv(&["-c", sql]), "a\n\\\nb\n';\n");
}

#[test]
fn the_first_failure_stops_the_run_and_is_located() {
    for (bad, cause) in [
        ("SELEC 2", "SELEC"),
        ("SELECT 'open", "Unterminated"),
        ("SELECT 1 / 0", "Divide by zero"),
        ("\\nonsense", "not a command"),
    ] {
        let sql = format!("SELECT 1 AS a;\n-- note\n{bad};\nSELECT 3;");
        let shell = Sandbox::new().with("a.sql", &sql).with("stdin", &sql);
        for (args, place) in [
            (&["-f", "a.sql"][..], "in a.sql, line 3"),
            (&[], "in standard input, line 3"),
            (&["-c", &sql], "Error: "),
        ] {
            let (out, error) = shell.fail(args);
            assert_eq!(out, "a\n1\n");
            assert_has(&error, cause);
            assert_has(&error, place);
        }
    }
}

#[test]
fn an_unreadable_script_runs_nothing() {
    let shell = Sandbox::new()
        .with("a.sql", "SELECT 1")
        .with("utf16.sql", b"\xff\xfeS\0");
    for (name, cause) in [("missing.sql", "No such file"), ("utf16.sql", "UTF-8")] {
        let (out, error) = shell.fail(&["-f", "a.sql", name]);
        assert_eq!(out, "");
        assert_has(&error, name);
        assert_has(&error, cause);
    }
}

#[test]
fn backslash_commands() {
    let out = Sandbox::new()
        .with("a b.sql", "CREATE TABLE parks (g GEOMETRY(4326));")
        .with(
            "stdin",
            "\\i a b.sql\n\\d\n\\d parks\n\\?\n\\h select\n\\h Abs\n\\quiet\n\
             \\pset format nd-json\nSELECT 1 AS a;\n\\q\nSELECT never;",
        )
        .csv(&[]);
    for part in [
        "datafusion,public,parks,BASE TABLE",
        "g,GEOMETRY(4326),YES",
        "List your tables",
        "retrieve rows",
        "absolute value",
        "Quiet mode is true",
        "{\"a\":1}\n",
    ] {
        assert_has(&out, part);
    }
}

#[test]
fn a_file_that_includes_itself_is_an_error() {
    let shell = Sandbox::new().with("a.sql", "\\i a.sql");
    assert_has(&shell.fail(&["-f", "a.sql"]).1, "include itself");
}
