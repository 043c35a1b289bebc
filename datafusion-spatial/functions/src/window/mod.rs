//! Window functions that number the clusters of a partition.

mod held_rows;

use std::hash::{Hash, Hasher};
use std::sync::{Arc, OnceLock};

use datafusion::arrow::array::{Array, ArrayRef, AsArray, Int32Array, new_null_array};
use datafusion::arrow::compute::{CastOptions, cast_with_options};
use datafusion::arrow::datatypes::{DataType, Field, FieldRef, Float64Type};
use datafusion::common::{Result, exec_datafusion_err};
use datafusion::logical_expr::function::{PartitionEvaluatorArgs, WindowUDFFieldArgs};
use datafusion::logical_expr::{
    Documentation, PartitionEvaluator, Signature, TypeSignature, Volatility, WindowUDF,
    WindowUDFImpl,
};
use datafusion_spatial_geometry::{self as geometry, Wkb, refuse};
use datafusion_spatial_types::{Crs, GeometryColumn, Kind};

use crate::aggregate::check_operand;
use crate::declare::Example;
use datafusion_spatial_common::panics::catch_in_kernel;

pub use held_rows::ReserveClusteredRows;

/// The cluster of each value that is not NULL, given the numbers that follow it in the call.
type Cluster = fn(&[Wkb], &[f64]) -> geometry::Result<Vec<Option<i32>>>;

#[derive(Debug)]
pub struct Clustering {
    pub name: &'static str,
    pub summary: &'static str,
    /// A whole query.
    pub example: Example,
    /// The numbers after the geometry, under PostGIS's names.
    pub numbers: [&'static str; 2],
    pub required_numbers: usize,
    pub cluster: Cluster,
}

impl Clustering {
    pub fn signature(&self) -> String {
        let [first, second] = self.numbers;
        let second = if self.required_numbers == 1 {
            format!(" [, {second}]")
        } else {
            format!(", {second}")
        };
        format!(
            "{}(geom GEOMETRY, {first}{second}) OVER (..) → INT",
            self.name
        )
    }

    fn evaluate(
        &self,
        values: &[Option<Wkb>],
        numbers: &[ArrayRef],
    ) -> geometry::Result<Vec<Option<i32>>> {
        let mut constants = Vec::new();
        for (name, column) in self.numbers.iter().zip(numbers) {
            let column = column.as_primitive::<Float64Type>().values();
            if column.iter().any(|number| *number != column[0]) {
                refuse!("{name} must be one number for the whole partition");
            }
            constants.push(column[0]);
        }
        let present: Vec<Wkb> = values.iter().flatten().copied().collect();
        Crs::common_of_values(present.iter().copied())?;
        let mut clusters = (self.cluster)(&present, &constants)?.into_iter();
        Ok(values
            .iter()
            .map(|value| value.and_then(|_| clusters.next()?))
            .collect())
    }
}

#[derive(Debug)]
pub(crate) struct ClusteringUdwf {
    pub clustering: &'static Clustering,
    name: String,
    signature: Signature,
    documentation: OnceLock<Documentation>,
}

impl ClusteringUdwf {
    pub fn udf(clustering: &'static Clustering) -> Arc<WindowUDF> {
        let mut forms: Vec<_> = (1 + clustering.required_numbers..=3)
            .map(TypeSignature::Any)
            .collect();
        // The exact form is there only for SHOW FUNCTIONS.
        forms.push(TypeSignature::Exact(vec![
            DataType::BinaryView,
            DataType::Float64,
            DataType::Float64,
        ]));
        let mut signature = Signature::one_of(forms, Volatility::Immutable);
        signature.parameter_names = Some(
            ["geom"]
                .into_iter()
                .chain(clustering.numbers)
                .map(str::to_owned)
                .collect(),
        );
        Arc::new(
            Self {
                clustering,
                name: clustering.name.to_ascii_lowercase(),
                signature,
                documentation: OnceLock::new(),
            }
            .into(),
        )
    }

    pub fn of(udf: &WindowUDF) -> Option<&Self> {
        udf.inner().downcast_ref()
    }
}

impl WindowUDFImpl for ClusteringUdwf {
    fn name(&self) -> &str {
        &self.name
    }

    fn signature(&self) -> &Signature {
        &self.signature
    }

    fn field(&self, args: WindowUDFFieldArgs) -> Result<FieldRef> {
        if let Some(operand) = args.get_input_field(0) {
            check_operand(self.clustering.name, Some(Kind::Geometry), &operand)?;
        }
        Ok(Arc::new(Field::new(args.name(), DataType::Int32, true)))
    }

    fn partition_evaluator(
        &self,
        _: PartitionEvaluatorArgs,
    ) -> Result<Box<dyn PartitionEvaluator>> {
        Ok(Box::new(Evaluator(self.clustering)))
    }

    fn documentation(&self) -> Option<&Documentation> {
        let Clustering {
            summary, example, ..
        } = self.clustering;
        Some(self.documentation.get_or_init(|| {
            crate::udf::documentation(
                summary,
                self.clustering.signature(),
                std::slice::from_ref(example),
            )
        }))
    }
}

impl PartialEq for ClusteringUdwf {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

impl Eq for ClusteringUdwf {}

impl Hash for ClusteringUdwf {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.name.hash(state);
    }
}

#[derive(Debug)]
struct Evaluator(&'static Clustering);

impl PartitionEvaluator for Evaluator {
    fn evaluate_all(&mut self, columns: &[ArrayRef], rows: usize) -> Result<ArrayRef> {
        let strict = CastOptions {
            safe: false,
            ..CastOptions::default()
        };
        let numbers = columns[1..]
            .iter()
            .map(|column| cast_with_options(column, &DataType::Float64, &strict))
            .collect::<Result<Vec<_>, _>>()?;
        if rows == 0 || numbers.iter().any(|column| column.null_count() > 0) {
            return Ok(new_null_array(&DataType::Int32, rows));
        }
        let shapes = GeometryColumn::try_new(&columns[0])?.into_wkb();
        let values: Vec<_> = shapes.iter().map(|value| value.map(Wkb::new)).collect();
        let clusters = catch_in_kernel(|| self.0.evaluate(&values, &numbers))
            .map_err(|cause| exec_datafusion_err!("{}: {cause}", self.0.name))?;
        Ok(Arc::new(Int32Array::from(clusters)))
    }
}
