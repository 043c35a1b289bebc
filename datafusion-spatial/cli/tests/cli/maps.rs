//! Maps, as text and in a browser.

use std::io::Write;
use std::process::Command;

use serde_json::{Value, json};

use crate::{Sandbox, assert_has};

const HOSTILE: &str = "</script></title><script>document.title = 1</script> & <b>";

fn map(name: &str, query: &str, options: &str) -> String {
    let shell = Sandbox::new();
    shell.csv(&["-c", &format!("COPY ({query}) TO '{name}' {options}")]);
    std::fs::read_to_string(shell.0.path().join(name)).unwrap()
}

/// The width and height in pixels of the first shape, which must be a rectangle.
fn first_rectangle(svg: &str) -> [i64; 2] {
    let steps = svg
        .split_once("l0 0 ")
        .unwrap()
        .1
        .split('z')
        .next()
        .unwrap();
    let steps: Vec<i64> = steps.split(' ').map(|own| own.parse().unwrap()).collect();
    [0, 1].map(|axis| steps.iter().skip(axis).step_by(2).max().unwrap() / 1000)
}

#[test]
fn projected_units_stay_square_and_degrees_are_narrowed() {
    let square = |srid| format!("SELECT ST_MakeEnvelope(10, 59.5, 11, 60.5, {srid}) AS g");
    assert_eq!(
        first_rectangle(&map("a.svg", &square(2263), "")),
        [900, 900]
    );
    assert_eq!(
        first_rectangle(&map("a.svg", &square(4326), "")),
        [450, 900]
    );
}

#[test]
fn dense_points_are_binned_and_strays_do_not_spoil_the_view() {
    let points = "SELECT CASE WHEN n % 100 = 0 THEN ST_Point(0, 0)
                  ELSE ST_Point(-74 + n * 6353 % 10007 / 1e5, 40 + n * 7351 % 10037 / 1e5) END AS g
                  FROM range(60000) AS t(n)";
    let svg = map("a.svg", points, "");
    let counts = svg.split("<title>points: ").skip(1);
    let counts: Vec<u64> =
        (counts.map(|own| own.split('<').next().unwrap().parse().unwrap())).collect();
    assert!((2_000..=20_000).contains(&counts.len()), "{}", counts.len());
    assert_eq!(counts.iter().sum::<u64>(), 60_000);
    assert_has(&svg, "Points out of view: 600");
}

#[test]
fn what_cannot_be_drawn_is_counted_or_refused() {
    let odd =
        "SELECT g::geometry AS g FROM (VALUES ('POINT(1 2)'), ('POINT EMPTY'), (NULL)) AS t(g)";
    assert_has(&map("a.svg", odd, ""), "Without a place: 2");
    assert_has(&map("a.svg", &format!("{odd} WHERE false"), ""), "Rows: 0");
    let shell = Sandbox::new().with("a.html", "as before");
    for (query, options, cause) in [
        ("SELECT 1", "", "needs a GEOMETRY"),
        (odd, "OPTIONS (color 'fare')", "no column 'fare'"),
        (odd, "OPTIONS (reload 'often')", "takes seconds"),
        (
            "SELECT ST_MakeEnvelope(0, 0, 1, n) FROM range(100001) AS t(n)",
            "",
            "at most 100000",
        ),
        (
            "SELECT ST_SetSRID(ST_Point(1, 2), n) FROM (VALUES (2263), (4326)) AS t(n)",
            "",
            "cannot mix",
        ),
    ] {
        let (_, message) = shell.fail(&["-c", &format!("COPY ({query}) TO 'a.html' {options}")]);
        assert_has(&message, cause);
    }
    assert_eq!(
        std::fs::read(shell.0.path().join("a.html")).unwrap(),
        b"as before"
    );
}

/// Runs a script in a page, and gives the JSON that it puts in a `<pre id="seen">`.
fn in_browser(page: &str, script: &str) -> Option<Value> {
    let names = ["chromium", "chromium-browser", "google-chrome"];
    let runs = |name: &&str| {
        Command::new(name)
            .arg("--version")
            .output()
            .is_ok_and(|own| own.status.success())
    };
    let Some(browser) = names.into_iter().find(runs) else {
        // The test harness would hide `eprintln!`.
        let note = b"skipped a test of the map page: there is no Chromium on PATH\n";
        std::io::stderr().write_all(note).unwrap();
        return None;
    };
    let page = page.replace("</body>", &format!("<script>{script}</script></body>"));
    let folder = Sandbox::new().with("page.html", page);
    let path = folder.0.path();
    let is_root = Command::new("id")
        .arg("-u")
        .output()
        .is_ok_and(|own| own.stdout == b"0\n");
    let output = Command::new(browser)
        .args([
            "--headless",
            "--disable-gpu",
            "--disable-quic",
            "--no-first-run",
            "--disable-sync",
        ])
        .args([
            "--disable-background-networking",
            "--disable-component-update",
        ])
        .args([
            "--host-resolver-rules=MAP * ~NOTFOUND",
            "--window-size=1200,800",
        ])
        .args(["--virtual-time-budget=5000", "--dump-dom"])
        .args(is_root.then_some("--no-sandbox"))
        .arg(format!(
            "--user-data-dir={}",
            path.join("profile").display()
        ))
        .arg(path.join("page.html"))
        .output()
        .unwrap();
    let dom = String::from_utf8_lossy(&output.stdout);
    let Some((_, seen)) = dom.split_once("<pre id=\"seen\">") else {
        panic!("the script did not end: {output:?}");
    };
    Some(serde_json::from_slice(&hex::decode(seen.split('<').next()?).unwrap()).unwrap())
}

