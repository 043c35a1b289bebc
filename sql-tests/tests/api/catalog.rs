//! What must hold for every declared function.

use std::collections::HashSet;

use datafusion_spatial_functions::aggregate::Analysis;
use datafusion_spatial_functions::tiles;
use datafusion_spatial_functions::{AGGREGATES, WINDOW_FUNCTIONS, functions};
use datafusion_spatial_sql_tests::{context, rows, run};

#[test]
fn declarations_are_complete_and_names_unique() {
    let mut names = HashSet::new();
    for function in functions() {
        assert!(
            function.summary.ends_with('.'),
            "{function:?} needs a summary"
        );
        assert!(
            !function.examples.is_empty(),
            "{function:?} needs an example"
        );
        for name in function.aliases.iter().chain([&function.name]) {
            assert!(
                names.insert(name.to_lowercase()),
                "{name} is declared twice"
            );
        }
        for overload in &function.overloads {
            assert_eq!(
                overload.param_names.split(", ").count(),
                overload.params.len(),
                "{function:?}{overload}"
            );
        }
    }
}

#[tokio::test]
async fn every_example_gives_the_result_shown() {
    let ctx = context();
    let mut wrong = Vec::new();
    let examples = (functions().flat_map(|function| &function.examples))
        .chain(AGGREGATES.iter().map(|aggregate| &aggregate.example))
        .chain([&Analysis::EXAMPLE, &tiles::EXAMPLE])
        .chain(WINDOW_FUNCTIONS.iter().map(|window| &window.example));
    for example in examples {
        let result = rows(&ctx, &format!("SELECT {}", example.sql)).await;
        if result != [[example.result]] {
            wrong.push(format!(
                "{} gives {result:?}, not {}",
                example.sql, example.result
            ));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn every_name_has_a_case_in_the_sql_tests() {
    let folder = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("slt");
    let files = [folder.join("functions"), folder].map(|folder| folder.read_dir().unwrap());
    let texts = (files.into_iter().flatten())
        .filter_map(|file| std::fs::read_to_string(file.unwrap().path()).ok());
    let cases = texts.collect::<String>().to_lowercase();
    let untested: Vec<_> = (functions().map(|function| function.name))
        .chain(AGGREGATES.iter().map(|aggregate| aggregate.name))
        .chain(WINDOW_FUNCTIONS.iter().map(|window| window.name))
        .filter(|name| !cases.contains(&format!("{}(", name.to_lowercase())))
        .collect();
    assert_eq!(untested, [""; 0]);
}

#[tokio::test]
async fn show_functions_lists_them() {
    let listed = rows(&context(), "SHOW FUNCTIONS LIKE 'st_area'").await;
    assert!(
        listed
            .iter()
            .flatten()
            .any(|cell| cell.contains("square metres")),
        "{listed:?}"
    );
}

/// `ST_Point(x, y)` under a call builds no WKB, and a constant is prepared once.
#[tokio::test]
async fn bare_points_and_constants_agree_with_stored_columns() {
    const SHAPE: &str = "'POLYGON((0 0,4 0,4 4,0 4,0 0),(1 1,2 1,1 2,1 1))'::geometry";
    let mut random = fastrand::Rng::with_seed(7);
    let mut ordinate = || match random.u8(..12) {
        0 => "NULL".to_owned(),
        1 => "'NaN'::double".to_owned(),
        _ => format!("{:?}", f64::from(random.i8(-1..10)) / 2.0),
    };
    let values: Vec<String> = (0..200)
        .map(|id| format!("({id}, {}, {})", ordinate(), ordinate()))
        .collect();
    let ctx = context();
    let source = format!("(VALUES {}) v(id, x, y)", values.join(", "));
    run(
        &ctx,
        &format!(
            "CREATE TABLE t AS SELECT *, ST_Point(x, y) AS point, {SHAPE} AS shape FROM {source}"
        ),
    )
    .await;
    for call in [
        "ST_Touches(a, b)",
        "ST_Within(b, a)",
        "ST_Distance(a, b)",
        "ST_DWithin(b, a, 0.5)",
        "ST_Relate(a, b)",
        "ST_AsEWKT(ST_SetSRID(b, 4326))",
        "ST_Y(b)",
    ] {
        let with = |a: &str, b: &str| {
            let call = call
                .replace("(a,", &format!("({a},"))
                .replace(" a", &format!(" {a}"));
            let call = call
                .replace("(b", &format!("({b}"))
                .replace(" b)", &format!(" {b})"));
            format!("SELECT {call} FROM t ORDER BY id")
        };
        let stored = rows(&ctx, &with("shape", "point")).await;
        assert_eq!(
            rows(&ctx, &with(SHAPE, "ST_Point(x, y)")).await,
            stored,
            "{call}"
        );
        assert_eq!(
            rows(&ctx, &with(SHAPE, "ST_SetSRID(point, id * 0)")).await,
            stored,
            "{call}"
        );
    }
}
