//! The names of projections and their parameters in EPSG, in GDAL's and Esri's WKT, and in PROJ.

use crate::definition::{Parameter, Projection};
use crate::folded;
use crate::measure::{Ellipsoid, Measure};

pub struct Method {
    /// EPSG's, or 0.
    pub code: u32,
    /// Divided by `|`. The first is the one that is written.
    pub names: &'static str,
    /// PROJ's name, and then any flag.
    pub proj: &'static str,
    /// The EPSG codes of its parameters.
    pub parameters: &'static [u32],
}

const ORIGIN: &[u32] = &[8801, 8802, 8806, 8807];
const SCALED: &[u32] = &[8801, 8802, 8805, 8806, 8807];
const WORLD: &[u32] = &[8802, 8806, 8807];
const CYLINDER: &[u32] = &[8823, 8802, 8806, 8807];
const CONE: &[u32] = &[8821, 8822, 8823, 8824, 8826, 8827];
const KROVAK: &[u32] = &[8811, 8833, 1036, 8818, 8819, 8806, 8807];

const fn method(
    code: u32,
    names: &'static str,
    proj: &'static str,
    parameters: &'static [u32],
) -> Method {
    Method {
        code,
        names,
        proj,
        parameters,
    }
}

/// A projection is written as the first that has all its parameters.
#[rustfmt::skip]
pub const METHODS: &[Method] = &[
    method(9807, "Transverse Mercator|Gauss_Kruger|Transverse_Mercator_Complex|Transverse Mercator 3D", "tmerc", SCALED),
    method(9808, "Transverse Mercator (South Orientated)", "tmerc", SCALED),
    method(9801, "Lambert Conic Conformal (1SP)|Lambert_Conformal_Conic_1SP", "lcc", SCALED),
    method(1102, "Lambert Conic Conformal (1SP variant B)", "lcc", &[8801, 8805, 8821, 8822, 8826, 8827]),
    method(9802, "Lambert Conic Conformal (2SP)|Lambert_Conformal_Conic_2SP|Lambert_Conformal_Conic", "lcc", CONE),
    method(1051, "Lambert Conic Conformal (2SP Michigan)", "lcc", &[8821, 8822, 8823, 8824, 8826, 8827, 1038]),
    method(9803, "Lambert Conic Conformal (2SP Belgium)|Lambert_Conformal_Conic_2SP_Belgium", "lcc", CONE),
    method(9822, "Albers Equal Area|Albers_Conic_Equal_Area|Albers", "aea", CONE),
    method(1119, "Equidistant Conic", "eqdc", CONE),
    method(9804, "Mercator (variant A)|Mercator_1SP", "merc", SCALED),
    method(9805, "Mercator (variant B)|Mercator_2SP|Mercator", "merc", CYLINDER),
    method(1024, "Popular Visualisation Pseudo Mercator|Mercator_Auxiliary_Sphere", "webmerc", ORIGIN),
    method(1026, "Mercator (Spherical)|Mercator (1SP) (Spherical)", "merc f=0", SCALED),
    method(9812, "Hotine Oblique Mercator (variant A)|Hotine_Oblique_Mercator|Hotine_Oblique_Mercator_Azimuth_Natural_Origin|Rectified_Skew_Orthomorphic_Natural_Origin", "omerc no_uoff", &[8811, 8812, 8813, 8814, 8815, 8806, 8807]),
    method(9815, "Hotine Oblique Mercator (variant B)|Oblique_Mercator|Hotine_Oblique_Mercator_Azimuth_Center|Rectified_Skew_Orthomorphic_Center|Swiss_Oblique_Cylindrical", "omerc", &[8811, 8812, 8813, 8814, 8815, 8816, 8817]),
    method(9813, "Laborde Oblique Mercator", "labrd", &[8811, 8812, 8813, 8815, 8806, 8807]),
    method(9809, "Oblique Stereographic|Double_Stereographic", "sterea", SCALED),
    method(0, "Stereographic", "stere", SCALED),
    method(9810, "Polar Stereographic (variant A)|Polar_Stereographic", "stere", SCALED),
    method(9829, "Polar Stereographic (variant B)|Stereographic_North_Pole|Stereographic_South_Pole", "stere", &[8832, 8833, 8806, 8807]),
    method(1041, "Krovak (North Orientated)", "krovak", KROVAK),
    method(9819, "Krovak", "krovak", KROVAK),
    method(9806, "Cassini-Soldner|Cassini", "cass", ORIGIN),
    method(9818, "American Polyconic|Polyconic", "poly", ORIGIN),
    method(9820, "Lambert Azimuthal Equal Area", "laea", ORIGIN),
    method(1027, "Lambert Azimuthal Equal Area (Spherical)", "laea R_A", ORIGIN),
    method(1125, "Azimuthal Equidistant|Modified Azimuthal Equidistant", "aeqd", ORIGIN),
    method(9835, "Lambert Cylindrical Equal Area|Cylindrical_Equal_Area|Behrmann", "cea", CYLINDER),
    method(9834, "Lambert Cylindrical Equal Area (Spherical)", "cea R_A", CYLINDER),
    method(1028, "Equidistant Cylindrical|Equidistant Cylindrical (Spherical)|Equirectangular|Plate_Carree|Equidistant_Cylindrical_Ellipsoidal", "eqc", CYLINDER),
    method(1052, "Colombia Urban|IGAC_Plano_Cartesiano", "col_urban", &[8801, 8802, 8806, 8807, 1039]),
    method(9811, "New Zealand Map Grid", "nzmg", ORIGIN),
    method(1078, "Equal Earth", "eqearth", WORLD),
    method(9840, "Orthographic", "ortho", ORIGIN),
    method(1130, "Local Orthographic|Local", "ortho", &[8811, 8812, 8813, 8815, 8816, 8817]),
    method(0, "Orthographic (Spherical)", "ortho f=0", ORIGIN),
    method(0, "Gnomonic", "gnom", ORIGIN),
    method(0, "Miller Cylindrical", "mill R_A", WORLD),
    method(0, "Mollweide", "moll", WORLD),
    method(0, "Robinson", "robin", WORLD),
    method(0, "Sinusoidal", "sinu", WORLD),
    method(0, "Wagner IV", "wag4", WORLD),
    method(0, "Wagner V", "wag5", WORLD),
    method(0, "Aitoff", "aitoff", WORLD),
    method(0, "Eckert IV", "eck4", WORLD),
    method(0, "Eckert VI", "eck6", WORLD),
    method(0, "Gall Stereographic", "gall", WORLD),
    method(0, "Natural Earth", "natearth", WORLD),
    method(0, "Winkel Tripel", "wintri", &[8802, 8823, 8806, 8807]),
    method(0, "Geostationary Satellite (Sweep Y)|Geostationary_Satellite", "geos", &[8802, SATELLITE_HEIGHT, 8806, 8807]),
    method(0, "Geostationary Satellite (Sweep X)", "geos sweep=x", &[8802, SATELLITE_HEIGHT, 8806, 8807]),
];

