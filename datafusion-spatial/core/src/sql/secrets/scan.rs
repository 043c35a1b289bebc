//! Finding the secrets in a text.
//!
//! This goes by the look of a name and of what follows it, and uses no tokenizer. The statement that
//! an error echoes is often one with a quote missing, in which a tokenizer sees no strings at all.

use std::ops::Range;

/// A name that holds one of these, once its punctuation is dropped, is that of a secret.
const SECRET_WORDS: [&str; 17] = [
    "secret",
    "password",
    "passwd",
    "passphrase",
    "token",
    "credential",
    "signature",
    "authorization",
    "connectionstring",
    "accesskey",
    "accountkey",
    "apikey",
    "customerkey",
    "keyashex",
    "masterkey",
    "privatekey",
    "saskey",
];

/// The options of a store are secrets unless they are known not to be, since one may be misspelt.
const STORES: [&str; 8] = [
    "aws.", "azure.", "cos.", "gcp.", "gcs.", "google.", "oss.", "s3.",
];
const PLAIN_ENDINGS: [&str; 9] = [
    "file",
    "region",
    "endpoint",
    "allowhttp",
    "skipsignature",
    "nosign",
    "path",
    "oss",
    "cos",
];

/// Parameters of a URL that are secrets, though their names say little.
const SECRET_PARAMETERS: [&str; 6] = ["auth", "code", "jwt", "key", "policy", "sig"];

/// A parameter this long is taken for a secret, whatever its name.
const LONG_PARAMETER: usize = 20;

const QUOTES: [char; 3] = ['\'', '"', '`'];

pub fn is_secret_name(name: &str) -> bool {
    let letters =
        String::from_iter(name.chars().filter(char::is_ascii_alphanumeric)).to_ascii_lowercase();
    (is_store_option(name) || SECRET_WORDS.iter().any(|word| letters.contains(word)))
        && !PLAIN_ENDINGS.iter().any(|ending| letters.ends_with(ending))
}

fn is_store_option(name: &str) -> bool {
    STORES.iter().any(|store| starts_with_any_case(name, store))
}

fn starts_with_any_case(text: &str, start: &str) -> bool {
    text.get(..start.len())
        .is_some_and(|own| own.eq_ignore_ascii_case(start))
}

/// The values that follow the name of a secret, without their quotes.
pub(super) fn values(sql: &str) -> Vec<Range<usize>> {
    // The name of an encrypted column follows `::`.
    let is_in_name = |c: char| c.is_ascii_alphanumeric() || "_.-:".contains(c);
    let (mut found, mut at) = (Vec::new(), 0);
    let (mut is_in_options, mut previous) = (false, "");
    while let Some(skipped) = sql[at..].find(|c: char| c.is_ascii_alphabetic()) {
        let start = at + skipped;
        is_in_options &= !sql[at..start].contains(';');
        at = start
            + sql[start..]
                .find(|c| !is_in_name(c))
                .unwrap_or(sql.len() - start);
        let name = &sql[start..at];
        let is_set = std::mem::replace(&mut previous, name).eq_ignore_ascii_case("SET");
        is_in_options |=
            starts_with_any_case(name, "OPTION") && skip_blanks(&sql[at..]).starts_with('(');
        if !is_secret_name(name) || sql[..start].ends_with('/') {
            continue;
        }
        let is_listed = sql[..start]
            .trim_end_matches(QUOTES)
            .trim_end()
            .ends_with(['(', ',']);
        let is_option = (is_in_options && is_listed)
            || (is_store_option(name)
                && (is_in_options || is_set || (is_listed && sql[..start].ends_with('\''))));
        if let Some(value) = value_after(sql, at, is_option) {
            let text = &sql[value.clone()];
            // If the name was itself a value, this is the next name.
            if !(text.chars().all(is_in_name) && is_secret_name(text)) {
                at = value.end;
            }
            // The shell's variables stand for a secret, and are none.
            let is_variable = text.starts_with("${") && text.find('}') == Some(text.len() - 1);
            found.extend((!is_variable).then_some(value));
        }
    }
    found
}

