//! The spatial types that a kernel's parameters may have, cheapest first: [`Wkb`] and [`Typed`],
//! [`Operand`] and `&Prepared`, [`Geometry`] and `Vec<Geometry>`.

use std::sync::Arc;

use datafusion::arrow::array::{Array, AsArray, BinaryViewArray, LargeListArray};
use datafusion_spatial_geometry::geography::{PreparedGeography, check_degrees};
use datafusion_spatial_geometry::io::wkb::POINT_LEN;
use datafusion_spatial_geometry::{Error, Geometry, Prepared, Result, Wkb, Xy, refuse};
use datafusion_spatial_types::{Crs, GeometryColumn, Kind, SpatialType};

use super::{AnyKind, Arg, Call, ConstantCache, Geog, Param, ParamType};

const GEOMETRY: Param = Param::of(ParamType::Shape(Some(Kind::Geometry)));

pub struct WkbReader {
    shapes: GeometryColumn,
    mask: usize,
    scratch: [u8; POINT_LEN],
}

impl Arg for Wkb<'static> {
    const PARAM: Param = GEOMETRY;
    type Reader<'a> = WkbReader;
    type Value<'r> = Wkb<'r>;

    fn reader(call: &Call, argument: usize) -> Result<WkbReader> {
        let column = &call.columns[argument];
        Ok(WkbReader {
            shapes: column.shapes()?,
            mask: column.mask(),
            scratch: [0; POINT_LEN],
        })
    }

    #[inline]
    fn read<'r>(reader: &'r mut Self::Reader<'_>, row: usize) -> Result<Wkb<'r>> {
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

/// A form of a value that is costly to make and quick to ask. A constant is prepared once a query.
pub trait Prepare: Sized + Send + Sync + 'static {
    const KIND: Kind;

    fn prepare(wkb: Wkb) -> Result<Self>;

    /// Refuses a position that [`Self::prepare`] would refuse as a point.
    #[inline]
    fn check_point(point: Xy) -> Result<Xy> {
        Ok(point)
    }
}

impl Prepare for Prepared {
    const KIND: Kind = Kind::Geometry;

    fn prepare(wkb: Wkb) -> Result<Self> {
        Self::from_wkb(wkb)
    }
}

impl Prepare for PreparedGeography {
    const KIND: Kind = Kind::Geography;

    #[inline]
    fn check_point(point: Xy) -> Result<Xy> {
        check_degrees(point)
    }

    fn prepare(wkb: Wkb) -> Result<Self> {
        Self::from_wkb(wkb)
    }
}

pub struct PreparedReader<'a, P> {
    values: WkbReader,
    argument: usize,
    cache: &'a ConstantCache,
    constant: Option<Arc<P>>,
    /// A join repeats a value by repeating its view, so the same view needs no second preparing.
    last: Option<(Option<u128>, P)>,
}

impl<P: Prepare> Arg for &'static P {
    const PARAM: Param = GEOMETRY.with_kind(Some(P::KIND));
    type Reader<'a> = PreparedReader<'a, P>;
    type Value<'r> = &'r P;

    fn reader<'a>(call: &'a Call, argument: usize) -> Result<Self::Reader<'a>> {
        Ok(PreparedReader {
            values: Wkb::reader(call, argument)?,
            argument,
            cache: call.cache,
            constant: None,
            last: None,
        })
    }

    #[inline]
    fn read<'r>(reader: &'r mut Self::Reader<'_>, row: usize) -> Result<&'r P> {
        if reader.values.mask == 0 {
            return Ok(match &mut reader.constant {
                Some(constant) => constant,
                empty => {
                    let shapes = &reader.values.shapes;
                    let make = || P::prepare(shapes.wkb(0, &mut [0; POINT_LEN]));
                    empty.insert((reader.cache).get_or_make(reader.argument, Some(shapes), make)?)
                }
            });
        }
        let view = match &reader.values.shapes {
            GeometryColumn::Wkb(values) => Some(values.views()[row]),
            GeometryColumn::Points(_) => None,
        };
        reader
            .last
            .take_if(|(last_view, _)| view.is_none() || *last_view != view);
        let (_, prepared) = match &mut reader.last {
            Some(last) => last,
            empty => empty.insert((view, P::prepare(Wkb::read(&mut reader.values, row)?)?)),
        };
        Ok(prepared)
    }
}

/// A prepared value, or just a position if it is a plain point: NaN for `POINT EMPTY`.
pub enum Operand<'a, P = Prepared> {
    Point(Xy),
    Shape(&'a P),
}

impl Operand<'_, PreparedGeography> {
    /// Applies `ask` to the two as prepared values, which a point is not yet.
    pub fn with_prepared<T>(
        self,
        other: GeogOperand,
        ask: impl FnOnce(&PreparedGeography, &PreparedGeography) -> T,
    ) -> T {
        let point = PreparedGeography::from_point;
        match (self, other) {
            (Self::Shape(a), Operand::Shape(b)) => ask(a, b),
            (Self::Shape(a), Operand::Point(b)) => ask(a, &point(b)),
            (Self::Point(a), Operand::Shape(b)) => ask(&point(a), b),
            (Self::Point(a), Operand::Point(b)) => ask(&point(a), &point(b)),
        }
    }
}

/// An [`Operand`] that is a GEOGRAPHY.
pub type GeogOperand<'a> = Operand<'a, PreparedGeography>;

impl<P: Prepare> Arg for Operand<'static, P> {
    const PARAM: Param = <&P>::PARAM;
    type Reader<'a> = PreparedReader<'a, P>;
    type Value<'r> = Operand<'r, P>;

    fn reader<'a>(call: &'a Call, argument: usize) -> Result<Self::Reader<'a>> {
        <&P>::reader(call, argument)
    }

    #[inline]
    fn read<'r>(reader: &'r mut Self::Reader<'_>, row: usize) -> Result<Operand<'r, P>> {
        let index = row & reader.values.mask;
        let point = match &reader.values.shapes {
            GeometryColumn::Points(points) => Some(points.get(index)),
            GeometryColumn::Wkb(_) if reader.constant.is_some() => None,
            GeometryColumn::Wkb(values) => Wkb::new(values.value(index)).as_plain_point(),
        };
        match point {
            Some(point) => P::check_point(point).map(Operand::Point),
            None => <&P>::read(reader, row).map(Operand::Shape),
        }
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
