//! What a layout is measured by.

use std::fmt;

use arrow_schema::DataType;
use datafusion::common::{Result, plan_err};
use datafusion_spatial_functions::Origin;
use datafusion_spatial_types::SpatialType;

use super::Layout;
use datafusion_spatial_common::columns::column_named;

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Subject {
    Column(String),
    /// The columns of x and y.
    Point([String; 2]),
}

impl fmt::Display for Subject {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Column(name) => f.write_str(name),
            Self::Point([x, y]) => write!(f, "ST_Point({x}, {y})"),
        }
    }
}

impl Layout {
    /// Reads a column's name, or `ST_Point(x, y)`.
    pub(crate) fn subject(&self, text: &str) -> Result<Subject> {
        let coordinates = || {
            let (function, arguments) = text.trim().strip_suffix(')')?.split_once('(')?;
            let is_point = function.trim().eq_ignore_ascii_case("ST_Point");
            arguments.split_once(',').filter(|_| is_point)
        };
        let Some((x, y)) = coordinates().filter(|_| self.schema.index_of(text).is_err()) else {
            return self.stored_column(text).map(Subject::Column);
        };
        let [x, y] = [x, y].map(|name| {
            let name = self.stored_column(name.trim().trim_matches('"'))?;
            match self.schema.field_with_name(&name)?.data_type() {
                numbers if numbers.is_numeric() => Ok(name),
                other => plan_err!("ST_Point needs numbers, but column '{name}' holds {other}"),
            }
        });
        Ok(Subject::Point([x?, y?]))
    }

    fn stored_column(&self, name: &str) -> Result<String> {
        let name = self.schema.field(column_named(&self.schema, name)?).name();
        if self.partition_columns.contains(name) {
            return plan_err!(
                "'{name}' is a partition column: each file has one value of it, so there is no \
                 clustering to measure"
            );
        }
        Ok(name.clone())
    }

    /// Every column that is stored in the files.
    pub fn stored_columns(&self) -> Vec<Subject> {
        let names = self.schema.fields().iter().map(|field| field.name());
        let stored = names.filter(|name| !self.partition_columns.contains(name));
        stored.cloned().map(Subject::Column).collect()
    }

    /// The columns that hold a subject's coordinates, if it is spatial.
    pub(crate) fn origin(&self, subject: &Subject) -> Result<Option<Origin>> {
        Ok(match subject {
            Subject::Point([x, y]) => Some(Origin::Points {
                x: self.schema.index_of(x)?,
                y: self.schema.index_of(y)?,
            }),
            Subject::Column(name) => {
                let column = self.schema.index_of(name)?;
                SpatialType::is_spatial(self.schema.field(column)).then_some(Origin::Shapes(column))
            }
        })
    }
}

/// Whether the least and greatest value of a type say anything.
pub(crate) fn has_ranges(data_type: &DataType) -> bool {
    match data_type {
        DataType::Dictionary(_, values) => has_ranges(values),
        own => {
            own.is_numeric() || own.is_string() || own.is_temporal() || own == &DataType::Boolean
        }
    }
}
