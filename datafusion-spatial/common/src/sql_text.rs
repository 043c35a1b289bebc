//! Places in a text of SQL.

use datafusion::sql::sqlparser::tokenizer::Location;

/// The byte offset of a location, whose line and column count characters from 1.
pub fn offset(text: &str, location: Location) -> usize {
    let lines = text
        .split_inclusive('\n')
        .take(location.line.saturating_sub(1) as usize);
    let line_start: usize = lines.map(str::len).sum();
    let columns = text[line_start..]
        .chars()
        .take(location.column.saturating_sub(1) as usize);
    line_start + columns.map(char::len_utf8).sum::<usize>()
}