/// Elsewhere than among options a name may be a column's, so only a quoted value counts.
fn value_after(sql: &str, name_end: usize, is_option: bool) -> Option<Range<usize>> {
    let rest = &sql[name_end..];
    let mut rest = skip_blanks(rest.strip_prefix(QUOTES).unwrap_or(rest));
    let signs: &[&str] = if is_option {
        &["=>", ":=", "=", ":", ",", "TO "]
    } else {
        &["=>", ":=", "="]
    };
    if let Some(sign) = signs.iter().find(|sign| starts_with_any_case(rest, sign)) {
        rest = skip_blanks(&rest[sign.len()..]);
    }
    let start = sql.len() - rest.len();
    let ends_value = |c: char| c.is_whitespace() || ",);".contains(c);
    let quoted = opening_quote(rest).filter(|(_, quote)| is_option || *quote != "\"");
    let Some((opening, quote)) = quoted else {
        let length = rest.find(ends_value).unwrap_or(rest.len());
        return (is_option && length > 0).then_some(start..start + length);
    };
    // A quote with more of the value right after it is escaped, or should have been.
    let body = &rest[opening..];
    let closes = |&at: &usize| {
        let escapes = body[..at]
            .chars()
            .rev()
            .take_while(|&c| c == '\\' || quote.starts_with(c))
            .count();
        (escapes % 2 == 0 || quote.len() > 1)
            && body[at + quote.len()..]
                .chars()
                .next()
                .is_none_or(ends_value)
    };
    let length = body
        .match_indices(quote)
        .map(|(at, _)| at)
        .find(closes)
        .unwrap_or(body.len());
    (length > 0).then_some(start + opening..start + opening + length)
}

/// The length of what opens a string, as in `'`, `E'` or `$tag$`, and the quote that closes it.
fn opening_quote(text: &str) -> Option<(usize, &str)> {
    if let Some(rest) = text.strip_prefix('$') {
        let tag = rest.find(|c: char| !c.is_alphanumeric() && c != '_')?;
        return rest[tag..]
            .starts_with('$')
            .then(|| (tag + 2, &text[..tag + 2]));
    }
    let prefix = ["E", "N", "R", "X", "U&", ""].into_iter();
    let prefix = prefix.filter(|prefix| starts_with_any_case(text, prefix));
    let at = prefix
        .map(str::len)
        .find(|&at| text[at..].starts_with(QUOTES))?;
    Some((at + 1, &text[at..=at]))
}

fn skip_blanks(mut text: &str) -> &str {
    loop {
        text = text.trim_start();
        let end = match text.get(..2) {
            Some("--") => "\n",
            Some("/*") => "*/",
            _ => return text,
        };
        text = text.split_once(end).map_or("", |(_, rest)| rest);
    }
}

/// The passwords and the secret parameters of URLs.
pub(super) fn in_urls(text: &str) -> Vec<Range<usize>> {
    let (mut found, mut end) = (Vec::new(), 0);
    for (at, mark) in text.match_indices("://") {
        let start = at + mark.len();
        if start > end {
            let is_end = |c: char| c.is_whitespace() || QUOTES.contains(&c);
            end = text[start..]
                .find(is_end)
                .map_or(text.len(), |length| start + length);
        }
        let url = &text[start..end];
        let is_web = ["http", "https"]
            .iter()
            .any(|scheme| text[..at].ends_with(scheme));
        let parts = password(url, is_web)
            .into_iter()
            .chain(secret_parameters(url));
        found.extend(
            parts
                .filter(|part| !part.is_empty())
                .map(|part| start + part.start..start + part.end),
        );
    }
    found
}

/// On the web a token may stand in the user's place. Azure has the name of a container there.
fn password(url: &str, is_web: bool) -> Option<Range<usize>> {
    let authority = url.split(['/', '?', '#']).next()?;
    let is_port = |text: &str| text.bytes().all(|byte| byte.is_ascii_digit());
    match (authority.split_once(':'), authority.rfind('@')) {
        (Some((user, _)), Some(at)) if user.len() < at => Some(user.len() + 1..at),
        (_, Some(at)) => is_web.then_some(0..at),
        // An AWS key may hold a slash.
        (Some((user, rest)), None) if !is_port(rest) && !user.starts_with('[') => {
            Some(user.len() + 1..url.find('@')?)
        }
        _ => None,
    }
}

fn secret_parameters(url: &str) -> Vec<Range<usize>> {
    let Some((path, query)) = url.split_once('?') else {
        return Vec::new();
    };
    let (mut found, mut start) = (Vec::new(), path.len() + 1);
    for parameter in query.split('&') {
        // A `?` that no `=` follows is part of a glob.
        if let Some((name, value)) = parameter
            .split_once('=')
            .filter(|(name, _)| !name.contains('/'))
            && (value.len() >= LONG_PARAMETER
                || is_secret_name(name)
                || SECRET_PARAMETERS
                    .iter()
                    .any(|known| known.eq_ignore_ascii_case(name)))
        {
            found.push(start + name.len() + 1..start + parameter.len());
        }
        start += parameter.len() + 1;
    }
    found
}
