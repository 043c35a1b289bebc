//! The expression that converts a value to a spatial type.

pub(crate) mod arrays;
pub(crate) mod retag;
pub(crate) mod untagged;

use std::sync::{Arc, LazyLock};

use datafusion::arrow::datatypes::{DataType, Field, FieldRef};
use datafusion::common::{DFSchema, Result, ScalarValue, plan_datafusion_err, plan_err};
use datafusion::config::ConfigOptions;
use datafusion::logical_expr::expr::FieldMetadata;
use datafusion::logical_expr::{
    ColumnarValue, Expr, ExprSchemable, ReturnFieldArgs, ScalarFunctionArgs, ScalarUDF,
    ScalarUDFImpl, Signature, Volatility,
};
use datafusion_spatial_geometry::Wkb;
use datafusion_spatial_types::nested::holds_spatial;
use datafusion_spatial_types::{Crs, Declaration, Kind, SpatialType};

use crate::declare::ParamType;
use crate::keeper::Keeper;
use crate::memory::ResultMemory;
use arrays::{Conversion, check_crs, looks_like_wkb};

/// Takes any arguments: overloads are chosen by tags, which signatures cannot see.
pub(crate) static ANY_ARGUMENTS: LazyLock<Signature> =
    LazyLock::new(|| Signature::variadic_any(Volatility::Immutable));

/// Whether a field holds bytes, in lists or bare, that have no spatial tag.
pub(crate) fn is_untagged_bytes(field: &Field) -> bool {
    match datafusion_spatial_types::nested::item_of(field.data_type()) {
        Some(item) => is_untagged_bytes(item),
        None => field.data_type().is_binary() && !holds_spatial(field),
    }
}

/// Refuses bytes that may be a value of any kind and CRS whose tag was dropped.
pub(crate) fn require_tag(context: &str, value: &Expr, field: &Field) -> Result<()> {
    if is_untagged_bytes(field) && !matches!(value, Expr::Literal(..) | Expr::Placeholder(_)) {
        return plan_err!(
            "{context}: {} is plain bytes, not a GEOMETRY or GEOGRAPHY; read it with ST_GeomFromWKB or cast it to its type",
            value.human_display()
        );
    }
    Ok(())
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Mode {
    /// Written by the user, so it may change the kind.
    Cast,
    TryCast,
    /// Asked for by a column, a parameter or another value.
    Implicit,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) struct Convert {
    /// What an error is blamed on.
    pub context: String,
    pub target: Declaration,
    pub mode: Mode,
    /// `None` while the operand is a parameter, whose value may be of any type.
    pub source: Option<FieldRef>,
    keeper: Keeper,
}

impl Convert {
    pub fn new(context: impl Into<String>, target: impl Into<Declaration>, mode: Mode) -> Self {
        Self {
            context: context.into(),
            target: target.into(),
            mode,
            source: None,
            keeper: Keeper::default(),
        }
    }

    pub fn of(expr: &Expr) -> Option<(&Self, &Expr)> {
        let Expr::ScalarFunction(call) = expr else {
            return None;
        };
        Some((call.func.inner().downcast_ref()?, call.args.first()?))
    }

    /// Whether this was left open and can now be settled.
    pub fn awaits(&self, operand: &Expr) -> bool {
        self.source.is_none() && !matches!(operand, Expr::Placeholder(_))
    }

    /// Leaves the conversion for the pass to settle once `operand` is typed.
    pub fn defer(self, operand: Expr) -> Expr {
        ScalarUDF::from(self).call(vec![operand])
    }

    /// Converts an operand that is typed. A literal is converted now.
    pub fn apply(mut self, operand: Expr, schema: &DFSchema) -> Result<Expr> {
        let operand = without_storage_cast(operand, schema)?;
        if matches!(operand, Expr::Placeholder(_)) {
            // Its type is settled here, whatever value comes.
            self.target.open_crs &= self.mode == Mode::Implicit;
            return Ok(self.defer(operand));
        }
        let mut source = source_field(&operand, schema)?;
        let mut operand = operand;
        match SpatialType::of(&source)? {
            Some(own)
                if own.kind != self.target.spatial_type.kind && self.mode == Mode::Implicit =>
            {
                return plan_err!(
                    "{}: expected {}, but got {own}; cast it with ::geography or ::geometry",
                    self.context,
                    self.target
                );
            }
            Some(_) => {}
            None if ParamType::Shape(None).cost(&source).is_none() => {
                return plan_err!(
                    "{}: cannot convert {} to {}",
                    self.context,
                    source.data_type(),
                    self.target
                );
            }
            None => {
                if let Expr::Literal(value, _) = &operand {
                    let any = SpatialType::new(Kind::Geometry, Crs::PerValue);
                    let value =
                        Self::new(&self.context, any, self.mode).evaluate_scalar(value, &source)?;
                    operand = with_own_crs(&self.context, value, Kind::Geometry, Crs::Unknown)?;
                    source = source_field(&operand, schema)?;
                }
            }
        }
        if let Some(own) = SpatialType::of(&source)? {
            self.settle_crs(own)?;
        }
        let field = self.target.field("");
        if let Expr::Literal(value, _) = &operand {
            return Ok(tagged_literal(
                self.evaluate_scalar(value, &source)?,
                &field,
            ));
        }
        if source.data_type() == field.data_type()
            && source.metadata() == field.metadata()
            && self.target.shape.is_none()
        {
            return Ok(operand);
        }
        if Self::of(&operand).is_some_and(|(inner, _)| inner.target == self.target) {
            return Ok(operand);
        }
        self.source = Some(source);
        Ok(self.defer(operand))
    }

    fn settle_crs(&mut self, own: SpatialType) -> Result<()> {
        if self.target.open_crs && self.mode != Mode::Implicit {
            self.target.spatial_type =
                SpatialType::new(self.target.spatial_type.kind, own.crs.clone());
            self.target.open_crs = false;
        }
        match check_crs(&own.crs, &self.target) {
            Err(_)
                if self.mode == Mode::TryCast
                    && own.crs.srid() != 0
                    && self.target.spatial_type.check().is_ok() =>
            {
                Ok(())
            }
            verdict => verdict.map_err(|cause| plan_datafusion_err!("{}: {cause}", self.context)),
        }
    }

    pub fn evaluate(
        &self,
        value: ColumnarValue,
        source: &Field,
        config: &ConfigOptions,
    ) -> Result<ColumnarValue> {
        Ok(match value {
            ColumnarValue::Scalar(value) => {
                ColumnarValue::Scalar(self.evaluate_scalar(&value, source)?)
            }
            ColumnarValue::Array(array) => ColumnarValue::Array(self.conversion().apply(
                &array,
                source,
                &ResultMemory::new("a cast", config),
            )?),
        })
    }

    fn evaluate_scalar(&self, value: &ScalarValue, source: &Field) -> Result<ScalarValue> {
        ScalarValue::try_from_array(
            &self
                .conversion()
                .apply(&value.to_array()?, source, &ResultMemory::unlimited())?,
            0,
        )
    }

    fn conversion(&self) -> Conversion<'_> {
        Conversion {
            context: &self.context,
            target: &self.target,
            is_lenient: self.mode == Mode::TryCast,
            keeper: self.source.is_some().then_some(&self.keeper),
        }
    }
}

