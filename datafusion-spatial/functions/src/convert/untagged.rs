//! The expression that hides a tag from DataFusion's planner.

use std::sync::Arc;

use datafusion::arrow::datatypes::{DataType, Field, FieldRef};
use datafusion::common::Result;
use datafusion::logical_expr::{
    ColumnarValue, Expr, ReturnFieldArgs, ScalarFunctionArgs, ScalarUDF, ScalarUDFImpl, Signature,
};

use super::ANY_ARGUMENTS;

const UNTAGGED: &str = "spatial_untagged";

/// The SQL entry point puts it around the cells of a VALUES list that DataFusion would refuse
/// because their tags differ, and the typing pass takes it away again.
pub fn untagged(cell: Expr) -> Expr {
    ScalarUDF::from(Untagged).call(vec![cell])
}

#[derive(Debug, PartialEq, Eq, Hash)]
pub(crate) struct Untagged;

impl ScalarUDFImpl for Untagged {
    fn name(&self) -> &str {
        UNTAGGED
    }

    fn signature(&self) -> &Signature {
        &ANY_ARGUMENTS
    }

    fn return_type(&self, args: &[DataType]) -> Result<DataType> {
        Ok(args[0].clone())
    }

    fn return_field_from_args(&self, args: ReturnFieldArgs) -> Result<FieldRef> {
        let operand = &args.arg_fields[0];
        // Literal text is only wrapped where it stands for a spatial value.
        let is_text = args.scalar_arguments[0].is_some_and(|value| value.data_type().is_string());
        Ok(Arc::new(Field::new(
            UNTAGGED,
            if is_text {
                DataType::BinaryView
            } else {
                operand.data_type().clone()
            },
            operand.is_nullable(),
        )))
    }

    fn invoke_with_args(&self, mut args: ScalarFunctionArgs) -> Result<ColumnarValue> {
        Ok(args.args.swap_remove(0))
    }
}
