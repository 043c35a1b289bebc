//! The members of a JSON object, each as its text.

use std::borrow::Cow;

use crate::cause::Outcome;
use crate::read::json_scanner::Scanner;

/// Visits the name and the text of each member of an object.
pub fn for_each_member<'a>(
    object: &'a str,
    mut visit: impl FnMut(Cow<'a, str>, &'a str) -> Outcome,
) -> Outcome {
    let after = |text: &'a str, mark: char| match text.trim_ascii_start().strip_prefix(mark) {
        Some(rest) => Ok(rest.trim_ascii_start()),
        None => Err(format!(
            "expected '{mark}' at {:?}",
            text.chars().take(20).collect::<String>()
        )),
    };
    let split_value = |text: &'a str| match Scanner::default().find_end(text.as_bytes()) {
        Some(end @ 1..) => Ok(text.split_at(end)),
        _ => Err("a JSON value is missing"),
    };
    let mut rest = after(object, '{')?;
    if rest == "}" {
        return Ok(());
    }
    loop {
        let (name, tail) = split_value(rest)?;
        let (value, tail) = split_value(after(tail, ':')?)?;
        visit(string(name)?, value)?;
        if tail.trim_ascii_start() == "}" {
            return Ok(());
        }
        rest = after(tail, ',')?;
    }
}

/// The content of a JSON string.
pub fn string(text: &str) -> Outcome<Cow<'_, str>> {
    let content = text
        .strip_prefix('"')
        .and_then(|rest| rest.strip_suffix('"'));
    match content {
        Some(content) if !content.contains('\\') => Ok(content.into()),
        _ => serde_json::from_str::<String>(text)
            .map(Cow::from)
            .map_err(|cause| format!("{text:.40} is not a JSON string: {cause}").into()),
    }
}
