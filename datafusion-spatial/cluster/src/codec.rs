//! Our functions and operators as bytes. Everything else is left to Ballista's own codec.

use std::sync::Arc;

use ballista_core::serde::BallistaPhysicalExtensionCodec;
use datafusion::arrow::array::RecordBatch;
use datafusion::arrow::datatypes::{Field, Schema};
use datafusion::common::{Result, ScalarValue, exec_err, internal_err, not_impl_err};
use datafusion::execution::TaskContext;
use datafusion::logical_expr::{AggregateUDF, ColumnarValue, HigherOrderUDF, ScalarUDF, WindowUDF};
use datafusion::physical_expr::PhysicalExprRef;
use datafusion::physical_expr::expressions::Literal;
use datafusion::physical_expr::scalar_subquery::ScalarSubqueryExpr;
use datafusion_proto::physical_plan::to_proto::serialize_physical_expr_with_converter;
use datafusion_proto::physical_plan::{
    PhysicalExtensionCodec, PhysicalPlanDecodeContext, PhysicalPlanNodeExt,
    PhysicalProtoConverterExtension,
};
use datafusion_proto::protobuf::{PhysicalExprNode, PhysicalPlanNode};
use datafusion_spatial::{function_with_patterns, has_patterns};
use datafusion_spatial_common::explain_note::NoteExec;
use datafusion_spatial_functions::portable::Portable;
use datafusion_spatial_functions::{aggregate_udf, scalar_udf, window_udf};
use datafusion_spatial_join::serialize;
use datafusion_spatial_join::serialize::{Blueprint, Form};
use prost::Message;

use crate::connect::Client;
use crate::wire::{self, Content, Envelope};
use crate::{Plan, shuffle, stage};

/// No protobuf message begins with a zero, and so none of Ballista's does.
const OURS: u8 = 0;
/// The form of a function that has the name of one of DataFusion's, but takes more patterns.
const PATTERNS: &str = "patterns";
const RELEASE: &str = env!("CARGO_PKG_VERSION");

pub type Converter<'a> = &'a dyn PhysicalProtoConverterExtension;

/// A session's plan, once its scalar subqueries have their values.
pub fn encode(plan: &Plan) -> Result<Vec<u8>> {
    Ok(Leaving
        .execution_plan_to_proto(plan, &Codec::default())?
        .encode_to_vec())
}

#[derive(Debug, Default)]
pub struct Codec {
    ballista: BallistaPhysicalExtensionCodec,
    /// The scheduler, if it decodes stages in order to run them.
    working_for: Option<Client>,
}

impl Codec {
    #[cfg(feature = "server")]
    pub fn for_executor(scheduler: Client) -> Self {
        Self {
            working_for: Some(scheduler),
            ..Self::default()
        }
    }

    fn encode_join(&self, own: Blueprint, converter: Converter) -> Result<Content> {
        Ok(Content::Join(Box::new(wire::Join {
            form: own.form as u32,
            join_type: own.join_type.to_string(),
            condition: converter.physical_expr_to_proto(&own.condition, self)?,
            columns: own.columns.iter().map(|&column| column as u64).collect(),
            schema: own.schema.as_ref().try_into()?,
        })))
    }
}

fn decode_join(
    own: &wire::Join,
    inputs: [Plan; 2],
    context: &PhysicalPlanDecodeContext,
    converter: Converter,
) -> Result<Plan> {
    let Some(form) = Form::ALL.into_iter().find(|form| *form as u32 == own.form) else {
        return internal_err!("there is no join of form {}", own.form);
    };
    let blueprint = Blueprint {
        form,
        join_type: own.join_type.parse()?,
        condition: converter.proto_to_physical_expr(
            &own.condition,
            &form.pair_schema(&inputs),
            context,
        )?,
        columns: own.columns.iter().map(|&column| column as usize).collect(),
        schema: Arc::new(Schema::try_from(&own.schema)?),
    };
    blueprint.build(inputs)
}

fn seal(content: Content, bytes: &mut Vec<u8>) {
    let (release, content) = (RELEASE.to_owned(), Some(content));
    bytes.push(OURS);
    bytes.extend(Envelope { release, content }.encode_to_vec());
}

/// `None` if the bytes are not ours.
fn open(bytes: &[u8]) -> Result<Option<Content>> {
    let [OURS, bytes @ ..] = bytes else {
        return Ok(None);
    };
    let Envelope { release, content } = wire::parse(bytes)?;
    if release != RELEASE {
        return exec_err!(
            "the plan comes from datafusion-spatial {release}, but this is {RELEASE}"
        );
    }
    Ok(content)
}

fn seal_function(function: Option<Portable>, bytes: &mut Vec<u8>) -> Result<()> {
    if let Some(Portable {
        form,
        text,
        numbers,
        fields,
    }) = function
    {
        let fields = fields.iter().map(|field| field.as_ref().try_into());
        let fields = fields.collect::<Result<_, _>>()?;
        seal(
            Content::Function(wire::Function {
                form,
                text,
                numbers,
                fields,
            }),
            bytes,
        );
    }
    Ok(())
}

fn open_function(bytes: &[u8]) -> Result<Option<Portable>> {
    let Some(Content::Function(own)) = open(bytes)? else {
        return Ok(None);
    };
    let fields = own
        .fields
        .iter()
        .map(|field| Field::try_from(field).map(Arc::new));
    Ok(Some(Portable::new(
        &own.form,
        &own.text,
        own.numbers,
        fields.collect::<Result<Vec<_>, _>>()?,
    )))
}

