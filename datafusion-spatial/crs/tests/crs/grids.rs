//! NTv2 files, made here.

use datafusion_spatial_crs::System::{Code, Text};
use tempfile::TempDir;

use crate::{assert_near, assert_refused, moved, moved_by};

/// Each part is its south, north, east and west in degrees, its spacing, and how far north it shifts
/// in seconds. All shift a second west for each degree west of their corner.
fn ntv2(parts: &[([f64; 4], f64, f32)], is_big_endian: bool) -> Vec<u8> {
    let in_order = |bytes: &[u8]| -> Vec<u8> {
        if is_big_endian {
            bytes.iter().rev().copied().collect()
        } else {
            bytes.to_vec()
        }
    };
    let record = |name: &str, value: Vec<u8>| {
        [
            format!("{name:8}").as_bytes(),
            &value,
            &[0; 8][value.len()..],
        ]
        .concat()
    };
    let count = |name: &str, count: usize| record(name, in_order(&(count as u32).to_le_bytes()));
    let mut file = [
        count("NUM_OREC", 11),
        count("NUM_SREC", 11),
        count("NUM_FILE", parts.len()),
    ]
    .concat();
    file.extend(record("GS_TYPE", b"SECONDS ".to_vec()));
    file.resize(11 * 16, b' ');
    for &([south, north, east, west], spacing, northward) in parts {
        file.extend([b' '; 4 * 16]);
        for degrees in [south, north, -east, -west, spacing, spacing] {
            file.extend(record("", in_order(&(degrees * 3600.0).to_le_bytes())));
        }
        let [rows, columns] = [north - south, east - west].map(|own| (own / spacing) as usize + 1);
        file.extend(count("GS_COUNT", rows * columns));
        for node in 0..rows * columns {
            for value in [
                northward,
                (node % columns) as f32 * spacing as f32,
                0.0,
                0.0,
            ] {
                file.extend(in_order(&value.to_le_bytes()));
            }
        }
    }
    file
}

const PARTS: [([f64; 4], f64, f32); 2] = [
    ([51.0, 53.0, 0.0, -4.0], 1.0, 2.0),
    ([51.0, 51.5, 0.0, -0.5], 0.25, 3.0),
];

#[test]
fn a_grid_in_the_folder_serves_where_it_has_nodes() {
    for is_big_endian in [false, true] {
        let folder = TempDir::new().unwrap();
        std::fs::write(
            folder.path().join("OSTN15_NTv2_OSGBtoETRS.gsb"),
            ntv2(&PARTS, is_big_endian),
        )
        .unwrap();
        let by_grid = |from, to, point| moved_by(Some(folder.path()), Code(from), Code(to), point);
        for (point @ [lon, lat], northward) in [([-1.5, 52.2], 2.0), ([-0.2, 51.1], 3.0)] {
            let shifted = [lon + lon / 3600.0, lat + northward / 3600.0];
            assert_near(by_grid(4277, 4258, point), shifted, 1e-10);
            assert_near(by_grid(4277, 4326, point), shifted, 1e-10);
            assert_near(by_grid(4326, 4277, shifted), point, 1e-10);
        }
        let in_scotland = [-4.0, 57.0];
        assert_eq!(
            by_grid(4277, 4326, in_scotland),
            moved(Code(4277), Code(4326), in_scotland)
        );
    }
}

#[test]
fn a_grid_that_is_named_must_be_there_and_whole() {
    let (folder, file) = (TempDir::new().unwrap(), ntv2(&PARTS, false));
    let with = |names: &str, point| {
        let words = format!("+proj=longlat +ellps=airy +nadgrids={names}");
        moved_by(Some(folder.path()), Text(&words), Code(4326), point)
    };
    assert_refused(
        with("own.gsb", [0.0, 52.0]),
        "'own.gsb' is not in spatial.grid_folder",
    );
    assert_refused(
        with("../own.gsb", [0.0, 52.0]),
        "is not in spatial.grid_folder",
    );
    for length in (0..file.len()).step_by(37) {
        std::fs::write(folder.path().join("own.gsb"), &file[..length]).unwrap();
        assert_refused(with("own.gsb", [0.0, 52.0]), "own.gsb': it is cut short");
    }
    std::fs::write(folder.path().join("own.gsb"), file).unwrap();
    assert_near(
        with("@other.gsb,own.gsb", [0.0, 52.0]),
        [0.0, 52.0 + 2.0 / 3600.0],
        1e-10,
    );
    assert_refused(with("own.gsb", [9.0, 52.0]), "at that place");
    assert_eq!(with("own.gsb,null", [9.0, 52.0]), Ok([9.0, 52.0]));
    let missing = folder.path().join("missing");
    assert_refused(
        moved_by(Some(&missing), Code(4277), Code(4326), [0.0, 52.0]),
        "folder of grids",
    );
}
