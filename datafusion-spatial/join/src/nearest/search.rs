//! What a nearest-neighbour join searches for, over the columns of its inputs.

use std::fmt;
use std::sync::Arc;

use datafusion::arrow::array::{ArrayRef, RecordBatch, RecordBatchOptions};
use datafusion::arrow::datatypes::{DataType, Schema};
use datafusion::common::{
    DataFusionError, JoinSide, JoinType, Result, ScalarValue, exec_datafusion_err, internal_err,
};
use datafusion::physical_expr::expressions::{Column, Literal};
use datafusion::physical_expr::utils::collect_columns;
use datafusion::physical_expr::{PhysicalExpr, PhysicalSortExpr};
use datafusion::physical_plan::joins::NestedLoopJoinExec;
use datafusion_spatial_functions::SpatialCall;
use datafusion_spatial_geometry::geography::Surface;
use datafusion_spatial_geometry::index::nearest::Metric;
use datafusion_spatial_types::{Crs, GeometryColumn, Kind};

use super::keys::Keys;
use super::pairs::{PairFilter, Source};
use super::{Request, Unmeasured};
use crate::plan::operand::Operand;
use crate::planner::stock_join::renumber;

type Expression = Arc<dyn PhysicalExpr>;

#[derive(Debug)]
pub(crate) struct NearestSearch {
    pub query: Operand,
    pub neighbour: Operand,
    pub query_keys: Keys,
    pub neighbour_keys: Keys,
    /// Over the queries.
    pub reach: Expression,
    pub before: Option<PairFilter>,
    pub after: Option<PairFilter>,
    /// Over the neighbours.
    pub ties: Vec<PhysicalSortExpr>,
    pub unmeasured: Unmeasured,
    /// `Inner`, or `Left` to keep the queries that have no neighbour.
    pub join_type: JoinType,
    pub uses_index: bool,
    /// For each column of the queries, then each of the neighbours.
    pub sources: Vec<Source>,
    /// The marker, over the columns of the queries and then those of the neighbours.
    pub marker: Expression,
    is_call: bool,
    kind: Kind,
    /// These read no column, but may be subqueries that have a value only at run time.
    use_spheroid: Option<Expression>,
    fetch: Expression,
    skip: Expression,
}

impl NearestSearch {
    pub fn of(join: &NestedLoopJoinExec, uses_index: bool) -> Result<Option<Self>> {
        let Some((filter, request)) = join
            .filter()
            .and_then(|filter| Some((filter, Request::of_marker(filter.expression())?)))
        else {
            return Ok(None);
        };
        let (Some(call), Some(distance_column)) = (
            SpatialCall::recognise(&request.distance),
            request.distance_column.downcast_ref::<Column>(),
        ) else {
            return internal_err!("the marker of a nearest-neighbour join was rewritten");
        };
        let read = filter.column_indices();
        let source = |side: JoinSide, index: usize| match side {
            JoinSide::Left => Source::Query(index),
            _ if index == read[distance_column.index()].index => Source::Distance,
            _ => Source::Neighbour(index),
        };
        let inputs = [
            (JoinSide::Left, join.left()),
            (JoinSide::Right, join.right()),
        ];
        let sources = inputs.into_iter().flat_map(|(side, input)| {
            (0..input.schema().fields().len()).map(move |index| source(side, index))
        });
        let filtered: Vec<_> = read.iter().map(|own| source(own.side, own.index)).collect();
        let over_own_input = |expr: &Expression| renumber(expr, |column| read[column].index);
        let operand = |argument: usize| -> Result<_> {
            Ok(Operand {
                expr: over_own_input(&call.operands[argument])?,
                crs: call.types[argument].crs.clone(),
            })
        };
        let pair_filter = |expr: &Expression| {
            (!is_literal(expr, true))
                .then(|| PairFilter::try_new(expr, &filtered, filter.schema()))
                .transpose()
        };
        let ties = request.ties.iter().zip(&request.rules.ties);
        let ties =
            ties.map(|(key, &options)| Ok(PhysicalSortExpr::new(over_own_input(key)?, options)));
        let queries = join.left().schema();
        let across = |column: usize| match read[column].side {
            JoinSide::Left => read[column].index,
            _ => queries.fields().len() + read[column].index,
        };
        let is_known = |expr: &Expression| {
            let mut columns = collect_columns(expr).into_iter();
            columns.all(|column| column.index() != across(distance_column.index()))
        };
        let before = renumber(&request.before, across)?;
        let [query_keys, neighbour_keys] = Keys::of(&before, &queries, is_known)?;
        Ok(Some(Self {
            query_keys,
            neighbour_keys,
            query: operand(0)?,
            neighbour: operand(1)?,
            reach: over_own_input(&request.reach)?,
            before: pair_filter(&request.before)?,
            after: pair_filter(&request.after)?,
            ties: ties.collect::<Result<_>>()?,
            unmeasured: request.rules.unmeasured,
            join_type: *join.join_type(),
            uses_index,
            sources: sources.collect(),
            marker: renumber(filter.expression(), across)?,
            is_call: request.rules.is_call,
            kind: call.types[0].kind,
            use_spheroid: call.rest.first().cloned(),
            fetch: request.fetch,
            skip: request.skip,
        }))
    }