fn two_zones(options: &str) -> String {
    let zones = format!(
        "SELECT * FROM (VALUES ('{HOSTILE}', 1, ST_MakeEnvelope(0, 0, 10, 10, 2263)),
                               ('north', 9, ST_MakeEnvelope(0, 10, 10, 20, 2263))) AS t(name, trips, g)"
    );
    map("a.html", &zones, options)
}

#[test]
fn a_page_pans_zooms_and_shows_values_as_text() {
    let page = two_zones(&format!("OPTIONS (color 'trips', title '{HOSTILE}')"));
    assert!(!page.contains("://"), "a page needs no network");
    let Some(seen) = in_browser(&page, concat!(include_str!("maps/page.js"), "explore();")) else {
        return;
    };
    let expected = json!({
        "title": HOSTILE,
        "scripts": 2,
        "south": format!("name: {HOSTILE}\ntrips: 1"),
        "north": "name: north\ntrips: 9",
        "outside": null,
        "colors": 2,
        "zoomed": 2,
        "panned": [40, -30],
    });
    assert_eq!(seen, expected);
}

#[test]
fn a_page_reloads_itself_and_keeps_its_view() {
    let page = two_zones("OPTIONS (reload '1')");
    if let Some(seen) = in_browser(
        &page,
        concat!(include_str!("maps/page.js"), "zoomAndAwaitReload();"),
    ) {
        assert_eq!(seen, json!({"zoomed": 2}));
    }
}

#[test]
fn the_legend_has_the_colours_of_the_map() {
    let points = "SELECT n, ST_Point(n, n) AS g FROM range(4) t(n)";
    let svg = map(
        "a.svg",
        points,
        "OPTIONS (color 'n', palette '#000000,#ff0000', classes '1,3', point_size 12)",
    );
    for (color, points, label) in [
        ("#000000", 1, "under 1"),
        ("#800000", 2, "1 to under 3"),
        ("#ff0000", 1, "3 or more"),
    ] {
        assert_eq!(svg.matches(&format!("stroke='{color}'")).count(), points);
        let swatch = svg.split_once(&format!("fill='{color}'/>")).unwrap().1;
        assert_has(swatch.split("<rect").next().unwrap(), label);
    }
    assert_has(&svg, "class='points' fill='none' stroke-width='12000'");
    assert_has(&svg, ">20 km<");
}

#[test]
fn a_page_has_layers_labels_a_scale_and_the_basemap_that_was_named() {
    let rows = format!(
        "SELECT * FROM (VALUES ('{HOSTILE}', 'first', ST_MakeEnvelope(10, 59.9, 10.2, 60.1, 4326)),
                               ('huts', 'second', ST_Point(10.1, 60.001, 4326))) AS t(kind, name, g)"
    );
    let options = format!(
        "OPTIONS (layer 'kind', label 'name', basemap 'http://tiles.invalid/{{z}}/{{x}}/{{y}}.png', attribution '{HOSTILE}')"
    );
    let Some(seen) = in_browser(
        &map("a.html", &rows, &options),
        concat!(include_str!("maps/page.js"), "useControls();"),
    ) else {
        return;
    };
    let expected = json!({
        "attribution": HOSTILE,
        "toggles": [&HOSTILE.chars().take(40).chain(['…']).collect::<String>(), "huts", "Labels", "Basemap"],
        "kilometresAcross": 11,
        "tileInMiddle": "http://tiles.invalid/11/1081/594.png",
        "labels": [["first"], ["first", "second"], ["first"]],
    });
    assert_eq!(seen, expected);
}

#[test]
fn a_shortened_name_is_reported() {
    let shell = Sandbox::new();
    let copy = "COPY (SELECT 1 AS population_2024, ST_Point(1, 2) AS g) TO 'a.shp'";
    let output = shell.command(&["-q", "-c", copy]).output().unwrap();
    assert_has(
        &String::from_utf8_lossy(&output.stderr),
        "'population_2024' is 'population'",
    );
}
