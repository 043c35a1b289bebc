//! Where the order of an index saves a sort, or lets an aggregate finish one group after another.

use std::sync::Arc;

use datafusion::arrow::datatypes::Schema;
use datafusion::datasource::source::DataSourceExec;
use datafusion::physical_expr::PhysicalExprRef;
use datafusion::physical_expr::expressions::Column;
use datafusion::physical_plan::ExecutionPlan;
use datafusion::physical_plan::aggregates::AggregateExec;
use datafusion::physical_plan::filter::FilterExec;
use datafusion::physical_plan::projection::ProjectionExec;
use datafusion::physical_plan::sorts::sort::SortExec;

use super::catalog::Index;
use crate::sort_key::Key;

/// A file that has it is sorted by the key. One that OPTIMIZE has rewritten may not be.
pub(super) const SORTED_TAG: &str = "datafusion-spatial.sorted";

/// To keep their order, all files are read at once.
const MAX_FILES_IN_ORDER: usize = 64;

/// What the nearest sort, limit or aggregate above a scan does with its rows.
#[derive(Clone)]
pub(super) struct Need {
    pub kind: NeedKind,
    /// The columns of the scan that are a group's keys, or the one that is a sort's first key.
    columns: Vec<usize>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum NeedKind {
    Groups,
    Order,
    /// A limit, with or without a sort, which may skip most of any scan.
    FirstRows,
}

/// Those of the scans of a plan.
#[derive(Default)]
pub(super) struct Needs(Vec<(Arc<dyn ExecutionPlan>, Need)>);

impl Needs {
    pub fn of(plan: &Arc<dyn ExecutionPlan>) -> Self {
        let (mut needs, mut pending) = (Self::default(), vec![(plan, None::<Need>)]);
        while let Some((node, need)) = pending.pop() {
            if node.is::<DataSourceExec>() {
                needs.0.extend(need.map(|own| (Arc::clone(node), own)));
                continue;
            }
            let below = raised_by(node).or_else(|| passed_on(node, need?));
            pending.extend(node.children().into_iter().map(|own| (own, below.clone())));
        }
        needs
    }

    pub fn at(&self, scan: &DataSourceExec) -> Option<&Need> {
        let is_scan = |own: &DataSourceExec| std::ptr::eq(own, scan);
        let mut needs = self.0.iter();
        needs.find_map(|(node, need)| node.downcast_ref().is_some_and(is_scan).then_some(need))
    }
}

fn column_of(expr: &PhysicalExprRef) -> Option<usize> {
    expr.downcast_ref().map(Column::index)
}

fn raised_by(node: &Arc<dyn ExecutionPlan>) -> Option<Need> {
    if let Some(sort) = node.downcast_ref::<SortExec>() {
        return Some(Need {
            kind: sort
                .fetch()
                .map_or(NeedKind::Order, |_| NeedKind::FirstRows),
            columns: Vec::from_iter(column_of(&sort.expr().first().expr)),
        });
    }
    if node.fetch().is_some() {
        return Some(Need {
            kind: NeedKind::FirstRows,
            columns: Vec::new(),
        });
    }
    let groups = node.downcast_ref::<AggregateExec>()?.group_expr();
    let keys = groups.expr().iter().filter(|_| groups.is_single());
    Some(Need {
        kind: NeedKind::Groups,
        columns: keys.filter_map(|(key, _)| column_of(key)).collect(),
    })
}

fn passed_on(node: &Arc<dyn ExecutionPlan>, mut need: Need) -> Option<Need> {
    let columns = need.columns.iter();
    if let Some(projection) = node.downcast_ref::<ProjectionExec>() {
        let source = |&own: &usize| column_of(&projection.expr().get(own)?.expr);
        need.columns = columns.filter_map(source).collect();
    } else if let Some(kept) = node.downcast_ref::<FilterExec>()?.projection() {
        need.columns = columns.filter_map(|&own| kept.get(own).copied()).collect();
    }
    Some(need)
}

impl Need {
    /// The positions in a scan's output by which each file of an index is sorted, if that helps.
    pub fn met_by(&self, index: &Index, output: &Schema) -> Option<Vec<usize>> {
        let (Key::Columns(names), files) = (&index.record.key, &index.snapshot.files) else {
            return None;
        };
        let sorted = names.iter().map_while(|name| output.index_of(name).ok());
        let sorted: Vec<_> = sorted.collect();
        let is_met = self.columns.contains(sorted.first()?)
            && files.len() <= MAX_FILES_IN_ORDER
            && files.iter().all(|own| own.tag(SORTED_TAG).is_some());
        is_met.then_some(sorted)
    }
}
