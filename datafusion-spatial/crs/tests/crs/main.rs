//! The crate against PROJ's answers, and on the spellings that files have.

mod grids;
mod spellings;

use std::path::Path;

use datafusion_spatial_crs::System::{Code, Text};
use datafusion_spatial_crs::{Result, Run, System, Transformer, catalogue};

fn moved_by(grids: Option<&Path>, from: System, to: System, [x, y]: [f64; 2]) -> Result<[f64; 2]> {
    let [x, y, _] = Transformer::new(from, to, grids)?.apply([x, y, 0.0], &mut Run::default())?;
    Ok([x, y])
}

fn moved(from: System, to: System, point: [f64; 2]) -> Result<[f64; 2]> {
    moved_by(None, from, to, point)
}

#[track_caller]
fn assert_near(found: Result<[f64; 2]>, [x, y]: [f64; 2], tolerance: f64) {
    let [own_x, own_y] = found.unwrap();
    assert!(
        (own_x - x).hypot(own_y - y) < tolerance,
        "{own_x} {own_y}, not {x} {y}"
    );
}

#[track_caller]
fn assert_refused<T: std::fmt::Debug>(outcome: Result<T>, cause: &str) {
    let message = outcome.unwrap_err().to_string();
    assert!(message.contains(cause), "{message}");
}

/// `scripts/make_sample.py` makes the file.
#[test]
fn it_is_within_a_centimetre_of_proj() {
    let (lines, mut misses) = (include_str!("../proj_answers.tsv").lines(), Vec::new());
    assert!(lines.clone().count() > 400);
    for line in lines {
        let cells: Vec<_> = line.split('\t').collect();
        let [x, y, to_x, to_y, metres] =
            [2, 3, 4, 5, 6].map(|own| cells[own].parse::<f64>().unwrap());
        let found = moved(Text(cells[0]), Text(cells[1]), [x, y]);
        let off = found.map(|[x, y]| (x - to_x).hypot(y - to_y) * metres);
        let has_code = cells
            .get(7)
            .is_none_or(|code| Text(cells[0]).code() == code.parse().ok());
        if !has_code || !off.as_ref().is_ok_and(|off| *off < 0.01) {
            misses.push(format!("{line}: {off:?}, code {:?}", Text(cells[0]).code()));
        }
    }
    assert!(misses.is_empty(), "{}", misses.join("\n"));
}

#[test]
fn all_of_the_catalogue_can_be_read() {
    let mut count = 0;
    for (entry, record) in catalogue::systems() {
        assert_eq!(record.projjson["id"]["code"], entry.code);
        if entry.is_geographic && entry.code % 8 == 0 {
            // Reads the shifts of its datum.
            Transformer::new(Code(entry.code), Code(4326), None).ok();
        }
        count += 1;
    }
    assert!(count > 9000);
}

#[test]
fn a_run_of_positions_gets_what_each_would_alone() {
    let mut random = fastrand::Rng::with_seed(15);
    for (from, to, start) in [
        (4267, 4326, [-95.0, 45.0]),
        (4326, 4230, [5.0, 52.0]),
        (23031, 4326, [5e5, 57e5]),
    ] {
        let transformer = Transformer::new(Code(from), Code(to), None).unwrap();
        let (mut position, mut run, mut refused) = ([start[0], start[1], 0.0], Run::default(), 0);
        for _ in 0..3000 {
            // Areas end at whole hundredths of a degree.
            let step = if start[0] < 180.0 { 0.01 } else { 1000.0 };
            for axis in 0..2 {
                let next = position[axis] + f64::from(random.i32(-60..=60)) * step
                    - (position[axis] - start[axis]) / 200.0;
                position[axis] = (next / step).round() * step;
            }
            let alone = transformer.apply(position, &mut Run::default());
            refused += usize::from(alone.is_err());
            assert_eq!(transformer.apply(position, &mut run), alone, "{position:?}");
        }
        assert!(refused < 1500);
    }
}

