use crate::{Coord, Dims, Xy};

/// The vertices of one point, line or ring, still in their WKB bytes.
#[derive(Debug, Clone, Copy)]
pub struct Path<'a> {
    pub(super) ordinates: &'a [[u8; 8]],
    pub(super) dims: Dims,
    pub(super) big_endian: bool,
}

impl<'a> Path<'a> {
    #[inline]
    pub fn dims(&self) -> Dims {
        self.dims
    }

    #[inline]
    pub fn len(&self) -> usize {
        // Dividing by a constant takes no division.
        match self.dims.count() {
            2 => self.ordinates.len() / 2,
            3 => self.ordinates.len() / 3,
            _ => self.ordinates.len() / 4,
        }
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.ordinates.is_empty()
    }

    /// The vertices as they are stored, if they are little-endian and have only X and Y.
    #[inline]
    pub(crate) fn plain_bytes(&self) -> Option<&'a [u8]> {
        (self.dims == Dims::XY && !self.big_endian).then_some(self.ordinates.as_flattened())
    }

    /// Panics unless `index` is below [`Self::len`].
    #[inline]
    pub fn coord(&self, index: usize) -> Coord {
        let start = index * self.dims.count();
        Coord::from_ordinates(self.dims, |i| self.number(self.ordinates[start + i]))
    }

    #[inline]
    pub fn coords(self) -> impl DoubleEndedIterator<Item = Coord> + ExactSizeIterator + Clone + 'a {
        self.ordinates
            .chunks_exact(self.dims.count())
            .map(move |vertex| Coord::from_ordinates(self.dims, |i| self.number(vertex[i])))
    }

    /// All of [`Self::coords`], in a loop that knows the usual layouts.
    pub fn to_coords(self) -> Vec<Coord> {
        match (self.big_endian, self.dims) {
            (false, Dims::XY) => self.little_endian::<2>(Dims::XY).collect(),
            (false, Dims::XYZ) => self.little_endian::<3>(Dims::XYZ).collect(),
            (false, Dims::XYZM) => self.little_endian::<4>(Dims::XYZM).collect(),
            _ => self.coords().collect(),
        }
    }

    /// Visits [`Self::coords`], in a loop that knows the usual layouts.
    #[inline]
    pub fn for_each_coord(self, visit: impl FnMut(Coord)) {
        match (self.big_endian, self.dims) {
            (false, Dims::XY) => self.little_endian::<2>(Dims::XY).for_each(visit),
            (false, Dims::XYZ) => self.little_endian::<3>(Dims::XYZ).for_each(visit),
            (false, Dims::XYZM) => self.little_endian::<4>(Dims::XYZM).for_each(visit),
            _ => self.coords().for_each(visit),
        }
    }

    #[inline(always)]
    fn little_endian<const COUNT: usize>(self, dims: Dims) -> impl Iterator<Item = Coord> + 'a {
        let vertices = self.ordinates.as_chunks::<COUNT>().0.iter();
        vertices.map(move |vertex| Coord::from_ordinates(dims, |i| f64::from_le_bytes(vertex[i])))
    }

    #[inline]
    pub fn xys(self) -> impl DoubleEndedIterator<Item = Xy> + ExactSizeIterator + Clone + 'a {
        self.ordinates
            .chunks_exact(self.dims.count())
            .map(move |vertex| Xy {
                x: self.number(vertex[0]),
                y: self.number(vertex[1]),
            })
    }

    #[inline]
    fn number(&self, bytes: [u8; 8]) -> f64 {
        if self.big_endian {
            f64::from_be_bytes(bytes)
        } else {
            f64::from_le_bytes(bytes)
        }
    }
}
