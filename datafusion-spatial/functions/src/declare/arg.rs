//! The plain types that a kernel's parameters may have.

use std::str::FromStr;

use datafusion::arrow::array::{Array, AsArray, BinaryViewArray, BooleanArray, StringViewArray};
use datafusion::arrow::buffer::NullBuffer;
use datafusion::arrow::datatypes::{Float64Type, Int64Type};
use datafusion_spatial_geometry::{Error, Result};

use super::{Call, Param, ParamType};

/// A parameter type of a kernel. A borrowed one is implemented for `'static`, and lends for a row.
pub trait Arg: 'static {
    const PARAM: Param;
    /// Made once a batch.
    type Reader<'a>;
    type Value<'r>;

    fn reader<'a>(call: &'a Call, argument: usize) -> Result<Self::Reader<'a>>;

    fn read<'r>(reader: &'r mut Self::Reader<'_>, row: usize) -> Result<Self::Value<'r>>;
}

macro_rules! plain_arg {
    ($arg:ty as $sql_type:ident, $value:ty, $values:ty, $array:ident => $open:expr, ($data:ident, $index:ident) => $get:expr) => {
        impl Arg for $arg {
            const PARAM: Param = Param::of(ParamType::$sql_type);
            type Reader<'a> = (&'a $values, usize);
            type Value<'r> = $value;

            fn reader<'a>(call: &'a Call, argument: usize) -> Result<Self::Reader<'a>> {
                let column = &call.columns[argument];
                let $array = &column.array;
                Ok(($open, column.mask()))
            }

            #[inline]
            fn read<'r>(reader: &'r mut Self::Reader<'_>, row: usize) -> Result<Self::Value<'r>> {
                let ($data, $index) = (reader.0, row & reader.1);
                Ok($get)
            }
        }
    };
}

/// The SRID of the result. It goes into the result's type, so a kernel can ignore it.
pub struct Srid(pub i64);

/// The CRS of the result, as `EPSG:n` or a definition. Like [`Srid`], it goes into the result's type.
pub struct CrsText<'a>(pub &'a str);

plain_arg!(f64 as Double, f64, [f64], array => array.as_primitive::<Float64Type>().values(), (values, i) => values[i]);
plain_arg!(i64 as Integer, i64, [i64], array => array.as_primitive::<Int64Type>().values(), (values, i) => values[i]);
plain_arg!(Srid as Srid, Srid, [i64], array => array.as_primitive::<Int64Type>().values(), (values, i) => Srid(values[i]));
plain_arg!(bool as Boolean, bool, BooleanArray, array => array.as_boolean(), (values, i) => values.value(i));
plain_arg!(&'static str as Text, &'r str, StringViewArray, array => array.as_string_view(), (values, i) => values.value(i));
plain_arg!(CrsText<'static> as Crs, CrsText<'r>, StringViewArray, array => array.as_string_view(), (values, i) => CrsText(values.value(i)));
plain_arg!(&'static [u8] as Bytes, &'r [u8], BinaryViewArray, array => array.as_binary_view(), (values, i) => values.value(i));

/// A parameter that may be left out. Given as NULL, it still makes the result NULL.
impl<A: Arg> Arg for Option<A> {
    const PARAM: Param = Param {
        optional: true,
        ..A::PARAM
    };
    type Reader<'a> = Option<A::Reader<'a>>;
    type Value<'r> = Option<A::Value<'r>>;

    fn reader<'a>(call: &'a Call, argument: usize) -> Result<Self::Reader<'a>> {
        (argument < call.columns.len())
            .then(|| A::reader(call, argument))
            .transpose()
    }

    #[inline]
    fn read<'r>(reader: &'r mut Self::Reader<'_>, row: usize) -> Result<Self::Value<'r>> {
        reader
            .as_mut()
            .map(|reader| A::read(reader, row))
            .transpose()
    }
}

/// A parameter whose NULL the kernel deals with.
pub struct Nullable<T>(pub Option<T>);

impl<A: Arg> Arg for Nullable<A> {
    const PARAM: Param = Param {
        nullable: true,
        ..A::PARAM
    };
    type Reader<'a> = (A::Reader<'a>, Option<&'a NullBuffer>, usize);
    type Value<'r> = Nullable<A::Value<'r>>;

    fn reader<'a>(call: &'a Call, argument: usize) -> Result<Self::Reader<'a>> {
        let column = &call.columns[argument];
        Ok((
            A::reader(call, argument)?,
            column.array.nulls(),
            column.mask(),
        ))
    }

    #[inline]
    fn read<'r>(
        (reader, nulls, mask): &'r mut Self::Reader<'_>,
        row: usize,
    ) -> Result<Self::Value<'r>> {
        let is_present = nulls.is_none_or(|nulls| nulls.is_valid(row & *mask));
        is_present
            .then(|| A::read(reader, row))
            .transpose()
            .map(Nullable)
    }
}

/// Text read with `FromStr`, again only when it differs from the row before.
pub struct Parsed<T>(pub T);

impl<T: FromStr<Err = Error> + Clone + 'static> Arg for Parsed<T> {
    const PARAM: Param = Param::of(ParamType::Text);
    type Reader<'a> = (<&'static str as Arg>::Reader<'a>, Option<(&'a str, T)>);
    type Value<'r> = Parsed<T>;

    fn reader<'a>(call: &'a Call, argument: usize) -> Result<Self::Reader<'a>> {
        Ok((<&str>::reader(call, argument)?, None))
    }

    fn read(((texts, mask), last): &mut Self::Reader<'_>, row: usize) -> Result<Self> {
        let text = texts.value(row & *mask);
        let (_, value) = match last {
            Some(last) if last.0 == text => last,
            _ => last.insert((text, text.parse()?)),
        };
        Ok(Self(value.clone()))
    }
}
