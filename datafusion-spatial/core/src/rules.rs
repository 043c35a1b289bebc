//! Every rule that the extension adds, in order, with the reason for its place.
//!
//! The host's own rules stay, in their order. Only the cluster adds one more, after all of these.

use std::sync::Arc;

use datafusion::execution::SessionStateBuilder;
use datafusion::optimizer::push_down_filter::PushDownFilter;
use datafusion::optimizer::simplify_expressions::SimplifyExpressions;
use datafusion::optimizer::{AnalyzerRule, OptimizerRule};
use datafusion::physical_optimizer::PhysicalOptimizerRule;
use datafusion::physical_optimizer::filter_pushdown::FilterPushdown;
use datafusion::physical_optimizer::join_selection::JoinSelection;
use datafusion::physical_optimizer::sanity_checker::SanityCheckPlan;
use datafusion_spatial_common::position::CountAtSources;
use datafusion_spatial_formats::FileIndexes;
use datafusion_spatial_formats::geoparquet::{CopyToGeoParquet, EvenShares, Pruning};
use datafusion_spatial_functions::gathering::GatherInBuckets;
use datafusion_spatial_functions::typing::SpatialTyping;
use datafusion_spatial_functions::window::ReserveClusteredRows;
use datafusion_spatial_join::{self as join, HINT_SEARCH};
#[cfg(feature = "lake")]
use datafusion_spatial_lake::index::{ChooseIndexes, DropReplacedRowsFirst, IndexNotes};

use self::Place::{After, Before, Last, Next};
use crate::mends::{ChangeMatchingRows, RefuseLostFilters, SpatialOrder};

fn analyzer_rules() -> Vec<(Place, Arc<dyn AnalyzerRule + Send + Sync>)> {
    vec![
        // These two make new plans, which the typing pass must see.
        (Next, Arc::new(ChangeMatchingRows)),
        (Next, Arc::new(SpatialOrder)),
        // Before DataFusion's coercion, which would relabel bytes and drop tags.
        (Next, Arc::new(SpatialTyping)),
        // Needs the types, to tell whether a write has spatial columns.
        (Last, Arc::new(CopyToGeoParquet)),
    ]
}

fn logical_rules() -> Vec<(Place, Arc<dyn OptimizerRule + Send + Sync>)> {
    let simplify = SimplifyExpressions::new().name().to_owned();
    let push_filters = PushDownFilter::new().name().to_owned();
    vec![
        // These two again, since PREPARE optimizes without analyzing.
        (Next, Arc::new(ChangeMatchingRows)),
        (Next, Arc::new(SpatialTyping)),
        // Constants are folded by now, and no rule has yet touched a join or a subquery.
        (After(simplify), Arc::new(join::MakeJoins)),
        // Hides the nearest-neighbour joins at once from rules that take them for filters.
        (Next, Arc::new(join::RaiseBarrier)),
        // Filters have come down as far as the barriers, and those on the queries may pass.
        (After(push_filters), Arc::new(join::FilterQueries)),
        // Each condition has reached its join.
        (Next, Arc::new(join::AvoidCrossProducts)),
        // Physical planning must meet no extension node, or a host's planner would fail.
        (Last, Arc::new(join::LowerBarrier)),
        // Judges the plan as a table will get it.
        (Next, Arc::new(RefuseLostFilters)),
    ]
}

fn physical_rules() -> Vec<(Place, Arc<dyn PhysicalOptimizerRule + Send + Sync>)> {
    let choose_joins = JoinSelection::new().name().to_owned();
    let push_filters = FilterPushdown::new().name().to_owned();
    let final_check = SanityCheckPlan::new().name().to_owned();
    vec![
        // Later rules move projections and split sources as they like.
        (Next, Arc::new(CountAtSources)),
        // Before any rule can swap the sides, or take the marker apart.
        (Next, Arc::new(join::NearestJoinRule)),
        // Later rules move the operands out of the join, and settle how inputs are partitioned.
        (After(choose_joins), Arc::new(join::SpatialJoinRule)),
        // The joins are settled, but nothing is yet pushed into scans or built on their order.
        #[cfg(feature = "lake")]
        (
            Before(push_filters.clone()),
            Arc::new(ChooseIndexes(HINT_SEARCH)),
        ),
        // The scans have their filters, and files are not yet divided among the partitions.
        (After(push_filters), Arc::new(Pruning::Files(HINT_SEARCH))),
        // No later rule merges filters.
        #[cfg(feature = "lake")]
        (Next, Arc::new(DropReplacedRowsFirst)),
        // The rest come at the end, so that DataFusion's rules see only its own sources.
        // This one moves the cuts that those rules have made in files.
        (Before(final_check), Arc::new(EvenShares(HINT_SEARCH))),
        // Replaces the Parquet source that the one before looks for.
        (Next, Arc::new(Pruning::Scans(HINT_SEARCH))),
        (Next, Arc::new(FileIndexes(HINT_SEARCH))),
        // Needs the final projection of a join, and the aggregate split into its two steps.
        (Next, Arc::new(join::GroupByIndexedRow)),
        // Takes the two steps of an aggregate that are still there.
        (Next, Arc::new(GatherInBuckets)),
        // A note is an operator, which would be in the way of the search for hints.
        (Next, Arc::new(join::NoteRule)),
        // After the rule that takes out any repartitioning which it does not need itself.
        (Next, Arc::new(join::SpreadQueries)),
        // A note too. The windows and their sorts are settled.
        (Next, Arc::new(ReserveClusteredRows)),
        // As the join's notes.
        #[cfg(feature = "lake")]
        (Next, Arc::new(IndexNotes)),
    ]
}

/// Where a rule goes among the host's. It never goes before the one above it in its list.
enum Place {
    /// Directly after the one above it, or first.
    Next,
    /// After the first rule of that name. Without one, as `Next`.
    After(String),
    /// Before the first rule of that name. Without one, as `Last`.
    Before(String),
    Last,
}

/// A second call changes nothing.
pub fn install(builder: &mut SessionStateBuilder) {
    let host = &mut builder.analyzer().get_or_insert_default().rules;
    insert(host, analyzer_rules(), |rule| rule.name());
    let host = &mut builder.optimizer().get_or_insert_default().rules;
    insert(host, logical_rules(), |rule| rule.name());
    let host = &mut builder.physical_optimizers().get_or_insert_default().rules;
    insert(host, physical_rules(), |rule| rule.name());
}

fn insert<Rule>(rules: &mut Vec<Rule>, own: Vec<(Place, Rule)>, name_of: fn(&Rule) -> &str) {
    let mut next = 0;
    for (place, rule) in own {
        let position = |name: &str| rules.iter().position(|rule| name_of(rule) == name);
        if let Some(installed) = position(name_of(&rule)) {
            next = installed + 1;
            continue;
        }
        let wanted = match place {
            Next => next,
            After(name) => position(&name).map_or(next, |earlier| earlier + 1),
            Before(name) => position(&name).unwrap_or(rules.len()),
            Last => rules.len(),
        };
        next = next.max(wanted);
        rules.insert(next, rule);
        next += 1;
    }
}
