//! Whether an index helps a scan, and the plan that reads it instead.

use std::sync::Arc;

use datafusion::arrow::datatypes::Schema;
use datafusion::common::pruning::PrunableStatistics;
use datafusion::common::tree_node::TreeNode;
use datafusion::common::{Result, Statistics};
use datafusion::config::ConfigOptions;
use datafusion::datasource::listing::PartitionedFile;
use datafusion::datasource::physical_plan::{FileGroup, FileScanConfig, FileScanConfigBuilder};
use datafusion::datasource::source::DataSourceExec;
use datafusion::physical_expr::expressions::Column;
use datafusion::physical_expr::scalar_subquery::ScalarSubqueryExpr;
use datafusion::physical_expr::utils::collect_columns;
use datafusion::physical_expr::{PhysicalExprRef, conjunction};
use datafusion::physical_optimizer::pruning::{PruningPredicate, PruningPredicateBuilder};
use datafusion::physical_plan::ExecutionPlan;
use datafusion::physical_plan::filter::FilterExecBuilder;
use datafusion::physical_plan::union::UnionExec;
use datafusion_spatial_common::SpatialOptions;
use datafusion_spatial_common::sort::order_of;
use datafusion_spatial_formats::geoparquet::may_match_boxes;
use datafusion_spatial_functions::Origin;
use datafusion_spatial_pruning::{Criteria, Hint, Purpose};

use super::offers::{Offer, Offers, files};
use super::order::{Need, NeedKind};
use super::readers::Lease;
use crate::delta::LogStatistics;
use crate::delta::file_set::in_groups;
use crate::sort_key::Key;

/// The share of an index file that a query is taken to read, since its pages are sorted too.
const SHARE_OF_SORTED_FILE: f64 = 0.25;

/// An index is read whole if it costs at most this share of the table. The estimates are rough, and
/// the table's own order may be of use in ways that are not seen here.
const MAX_COST: f64 = 0.75;

/// The same, if its order saves a sort or a table of all groups.
const MAX_COST_IN_ORDER: f64 = 2.0;

/// An extension of a scan's files, for EXPLAIN.
pub(super) enum Verdict {
    Used {
        facts: Vec<(&'static str, String)>,
        lease: Arc<Lease>,
    },
    Unused(String),
}

/// The plan for a scan that has offers: that of the best index, or the scan with the reasons.
pub(super) fn choose(
    scan: &FileScanConfig,
    hints: &[Hint],
    need: Option<&Need>,
    config: &ConfigOptions,
) -> Result<Option<Arc<dyn ExecutionPlan>>> {
    let Some(Offers(offers)) = files(scan).next().and_then(PartitionedFile::extension) else {
        return Ok(None);
    };
    let (mut best, mut reasons) = (None::<Use>, Vec::new());
    for offer in offers {
        let weighed = offer.as_ref().map_err(String::clone).and_then(|offer| {
            weigh(offer, scan, hints, need, config)
                .map_err(|why| format!("{} {why}", offer.index.name))
        });
        match weighed {
            Ok(own) if best.as_ref().is_none_or(|best| own.rank() > best.rank()) => {
                best = Some(own)
            }
            Ok(_) => {}
            Err(reason) => reasons.push(reason),
        }
    }
    Ok(Some(match best {
        Some(best) => best.plan(scan)?,
        None => noted(scan.clone(), Verdict::Unused(reasons.join("; "))),
    }))
}

struct Use<'a> {
    offer: &'a Offer,
    /// The index's files that ordinary filters leave.
    files: Vec<PartitionedFile>,
    /// The positions of the columns by which they are sorted, if the query has a use for that.
    order: Option<Vec<usize>>,
    /// Whether it is chosen for its cost, and not because the query narrows its key.
    is_whole: bool,
    /// In bytes of the source.
    saving: f64,
}

