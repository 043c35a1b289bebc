//! Dividing rows among folders such as `year=2024/`.

use std::collections::HashMap;
use std::fmt::Write;

use arrow_schema::{DataType, Schema};
use datafusion::arrow::array::{RecordBatch, UInt32Array};
use datafusion::arrow::compute::take_record_batch;
use datafusion::arrow::util::display::{ArrayFormatter, FormatOptions};
use datafusion::common::{Result, exec_datafusion_err, exec_err, plan_err};
use object_store::path::Path;

use crate::location::hive::{NULL_NAME, folder_name};

#[derive(Debug, Clone)]
pub struct Partitions {
    pub columns: Vec<usize>,
    names: Vec<String>,
}

impl Partitions {
    pub fn new(schema: &Schema, names: Vec<String>) -> Result<Self> {
        let mut columns = Vec::new();
        for name in &names {
            let index = schema.index_of(name)?;
            if !can_name_folder(schema.field(index).data_type()) {
                return plan_err!(
                    "cannot partition by '{name}': it must be text, a number, a boolean or a date"
                );
            }
            columns.push(index);
        }
        Ok(Self { columns, names })
    }

    /// The rows of each folder under `root`, in the order in which they come.
    pub fn split(&self, batch: RecordBatch, root: &Path) -> Result<Vec<(Path, RecordBatch)>> {
        if self.columns.is_empty() {
            return Ok(vec![(root.clone(), batch)]);
        }
        let options = FormatOptions::new()
            .with_null(NULL_NAME)
            .with_display_error(false);
        let mut columns = Vec::new();
        for array in self.columns.iter().map(|&index| batch.column(index)) {
            let formatter = ArrayFormatter::try_new(array, &options)?;
            columns.push((formatter, array.logical_nulls()));
        }

        let mut groups: HashMap<Vec<String>, Vec<u32>> = HashMap::new();
        let mut key = vec![String::new(); columns.len()];
        for row in 0..batch.num_rows() {
            for ((text, (formatter, nulls)), name) in key.iter_mut().zip(&columns).zip(&self.names)
            {
                text.clear();
                write!(text, "{}", formatter.value(row)).map_err(|_| {
                    exec_datafusion_err!("a value of '{name}' is out of range for a folder's name")
                })?;
                if text == NULL_NAME && nulls.as_ref().is_none_or(|nulls| nulls.is_valid(row)) {
                    return exec_err!("the value '{NULL_NAME}' of '{name}' would be read as NULL");
                }
            }
            match groups.get_mut(&key) {
                Some(rows) => rows.push(row as u32),
                None => drop(groups.insert(key.clone(), vec![row as u32])),
            }
        }

        let mut groups: Vec<_> = groups.into_iter().collect();
        groups.sort_unstable_by_key(|(_, rows)| rows[0]);
        let parts = groups.into_iter().map(|(key, rows)| {
            let levels = self.names.iter().zip(key);
            let levels: Vec<_> = levels
                .map(|(name, value)| folder_name(name, &value))
                .collect();
            let folder = Path::parse(format!("{root}/{}", levels.join("/")))?;
            Ok((folder, take_record_batch(&batch, &UInt32Array::from(rows))?))
        });
        parts.collect()
    }
}

fn can_name_folder(data_type: &DataType) -> bool {
    match data_type {
        DataType::Dictionary(_, values) => can_name_folder(values),
        DataType::Boolean | DataType::Date32 | DataType::Date64 => true,
        other => other.is_string() || other.is_numeric(),
    }
}
