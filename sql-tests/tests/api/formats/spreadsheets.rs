//! CSV as spreadsheets save it.

use super::Files;

const CLEAN: [&str; 2] = ["Köln|1.5|7", "a, b|-2.25|8"];

#[tokio::test]
async fn each_spelling_gives_the_rows_of_the_clean_file() {
    let files = Files::new();
    let semicolons = "name;area;n\r\nKöln;1,5;7\r\n;;\r\na, b;-2,25;8\r\n";
    let tabs = "name\tarea\tn\nKöln\t1.5\t7\na, b\t-2.25\t8\n";
    let commas = "name,area,n\nKöln,1.5,7\n\"a, b\",-2.25,8\n";
    let wide = format!("\u{feff}{tabs}")
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    for (name, content) in [
        ("a.csv", semicolons.into()),
        (
            "b.csv",
            format!("\u{feff}Areas, 2024;;\r\n;;\r\n{semicolons}").into(),
        ),
        ("c.csv", format!("Areas\n\n{commas}").into()),
        ("d.csv", format!("Areas,,\nin km2,,\n{commas}").into()),
        ("e.csv", format!("sep=;\r\n{semicolons}").into()),
        ("f.csv", wide),
        ("g.tsv", Vec::from(tabs)),
    ] {
        files.write(name, content);
        assert_eq!(
            files.columns(name).await,
            "name Utf8, area Float64, n Int64",
            "{name}"
        );
        assert_eq!(
            files.rows(&format!("FROM '$/{name}'")).await,
            CLEAN,
            "{name}"
        );
    }
    files.write(
        "h.csv",
        Vec::from_iter(semicolons.chars().map(|own| own as u8)),
    );
    files
        .assert_unreadable("h.csv", "encoding => 'windows-1252'")
        .await;
    assert_eq!(
        files
            .rows("FROM read_csv('$/h.csv', encoding => 'latin-1')")
            .await,
        CLEAN
    );
}

#[tokio::test]
async fn what_has_two_readings_is_left_as_text_or_refused() {
    let files = Files::new();
    files.write("a.csv", "a;b\n1.234;1.234,5\n1,5;2\n");
    assert_eq!(files.columns("a.csv").await, "a Utf8, b Utf8");
    files.write("a.csv", "tags\na;b;c\nd;e;f\n");
    assert_eq!(files.rows("FROM '$/a.csv'").await, ["a;b;c", "d;e;f"]);
    files.write("a.csv", "Towns,,\n\nname,land,kind\nKöln,NRW,city\n");
    files.assert_unreadable("a.csv", "OPTIONS (skip 2)").await;
    assert_eq!(
        files
            .rows("SELECT land FROM read_csv('$/a.csv', skip => 2)")
            .await,
        ["NRW"]
    );
    assert_eq!(
        files
            .rows("SELECT count(*) FROM read_csv('$/a.csv', skip => 0)")
            .await,
        ["2"]
    );
}

#[tokio::test]
async fn threads_share_a_file_whose_cells_have_line_breaks() {
    let (files, mut rng) = (Files::new(), fastrand::Rng::with_seed(1));
    files
        .rows("SET datafusion.optimizer.repartition_file_min_size = 1")
        .await;
    let cells = [
        "plain",
        "5\" pipe",
        "\"\"",
        "\"a\nb\"",
        "\"\n\"",
        "\"1,\"\"\n2,x\n\"",
        "\"\"\"\r\n3,\"\"y\"\"\"",
        "\",\"",
    ];
    for round in 0..40 {
        let end = ["\n", "\r\n"][round % 2];
        let rows = (0..rng.usize(1..60))
            .map(|id| format!("{id},{}{end}", cells[rng.usize(..cells.len())]));
        files.write("a.csv", format!("id,note{end}{}", String::from_iter(rows)));
        files
            .rows(&format!(
                "SET datafusion.execution.target_partitions = {}",
                2 + round
            ))
            .await;
        let whole = files
            .rows("FROM read_csv('$/a.csv', multiLine => true) ORDER BY id")
            .await;
        assert_eq!(
            files.rows("FROM '$/a.csv' ORDER BY id").await,
            whole,
            "round {round}"
        );
    }
}
