use super::*;
use crate::geography::{self, PreparedGeography};
use crate::testing::{Lattice, prepare};
use crate::{Geometry, Location, Wkb};

fn all_cells(resolution: i64) -> Vec<Cell> {
    let children = |base| Cell(base).children(resolution).unwrap();
    CellIndex::base_cells().flat_map(children).collect()
}

fn wkb_of(text: &str) -> Vec<u8> {
    text.parse::<Geometry>().unwrap().to_wkb()
}

/// A shape on a lattice of this spacing, whose north-east corner is given.
fn placed(lattice: &mut Lattice, corner: (f64, f64), spacing: f64) -> Shape {
    let mut shape = lattice.shape();
    shape.for_each_coord_mut(&mut |coord| {
        (coord.x, coord.y) = (corner.0 - coord.x * spacing, corner.1 - coord.y * spacing);
    });
    shape
}

#[test]
fn a_planar_fill_agrees_with_testing_every_centre() {
    let centres: Vec<_> = all_cells(1)
        .into_iter()
        .map(|cell| (cell, cell.centre()))
        .collect();
    let mut lattice = Lattice::new(1);
    for spacing in [5.0, 12.0, 30.0].repeat(8) {
        let shape = placed(&mut lattice, (180.0, 90.0), spacing);
        let prepared = prepare(&shape);
        let inside = centres
            .iter()
            .filter(|(_, xy)| prepared.locate(*xy) != Location::Exterior);
        let bytes = Geometry::flat(shape).to_wkb();
        let cells = fill(Wkb::new(&bytes), Edges::Planar, 1).unwrap();
        assert_eq!(cells, inside.map(|(cell, _)| *cell).collect::<Vec<_>>());
    }
}

#[test]
fn a_planar_cover_is_the_cells_of_all_points_of_a_line() {
    for (text, resolution) in [
        ("LINESTRING(-180 -85,180 88)", 0),
        ("LINESTRING(-180 89.9,180 89.99)", 6),
        ("LINESTRING(180 -10,180 10,170 -3)", 2),
        ("LINESTRING(-74 40.7,-73.99 40.71)", 10),
    ] {
        let line = text.parse::<Geometry>().unwrap().shape.vertices();
        let samples = line.array_windows().flat_map(|[from, to]| {
            (0..=20_000).map(|step| from.towards(*to, f64::from(step) / 20_000.0))
        });
        let mut plain: Vec<_> = samples
            .map(|at| Cell::at(at.xy(), resolution).unwrap())
            .collect();
        plain.sort_by_key(|cell| cell.id());
        plain.dedup();
        let cells = cover(Wkb::new(&wkb_of(text)), Edges::Planar, resolution).unwrap();
        assert_eq!(cells, plain, "{text}");
    }
}

#[test]
fn an_outline_holds_the_points_of_its_cell() {
    let mut rng = fastrand::Rng::with_seed(1);
    for _ in 0..2000 {
        // At a pole, `h3o` places the corners of the finest cells too roughly.
        let resolution = rng.i64(0..=12);
        let size = checked(resolution).unwrap().edge_length_rads().to_degrees();
        let x = [rng.f64() * 360.0 - 180.0, 180.0 - rng.f64() * size][rng.usize(..2)];
        let y = [rng.f64() * 90.0, 90.0 - rng.f64() * size][rng.usize(..2)];
        let point = Xy {
            x,
            y: if rng.bool() { y } else { -y },
        };
        let cell = Cell::at(point, resolution).unwrap();
        let shape = crate::Prepared::from_point(point);
        assert!(
            outline::meets(&shape, cell.0).unwrap(),
            "{point:?} at {resolution}"
        );
    }
}

#[test]
fn a_spherical_cover_agrees_with_testing_every_cell() {
    let on_globe = |shape: &Shape| PreparedGeography::from_shape(shape).unwrap();
    let outlines: Vec<_> = all_cells(1)
        .into_iter()
        .map(|cell| (cell, on_globe(&cell.boundary())))
        .collect();
    let mut lattice = Lattice::new(2);
    for _ in 0..20 {
        let mut shape = placed(&mut lattice, (200.0, 70.0), 7.0);
        geography::wrap_coordinates(&mut shape).unwrap();
        let prepared = on_globe(&shape);
        let met = outlines
            .iter()
            .filter(|(_, cell)| geography::intersects(&prepared, cell));
        let bytes = Geometry::flat(shape).to_wkb();
        let cells = cover(Wkb::new(&bytes), Edges::Spherical, 1).unwrap();
        assert_eq!(cells, met.map(|(cell, _)| *cell).collect::<Vec<_>>());
    }
}

#[test]
fn the_world_is_filled_by_every_cell() {
    let world = wkb_of("POLYGON((-180 -90,180 -90,180 90,-180 90,-180 -90))");
    assert_eq!(
        fill(Wkb::new(&world), Edges::Planar, 1).unwrap(),
        all_cells(1)
    );
    let cause = fill(Wkb::new(&world), Edges::Planar, 15).unwrap_err();
    assert!(cause.to_string().contains("above the limit"));
}

#[test]
fn rings_near_a_pentagon_add_up_to_the_disk() {
    let pentagon = Cell(Resolution::Three.pentagons().next().unwrap());
    for cell in pentagon.disk(3).unwrap() {
        let mut rings: Vec<_> = (0..=5)
            .flat_map(|steps| cell.ring(steps).unwrap())
            .collect();
        let mut disk: Vec<_> = cell.0.grid_disk_safe(5).map(Cell).collect();
        rings.sort_by_key(|cell| cell.id());
        disk.sort_by_key(|cell| cell.id());
        assert_eq!(rings, disk);
    }
}

#[test]
fn chips_add_up_to_the_shape() {
    for text in [
        "POLYGON((10 50,14 50,14 53,10 50))",
        "POLYGON((177 -5,180 -5,180 0,177 0,177 -5))",
    ] {
        let bytes = wkb_of(text);
        for edges in [Edges::Planar, Edges::Spherical] {
            let area = |bytes: &[u8]| match edges {
                Edges::Planar => crate::algorithm::measure::area(Wkb::new(bytes)).unwrap(),
                Edges::Spherical => {
                    geography::area(Wkb::new(bytes), geography::Surface::Sphere).unwrap()
                }
            };
            let chips = chips(Wkb::new(&bytes), edges, 4).unwrap();
            let total: f64 = chips.iter().map(|chip| area(&chip.part.to_wkb())).sum();
            assert!(
                (total / area(&bytes) - 1.0).abs() < 1e-7,
                "{text} {edges:?}"
            );
            let cores = chips.iter().filter(|chip| chip.is_core).count();
            assert!(0 < cores && cores < chips.len());
        }
    }
}
