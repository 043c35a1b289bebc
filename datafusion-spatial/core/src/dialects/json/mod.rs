//! The type JSON, which is text with Arrow's tag, and the functions that build it.

mod encode;
mod text;

use std::collections::HashMap;
use std::hash::{Hash, Hasher};
use std::sync::{Arc, LazyLock};

use datafusion::arrow::array::{Array, ArrayRef, AsArray, StringViewBuilder};
use datafusion::arrow::compute::cast;
use datafusion::arrow::datatypes::{DataType, Field, FieldRef};
use datafusion::common::{Result, exec_datafusion_err, internal_datafusion_err, plan_err};
use datafusion::logical_expr::planner::TypePlanner;
use datafusion::logical_expr::simplify::{ExprSimplifyResult, SimplifyContext};
use datafusion::logical_expr::{
    ColumnarValue, Expr, ExprSchemable, ReturnFieldArgs, ScalarFunctionArgs, ScalarUDF,
    ScalarUDFImpl, Signature, Volatility,
};
use datafusion::sql::sqlparser::ast;

use self::text::{Cells, Outcome};

const EXTENSION: &str = "arrow.json";

pub fn is_json(field: &Field) -> bool {
    field.extension_type_name() == Some(EXTENSION)
}

fn json_field(name: &str) -> FieldRef {
    let tag = [
        ("ARROW:extension:name", EXTENSION),
        ("ARROW:extension:metadata", ""),
    ];
    let tag = HashMap::from(tag.map(|(key, value)| (key.to_owned(), value.to_owned())));
    Arc::new(Field::new(name, DataType::Utf8View, true).with_metadata(tag))
}

/// Plans the type names JSON and JSONB, and leaves all others to the host.
#[derive(Debug)]
pub struct JsonType {
    pub host_planner: Option<Arc<dyn TypePlanner>>,
}

impl TypePlanner for JsonType {
    fn plan_type_field(&self, sql_type: &ast::DataType) -> Result<Option<FieldRef>> {
        let hosts = self
            .host_planner
            .as_ref()
            .map(|own| own.plan_type_field(sql_type));
        let is_json = matches!(sql_type, ast::DataType::JSON | ast::DataType::JSONB);
        Ok(hosts
            .transpose()?
            .flatten()
            .or_else(|| is_json.then(|| json_field(""))))
    }
}

/// What a function makes of its first argument before its kernel sees the text.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum First {
    Text,
    /// Text is JSON already, and any other value is written as JSON.
    Json,
    /// Only what has the tag is JSON already.
    Value,
}

#[derive(Debug)]
struct JsonUdf {
    name: &'static str,
    first: First,
    /// `None` for any number.
    arguments: Option<usize>,
    gives_json: bool,
    /// Writes one row's result. If it writes nothing, that is NULL.
    kernel: fn(&Cells, &mut String) -> Outcome,
}

pub fn udfs() -> &'static [Arc<ScalarUDF>] {
    static UDFS: LazyLock<Vec<Arc<ScalarUDF>>> = LazyLock::new(|| {
        let udf = |name, first, arguments, kernel| {
            let gives_json = !matches!(name, "json_typeof" | "json_member_of");
            Arc::new(
                JsonUdf {
                    name,
                    first,
                    arguments,
                    gives_json,
                    kernel,
                }
                .into(),
            )
        };
        vec![
            udf(
                "to_json",
                First::Value,
                Some(1),
                text::copy as fn(&Cells, &mut String) -> Outcome,
            ),
            udf("json", First::Json, Some(1), text::checked),
            udf("jsonb", First::Json, Some(1), text::normalized),
            udf("json_typeof", First::Text, Some(1), text::type_name),
            // The rewrites call the rest, with values that are JSON.
            udf("as_json", First::Text, Some(1), text::copy),
            udf("try_json", First::Json, Some(1), |cells, out| {
                text::checked(cells, out).or(Ok(()))
            }),
            udf("json_without", First::Text, Some(2), text::without),
            udf("json_merge", First::Text, Some(2), text::merged),
            udf("json_member_of", First::Text, Some(2), |cells, out| {
                text::member(cells, " : ", out)
            }),
            udf("json_object_of", First::Text, None, |cells, out| {
                text::object(cells, " : ", ", ", out)
            }),
            udf("json_row_of", First::Text, None, |cells, out| {
                text::object(cells, ":", ",", out)
            }),
            udf("json_properties_of", First::Text, None, |cells, out| {
                text::object(cells, ": ", ", ", out)
            }),
            udf("json_array_of", First::Text, None, text::array),
        ]
    });
    &UDFS
}