/// EPSG has no code for it.
pub const SATELLITE_HEIGHT: u32 = 1;

/// EPSG's code, the names with EPSG's first, and PROJ's key.
#[rustfmt::skip]
pub const PARAMETERS: &[(u32, &str, &str)] = &[
    (8801, "Latitude of natural origin|latitude_of_origin|latitude_of_center|Central_Parallel", "lat_0"),
    (8811, "Latitude of projection centre", "lat_0"),
    (8821, "Latitude of false origin", "lat_0"),
    (8802, "Longitude of natural origin|central_meridian|longitude_of_center", "lon_0"),
    (8812, "Longitude of projection centre", "lon_0"),
    (8822, "Longitude of false origin", "lon_0"),
    (8833, "Longitude of origin", "lon_0"),
    (8823, "Latitude of 1st standard parallel|standard_parallel_1", "lat_1"),
    (8832, "Latitude of standard parallel", "lat_1"),
    (8824, "Latitude of 2nd standard parallel|standard_parallel_2", "lat_2"),
    (8818, "Latitude of pseudo standard parallel|pseudo_standard_parallel_1", "lat_1"),
    (8805, "Scale factor at natural origin|scale_factor", "k_0"),
    (8815, "Scale factor at projection centre|Scale factor on initial line", "k_0"),
    (8819, "Scale factor on pseudo standard parallel", "k_0"),
    (1038, "Ellipsoid scaling factor", "k_0"),
    (8806, "False easting", "x_0"),
    (8816, "Easting at projection centre", "x_0"),
    (8826, "Easting at false origin", "x_0"),
    (8807, "False northing", "y_0"),
    (8817, "Northing at projection centre", "y_0"),
    (8827, "Northing at false origin", "y_0"),
    (8813, "Azimuth at projection centre|Azimuth of initial line|azimuth", "alpha"),
    (1036, "Co-latitude of cone axis", "alpha"),
    (8814, "Angle from Rectified to Skew Grid|rectified_grid_angle|XY_Plane_Rotation", "gamma"),
    (1039, "Projection plane origin height|Height", "h_0"),
    (SATELLITE_HEIGHT, "Satellite Height", "h"),
];

