//! Lists as parameters, with their NULL items.

use datafusion::arrow::array::{Array, AsArray, LargeListArray};
use datafusion::arrow::datatypes::Int64Type;
use datafusion_spatial_geometry::{Geometry, Result, Wkb};

use super::{Arg, Call, Param, ParamType};

macro_rules! list_arg {
    ($item:ty, $param:expr, ($items:ident, $index:ident) => $get:expr) => {
        impl Arg for Vec<Option<$item>> {
            const PARAM: Param = $param;
            type Reader<'a> = (&'a LargeListArray, usize);
            type Value<'r> = Self;

            fn reader<'a>(call: &'a Call, argument: usize) -> Result<Self::Reader<'a>> {
                let column = &call.columns[argument];
                Ok((column.array.as_list(), column.mask()))
            }

            fn read((lists, mask): &mut Self::Reader<'_>, row: usize) -> Result<Self> {
                let ($items, bounds) = (lists.values(), &lists.value_offsets()[row & *mask..]);
                (bounds[0] as usize..bounds[1] as usize)
                    .map(|$index| $items.is_valid($index).then(|| $get).transpose())
                    .collect()
            }
        }
    };
}

list_arg!(i64, Param::of(ParamType::IntegerList), (items, i) => Ok(items.as_primitive::<Int64Type>().value(i)));
list_arg!(String, Param::of(ParamType::TextList), (items, i) => Ok(items.as_string_view().value(i).to_owned()));
list_arg!(Geometry, <Vec<Geometry>>::PARAM, (items, i) => Wkb::new(items.as_binary_view().value(i)).to_geometry());
