//! The spatial types that a kernel's parameters may have, cheapest first: [`Wkb`] and [`Typed`], those
//! of [`prepared_arg`](super::prepared_arg), then [`Geometry`] and `Vec<Geometry>`.

use std::hint::black_box;
use std::ops::BitXor;

use datafusion::arrow::array::{Array, AsArray, BinaryViewArray, LargeListArray};
use datafusion_spatial_geometry::io::wkb::POINT_LEN;
use datafusion_spatial_geometry::{Error, Geometry, Result, Wkb, refuse};
use datafusion_spatial_types::{Crs, GeometryColumn, Kind, SpatialType};

use super::{AnyKind, Arg, Call, Geog, Param, ParamType};

pub(super) const GEOMETRY: Param = Param::of(ParamType::Shape(Some(Kind::Geometry)));

const ROWS_FETCHED: usize = 64;

pub struct WkbReader {
    pub(super) shapes: GeometryColumn,
    pub(super) mask: usize,
    scratch: [u8; POINT_LEN],
    /// The rows before this one have been asked for from memory.
    fetched: usize,
}

impl WkbReader {
    /// A kernel waits for each value that is not in the cache in turn. In a loop that does nothing
    /// else, those waits overlap.
    #[inline(never)]
    fn fetch_from(&mut self, row: usize) {
        self.fetched = row + ROWS_FETCHED;
        if let GeometryColumn::Wkb(values) = &self.shapes {
            let rows = row..values.len().min(self.fetched);
            let firsts = rows.filter_map(|own| values.value(own).first());
            black_box(firsts.fold(0, BitXor::bitxor));
        }
    }
}

impl Arg for Wkb<'static> {
    const PARAM: Param = GEOMETRY;
    type Reader<'a> = WkbReader;
    type Value<'r> = Wkb<'r>;

    fn reader(call: &Call, argument: usize) -> Result<WkbReader> {
        let column = &call.columns[argument];
        let shapes = column.shapes()?;
        // Short values share their lines of the cache.
        let is_long = matches!(&shapes, GeometryColumn::Wkb(values) if values.views().first().is_some_and(|view| *view as u32 > 64));
        Ok(WkbReader {
            shapes,
            mask: column.mask(),
            scratch: [0; POINT_LEN],
            fetched: if is_long && column.mask() != 0 {
                0
            } else {
                usize::MAX
            },
        })
    }

    #[inline]
    fn read<'r>(reader: &'r mut Self::Reader<'_>, row: usize) -> Result<Wkb<'r>> {
        if row >= reader.fetched {
            reader.fetch_from(row);
        }
        Ok(reader.shapes.wkb(row & reader.mask, &mut reader.scratch))
    }
}

/// A value of either kind, with its type.
pub struct Typed<'a> {
    pub wkb: Wkb<'a>,
    pub spatial_type: &'a SpatialType,
}

impl Arg for Typed<'static> {
    const PARAM: Param = GEOMETRY.with_kind(None);
    type Reader<'a> = (WkbReader, &'a SpatialType);
    type Value<'r> = Typed<'r>;

    fn reader<'a>(call: &'a Call, argument: usize) -> Result<Self::Reader<'a>> {
        let spatial_type = call.columns[argument].spatial_type.as_ref();
        Ok((
            Wkb::reader(call, argument)?,
            spatial_type.ok_or_else(|| Error::new("an argument has no spatial type"))?,
        ))
    }

    #[inline]
    fn read<'r>((reader, spatial_type): &'r mut Self::Reader<'_>, row: usize) -> Result<Typed<'r>> {
        Ok(Typed {
            wkb: Wkb::read(reader, row)?,
            spatial_type,
        })
    }
}

impl Arg for Geometry {
    const PARAM: Param = GEOMETRY;
    type Reader<'a> = WkbReader;
    type Value<'r> = Self;

    fn reader(call: &Call, argument: usize) -> Result<WkbReader> {
        Wkb::reader(call, argument)
    }

    fn read(reader: &mut Self::Reader<'_>, row: usize) -> Result<Self> {
        Wkb::read(reader, row)?.to_geometry()
    }
}

/// A list, without its NULL items.
impl Arg for Vec<Geometry> {
    const PARAM: Param = Param::of(ParamType::ShapeList(Some(Kind::Geometry)));
    type Reader<'a> = (&'a LargeListArray, &'a BinaryViewArray, usize);
    type Value<'r> = Self;

    fn reader<'a>(call: &'a Call, argument: usize) -> Result<Self::Reader<'a>> {
        let column = &call.columns[argument];
        let lists = column.array.as_list();
        Ok((lists, lists.values().as_binary_view(), column.mask()))
    }

    fn read((lists, items, mask): &mut Self::Reader<'_>, row: usize) -> Result<Self> {
        let bounds = &lists.value_offsets()[row & *mask..];
        (bounds[0] as usize..bounds[1] as usize)
            .filter(|&item| items.is_valid(item))
            .map(|item| Wkb::new(items.value(item)).to_geometry())
            .collect()
    }
}

macro_rules! kind_marker {
    ($marker:ident, $kind:expr) => {
        impl<A: Arg> Arg for $marker<A> {
            const PARAM: Param = A::PARAM.with_kind($kind);
            type Reader<'a> = A::Reader<'a>;
            type Value<'r> = $marker<A::Value<'r>>;

            fn reader<'a>(call: &'a Call, argument: usize) -> Result<Self::Reader<'a>> {
                A::reader(call, argument)
            }

            #[inline]
            fn read<'r>(reader: &'r mut Self::Reader<'_>, row: usize) -> Result<Self::Value<'r>> {
                A::read(reader, row).map($marker)
            }
        }
    };
}

kind_marker!(Geog, Some(Kind::Geography));
kind_marker!(AnyKind, None);

/// A GEOMETRY that is read as longitude and latitude. Its CRS must be such a one, or unknown.
pub struct LonLat<T>(pub T);

impl<A: Arg> Arg for LonLat<A> {
    const PARAM: Param = A::PARAM.with_kind(Some(Kind::Geometry));
    type Reader<'a> = A::Reader<'a>;
    type Value<'r> = LonLat<A::Value<'r>>;

    fn reader<'a>(call: &'a Call, argument: usize) -> Result<Self::Reader<'a>> {
        if let Some(SpatialType { crs, .. }) = &call.columns[argument].spatial_type
            && *crs != Crs::Unknown
            && !crs.is_lon_lat()
        {
            refuse!(
                "this needs longitude and latitude, which {crs} is not; use ST_Transform(.., 4326) first"
            );
        }
        A::reader(call, argument)
    }

    #[inline]
    fn read<'r>(reader: &'r mut Self::Reader<'_>, row: usize) -> Result<Self::Value<'r>> {
        A::read(reader, row).map(LonLat)
    }
}
