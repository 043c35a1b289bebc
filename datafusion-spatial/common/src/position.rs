//! Numbering rows in the order of their source, while several threads read it.
//!
//! A logical plan asks for the number with [`position`], directly above the source. A physical
//! rule gives each partition one stretch of the source, and counts before any row is moved.

use std::fmt;
use std::sync::{Arc, LazyLock};

use datafusion::arrow::array::{RecordBatch, UInt64Array};
use datafusion::arrow::compute::SortOptions;
use datafusion::arrow::datatypes::{DataType, Field, FieldRef, Schema};
use datafusion::common::tree_node::{Transformed, TransformedResult, TreeNode, TreeNodeRecursion};
use datafusion::common::{ColumnStatistics, Result, Statistics, internal_err};
use datafusion::config::ConfigOptions;
use datafusion::datasource::listing::PartitionedFile;
use datafusion::datasource::memory::MemorySourceConfig;
use datafusion::datasource::physical_plan::{FileGroup, FileScanConfig};
use datafusion::datasource::source::{DataSource, DataSourceExec};
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::logical_expr::{
    ColumnarValue, Expr, ReturnFieldArgs, ScalarFunctionArgs, ScalarUDF, ScalarUDFImpl, Signature,
    Volatility,
};
use datafusion::physical_expr::expressions::Column;
use datafusion::physical_expr::{
    EquivalenceProperties, PhysicalExprRef, PhysicalSortExpr, ScalarFunctionExpr,
};
use datafusion::physical_optimizer::PhysicalOptimizerRule;
use datafusion::physical_plan::execution_plan::CardinalityEffect;
use datafusion::physical_plan::filter::{FilterExec, FilterExecBuilder};
use datafusion::physical_plan::filter_pushdown::{FilterDescription, FilterPushdownPhase};
use datafusion::physical_plan::projection::{ProjectionExec, ProjectionExpr};
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::{
    ChildStats, DisplayAs, DisplayFormatType, ExecutionPlan, ExecutionPlanProperties, Partitioning,
    PlanProperties, StatisticsArgs,
};
use futures::StreamExt;

type Plan = Arc<dyn ExecutionPlan>;

const NAME: &str = "source_position";

/// A number that rises with the place of a row in its source. It has gaps.
pub fn position() -> Expr {
    ScalarUDF::from(Position).call(Vec::new())
}

pub fn is_position(function: &ScalarUDF) -> bool {
    function.inner().is::<Position>()
}

/// The position of a partition's first row. A partition has room for 17 trillion.
pub fn first_position(partition: usize) -> u64 {
    (partition as u64) << 44
}

#[derive(Debug, PartialEq, Eq, Hash)]
struct Position;

impl ScalarUDFImpl for Position {
    fn name(&self) -> &str {
        NAME
    }

    /// Volatile, so that no rule takes it for a constant.
    fn signature(&self) -> &Signature {
        static NO_ARGUMENTS: LazyLock<Signature> =
            LazyLock::new(|| Signature::nullary(Volatility::Volatile));
        &NO_ARGUMENTS
    }

    fn return_type(&self, _: &[DataType]) -> Result<DataType> {
        Ok(DataType::UInt64)
    }

    fn return_field_from_args(&self, _: ReturnFieldArgs) -> Result<FieldRef> {
        Ok(field())
    }

    fn invoke_with_args(&self, _: ScalarFunctionArgs) -> Result<ColumnarValue> {
        internal_err!("the order of a source needs the physical rule {NAME}")
    }
}

fn field() -> FieldRef {
    Arc::new(Field::new(NAME, DataType::UInt64, false))
}

/// An extension of a file whose name is random, as in a Delta table. Its time gives its place.
pub struct OrderedByTime;

/// Numbers the rows wherever a plan asks for their [`position`].
#[derive(Debug)]
pub struct CountAtSources;

impl PhysicalOptimizerRule for CountAtSources {
    fn name(&self) -> &str {
        NAME
    }

    fn schema_check(&self) -> bool {
        true
    }

