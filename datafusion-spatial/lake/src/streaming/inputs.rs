//! Telling whether a query would give the same rows as before.

use std::hash::{DefaultHasher, Hash, Hasher};

use datafusion::arrow::ipc::writer::StreamWriter;
use datafusion::catalog::{MemTable, Session, TableProvider};
use datafusion::common::Result;
use datafusion::common::tree_node::{TreeNode, TreeNodeRecursion};
use datafusion::datasource::cte_worktable::CteWorkTable;
use datafusion::datasource::source_as_provider;
use datafusion::logical_expr::{Expr, LogicalPlan, Volatility};
use datafusion_spatial_formats::table::FileTable;

use datafusion_spatial_common::position::is_position;

use crate::delta::DeltaTable;

/// The formats whose rows are all in the listed file. A Shapefile's are not.
const SELF_CONTAINED: [&str; 6] = ["parquet", "csv", "json", "arrow", "geojson", "fgb"];

/// It covers the views that the query uses, and the state of its tables. It is `None` if the rows
/// depend on anything else, such as the time. One that differs needlessly only costs a refresh.
pub(super) async fn digest(state: &dyn Session, query: &LogicalPlan) -> Result<Option<String>> {
    let (mut hasher, mut tables, mut varies) = (DefaultHasher::new(), Vec::new(), false);
    state.config_options().execution.time_zone.hash(&mut hasher);
    query.apply_with_subqueries(|node| {
        node.display().to_string().hash(&mut hasher);
        if let LogicalPlan::TableScan(scan) = node {
            tables.push(source_as_provider(&scan.source).ok());
        }
        node.apply_expressions(|expr| {
            expr.to_string().hash(&mut hasher);
            varies |= expr.exists(|own| Ok(may_vary(own)))?;
            Ok(TreeNodeRecursion::Continue)
        })
    })?;
    for table in tables {
        match table {
            Some(table) if !varies && hash_table(state, table.as_ref(), &mut hasher).await? => {}
            _ => return Ok(None),
        }
    }
    Ok((!varies).then(|| format!("{:016x}", hasher.finish())))
}

fn may_vary(expr: &Expr) -> bool {
    match expr {
        Expr::ScalarFunction(call) if is_position(&call.func) => false,
        Expr::ScalarFunction(call) => call.func.signature().volatility != Volatility::Immutable,
        Expr::ScalarVariable(..) => true,
        _ => false,
    }
}

/// Gives whether it is a table whose changes can be seen.
async fn hash_table(
    state: &dyn Session,
    table: &dyn TableProvider,
    hasher: &mut DefaultHasher,
) -> Result<bool> {
    for field in table.schema().fields() {
        field.hash(hasher);
    }
    if let Some(table) = table.downcast_ref::<DeltaTable>() {
        let snapshot = table.current().await?;
        (snapshot.state.metadata().id(), snapshot.digest_of_files()).hash(hasher);
    } else if let Some(table) = table.downcast_ref::<MemTable>() {
        // Which partition a batch is in varies from one session to the next.
        let mut sum = 0_u64;
        for partition in &table.batches {
            for batch in partition.read().await.iter() {
                let mut bytes = StreamWriter::try_new(Vec::new(), batch.schema_ref())?;
                bytes.write(batch)?;
                let mut own = DefaultHasher::new();
                own.write(bytes.get_ref());
                sum = sum.wrapping_add(own.finish());
            }
        }
        sum.hash(hasher);
    } else if let Some(table) = FileTable::like(table) {
        let options = table.options();
        format!("{:?}", options.format).hash(hasher);
        for location in table.locations() {
            (location.url(), location.glob()).hash(hasher);
        }
        for file in table.files(state).await? {
            let own = file.object_meta;
            (own.location, own.size, own.last_modified, own.e_tag).hash(hasher);
        }
        return Ok(SELF_CONTAINED.contains(&options.format.get_ext().as_str()));
    } else {
        return Ok(table.is::<CteWorkTable>());
    }
    Ok(true)
}
