use fastrand::Rng;
use geographiclib_rs::{DirectGeodesic, PolygonArea, Winding};

use super::*;

const SURFACES: [Surface; 2] = [Surface::Spheroid, Surface::Sphere];

/// Often at a pole, on the equator or at the antimeridian, or near one.
fn place(rng: &mut Rng) -> Xy {
    let [x, y] = [180.0, 90.0].map(|limit| {
        let share = match rng.u8(..8) {
            0 => f64::from(rng.u8(..2)),
            1 => 1.0 - rng.f64().powi(8) / 100.0,
            _ => rng.f64(),
        };
        share * if rng.bool() { limit } else { -limit }
    });
    Xy { x, y }
}

fn travel(from: Xy, heading: f64, metres: f64, surface: Surface) -> Xy {
    let (y, x) = surface.geodesic().direct(from.y, from.x, heading, metres);
    Xy { x, y }
}

#[test]
fn lengths_agree_with_the_general_solution() {
    let mut rng = Rng::with_seed(1);
    let (mut short, mut long) = (0, 0);
    for surface in SURFACES {
        let mut ruler = Ruler::new(surface);
        for round in 0..8000 {
            let from = place(&mut rng);
            let metres = [
                20_000_000_f64.powf(rng.f64()) / 1000.0,
                rng.f64() * 120e3,
                rng.f64() * 20e6,
            ];
            let heading = [90.0 * f64::from(rng.u8(..4)), rng.f64() * 360.0][rng.usize(..5).min(1)];
            let to = travel(from, heading, metres[round % 3], surface);
            let want: f64 = surface.geodesic().inverse(from.y, from.x, to.y, to.x);
            for got in [ruler.length(from, to), ruler.length(to, from)] {
                assert!(
                    (got - want).abs() < 2e-8,
                    "{from:?} to {to:?}: {got}, not {want}"
                );
            }
            assert_eq!(
                Ruler::new(surface).length(from, to),
                Ruler::new(surface).length(to, from)
            );
            match short::length(from, to, surface, &mut ruler.latitudes) {
                Some(_) => short += 1,
                None => long += usize::from(long::length(from, to, surface).is_some()),
            }
        }
    }
    assert!(short > 7000 && long > 5000, "{short} and {long}");
}

#[test]
fn areas_agree_with_the_general_solution() {
    let mut rng = Rng::with_seed(2);
    let mut answered = 0;
    for round in 0..4000 {
        let (surface, centre) = (SURFACES[round % 2], place(&mut rng));
        let size = [1e7_f64.powf(rng.f64()), rng.f64() * 10e3][round / 2 % 2];
        let corner = |_| travel(centre, rng.f64() * 360.0, rng.f64() * size, surface);
        let ring = Vec::from_iter((0..3 + round % 5).map(corner));
        let mut polygon = PolygonArea::new(surface.geodesic(), Winding::CounterClockwise);
        ring.iter()
            .for_each(|vertex| polygon.add_point(vertex.y, vertex.x));
        let (perimeter, want, _) = polygon.compute(true);
        if let Some(got) = signed_ring_area(ring.iter().copied(), surface) {
            // The general solution measures from the equator, which costs it up to a square decimetre.
            assert!(
                (got - want).abs() < 2e-8 * perimeter + 0.01,
                "{ring:?}: {got}, not {want}"
            );
            answered += 1;
        }
    }
    assert!(answered > 3000, "{answered}");
}

/// What the series leaves out falls with the fifth power of an edge's length.
#[test]
fn cutting_the_longest_short_edges_changes_no_area() {
    let (mut rng, surface) = (Rng::with_seed(3), Surface::Spheroid);
    for _ in 0..300 {
        let corner = Xy::from((0.0, rng.f64() * 178.0 - 89.0));
        let north = [0.1, -0.1][rng.usize(..2)];
        let ring = [
            (0.0, 0.0),
            (0.1, north * rng.f64()),
            (0.1 * rng.f64(), north),
            (0.0, 0.0),
        ]
        .map(|step| corner + step.into());
        let (mut fine, mut perimeter) = (Vec::new(), 0.0);
        for &[from, to] in ring.array_windows() {
            let (metres, heading, _, _): (f64, _, _, _) =
                surface.geodesic().inverse(from.y, from.x, to.y, to.x);
            fine.extend(
                (0..8).map(|step| travel(from, heading, metres * f64::from(step) / 8.0, surface)),
            );
            perimeter += metres;
        }
        let got = signed_ring_area(ring.into_iter(), surface).unwrap();
        let want = signed_ring_area(fine.into_iter(), surface).unwrap();
        assert!(
            (got - want).abs() < 2e-8 * perimeter,
            "{ring:?}: {got}, not {want}"
        );
    }
}