#[test]
fn a_guess_is_refused_with_the_way_to_name_a_shift() {
    assert_refused(
        moved(Code(4490), Code(4326), [116.0, 40.0]),
        "'+proj=longlat +ellps=GRS80 +towgs84=x,y,z'",
    );
    assert_refused(
        moved(Code(4267), Code(4326), [10.0, 50.0]),
        "no datum shift is known at that place",
    );
    let only_an_ellipsoid = Text("+proj=utm +zone=32 +ellps=intl");
    assert_refused(
        moved(only_an_ellipsoid, Code(4326), [5e5, 55e5]),
        "+towgs84",
    );
    let named = Text("+proj=longlat +ellps=clrk66 +towgs84=-8,160,176");
    assert_near(
        moved(named, Code(4326), [-104.7, 38.8]),
        [-104.700_55, 38.799_99],
        1e-4,
    );
}

#[test]
fn one_frame_is_never_shifted() {
    // Guam lies outside the area of every shift of NAD83.
    assert_eq!(
        moved(Code(4269), Code(4326), [144.8, 13.4]),
        Ok([144.8, 13.4])
    );
    assert_eq!(
        moved(Text("+proj=longlat +ellps=GRS80"), Code(4326), [1.1, 2.2]),
        Ok([1.1, 2.2])
    );
    let tied = |rest: &str| format!("{rest} +ellps=intl +towgs84=-87,-98,-121");
    let (angles, map) = (tied("+proj=longlat"), tied("+proj=utm +zone=31"));
    assert_near(
        moved(Text(&angles), Text(&map), [3.0, 0.0]),
        [5e5, 0.0],
        1e-6,
    );
    let paris = Text("+proj=longlat +datum=WGS84 +pm=paris");
    assert_near(
        moved(paris, Code(4326), [0.0, 48.0]),
        [2.337_229, 48.0],
        1e-6,
    );
}

#[test]
fn odd_positions() {
    assert!(moved(Code(4326), Code(3857), [0.0, -90.0]).unwrap()[1] < -1e8);
    for point in [[10.0, 95.0], [f64::NAN, 0.0], [0.0, f64::INFINITY]] {
        assert_refused(moved(Code(4326), Code(3857), point), "cannot transform");
    }
    assert_refused(
        moved(Code(27700), Code(4326), [1e200, 1e200]),
        "cannot transform",
    );
    assert_refused(
        moved(Code(54042), Code(4326), [9e7, 0.0]),
        "outside the map",
    );
    for code in [54010, 54012, 54042, 54043, 54077] {
        for point in [[180.0, 0.0], [-179.0, 85.0], [0.0, 0.0], [20.0, -89.0]] {
            let on_map = moved(Code(4326), Code(code), point).unwrap();
            assert_near(moved(Code(code), Code(4326), on_map), point, 1e-6);
        }
    }
}

#[test]
fn many_positions_move_as_each_does_alone() {
    // Steps of the golden ratio fill a range evenly.
    let spread = |index: usize, step: f64| (index as f64 * step).fract() - 0.5;
    let cases = [
        (4326, 32618, [-75.0, 0.0], [40.0, 170.0]),
        (4326, 27700, [-2.0, 54.0], [4.0, 6.0]),
        (4326, 2053, [29.0, -28.0], [3.0, 6.0]),
        (2263, 2260, [1e6, 2e5], [1e5, 1e5]),
        (4326, 3857, [0.0, 0.0], [300.0, 160.0]),
    ];
    for (from, to, [x, y], [width, height]) in cases {
        let way = Transformer::new(System::Code(from), System::Code(to), None).unwrap();
        let mut all = Vec::from_iter((0..1000).map(|index| {
            let (across, up) = (spread(index, 0.618_034), spread(index, 0.414_214));
            [x + across * width, y + up * height, index as f64]
        }));
        let alone = |position: &[f64; 3]| way.apply(*position, &mut Run::default());
        let expected: Vec<_> = all.iter().map(|own| alone(own).unwrap()).collect();
        way.apply_all(&mut all, &mut Run::default()).unwrap();
        assert_eq!(all, expected, "{from} to {to}");

        let bad = [f64::NAN, y, 0.0];
        let refusal = way.apply_all(&mut [[x, y, 0.0], bad], &mut Run::default());
        assert_eq!(refusal, alone(&bad).map(drop));
        assert!(refusal.is_err());
    }
}
