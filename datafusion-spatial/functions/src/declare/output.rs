//! The types that a kernel may return.

use std::fmt;
use std::sync::Arc;

use datafusion::arrow::array::{
    ArrayRef, BinaryViewBuilder, BooleanBuilder, Float64Builder, Int32Builder, Int64Builder,
    NullBufferBuilder, StringViewBuilder,
};
use datafusion::arrow::datatypes::{DataType, FieldRef};
use datafusion_spatial_geometry::{Geometry, Result, Wkb, Xy, refuse};
use datafusion_spatial_types::{Crs, Kind, Points, WkbBuilder};

use super::param::kind_name;
use super::{AnyKind, Call, Geog};

/// The SQL type of a result. A kind of `None` is that of the arguments.
#[derive(Debug, Clone, Copy)]
pub enum Returns {
    Plain {
        label: &'static str,
        data_type: fn() -> DataType,
    },
    Shape(Option<Kind>),
    /// A 2D point, which the call around this one can take without WKB.
    Point(Option<Kind>),
    /// Lists or structs around spatial values, whose field `data_type` is given.
    Nested {
        kind: Option<Kind>,
        label: &'static str,
        data_type: fn(FieldRef) -> DataType,
    },
}

impl Returns {
    const fn with_kind(self, kind: Option<Kind>) -> Self {
        match self {
            Self::Plain { .. } => self,
            Self::Shape(_) => Self::Shape(kind),
            Self::Point(_) => Self::Point(kind),
            Self::Nested {
                label, data_type, ..
            } => Self::Nested {
                kind,
                label,
                data_type,
            },
        }
    }
}

impl fmt::Display for Returns {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Plain { label, .. } | Self::Nested { label, .. } => label,
            Self::Shape(kind) | Self::Point(kind) => kind_name(*kind),
        })
    }
}

/// A result type of a kernel. `None` is NULL, and `Err` fails the query.
pub trait Output: 'static {
    const RETURNS: Returns;
    type Builder;

    fn builder(call: &Call) -> Self::Builder;

    fn push(self, builder: &mut Self::Builder) -> Result<()>;

    fn push_null(builder: &mut Self::Builder);

    /// The size of the values so far, if one can be large.
    #[inline]
    fn bytes(_: &Self::Builder) -> usize {
        0
    }

    fn finish(builder: Self::Builder) -> ArrayRef;
}

macro_rules! plain_output {
    ($output:ty, $label:literal, $data_type:ident, $builder:ty) => {
        impl Output for $output {
            const RETURNS: Returns = Returns::Plain {
                label: $label,
                data_type: || DataType::$data_type,
            };
            type Builder = $builder;

            fn builder(call: &Call) -> $builder {
                <$builder>::with_capacity(call.rows)
            }

            #[inline]
            fn push(self, builder: &mut $builder) -> Result<()> {
                builder.append_value(self);
                Ok(())
            }

            fn push_null(builder: &mut $builder) {
                builder.append_null();
            }

            fn finish(mut builder: $builder) -> ArrayRef {
                Arc::new(builder.finish())
            }
        }
    };
}

