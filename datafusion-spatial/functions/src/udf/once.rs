//! `once(() -> constant)`. A lambda is the only argument that DataFusion does not evaluate for us.

use std::hash::{Hash, Hasher};
use std::sync::{Arc, LazyLock, Mutex, MutexGuard, PoisonError};

use datafusion::arrow::array::{ArrayRef, AsArray, NullArray, StructArray};
use datafusion::arrow::datatypes::{DataType, Field, FieldRef, Fields};
use datafusion::common::{Result, ScalarValue, internal_err};
use datafusion::logical_expr::expr::{HigherOrderFunction, Lambda};
use datafusion::logical_expr::{
    ColumnarValue, Expr, HigherOrderFunctionArgs, HigherOrderReturnFieldArgs, HigherOrderSignature,
    HigherOrderUDF, HigherOrderUDFImpl, LambdaArgument, LambdaParametersProgress, ValueOrLambda,
    Volatility,
};
use datafusion::physical_expr::{HigherOrderFunctionExpr, PhysicalExprRef};
use datafusion_spatial_types::nested::only_value;

static PACKED_FIELDS: LazyLock<Fields> =
    LazyLock::new(|| vec![Field::new("packed", DataType::BinaryView, true)].into());

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Form {
    Plain,
    /// WKB inside a struct, whose copies share their bytes. Only a spatial function takes it.
    Packed,
}

/// The WKB inside a [`Form::Packed`] array, or else the array.
pub(crate) fn unpacked(array: ArrayRef) -> ArrayRef {
    match array.as_struct_opt() {
        Some(packed) if *packed.fields() == *PACKED_FIELDS => Arc::clone(packed.column(0)),
        _ => array,
    }
}

#[derive(Debug, Default)]
pub(crate) struct Slot(Mutex<Option<ScalarValue>>);

impl Slot {
    pub fn clear(&self) {
        *self.lock() = None;
    }

    fn lock(&self) -> MutexGuard<'_, Option<ScalarValue>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Each call has an instance of its own.
#[derive(Debug)]
pub(crate) struct Once {
    pub form: Form,
    pub(crate) slot: Arc<Slot>,
}

impl Once {
    pub fn new(form: Form) -> Self {
        let slot = Arc::default();
        Self { form, slot }
    }

    pub fn of(udf: &HigherOrderUDF) -> Option<&Self> {
        (udf.inner().as_ref() as &dyn std::any::Any).downcast_ref()
    }

    pub fn call(self, constant: Expr) -> Expr {
        let lambda = Expr::Lambda(Lambda::new(Vec::new(), constant));
        Expr::HigherOrderFunction(HigherOrderFunction::new(
            Arc::new(self.into()),
            vec![lambda],
        ))
    }

    /// The constant inside a call, or else `expr`.
    pub fn unwrapped(expr: &PhysicalExprRef) -> PhysicalExprRef {
        let call = expr.downcast_ref::<HigherOrderFunctionExpr>();
        let constant = (call.filter(|call| Self::of(call.fun()).is_some()))
            .and_then(|call| call.args().first()?.children().pop());
        Arc::clone(constant.unwrap_or(expr))
    }

    fn evaluate(&self, lambda: &LambdaArgument) -> Result<ScalarValue> {
        // The body reads no argument, but gets its number of rows from the first.
        let one_row = || Ok(Arc::new(NullArray::new(1)) as ArrayRef);
        let value = lambda.evaluate(&[&one_row], |captures| Ok(captures.to_vec()))?;
        match (self.form, value) {
            (Form::Plain, ColumnarValue::Scalar(value)) => Ok(value),
            (Form::Plain, ColumnarValue::Array(array)) => only_value(&array),
            (Form::Packed, value) => {
                let wkb = vec![value.into_array(1)?];
                let packed = StructArray::try_new(PACKED_FIELDS.clone(), wkb, None)?;
                Ok(ScalarValue::Struct(Arc::new(packed)))
            }
        }
    }
}

impl HigherOrderUDFImpl for Once {
    fn name(&self) -> &str {
        "once"
    }

    fn schema_name(&self, args: &[Expr]) -> Result<String> {
        match args {
            [Expr::Lambda(lambda)] => Ok(lambda.body.schema_name().to_string()),
            _ => internal_err!("once takes one lambda"),
        }
    }

    fn signature(&self) -> &HigherOrderSignature {
        static SIGNATURE: LazyLock<HigherOrderSignature> =
            LazyLock::new(|| HigherOrderSignature::any(1, Volatility::Immutable));
        &SIGNATURE
    }

    fn lambda_parameters(
        &self,
        _: usize,
        _: &[ValueOrLambda<FieldRef, Option<FieldRef>>],
    ) -> Result<LambdaParametersProgress> {
        Ok(LambdaParametersProgress::Complete(vec![Vec::new()]))
    }

    fn return_field_from_args(&self, args: HigherOrderReturnFieldArgs) -> Result<FieldRef> {
        match (self.form, args.arg_fields) {
            (Form::Plain, [ValueOrLambda::Lambda(body)]) => Ok(Arc::clone(body)),
            (Form::Packed, _) => Ok(Field::new_struct("once", PACKED_FIELDS.clone(), true).into()),
            _ => internal_err!("once takes one lambda"),
        }
    }

    /// An error is not kept: a planner may ask before the subquery has run.
    fn invoke_with_args(&self, args: HigherOrderFunctionArgs) -> Result<ColumnarValue> {
        let [ValueOrLambda::Lambda(lambda)] = args.args.as_slice() else {
            return internal_err!("once takes one lambda");
        };
        // Holding the lock makes the other threads wait for this value, and not make their own.
        let value = match &mut *self.slot.lock() {
            Some(value) => value.clone(),
            empty => empty.insert(self.evaluate(lambda)?).clone(),
        };
        Ok(ColumnarValue::Scalar(value))
    }
}

impl PartialEq for Once {
    fn eq(&self, other: &Self) -> bool {
        self.form == other.form
    }
}

impl Eq for Once {}

impl Hash for Once {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.form.hash(state);
    }
}
