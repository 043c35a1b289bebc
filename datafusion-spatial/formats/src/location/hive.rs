//! Folders such as `year=2024/`, spelled as Hive does.

use std::borrow::Cow;
use std::fmt::Write;

use arrow_schema::DataType;
use datafusion::common::{Result, ScalarValue};
use percent_encoding::percent_decode_str;

/// What stands for NULL.
pub const NULL_NAME: &str = "__HIVE_DEFAULT_PARTITION__";

/// Those of Hive's `FileUtils.escapePathName`, with the three that it adds on Windows.
const ESCAPED: &str = "\"#%'*/:=?\\{[]^<>|";

pub fn folder_name(key: &str, value: &str) -> String {
    let mut name = String::new();
    for (part, end) in [(key, "="), (value, "")] {
        for own in part.chars() {
            if own.is_ascii_control() || ESCAPED.contains(own) {
                write!(name, "%{:02X}", u32::from(own)).ok();
            } else {
                name.push(own);
            }
        }
        name.push_str(end);
    }
    name
}

/// The keys and values in the folders of a file's path.
pub fn pairs(path: &str) -> impl DoubleEndedIterator<Item = (Cow<'_, str>, Cow<'_, str>)> {
    let folders = path.rsplit_once('/').map_or("", |(folders, _)| folders);
    let pairs = folders.split('/').filter_map(|name| name.split_once('='));
    (pairs.filter(|(key, _)| !key.is_empty())).map(|(key, value)| (unescape(key), unescape(value)))
}

fn unescape(text: &str) -> Cow<'_, str> {
    (percent_decode_str(text).decode_utf8()).unwrap_or(Cow::Borrowed(text))
}

/// The text of a key in a file's path. SQL folds the case of a name, and a folder does not.
pub fn text_of<'a>(key: &str, path: &'a str) -> Option<Cow<'a, str>> {
    let exact = pairs(path).rfind(|(own, _)| own == key);
    let found = exact.or_else(|| pairs(path).rfind(|(own, _)| own.eq_ignore_ascii_case(key)));
    found.map(|(_, value)| value)
}

/// It is NULL for a file that lies in no folder of that key.
pub fn value_of(key: &str, data_type: &DataType, path: &str) -> Result<ScalarValue> {
    let is_text = match data_type {
        DataType::Dictionary(_, values) => values.is_string(),
        own => own.is_string(),
    };
    let is_null = |text: &str| text == NULL_NAME || (!is_text && ["", "NULL"].contains(&text));
    match text_of(key, path).filter(|text| !is_null(text)) {
        Some(text) => ScalarValue::try_from_string(text.into_owned(), data_type),
        None => ScalarValue::try_new_null(data_type),
    }
}