    fn optimize(&self, plan: Plan, config: &ConfigOptions) -> Result<Plan> {
        let is_call = |expr: &PhysicalExprRef| {
            (expr.downcast_ref::<ScalarFunctionExpr>()).is_some_and(|call| is_position(call.fun()))
        };
        let has_call = |own: &ProjectionExpr| {
            own.expr
                .exists(|expr| Ok(is_call(expr)))
                .is_ok_and(|has| has)
        };
        plan.transform_up(|node| {
            let projection = node.downcast_ref::<ProjectionExec>();
            let Some(projection) = projection.filter(|own| own.expr().iter().any(has_call)) else {
                return Ok(Transformed::no(node));
            };
            let input = numbered(projection.input(), config)?;
            let exprs = projection.expr().iter().map(|own| {
                let expr = Arc::clone(&own.expr).transform_up(|expr| {
                    Ok(match is_call(&expr) {
                        true => Transformed::yes(last_column(&input.schema())),
                        false => Transformed::no(expr),
                    })
                });
                Ok(ProjectionExpr::new(expr.data()?, own.alias.clone()))
            });
            let exprs = exprs.collect::<Result<Vec<_>>>()?;
            Ok(Transformed::yes(
                Arc::new(ProjectionExec::try_new(exprs, input)?) as _,
            ))
        })
        .data()
    }
}

fn last_column(schema: &Schema) -> PhysicalExprRef {
    Arc::new(Column::new(NAME, schema.fields().len() - 1))
}

/// Adds the position as the last column. It counts below filters and projections, so that
/// DataFusion may still spread those over threads.
fn numbered(plan: &Plan, config: &ConfigOptions) -> Result<Plan> {
    if let Some(filter) = plan.downcast_ref::<FilterExec>() {
        let last = filter.input().schema().fields().len();
        let kept = (filter.projection().as_ref()).map(|kept| [kept, &[last][..]].concat());
        let input = numbered(filter.input(), config)?;
        let filter = FilterExecBuilder::new(Arc::clone(filter.predicate()), input)
            .with_batch_size(filter.batch_size())
            .with_default_selectivity(filter.default_selectivity())
            .with_fetch(plan.fetch());
        return Ok(Arc::new(filter.apply_projection(kept)?.build()?));
    }
    if let Some(projection) = plan.downcast_ref::<ProjectionExec>() {
        let input = numbered(projection.input(), config)?;
        let mut exprs = projection.expr().to_vec();
        exprs.push(ProjectionExpr::new(last_column(&input.schema()), NAME));
        return Ok(Arc::new(ProjectionExec::try_new(exprs, input)?));
    }
    let scan = (plan.downcast_ref::<DataSourceExec>())
        .and_then(|exec| exec.data_source().downcast_ref::<FileScanConfig>());
    Ok(PositionExec::over(match scan {
        Some(scan) => in_stretches(scan, config)?,
        None => Arc::clone(plan),
    }))
}

/// The same scan, in which each partition goes on where the one before it ends.
fn in_stretches(scan: &FileScanConfig, config: &ConfigOptions) -> Result<Plan> {
    let mut files: Vec<_> = (scan.file_groups.iter().flat_map(FileGroup::iter).cloned()).collect();
    let place = |file: &PartitionedFile| {
        let added = (file.extension::<OrderedByTime>()).map(|_| file.object_meta.last_modified);
        (added, file.path().clone(), file.range())
    };
    files.sort_by_cached_key(place);
    let with_groups = |groups| {
        let mut scan = scan.clone();
        scan.file_groups = groups;
        scan.preserve_order = true;
        scan.output_ordering.clear();
        scan.output_partitioning = None;
        DataSourceExec::from_data_source(scan) as Plan
    };
    let partitions = config.execution.target_partitions;
    let whole = with_groups(vec![FileGroup::new(files.clone())]);
    if config.optimizer.repartition_file_scans
        && let Some(cut) = whole.repartitioned(partitions, config)?
    {
        return Ok(cut);
    }
    if files.is_empty() {
        return Ok(whole);
    }
    let groups = files.chunks(files.len().div_ceil(partitions));
    Ok(with_groups(
        groups.map(|own| FileGroup::new(own.to_vec())).collect(),
    ))
}

