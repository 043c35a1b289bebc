//! No function panics or hangs, whatever it is given. An error is a fine answer.

use std::sync::Arc;

use datafusion::arrow::datatypes::{DataType, Field, FieldRef};
use datafusion::common::{Result, ScalarValue};
use datafusion::logical_expr::{ColumnarValue, ReturnFieldArgs, ScalarFunctionArgs};
use datafusion_spatial::{Crs, Kind, SpatialType};
use datafusion_spatial_functions::aggregate::{Combine, Group, Values};
use datafusion_spatial_functions::declare::ParamType;
use datafusion_spatial_functions::window::Compute;
use datafusion_spatial_functions::{AGGREGATES, WINDOW_FUNCTIONS, functions, scalar_udf};
use datafusion_spatial_geometry::{Geometry, Wkb};

const ODD_NUMBERS: [f64; 6] = [
    f64::NAN,
    f64::INFINITY,
    f64::NEG_INFINITY,
    1e200,
    -1e149,
    1e-300,
];

const SHAPES: [&str; 18] = [
    "POINT(1 2)",
    "POINT ZM (1 2 3 4)",
    "POINT EMPTY",
    "MULTIPOINT(1 1,1 1,EMPTY,2 2,3 1)",
    "LINESTRING(0 0,3 1,1 3,1 -1)",
    "LINESTRING(1 1,1 1)",
    "LINESTRING ZM (0 0 0 0,4 0 1 1,4 4 2 2,0 0 0 3)",
    "LINESTRING(-180 -90,180 90,0 0,180 0)",
    "LINESTRING EMPTY",
    "MULTILINESTRING((0 0,2 2),EMPTY,(2 2,0 0))",
    "POLYGON((0 0,4 0,4 4,0 4,0 0),(1 1,2 1,1 2,1 1))",
    "POLYGON((0 0,4 4,4 0,0 4,0 0))",
    "POLYGON((0 0,4 0,4 4,0 0),(7 7,9 7,3 1,7 7))",
    "POLYGON((0 0,1 1,2 2,0 0))",
    "POLYGON((1 1,1 1,1 1,1 1))",
    "MULTIPOLYGON(((0 0,3 0,3 3,0 0)),EMPTY,((0 0,3 0,3 3,0 0)))",
    "GEOMETRYCOLLECTION(POINT(1 1),GEOMETRYCOLLECTION(LINESTRING(0 0,2 1)),POLYGON((0 0,3 0,3 3,0 0)))",
    "GEOMETRYCOLLECTION EMPTY",
];

/// One of [`SHAPES`], half the time with an odd number in the place of one of its ordinates.
/// Some have their paths cut short, as a file or hex may have them.
fn shape(random: &mut fastrand::Rng) -> Vec<u8> {
    let mut geometry: Geometry = pick(random, &SHAPES).parse().unwrap();
    if random.bool() {
        let (plain, odd) = (f64::from(random.u8(..5)), pick(random, &ODD_NUMBERS));
        geometry.shape.for_each_coord_mut(&mut |coord| {
            for ordinate in [&mut coord.x, &mut coord.y, &mut coord.z, &mut coord.m] {
                if *ordinate == plain {
                    *ordinate = odd;
                }
            }
        });
    }
    if random.u8(..4) == 0 {
        (geometry.shape).for_each_path_mut(&mut |_, path| path.truncate(random.usize(1..5)));
    }
    geometry.to_wkb()
}

fn pick<T: Copy>(random: &mut fastrand::Rng, choices: &[T]) -> T {
    choices[random.usize(..choices.len())]
}

fn argument(random: &mut fastrand::Rng, sql_type: ParamType) -> (ScalarValue, FieldRef) {
    let spatial = |kind: Option<Kind>| {
        SpatialType::new(kind.unwrap_or(Kind::Geometry), Crs::WGS84).field("item")
    };
    let value = match sql_type {
        ParamType::Shape(kind) => {
            return (
                ScalarValue::BinaryView(Some(shape(random))),
                spatial(kind).into(),
            );
        }
        ParamType::ShapeList(kind) => {
            let items: Vec<_> = (0..random.u8(..4))
                .map(|_| ScalarValue::BinaryView(Some(shape(random))))
                .collect();
            let list = ScalarValue::List(ScalarValue::new_list_nullable(
                &items,
                &DataType::BinaryView,
            ));
            return (list, Field::new_list("list", spatial(kind), true).into());
        }
        ParamType::Double if random.bool() => pick(random, &ODD_NUMBERS).into(),
        ParamType::Double => pick(random, &[0.0, -1.0, 0.5, 1.0, 1e-12, 1e18]).into(),
        ParamType::Integer => {
            pick(random, &[0, 1, 2, -1, 1_000_000_000, i64::MAX, i64::MIN]).into()
        }
        ParamType::Srid => pick(random, &[0, 4326, 3857, 2263, -1, i64::MAX]).into(),
        ParamType::Boolean => random.bool().into(),
        ParamType::Bytes => {
            let mut bytes = shape(random);
            bytes.truncate(random.usize(..2 * bytes.len()));
            ScalarValue::Binary(Some(bytes))
        }
        _ => pick(
            random,
            &[
                "",
                "é",
                "xy",
                "EPSG:3857",
                "T********",
                "dr5ru",
                "{}",
                "POINT(1e999 NaN)",
            ],
        )
        .into(),
    };
    let field = Field::new("argument", value.data_type(), true);
    (value, field.into())
}