plain_output!(bool, "BOOLEAN", Boolean, BooleanBuilder);
plain_output!(i32, "INT", Int32, Int32Builder);
plain_output!(i64, "BIGINT", Int64, Int64Builder);
plain_output!(f64, "DOUBLE", Float64, Float64Builder);
plain_output!(&'static str, "TEXT", Utf8View, StringViewBuilder);

macro_rules! long_output {
    ($output:ty, $label:literal, $data_type:ident, $builder:ty) => {
        impl Output for $output {
            const RETURNS: Returns = Returns::Plain {
                label: $label,
                data_type: || DataType::$data_type,
            };
            type Builder = ($builder, usize);

            fn builder(call: &Call) -> Self::Builder {
                (<$builder>::with_capacity(call.rows), 0)
            }

            #[inline]
            fn push(self, (values, bytes): &mut Self::Builder) -> Result<()> {
                *bytes += self.len();
                values.append_value(self);
                Ok(())
            }

            fn push_null((values, _): &mut Self::Builder) {
                values.append_null();
            }

            #[inline]
            fn bytes((_, bytes): &Self::Builder) -> usize {
                *bytes
            }

            fn finish((mut values, _): Self::Builder) -> ArrayRef {
                Arc::new(values.finish())
            }
        }
    };
}

long_output!(String, "TEXT", Utf8View, StringViewBuilder);
long_output!(Vec<u8>, "BYTEA", BinaryView, BinaryViewBuilder);

impl Output for Geometry {
    const RETURNS: Returns = Returns::Shape(Some(Kind::Geometry));
    type Builder = WkbBuilder;

    fn builder(call: &Call) -> WkbBuilder {
        WkbBuilder::with_capacity(call.rows)
    }

    fn push(self, builder: &mut WkbBuilder) -> Result<()> {
        builder.push(&self);
        Ok(())
    }

    fn push_null(builder: &mut WkbBuilder) {
        builder.push_null();
    }

    #[inline]
    fn bytes(builder: &WkbBuilder) -> usize {
        builder.bytes()
    }

    fn finish(builder: WkbBuilder) -> ArrayRef {
        Arc::new(builder.finish())
    }
}

/// A shape that needs no allocation in the usual case, where its WKB has `LEN` bytes.
pub enum Stored<const LEN: usize> {
    Bytes([u8; LEN]),
    Other(Geometry),
}

impl<const LEN: usize> Output for Stored<LEN> {
    const RETURNS: Returns = Geometry::RETURNS;
    type Builder = WkbBuilder;

    fn builder(call: &Call) -> WkbBuilder {
        Geometry::builder(call)
    }

    #[inline]
    fn push(self, builder: &mut WkbBuilder) -> Result<()> {
        match self {
            Self::Bytes(bytes) => builder.push_wkb(Wkb::new(&bytes)),
            Self::Other(shape) => builder.push(&shape),
        }
        Ok(())
    }

    fn push_null(builder: &mut WkbBuilder) {
        builder.push_null();
    }

    #[inline]
    fn bytes(builder: &WkbBuilder) -> usize {
        builder.bytes()
    }

    fn finish(builder: WkbBuilder) -> ArrayRef {
        Geometry::finish(builder)
    }
}

/// A value that was read with its own SRID, if it named one. See [`super::ResultCrs::Embedded`].
pub struct WithSrid(pub Geometry, pub Option<i32>);

impl Output for WithSrid {
    const RETURNS: Returns = Geometry::RETURNS;
    type Builder = (WkbBuilder, Crs);

    fn builder(call: &Call) -> Self::Builder {
        (Geometry::builder(call), call.result_crs.clone())
    }

    fn push(self, (builder, crs): &mut Self::Builder) -> Result<()> {
        let own = Crs::from_user_srid(self.1.unwrap_or(0).into())?;
        match crs {
            Crs::PerValue => builder.push_with_srid(&self.0, own.srid()),
            _ if own == Crs::Unknown || own == *crs => builder.push(&self.0),
            _ => refuse!(
                "a value has {own}, but the result's type has {crs}; ST_GeomFromEWKT and ST_GeomFromEWKB keep each value's SRID"
            ),
        }
        Ok(())
    }

    fn push_null((builder, _): &mut Self::Builder) {
        builder.push_null();
    }

    #[inline]
    fn bytes((builder, _): &Self::Builder) -> usize {
        builder.bytes()
    }

    fn finish((builder, _): Self::Builder) -> ArrayRef {
        Geometry::finish(builder)
    }
}

/// A 2D point. NaN for both ordinates is `POINT EMPTY`.
impl Output for Xy {
    const RETURNS: Returns = Returns::Point(Some(Kind::Geometry));
    type Builder = (Vec<f64>, Vec<f64>, NullBufferBuilder);

    fn builder(call: &Call) -> Self::Builder {
        (
            Vec::with_capacity(call.rows),
            Vec::with_capacity(call.rows),
            NullBufferBuilder::new(call.rows),
        )
    }

    #[inline]
    fn push(self, (x, y, nulls): &mut Self::Builder) -> Result<()> {
        x.push(self.x);
        y.push(self.y);
        nulls.append_non_null();
        Ok(())
    }

    fn push_null((x, y, nulls): &mut Self::Builder) {
        x.push(0.0);
        y.push(0.0);
        nulls.append_null();
    }

    fn finish((x, y, mut nulls): Self::Builder) -> ArrayRef {
        Points {
            x: x.into(),
            y: y.into(),
            nulls: nulls.finish(),
        }
        .into_array()
    }
}

macro_rules! wrapped_output {
    ($wrapper:ident, $returns:expr, |$value:ident, $builder:ident| $push:expr) => {
        impl<T: Output> Output for $wrapper<T> {
            const RETURNS: Returns = $returns;
            type Builder = T::Builder;

            fn builder(call: &Call) -> T::Builder {
                T::builder(call)
            }

            #[inline]
            fn push(self, $builder: &mut T::Builder) -> Result<()> {
                let $value = self;
                $push
            }

            fn push_null(builder: &mut T::Builder) {
                T::push_null(builder);
            }

            #[inline]
            fn bytes(builder: &T::Builder) -> usize {
                T::bytes(builder)
            }

            fn finish(builder: T::Builder) -> ArrayRef {
                T::finish(builder)
            }
        }
    };
}

wrapped_output!(Result, T::RETURNS, |value, builder| value?.push(builder));
wrapped_output!(
    Geog,
    T::RETURNS.with_kind(Some(Kind::Geography)),
    |value, builder| value.0.push(builder)
);
wrapped_output!(AnyKind, T::RETURNS.with_kind(None), |value, builder| value
    .0
    .push(builder));
wrapped_output!(Option, T::RETURNS, |value, builder| match value {
    Some(value) => value.push(builder),
    None => {
        T::push_null(builder);
        Ok(())
    }
});