const KROVAK_PARALLEL: f64 = 78.5;

fn has_name(names: &str, name: &str) -> bool {
    let name = folded(name);
    names.split('|').any(|own| folded(own) == name)
}

pub fn measure_of(key: &str) -> Measure {
    match key {
        "x_0" | "y_0" | "h" | "h_0" => Measure::Length,
        "alpha" | "gamma" | "azi" | "tilt" => Measure::Angle,
        _ if key.starts_with("lat_") || key.starts_with("lon") => Measure::Angle,
        _ => Measure::Ratio,
    }
}

/// What a parameter is in WKT 1, which gives none a unit.
pub fn measure_by_name(name: &str) -> Measure {
    let known = PARAMETERS
        .iter()
        .find(|(_, names, _)| has_name(names, name));
    known.map_or_else(
        || match folded(name) {
            own if own.starts_with("latitude") || own.starts_with("longitude") => Measure::Angle,
            _ => Measure::Ratio,
        },
        |(_, _, key)| measure_of(key),
    )
}

/// EPSG's name for a parameter, if it is known.
pub fn usual_name(name: &str) -> &str {
    let known = PARAMETERS
        .iter()
        .find(|(_, names, _)| has_name(names, name));
    known
        .and_then(|(_, names, _)| names.split('|').next())
        .unwrap_or(name)
}

impl Method {
    pub fn named(name: &str) -> Option<&'static Self> {
        METHODS.iter().find(|own| has_name(own.names, name))
    }

    /// PROJ's key for one of its parameters.
    pub fn key(&self, code: u32) -> &'static str {
        let usual = PARAMETERS.iter().find(|(own, ..)| *own == code);
        match (
            usual.map_or("", |(.., key)| key),
            self.proj.split(' ').next(),
        ) {
            ("lat_0", _) if (self.code, code) == (1102, 8801) => "lat_1",
            ("lat_1", Some("merc" | "webmerc" | "cea" | "eqc" | "stere")) => "lat_ts",
            ("h_0", Some("geos")) => "h",
            (key, _) => key,
        }
    }
}

impl Projection {
    /// Reads a method and its parameters, as WKT and PROJJSON name them.
    pub fn stated(method_name: &str, parameters: Vec<Parameter>, ellipsoid: Ellipsoid) -> Self {
        let known = match method_name.strip_prefix("PROJ ") {
            Some(words) => {
                let values = parameters.iter().map(|own| (own.name.clone(), own.value));
                Some(Self::of(words, values))
            }
            None => {
                Method::named(method_name).and_then(|own| Self::by(own, method_name, &parameters))
            }
        };
        known.map_or_else(
            || Self {
                name: method_name.to_owned(),
                values: parameters
                    .iter()
                    .map(|own| (folded(&own.name), own.value))
                    .collect(),
                foreign: Some(parameters),
                ..Self::default()
            },
            |own| own.settled(ellipsoid),
        )
    }

