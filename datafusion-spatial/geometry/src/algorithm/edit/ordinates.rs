//! Adding, dropping and exchanging ordinates.

use std::str::FromStr;

use crate::algorithm::access::is_empty;
use crate::io::wkb::{Header, write};
use crate::{Coord, Dims, Error, Geometry, GeometryType, Result, Shape, Wkb, refuse};

/// Gives a value just `dims`. A Z or M that it lacks is filled with `z` or `m`.
pub fn force_dims(wkb: Wkb, dims: Dims, z: f64, m: f64, out: &mut Vec<u8>) -> Result<()> {
    let Header {
        geometry_type,
        dims: own,
        ..
    } = wkb.header()?;
    if own != dims && geometry_type >= GeometryType::MultiPoint && is_empty(wkb)? {
        // As in PostGIS, the empty members go.
        write(&Geometry::new(dims, Shape::empty(geometry_type)), out);
        return Ok(());
    }
    let fill = |coord: Coord| Coord {
        z: if own.z { coord.z } else { z },
        m: if own.m { coord.m } else { m },
        ..coord
    };
    wkb.rewrite(dims, fill, |_, _| false, out)
}

/// Moves a longitude from -180..0 to 180..360, or back.
#[inline]
pub fn shift_longitude(coord: Coord) -> Coord {
    let x = match coord.x {
        x if x < 0.0 => x + 360.0,
        x if x > 180.0 => x - 360.0,
        x => x,
    };
    Coord { x, ..coord }
}

/// Two of x, y, z and m, read from text such as `xz`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct OrdinatePair([usize; 2]);

impl OrdinatePair {
    pub const XY: Self = Self([0, 1]);

    /// Exchanges the two in each vertex. The value must have both.
    pub fn swap(self, wkb: Wkb, out: &mut Vec<u8>) -> Result<()> {
        let dims = wkb.header()?.dims;
        for (position, name, is_present) in [(2, "Z", dims.z), (3, "M", dims.m)] {
            if self.0.contains(&position) && !is_present {
                refuse!("the value has no {name} ordinate");
            }
        }
        let swapped = |Coord { x, y, z, m }| {
            let mut ordinates = [x, y, z, m];
            ordinates.swap(self.0[0], self.0[1]);
            Coord::from_ordinates(Dims::XYZM, |position| ordinates[position])
        };
        wkb.map_coords(swapped, out)
    }
}

impl FromStr for OrdinatePair {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let mut positions = text
            .chars()
            .map(|name| "xyzm".find(name.to_ascii_lowercase()));
        match [positions.next(), positions.next(), positions.next()] {
            [Some(Some(first)), Some(Some(second)), None] => Ok(Self([first, second])),
            _ => refuse!("the ordinates must be two of the letters x, y, z and m, not '{text}'"),
        }
    }
}
