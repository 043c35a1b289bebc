//! Parameters that are costly to make and quick to ask, so that one is made for many rows.

use std::sync::Arc;

use datafusion::common::{HashMap, HashSet};
use datafusion_spatial_geometry::geography::{PreparedGeography, check_degrees};
use datafusion_spatial_geometry::io::wkb::POINT_LEN;
use datafusion_spatial_geometry::{Geometry, Prepared, Result, Wkb, Xy};
use datafusion_spatial_types::{GeometryColumn, Kind};

use super::shape_arg::{GEOMETRY, WkbReader};
use super::{Arg, Call, ConstantCache, Param};
use crate::keeper::{Purpose, fingerprint};
use crate::memory::ResultMemory;
use crate::repeats::LARGE_VALUE_BYTES;

/// A form of a value. It is made once a query for a constant, and for a large value that rows repeat.
pub trait Prepare: Sized + Send + Sync + 'static {
    const KIND: Kind;

    fn prepare(wkb: Wkb) -> Result<Self>;

    /// About how much memory this takes, given the length of its WKB.
    fn size_in_memory(&self, wkb_bytes: usize) -> usize {
        4 * wkb_bytes
    }

    /// Refuses a position that [`Self::prepare`] would refuse as a point.
    #[inline]
    fn check_point(point: Xy) -> Result<Xy> {
        Ok(point)
    }
}

impl Prepare for Geometry {
    const KIND: Kind = Kind::Geometry;

    fn prepare(wkb: Wkb) -> Result<Self> {
        wkb.to_geometry()
    }
}

impl Prepare for Prepared {
    const KIND: Kind = Kind::Geometry;

    fn size_in_memory(&self, _: usize) -> usize {
        self.memory_size()
    }

    fn prepare(wkb: Wkb) -> Result<Self> {
        Self::from_wkb(wkb)
    }
}

impl Prepare for PreparedGeography {
    const KIND: Kind = Kind::Geography;

    fn size_in_memory(&self, _: usize) -> usize {
        self.memory_size()
    }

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
    constant: Option<Arc<P>>,
    large: LargeValues<'a, P>,
    /// A join repeats a value by repeating its view, so the same view needs no second preparing.
    last: Option<(Option<u128>, P)>,
}

/// The large values of one argument. One that comes a second time is kept, for the rest of the batch
/// and for later ones. One that does not is soon freed, which is quicker than holding them all.
struct LargeValues<'a, P> {
    argument: usize,
    cache: &'a ConstantCache,
    memory: &'a ResultMemory,
    /// By view.
    repeated: HashMap<u128, Arc<P>>,
    /// The fingerprints of the others, and the view and the value of the last.
    seen: HashSet<u64>,
    last: Option<(u128, Arc<P>)>,
}

impl<P: Prepare> LargeValues<'_, P> {
    #[inline(never)]
    fn get(&mut self, view: u128, wkb: Wkb) -> Result<&P> {
        if self.repeated.contains_key(&view) {
            return Ok(&self.repeated[&view]);
        }
        let (purpose, key) = (Purpose::Argument(self.argument), [Some(wkb.bytes())]);
        let keeper = self.cache.keeper.as_ref();
        if let Some(kept) = keeper.and_then(|own| own.get(purpose, &key)) {
            return Ok(self.repeated.entry(view).or_insert(kept));
        }
        let value = match self.last.take().filter(|(last, _)| *last == view) {
            Some((_, value)) => value,
            None => Arc::new(P::prepare(wkb)?),
        };
        if self.seen.insert(fingerprint(&key)) {
            return Ok(&self.last.insert((view, value)).1);
        }
        if let Some(keeper) = keeper {
            let bytes = value.size_in_memory(wkb.bytes().len());
            keeper.keep(
                self.memory.room(),
                purpose,
                &key,
                Arc::clone(&value) as _,
                bytes,
            );
        }
        Ok(self.repeated.entry(view).or_insert(value))
    }
}

impl<P: Prepare> Arg for &'static P {
    const PARAM: Param = GEOMETRY.with_kind(Some(P::KIND));
    type Reader<'a> = PreparedReader<'a, P>;
    type Value<'r> = &'r P;

    fn reader<'a>(call: &'a Call, argument: usize) -> Result<Self::Reader<'a>> {
        Ok(PreparedReader {
            values: Wkb::reader(call, argument)?,
            constant: None,
            large: LargeValues {
                argument,
                cache: call.cache,
                memory: call.memory,
                repeated: HashMap::new(),
                seen: HashSet::new(),
                last: None,
            },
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
                    let (cache, argument) = (reader.large.cache, reader.large.argument);
                    empty.insert(cache.get_or_make(argument, Some(shapes), make)?)
                }
            });
        }
        let view = match &reader.values.shapes {
            GeometryColumn::Wkb(values) => Some(values.views()[row]),
            GeometryColumn::Points(_) => None,
        };
        // The low bits of a view are its length.
        if let Some(view) = view.filter(|&view| view as u32 as usize >= LARGE_VALUE_BYTES) {
            return reader.large.get(view, Wkb::read(&mut reader.values, row)?);
        }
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
