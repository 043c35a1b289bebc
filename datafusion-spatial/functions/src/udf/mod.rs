//! A declared function as DataFusion sees it.
//!
//! The registered instance is unbound. The typing pass swaps in one with a [`Binding`] for each
//! call, so that kernels need nothing from run-time field metadata, which DataFusion often drops.

mod binding;
mod invoke;
pub(crate) mod once;
mod overloads;
mod pieces;
mod srid_groups;
mod unbound;

use std::hash::{Hash, Hasher};
use std::sync::{Arc, LazyLock, OnceLock};

use datafusion::arrow::datatypes::{DataType, FieldRef};
use datafusion::common::{Result, internal_err};
use datafusion::logical_expr::{
    ColumnarValue, DocSection, Documentation, Expr, ReturnFieldArgs, ScalarFunctionArgs, ScalarUDF,
    ScalarUDFImpl, Signature, TypeSignature, Volatility,
};
use datafusion_spatial_geometry::cancel::checkpoint;

pub(crate) use binding::Binding;
pub(crate) use overloads::choose_overload;

use crate::convert::ANY_ARGUMENTS;
use crate::declare::{ConstantCache, Example, Function};

#[derive(Debug)]
pub(crate) struct SpatialUdf {
    pub function: &'static Function,
    binding: Option<Binding>,
    name: String,
    signature: OnceLock<Signature>,
    documentation: OnceLock<Documentation>,
    cache: ConstantCache,
}

impl SpatialUdf {
    pub fn unbound(function: &'static Function, name: &str) -> Self {
        Self {
            function,
            binding: None,
            name: name.to_ascii_lowercase(),
            signature: OnceLock::new(),
            documentation: OnceLock::new(),
            cache: ConstantCache::default(),
        }
    }

    pub fn bound(binding: Binding) -> Arc<ScalarUDF> {
        let unbound = Self::unbound(binding.function, binding.function.name);
        Arc::new(
            Self {
                binding: Some(binding),
                cache: ConstantCache::for_one_call(),
                ..unbound
            }
            .into(),
        )
    }

    pub fn of(udf: &ScalarUDF) -> Option<&Self> {
        udf.inner().downcast_ref()
    }

    pub fn binding(&self) -> Option<&Binding> {
        self.binding.as_ref()
    }
}

/// The types of `expr`, if it is a call that the typing pass has bound.
pub(crate) fn binding_of(expr: &Expr) -> Option<&Binding> {
    match expr {
        Expr::ScalarFunction(call) => SpatialUdf::of(&call.func)?.binding(),
        _ => None,
    }
}

impl ScalarUDFImpl for SpatialUdf {
    fn name(&self) -> &str {
        &self.name
    }

    fn signature(&self) -> &Signature {
        static VOLATILE: LazyLock<Signature> =
            LazyLock::new(|| Signature::variadic_any(Volatility::Volatile));
        match &self.binding {
            Some(binding) if binding.overload().is_volatile => return &VOLATILE,
            Some(_) => return &ANY_ARGUMENTS,
            None => {}
        }
        // The exact forms are there only for SHOW FUNCTIONS, which leaves out a function without any.
        self.signature.get_or_init(|| {
            let forms = self.function.overloads.iter().map(|overload| {
                TypeSignature::Exact(
                    overload
                        .params
                        .iter()
                        .map(|param| param.sql_type.storage().unwrap_or(DataType::BinaryView))
                        .collect(),
                )
            });
            Signature::one_of(
                std::iter::once(TypeSignature::VariadicAny)
                    .chain(forms)
                    .collect(),
                match self.function.overloads.iter().any(|own| own.is_volatile) {
                    true => Volatility::Volatile,
                    false => Volatility::Immutable,
                },
            )
        })
    }

    fn return_type(&self, _: &[DataType]) -> Result<DataType> {
        internal_err!("{} is typed by its arguments' fields", self.function.name)
    }

    fn return_field_from_args(&self, args: ReturnFieldArgs) -> Result<FieldRef> {
        // DataFusion passes over a constant that was cancelled, and would go on planning.
        checkpoint();
        Ok(Arc::new(match &self.binding {
            Some(binding) => binding.return_field(),
            None => {
                Binding::provisional_field(self.function, args.arg_fields, args.scalar_arguments)?
            }
        }))
    }

    fn invoke_with_args(&self, args: ScalarFunctionArgs) -> Result<ColumnarValue> {
        match &self.binding {
            Some(binding) => binding.invoke(
                args.args,
                args.number_rows,
                &self.cache,
                &args.config_options,
            ),
            None => unbound::invoke_unbound(self.function, args, &self.cache),
        }
    }

    fn documentation(&self) -> Option<&Documentation> {
        Some(self.documentation.get_or_init(|| {
            let syntax = self.function.signatures().collect::<Vec<_>>().join("\n");
            documentation(self.function.summary, syntax, &self.function.examples)
        }))
    }
}

impl PartialEq for SpatialUdf {
    fn eq(&self, other: &Self) -> bool {
        (&self.name, self.function, &self.binding) == (&other.name, other.function, &other.binding)
    }
}

impl Eq for SpatialUdf {}

impl Hash for SpatialUdf {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (&self.name, &self.binding).hash(state);
    }
}

/// What `SHOW FUNCTIONS` and the shell's help show.
pub(crate) fn documentation(summary: &str, syntax: String, examples: &[Example]) -> Documentation {
    let section = DocSection {
        include: true,
        label: "Spatial Functions",
        description: None,
    };
    let examples = examples
        .iter()
        .map(|example| format!("SELECT {}; -- {}\n", example.sql, example.result));
    Documentation::builder(section, summary, syntax)
        .with_sql_example(examples.collect::<String>())
        .build()
}
