//! Typing the nodes of a plan, inputs first.

use std::sync::Arc;

use datafusion::arrow::datatypes::{Field, FieldRef};
use datafusion::common::tree_node::{Transformed, TransformedResult, TreeNode};
use datafusion::common::{DFSchema, DFSchemaRef, Result};
use datafusion::logical_expr::expr_rewriter::NamePreserver;
use datafusion::logical_expr::utils::merge_schema;
use datafusion::logical_expr::{
    Expr, ExprSchemable, LogicalPlan, Projection, Subquery, Union, Unnest, Values, WriteOp,
};
use datafusion_spatial_types::nested::{children_of, holds_spatial, item_of};
use datafusion_spatial_types::{Crs, SpatialType};

use super::assign_columns;
use super::expr::{passes_values, type_expr};
use super::order::along_curve;
use super::unify::{common_field, conform, unify};
use crate::convert::retag::{Retag, has_tags_of, innermost, is_spatial_list, with_innermost};

/// `outer` has the schemas that a correlated reference may point into, innermost last.
#[recursive::recursive]
pub(super) fn type_node(plan: LogicalPlan, outer: &[DFSchemaRef]) -> Result<LogicalPlan> {
    let plan = match plan {
        LogicalPlan::Dml(mut dml) if matches!(dml.op, WriteOp::Insert(_) | WriteOp::Update) => {
            dml.input = Arc::new(assign_columns(
                Arc::unwrap_or_clone(dml.input),
                dml.target.schema().fields(),
            )?);
            type_inputs(LogicalPlan::Dml(dml), outer)?
        }
        LogicalPlan::Subquery(subquery) => {
            return type_subquery(subquery, outer).map(LogicalPlan::Subquery);
        }
        // The recursive term reads the work table under the type that it was planned with.
        LogicalPlan::RecursiveQuery(mut query) => {
            let planned = query
                .static_term
                .schema()
                .fields()
                .iter()
                .map(|field| common_field("WITH RECURSIVE", [field]))
                .collect::<Result<Vec<_>>>()?;
            for term in [&mut query.static_term, &mut query.recursive_term] {
                let typed = type_node(Arc::unwrap_or_clone(std::mem::take(term)), outer)?;
                *term = Arc::new(conform_columns("WITH RECURSIVE", typed, &planned)?);
            }
            LogicalPlan::RecursiveQuery(query)
        }
        other => type_inputs(other, outer)?,
    };
    match type_expressions(plan, outer)? {
        LogicalPlan::Values(values) => type_values(values),
        LogicalPlan::Union(union) => type_union(union),
        LogicalPlan::Sort(mut sort) => {
            along_curve(&mut sort.expr, sort.input.schema())?;
            Ok(LogicalPlan::Sort(sort))
        }
        LogicalPlan::Join(mut join) => {
            let schema = merge_schema(&[&join.left, &join.right]);
            for (left, right) in &mut join.on {
                unify("a join key", vec![left, right], &schema)?;
            }
            LogicalPlan::Join(join).recompute_schema()
        }
        other => restore_tags(other.recompute_schema()?),
    }
}

fn type_inputs(plan: LogicalPlan, outer: &[DFSchemaRef]) -> Result<LogicalPlan> {
    let is_join = matches!(plan, LogicalPlan::Join(_));
    let mut outer = outer.to_vec();
    plan.map_children(|input| {
        let input = type_node(input, &outer)?;
        // The right side of a lateral join refers to the left.
        outer.extend(is_join.then(|| Arc::clone(input.schema())));
        Ok(Transformed::yes(input))
    })
    .data()
}

fn type_subquery(mut subquery: Subquery, outer: &[DFSchemaRef]) -> Result<Subquery> {
    subquery.subquery = Arc::new(type_node(Arc::unwrap_or_clone(subquery.subquery), outer)?);
    subquery
        .outer_ref_columns
        .iter_mut()
        .for_each(|reference| refresh_outer_reference(reference, outer));
    Ok(subquery)
}

/// DataFusion drops the tags within a list when it takes a subquery's value, and then misses them.
fn with_list_retagged(mut subquery: Subquery, schema: &DFSchema) -> Result<Expr> {
    let field = Arc::clone(subquery.subquery.schema().field(0));
    if !is_spatial_list(&field) || !subquery.outer_ref_columns.is_empty() {
        return Ok(Expr::ScalarSubquery(subquery));
    }
    let (plan, wanted) = (
        Arc::unwrap_or_clone(subquery.subquery),
        field.as_ref().clone(),
    );
    let strip = |list, _: &Field, schema: &DFSchema| Retag::strip_list(list, schema);
    subquery.subquery = Arc::new(project_columns(plan, &[Some(wanted.clone())], strip)?);
    Retag::apply(
        Expr::ScalarSubquery(subquery),
        wanted.with_nullable(true),
        schema,
    )
}

