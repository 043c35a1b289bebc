use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::sync::mpsc::{Receiver, channel};

use crate::{Sandbox, assert_has};

const CSV: &str = "a\n7\n";

#[test]
fn files_and_table_functions() {
    let out = Sandbox::new().with("t.json", "{\"a\":7}\n").csv(&[
        "-c",
        "CREATE EXTERNAL TABLE t STORED AS JSON LOCATION 't.json';
         COPY t TO 't.parquet';
         SELECT * FROM 't.parquet';
         SELECT stats_max FROM parquet_metadata('t.parquet');
         SELECT count(*) AS cached FROM metadata_cache()",
    ]);
    assert_eq!(out, "count\n1\na\n7\nstats_max\n7\ncached\n1\n");
}

#[test]
fn standard_input_is_data_or_sql_but_not_both() {
    let create = |name, format| {
        format!("CREATE EXTERNAL TABLE {name} STORED AS {format} LOCATION '/dev/stdin'")
    };
    let (t, u) = (create("t", "CSV"), create("u", "CSV"));
    let shell = Sandbox::new().with("stdin", CSV);
    assert_eq!(
        shell.csv(&["-c", &t, &u, "SELECT * FROM t JOIN u USING (a)"]),
        CSV
    );
    assert_has(
        &shell.fail(&["-c", &t, &create("u", "JSON")]).1,
        "already read",
    );
    assert_has(&shell.with("stdin", t).fail(&[]).1, "-c or -f");
}

/// Answers every request with [`CSV`], and hands over the head of each.
fn serve() -> (String, Receiver<String>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    let (sender, requests) = channel();
    std::thread::spawn(move || {
        for mut stream in listener.incoming().map(Result::unwrap) {
            let lines = BufReader::new(&stream).lines().map(Result::unwrap);
            let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
            let body = if head[0].starts_with("HEAD") { "" } else { CSV };
            sender.send(head.join("\n")).unwrap();
            let length = CSV.len();
            let response = format!(
                "HTTP/1.1 200 OK\r\nContent-Length: {length}\r\nETag: \"1\"\r\n\
                 Last-Modified: Wed, 01 Jan 2020 00:00:00 GMT\r\nConnection: close\r\n\r\n{body}"
            );
            stream.write_all(response.as_bytes()).unwrap();
        }
    });
    (url, requests)
}

#[test]
fn tables_over_http() {
    let (url, _requests) = serve();
    let shell = Sandbox::new();
    let create = format!("CREATE EXTERNAL TABLE t STORED AS CSV LOCATION '{url}/t.csv'");
    assert_eq!(shell.csv(&["-c", &create, "SELECT * FROM t"]), CSV);
    let direct = format!("SELECT * FROM '{url}/t.csv'");
    let out = shell.run(&["--object-store-profiling", "summary", "-c", &direct]);
    assert_has(&out, "| 7 |");
    assert_has(&out, "Summaries:");
}

#[test]
fn s3_options_reach_the_store() {
    let (url, requests) = serve();
    let create = format!(
        "CREATE EXTERNAL TABLE t STORED AS CSV LOCATION 's3://bucket/t.csv' OPTIONS (
           'aws.endpoint' '{url}', 'aws.allow_http' 'true', 'aws.region' 'moon-1',
           'aws.access_key_id' 'TestKey', 'aws.secret_access_key' 'secret', 'has_header' 'true')"
    );
    assert_eq!(Sandbox::new().csv(&["-c", &create, "SELECT * FROM t"]), CSV);
    let request = requests.recv().unwrap();
    for part in ["/bucket/t.csv", "Credential=TestKey/", "/moon-1/s3/"] {
        assert_has(&request, part);
    }
}