    pub fn of(words: &str, values: impl IntoIterator<Item = (String, f64)>) -> Self {
        let mut words = words.split(' ').map(str::to_owned);
        Self {
            name: words.next().unwrap_or_default(),
            flags: words.collect(),
            values: values.into_iter().collect(),
            foreign: None,
        }
    }

    /// `None` if it has a parameter that is not known, and so might change the result.
    fn by(method: &Method, name: &str, parameters: &[Parameter]) -> Option<Self> {
        let mut own = Self::of(method.proj, []);
        for Parameter { name, value, .. } in parameters {
            match PARAMETERS
                .iter()
                .find(|(_, names, _)| has_name(names, name))
            {
                Some((code, ..)) => own.set(method.key(*code), *value),
                // Such as Esri's `Auxiliary_Sphere_Type` and `Option`.
                None if *value == 0.0 => {}
                None => return None,
            }
        }
        let has_true_scale = own.values.contains_key("lat_ts");
        match method.proj {
            "cea" if folded(name) == "behrmann" => own.set("lat_ts", 30.0),
            "omerc" if folded(name).starts_with("swiss") => own.set("alpha", 90.0),
            "stere" if has_true_scale => own.set("lat_0", 90_f64.copysign(own.get("lat_ts"))),
            // WKT 1 gives the latitude of true scale as that of the origin.
            "stere" if method.code == 9810 => {
                own.set("lat_ts", own.get("lat_0"));
                own.set("lat_0", 90_f64.copysign(own.get("lat_ts")));
            }
            "merc" if !has_true_scale && own.get("k_0") == 1.0 => {
                own.set("lat_ts", own.get("lat_0"))
            }
            "krovak" if own.take("lat_1").is_some_and(|own| own != KROVAK_PARALLEL) => return None,
            _ => {}
        }
        Some(own)
    }

    /// Whether the two have the same central meridian and false origin, be their method known or not.
    pub fn has_origin_of(&self, other: &Self) -> bool {
        let value = |own: &Self, key: &str| {
            let is_it = |stated: &&Parameter| {
                (PARAMETERS.iter())
                    .any(|(_, names, own)| *own == key && has_name(names, &stated.name))
            };
            let stated = own.foreign.iter().flatten().find(is_it);
            stated.map_or(own.get(key), |own| own.value)
        };
        let is_same = |key| measure_of(key).is_same(value(self, key), value(other, key));
        ["lon_0", "x_0", "y_0"].into_iter().all(is_same)
    }

    pub fn set(&mut self, key: &str, value: f64) {
        self.values.insert(key.to_owned(), value);
    }

    pub fn take(&mut self, key: &str) -> Option<f64> {
        self.values.remove(key)
    }

