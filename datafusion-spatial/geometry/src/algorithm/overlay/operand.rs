//! Clipping by a value that is prepared once. It costs about as much as the two shapes have in the
//! box that they share, and little more than a test of simplicity if one lies inside the other.

use std::ops::ControlFlow::Break;
use std::sync::OnceLock;

use super::arrangement::Strands;
use super::combine::Overlay;
use super::outline::{Outline, Path};
use super::{NO_GRID, Operation};
use crate::algorithm::edge_pairs::for_each_edge_pair;
use crate::algorithm::validity::{find_flaw_in_wkb, is_simple_ring};
use crate::limits::check_position;
use crate::{Coord, Geometry, GeometryType, Location, Prepared, Result, Role, Shape, Wkb, Xy};

/// A value that is ready for many set operations, from any number of threads.
#[derive(Debug)]
pub struct Operand {
    bytes: Vec<u8>,
    /// `None` for a value that has Z, or has no outline. It takes the general way.
    outline: Option<Outline>,
    is_valid: OnceLock<bool>,
    prepared: OnceLock<Result<Prepared>>,
}

impl Operand {
    pub fn from_wkb(wkb: Wkb) -> Result<Self> {
        Ok(Self {
            bytes: wkb.bytes().to_vec(),
            outline: if wkb.header()?.dims.z {
                None
            } else {
                Outline::new(wkb)?
            },
            is_valid: OnceLock::new(),
            prepared: OnceLock::new(),
        })
    }

    /// Bytes in all, but for the index that only points need.
    pub fn memory_size(&self) -> usize {
        size_of::<Self>() + self.bytes.len() + self.outline.as_ref().map_or(0, Outline::memory_size)
    }

    fn wkb(&self) -> Wkb<'_> {
        Wkb::new(&self.bytes)
    }

    fn is_valid(&self) -> bool {
        *(self.is_valid).get_or_init(|| matches!(find_flaw_in_wkb(self.wkb()), Ok(None)))
    }

    fn as_point(&self) -> Option<Xy> {
        self.wkb()
            .as_plain_point()
            .filter(|&point| check_position(point).is_ok())
    }

    fn holds(&self, point: Xy) -> Result<bool> {
        let prepared = self.prepared.get_or_init(|| Prepared::from_wkb(self.wkb()));
        Ok(prepared.as_ref().map_err(Clone::clone)?.locate(point) != Location::Exterior)
    }
}

impl Operation {
    /// The same as [`Self::apply`].
    pub fn apply_prepared(self, a: &Operand, b: &Operand, grid_size: f64) -> Result<Geometry> {
        let only_takes_away = !self.keeps([false, true]);
        if only_takes_away
            && grid_size <= NO_GRID
            && let Some(shape) = self.clip([a, b])?
        {
            return Ok(Geometry::flat(shape));
        }
        self.apply(&a.wkb().to_geometry()?, &b.wkb().to_geometry()?, grid_size)
    }

    fn clip(self, operands: [&Operand; 2]) -> Result<Option<Shape>> {
        // The operands that the result cannot reach beyond.
        let mut bounding = 0..if self == Self::Intersection { 2 } else { 1 };
        let keeps_inner = |is_held: bool| self.keeps([true, is_held]);
        let [Some(a), Some(b)] = operands.map(|operand| operand.outline.as_ref()) else {
            for inner in bounding {
                let outer = operands[1 - inner];
                if let Some(point) = operands[inner]
                    .as_point()
                    .filter(|_| outer.outline.is_some())
                {
                    let is_kept = keeps_inner(outer.holds(point)?);
                    return Ok(Some(Shape::Point(is_kept.then_some(point.into()))));
                }
            }
            return Ok(None);
        };
        let (window, dimension) = match self {
            Self::Intersection => (
                a.bounds.intersection(&b.bounds),
                a.dimension().min(b.dimension()),
            ),
            _ => (a.bounds, a.dimension()),
        };
        let if_none = GeometryType::ALL[dimension];
        if window.is_empty() {
            return Ok(Some(Shape::empty(if_none)));
        }
        let mut strands = Strands::default();
        strands.window = Some(window);
        a.add_to(&mut strands, 0, &window);
        b.add_to(&mut strands, 1, &window);

        if let Some(inner) = bounding.find(|&inner| [a, b][inner].bounds == window)
            && let Some(winding) = strands.winding_throughout(1 - inner, &window)
        {
            if !keeps_inner(winding != 0) {
                return Ok(Some(Shape::empty(if_none)));
            }
            if let [path] = &[a, b][inner].paths[..]
                && let Some(whole) = as_result(path)
            {
                return Ok(Some(whole));
            }
        }
        let noded = strands.node()?;
        if (noded.self_touching.iter()).any(|polygon| !operands[polygon % 2].is_valid()) {
            return Ok(None);
        }
        Ok(Some(
            Overlay::of(self, noded, None).pieces().into_shape(if_none),
        ))
    }
}

