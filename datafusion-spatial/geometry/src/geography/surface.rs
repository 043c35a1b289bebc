//! The two figures of the Earth.

use std::f64::consts::FRAC_PI_2;
use std::sync::LazyLock;

use geographiclib_rs::Geodesic;

const EQUATORIAL_RADIUS: f64 = 6_378_137.0;
const FLATTENING: f64 = 1.0 / 298.257_223_563;
const MEAN_RADIUS: f64 = EQUATORIAL_RADIUS * (1.0 - FLATTENING / 3.0);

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

    /// The equatorial radius and the square of the eccentricity.
    #[inline]
    pub(crate) const fn figure(self) -> (f64, f64) {
        match self {
            Self::Spheroid => (EQUATORIAL_RADIUS, FLATTENING * (2.0 - FLATTENING)),
            Self::Sphere => (MEAN_RADIUS, 0.0),
        }
    }

    pub(super) const fn flattening(self) -> f64 {
        match self {
            Self::Spheroid => FLATTENING,
            Self::Sphere => 0.0,
        }
    }

    /// The least and greatest radius of curvature: the metres that a radian of arc may measure.
    #[inline]
    pub(crate) const fn radii(self) -> (f64, f64) {
        const SQUASH: f64 = 1.0 - FLATTENING;
        match self {
            Self::Spheroid => (
                EQUATORIAL_RADIUS * SQUASH * SQUASH,
                EQUATORIAL_RADIUS / SQUASH,
            ),
            Self::Sphere => (MEAN_RADIUS, MEAN_RADIUS),
        }
    }

    /// Chords of the unit sphere up to the first surely span at most `metres`, and those from the
    /// second on surely span more.
    pub(crate) fn chord_limits(self, metres: f64) -> (f64, f64) {
        const ROUNDING: f64 = 1e-12;
        let chord = |radius: f64| 2.0 * (metres / radius / 2.0).min(FRAC_PI_2).sin();
        let (least, greatest) = self.radii();
        (chord(greatest) - ROUNDING, chord(least) + ROUNDING)
    }

    pub(crate) fn geodesic(self) -> &'static Geodesic {
        static SPHEROID: LazyLock<Geodesic> =
            LazyLock::new(|| Geodesic::new(EQUATORIAL_RADIUS, FLATTENING));
        static SPHERE: LazyLock<Geodesic> = LazyLock::new(|| Geodesic::new(MEAN_RADIUS, 0.0));
        match self {
            Self::Spheroid => &SPHEROID,
            Self::Sphere => &SPHERE,
        }
    }
}
