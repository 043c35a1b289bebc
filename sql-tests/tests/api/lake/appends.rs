//! Streaming tables over files that grow, or change.

use std::fs::{self, File};
use std::time::{Duration, SystemTime};

use super::{Lake, assert_has};

const WAITS: &str = "the last line of 'a' is unterminated, and waits";
const CHANGED: &str = "'a' changed in the part that streaming table 's' has taken";
const ROWS: &str = "SELECT * FROM s ORDER BY 1";

fn stream(format: &str, schema: &str) -> String {
    let schema = match schema {
        "" => String::new(),
        _ => format!(", schema => '{schema}'"),
    };
    format!(
        "CREATE OR REFRESH STREAMING TABLE s AS
         SELECT * FROM STREAM read_files('$/in', format => '{format}'{schema})"
    )
}

impl Lake {
    pub(super) fn quieten(&self, name: &str) {
        self.set_time(name, SystemTime::now() - Duration::from_secs(11));
    }

    fn set_time(&self, name: &str, time: SystemTime) {
        let file = File::open(self.path("in").join(name)).unwrap();
        file.set_modified(time).unwrap();
    }

    /// However slow the test, the file is not quiet when a refresh first sees it.
    fn busy_file(&self, name: &str, content: impl AsRef<[u8]>) {
        self.drop_file(name, content);
        self.set_time(name, SystemTime::now() + Duration::from_secs(600));
    }
}

#[tokio::test]
async fn half_a_line_waits_for_its_rest() {
    for schema in ["id BIGINT, lon DOUBLE", ""] {
        let (lake, refresh) = (Lake::new().await, stream("csv", schema));
        lake.busy_file("a", "id,lon\n2,-9");
        assert_has(&lake.text(&refresh).await, &format!("created 0 0 {WAITS}"));
        assert_has(
            &lake.text(&refresh).await,
            &format!("unchanged 0 0 {WAITS}"),
        );
        lake.busy_file("a", "id,lon\n2,-97.74\n3,-97.7\n");
        assert_eq!(lake.text(&refresh).await, "s appended 1 2 NULL");
        assert_eq!(lake.text(&refresh).await, "s unchanged 0 0 NULL");
        assert_eq!(lake.text(ROWS).await, "2 -97.74, 3 -97.7");
    }
}

#[tokio::test]
async fn the_last_line_of_a_quiet_file_is_taken_and_must_not_grow() {
    let (lake, refresh) = (Lake::new().await, stream("csv", "id INT"));
    lake.busy_file("a", "id\n1\n2");
    assert_has(&lake.text(&refresh).await, "created 1 1 the last line");
    lake.quieten("a");
    assert_eq!(lake.text(&refresh).await, "s appended 1 1 NULL");
    lake.drop_file("a", "id\n1\n25\n");
    assert_has(&lake.error(&refresh).await, CHANGED);
    lake.drop_file("a", "id\n1\n2\r\n5\n");
    assert_eq!(lake.text(&refresh).await, "s appended 1 1 NULL");
    assert_eq!(lake.text(ROWS).await, "1, 2, 5");
}

#[tokio::test]
async fn a_record_that_never_ends_is_malformed_with_its_line() {
    for (format, start, more, cause) in [
        (
            "csv",
            "id\r\n1\r\n",
            "\r\n\"2\n3\n",
            "line 4: a quote is not closed",
        ),
        (
            "json",
            "{\"id\": 1}\n",
            "\n{\"id\": -",
            "line 3: an object is not closed",
        ),
        (
            "json",
            "[{\"id\": 1}",
            ",\n",
            "line 2: an array is not closed",
        ),
    ] {
        let (lake, refresh) = (Lake::new().await, stream(format, "id INT"));
        lake.busy_file("a", start);
        lake.run(&refresh).await;
        lake.busy_file("a", [start, more].concat());
        assert_has(&lake.text(&refresh).await, WAITS);
        lake.quieten("a");
        assert_has(&lake.error(&refresh).await, cause);
        assert_eq!(lake.text(ROWS).await, "1");
    }
}

#[tokio::test]
async fn a_bad_line_that_is_appended_is_set_aside_without_the_rows_before_it() {
    let lake = Lake::new().await;
    let refresh = stream("csv", "id INT").replace("INT'", "INT', ignoreCorruptFiles => true");
    for (text, report) in [
        ("id\n1\n", "created 1 1 NULL"),
        ("id\n1\n2\nx\n", "unchanged 0 0 'a' is set aside: line 4"),
        ("id\n1\n2\n33\n", "appended 1 2 NULL"),
    ] {
        lake.drop_file("a", text);
        assert_has(&lake.text(&refresh).await, report);
    }
    assert_eq!(lake.text(ROWS).await, "1, 2, 33");
}

/// The plain twin takes the file in once it is whole.
#[tokio::test]
async fn a_file_that_grows_by_any_steps_gives_the_rows_of_the_whole() {
    let texts = [
        (
            "csv",
            "\u{feff}note,id\r\n\"a\r\nb\",1\r\n,\r\n\"\"\"é,\",22\r\n\r\n5\" nail,3\r\n,4\r\n",
        ),
        (
            "json",
            "\u{feff}{\"id\":-1,\"note\":\"}\\\"é\"}\n{\"ID\":\n22} {\"id\":3,\"x\":[{}]}{\"id\":4}",
        ),
        (
            "json",
            "[{\"id\":1e0,\"note\":null},\r\n {\"id\":22,\"x\":true},{\"id\":3},{\"id\":4}\n]\n",
        ),
    ];
    for ((format, text), seed) in texts.into_iter().cycle().zip(0..6) {
        let (refresh, mut rng) = (
            stream(format, "id DOUBLE, note STRING"),
            fastrand::Rng::with_seed(seed),
        );
        let (whole, lake, mut length) = (Lake::new().await, Lake::new().await, 3);
        whole.drop_file("a", text);
        assert_eq!(whole.text(&refresh).await, "s created 1 4 NULL");
        while length < text.len() {
            length = text.len().min(length + rng.usize(1..12));
            lake.busy_file("a", &text.as_bytes()[..length]);
            lake.run(&refresh).await;
        }
        assert_eq!(lake.text(ROWS).await, whole.text(ROWS).await, "seed {seed}");
    }
}

