//! Finding the order of a plan's rows, and bringing its keys to the top.

use std::sync::Arc;

use datafusion::arrow::datatypes::{DataType, Field};
use datafusion::common::{DFSchema, JoinType, Result};
use datafusion::datasource::source_as_provider;
use datafusion::functions_table::generate_series::GenerateSeriesTable;
use datafusion::functions_window::expr_fn::row_number;
use datafusion::logical_expr::{
    Distinct, DistinctOn, ExprFunctionExt, ExprSchemable, Join, LogicalPlan, SortExpr, TableSource,
    Union, Window, WindowFrame, lit,
};
use datafusion_spatial_common::position::position;

use super::{Key, Keyed, Pass, Scope, Sources, Want, columns, map_inputs, project};
use crate::mends::memory::{is_memory_table, is_sorted_table};

impl Pass {
    /// As `visit`, but the rows leave with keys in place of an order.
    #[recursive::recursive]
    pub(super) fn carry(&mut self, plan: LogicalPlan, want: Want) -> Result<Keyed> {
        let is_asked =
            matches!(&plan, LogicalPlan::TableScan(scan) if is_sorted_table(&scan.source));
        let least_wanted = match &plan {
            _ if is_asked => Sources::None,
            LogicalPlan::TableScan(scan) if !is_in_memory(&scan.source) => Sources::All,
            _ => Sources::InMemory,
        };
        match self.visit_subqueries(plan)? {
            source @ (LogicalPlan::TableScan(_)
            | LogicalPlan::Values(_)
            | LogicalPlan::RecursiveQuery(_))
                if want.sources >= least_wanted =>
            {
                let source = self.visit(source, false)?;
                self.numbered(Keyed::unordered(source), is_asked)
            }
            LogicalPlan::Sort(sort) => {
                let input = self.visit(Arc::unwrap_or_clone(sort.input), false)?;
                let keyed = self.keyed_by(input, sort.expr, true)?;
                match sort.fetch {
                    Some(_) => keyed.sort(sort.fetch),
                    None => Ok(keyed),
                }
            }
            LogicalPlan::Projection(mut projection) => {
                let input = self.carry(Arc::unwrap_or_clone(projection.input), want)?;
                if input.keys.is_empty() {
                    projection.input = Arc::new(input.plan);
                    return Ok(Keyed::unordered(LogicalPlan::Projection(projection)));
                }
                projection.expr.extend(input.columns()?);
                let plan = project(input.plan, projection.expr)?;
                Ok(Keyed { plan, ..input })
            }
            plan @ (LogicalPlan::Filter(_)
            | LogicalPlan::SubqueryAlias(_)
            | LogicalPlan::Subquery(_)
            | LogicalPlan::Repartition(_)) => through(plan, |input| self.carry(input, want)),
            plan @ LogicalPlan::Limit(_) => {
                through(plan, |input| self.carry(input, want)?.sort(None))
            }
            LogicalPlan::Unnest(unnest) => {
                let mut names = unnest.input.schema().fields().iter().map(|own| own.name());
                let is_one_list = is_one_row(&unnest.input)
                    || names.any(|own| own.starts_with(super::LIST_AT_HAND));
                let is_one_list = is_one_list && want.sources > Sources::None;
                let has_lists = !unnest.list_type_columns.is_empty();
                let keyed = through(LogicalPlan::Unnest(unnest), |input| self.carry(input, want))?;
                let has_order =
                    !keyed.keys.is_empty() || is_one_list || want.sources == Sources::Joined;
                match has_lists && has_order {
                    true => {
                        let is_asked = keyed.keys.iter().any(|key| key.is_asked);
                        self.numbered(keyed, is_asked)
                    }
                    false => Ok(keyed),
                }
            }
            LogicalPlan::Window(window) => self.window(window, Some(want)),
            LogicalPlan::Join(join) => self.carry_join(join, want),
            LogicalPlan::Union(union) => self.carry_union(union, want),
            LogicalPlan::Distinct(Distinct::On(distinct)) => self.carry_distinct_on(distinct),
            other => self.visit(other, false).map(Keyed::unordered),
        }
    }

