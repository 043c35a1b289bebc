use super::*;
use crate::Geometry;

const WGS84: &str = "+proj=longlat +datum=WGS84";
const WEB: &str = "+proj=merc +a=6378137 +b=6378137 +nadgrids=@null";
const BRITISH: &str =
    "+proj=tmerc +lat_0=49 +lon_0=-2 +k=0.9996012717 +x_0=400000 +y_0=-100000 +datum=OSGB36";

fn transformer(from: &str, to: &str) -> Result<Transformer> {
    let [from, to] = [from, to].map(|text| System::new("it".to_owned(), text));
    Transformer::new(&from, &to)
}

fn moved(from: &str, to: &str, x: f64, y: f64) -> Result<Xy> {
    transformer(from, to)?.point(Xy { x, y })
}

#[test]
fn skipping_a_null_shift_agrees_with_proj4rs() {
    let systems = [
        WGS84,
        WEB,
        BRITISH,
        "+proj=longlat +ellps=GRS80 +towgs84=0,0,0",
        "+proj=longlat +ellps=airy +towgs84=0,0,0",
        "+proj=longlat +ellps=intl +towgs84=-87,-98,-121 +pm=paris",
        "+proj=utm +zone=30 +ellps=intl +towgs84=-87,-98,-121",
        "+proj=utm +zone=30 +ellps=intl",
    ];
    let mut rng = fastrand::Rng::with_seed(1);
    for _ in 0..500 {
        let [from, to] = [0, 1].map(|_| systems[rng.usize(..systems.len())]);
        let start = moved(WGS84, from, rng.f64() * -6.0, 50.0 + rng.f64() * 8.0).unwrap();
        let [source, target] = [from, to].map(|text| Proj::from_proj_string(text).unwrap());
        let unit = |proj: &Proj| {
            if proj.is_latlong() {
                1_f64.to_radians()
            } else {
                1.0
            }
        };
        let mut plain = (start.x * unit(&source), start.y * unit(&source), 0.0);
        proj4rs::transform::transform(&source, &target, &mut plain).unwrap();
        let end = moved(from, to, start.x, start.y).unwrap() * unit(&target);
        let tolerance = if target.is_latlong() { 1e-10 } else { 1e-3 };
        assert!(
            (end.x - plain.0).hypot(end.y - plain.1) < tolerance,
            "{from} to {to}"
        );
    }
}

#[test]
fn heights_and_measures_stay() {
    let point: Geometry = "POINT ZM (-1 52 100 7)".parse().unwrap();
    let (transformer, mut moved) = (transformer(WGS84, BRITISH).unwrap(), Vec::new());
    transformer
        .value(Wkb::new(&point.to_wkb()), &mut moved)
        .unwrap();
    let Coord { x, y, z, m } = Wkb::new(&moved).to_point().unwrap().unwrap();
    assert!((x - 468_748.554).hypot(y - 233_978.340) < 0.02);
    assert_eq!((z, m), (100.0, 7.0));
}

#[test]
fn a_grid_is_needed_only_to_leave_its_datum() {
    let (angles, utm) = (
        "+proj=longlat +datum=NAD27",
        "+proj=utm +zone=17 +datum=NAD27",
    );
    assert!((moved(angles, utm, -81.0, 35.0).unwrap().y - 3_872_845.6).abs() < 0.1);
    let refusal = transformer(utm, WGS84).unwrap_err();
    assert!(refusal.to_string().contains("needs a grid file"));
}

#[test]
fn odd_positions() {
    assert!(moved(WGS84, WEB, 0.0, -90.0).unwrap().y < -1e8);
    assert!(moved(WGS84, WEB, f64::NAN, f64::NAN).unwrap().x.is_nan());
    for (x, y) in [
        (10.0, 95.0),
        (f64::NAN, 0.0),
        (0.0, f64::INFINITY),
        (1e200, 0.0),
    ] {
        assert!(moved(WGS84, WEB, x, y).is_err());
    }
    assert!(moved(BRITISH, WGS84, 1e200, 1e200).is_err());
}
