//! CREATE TABLE. DataFusion's own drops the table that it replaces before it runs the query,
//! checks no rule, and leaves the rows in the order that its threads gave.

use std::sync::Arc;

use datafusion::arrow::datatypes::Schema;
use datafusion::common::tree_node::{Transformed, TreeNode, TreeNodeRecursion};
use datafusion::common::{Constraints, DFSchema, Result};
use datafusion::dataframe::DataFrame;
use datafusion::datasource::MemTable;
use datafusion::logical_expr::{CreateMemoryTable, DdlStatement, LogicalPlan, LogicalPlanBuilder};
use datafusion::physical_plan::coop::CooperativeExec;
use datafusion::physical_plan::filter::FilterExec;
use datafusion::physical_plan::projection::ProjectionExec;
use datafusion::physical_plan::sorts::sort_preserving_merge::SortPreservingMergeExec;
use datafusion::physical_plan::{ExecutionPlan, collect_partitioned};
use datafusion::prelude::SessionContext;
use datafusion::sql::parser::Statement;
use datafusion::sql::sqlparser::ast::{self, ColumnOption};
use datafusion_spatial_common::position::PositionExec;

use super::memory::CheckedTable;
use super::memory::rules::{Rules, columns_of};
use crate::mends::clauses::max_length;
use crate::mends::order;

/// What a statement declares of its columns and DataFusion's plan has lost.
#[derive(Debug, Clone, Default)]
pub struct NewTable {
    /// For each declared column.
    is_nullable: Vec<bool>,
    max_lengths: Vec<(usize, usize)>,
    /// Whether it is a CREATE VIEW with IF NOT EXISTS.
    pub spares_existing: bool,
}

impl NewTable {
    pub fn declared_in(statement: &Statement) -> Self {
        let mut declared = Self {
            spares_existing: matches!(statement, Statement::Statement(own)
                if matches!(own.as_ref(), ast::Statement::CreateView(view) if view.if_not_exists)),
            ..Self::default()
        };
        if let Statement::Statement(statement) = statement
            && let ast::Statement::CreateTable(table) = statement.as_ref()
        {
            for (index, column) in table.columns.iter().enumerate() {
                let mut options = column.options.iter();
                declared
                    .is_nullable
                    .push(options.all(|own| own.option != ColumnOption::NotNull));
                declared
                    .max_lengths
                    .extend(max_length(&column.data_type).map(|most| (index, most as usize)));
            }
        }
        declared
    }

    /// For each column, whether it may be NULL, and its greatest length.
    pub fn of(columns: impl Iterator<Item = (bool, Option<usize>)>) -> Self {
        let mut declared = Self::default();
        for (index, (is_nullable, max_length)) in columns.enumerate() {
            declared.is_nullable.push(is_nullable);
            (declared.max_lengths).extend(max_length.map(|most| (index, most)));
        }
        declared
    }

    pub async fn create(self, ctx: &SessionContext, table: CreateMemoryTable) -> Result<DataFrame> {
        let exists = ctx.table_exist(table.name.clone())?;
        if exists && (table.if_not_exists || !table.or_replace) {
            // Nothing is to be made, and DataFusion says why.
            return ctx
                .execute_logical_plan(LogicalPlan::Ddl(DdlStatement::CreateMemoryTable(table)))
                .await;
        }
        let state = ctx.state();
        let query = state.optimize(&table.input)?;
        let rules = Rules {
            keys: table.constraints.to_vec(),
            max_lengths: self.max_lengths,
        };
        let given = query.schema().as_arrow();
        let fields = given.fields().iter().enumerate().map(|(index, field)| {
            // That the first rows have no NULL says nothing of later ones.
            let is_nullable = self.is_nullable.get(index).is_none_or(|&declared| declared);
            (field.as_ref().clone()).with_nullable(is_nullable && !rules.is_in_primary_key(index))
        });
        let schema = Arc::new(Schema::new_with_metadata(
            Vec::from_iter(fields),
            given.metadata().clone(),
        ));
        DFSchema::try_from(Arc::clone(&schema))?.check_names()?;

        let plan = state
            .query_planner()
            .create_physical_plan(&query, &state)
            .await?;
        let partitions = collect_partitioned(without_merge(plan)?, state.task_ctx()).await?;
        let batches = rules.admit(&schema, &partitions.concat())?;
        rules.check_keys(&batches, &[])?;

        // The optimizer takes a key for distinct, which several NULLs are not.
        let trusted = (rules.keys.iter()).filter(|key| {
            columns_of(key)
                .iter()
                .all(|&own| !schema.field(own).is_nullable())
        });
        let trusted = Constraints::new_unverified(trusted.cloned().collect());
        // In one partition, INSERT keeps the order too. A scan spreads the batches over threads.
        let rows = MemTable::try_new(schema, vec![batches])?
            .with_constraints(trusted)
            // An order without keys, since they need not be among the columns.
            .with_sort_order(Vec::from_iter(
                order::is_asked(&table.input)?.then(Vec::new),
            ))
            .with_column_defaults(table.column_defaults.into_iter().collect());
        let rows = Arc::new(rows);
        if exists {
            ctx.deregister_table(table.name.clone())?;
        }
        match rules.keys.is_empty() && rules.max_lengths.is_empty() {
            true => ctx.register_table(table.name, rows)?,
            false => ctx.register_table(table.name, Arc::new(CheckedTable { rows, rules }))?,
        };
        Ok(DataFrame::new(
            state,
            LogicalPlanBuilder::empty(false).build()?,
        ))
    }
}

/// Partitions that are stretches of the source are in order one after the other. Merging them
/// would read them one at a time.
fn without_merge(plan: Arc<dyn ExecutionPlan>) -> Result<Arc<dyn ExecutionPlan>> {
    fn is_in_stretches(plan: &Arc<dyn ExecutionPlan>) -> bool {
        let leaves_rows =
            plan.is::<ProjectionExec>() || plan.is::<FilterExec>() || plan.is::<CooperativeExec>();
        plan.is::<PositionExec>() || (leaves_rows && is_in_stretches(plan.children()[0]))
    }
    let changed = plan.transform_down(|node| {
        if node.is::<ProjectionExec>() {
            return Ok(Transformed::no(node));
        }
        let input = (node.downcast_ref::<SortPreservingMergeExec>())
            .filter(|merge| merge.fetch().is_none() && is_in_stretches(merge.input()))
            .map(|merge| Arc::clone(merge.input()));
        let is_changed = input.is_some();
        Ok(Transformed::new(
            input.unwrap_or(node),
            is_changed,
            TreeNodeRecursion::Stop,
        ))
    })?;
    Ok(changed.data)
}