fn known<T>(function: Option<T>, name: &str) -> Result<T> {
    function.map_or_else(|| not_impl_err!("the cluster has no function {name}"), Ok)
}

impl PhysicalExtensionCodec for Codec {
    fn try_encode(&self, plan: Plan, bytes: &mut Vec<u8>, converter: Converter) -> Result<()> {
        if let Some(blueprint) = Blueprint::of(plan.as_ref()) {
            seal(self.encode_join(blueprint, converter)?, bytes);
        } else if let Some(step) =
            shuffle::encode(&plan, |join| converter.execution_plan_to_proto(join, self))?
        {
            seal(Content::Shuffle(Box::new(step)), bytes);
        } else {
            self.ballista.try_encode(plan, bytes, converter)?;
        }
        Ok(())
    }

    fn try_decode(
        &self,
        bytes: &[u8],
        inputs: &[Plan],
        task: &TaskContext,
        converter: Converter,
    ) -> Result<Plan> {
        let context = PhysicalPlanDecodeContext::new(task, self);
        match (open(bytes)?, inputs) {
            (Some(Content::Join(own)), [indexed, probe]) => {
                decode_join(&own, [indexed, probe].map(Plan::clone), &context, converter)
            }
            (Some(Content::Shuffle(own)), [input]) => {
                let join = converter.proto_to_execution_plan(&own.join, &context)?;
                shuffle::decode(*own, join, Plan::clone(input))
            }
            (Some(_), _) => internal_err!("an operator came with {} inputs", inputs.len()),
            (None, _) => {
                let plan = self.ballista.try_decode(bytes, inputs, task, converter)?;
                match &self.working_for {
                    Some(scheduler) => {
                        stage::prepare(plan, task.session_config().options(), scheduler)
                    }
                    None => Ok(plan),
                }
            }
        }
    }

    fn try_encode_udf(&self, udf: &ScalarUDF, bytes: &mut Vec<u8>) -> Result<()> {
        let patterns = has_patterns(udf).then(|| Portable::new(PATTERNS, "", [], []));
        seal_function(patterns.or_else(|| serialize::portable_scalar(udf)), bytes)
    }

    fn try_decode_udf(&self, name: &str, bytes: &[u8]) -> Result<Arc<ScalarUDF>> {
        match open_function(bytes)? {
            Some(function) if function.form == PATTERNS => {
                known(function_with_patterns(name), name)
            }
            Some(function) => serialize::scalar_from(&function),
            None => known(scalar_udf(name), name),
        }
    }

    fn try_encode_udaf(&self, udf: &AggregateUDF, bytes: &mut Vec<u8>) -> Result<()> {
        seal_function(serialize::portable_aggregate(udf), bytes)
    }

    fn try_decode_udaf(&self, name: &str, bytes: &[u8]) -> Result<Arc<AggregateUDF>> {
        match open_function(bytes)? {
            Some(function) => serialize::aggregate_from(&function),
            None => known(aggregate_udf(name), name),
        }
    }

    fn try_encode_higher_order_function(
        &self,
        udf: &HigherOrderUDF,
        bytes: &mut Vec<u8>,
    ) -> Result<()> {
        seal_function(Portable::of_higher_order(udf), bytes)
    }

    fn try_decode_higher_order_function(
        &self,
        name: &str,
        bytes: &[u8],
    ) -> Result<Arc<HigherOrderUDF>> {
        known(open_function(bytes)?, name)?.to_higher_order()
    }

    fn try_decode_udwf(&self, name: &str, _: &[u8]) -> Result<Arc<WindowUDF>> {
        known(window_udf(name), name)
    }
}

/// Takes out what means something only in the session: notes, and references to subqueries.
struct Leaving;

impl PhysicalProtoConverterExtension for Leaving {
    fn execution_plan_to_proto(
        &self,
        plan: &Plan,
        codec: &dyn PhysicalExtensionCodec,
    ) -> Result<PhysicalPlanNode> {
        match plan.children()[..] {
            [input] if plan.is::<NoteExec>() => self.execution_plan_to_proto(input, codec),
            _ => PhysicalPlanNode::try_from_physical_plan_with_converter(
                Plan::clone(plan),
                codec,
                self,
            ),
        }
    }

    fn physical_expr_to_proto(
        &self,
        expr: &PhysicalExprRef,
        codec: &dyn PhysicalExtensionCodec,
    ) -> Result<PhysicalExprNode> {
        if !expr.is::<ScalarSubqueryExpr>() {
            return serialize_physical_expr_with_converter(expr, codec, self);
        }
        let value = match expr.evaluate(&RecordBatch::new_empty(Arc::new(Schema::empty())))? {
            ColumnarValue::Scalar(value) => value,
            ColumnarValue::Array(array) => ScalarValue::try_from_array(&array, 0)?,
        };
        serialize_physical_expr_with_converter(&(Arc::new(Literal::new(value)) as _), codec, self)
    }

    fn proto_to_execution_plan(
        &self,
        plan: &PhysicalPlanNode,
        context: &PhysicalPlanDecodeContext,
    ) -> Result<Plan> {
        self.default_proto_to_execution_plan(plan, context)
    }

    fn proto_to_physical_expr(
        &self,
        expr: &PhysicalExprNode,
        schema: &Schema,
        context: &PhysicalPlanDecodeContext,
    ) -> Result<PhysicalExprRef> {
        self.default_proto_to_physical_expr(expr, schema, context)
    }
}
