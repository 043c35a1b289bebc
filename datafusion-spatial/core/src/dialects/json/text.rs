//! Building JSON from the text of its parts, which keep their digits as they were written.

use std::collections::BTreeMap;
use std::error::Error;

use serde_json::value::RawValue;

/// The arguments of one row.
pub type Cells<'a> = [Option<&'a str>];

pub type Outcome<T = ()> = Result<T, Box<dyn Error>>;

/// As serde_json has it for its own trees.
const MAX_DEPTH: usize = 128;

pub fn copy(cells: &Cells, out: &mut String) -> Outcome {
    out.extend(cells[0]);
    Ok(())
}

fn parse(text: &str) -> Outcome<&str> {
    let value: Result<&RawValue, _> = serde_json::from_str(text);
    Ok(value
        .map_err(|cause| format!("{text:.40} is not JSON: {cause}"))?
        .get())
}

pub fn checked(cells: &Cells, out: &mut String) -> Outcome {
    cells[0].map(parse).transpose()?;
    copy(cells, out)
}

pub fn type_name(cells: &Cells, out: &mut String) -> Outcome {
    out.extend(
        cells[0]
            .map(parse)
            .transpose()?
            .map(|own| match own.as_bytes()[0] {
                b'{' => "object",
                b'[' => "array",
                b'"' => "string",
                b't' | b'f' => "boolean",
                b'n' => "null",
                _ => "number",
            }),
    );
    Ok(())
}

/// A key and a value.
pub fn member(cells: &Cells, colon: &str, out: &mut String) -> Outcome {
    let [Some(key), value] = cells else {
        return Err("a key is NULL".into());
    };
    out.extend([&serde_json::to_string(key)?, colon, value.unwrap_or("null")]);
    Ok(())
}

pub fn object(cells: &Cells, colon: &str, comma: &str, out: &mut String) -> Outcome {
    joined(['{', '}'], comma, cells.chunks(2), out, |own, out| {
        member(own, colon, out)
    })
}

pub fn array(cells: &Cells, out: &mut String) -> Outcome {
    joined(['[', ']'], ", ", cells, out, |own, out| {
        copy(&[own.or(Some("null"))], out)
    })
}

fn joined<T>(
    [open, close]: [char; 2],
    comma: &str,
    items: impl IntoIterator<Item = T>,
    out: &mut String,
    write: impl Fn(T, &mut String) -> Outcome,
) -> Outcome {
    out.push(open);
    for (position, item) in items.into_iter().enumerate() {
        out.push_str(if position == 0 { "" } else { comma });
        write(item, out)?;
    }
    out.push(close);
    Ok(())
}

/// One level of a value.
enum Parts<'a> {
    /// Of a key that comes twice, the last value counts.
    Object(BTreeMap<String, &'a RawValue>),
    Array(Vec<&'a str>),
    Other(&'a str),
}

impl<'a> Parts<'a> {
    fn of(text: &'a str) -> Outcome<Self> {
        Ok(match text.trim_start().as_bytes().first() {
            Some(b'{') => Self::Object(serde_json::from_str(text)?),
            Some(b'[') => {
                let items: Vec<&RawValue> = serde_json::from_str(text)?;
                Self::Array(items.into_iter().map(RawValue::get).collect())
            }
            _ => Self::Other(parse(text)?),
        })
    }

    /// As PostgreSQL writes JSONB: with short keys first, and a space after each comma and colon.
    fn write(self, depth: usize, out: &mut String) -> Outcome {
        if depth > MAX_DEPTH {
            return Err(format!("JSON may be nested {MAX_DEPTH} deep").into());
        }
        let inner = |own: &str, out: &mut String| Parts::of(own)?.write(depth + 1, out);
        match self {
            Self::Other(text) => copy(&[Some(text)], out),
            Self::Array(items) => joined(['[', ']'], ", ", items, out, inner),
            Self::Object(members) => {
                let mut members = Vec::from_iter(members);
                members.sort_by_key(|own| own.0.len());
                joined(['{', '}'], ", ", members, out, |(key, value), out| {
                    member(&[Some(&key), Some("")], ": ", out)?;
                    inner(value.get(), out)
                })
            }
        }
    }
}

pub fn normalized(cells: &Cells, out: &mut String) -> Outcome {
    cells[0].map_or(Ok(()), |own| Parts::of(own)?.write(0, out))
}

/// `json - key`
pub fn without(cells: &Cells, out: &mut String) -> Outcome {
    let [Some(value), Some(key)] = *cells else {
        return Ok(());
    };
    let mut parts = Parts::of(value)?;
    match &mut parts {
        Parts::Object(members) => drop(members.remove(key)),
        Parts::Array(items) => {
            items.retain(|own| !serde_json::from_str(own).is_ok_and(|own: String| own == key))
        }
        Parts::Other(_) => return Err("only an object or an array has keys to remove".into()),
    }
    parts.write(0, out)
}

/// `json || json`
pub fn merged(cells: &Cells, out: &mut String) -> Outcome {
    let [Some(first), Some(second)] = *cells else {
        return Ok(());
    };
    let items = |parts, whole| match parts {
        Parts::Array(items) => items,
        _ => vec![whole],
    };
    let parts = match (Parts::of(first)?, Parts::of(second)?) {
        (Parts::Object(all), Parts::Object(more)) => {
            Parts::Object(all.into_iter().chain(more).collect())
        }
        (a, b) => Parts::Array([items(a, first), items(b, second)].concat()),
    };
    parts.write(0, out)
}