/// A correlated reference holds a copy of its field from before the pass.
fn refresh_outer_reference(expr: &mut Expr, outer: &[DFSchemaRef]) {
    if let Expr::OuterReferenceColumn(field, column) = expr {
        let current = outer.iter().rev().find_map(|schema| {
            schema
                .maybe_index_of_column(column)
                .map(|index| schema.field(index))
        });
        if let Some(current) = current.filter(|current| holds_spatial(current)) {
            *field = Arc::clone(current);
        }
    }
}

fn type_expressions(plan: LogicalPlan, outer: &[DFSchemaRef]) -> Result<LogicalPlan> {
    let schema = Arc::new(match &plan {
        LogicalPlan::TableScan(scan) => {
            DFSchema::try_from_qualified_schema(scan.table_name.clone(), &scan.source.schema())?
        }
        LogicalPlan::Dml(_) => return Ok(plan),
        other => merge_schema(&other.inputs()),
    });
    let around_subqueries = [outer, &[Arc::clone(&schema)]].concat();
    let type_one = |mut expr: Expr| {
        refresh_outer_reference(&mut expr, outer);
        let subquery = match &mut expr {
            Expr::ScalarSubquery(subquery) => Some(subquery),
            Expr::Exists(exists) => Some(&mut exists.subquery),
            Expr::InSubquery(within) => Some(&mut within.subquery),
            Expr::SetComparison(comparison) => Some(&mut comparison.subquery),
            _ => None,
        };
        if let Some(subquery) = subquery {
            *subquery = type_subquery(subquery.clone(), &around_subqueries)?;
        }
        if let Expr::ScalarSubquery(subquery) = expr {
            return with_list_retagged(subquery, &schema).map(Transformed::yes);
        }
        type_expr(expr, &schema).map(Transformed::yes)
    };
    // No other node can see the names of these nodes' expressions.
    let names = (!matches!(plan, LogicalPlan::Values(_) | LogicalPlan::Sort(_)))
        .then(|| NamePreserver::new(&plan));
    let type_named = |expr: Expr| {
        let name = names.as_ref().map(|names| names.save(&expr));
        let expr = expr.transform_up(type_one)?.data;
        Ok(Transformed::yes(if let Some(name) = name {
            name.restore(expr)
        } else {
            expr
        }))
    };
    plan.map_expressions(|expr| {
        if matches!(expr, Expr::GroupingSet(_)) {
            expr.map_children(type_named)
        } else {
            type_named(expr)
        }
    })
    .data()
}

fn type_values(mut values: Values) -> Result<LogicalPlan> {
    let no_input = DFSchema::empty();
    let mut fields = values.schema.fields().to_vec();
    for (index, field) in fields.iter_mut().enumerate() {
        let cells = values
            .values
            .iter()
            .map(|row| Ok(row[index].to_field(&no_input)?.1))
            .collect::<Result<Vec<_>>>()?;
        let Some(first) = cells.iter().find(|cell| holds_spatial(cell)) else {
            continue;
        };
        let has_srid_per_value =
            SpatialType::of(field)?.is_some_and(|planned| planned.crs == Crs::PerValue);
        let common = if cells.iter().all(|cell| has_tags_of(cell, first)) {
            Some(innermost(first).as_ref().clone())
        } else if let Some(common) =
            common_field("VALUES", [&*field])?.filter(|_| has_srid_per_value)
        {
            for row in &mut values.values {
                row[index] = conform(
                    "VALUES",
                    std::mem::take(&mut row[index]),
                    &common,
                    &no_input,
                )?;
            }
            Some(common)
        } else {
            unify(
                "VALUES",
                values
                    .values
                    .iter_mut()
                    .map(|row| &mut row[index])
                    .collect(),
                &no_input,
            )?
        };
        if let Some(common) = common {
            *field = Arc::new(with_innermost(first, &common).with_name(field.name()));
        }
    }
    values.schema = with_fields(&values.schema, fields)?;
    Ok(LogicalPlan::Values(values))
}

fn type_union(union: Union) -> Result<LogicalPlan> {
    let mut fields = union.schema.fields().to_vec();
    let mut commons = Vec::new();
    for (index, field) in fields.iter_mut().enumerate() {
        let columns = || union.inputs.iter().map(|input| input.schema().field(index));
        let common = common_field("UNION", columns())?;
        if let (Some(common), Some(first)) =
            (&common, columns().find(|column| holds_spatial(column)))
        {
            *field = Arc::new(with_innermost(first, common).with_name(field.name()));
        }
        commons.push(common);
    }
    let schema = with_fields(&union.schema, fields)?;
    let inputs = union.inputs.into_iter().map(|input| {
        let columns = input.schema().fields().iter().zip(schema.fields());
        let commons: Vec<_> = (commons.iter().zip(columns))
            .map(|(common, (own, united))| {
                // DataFusion casts a NULL to the list.
                common
                    .clone()
                    .filter(|_| !(own.data_type().is_null() && is_spatial_list(united)))
            })
            .collect();
        conform_columns("UNION", Arc::unwrap_or_clone(input), &commons).map(Arc::new)
    });
    Ok(LogicalPlan::Union(Union {
        inputs: inputs.collect::<Result<_>>()?,
        schema,
    }))
}

