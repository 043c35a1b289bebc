//! The two figures of the Earth.

use std::sync::LazyLock;

use geographiclib_rs::Geodesic;

pub(super) const EQUATORIAL_RADIUS: f64 = 6_378_137.0;
pub(super) const FLATTENING: f64 = 1.0 / 298.257_223_563;
pub(super) const MEAN_RADIUS: f64 = EQUATORIAL_RADIUS * (1.0 - FLATTENING / 3.0);

/// What lengths and areas are measured on.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub enum Surface {
    /// WGS 84.
    #[default]
    Spheroid,
    /// The sphere with the mean radius of WGS 84.
    Sphere,
}

impl Surface {
    /// The meaning of the `use_spheroid` argument in SQL.
    pub const fn from_use_spheroid(use_spheroid: bool) -> Self {
        if use_spheroid {
            Self::Spheroid
        } else {
            Self::Sphere
        }
    }

    pub(super) fn geodesic(self) -> &'static Geodesic {
        static SPHEROID: LazyLock<Geodesic> =
            LazyLock::new(|| Geodesic::new(EQUATORIAL_RADIUS, FLATTENING));
        static SPHERE: LazyLock<Geodesic> = LazyLock::new(|| Geodesic::new(MEAN_RADIUS, 0.0));
        match self {
            Self::Spheroid => &SPHEROID,
            Self::Sphere => &SPHERE,
        }
    }
}