    /// The values of an operand, and each CRS that they have.
    pub fn read(&self, operand: &Operand, values: &ArrayRef) -> Result<(GeometryColumn, Vec<Crs>)> {
        let column = GeometryColumn::try_new(values)?;
        let systems = operand
            .systems(&column)
            .map_err(|cause| self.error(cause))?;
        Ok((column, systems))
    }

    pub fn metric(&self) -> Result<Metric> {
        let use_spheroid = self.use_spheroid.as_ref();
        let use_spheroid = use_spheroid.map(|expr| constant(expr, &DataType::Boolean));
        match (self.kind, use_spheroid.transpose()?) {
            (Kind::Geometry, _) => Ok(Metric::Plane),
            (_, None) => Ok(Metric::Globe(Surface::Spheroid)),
            (_, Some(ScalarValue::Boolean(Some(value)))) => {
                Ok(Metric::Globe(Surface::from_use_spheroid(value)))
            }
            _ => Err(self.error("use_spheroid must not be NULL in a search for the nearest")),
        }
    }

    /// The ranks that are wanted, counted from 0.
    pub fn ranks(&self) -> Result<std::ops::Range<usize>> {
        let count = |expr, clause: &str| match constant(expr, &DataType::Int64)? {
            ScalarValue::Int64(Some(count)) if count >= 0 => Ok(Some(count as usize)),
            ScalarValue::Int64(None) => Ok(None),
            other => Err(exec_datafusion_err!(
                "{clause} must not be negative, but is {other}"
            )),
        };
        let skip = count(&self.skip, "OFFSET")?.unwrap_or(0);
        let fetch = match constant(&self.fetch, &DataType::Int64)? {
            k if self.is_call && !matches!(k, ScalarValue::Int64(Some(1..))) => {
                return Err(self.error(format_args!("k must be at least 1, but is {k}")));
            }
            _ => count(&self.fetch, "LIMIT")?.unwrap_or(usize::MAX),
        };
        Ok(skip..skip.saturating_add(fetch))
    }

    pub fn error(&self, cause: impl fmt::Display) -> DataFusionError {
        let name = if self.is_call {
            "ST_KNN"
        } else {
            "ST_Distance"
        };
        exec_datafusion_err!("{name}: {cause}")
    }

    pub fn expressions(&self) -> impl Iterator<Item = &Expression> {
        let filters = self.before.iter().chain(&self.after);
        [
            &self.query.expr,
            &self.neighbour.expr,
            &self.reach,
            &self.fetch,
            &self.skip,
        ]
        .into_iter()
        .chain(&self.use_spheroid)
        .chain(filters.map(|filter| &filter.expr))
        .chain(self.ties.iter().map(|key| &key.expr))
    }

    /// The parts that EXPLAIN shows.
    pub fn describe(&self, show: impl Fn(&Expression) -> String) -> Vec<String> {
        let arguments = [&self.query.expr, &self.neighbour.expr, &self.fetch].into_iter();
        let arguments: Vec<_> = arguments.chain(&self.use_spheroid).map(&show).collect();
        let role = if self.uses_index {
            "indexed"
        } else {
            "scanned"
        };
        let mut parts = vec![
            format!("join_type={}", self.join_type),
            format!("predicate=nearest({})", arguments.join(", ")),
            format!("{role}={}", show(&self.neighbour.expr)),
        ];
        let details = [
            (
                "offset",
                Some(&self.skip).filter(|skip| !is_literal(skip, 0_i64)),
            ),
            (
                "reach",
                Some(&self.reach).filter(|reach| !is_literal(reach, f64::INFINITY)),
            ),
            ("among", self.before.as_ref().map(|filter| &filter.expr)),
            ("filter", self.after.as_ref().map(|filter| &filter.expr)),
        ];
        let keys: Vec<_> = self.neighbour_keys.0.iter().map(&show).collect();
        parts.extend((!keys.is_empty()).then(|| format!("key={}", keys.join(" and "))));
        for (name, expr) in details {
            parts.extend(expr.map(|expr| format!("{name}={}", show(expr))));
        }
        if !self.ties.is_empty() {
            let ties = self.ties.iter();
            let ties: Vec<_> = ties
                .map(|key| format!("{} {}", show(&key.expr), key.options))
                .collect();
            parts.push(format!("ties=[{}]", ties.join(", ")));
        }
        parts
    }
}

fn is_literal(expr: &Expression, value: impl Into<ScalarValue>) -> bool {
    let literal = expr.downcast_ref::<Literal>();
    literal.is_some_and(|literal| *literal.value() == value.into())
}

fn constant(expr: &Expression, data_type: &DataType) -> Result<ScalarValue> {
    let one_row = RecordBatchOptions::new().with_row_count(Some(1));
    let row = RecordBatch::try_new_with_options(Arc::new(Schema::empty()), vec![], &one_row)?;
    ScalarValue::try_from_array(&expr.evaluate(&row)?.into_array(1)?, 0)?.cast_to(data_type)
}