fn weigh<'a>(
    offer: &'a Offer,
    scan: &FileScanConfig,
    hints: &[Hint],
    need: Option<&Need>,
    config: &ConfigOptions,
) -> Result<Use<'a>, String> {
    let (index, schema) = (&offer.index, &offer.output);
    let is_as_planned = scan.projected_schema().is_ok_and(|now| now == *schema)
        && scan.file_source.filter().is_none();
    if !is_as_planned {
        return Err("cannot replace a scan that another rule has changed".to_owned());
    }
    if scan.preserve_order && scan.output_ordering.is_empty() {
        return Err("has the rows in another order, and the query depends on theirs".to_owned());
    }
    let key = &index.record.key;
    let uses_boxes = SpatialOptions::of(config).enable_pruning;
    let narrows = |hint: &Hint| {
        (uses_boxes && narrows_by_boxes(hint, key, schema)) || narrows_by_values(hint, key, offer)
    };
    let order = need.and_then(|own| own.met_by(index, schema));
    let Some(own) = &offer.scan else {
        return Err("has no rows".to_owned());
    };
    if !hints.iter().any(narrows) {
        // Any other hint or limit may let the table skip more than its cost shows.
        let is_met = |hint: &Hint| order.is_some() && matches!(hint.purpose, Purpose::Nearest(_));
        let is_limited = scan.limit.is_some()
            || (order.is_none() && need.is_some_and(|own| own.kind == NeedKind::FirstRows));
        if is_limited || !hints.iter().all(is_met) {
            return Err(format!(
                "is clustered by {key}, which no filter or join narrows"
            ));
        }
        return weigh_whole(offer, own, scan, order);
    }

    let filters = hints
        .iter()
        .filter(|own| matches!(own.purpose, Purpose::Filter));
    let predicate = conjunction(filters.map(|hint| Arc::clone(&hint.expr)));
    let criteria = Criteria::new(hints);
    let bytes_to_read = |files: &mut dyn Iterator<Item = &PartitionedFile>| -> f64 {
        let read = files.filter(|file| may_match_boxes(file, schema, &criteria));
        read.map(|file| file.object_meta.size as f64).sum()
    };
    let verdicts = may_match_values(scan, &predicate, offer);
    let fresh = passing(scan, verdicts).filter(|file| offer.fresh.contains(file.path()));
    let from_source = bytes_to_read(&mut { fresh });
    let verdicts = LogStatistics::may_match(&index.snapshot, schema, predicate);
    let files: Vec<_> = passing(own, verdicts).cloned().collect();
    let share = bytes_to_read(&mut files.iter()) / index.bytes().max(1) as f64;
    let from_index = share * SHARE_OF_SORTED_FILE * index.source_bytes() as f64;
    if from_source < from_index {
        return Err("would read more than the table's own statistics leave".to_owned());
    }
    Ok(Use {
        offer,
        files,
        order,
        is_whole: false,
        saving: from_source - from_index,
    })
}

/// For a query that reads every row of the table.
fn weigh_whole<'a>(
    offer: &'a Offer,
    own: &FileScanConfig,
    table: &FileScanConfig,
    order: Option<Vec<usize>>,
) -> Result<Use<'a>, String> {
    let limit = match (&order, &table.output_ordering[..]) {
        (Some(_), []) => MAX_COST_IN_ORDER,
        (Some(_), _) | (None, []) => MAX_COST,
        (None, _) => return Err("lacks the order that the table has".to_owned()),
    };
    let cost = (offer.relative_cost).filter(|own| *own <= limit);
    let Some(cost) = cost.filter(|_| !offer.output.fields().is_empty()) else {
        return Err("is not much cheaper to read than the table".to_owned());
    };
    let fresh = files(table).filter(|file| offer.fresh.contains(file.path()));
    let bytes: f64 = fresh.map(|file| file.object_meta.size as f64).sum();
    Ok(Use {
        offer,
        files: files(own).cloned().collect(),
        order,
        is_whole: true,
        saving: bytes * (1.0 - cost / limit),
    })
}

fn narrows_by_boxes(hint: &Hint, key: &Key, schema: &Schema) -> bool {
    let column = |name: &str| schema.index_of(name).ok();
    let origin = match key {
        Key::Geometry(name) => column(name).map(Origin::Shapes),
        Key::Point([x, y]) => (column(x).zip(column(y))).map(|(x, y)| Origin::Points { x, y }),
        Key::Columns(_) => None,
    };
    let criteria = Criteria::new(std::slice::from_ref(hint));
    // The region of a subquery is not known until it has run.
    let awaits_subquery = || (hint.expr).exists(|own| Ok(own.is::<ScalarSubqueryExpr>()));
    origin.is_some_and(|origin| criteria.origins().contains(&origin))
        && (!matches!(hint.purpose, Purpose::Filter)
            || !criteria.filters().is_always()
            || awaits_subquery().unwrap_or(false))
}

fn narrows_by_values(hint: &Hint, key: &Key, offer: &Offer) -> bool {
    let sorted = match key {
        Key::Geometry(_) => &[],
        Key::Point(axes) => &axes[..],
        Key::Columns(names) => names.get(..1).unwrap_or_default(),
    };
    let columns = collect_columns(&hint.expr);
    let is_sorted = |column: &Column| sorted.contains(offer.output.field(column.index()).name());
    (!columns.is_empty() && columns.iter().all(is_sorted))
        && match hint.purpose {
            Purpose::Filter => pruning(&hint.expr, offer).is_some(),
            Purpose::Key => hint.expr.is::<Column>(),
            Purpose::Probe(_) | Purpose::Nearest(_) => false,
        }
}

fn pruning(predicate: &PhysicalExprRef, offer: &Offer) -> Option<Arc<PruningPredicate>> {
    let builder = PruningPredicateBuilder::new().with_file_schema(Arc::clone(&offer.output));
    builder.build(Arc::clone(predicate))
}