pub fn udf(name: &str) -> Result<&'static ScalarUDF> {
    let found = udfs().iter().find(|own| own.name() == name);
    found
        .map(Arc::as_ref)
        .ok_or_else(|| internal_datafusion_err!("{name} is missing"))
}

pub fn is_ours(udf: &ScalarUDF) -> bool {
    udf.inner().is::<JsonUdf>()
}

impl JsonUdf {
    fn text_of(&self, values: &ArrayRef, field: &FieldRef, position: usize) -> Result<ArrayRef> {
        let is_text = values.data_type().is_string() || values.data_type().is_null();
        match self.first {
            First::Json if position == 0 && !is_text => encode::as_json(values, field),
            First::Value if position == 0 => encode::as_json(values, field),
            _ => Ok(cast(values, &DataType::Utf8View)?),
        }
    }
}

impl ScalarUDFImpl for JsonUdf {
    fn name(&self) -> &str {
        self.name
    }

    fn signature(&self) -> &Signature {
        static ANY: LazyLock<Signature> =
            LazyLock::new(|| Signature::variadic_any(Volatility::Immutable));
        &ANY
    }

    fn return_type(&self, _: &[DataType]) -> Result<DataType> {
        Ok(DataType::Utf8View)
    }

    fn return_field_from_args(&self, args: ReturnFieldArgs) -> Result<FieldRef> {
        match self.arguments {
            Some(wanted) if wanted != args.arg_fields.len() => {
                plan_err!(
                    "{} takes {wanted} arguments, not {}",
                    self.name,
                    args.arg_fields.len()
                )
            }
            _ if self.gives_json => Ok(json_field(self.name)),
            _ => Ok(Arc::new(Field::new(self.name, DataType::Utf8View, true))),
        }
    }

    /// A subquery's value, and a plan on a cluster, have lost their tags when they run.
    fn simplify(&self, args: Vec<Expr>, context: &SimplifyContext) -> Result<ExprSimplifyResult> {
        Ok(
            match self.first == First::Value && is_json(&args[0].to_field(context.schema())?.1) {
                true => ExprSimplifyResult::Simplified(udf("as_json")?.call(args)),
                false => ExprSimplifyResult::Original(args),
            },
        )
    }

    fn invoke_with_args(&self, call: ScalarFunctionArgs) -> Result<ColumnarValue> {
        let mut columns = Vec::new();
        for (position, (arg, field)) in call.args.iter().zip(&call.arg_fields).enumerate() {
            let values = match arg {
                ColumnarValue::Scalar(value) => value.to_array()?,
                ColumnarValue::Array(values) => Arc::clone(values),
            };
            columns.push(
                self.text_of(&values, field, position)?
                    .as_string_view()
                    .clone(),
            );
        }
        let mut results = StringViewBuilder::with_capacity(call.number_rows);
        let (mut cells, mut result) = (Vec::new(), String::new());
        for row in 0..call.number_rows {
            cells.clear();
            cells.extend(columns.iter().map(|own| {
                let row = row.min(own.len() - 1);
                own.is_valid(row).then(|| own.value(row))
            }));
            result.clear();
            (self.kernel)(&cells, &mut result)
                .map_err(|cause| exec_datafusion_err!("{}: {cause}", self.name))?;
            results.append_option((!result.is_empty()).then_some(&result));
        }
        Ok(ColumnarValue::Array(Arc::new(results.finish())))
    }
}

impl PartialEq for JsonUdf {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

impl Eq for JsonUdf {}

impl Hash for JsonUdf {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.name.hash(state);
    }
}
