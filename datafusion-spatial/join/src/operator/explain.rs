//! The operator's line in EXPLAIN.

use std::fmt;
use std::sync::Arc;

use datafusion::common::JoinType;
use datafusion::physical_expr::PhysicalExpr;
use datafusion::physical_expr_common::physical_expr::fmt_sql;
use datafusion::physical_plan::{DisplayAs, DisplayFormatType};
use datafusion_spatial_common::JoinMode;

use super::{Sharing, SpatialJoinExec, projection};
use crate::plan::condition::INDEXED;

impl DisplayAs for SpatialJoinExec {
    fn fmt_as(&self, format: DisplayFormatType, f: &mut fmt::Formatter) -> fmt::Result {
        let is_tree = format == DisplayFormatType::TreeRender;
        let show = |expr: &Arc<dyn PhysicalExpr>| {
            if is_tree {
                fmt_sql(expr.as_ref()).to_string()
            } else {
                expr.to_string()
            }
        };
        let (condition, output) = (&self.plan.condition, &self.plan.output);
        let mut details = Vec::new();
        if !is_tree || output.join_type != JoinType::Inner {
            details.push(format!("join_type={}", output.join_type));
        }
        if self.mode != JoinMode::Auto {
            details.push(format!("mode={}", self.mode));
        }
        if self.sharing == Sharing::Nothing {
            details.push("inputs=shuffled".to_owned());
        }
        let terms = || condition.terms.iter();
        let predicates = terms().map(|term| term.describe(show));
        let mut indexed: Vec<_> = terms()
            .map(|term| show(&term.operands[INDEXED].expr))
            .collect();
        indexed.dedup();
        let keys = condition.keys.iter().map(|key| show(&key[INDEXED]));
        let filters = output.filters().map(|filter| show(filter.expression()));
        for (name, items, separator) in [
            ("predicate", predicates.collect(), " OR "),
            ("indexed", indexed, " and "),
            ("key", keys.collect(), " and "),
            ("filter", filters.collect(), " AND "),
        ] {
            if !items.is_empty() {
                details.push(format!("{name}={}", items.join(separator)));
            }
        }
        if is_tree {
            return writeln!(f, "{}", details.join("\n"));
        }
        let columns: Vec<_> = (output.schema.fields().iter())
            .zip(projection(&self.inputs, output))
            .map(|(field, index)| format!("{}@{index}", field.name()))
            .collect();
        details.push(format!("projection=[{}]", columns.join(", ")));
        write!(f, "SpatialJoinExec: {}", details.join(", "))
    }
}