/// For each file of the table. Those of a Delta table have been through this already.
fn may_match_values(
    scan: &FileScanConfig,
    predicate: &PhysicalExprRef,
    offer: &Offer,
) -> Vec<bool> {
    let verdicts = || {
        let statistics: Option<_> = files(scan).map(|file| file.statistics.clone()).collect();
        let schema = Arc::clone(scan.file_source.table_schema().table_schema());
        let statistics = PrunableStatistics::new(statistics?, schema);
        pruning(predicate, offer)?.prune(&statistics).ok()
    };
    verdicts().unwrap_or_else(|| vec![true; files(scan).count()])
}

fn passing(scan: &FileScanConfig, verdicts: Vec<bool>) -> impl Iterator<Item = &PartitionedFile> {
    (files(scan).zip(verdicts)).filter_map(|(file, passes)| passes.then_some(file))
}

impl Use<'_> {
    /// Of two that save as much, the smaller is better.
    fn rank(&self) -> (bool, f64, f64) {
        (
            !self.is_whole,
            self.saving,
            -(self.offer.index.bytes() as f64),
        )
    }

    /// The index's rows of the fresh files, and the other files themselves.
    fn plan(self, scan: &FileScanConfig) -> Result<Arc<dyn ExecutionPlan>> {
        let offer = self.offer;
        let stale = files(scan).filter(|file| !offer.fresh.contains(file.path()));
        let stale: Vec<_> = stale.cloned().collect();
        let mut facts = vec![
            ("index", offer.index.name.clone()),
            ("fresh_files", offer.fresh.len().to_string()),
            ("stale_files", stale.len().to_string()),
        ];
        if let Some(cost) = offer.relative_cost.filter(|_| self.is_whole) {
            facts.push(("cost", format!("{:.0}% of the table", 100.0 * cost)));
        }
        let order = self.order.as_deref().unwrap_or_default();
        let names = Vec::from_iter(
            order
                .iter()
                .map(|&own| offer.output.field(own).name().as_str()),
        );
        if !names.is_empty() {
            facts.push(("order", format!("[{}]", names.join(", "))));
        }
        let lease = Arc::clone(&offer.lease);
        let verdict = Verdict::Used { facts, lease };
        let own = offer.scan.iter();
        let own = own.map(|own| in_order(with_files(own, self.files.clone()), order));
        let mut inputs: Vec<_> = own.zip([verdict]).map(|(own, is)| noted(own, is)).collect();
        if let (Some(filter), [rows]) = (&offer.filter, &mut inputs[..]) {
            let columns = (0..offer.output.fields().len()).collect();
            let filter = FilterExecBuilder::new(Arc::clone(filter), Arc::clone(rows));
            *rows = Arc::new(filter.apply_projection(Some(columns))?.build()?);
        }
        if !stale.is_empty() {
            inputs.push(DataSourceExec::from_data_source(with_files(scan, stale)));
        }
        UnionExec::try_new(inputs)
    }
}

/// A scan of other files, which keeps no promise about order or counts.
fn with_files(scan: &FileScanConfig, chosen: Vec<PartitionedFile>) -> FileScanConfig {
    let share = chosen.len() as f64 / files(scan).count().max(1) as f64;
    let mut statistics = Statistics::new_unknown(scan.file_source.table_schema().table_schema());
    statistics.num_rows = scan.statistics().num_rows.with_estimated_selectivity(share);
    statistics.num_rows = statistics.num_rows.to_inexact();
    FileScanConfigBuilder::from(scan.clone())
        .with_file_groups(in_groups(chosen, scan.file_groups.len()))
        .with_statistics(statistics)
        .with_output_ordering(Vec::new())
        .with_output_partitioning(None)
        .build()
}

/// Declares that each file is sorted by some columns, and gives it a partition of its own.
fn in_order(scan: FileScanConfig, columns: &[usize]) -> FileScanConfig {
    let alone = |file: &PartitionedFile| FileGroup::new(vec![file.clone()]);
    let groups: Vec<_> = files(&scan).map(alone).collect();
    match order_of(scan.file_schema(), columns) {
        Some(order) if !groups.is_empty() => FileScanConfigBuilder::from(scan)
            .with_file_groups(groups)
            .with_output_ordering(vec![order])
            .build(),
        _ => scan,
    }
}

/// Every file gets the verdict, since later rules drop some.
fn noted(mut scan: FileScanConfig, verdict: Verdict) -> Arc<dyn ExecutionPlan> {
    let verdict = Arc::new(verdict);
    for group in &mut scan.file_groups {
        for file in 0..group.len() {
            group[file].extensions.insert_arc(Arc::clone(&verdict));
            // The offers hold leases, which an index that is not read does not need.
            if group[file].extensions.contains::<Offers>() {
                group[file].extensions.insert(Offers(Vec::new()));
            }
        }
    }
    DataSourceExec::from_data_source(scan)
}
