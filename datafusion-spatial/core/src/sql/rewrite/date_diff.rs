//! `DATEDIFF(MINUTE, start, end)` and `DATEADD(DAY, n, time)`.
//!
//! With a bare unit, as Databricks writes it, the difference counts the whole units that have passed.
//! With a unit in quotes, as DuckDB writes it, it counts the boundaries of that unit in between.

use datafusion::common::{Result, plan_err};
use datafusion::sql::sqlparser::ast::Expr;

use super::template::{fill, text_of};

const SECOND: i64 = 1_000_000;
const DAY: i64 = 86_400 * SECOND;

#[derive(Clone, Copy)]
enum Length {
    Microseconds(i64),
    Months(i64),
}

const UNITS: [(&str, Length); 10] = [
    ("microsecond", Length::Microseconds(1)),
    ("millisecond", Length::Microseconds(1000)),
    ("second", Length::Microseconds(SECOND)),
    ("minute", Length::Microseconds(60 * SECOND)),
    ("hour", Length::Microseconds(3600 * SECOND)),
    ("day", Length::Microseconds(DAY)),
    ("week", Length::Microseconds(7 * DAY)),
    ("month", Length::Months(1)),
    ("quarter", Length::Months(3)),
    ("year", Length::Months(12)),
];

fn unit(arg: &Expr) -> Result<(&'static str, Length)> {
    let name = match arg {
        Expr::Identifier(word) => word.value.to_ascii_lowercase(),
        other => text_of(other).unwrap_or_default().to_ascii_lowercase(),
    };
    match UNITS
        .into_iter()
        .find(|own| own.0 == name.trim_end_matches('s'))
    {
        Some(unit) => Ok(unit),
        None => plan_err!(
            "{arg} is no unit of time; there are {}",
            UNITS.map(|own| own.0).join(", ")
        ),
    }
}

pub fn difference(args: &[Expr]) -> Result<Expr> {
    let (name, length) = unit(&args[0])?;
    let counts_boundaries = text_of(&args[0]).is_some();
    let [start, end] = ["$2", "$3"].map(|own| format!("CAST({own} AS TIMESTAMP(6))"));
    let number = |time: &str| format!("CAST({time} AS BIGINT)");
    let [start, end] = [start, end].map(|own| match name {
        // DuckDB's weeks are whole spans of seven days.
        "week" if counts_boundaries => format!("date_trunc('day', {own})"),
        _ if counts_boundaries => format!("date_trunc('{name}', {own})"),
        _ => own,
    });
    let sql = match length {
        Length::Microseconds(each) => format!("({} - {}) / {each}", number(&end), number(&start)),
        Length::Months(each) => {
            // The time within a month is a fraction of 32 days, so the division drops a begun month.
            let month = 32 * DAY;
            let [start, end] = [start, end].map(|own| {
                let months = number(&format!(
                    "12 * date_part('year', {own}) + date_part('month', {own})"
                ));
                let within = format!(
                    "{} - {}",
                    number(&own),
                    number(&format!("date_trunc('month', {own})"))
                );
                format!("({months} * {month} + {within})")
            });
            format!("({end} - {start}) / {}", each * month)
        }
    };
    fill(&sql, args)
}

pub fn sum(args: &[Expr]) -> Result<Expr> {
    let (name, _) = unit(&args[0])?;
    let (count, name) = if name == "quarter" {
        ("3 * $2", "month")
    } else {
        ("$2", name)
    };
    let span = format!("CAST(CAST(CAST({count} AS BIGINT) AS TEXT) || ' {name}s' AS INTERVAL)");
    fill(&format!("CAST($3 AS TIMESTAMP(6)) + {span}"), args)
}