/// Converts each column of a typed plan to hold the field given for it, if any.
pub(super) fn conform_columns(
    context: &str,
    plan: LogicalPlan,
    commons: &[Option<Field>],
) -> Result<LogicalPlan> {
    project_columns(plan, commons, |value, common, schema| {
        conform(context, value, common, schema)
    })
}

/// Tags the output of aggregates, windows and unnesting, which no expression can be put around.
fn restore_tags(plan: LogicalPlan) -> Result<LogicalPlan> {
    let wanted = match &plan {
        LogicalPlan::Aggregate(aggregate) => {
            passed_through(&plan, &aggregate.aggr_expr, aggregate.input.schema())?
        }
        LogicalPlan::Window(window) => {
            passed_through(&plan, &window.window_expr, window.input.schema())?
        }
        LogicalPlan::Unnest(unnest) => unnested(unnest),
        _ => return Ok(plan),
    };
    let fields = plan.schema().fields();
    let lost: Vec<_> = wanted
        .into_iter()
        .zip(fields)
        .map(|(wanted, field)| wanted.filter(|wanted| !has_tags_of(field, wanted)))
        .collect();
    project_columns(plan, &lost, |value, wanted, schema| {
        Retag::apply(value, wanted.clone(), schema)
    })
}

/// For each column, its field if it is one of `calls`, which come last, and gives its operand's values.
fn passed_through(
    plan: &LogicalPlan,
    calls: &[Expr],
    input: &DFSchema,
) -> Result<Vec<Option<Field>>> {
    let fields = plan.schema().fields();
    let mut wanted = vec![None; fields.len() - calls.len()];
    for (call, field) in calls.iter().zip(&fields[wanted.len()..]) {
        let call = call.clone().unalias_nested().data;
        let (name, args) = match &call {
            Expr::AggregateFunction(call) => (call.func.name(), call.params.args.as_slice()),
            Expr::WindowFunction(call) => (call.fun.name(), call.params.args.as_slice()),
            _ => ("", &[][..]),
        };
        let operand = args
            .first()
            .filter(|_| passes_values(name))
            .map(|arg| Retag::unstripped(arg).to_field(input))
            .transpose()?;
        wanted.push(
            operand
                .filter(|(_, operand)| holds_spatial(operand))
                .map(|(_, operand)| with_innermost(field, innermost(&operand))),
        );
    }
    Ok(wanted)
}

fn unnested(unnest: &Unnest) -> Vec<Option<Field>> {
    let mut taken_from = vec![0; unnest.input.schema().fields().len()];
    let sources = unnest.dependency_indices.iter().map(|&source| {
        let (field, nth) = (unnest.input.schema().field(source), taken_from[source]);
        taken_from[source] += 1;
        if unnest.struct_type_columns.contains(&source) {
            return children_of(field.data_type()).get(nth);
        }
        let (_, list) = unnest
            .list_type_columns
            .iter()
            .filter(|(index, _)| *index == source)
            .nth(nth)?;
        (0..list.depth).try_fold(field, |field, _| item_of(field.data_type()))
    });
    sources
        .map(|field| {
            field
                .filter(|field| holds_spatial(field))
                .map(|field| field.as_ref().clone().with_nullable(true))
        })
        .collect()
}

/// Rewrites the columns that have a field in `wanted`, and keeps all names.
fn project_columns(
    plan: LogicalPlan,
    wanted: &[Option<Field>],
    rewrite: impl Fn(Expr, &Field, &DFSchema) -> Result<Expr>,
) -> Result<LogicalPlan> {
    if wanted.iter().all(Option::is_none) {
        return Ok(plan);
    }
    // Inside a projection, a literal can still be seen for what it is.
    let (mut exprs, input) = as_projection(plan);
    let names = NamePreserver::new_for_projection();
    for (expr, wanted) in exprs.iter_mut().zip(wanted) {
        if let Some(wanted) = wanted {
            let name = names.save(expr);
            *expr = name.restore(rewrite(
                std::mem::take(expr).unalias(),
                wanted,
                input.schema(),
            )?);
        }
    }
    Projection::try_new(exprs, input).map(LogicalPlan::Projection)
}

fn with_fields(schema: &DFSchema, fields: Vec<FieldRef>) -> Result<DFSchemaRef> {
    let qualified = schema
        .iter()
        .zip(fields)
        .map(|((table, _), field)| (table.cloned(), field));
    let retyped = DFSchema::new_with_metadata(qualified.collect(), schema.metadata().clone())?;
    Ok(Arc::new(retyped.with_functional_dependencies(
        schema.functional_dependencies().clone(),
    )?))
}

/// The expressions and input of `plan`, or of a projection of all its columns.
pub(super) fn as_projection(plan: LogicalPlan) -> (Vec<Expr>, Arc<LogicalPlan>) {
    match plan {
        LogicalPlan::Projection(projection) => (projection.expr, projection.input),
        other => {
            let columns = other.schema().columns().into_iter().map(Expr::Column);
            (columns.collect(), Arc::new(other))
        }
    }
}
