//! `VALUES (geom), (NULL)`: a spatial value above NULL, text or a value of another CRS.
//!
//! DataFusion refuses a column whose cells differ in their tags. Their tags are hidden from it, and
//! the typing pass then brings the cells to one type.

use datafusion::common::{DFSchema, Result};
use datafusion::logical_expr::{Expr, ExprSchemable, LogicalPlanBuilder};
use datafusion::sql::sqlparser::ast::{self, SetExpr};
use datafusion_spatial_functions::typing::untagged;
use datafusion_spatial_types::SpatialType;

use super::{Context, Rewrite, when_typed};

pub struct MixedValues;

impl Rewrite for MixedValues {
    fn name(&self) -> &'static str {
        "mixed_values"
    }

    fn query(&self, query: &mut ast::Query, context: &Context) -> Result<()> {
        // DataFusion then casts each cell to its column, and compares no tags.
        if context.fills_known_columns {
            return Ok(());
        }
        let mut bodies = vec![query.body.as_mut()];
        while let Some(body) = bodies.pop() {
            match body {
                SetExpr::SetOperation { left, right, .. } => {
                    bodies.extend([left.as_mut(), right.as_mut()]);
                }
                SetExpr::Values(values) if values.rows.len() > 1 => {
                    for column in 0..values.rows[0].content.len() {
                        let rows = values.rows.iter_mut();
                        let cells = rows.filter_map(|row| row.content.get_mut(column));
                        self.column(cells.collect(), context);
                    }
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn typed(&self, cell: Expr, columns: &DFSchema) -> Result<Expr> {
        let is_text = (cell.as_literal()).is_some_and(|own| own.data_type().is_string());
        Ok(match is_text || is_spatial(&cell, columns) {
            true => untagged(cell),
            false => cell,
        })
    }
}

impl MixedValues {
    fn column(&self, cells: Vec<&mut ast::Expr>, context: &Context) {
        if cells.iter().all(|cell| matches!(cell, ast::Expr::Value(_))) {
            return;
        }
        // A cell reads no columns, so it can be planned alone. Its faults are reported later.
        let no_columns = DFSchema::empty();
        let plan_alone = |cell: &&mut ast::Expr| {
            let (expr, alias) = ((**cell).clone(), None);
            let cell = ast::ExprWithAlias { expr, alias };
            (context.state).create_logical_expr_from_sql_expr(cell, &no_columns)
        };
        let Ok(planned) = cells.iter().map(plan_alone).collect::<Result<Vec<_>>>() else {
            return;
        };
        let has_spatial = planned.iter().any(|cell| is_spatial(cell, &no_columns));
        let rows = planned.into_iter().map(|cell| vec![cell]);
        if has_spatial && LogicalPlanBuilder::values(rows.collect()).is_err() {
            cells.into_iter().for_each(|cell| when_typed(self, cell));
        }
    }
}

fn is_spatial(cell: &Expr, columns: &DFSchema) -> bool {
    (cell.to_field(columns)).is_ok_and(|(_, field)| SpatialType::is_spatial(&field))
}
