//! The types of one call.

use std::sync::Arc;

use datafusion::arrow::datatypes::{DataType, Field, FieldRef};
use datafusion::common::{Result, ScalarValue, plan_datafusion_err};
use datafusion_spatial_geometry::refuse;
use datafusion_spatial_types::{Crs, Kind, Layout, SpatialType};

use super::choose_overload;
use super::overloads::shape_type;
use crate::convert::is_untagged_bytes;
use crate::declare::{Function, Overload, ParamType, ResultCrs, Returns};

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) struct Binding {
    pub function: &'static Function,
    pub overload: usize,
    /// `None` for a plain argument.
    pub arg_types: Vec<Option<SpatialType>>,
    pub result_type: Option<SpatialType>,
    pub layout: Layout,
}

impl Binding {
    /// Checks the CRSs and works out the result's. `literals` has the arguments that are known.
    pub fn new(
        function: &'static Function,
        overload: usize,
        args: &[FieldRef],
        literals: &[Option<&ScalarValue>],
    ) -> Result<Self> {
        let params = function.overloads[overload].params;
        let arg_types = (params.iter().zip(args).zip(literals))
            .map(|((param, arg), literal)| {
                let (ParamType::Shape(kind) | ParamType::ShapeList(kind)) = param.sql_type else {
                    return Ok(None);
                };
                // What text and NULL will be converted to.
                let crs = if literal.is_some() {
                    Crs::Unknown
                } else {
                    Crs::PerValue
                };
                Ok(Some(shape_type(arg)?.unwrap_or_else(|| {
                    SpatialType::new(kind.unwrap_or(Kind::Geometry), crs)
                })))
            })
            .collect::<Result<_>>()?;
        let mut binding = Self {
            function,
            overload,
            arg_types,
            result_type: None,
            layout: Layout::Wkb,
        };
        binding.result_type = binding
            .work_out_result(literals)
            .map_err(|cause| plan_datafusion_err!("{}: {cause}", function.name))?;
        Ok(binding)
    }

    /// The result's field while SQL is being planned, before the typing pass has restored tags.
    ///
    /// Where the type is in doubt it has no tag, so that nothing can rely on a wrong one.
    pub fn provisional_field(
        function: &'static Function,
        args: &[FieldRef],
        literals: &[Option<&ScalarValue>],
    ) -> Result<Field> {
        let index = choose_overload(function, args)?;
        let overload = &function.overloads[index];
        let lacks_tag = overload
            .params
            .iter()
            .zip(args)
            .any(|(param, arg)| param.sql_type.is_spatial() && is_untagged_bytes(arg));
        let binding = Self::new(function, index, args, literals)
            .ok()
            .filter(|_| !lacks_tag);
        Ok(binding.map_or_else(
            || {
                wrap(
                    overload.returns,
                    Field::new(function.name, DataType::BinaryView, true),
                )
            },
            |binding| binding.return_field(),
        ))
    }

    pub fn overload(&self) -> &'static Overload {
        &self.function.overloads[self.overload]
    }

    pub fn return_field(&self) -> Field {
        let name = self.function.name;
        let value = match &self.result_type {
            Some(result_type) => result_type.field_in(self.layout, name),
            None => Field::new(name, DataType::BinaryView, true),
        };
        wrap(self.overload().returns, value)
    }

    /// The positions and types of the arguments whose CRSs must go together.
    pub fn crs_arguments(&self) -> impl Iterator<Item = (usize, &SpatialType)> {
        let count = if self.overload().first_crs_only {
            1
        } else {
            usize::MAX
        };
        let arguments = self.arg_types.iter().enumerate();
        arguments
            .filter_map(|(index, arg_type)| Some((index, arg_type.as_ref()?)))
            .take(count)
    }

    fn work_out_result(
        &self,
        literals: &[Option<&ScalarValue>],
    ) -> datafusion_spatial_geometry::Result<Option<SpatialType>> {
        // A literal NULL has no CRS to clash with.
        let mut types = self
            .crs_arguments()
            .filter(|(index, _)| !literals[*index].is_some_and(ScalarValue::is_null))
            .map(|(_, arg_type)| arg_type);
        let first = types
            .next()
            .or_else(|| Some(self.crs_arguments().next()?.1));
        let common = first
            .map(|first| types.try_fold(first.clone(), |common, next| common.common(next)))
            .transpose()?;
        let (Returns::Shape(kind) | Returns::Point(kind) | Returns::Nested { kind, .. }) =
            self.overload().returns
        else {
            return Ok(None);
        };
        let kind = kind
            .or(common.as_ref().map(|common| common.kind))
            .unwrap_or(Kind::Geometry);
        let crs = match &self.overload().result_crs {
            ResultCrs::Argument(index) if *index < literals.len() => {
                let storage = self.overload().params[*index].sql_type.storage();
                let given = literals[*index].zip(storage);
                match given.map(|(value, storage)| value.cast_to(&storage)) {
                    Some(Ok(ScalarValue::Utf8View(text))) => {
                        Crs::from_text(&text.unwrap_or_default())
                    }
                    Some(Ok(ScalarValue::Int64(srid))) => Crs::from_user_srid(srid.unwrap_or(0))?,
                    _ if kind == Kind::Geography => {
                        refuse!("the SRID of a GEOGRAPHY must be a literal")
                    }
                    _ => Crs::PerValue,
                }
            }
            ResultCrs::Fixed(crs) | ResultCrs::Embedded { otherwise: crs } => crs.clone(),
            ResultCrs::Common | ResultCrs::Argument(_) => {
                common.map_or(Crs::Unknown, |common| common.crs)
            }
        };
        let result_type = SpatialType::new(kind, crs);
        result_type.check()?;
        Ok(Some(result_type))
    }
}

fn wrap(returns: Returns, value: Field) -> Field {
    match returns {
        Returns::Shape(_) | Returns::Point(_) => value,
        Returns::Plain { data_type, .. } => Field::new(value.name(), data_type(), true),
        Returns::Nested { data_type, .. } => {
            Field::new(value.name().clone(), data_type(Arc::new(value)), true)
        }
    }
}