/// A line or shell as an overlay would give it back, unless it meets itself.
fn as_result(path: &Path) -> Option<Shape> {
    let vertices = path.vertices.iter().copied().map(Coord::from);
    if path.role == Role::Line {
        let meeting = for_each_edge_pair(&[&path.vertices], |_, _| Break(()));
        return meeting
            .is_continue()
            .then(|| Shape::LineString(vertices.collect()));
    }
    is_simple_ring(&path.vertices).then(|| {
        Shape::Polygon(vec![match path.is_counter_clockwise() {
            true => vertices.rev().collect(),
            false => vertices.collect(),
        }])
    })
}

#[cfg(test)]
mod tests {
    use std::f64::consts::TAU;

    use super::*;
    use crate::testing::Lattice;

    fn assert_same(a: Shape, b: Shape) {
        let [a, b] = [a, b].map(Geometry::flat);
        let [first, second] =
            [&a, &b].map(|own| Operand::from_wkb(Wkb::new(&own.to_wkb())).unwrap());
        for operation in [Operation::Intersection, Operation::Difference] {
            let got = operation.apply_prepared(&first, &second, NO_GRID).unwrap();
            let want = operation.apply(&a, &b, NO_GRID).unwrap();
            assert!(
                got == want,
                "{operation:?} of {a} and {b} is {want}, not {got}"
            );
        }
    }

    fn placed(mut shape: Shape, scale: f64, corner: Xy) -> Shape {
        shape.for_each_coord_mut(&mut |vertex| *vertex = (corner + vertex.xy() * scale).into());
        shape
    }

    #[test]
    fn small_shapes_give_what_the_general_way_gives() {
        let mut lattice = Lattice::new(1);
        for round in 0..1500 {
            let (a, b) = (lattice.shape(), lattice.shape());
            let b = match round % 3 {
                0 => b,
                _ => placed(b, 1.0 / 16.0, lattice.xy() * 0.75),
            };
            match round % 2 {
                0 => assert_same(a, b),
                _ => assert_same(b, a),
            }
        }
    }

    #[test]
    fn large_shapes_give_what_the_general_way_gives() {
        let mut lattice = Lattice::new(2);
        let mut ring = |centre: Xy, radius: f64, count: u32| {
            let corner = |step: u32| {
                let reach = radius * (0.8 + 0.2 * lattice.rng.f64());
                Coord::from(
                    centre + Xy::from((TAU * f64::from(step) / f64::from(count)).sin_cos()) * reach,
                )
            };
            let mut ring = Vec::from_iter((0..count).map(corner));
            ring.push(ring[0]);
            ring
        };
        let mut rings = vec![ring(Xy::from((3.0, 3.0)), 4.0, 300)];
        for hole in 0..36 {
            let centre = Xy::from([hole % 6, hole / 6].map(|step| 1.5 + 0.6 * f64::from(step)));
            rings.push(ring(centre, 0.25, if hole == 14 { 70 } else { 4 }));
        }
        for round in 0..120 {
            let large = match round % 4 {
                0 => Shape::MultiLineString(rings.clone()),
                _ => Shape::Polygon(rings.clone()),
            };
            let small = placed(
                lattice.shape(),
                [0.01, 0.2][round / 4 % 2],
                lattice.xy() * 1.01,
            );
            match round % 5 {
                0 => assert_same(large, small),
                _ => assert_same(small, large),
            }
        }
    }
}
