//! A scalar function that gives a list of structs, as a table.

use std::sync::Arc;

use datafusion::catalog::{TableFunctionArgs, TableFunctionImpl, TableProvider};
use datafusion::common::Result;
use datafusion::datasource::ViewTable;
use datafusion::logical_expr::{Expr, LogicalPlanBuilder, ScalarUDF};

use crate::typing::type_plan;

/// It is a view, so an argument may be a subquery.
#[derive(Debug)]
pub(crate) struct Unnested(pub Arc<ScalarUDF>);

impl TableFunctionImpl for Unnested {
    fn call_with_args(&self, args: TableFunctionArgs) -> Result<Arc<dyn TableProvider>> {
        const ROWS: &str = "rows";
        let list = self.0.call(args.exprs().to_vec()).alias(ROWS);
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
