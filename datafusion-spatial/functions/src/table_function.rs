//! A scalar function that gives a list of structs, as a table.

use std::sync::Arc;

use datafusion::arrow::datatypes::{DataType, Field};
use datafusion::catalog::{TableFunctionArgs, TableFunctionImpl, TableProvider};
use datafusion::common::{Result, ScalarValue};
use datafusion::datasource::ViewTable;
use datafusion::logical_expr::{Cast, Expr, LogicalPlanBuilder, ScalarUDF, lit};

use crate::typing::type_plan;

/// It is a view, so an argument may be a subquery.
#[derive(Debug)]
pub(crate) struct Unnested(pub Arc<ScalarUDF>);

impl TableFunctionImpl for Unnested {
    fn call_with_args(&self, args: TableFunctionArgs) -> Result<Arc<dyn TableProvider>> {
        const ROWS: &str = "rows";
        let list = self
            .0
            .call(args.exprs().iter().map(with_cast_restored).collect())
            .alias(ROWS);
        let options = datafusion::common::UnnestOptions::new().with_preserve_nulls(false);
        let list = LogicalPlanBuilder::new(type_plan(
            LogicalPlanBuilder::empty(true).project([list])?.build()?,
        )?);
        let members = list
            .unnest_column_with_options(ROWS, options)?
            .unnest_column(ROWS)?;
        let columns = members.schema().columns().into_iter().map(|column| {
            let name = column
                .name
                .trim_start_matches(ROWS)
                .trim_start_matches('.')
                .to_owned();
            Expr::Column(column).alias(name)
        });
        Ok(Arc::new(ViewTable::new(
            type_plan(members.project(columns)?.build()?)?,
            None,
        )))
    }
}

/// DataFusion folds the arguments first, which leaves the bytes of the text for `'..'::geometry`.
fn with_cast_restored(arg: &Expr) -> Expr {
    match arg {
        // WKB starts with a 0 or a 1.
        Expr::Literal(ScalarValue::BinaryView(Some(bytes)), Some(tags))
            if bytes.first() > Some(&1) =>
        {
            let target = tags.add_to_field(Field::new("", DataType::BinaryView, true));
            let text = lit(String::from_utf8_lossy(bytes).into_owned());
            Expr::Cast(Cast::new_from_field(Box::new(text), target.into()))
        }
        other => other.clone(),
    }
}
