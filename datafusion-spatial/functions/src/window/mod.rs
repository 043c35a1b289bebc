//! Window functions that look at all the shapes of a partition at once.

mod held_rows;

use std::hash::{Hash, Hasher};
use std::sync::{Arc, OnceLock};

use datafusion::arrow::array::{Array, ArrayRef, Int32Array, new_null_array};
use datafusion::arrow::datatypes::{DataType, Field, FieldRef};
use datafusion::common::{Result, exec_datafusion_err, exec_err, plan_err};
use datafusion::logical_expr::function::{PartitionEvaluatorArgs, WindowUDFFieldArgs};
use datafusion::logical_expr::{
    Documentation, PartitionEvaluator, Signature, WindowUDF, WindowUDFImpl,
};
use datafusion_spatial_geometry::{self as geometry, Geometry, Shape, Wkb};
use datafusion_spatial_types::{Crs, GeometryColumn, Kind, WkbBuilder};

use crate::aggregate::{Setting, Values, check_operand, setting, value_like};
use crate::declare::Example;
use datafusion_spatial_common::panics::catch_in_kernel;

pub use held_rows::ReserveClusteredRows;

type Answers<T> = geometry::Result<Vec<Option<T>>>;

/// An answer for each row, given the settings. A NULL value comes as an empty point, and gets NULL.
#[derive(Debug, Clone, Copy)]
pub enum Compute {
    /// The number of a cluster.
    Number(fn(&[Wkb], &[f64]) -> Answers<i32>),
    Shape(fn(&[Geometry], &[f64]) -> Answers<Geometry>),
}

#[derive(Debug)]
pub struct WindowFunction {
    pub name: &'static str,
    pub summary: &'static str,
    /// A whole query.
    pub example: Example,
    /// If a required one is NULL, so are all answers.
    pub settings: &'static [Setting],
    pub compute: Compute,
    /// About how much memory it takes for each byte of its values.
    pub working_bytes: usize,
}

impl WindowFunction {
    pub fn signature(&self) -> String {
        let result = match self.compute {
            Compute::Number(_) => "INT",
            Compute::Shape(_) => "GEOMETRY",
        };
        let settings = setting::describe(self.settings);
        format!(
            "{}(geom GEOMETRY{settings}) OVER (..) → {result}",
            self.name
        )
    }

    fn evaluate(&self, values: &[Option<Wkb>], settings: &[f64]) -> geometry::Result<ArrayRef> {
        let srid = Crs::common_of_values(values.iter().flatten().copied())?.srid();
        let empty = Geometry::flat(Shape::Point(None)).to_wkb();
        let filled = values.iter().map(|own| own.unwrap_or(Wkb::new(&empty)));
        Ok(match self.compute {
            Compute::Number(compute) => {
                let numbers = compute(&Vec::from_iter(filled), settings)?.into_iter();
                let numbers = values
                    .iter()
                    .zip(numbers)
                    .map(|(own, number)| own.and(number));
                Arc::new(Int32Array::from_iter(numbers))
            }
            Compute::Shape(compute) => {
                let decoded = filled
                    .map(Wkb::to_geometry)
                    .collect::<geometry::Result<Vec<_>>>()?;
                let mut shapes = WkbBuilder::with_capacity(values.len());
                for (own, answer) in values.iter().zip(compute(&decoded, settings)?) {
                    match own.and(answer) {
                        Some(answer) => shapes.push_with_srid(&answer, srid),
                        None => shapes.push_null(),
                    }
                }
                Arc::new(shapes.finish())
            }
        })
    }
}

#[derive(Debug)]
pub(crate) struct SpatialUdwf {
    pub function: &'static WindowFunction,
    name: String,
    signature: Signature,
    documentation: OnceLock<Documentation>,
}

impl SpatialUdwf {
    pub fn udf(function: &'static WindowFunction) -> Arc<WindowUDF> {
        Arc::new(
            Self {
                function,
                name: function.name.to_ascii_lowercase(),
                signature: setting::signature(function.settings),
                documentation: OnceLock::new(),
            }
            .into(),
        )
    }

    pub fn of(udf: &WindowUDF) -> Option<&Self> {
        udf.inner().downcast_ref()
    }
}

impl WindowUDFImpl for SpatialUdwf {
    fn name(&self) -> &str {
        &self.name
    }

    fn signature(&self) -> &Signature {
        &self.signature
    }

    fn field(&self, args: WindowUDFFieldArgs) -> Result<FieldRef> {
        let WindowFunction {
            name,
            settings,
            compute,
            ..
        } = self.function;
        let fields = args.input_fields();
        let Some(operand) = fields.first() else {
            return plan_err!("{name} takes a GEOMETRY");
        };
        check_operand(name, Some(Kind::Geometry), operand)?;
        setting::check_types(name, settings, fields)?;
        Ok(Arc::new(match compute {
            Compute::Number(_) => Field::new(args.name(), DataType::Int32, true),
            Compute::Shape(_) => value_like(operand, args.name())?,
        }))
    }

    fn partition_evaluator(
        &self,
        _: PartitionEvaluatorArgs,
    ) -> Result<Box<dyn PartitionEvaluator>> {
        Ok(Box::new(Evaluator(self.function)))
    }

    fn documentation(&self) -> Option<&Documentation> {
        let WindowFunction {
            summary, example, ..
        } = self.function;
        Some(self.documentation.get_or_init(|| {
            crate::udf::documentation(
                summary,
                self.function.signature(),
                std::slice::from_ref(example),
            )
        }))
    }
}

impl PartialEq for SpatialUdwf {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

impl Eq for SpatialUdwf {}

impl Hash for SpatialUdwf {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.name.hash(state);
    }
}

#[derive(Debug)]
struct Evaluator(&'static WindowFunction);

impl PartitionEvaluator for Evaluator {
    fn evaluate_all(&mut self, columns: &[ArrayRef], rows: usize) -> Result<ArrayRef> {
        let WindowFunction {
            name,
            settings,
            compute,
            ..
        } = self.0;
        let mut given = Vec::new();
        for (setting, column) in settings.iter().zip(&columns[1..]) {
            let numbers = setting.read(name, column)?;
            if rows == 0 || numbers.null_count() > 0 {
                let data_type = match compute {
                    Compute::Number(_) => DataType::Int32,
                    Compute::Shape(_) => DataType::BinaryView,
                };
                return Ok(new_null_array(&data_type, rows));
            }
            let first = numbers.value(0);
            if numbers
                .values()
                .iter()
                .any(|own| own.to_bits() != first.to_bits())
            {
                let what = match setting.values {
                    Values::Number => "number",
                    Values::Flag | Values::Word(_) => "value",
                };
                return exec_err!(
                    "{name}: {} must be one {what} for the whole partition",
                    setting.name
                );
            }
            given.push(first);
        }
        let shapes = GeometryColumn::try_new(&columns[0])?.into_wkb();
        let values: Vec<_> = shapes.iter().map(|value| value.map(Wkb::new)).collect();
        let settings = setting::with_defaults(settings, given);
        catch_in_kernel(|| self.0.evaluate(&values, &settings))
            .map_err(|cause| exec_datafusion_err!("{name}: {cause}"))
    }
}