/// Appends a count that starts at [`first_position`] in each partition.
#[derive(Debug)]
pub struct PositionExec {
    input: Plan,
    properties: Arc<PlanProperties>,
}

impl PositionExec {
    fn over(input: Plan) -> Plan {
        let given = input.schema();
        let fields = [given.fields(), &[field()][..]].concat();
        let schema = Arc::new(Schema::new_with_metadata(fields, given.metadata().clone()));
        let rising = PhysicalSortExpr::new(last_column(&schema), SortOptions::new(false, false));
        let properties = Arc::new(PlanProperties::new(
            EquivalenceProperties::new_with_orderings(schema, [[rising]]),
            Partitioning::UnknownPartitioning(input.output_partitioning().partition_count()),
            input.pipeline_behavior(),
            input.boundedness(),
        ));
        Arc::new(Self { input, properties })
    }

    pub fn input(&self) -> &Plan {
        &self.input
    }

    fn memory(&self) -> Option<&MemorySourceConfig> {
        self.input
            .downcast_ref::<DataSourceExec>()?
            .data_source()
            .downcast_ref()
    }
}

impl DisplayAs for PositionExec {
    fn fmt_as(&self, format: DisplayFormatType, f: &mut fmt::Formatter) -> fmt::Result {
        match format {
            DisplayFormatType::TreeRender => Ok(()),
            _ => write!(f, "{}", self.name()),
        }
    }
}

impl ExecutionPlan for PositionExec {
    fn name(&self) -> &str {
        "PositionExec"
    }

    fn properties(&self) -> &Arc<PlanProperties> {
        &self.properties
    }

    /// A table in memory is hidden, since DataFusion would deal its batches out by their size.
    fn children(&self) -> Vec<&Plan> {
        Vec::from_iter(self.memory().is_none().then_some(&self.input))
    }

    fn with_new_children(self: Arc<Self>, mut children: Vec<Plan>) -> Result<Plan> {
        Ok(children.pop().map_or(self, Self::over))
    }

    fn benefits_from_input_partitioning(&self) -> Vec<bool> {
        vec![false; self.children().len()]
    }

    fn cardinality_effect(&self) -> CardinalityEffect {
        CardinalityEffect::Equal
    }

    fn apply_expressions(
        &self,
        _: &mut dyn FnMut(&PhysicalExprRef) -> Result<TreeNodeRecursion>,
    ) -> Result<TreeNodeRecursion> {
        Ok(TreeNodeRecursion::Continue)
    }

    /// Rows that the scan skips leave the order of the others as it is.
    fn gather_filters_for_pushdown(
        &self,
        _: FilterPushdownPhase,
        filters: Vec<PhysicalExprRef>,
        _: &ConfigOptions,
    ) -> Result<FilterDescription> {
        FilterDescription::from_children(filters, &self.children())
    }

    fn child_stats_requests(&self, partition: Option<usize>) -> Vec<ChildStats> {
        Vec::from_iter(self.memory().is_none().then_some(ChildStats::At(partition)))
    }

    fn statistics_from_inputs(
        &self,
        inputs: &[Arc<Statistics>],
        args: &StatisticsArgs,
    ) -> Result<Arc<Statistics>> {
        let mut statistics = match self.memory() {
            Some(table) => Arc::unwrap_or_clone(table.partition_statistics(args.partition())?),
            None => Statistics::clone(&inputs[0]),
        };
        (statistics.column_statistics).push(ColumnStatistics::new_unknown());
        Ok(Arc::new(statistics))
    }

    fn execute(
        &self,
        partition: usize,
        context: Arc<TaskContext>,
    ) -> Result<SendableRecordBatchStream> {
        let (schema, mut next) = (self.schema(), first_position(partition));
        let batches = self.input.execute(partition, context)?.map(move |batch| {
            let (_, mut columns, rows) = batch?.into_parts();
            let first = next;
            next += rows as u64;
            columns.push(Arc::new(UInt64Array::from_iter_values(first..next)));
            Ok(RecordBatch::try_new(Arc::clone(&schema), columns)?)
        });
        Ok(Box::pin(RecordBatchStreamAdapter::new(
            self.schema(),
            batches,
        )))
    }
}
