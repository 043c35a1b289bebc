use std::os::unix::fs::PermissionsExt;

use crate::prompt::Prompt;
use crate::{Sandbox, assert_has};

const HISTORY: &str = ".datafusion_spatial_history";

#[test]
fn the_history_file_keeps_statements_without_their_secrets() {
    let old = "#V2\nSELECT 1;\nCOPY t TO 'x'\\nOPTIONS ('aws.session_token' 'hunter0');\n";
    let sandbox = Sandbox::new().with(HISTORY, old);
    let path = sandbox.0.path().join(HISTORY);
    let mut prompt = Prompt::new(&sandbox);
    assert!(!std::fs::read_to_string(&path).unwrap().contains("hunter"));
    for input in [
        "SELECT 2; CREATE EXTERNAL TABLE t STORED AS CSV LOCATION 't.csv' OPTIONS ('aws.region' 'moon-1',\r'aws.secret_access_key'\r'hunter1');",
        "CREATE EXTERNAL TABEL t OPTIONS (AWS.SECRET_ACCESS_KEY hunter2);",
        "SELEC * FROM 'https://me:hunter3@127.0.0.1/t.csv?X-Amz-Signature=hunter4';",
    ] {
        assert!(!prompt.ask(input).contains("hunter"), "{input}");
    }
    let history = std::fs::read_to_string(&path).unwrap();
    assert!(!history.contains("hunter"), "{history}");
    assert_has(&history, "SELECT 1;\n");
    assert_has(
        &history,
        "('aws.region' 'moon-1',\\n'aws.secret_access_key'\\n'***');",
    );
    assert_eq!(path.metadata().unwrap().permissions().mode() & 0o777, 0o600);
}

#[test]
fn an_error_shows_no_secret_from_a_variable_or_an_earlier_statement() {
    let shell = Sandbox::new();
    let unfinished = "COPY t TO 'x' OPTIONS ('aws.secret_access_key' '${key}' '${key}')";
    let earlier = "SELECT * FROM (SELECT 'a' AS password) WHERE password = '${key}'";
    let given = ["--set", "key=hunter2hunter2", "-c"];
    for sql in [&[unfinished][..], &[earlier, "SELECT hunter2hunter2"]] {
        let (out, error) = shell.fail(&[&given[..], sql].concat());
        assert_has(&error, "***");
        assert!(!(out + &error).contains("hunter"), "{error}");
    }
}
