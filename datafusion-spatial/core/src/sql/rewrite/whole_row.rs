//! A table's name as an argument, which stands for its row.

use datafusion::arrow::datatypes::{Field, FieldRef};
use datafusion::common::{Column, DFSchema, Result, plan_err};
use datafusion::logical_expr::Expr;
use datafusion_spatial_common::change::ADDRESS;
use datafusion_spatial_types::SpatialType;

pub struct Member {
    pub field: FieldRef,
    pub value: Expr,
}

/// The columns of `t.*`, or of `t` if no column has that name.
pub fn row_of(expr: &Expr, columns: &DFSchema) -> Option<Vec<Member>> {
    #[expect(
        deprecated,
        reason = "DataFusion's planner still makes it of an argument"
    )]
    let table = match expr {
        Expr::Wildcard {
            qualifier: Some(table),
            ..
        } => table.table(),
        Expr::Column(own) if !columns.has_column_with_unqualified_name(&own.name) => &own.name,
        _ => return None,
    };
    let row = columns.iter().filter(|(relation, field)| {
        relation.is_some_and(|own| own.table() == table) && field.name() != ADDRESS
    });
    let row = Vec::from_iter(row.map(|own| Member {
        field: own.1.clone(),
        value: Expr::Column(Column::from(own)),
    }));
    (!row.is_empty()).then_some(row)
}

/// Removes the member that an argument of `function` names, unless that is missing, empty or NULL.
pub fn take_named(
    function: &str,
    row: &mut Vec<Member>,
    name: Option<&Expr>,
) -> Result<Option<Member>> {
    let Some(name) = name.filter(|own| !own.as_literal().is_some_and(|own| own.is_null())) else {
        return Ok(None);
    };
    let text = name.as_literal().and_then(|own| own.try_as_str()?);
    match row
        .iter()
        .position(|own| Some(own.field.name().as_str()) == text)
    {
        Some(position) => Ok(Some(row.remove(position))),
        None if text == Some("") => Ok(None),
        None => plan_err!("{function}: the row has no column {name}"),
    }
}

/// As [`take_named`], or else the first spatial member.
pub fn take_shape(function: &str, row: &mut Vec<Member>, name: Option<&Expr>) -> Result<Expr> {
    if let Some(named) = take_named(function, row, name)? {
        return Ok(named.value);
    }
    let first = |test: fn(&Field) -> bool| row.iter().position(|own| test(&own.field));
    // Bytes may be a value whose tag the typing pass has yet to restore.
    match first(SpatialType::is_spatial).or_else(|| first(|own| own.data_type().is_binary())) {
        Some(position) => Ok(row.remove(position).value),
        None => plan_err!("{function}: the row has no geometry column"),
    }
}
