use super::*;
use crate::algorithm::measure;
use crate::io::wkb::{ByteOrder, Flavor, write_as};
use crate::testing::Lattice;
use crate::{Coord, Dims, Geometry, Result, Shape, Wkb, Xy, point_distance};

/// Shapes of all types and dimensions, each with its bytes in one of the encodings.
pub fn samples(seed: u64) -> impl Iterator<Item = (Geometry, Vec<u8>)> {
    let mut lattice = Lattice::new(seed);
    (0..500).map(move |index| {
        let dims = [Dims::XY, Dims::XYZ, Dims::XYM, Dims::XYZM][index % 4];
        let mut geometry = Geometry::new(dims, lattice.shape());
        geometry.shape.for_each_coord_mut(&mut |coord| {
            coord.z = f64::from(dims.z) * (coord.x + 2.0 * coord.y);
            coord.m = f64::from(dims.m) * (coord.x * coord.y + 1.0);
        });
        let (flavor, order) = match index % 3 {
            0 => (Flavor::Extended { srid: 3857 }, ByteOrder::Big),
            _ => (Flavor::Iso, ByteOrder::Little),
        };
        let mut bytes = Vec::new();
        write_as(&geometry, flavor, order, &mut bytes);
        (geometry, bytes)
    })
}

/// What `write` makes of `bytes`.
pub fn written(bytes: &[u8], write: impl FnOnce(Wkb, &mut Vec<u8>) -> Result<()>) -> Vec<u8> {
    let mut out = Vec::new();
    write(Wkb::new(bytes), &mut out).unwrap();
    out
}

fn vertices(bytes: &[u8]) -> Vec<Coord> {
    Wkb::new(bytes).to_geometry().unwrap().shape.vertices()
}

#[test]
fn rewriting_bytes_agrees_with_editing_the_tree() {
    let affine = Affine([
        [1.0, 2.0, 3.0, 4.0],
        [5.0, 6.0, 7.0, 8.0],
        [9.0, 1.0, 2.0, 3.0],
    ]);
    for (mut geometry, bytes) in samples(1) {
        let moved = written(&bytes, |wkb, out| {
            wkb.map_coords(|coord| affine.apply(coord), out)
        });
        geometry
            .shape
            .for_each_coord_mut(&mut |coord| *coord = affine.apply(*coord));
        assert_eq!(moved, geometry.to_wkb());
        geometry
            .shape
            .for_each_path_mut(&mut |_, path| path.reverse());
        assert_eq!(written(&moved, reverse), geometry.to_wkb());
    }
}

#[test]
fn edits_are_undone_by_their_inverses() {
    for (geometry, bytes) in samples(2) {
        let flip = |bytes: &[u8]| written(bytes, |wkb, out| OrdinatePair::XY.swap(wkb, out));
        let force =
            |bytes: &[u8], dims| written(bytes, |wkb, out| force_dims(wkb, dims, 7.0, 8.0, out));
        assert_eq!(
            written(&written(&bytes, reverse), reverse),
            geometry.to_wkb()
        );
        assert_eq!(flip(&flip(&bytes)), geometry.to_wkb());
        if !geometry.shape.is_empty() {
            assert_eq!(
                force(&bytes, Dims::XYM),
                force(&force(&bytes, Dims::XYZM), Dims::XYM)
            );
            assert_eq!(
                force(&force(&bytes, Dims::XYZM), geometry.dims),
                geometry.to_wkb()
            );
        }

        let turn = |bytes: &[u8], radians| {
            let affine = Affine::rotation(radians, Xy { x: 2.0, y: -3.0 });
            written(bytes, |wkb, out| {
                wkb.map_coords(|coord| affine.apply(coord), out)
            })
        };
        for (back, own) in vertices(&turn(&turn(&bytes, 0.7), -0.7))
            .into_iter()
            .zip(vertices(&bytes))
        {
            assert!(point_distance(back.xy(), own.xy()) < 1e-13);
            assert_eq!((back.z, back.m), (own.z, own.m));
        }
    }
}

