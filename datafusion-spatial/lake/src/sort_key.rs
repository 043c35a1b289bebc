//! What rows are clustered by.

use std::fmt;
use std::sync::Arc;

use datafusion::arrow::datatypes::{Field, Schema};
use datafusion::common::{Result, plan_err};
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::logical_expr::Expr;
use datafusion_spatial_common::columns::column_named;
use datafusion_spatial_common::sort::sort_by_columns;
use datafusion_spatial_formats::curve_sort::{CurveSort, Places};
use datafusion_spatial_metrics::Subject;
use datafusion_spatial_types::SpatialType;
use serde::{Deserialize, Serialize};

/// Its JSON is part of the stored formats.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Key {
    Geometry(String),
    Point([String; 2]),
    Columns(Vec<String>),
}

impl Key {
    pub fn new(exprs: &[Expr], schema: &Schema) -> Result<Self> {
        const FORMS: &str = "a key is one geometry column, ST_Point of two columns, or columns";
        let field = |expr: &Expr| -> Result<&Field> {
            match expr {
                Expr::Column(column) => Ok(schema.field(column_named(schema, &column.name)?)),
                other => plan_err!("{FORMS}; {other} is not a column"),
            }
        };
        if let [Expr::ScalarFunction(call)] = exprs
            && let ("st_point", [x, y] | [x, y, Expr::Literal(..)]) = (call.name(), &call.args[..])
        {
            let [x, y] = [field(x)?, field(y)?];
            if let Some(other) = [x, y].iter().find(|own| !own.data_type().is_numeric()) {
                let (name, found) = (other.name(), other.data_type());
                return plan_err!("ST_Point needs numbers, but column '{name}' holds {found}");
            }
            return Ok(Self::Point([x.name().clone(), y.name().clone()]));
        }
        let fields = exprs.iter().map(field).collect::<Result<Vec<_>>>()?;
        let mut names = Vec::new();
        for field in &fields {
            let name = field.name().clone();
            match SpatialType::is_spatial(field) {
                true if fields.len() == 1 => return Ok(Self::Geometry(name)),
                true => return plan_err!("{FORMS}; '{name}' cannot be combined with others"),
                false if field.data_type().is_nested() => {
                    return plan_err!("column '{name}' is nested, and cannot be a key");
                }
                false if names.contains(&name) => {
                    return plan_err!("column '{name}' is in the key twice");
                }
                false => names.push(name),
            }
        }
        if names.is_empty() {
            return plan_err!("{FORMS}; none was given");
        }
        Ok(Self::Columns(names))
    }

    pub fn columns(&self) -> &[String] {
        match self {
            Self::Geometry(name) => std::slice::from_ref(name),
            Self::Point(names) => names,
            Self::Columns(names) => names,
        }
    }

    /// `None` if a column has no new name.
    pub fn renamed(&self, new_name: impl Fn(&String) -> Option<String>) -> Option<Self> {
        Some(match self {
            Self::Geometry(name) => Self::Geometry(new_name(name)?),
            Self::Point([x, y]) => Self::Point([new_name(x)?, new_name(y)?]),
            Self::Columns(names) => {
                Self::Columns(names.iter().map(new_name).collect::<Option<_>>()?)
            }
        })
    }

    pub fn subjects(&self) -> Vec<Subject> {
        match self {
            Self::Point(names) => vec![Subject::Point(names.clone())],
            _ => (self.columns().iter().cloned().map(Subject::Column)).collect(),
        }
    }

    /// Places go along a Hilbert curve, and columns in the order of the first, then of the second.
    pub async fn sort(
        &self,
        rows: SendableRecordBatchStream,
        context: &Arc<TaskContext>,
    ) -> Result<SendableRecordBatchStream> {
        let schema = rows.schema();
        self.sort_as(rows, &schema, context).await
    }

    /// As [`Self::sort`]. The columns are named and tagged as in `schema`.
    pub async fn sort_as(
        &self,
        rows: SendableRecordBatchStream,
        schema: &Schema,
        context: &Arc<TaskContext>,
    ) -> Result<SendableRecordBatchStream> {
        let columns = self.columns().iter().map(|name| schema.index_of(name));
        let columns = columns.collect::<Result<Vec<_>, _>>()?;
        let places = match self {
            Self::Columns(_) => return sort_by_columns(rows, &columns, 1, context).await,
            Self::Geometry(_) => {
                Places::Shapes(columns[0], Arc::clone(&schema.fields()[columns[0]]))
            }
            Self::Point(_) => Places::Points([columns[0], columns[1]]),
        };
        let within = Vec::new();
        CurveSort { places, within }.sort(rows, context).await
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let subjects: Vec<_> = self.subjects().iter().map(Subject::to_string).collect();
        f.write_str(&subjects.join(", "))
    }
}
