//! Telling whether a query would give the same rows as before.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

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
use crate::relative::Roots;

/// The formats whose rows are all in the listed file. A Shapefile's are not.
const SELF_CONTAINED: [&str; 6] = ["parquet", "csv", "json", "arrow", "geojson", "fgb"];

/// What a query reads, at one moment.
pub(super) struct Inputs {
    pub digest: String,
    /// Its Delta tables, with the version of each.
    versions: Vec<(Arc<dyn TableProvider>, u64)>,
}

impl Inputs {
    /// Whether the query may have read another version. RESTORE could bring the digest back later.
    pub async fn have_moved(&self) -> Result<bool> {
        for (table, version) in &self.versions {
            if version_of(table.as_ref()).await? != Some(*version) {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

async fn version_of(table: &dyn TableProvider) -> Result<Option<u64>> {
    match table.downcast_ref::<DeltaTable>() {
        Some(table) => Ok(Some(table.current().await?.version())),
        None => Ok(None),
    }
}

/// It covers the views that the query uses, and the state of its tables. It is `None` if the rows
/// depend on anything else, such as the time. One that differs needlessly only costs a refresh.
pub(super) async fn of(state: &dyn Session, query: &LogicalPlan) -> Result<Option<Inputs>> {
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
    let mut versions = Vec::new();
    for table in tables {
        let Some(table) = table.filter(|_| !varies) else {
            return Ok(None);
        };
        let version = version_of(table.as_ref()).await?;
        if !hash_table(state, table.as_ref(), &mut hasher).await? {
            return Ok(None);
        }
        versions.extend(version.map(|own| (table, own)));
    }
    let digest = format!("{:016x}", hasher.finish());
    Ok((!varies).then_some(Inputs { digest, versions }))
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
        let (options, roots) = (table.options(), Roots::of(state)?);
        let store = table.locations()[0].url().object_store();
        format!("{:?}", options.format).hash(hasher);
        for location in table.locations() {
            let url = roots.of_urls.relative(location.url().as_str());
            (url, location.glob()).hash(hasher);
        }
        for file in table.files(state).await? {
            let own = file.object_meta;
            let path = roots.of_files.relative(&format!("{store}{}", own.location));
            (path, own.size, own.last_modified, own.e_tag).hash(hasher);
        }
        return Ok(SELF_CONTAINED.contains(&options.format.get_ext().as_str()));
    } else {
        return Ok(table.is::<CteWorkTable>());
    }
    Ok(true)
}