    /// Adds the position of each row as the last key.
    fn numbered(&mut self, Keyed { plan, mut keys }: Keyed, is_asked: bool) -> Result<Keyed> {
        let key = Key {
            is_asked,
            ..self.new_key()
        };
        let table = match &plan {
            LogicalPlan::TableScan(scan) => Some(scan.table_name.clone()),
            _ => None,
        };
        let mut exprs = columns(plan.schema());
        exprs.push(position().alias_qualified(table, &key.name));
        keys.push(key);
        Ok(Keyed {
            plan: project(plan, exprs)?,
            keys,
        })
    }

    pub(super) fn keyed_by(
        &mut self,
        plan: LogicalPlan,
        order: Vec<SortExpr>,
        is_asked: bool,
    ) -> Result<Keyed> {
        let (mut exprs, mut keys) = (columns(plan.schema()), Vec::new());
        for (index, own) in order.iter().enumerate() {
            if order[..index]
                .iter()
                .all(|earlier| earlier.expr != own.expr)
            {
                let key = self.key_like(own, is_asked);
                exprs.push(own.expr.clone().unalias().alias(&key.name));
                keys.push(key);
            }
        }
        Ok(Keyed {
            plan: project(plan, exprs)?,
            keys,
        })
    }

    fn key_like(&mut self, own: &SortExpr, is_asked: bool) -> Key {
        Key {
            is_ascending: own.asc,
            has_nulls_first: own.nulls_first,
            is_asked,
            ..self.new_key()
        }
    }

    /// As a nested loop would give them, with the side that has an ORDER BY outermost.
    fn carry_join(&mut self, join: Join, mut want: Want) -> Result<Keyed> {
        use JoinType::{LeftAnti, LeftMark, LeftSemi, RightAnti, RightMark, RightSemi};
        let is_carried = match join.join_type {
            LeftSemi | LeftAnti | LeftMark => [true, false],
            RightSemi | RightAnti | RightMark => [false, true],
            _ => {
                if want.sources < Sources::Joined {
                    want.sources = Sources::None;
                }
                [want.crosses_joins; 2]
            }
        };
        let is_lateral = !join.right.all_out_ref_exprs().is_empty();
        let mut is_carried = is_carried.into_iter();
        let mut keyed = through(LogicalPlan::Join(join), |input| match is_carried.next() {
            Some(true) => self.carry(input, want),
            _ => self.visit(input, false).map(Keyed::unordered),
        })?;
        // A LATERAL subquery orders only the rows that it gives for one row of the left side.
        if !is_lateral {
            keyed.keys.sort_by_key(|key| !key.is_asked);
        }
        Ok(keyed)
    }

    /// Branch after branch, each in its own order.
    fn carry_union(&mut self, mut union: Union, want: Want) -> Result<Keyed> {
        let mut branches = Vec::new();
        let mut are_single_rows = want.sources > Sources::None;
        for input in std::mem::take(&mut union.inputs) {
            are_single_rows &= is_one_row(&input);
            branches.push((
                columns(input.schema()),
                self.carry(Arc::unwrap_or_clone(input), want)?,
            ));
        }
        let all_keys = || branches.iter().flat_map(|(_, keyed)| &keyed.keys);
        let is_asked = all_keys().any(|key| key.is_asked);
        if all_keys().next().is_none() && !are_single_rows {
            union
                .inputs
                .extend(branches.into_iter().map(|(_, keyed)| Arc::new(keyed.plan)));
            return Ok(Keyed::unordered(LogicalPlan::Union(union)));
        }
        let mut counted = Vec::new();
        for (exprs, keyed) in branches {
            counted.push((exprs, self.as_counts(keyed)?));
        }
        let width = counted
            .iter()
            .map(|(_, keyed)| keyed.keys.len())
            .fold(0, usize::max);
        let keys: Vec<_> = (0..=width)
            .map(|_| Key {
                is_asked,
                ..self.new_key()
            })
            .collect();
        for (index, (mut exprs, keyed)) in counted.into_iter().enumerate() {
            let values = [lit(index as u64)].into_iter().chain(keyed.columns()?);
            let values = values.chain(std::iter::repeat(lit(0_u64)));
            exprs.extend(values.zip(&keys).map(|(value, key)| value.alias(&key.name)));
            union.inputs.push(Arc::new(project(keyed.plan, exprs)?));
        }
        let is_nullable = |key: &Key| {
            (union
                .inputs
                .iter()
                .map(|input| input.schema().field_with_unqualified_name(&key.name)))
            .any(|field| field.is_ok_and(|field| field.is_nullable()))
        };
        let fields =
            (keys.iter()).map(|key| Field::new(&key.name, DataType::UInt64, is_nullable(key)));
        let hidden = DFSchema::from_unqualified_fields(fields.collect(), Default::default())?;
        union.schema = Arc::new(union.schema.join(&hidden)?);
        Ok(Keyed {
            plan: LogicalPlan::Union(union),
            keys,
        })
    }

