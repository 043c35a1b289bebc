//! Reading and writing a Delta log by hand, as another program would.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

fn commit_file(table: &Path, version: usize) -> PathBuf {
    table.join(format!("_delta_log/{version:020}.json"))
}

pub fn versions(table: &Path) -> usize {
    (0..)
        .take_while(|&n| commit_file(table, n).exists())
        .count()
}

pub fn commit(table: &Path, actions: &[Value]) {
    fs::create_dir_all(table.join("_delta_log")).unwrap();
    let lines: Vec<_> = actions.iter().map(Value::to_string).collect();
    fs::write(commit_file(table, versions(table)), lines.join("\n")).unwrap();
}

/// The `add` of each file that the table has.
pub fn live_files(table: &Path) -> Vec<Value> {
    let mut files = BTreeMap::new();
    for version in 0..versions(table) {
        let text = fs::read_to_string(commit_file(table, version)).unwrap();
        for line in text.lines() {
            let action: Value = serde_json::from_str(line).unwrap();
            if let Some(path) = action["remove"]["path"].as_str() {
                files.remove(path);
            }
            if let Some(path) = action["add"]["path"].as_str() {
                files.insert(path.to_owned(), action["add"].clone());
            }
        }
    }
    // The names are random, and a seeded test must not depend on them.
    let mut files: Vec<_> = files.into_values().collect();
    files.sort_by_key(|file| statistics(file)["minValues"]["id"].as_i64());
    files
}

pub fn statistics(file: &Value) -> Value {
    serde_json::from_str(file["stats"].as_str().unwrap_or("null")).unwrap()
}

/// The actions that begin a table of nullable columns, each a name and a type.
pub fn definition(columns: &[(&str, &str)], partitioned_by: &[&str]) -> Vec<Value> {
    let fields = columns
        .iter()
        .map(|(name, kind)| json!({"name": name, "type": kind, "nullable": true, "metadata": {}}));
    let schema = json!({"type": "struct", "fields": fields.collect::<Vec<_>>()});
    vec![
        json!({"protocol": {"minReaderVersion": 1, "minWriterVersion": 2}}),
        json!({"metaData": {
            "id": "by-hand",
            "format": {"provider": "parquet", "options": {}},
            "schemaString": schema.to_string(),
            "partitionColumns": partitioned_by,
            "configuration": {},
        }}),
    ]
}

/// The file need not exist, if no row of it is read.
pub fn add(table: &Path, name: &str, statistics: Option<Value>) -> Value {
    json!({"add": {
        "path": name,
        "partitionValues": {},
        "size": fs::metadata(table.join(name)).map_or(1000, |file| file.len()),
        "modificationTime": 0,
        "dataChange": true,
        "stats": statistics.map(|statistics| statistics.to_string()),
    }})
}

pub fn removal(file: &Value) -> Value {
    json!({"remove": {
        "path": file["path"],
        "dataChange": true,
        "deletionTimestamp": 0,
        "deletionVector": file["deletionVector"],
    }})
}

/// Gives a file a deletion vector, in place of any that it has. The rows are in order.
pub fn delete_rows(table: &Path, file: &Value, rows: &[u16]) {
    let protocol = json!({"protocol": {
        "minReaderVersion": 3,
        "minWriterVersion": 7,
        "readerFeatures": ["deletionVectors", "timestampNtz"],
        "writerFeatures": ["deletionVectors", "timestampNtz"],
    }});
    let bitmap = roaring_bitmap(rows);
    let mut changed = file.clone();
    changed["deletionVector"] = json!({
        "storageType": "i",
        "pathOrInlineDv": z85(&bitmap),
        "sizeInBytes": bitmap.len(),
        "cardinality": rows.len(),
    });
    if changed != *file {
        commit(table, &[protocol, removal(file), json!({"add": changed})]);
    }
}

/// Delta's magic number, and then one 32-bit bitmap of one array.
fn roaring_bitmap(rows: &[u16]) -> Vec<u8> {
    let sizes = (rows.len() as u32 - 1) << 16;
    let words = [1_681_511_377, 1, 0, 0, 12_346, 1, sizes, 16];
    let values = rows.iter().flat_map(|row| row.to_le_bytes());
    (words.into_iter().flat_map(u32::to_le_bytes).chain(values)).collect()
}

fn z85(bytes: &[u8]) -> String {
    const DIGITS: &[u8] =
        b"0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ.-:+=^!/*?&<>()[]{}@%$#";
    let digits = bytes.chunks(4).flat_map(|chunk| {
        let word = (0..4).fold(0, |word, at| {
            word << 8 | *chunk.get(at).unwrap_or(&0) as usize
        });
        (0..5)
            .rev()
            .map(move |place| DIGITS[word / 85_usize.pow(place) % 85] as char)
    });
    digits.collect()
}
