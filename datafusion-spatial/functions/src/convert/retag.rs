//! The expression that puts a dropped tag back.

use std::sync::Arc;

use datafusion::arrow::compute::cast;
use datafusion::arrow::datatypes::{DataType, Field, FieldRef};
use datafusion::common::{DFSchema, Result};
use datafusion::logical_expr::{
    ColumnarValue, Expr, ExprSchemable, ReturnFieldArgs, ScalarFunctionArgs, ScalarUDF,
    ScalarUDFImpl, Signature,
};
use datafusion_spatial_types::SpatialType;
use datafusion_spatial_types::nested::{
    children_of, holds_spatial, item_of, only_value, with_children,
};

use super::ANY_ARGUMENTS;

/// Returns its operand unchanged, as `field`.
#[derive(Debug, PartialEq, Eq, Hash)]
pub(crate) struct Retag {
    pub field: FieldRef,
}

impl Retag {
    /// Gives `expr` the tags of `wanted`, unless it has them.
    pub fn apply(expr: Expr, wanted: Field, schema: &DFSchema) -> Result<Expr> {
        if has_tags_of(&expr.to_field(schema)?.1, &wanted) {
            return Ok(expr);
        }
        Ok(ScalarUDF::from(Self {
            field: Arc::new(wanted.with_name("tagged")),
        })
        .call(vec![expr]))
    }

    /// Takes the tags off a list. DataFusion drops them from a list that it holds as one value,
    /// and then refuses the result as of the wrong type.
    pub fn strip_list(expr: Expr, schema: &DFSchema) -> Result<Expr> {
        let field = expr.to_field(schema)?.1;
        if !is_spatial_list(&field) {
            return Ok(expr);
        }
        let item = Field::new("", innermost(&field).data_type().clone(), true);
        let field = Arc::new(with_innermost(&field, &item).with_name("tagged"));
        Ok(ScalarUDF::from(Self { field }).call(vec![expr]))
    }

    /// What [`Self::strip_list`] was given.
    pub fn unstripped(expr: &Expr) -> &Expr {
        match expr {
            Expr::ScalarFunction(call)
                if Self::of(&call.func).is_some_and(|field| !holds_spatial(field)) =>
            {
                &call.args[0]
            }
            other => other,
        }
    }

    pub fn of(udf: &ScalarUDF) -> Option<&Field> {
        udf.inner()
            .downcast_ref::<Self>()
            .map(|retag| retag.field.as_ref())
    }
}

impl ScalarUDFImpl for Retag {
    fn name(&self) -> &str {
        "tagged"
    }

    fn signature(&self) -> &Signature {
        &ANY_ARGUMENTS
    }

    fn return_type(&self, _: &[DataType]) -> Result<DataType> {
        Ok(self.field.data_type().clone())
    }

    fn return_field_from_args(&self, _: ReturnFieldArgs) -> Result<FieldRef> {
        Ok(Arc::clone(&self.field))
    }

    /// The tags inside a list or struct are part of its type; this cast copies no values.
    fn invoke_with_args(&self, mut args: ScalarFunctionArgs) -> Result<ColumnarValue> {
        // Going through an array would copy a subquery's polygon twice for every batch.
        if &args.args[0].data_type() == self.field.data_type() {
            return Ok(args.args.swap_remove(0));
        }
        Ok(match &args.args[0] {
            ColumnarValue::Array(array) => {
                ColumnarValue::Array(cast(array, self.field.data_type())?)
            }
            ColumnarValue::Scalar(value) => ColumnarValue::Scalar(only_value(&cast(
                &value.to_array()?,
                self.field.data_type(),
            )?)?),
        })
    }
}

/// Whether a field is a list, or a list of lists, of spatial values.
pub(crate) fn is_spatial_list(field: &FieldRef) -> bool {
    !SpatialType::is_spatial(field) && SpatialType::is_spatial(innermost(field))
}

pub(crate) fn has_tags_of(field: &Field, wanted: &Field) -> bool {
    if SpatialType::is_spatial(wanted) {
        return field.data_type() == wanted.data_type() && field.metadata() == wanted.metadata();
    }
    let (children, wanted_children) = (
        children_of(field.data_type()),
        children_of(wanted.data_type()),
    );
    !holds_spatial(wanted)
        || (children.len() == wanted_children.len()
            && children
                .iter()
                .zip(wanted_children)
                .all(|(child, wanted)| has_tags_of(child, wanted)))
}

/// `field` with `value` in the place of its innermost list item, or of itself if it is no list.
pub(crate) fn with_innermost(field: &Field, value: &Field) -> Field {
    match item_of(field.data_type()).filter(|_| !SpatialType::is_spatial(field)) {
        Some(item) => {
            let item = Arc::new(with_innermost(item, value));
            Field::new(
                field.name(),
                with_children(field.data_type(), vec![item]),
                true,
            )
        }
        None => value.clone().with_name(field.name()).with_nullable(true),
    }
}

/// The innermost list item of a field, or the field itself if it is no list.
pub(crate) fn innermost(field: &FieldRef) -> &FieldRef {
    match item_of(field.data_type()) {
        Some(item) if !SpatialType::is_spatial(field) => innermost(item),
        _ => field,
    }
}
