//! Structs as the result of a kernel.

use std::sync::Arc;

use datafusion::arrow::array::{ArrayRef, NullBufferBuilder, StructArray};
use datafusion::arrow::datatypes::{Field, FieldRef};

use super::Returns;

/// Declares a struct that a kernel may return as a SQL struct of the same fields. Those that are
/// geometries have the CRS of the call's arguments.
macro_rules! record {
    ($(#[$doc:meta])* struct $name:ident as $label:literal { $($field:ident: $type:ty),+ $(,)? }) => {
        $(#[$doc])*
        struct $name {
            $($field: $type),+
        }

        const _: () = {
            use datafusion::arrow::array::{ArrayRef, NullBufferBuilder};
            use datafusion::arrow::datatypes::DataType;
            use $crate::declare::record::{field_for, finish};
            use $crate::declare::{Call, Output, Returns};

            impl Output for $name {
                const RETURNS: Returns = Returns::Nested {
                    kind: Some(datafusion_spatial_types::Kind::Geometry),
                    label: $label,
                    data_type: |shape| {
                        let fields = [$(field_for(stringify!($field), <$type>::RETURNS, &shape)),+];
                        DataType::Struct(Vec::from(fields).into())
                    },
                };
                type Builder = (NullBufferBuilder, $(<$type as Output>::Builder),+);

                fn builder(call: &Call) -> Self::Builder {
                    (NullBufferBuilder::new(call.rows), $(<$type>::builder(call)),+)
                }

                fn push(
                    self,
                    (nulls, $($field),+): &mut Self::Builder,
                ) -> datafusion_spatial_geometry::Result<()> {
                    nulls.append_non_null();
                    $(Output::push(self.$field, $field)?;)+
                    Ok(())
                }

                fn push_null((nulls, $($field),+): &mut Self::Builder) {
                    nulls.append_null();
                    $(<$type>::push_null($field);)+
                }

                fn bytes((_, $($field),+): &Self::Builder) -> usize {
                    [$(<$type>::bytes($field)),+].into_iter().sum()
                }

                fn finish((nulls, $($field),+): Self::Builder) -> ArrayRef {
                    finish(nulls, vec![$((stringify!($field), <$type>::finish($field))),+])
                }
            }
        };
    };
}

pub(crate) use record;

pub(crate) fn field_for(name: &str, returns: Returns, shape: &FieldRef) -> Field {
    match returns {
        Returns::Plain { data_type, .. } => Field::new(name, data_type(), true),
        Returns::Shape(_) | Returns::Point(_) => shape.as_ref().clone().with_name(name),
        Returns::Nested { data_type, .. } => Field::new(name, data_type(Arc::clone(shape)), true),
    }
}

/// Spatial fields get their tag when the call returns.
pub(crate) fn finish(mut nulls: NullBufferBuilder, columns: Vec<(&str, ArrayRef)>) -> ArrayRef {
    let (fields, columns): (Vec<_>, _) = (columns.into_iter())
        .map(|(name, column)| (Field::new(name, column.data_type().clone(), true), column))
        .unzip();
    Arc::new(StructArray::new(fields.into(), columns, nulls.finish()))
}
