use datafusion::arrow::array::{ArrayRef, AsArray};
use datafusion::arrow::datatypes::Float64Type;
use datafusion_spatial_geometry::{Result, Xy};
use datafusion_spatial_types::Points;

use crate::declare::{Call, Function, Srid};

pub fn functions() -> Vec<Function> {
    vec![
        Function::new("ST_Point")
            .summary("A point from x and y, or longitude and latitude.")
            .example("ST_Point(-73.98, 40.75)", "POINT(-73.98 40.75)")
            .overload("x, y, srid", |x: f64, y: f64, _: Option<Srid>| Xy { x, y })
            .shortcut(columns_as_points),
    ]
}

/// Two columns of numbers already are a column of points.
fn columns_as_points(call: &Call) -> Result<Option<ArrayRef>> {
    let axes = [&call.columns[0], &call.columns[1]];
    Ok(axes.iter().all(|axis| !axis.is_constant).then(|| {
        let [x, y] = axes.map(|axis| axis.array.as_primitive::<Float64Type>().values().clone());
        Points {
            x,
            y,
            nulls: call.nulls.clone(),
        }
        .into_array()
    }))
}