fn call(name: &str, values: &[ScalarValue], fields: Vec<FieldRef>) -> Result<ColumnarValue> {
    let udf = scalar_udf(&name.to_ascii_lowercase()).unwrap();
    let return_field = udf.return_field_from_args(ReturnFieldArgs {
        arg_fields: &fields,
        scalar_arguments: &values.iter().map(Some).collect::<Vec<_>>(),
    })?;
    udf.inner().invoke_with_args(ScalarFunctionArgs {
        args: values.iter().cloned().map(ColumnarValue::Scalar).collect(),
        arg_fields: fields,
        number_rows: 1,
        return_field,
        config_options: Arc::default(),
    })
}

fn describe(value: &ScalarValue) -> String {
    match value {
        ScalarValue::BinaryView(Some(wkb)) => format!("{:?}", Wkb::new(wkb).to_geometry()),
        other => other.to_string(),
    }
}

#[test]
fn scalar_functions_answer_or_refuse() {
    let mut random = fastrand::Rng::with_seed(3);
    let (mut panics, mut answers, mut calls) = (Vec::new(), 0, 0);
    for function in functions() {
        for overload in &function.overloads {
            for _ in 0..60 * overload.params.len().min(3) {
                let (values, fields): (Vec<_>, Vec<_>) = (overload.params.iter())
                    .map(|param| argument(&mut random, param.sql_type))
                    .unzip();
                calls += 1;
                match call(function.name, &values, fields).map_err(|error| error.to_string()) {
                    Ok(_) => answers += 1,
                    Err(error) if error.contains("panicked") || error.contains("Internal") => {
                        let values: Vec<_> = values.iter().map(describe).collect();
                        panics.push(format!("{}({})", function.name, values.join(", ")));
                        break;
                    }
                    Err(_) => {}
                }
            }
        }
    }
    assert!(panics.is_empty(), "{}", panics.join("\n"));
    assert!(
        3 * answers > calls,
        "only {answers} of {calls} calls reached a kernel's end"
    );
}

#[test]
fn window_functions_answer_each_row_or_refuse() {
    let mut random = fastrand::Rng::with_seed(5);
    for function in WINDOW_FUNCTIONS {
        let answers = (0..200).filter(|_| {
            let values: Vec<_> = (0..random.u8(1..6)).map(|_| shape(&mut random)).collect();
            let values: Vec<_> = values.iter().map(|value| Wkb::new(value)).collect();
            let settings = function
                .settings
                .iter()
                .map(|setting| match setting.values {
                    Values::Number => {
                        pick(&mut random, &[0.0, 1.0, 1.0, 2.0, -1.0, 1e200, f64::NAN])
                    }
                    Values::Flag | Values::Word(_) => f64::from(random.u8(..2)),
                });
            let settings = Vec::from_iter(settings);
            let rows = match function.compute {
                Compute::Number(compute) => compute(&values, &settings).map(|all| all.len()),
                Compute::Shape(compute) => (values.iter().map(|own| own.to_geometry()))
                    .collect::<Result<Vec<_>, _>>()
                    .and_then(|decoded| Ok(compute(&decoded, &settings)?.len())),
            };
            rows.inspect(|rows| assert_eq!(*rows, values.len())).is_ok()
        });
        assert!(answers.count() > 20, "{} refuses nearly all", function.name);
    }
}

#[test]
fn aggregates_answer_or_refuse() {
    let mut random = fastrand::Rng::with_seed(4);
    for aggregate in AGGREGATES {
        let answers = (0..200).filter(|_| {
            let values: Vec<_> = (0..random.u8(1..5)).map(|_| shape(&mut random)).collect();
            let values: Vec<_> = values.iter().map(|value| Wkb::new(value)).collect();
            let settings = (aggregate.settings.iter())
                .map(|_| pick(&mut random, &[0.0, 0.0, 1.0, -1.0, 1e200, f64::NAN]));
            let group = Group {
                values: &values,
                settings: &Vec::from_iter(settings),
                kind: (aggregate.kind)
                    .unwrap_or(pick(&mut random, &[Kind::Geometry, Kind::Geography])),
            };
            match aggregate.combine {
                Combine::Shape(write) => write(group, &mut Vec::new()).is_ok(),
                Combine::List(make) => make(group).is_ok(),
            }
        });
        assert!(
            answers.count() > 20,
            "{} refuses nearly all",
            aggregate.name
        );
    }
}
