//! `format`, with PostgreSQL's `%s`, `%L` and `%I`, or with DuckDB's `{}` and `{:.2f}`.

use datafusion::common::{Result, plan_datafusion_err, plan_err};
use datafusion::sql::sqlparser::ast::Expr;

use super::template::{self, fill, text, text_of};

const AS_TEXT: &str = "CAST($1 AS TEXT)";

pub fn formatted(pattern: &Expr, values: &[Expr]) -> Result<Expr> {
    let Some(pattern) = text_of(pattern) else {
        return plan_err!("format takes a literal pattern; format_string takes any");
    };
    let has_percents = ["%s", "%L", "%I", "$s", "$L", "$I"]
        .iter()
        .any(|own| pattern.contains(own));
    let is_postgres = has_percents || !pattern.contains('{');
    let marks: &[char] = if is_postgres { &['%'] } else { &['{', '}'] };
    let (mut pieces, mut rest, mut next) = (Vec::new(), pattern, 0);
    while let Some(start) = rest.find(marks) {
        let (mark, tail) = rest[start..].split_at(1);
        pieces.push(text(&rest[..start]));
        if let Some(after) = tail.strip_prefix(mark) {
            pieces.push(text(mark));
            rest = after;
            continue;
        }
        let place = if is_postgres {
            percent(tail)
        } else {
            braces(tail)
        };
        let (position, sql, after) =
            place.ok_or_else(|| plan_datafusion_err!("format does not know '{mark}{tail:.8}'"))?;
        let position = position.unwrap_or(next);
        let Some(value) = values.get(position) else {
            return plan_err!("the pattern of format has more places than there are values");
        };
        pieces.push(fill(&sql, std::slice::from_ref(value))?);
        (rest, next) = (after, position + 1);
    }
    pieces.push(text(rest));
    // In PostgreSQL a NULL is left out, and in DuckDB it makes the result NULL.
    match is_postgres {
        true => template::call("concat", pieces),
        false => pieces
            .into_iter()
            .try_fold(text(""), |all, own| fill("$1 || $2", &[all, own])),
    }
}

/// Which value a place asks for, if it says so, a template for its text, and what follows the place.
type Place<'a> = (Option<usize>, String, &'a str);

fn percent(tail: &str) -> Option<Place<'_>> {
    let (position, tail) = match tail
        .split_once('$')
        .map(|(own, rest)| (own.parse::<usize>(), rest))
    {
        Some((Ok(number), rest)) => (Some(number.checked_sub(1)?), rest),
        _ => (None, tail),
    };
    let sql = match tail.chars().next()? {
        's' => AS_TEXT.to_owned(),
        'L' => format!(
            "coalesce(chr(39) || replace({AS_TEXT}, chr(39), repeat(chr(39), 2)) || chr(39), 'NULL')"
        ),
        'I' => format!(
            "CASE WHEN {AS_TEXT} ~ '^[a-z_][a-z0-9_]*$' THEN {AS_TEXT} \
             ELSE '\"' || replace({AS_TEXT}, '\"', '\"\"') || '\"' END"
        ),
        _ => return None,
    };
    Some((position, sql, &tail[1..]))
}

fn braces(tail: &str) -> Option<Place<'_>> {
    let (inside, after) = tail.split_once('}')?;
    let (position, style) = inside.split_once(':').unwrap_or((inside, ""));
    let position = (!position.is_empty())
        .then(|| position.parse())
        .transpose()
        .ok()?;
    let flags = style.trim_end_matches(['f', 'e', 'g', 'd', 'x']);
    let number = match &style[flags.len()..] {
        _ if !flags
            .chars()
            .all(|own| own.is_ascii_digit() || ".,+".contains(own)) =>
        {
            return None;
        }
        "" if flags.is_empty() => return Some((position, AS_TEXT.to_owned(), after)),
        "" if flags == "," => ("d", "BIGINT"),
        letter @ ("d" | "x") => (letter, "BIGINT"),
        letter @ ("f" | "e" | "g") => (letter, "DOUBLE"),
        _ => return None,
    };
    let written = format!(
        "format_string('%{flags}{}', CAST($1 AS {}))",
        number.0, number.1
    );
    Some((
        position,
        format!("CASE WHEN $1 IS NOT NULL THEN {written} END"),
        after,
    ))
}