    /// The same order by ascending keys of one type, which the branches of a UNION can share.
    fn as_counts(&mut self, keyed: Keyed) -> Result<Keyed> {
        let order = keyed.order()?;
        let is_count = |key: &SortExpr| {
            let is_unsigned =
                matches!(key.expr.get_type(keyed.plan.schema()), Ok(DataType::UInt64));
            is_unsigned && key.asc && !key.nulls_first
        };
        if order.iter().all(is_count) {
            return Ok(keyed);
        }
        let key = self.new_key();
        let rank = row_number()
            .order_by(order)
            .window_frame(WindowFrame::new(Some(true)));
        let window = Window::try_new(vec![rank.build()?.alias(&key.name)], Arc::new(keyed.plan))?;
        Ok(Keyed {
            plan: LogicalPlan::Window(window),
            keys: vec![key],
        })
    }

    /// Its ORDER BY starts with what is distinct, which alone orders the result.
    fn carry_distinct_on(&mut self, mut distinct: DistinctOn) -> Result<Keyed> {
        let mut keys = Vec::new();
        for own in distinct
            .sort_expr
            .iter()
            .flatten()
            .take(distinct.on_expr.len())
        {
            let key = self.key_like(own, true);
            distinct
                .select_expr
                .push(own.expr.clone().unalias().alias(&key.name));
            keys.push(key);
        }
        let distinct = DistinctOn::try_new(
            distinct.on_expr,
            distinct.select_expr,
            distinct.sort_expr,
            distinct.input,
        )?;
        let plan = match self.scope {
            Scope::All => self.distinct_on(distinct)?,
            Scope::Spatial => self.visit(LogicalPlan::Distinct(Distinct::On(distinct)), false)?,
        };
        Ok(Keyed { plan, keys })
    }
}

/// For an operator that passes on every column of its inputs.
fn through(
    plan: LogicalPlan,
    mut carry: impl FnMut(LogicalPlan) -> Result<Keyed>,
) -> Result<Keyed> {
    let mut keys = Vec::new();
    let plan = map_inputs(plan, |input| {
        let mut keyed = carry(input)?;
        keys.append(&mut keyed.keys);
        Ok(keyed.plan)
    })?;
    match keys.is_empty() {
        true => Ok(Keyed::unordered(plan)),
        false => Ok(Keyed {
            plan: plan.recompute_schema()?,
            keys,
        }),
    }
}

fn is_one_row(plan: &LogicalPlan) -> bool {
    plan.max_rows().is_some_and(|rows| rows <= 1)
        || match plan {
            LogicalPlan::EmptyRelation(_) => true,
            LogicalPlan::Projection(own) => is_one_row(&own.input),
            _ => false,
        }
}

fn is_in_memory(source: &Arc<dyn TableSource>) -> bool {
    is_memory_table(source)
        || source_as_provider(source).is_ok_and(|table| table.is::<GenerateSeriesTable>())
}