#[test]
fn rewriting_refuses_cut_bytes_and_leaves_out_empty_rings() {
    for (_, bytes) in samples(3).take(50) {
        for len in 0..bytes.len() {
            assert!(Wkb::new(&bytes[..len]).copy(&mut Vec::new()).is_err());
        }
    }
    let odd = Geometry::flat(Shape::Polygon(vec![Vec::new()])).to_wkb();
    let plain = Geometry::flat(Shape::Polygon(Vec::new())).to_wkb();
    assert_eq!(written(&odd, |wkb, out| wkb.copy(out)), plain);
}

#[test]
fn a_wound_value_says_so() {
    for (_, bytes) in samples(4) {
        let has_area = measure::area(Wkb::new(&bytes)).unwrap() > 0.0;
        let [clockwise, anticlockwise] =
            [Winding::Clockwise, Winding::Anticlockwise].map(|winding| {
                let wound = written(&bytes, |wkb, out| wind(wkb, winding, out));
                is_wound(Wkb::new(&wound), Winding::Clockwise).unwrap()
            });
        assert_eq!((clockwise, anticlockwise), (true, !has_area));
    }
}

#[test]
fn the_normal_form_ignores_direction_and_order() {
    for (geometry, _) in samples(5) {
        let mut own = extract(force_collection(geometry.shape), 3).unwrap();
        remove_repeated_points(&mut own, 0.0).unwrap();
        let mut members = own.clone().into_members();
        if members.is_empty() {
            continue;
        }
        members.reverse();
        let mut other = Shape::from_members(members);
        other.for_each_path_mut(&mut |_, ring| {
            ring.pop();
            ring.reverse();
            ring.push(ring[0]);
        });
        normalize(&mut own).unwrap();
        normalize(&mut other).unwrap();
        assert_eq!(own, other);
    }
}

#[test]
fn segmentizing_keeps_the_area_and_leaves_no_long_edge() {
    for (mut geometry, bytes) in samples(6) {
        segmentize(&mut geometry.shape, 0.7).unwrap();
        geometry.shape.for_each_path(&mut |_, path| {
            assert!(
                path.array_windows()
                    .all(|[a, b]| point_distance(a.xy(), b.xy()) < 0.7 + 1e-12)
            );
        });
        let [before, after] =
            [bytes, geometry.to_wkb()].map(|bytes| measure::area(Wkb::new(&bytes)).unwrap());
        assert!((before - after).abs() < 1e-9);
    }
}

#[test]
fn a_snapped_value_is_well_formed_and_snaps_no_further() {
    let grid = Grid {
        origin: Coord::new(0.25, 0.0),
        size: Coord::new(2.5, 4.0),
    };
    for (geometry, _) in samples(7) {
        let snapped = grid.snap(geometry).unwrap();
        Wkb::new(&snapped.to_wkb()).check().unwrap();
        assert_eq!(grid.snap(snapped.clone()).unwrap(), snapped);
    }
}

#[test]
fn thinning_points_agrees_with_comparing_all_pairs() {
    let mut lattice = Lattice::with_size(8, 20);
    for tolerance in [0.0, 1.0, 2.5, 9.0] {
        let mut points: Vec<Coord> = (0..200).map(|_| lattice.xy().into()).collect();
        let mut shape = Shape::MultiPoint(points.iter().copied().map(Some).collect());
        remove_repeated_points(&mut shape, tolerance).unwrap();
        points.sort_by(|a, b| a.y.total_cmp(&b.y));
        let mut kept: Vec<Coord> = Vec::new();
        for point in points {
            if kept
                .iter()
                .all(|other| point_distance(other.xy(), point.xy()) > tolerance)
            {
                kept.push(point);
            }
        }
        let mut thinned = shape.vertices();
        thinned.sort_by(|a, b| a.y.total_cmp(&b.y));
        assert_eq!(thinned, kept);
    }
}

#[test]
fn wrapping_and_extracting_in_place_agree_with_the_tree() {
    let mut kept = 0;
    for (Geometry { dims, shape }, bytes) in samples(11) {
        let wrapped = Geometry::new(dims, multi(shape.clone()));
        assert_eq!(written(&bytes, write_multi), wrapped.to_wkb());
        for number in -1..8 {
            if is_own_extract(Wkb::new(&bytes), number).unwrap() {
                assert_eq!(extract(shape.clone(), number).unwrap(), shape);
                kept += 1;
            }
        }
    }
    assert!(kept > 50);
}