/// One member of a gzip file, with its text stored as it is.
fn gzip(text: &str) -> Vec<u8> {
    let step = |sum: u32, _| (sum >> 1) ^ (0xEDB8_8320 * (sum & 1));
    let sum = !text
        .bytes()
        .fold(!0, |sum, byte| (0..8).fold(sum ^ u32::from(byte), step));
    let length = text.len() as u16;
    let header = [0x1f, 0x8b, 8, 0, 0, 0, 0, 0, 0, 255, 1];
    let (lengths, sums) = (
        [length, !length].map(u16::to_le_bytes),
        [sum, length.into()].map(u32::to_le_bytes),
    );
    [
        &header,
        lengths.as_flattened(),
        text.as_bytes(),
        sums.as_flattened(),
    ]
    .concat()
}

#[tokio::test]
async fn a_packed_file_may_grow_too() {
    let (lake, refresh) = (Lake::new().await, stream("csv", ""));
    let (first, second) = (gzip("id\n1\n"), gzip("2\n3\n"));
    for (bytes, report) in [
        (first.clone(), "created 1 1 NULL"),
        (
            [&first, &second[..17]].concat(),
            "unchanged 0 0 the last line",
        ),
        ([first, second].concat(), "appended 1 2 NULL"),
        (gzip("id\n1\n2\n3\n4\n"), "appended 1 1 NULL"),
    ] {
        lake.busy_file("a.csv.gz", bytes);
        assert_has(&lake.text(&refresh).await, report);
    }
    assert_eq!(lake.text(ROWS).await, "1, 2, 3, 4");
}

#[tokio::test]
async fn a_change_of_what_was_taken_stops_the_refresh_but_a_copy_does_not() {
    let files = Lake::new().await;
    for format in ["csv", "json", "parquet"] {
        let content = async |rows: &str| {
            let query = format!("SELECT column1 AS id FROM (VALUES {rows})");
            files
                .run(&format!("COPY ({query}) TO '$/a.{format}'"))
                .await;
            fs::read(files.path(&format!("a.{format}"))).unwrap()
        };
        let (lake, refresh) = (Lake::new().await, stream(format, "id INT"));
        let taken = content("(1), (2), (9)").await;
        lake.drop_file("a", &taken);
        lake.run(&refresh).await;
        lake.drop_file("new", content("(10)").await);
        for rows in ["(1), (3), (9)", "(1)", "(1), (3), (9), (4)"] {
            lake.drop_file("a", content(rows).await);
            assert_has(&lake.error(&refresh).await, CHANGED);
        }
        assert_eq!(lake.text(ROWS).await, "1, 2, 9");
        fs::remove_file(lake.path("in/a")).unwrap();
        lake.drop_file("a", &taken);
        assert_eq!(lake.text(&refresh).await, "s appended 1 1 NULL");
        lake.quieten("a");
        assert_eq!(lake.text(&refresh).await, "s unchanged 0 0 NULL");
    }
}

#[tokio::test]
async fn json_names_match_in_any_case() {
    let lines = r#"{"id": 1, "größe": 1, "at": {"x": 1}, "via": [{"y": 1}]}
        {"ID": 9007199254740993, "GRÖßE": 2, "At": {"X": 2}, "VIA": [{"Y": 2}]}
        {"\u0049d": 3, "Größe": 3}"#;
    let query = "SELECT id, größe, \"at\"['x'], via[1]['y'] FROM s ORDER BY id";
    for schema in [
        "ID BIGINT, größe INT, \"at\" STRUCT<x INT>, via ARRAY<STRUCT<y INT>>",
        "",
    ] {
        let (lake, refresh) = (Lake::new().await, stream("json", schema));
        lake.drop_file("a", lines);
        lake.run(&refresh).await;
        assert_eq!(
            lake.text(query).await,
            "1 1 1 1, 3 3 NULL NULL, 9007199254740993 2 2 2"
        );
    }
    let lake = Lake::new().await;
    lake.drop_file("a", r#"{"Id": 1, "id": 2, "ID": 3}"#);
    lake.run(&stream("json", "id INT")).await;
    assert_eq!(lake.text(ROWS).await, "2", "the exact name comes first");
}

#[tokio::test]
async fn codes_stay_text_and_bare_commas_are_no_rows() {
    let lake = Lake::new().await;
    lake.drop_file("a", "\u{feff}zip,n,share\n90210,0,0.5\n,,\n,,,,\n");
    lake.drop_file("b", "SHARE,n,zip\n1,10,01001\n,,\n");
    assert_eq!(lake.text(&stream("csv", "")).await, "s created 2 2 NULL");
    let query = "SELECT zip, n + 1, share * 2 FROM s ORDER BY 1";
    assert_eq!(lake.text(query).await, "01001 11 2, 90210 1 1");
    lake.drop_file("c", "zip,n,share\n1,007,1\n");
    assert_has(
        &lake.error(&stream("csv", "")).await,
        "line 2: column 'n' was taken for Int64",
    );
}