    /// Brings the many spellings of one projection to one.
    pub fn settled(mut self, ellipsoid: Ellipsoid) -> Self {
        for (other, usual) in [("k", "k_0"), ("lonc", "lon_0")] {
            if let Some(value) = self.take(other) {
                self.set(usual, value);
            }
        }
        match self.name.as_str() {
            "etmerc" => self.name = "tmerc".to_owned(),
            "somerc" => {
                self.name = "omerc".to_owned();
                self.set("alpha", 90.0);
            }
            "labrd" => {
                let azimuth = self.take("azi");
                self.values
                    .extend(azimuth.map(|own| ("alpha".to_owned(), own)));
            }
            "merc" => {
                self.take("lat_0");
                if let Some(latitude) = self.take("lat_ts").filter(|own| *own != 0.0) {
                    let (sin, cos) = latitude.to_radians().sin_cos();
                    let squared = 1.0 - ellipsoid.eccentricity_squared() * sin * sin;
                    self.set("k_0", cos / squared.sqrt());
                }
            }
            "stere" if self.get("lat_ts").abs() == 90.0 || self.get("lat_0").abs() != 90.0 => {
                self.take("lat_ts");
            }
            "stere" if self.values.contains_key("lat_ts") => drop(self.take("k_0")),
            "lcc" | "aea" | "eqdc" => self.settle_parallels(),
            "wintri" if !self.values.contains_key("lat_1") => {
                self.set("lat_1", std::f64::consts::FRAC_2_PI.acos().to_degrees());
            }
            "krovak" => {
                // PROJ has the cone's axis built in, and these defaults.
                self.take("alpha");
                for (key, value) in [
                    ("lat_0", 49.5),
                    ("lon_0", 24.0 + 5.0 / 6.0),
                    ("k_0", 0.9999),
                ] {
                    self.values.entry(key.to_owned()).or_insert(value);
                }
                return self;
            }
            _ => {}
        }
        if let Some(alpha) = self
            .values
            .get("alpha")
            .copied()
            .filter(|_| self.name == "omerc")
        {
            self.values.entry("gamma".to_owned()).or_insert(alpha);
        }
        let drops_zero = |key: &str| match key {
            "lat_0" | "lon_0" | "x_0" | "y_0" => true,
            "lat_ts" => self.name != "stere",
            "alpha" => self.name == "ortho",
            _ => false,
        };
        (self.values).retain(|key, value| match key.as_str() {
            "k_0" => *value != 1.0,
            _ => *value != 0.0 || !drops_zero(key),
        });
        self
    }

    /// A conformal cone that touches the globe at its origin is left with no parallel.
    fn settle_parallels(&mut self) {
        let is_conformal = self.name == "lcc";
        let first =
            self.take("lat_1")
                .unwrap_or(if is_conformal { self.get("lat_0") } else { 0.0 });
        let second = self.take("lat_2").unwrap_or_else(|| match is_conformal {
            true => {
                self.values.entry("lat_0".to_owned()).or_insert(first);
                first
            }
            false => 0.0,
        });
        if !is_conformal || first != second {
            self.set("lat_2", first.max(second));
        }
        if !is_conformal || first != second || first != self.get("lat_0") {
            self.set("lat_1", first.min(second));
        }
    }

    /// The method as which it is written, with the value of each of its parameters.
    pub fn as_method(&self, axes: [u8; 2]) -> Option<(&'static Method, Vec<(u32, f64)>)> {
        let words = self
            .flags
            .iter()
            .fold(self.name.clone(), |all, own| format!("{all} {own}"));
        let is_polar = self.get("lat_0").abs() == 90.0;
        let suits = |method: &&Method| match method.code {
            9807 | 1041 => axes == *b"en",
            9808 => axes == *b"ws",
            9810 | 9829 => is_polar,
            _ => method.names != "Stereographic" || !is_polar,
        };
        let mut methods = METHODS.iter().filter(|own| own.proj == words).filter(suits);
        methods.find_map(|method| {
            let keys: Vec<_> = method
                .parameters
                .iter()
                .map(|own| method.key(*own))
                .collect();
            let has_place = |key: &String| {
                keys.contains(&key.as_str()) || (method.code == 9829 && key == "lat_0")
            };
            let value = |(&code, &key): (&u32, &&str)| match (code, key) {
                (1036, _) => Some((code, 30.288_139_752_777_8)),
                (8818, _) => Some((code, KROVAK_PARALLEL)),
                (_, "lat_1" | "lat_2" | "gamma") => Some((code, *self.values.get(key)?)),
                _ => Some((code, self.get(key))),
            };
            let values: Option<_> = method.parameters.iter().zip(&keys).map(value).collect();
            Some((
                method,
                values.filter(|_| self.values.keys().all(has_place))?,
            ))
        })
    }
}

/// EPSG numbers them from 8605.
pub const HELMERT_PARAMETERS: [&str; 7] = [
    "X-axis translation",
    "Y-axis translation",
    "Z-axis translation",
    "X-axis rotation",
    "Y-axis rotation",
    "Z-axis rotation",
    "Scale difference",
];
