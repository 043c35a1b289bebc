/// A position in the plane. It is `geo`'s type, so rings pass to `geo` without conversion.
pub type Xy = geo::Coord<f64>;

/// A vertex. An ordinate that its geometry's [`Dims`] lacks is 0.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Coord {
    pub x: f64,
    pub y: f64,
    pub z: f64,
    pub m: f64,
}

impl Coord {
    #[inline]
    pub const fn new(x: f64, y: f64) -> Self {
        Self {
            x,
            y,
            z: 0.0,
            m: 0.0,
        }
    }

    #[inline]
    pub const fn xy(self) -> Xy {
        Xy {
            x: self.x,
            y: self.y,
        }
    }

    /// The vertex a `fraction` of the way to `other`, in all ordinates. Both ends are exact.
    #[inline]
    pub fn towards(self, other: Self, fraction: f64) -> Self {
        let mix = |from: f64, to: f64| from + (to - from) * fraction;
        if fraction == 1.0 {
            return other;
        }
        Self {
            x: mix(self.x, other.x),
            y: mix(self.y, other.y),
            z: mix(self.z, other.z),
            m: mix(self.m, other.m),
        }
    }

    /// The ordinates that `dims` has, in the order in which they are stored.
    #[inline]
    pub fn ordinates(self, dims: Dims) -> impl Iterator<Item = f64> {
        let third = if dims.z { self.z } else { self.m };
        [self.x, self.y, third, self.m]
            .into_iter()
            .take(dims.count())
    }

    /// The inverse of [`Self::ordinates`]; `ordinate(i)` is asked only for those that `dims` has.
    #[inline]
    pub fn from_ordinates(dims: Dims, ordinate: impl Fn(usize) -> f64) -> Self {
        Self {
            x: ordinate(0),
            y: ordinate(1),
            z: if dims.z { ordinate(2) } else { 0.0 },
            m: if dims.m {
                ordinate(dims.count() - 1)
            } else {
                0.0
            },
        }
    }
}

impl From<Xy> for Coord {
    #[inline]
    fn from(xy: Xy) -> Self {
        Self::new(xy.x, xy.y)
    }
}

/// Which ordinates the vertices of a geometry have besides X and Y.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Dims {
    pub z: bool,
    pub m: bool,
}

impl Dims {
    pub const XY: Self = Self { z: false, m: false };
    pub const XYZ: Self = Self { z: true, m: false };
    pub const XYM: Self = Self { z: false, m: true };
    pub const XYZM: Self = Self { z: true, m: true };

    #[inline]
    pub const fn count(self) -> usize {
        2 + self.z as usize + self.m as usize
    }

    /// `""`, `"Z"`, `"M"` or `"ZM"`, as WKT marks them.
    pub const fn suffix(self) -> &'static str {
        match (self.z, self.m) {
            (false, false) => "",
            (true, false) => "Z",
            (false, true) => "M",
            (true, true) => "ZM",
        }
    }

    /// The inverse of [`Self::suffix`], in any case.
    pub fn from_suffix(suffix: &str) -> Option<Self> {
        [Self::XY, Self::XYZ, Self::XYM, Self::XYZM]
            .into_iter()
            .find(|dims| dims.suffix().eq_ignore_ascii_case(suffix))
    }
}
