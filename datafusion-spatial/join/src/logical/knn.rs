//! `JOIN .. ON ST_KNN(query, object, k, use_spheroid)`.

use datafusion::common::alias::AliasGenerator;
use datafusion::common::tree_node::{Transformed, TreeNodeRecursion};
use datafusion::common::{DFSchema, JoinType, Result, ScalarValue, plan_err};
use datafusion::logical_expr::expr_rewriter::NamePreserver;
use datafusion::logical_expr::utils::conjunction;
use datafusion::logical_expr::{Expr, ExprSchemable, Join, LogicalPlan, lit};
use datafusion_spatial_types::{Kind, SpatialType};

use super::calls;
use super::distance::Distance;
use super::{belongs_to, columns, conjuncts_of, filter, join, project, unqualified, with_columns};
use crate::nearest::{Request, Rules, Unmeasured, distance_placeholder};

const NAME: &str = "ST_KNN";

/// A nearest-neighbour join, whose columns are in any order and include the distance.
struct Planned {
    plan: LogicalPlan,
    /// The distance and its column, unless they differ in a row without a neighbour.
    reusable: Option<(Distance, Expr)>,
}

/// Goes from the top down, so that a call still seen in a node is in the wrong place.
pub(super) fn rewrite(
    node: LogicalPlan,
    names: &AliasGenerator,
) -> Result<Transformed<LogicalPlan>> {
    if let LogicalPlan::Join(join) = &node
        && let Some(planned) = plan_join(join, names)?
    {
        return project(planned.plan, columns(&join.schema)).map(Transformed::yes);
    }
    node.apply_expressions(refuse_call)?;
    // These name their own columns, so they can read the distance without passing it on.
    if matches!(node, LogicalPlan::Projection(_) | LogicalPlan::Aggregate(_))
        && let Some(planned) = plan_input(&node, names)?
    {
        return Ok(Transformed::yes(planned.plan));
    }
    Ok(Transformed::no(node))
}

fn refuse_call(expr: &Expr) -> Result<TreeNodeRecursion> {
    if calls::any(expr, |function| function.name == NAME) {
        return plan_err!(
            "{NAME} can only be used in the ON clause of a join, once, and not under OR or NOT"
        );
    }
    Ok(TreeNodeRecursion::Continue)
}

/// `node` over its rewritten input, if that is such a join or a filter of one.
fn plan_input(node: &LogicalPlan, names: &AliasGenerator) -> Result<Option<Planned>> {
    let planned = match node.inputs()[0] {
        LogicalPlan::Join(join) => plan_join(join, names)?,
        input @ LogicalPlan::Filter(_) => plan_input(input, names)?,
        _ => None,
    };
    let Some(Planned { plan, reusable }) = planned else {
        return Ok(None);
    };
    let (mut node, preserver) = (node.clone(), NamePreserver::new(node));
    // The members of a grouping set cannot be renamed.
    let has_sets = (node.expressions().iter()).any(|expr| matches!(expr, Expr::GroupingSet(_)));
    if let Some((distance, column)) = reusable.as_ref().filter(|_| !has_sets) {
        let reuse = |expr| {
            let name = preserver.save(&expr);
            Ok(Transformed::yes(
                name.restore(distance.reuse(expr, column)?),
            ))
        };
        node = node.map_expressions(reuse)?.data;
    }
    let plan = node.with_new_exprs(node.expressions(), vec![plan])?;
    Ok(Some(Planned { plan, reusable }))
}

fn plan_join(original: &Join, names: &AliasGenerator) -> Result<Option<Planned>> {
    let mut others = conjuncts_of(original);
    let is_call = |conjunct: &Expr| calls::arguments(conjunct, NAME).is_some();
    let Some(position) = others.iter().position(is_call) else {
        return Ok(None);
    };
    let call = others.remove(position);
    let Some([query, neighbour, rest @ ..]) = calls::arguments(&call, NAME) else {
        return Ok(None);
    };
    let (left, right) = (original.left.as_ref(), original.right.as_ref());
    let mut orders = [
        (left, right, JoinType::Left),
        (right, left, JoinType::Right),
    ]
    .into_iter();
    let Some((queries, neighbours, keeps_queries)) = orders.find(|(queries, neighbours, _)| {
        belongs_to(query, queries.schema()) && belongs_to(neighbour, neighbours.schema())
    }) else {
        return plan_err!("{NAME}: its first two arguments must each read one side of the join");
    };
    if ![JoinType::Inner, keeps_queries].contains(&original.join_type) {
        return plan_err!(
            "{NAME}: the join must be an inner join, or an outer join that keeps the rows of the first argument"
        );
    }
    if rest
        .iter()
        .any(|arg| arg.any_column_refs() || arg.is_volatile())
    {
        return plan_err!("{NAME}: k and use_spheroid must be constants");
    }

    let distance = distance_of(query, neighbour, rest.get(1), &original.schema)?;
    let name = names.next("__distance");
    let column = unqualified(&name);
    let neighbours = with_columns(neighbours.clone(), vec![distance_placeholder().alias(name)])?;
    let others = others.into_iter().map(|expr| distance.reuse(expr, &column));
    let mut others = others.collect::<Result<Vec<_>>>()?;
    let is_inner = original.join_type == JoinType::Inner;
    let (join_type, after) = if is_inner {
        (JoinType::Inner, None)
    } else {
        (JoinType::Left, conjunction(others.drain(..)))
    };
    let request = Request {
        distance: distance.to_expr()?,
        distance_column: column.clone(),
        fetch: rest.first().cloned().unwrap_or(lit(1_i64)),
        skip: lit(0_i64),
        reach: lit(f64::INFINITY),
        before: lit(true),
        after: after.unwrap_or(lit(true)),
        ties: Vec::new(),
        rules: Rules {
            is_call: true,
            unmeasured: Unmeasured::Never,
            ties: Vec::new(),
        },
    };
    let plan = join(
        queries.clone(),
        neighbours,
        join_type,
        vec![request.into_marker()],
    )?;
    Ok(Some(Planned {
        plan: filter(plan, others)?,
        reusable: (is_inner || neighbour.try_as_col().is_some()).then_some((distance, column)),
    }))
}

fn distance_of(
    query: &Expr,
    neighbour: &Expr,
    use_spheroid: Option<&Expr>,
    schema: &DFSchema,
) -> Result<Distance> {
    let own = SpatialType::of(&query.to_field(schema)?.1)?;
    let is_planar = own.is_none_or(|own| own.kind == Kind::Geometry);
    match use_spheroid.map(Expr::as_literal) {
        None => Ok(Distance::new(query, neighbour, false, None)),
        Some(Some(&ScalarValue::Boolean(Some(is_lon_lat)))) if is_planar => {
            Ok(Distance::new(query, neighbour, is_lon_lat, None))
        }
        Some(Some(ScalarValue::Boolean(Some(_)))) => {
            Ok(Distance::new(query, neighbour, false, use_spheroid))
        }
        Some(_) => plan_err!("{NAME}: use_spheroid must be TRUE or FALSE"),
    }
}
