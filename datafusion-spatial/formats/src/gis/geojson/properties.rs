//! The names and types of the properties that some features have.

use arrow_schema::{DataType, Field};
use datafusion::common::HashMap;

use crate::cause::{Outcome, fail};
use crate::read::schema::common_type;

/// They stay in the order in which they were first seen.
#[derive(Default)]
pub struct Properties {
    fields: Vec<Field>,
    positions: HashMap<String, usize>,
}

impl Properties {
    /// `value` is JSON text.
    pub fn note(&mut self, name: &str, value: &str) -> Outcome {
        self.widen(name, &type_of(value)?);
        Ok(())
    }

    pub fn merge(&mut self, later: Self) {
        for field in later.fields {
            self.widen(field.name(), field.data_type());
        }
    }

    pub fn into_fields(self) -> Vec<Field> {
        self.fields
    }

    fn widen(&mut self, name: &str, data_type: &DataType) {
        let Some(&position) = self.positions.get(name) else {
            self.positions.insert(name.to_owned(), self.fields.len());
            return self.fields.push(Field::new(name, data_type.clone(), true));
        };
        let field = &mut self.fields[position];
        if field.data_type() != data_type {
            let common = common_type(field.data_type(), data_type);
            field.set_data_type(common.unwrap_or(DataType::Utf8View));
        }
    }
}

/// The narrowest type that holds a JSON value. An array or an object stays text.
fn type_of(value: &str) -> Outcome<DataType> {
    Ok(match value {
        "null" => DataType::Null,
        "true" | "false" => DataType::Boolean,
        _ if value.starts_with(['"', '[', '{']) => DataType::Utf8View,
        _ if value.parse::<i64>().is_ok() => DataType::Int64,
        // So large an integer is an identifier, which a float would change.
        _ if value.bytes().all(|byte| byte.is_ascii_digit()) => DataType::Utf8View,
        _ if value.parse::<f64>().is_ok() => DataType::Float64,
        _ => fail!("{value:.40} is not a JSON value"),
    })
}
