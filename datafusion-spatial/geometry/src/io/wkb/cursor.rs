//! The checked reads that every walk over WKB is made of.

use super::{EWKB_M, EWKB_SRID, EWKB_Z, Path};
use crate::{Dims, Error, GeometryType, MAX_NESTING, Result, refuse};

/// What the first bytes of a value or of a member say.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Header {
    pub geometry_type: GeometryType,
    pub dims: Dims,
    /// Only EWKB has one.
    pub srid: Option<i32>,
    big_endian: bool,
}

impl Header {
    #[inline]
    fn may_hold(self, member: GeometryType) -> bool {
        (self.geometry_type.member()).is_none_or(|kind| kind == member)
    }
}

/// A byte order, a type and a count.
const SMALLEST_MEMBER: usize = 9;

pub(super) struct Cursor<'a> {
    pub rest: &'a [u8],
    /// Whether every header so far was little-endian ISO.
    pub canonical: bool,
}

impl<'a> Cursor<'a> {
    #[inline]
    pub fn new(bytes: &'a [u8]) -> Self {
        Self {
            rest: bytes,
            canonical: true,
        }
    }

    #[inline(always)]
    pub fn header(&mut self) -> Result<Header> {
        // Nearly every header is little-endian ISO, and this much is small enough to inline.
        if let [1, low, high, 0, 0, rest @ ..] = self.rest
            && let code @ ..4000 = u16::from_le_bytes([*low, *high])
            && let base @ 1..=7 = code % 1000
        {
            self.rest = rest;
            return Ok(Header {
                geometry_type: GeometryType::ALL[usize::from(base) - 1],
                dims: Dims {
                    z: (code / 1000) & 1 != 0,
                    m: code >= 2000,
                },
                srid: None,
                big_endian: false,
            });
        }
        self.any_header()
    }

    #[inline(never)]
    fn any_header(&mut self) -> Result<Header> {
        let big_endian = match self.take()? {
            [0] => true,
            [1] => false,
            [other] => refuse!("invalid WKB: the byte order mark is {other}, not 0 or 1"),
        };
        let code = self.integer(big_endian)?;
        let iso = code & !(EWKB_Z | EWKB_M | EWKB_SRID);
        let (thousands, base) = (iso / 1000, iso % 1000);
        if thousands > 3 || !(1..=7).contains(&base) {
            return Err(unknown_type(iso));
        }
        self.canonical &= !big_endian && iso == code;
        Ok(Header {
            geometry_type: GeometryType::ALL[base as usize - 1],
            dims: Dims {
                z: code & EWKB_Z != 0 || thousands & 1 != 0,
                m: code & EWKB_M != 0 || thousands & 2 != 0,
            },
            srid: if code & EWKB_SRID == 0 {
                None
            } else {
                Some(self.integer(big_endian)?.cast_signed())
            },
            big_endian,
        })
    }

    /// The header of a member of `parent`, which lies inside `depth` collections.
    #[inline(always)]
    pub fn member_header(&mut self, parent: Header, depth: usize) -> Result<Header> {
        if parent.geometry_type == GeometryType::Collection && depth >= MAX_NESTING {
            return Err(too_deep());
        }
        let member = self.header()?;
        if !parent.may_hold(member.geometry_type) || member.dims != parent.dims {
            return Err(misfit(parent, member));
        }
        Ok(member)
    }

    #[inline]
    pub fn member_count(&mut self, header: Header) -> Result<usize> {
        self.count(header, SMALLEST_MEMBER, "members")
    }

    #[inline]
    pub fn ring_count(&mut self, header: Header) -> Result<usize> {
        self.count(header, size_of::<u32>(), "rings")
    }

    /// The body of a point: no vertex if X and Y are both NaN, as WKB writes `POINT EMPTY`.
    #[inline]
    pub fn point(&mut self, header: Header) -> Result<Path<'a>> {
        let path = self.vertices(header, 1)?;
        let is_empty = path.xys().all(|xy| xy.x.is_nan() && xy.y.is_nan());
        Ok(if is_empty {
            Path {
                ordinates: &[],
                ..path
            }
        } else {
            path
        })
    }

    #[inline]
    pub fn path(&mut self, header: Header) -> Result<Path<'a>> {
        let count = self.count(header, header.dims.count() * size_of::<f64>(), "points")?;
        self.vertices(header, count)
    }

    #[inline]
    pub fn finish(&self) -> Result<()> {
        if !self.rest.is_empty() {
            return Err(left_over(self.rest.len()));
        }
        Ok(())
    }

    #[inline]
    fn vertices(&mut self, header: Header, count: usize) -> Result<Path<'a>> {
        let len = count * header.dims.count() * size_of::<f64>();
        let (bytes, rest) = self.rest.split_at_checked(len).ok_or_else(truncated)?;
        self.rest = rest;
        Ok(Path {
            ordinates: bytes.as_chunks().0,
            dims: header.dims,
            big_endian: header.big_endian,
        })
    }

    #[inline]
    fn count(&mut self, header: Header, item_len: usize, items: &str) -> Result<usize> {
        let count = self.integer(header.big_endian)? as usize;
        if count.saturating_mul(item_len) > self.rest.len() {
            return Err(too_many(count, items, self.rest.len()));
        }
        Ok(count)
    }

    #[inline]
    fn integer(&mut self, big_endian: bool) -> Result<u32> {
        let bytes = self.take()?;
        Ok(if big_endian {
            u32::from_be_bytes(bytes)
        } else {
            u32::from_le_bytes(bytes)
        })
    }

    #[inline]
    fn take<const N: usize>(&mut self) -> Result<[u8; N]> {
        let (bytes, rest) = self.rest.split_first_chunk().ok_or_else(truncated)?;
        self.rest = rest;
        Ok(*bytes)
    }
}

// The messages are built out of line, so that the reads above stay small.

#[cold]
fn too_deep() -> Error {
    Error::new(format!(
        "invalid WKB: collections are nested more than {MAX_NESTING} deep"
    ))
}

#[cold]
fn misfit(parent: Header, member: Header) -> Error {
    Error::new(if parent.may_hold(member.geometry_type) {
        let [parent, member] = [parent, member].map(|own| own.dims.suffix());
        format!("invalid WKB: XY{parent} and XY{member} coordinates are mixed")
    } else {
        let [parent, member] = [parent, member].map(|own| own.geometry_type.name());
        format!("invalid WKB: a {parent} holds a {member}")
    })
}

#[cold]
fn left_over(bytes: usize) -> Error {
    Error::new(format!(
        "invalid WKB: {bytes} bytes follow the end of the geometry"
    ))
}

#[cold]
fn too_many(count: usize, items: &str, bytes: usize) -> Error {
    Error::new(format!(
        "invalid WKB: it is truncated or corrupt: {count} {items} do not fit in the {bytes} bytes that remain"
    ))
}

#[cold]
fn truncated() -> Error {
    Error::new("invalid WKB: it is truncated")
}

#[cold]
fn unknown_type(code: u32) -> Error {
    Error::new(if code < 4000 && (8..=17).contains(&(code % 1000)) {
        format!("WKB type {code} is a curve, surface or TIN, which is not supported")
    } else {
        format!("invalid WKB: {code} is not a geometry type")
    })
}
