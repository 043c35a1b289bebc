//! These run on a test's thread, whose stack is as small as that of a Tokio worker.

use datafusion_spatial::sql;
use datafusion_spatial_sql_tests::{assert_has, context, error};

use super::cells;

fn chain(count: usize, link: &str, term: impl Fn(usize) -> String) -> String {
    Vec::from_iter((0..count).map(term)).join(link)
}

#[tokio::test]
async fn long_chains_of_or_and_and_union_work() {
    let ctx = context();
    let evens = |count| chain(count, " OR ", |n| format!("i = {}", 2 * n));
    for (condition, expected) in [
        (evens(10_000), "5"),
        (format!("i > 2 AND NOT ({})", evens(2_000)), "4"),
        (chain(2_000, " AND ", |n| format!("i <> {}", 3 * n)), "6"),
        (
            format!("i IN ({})", chain(10_000, ", ", |n| (5 * n).to_string())),
            "2",
        ),
        (
            format!("{} = 250", chain(250, " + ", |_| "i".to_owned())),
            "1",
        ),
    ] {
        let sql = format!("SELECT count(*) FROM range(10) t(i) WHERE {condition}");
        assert_eq!(cells(&ctx, &sql).await, expected);
    }
    for (link, expected) in [(" UNION ALL ", "200"), (" UNION ", "7")] {
        let union = chain(200, link, |n| format!("SELECT {} AS a", n % 7));
        assert_eq!(
            cells(&ctx, &format!("SELECT count(a) FROM ({union})")).await,
            expected
        );
    }
}

#[tokio::test]
async fn the_deepest_query_that_is_allowed_runs() {
    let excepts = chain(32, " EXCEPT ", |n| {
        format!("SELECT value FROM range({n}, 50 - {n}, 99)")
    });
    assert_eq!(cells(&context(), &excepts).await, "0");
    for condition in [
        "$.value = t.value",
        "ST_DWithin(ST_Point($.value, 0), ST_Point(t.value, 0), 0.1)",
    ] {
        let joins = chain(63, " ", |n| {
            format!("LEFT JOIN range(2) $ ON {condition}").replace('$', &format!("t{n}"))
        });
        assert_eq!(
            cells(
                &context(),
                &format!("SELECT count(*) FROM range(2) t {joins}")
            )
            .await,
            "2"
        );
    }
}

#[tokio::test]
async fn what_is_too_deep_is_refused() {
    let ctx = context();
    let repeated = |link, term: &str| chain(20_000, link, |_| term.to_owned());
    for (sql, cause) in [
        (format!("SELECT {}", repeated("+", "1")), "operators deep"),
        (
            format!("SELECT {}", repeated("||", "'a'")),
            "operators deep",
        ),
        (
            format!("SELECT 1::{}", repeated("::", "INT")),
            "operators deep",
        ),
        (
            format!("SELECT [1]{}", repeated("", "[1]")),
            "operators deep",
        ),
        (
            format!(
                "CREATE MATERIALIZED VIEW v AS SELECT {}",
                repeated("+", "1")
            ),
            "operators deep",
        ),
        (format!("SELECT {} FROM", repeated("+", "1")), "Expected"),
        (format!("SELECT {}1", repeated("", "(")), "Recursion"),
        (repeated(" UNION ALL ", "SELECT 1"), "branches"),
        (repeated(" EXCEPT ", "SELECT 1"), "over one another"),
        (
            format!("SELECT 1 FROM {}", repeated(", ", "t")),
            "over one another",
        ),
        (
            format!(
                "SELECT 1 WHERE {}",
                chain(200, " OR ", |n| format!("1 IN (SELECT {n})"))
            ),
            "over one another",
        ),
    ] {
        assert_has(&error(&ctx, &sql).await, cause);
    }
}

#[test]
fn a_long_statement_is_cloned_and_shown_as_it_was_written() {
    let text = format!("SELECT {}", chain(10_000, " OR ", |n| format!("i = {n}")));
    let statements = sql::parse(&context().state(), &text).unwrap();
    assert!(statements.clone()[0].to_string() == text);
}