impl ScalarUDFImpl for Convert {
    fn name(&self) -> &str {
        match self.target.spatial_type.kind {
            Kind::Geometry => "as_geometry",
            Kind::Geography => "as_geography",
        }
    }

    fn signature(&self) -> &Signature {
        &ANY_ARGUMENTS
    }

    fn return_type(&self, _: &[DataType]) -> Result<DataType> {
        Ok(DataType::BinaryView)
    }

    fn return_field_from_args(&self, _: ReturnFieldArgs) -> Result<FieldRef> {
        Ok(Arc::new(self.target.field(self.name())))
    }

    fn invoke_with_args(&self, mut args: ScalarFunctionArgs) -> Result<ColumnarValue> {
        self.evaluate(
            args.args.swap_remove(0),
            self.source.as_ref().unwrap_or(&args.arg_fields[0]),
            &args.config_options,
        )
    }
}

/// The conversion of a column, for a plan that is past the typing pass.
pub fn conversion_udf(source: FieldRef, target: SpatialType) -> ScalarUDF {
    let mut convert = Convert::new(
        format!("column '{}'", source.name()),
        target,
        Mode::Implicit,
    );
    convert.source = Some(source);
    convert.into()
}

/// Whether a function is one of the pass's own, and gives its operand's vertices as they are stored.
///
/// A GEOGRAPHY that becomes a GEOMETRY does not: its coordinates may have been wrapped.
pub(crate) fn passes_vertices_on(udf: &ScalarUDF) -> bool {
    let Some(convert) = udf.inner().downcast_ref::<Convert>() else {
        return retag::Retag::of(udf).is_some();
    };
    let is_planar = |source: &FieldRef| {
        SpatialType::of(source).is_ok_and(|own| own.is_none_or(|own| own.kind == Kind::Geometry))
    };
    convert.target.spatial_type.kind == Kind::Geography
        || convert.source.as_ref().is_some_and(is_planar)
}

pub(crate) fn tagged_literal(value: ScalarValue, field: &Field) -> Expr {
    Expr::Literal(value, Some(FieldMetadata::from(field)))
}

/// Turns a value of `GEOMETRY(ANY)` into a literal whose type has the value's SRID.
pub(crate) fn with_own_crs(
    context: &str,
    value: ScalarValue,
    kind: Kind,
    otherwise: Crs,
) -> Result<Expr> {
    let srid = match &value {
        ScalarValue::BinaryView(Some(bytes)) => {
            Wkb::new(bytes).header().ok().and_then(|header| header.srid)
        }
        _ => None,
    };
    let own = SpatialType::new(kind, srid.map_or(otherwise, Crs::from_srid));
    let any = SpatialType::new(Kind::Geometry, Crs::PerValue).field("");
    let value = Convert::new(context, own.clone(), Mode::Cast).evaluate_scalar(&value, &any)?;
    Ok(tagged_literal(value, &own.field("")))
}

/// Looks through the cast to `BinaryView` that INSERT, VALUES and views put around a value.
pub(crate) fn without_storage_cast(expr: Expr, schema: &DFSchema) -> Result<Expr> {
    match expr {
        Expr::Cast(cast)
            if is_storage_cast(&cast.field)
                && ParamType::Shape(None)
                    .cost(&cast.expr.to_field(schema)?.1)
                    .is_some() =>
        {
            without_storage_cast(*cast.expr, schema)
        }
        other => Ok(other),
    }
}

pub(crate) fn is_storage_cast(target: &Field) -> bool {
    target.data_type() == &DataType::BinaryView && target.metadata().is_empty()
}

fn source_field(operand: &Expr, schema: &DFSchema) -> Result<FieldRef> {
    Ok(match operand {
        // EXECUTE evaluates a cast in its arguments by relabelling the text.
        Expr::Literal(ScalarValue::BinaryView(Some(bytes)), _) if !looks_like_wkb(bytes) => {
            Arc::new(Field::new("", DataType::BinaryView, true))
        }
        _ => operand.to_field(schema)?.1,
    })
}
