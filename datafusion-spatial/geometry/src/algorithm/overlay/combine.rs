//! Reads the result of a set operation off the arrangement of both operands.

use std::collections::HashMap;

use super::arrangement::{Arrangement, Grid, Noded, Strands};
use super::pieces::{Pieces, Polygon, bounds_of};
use super::{Operation, points};
use crate::algorithm::validity::is_valid_polygon;
use crate::{Part, Rect, Result, Ring};

pub(super) type Operands<'a> = [&'a [Part<'a>]; 2];

pub(super) fn combine(
    operation: Operation,
    operands: Operands,
    grid: Option<Grid>,
) -> Result<Pieces> {
    let has_edges = operands.map(|parts| parts.iter().any(|part| part.dimension() > 0));
    let mut pieces = Pieces::default();
    if operation.keeps(has_edges) || operation.keeps([has_edges[0], false]) {
        pieces = Overlay::new(operation, operands, grid)?.pieces();
    }
    pieces
        .points
        .extend(points::select(operation, operands, grid)?);
    Ok(pieces)
}

/// The lines and polygons of two operands, laid over each other.
pub(super) struct Overlay {
    operation: Operation,
    pub arrangement: Arrangement,
    windings: Vec<[i32; 2]>,
}

impl Overlay {
    pub fn new(operation: Operation, operands: Operands, grid: Option<Grid>) -> Result<Self> {
        let window = match (operation, grid) {
            (Operation::Intersection, None) => {
                Some(bounds_of(operands[0]).intersection(&bounds_of(operands[1])))
            }
            (Operation::Difference, None) => Some(bounds_of(operands[0])),
            _ => None,
        };
        let mut repairs = HashMap::new();
        let mut noded = node(operands, &repairs, window, grid)?;
        for &number in &noded.self_touching {
            let part = operands[number % 2][number / 2];
            if let Part::Polygon(rings) = part
                && !is_valid_polygon(rings)
            {
                repairs.insert(number, fill(rings, |winding| winding % 2 != 0)?);
            }
        }
        if !repairs.is_empty() {
            noded = node(operands, &repairs, window, grid)?;
        }
        Ok(Self::of(operation, noded, grid))
    }

    pub fn of(operation: Operation, noded: Noded, grid: Option<Grid>) -> Self {
        let arrangement = Arrangement::new(noded, grid);
        Self {
            operation,
            windings: arrangement.windings(),
            arrangement,
        }
    }

    /// Whether each operand covers a face.
    pub fn covers(&self, face: usize) -> [bool; 2] {
        self.windings[face].map(|winding| winding != 0)
    }

    pub fn polygons(&self) -> Vec<Polygon> {
        self.arrangement.area(|face| self.keeps_face(face))
    }

    /// Whether each operand holds an edge, as a line or in or around an area.
    pub fn holds(&self, edge: usize) -> [bool; 2] {
        let [left, right] = self.arrangement.sides(edge).map(|face| self.covers(face));
        let is_line = self.arrangement.label(edge).is_line;
        [0, 1].map(|operand| is_line[operand] || left[operand] || right[operand])
    }

    fn keeps_face(&self, face: usize) -> bool {
        self.operation.keeps(self.covers(face))
    }

    pub fn pieces(&self) -> Pieces {
        let arrangement = &self.arrangement;
        let keeps_edge = |edge: usize| self.operation.keeps(self.holds(edge));
        let is_bare = |edge: usize| {
            !arrangement
                .sides(edge)
                .iter()
                .any(|&face| self.keeps_face(face))
        };
        let lines = arrangement
            .edges()
            .filter(|&edge| keeps_edge(edge) && is_bare(edge));
        let mut points = Vec::new();
        if self.operation == Operation::Intersection {
            for (position, mut edges) in arrangement.nodes() {
                let is_on = |operand: usize| edges.clone().any(|edge| self.holds(edge)[operand]);
                if is_on(0) && is_on(1) && !edges.any(keeps_edge) {
                    points.push(position);
                }
            }
        }
        Pieces {
            polygons: self.polygons(),
            lines: lines.map(|edge| arrangement.line(edge)).collect(),
            points,
        }
    }
}

/// Part `i` of an operand has the number `2i + operand`, and `repairs` take its place.
fn node(
    operands: Operands,
    repairs: &HashMap<usize, Vec<Polygon>>,
    window: Option<Rect>,
    grid: Option<Grid>,
) -> Result<Noded> {
    let mut strands = Strands::default();
    (strands.window, strands.keeps_collapses) = (window, grid.is_some());
    for (operand, parts) in operands.into_iter().enumerate() {
        for (index, part) in parts.iter().enumerate() {
            let number = 2 * index + operand;
            match (part, repairs.get(&number)) {
                (Part::Point(_), _) => {}
                (Part::Line(line), _) => strands.add_line(operand, line),
                (Part::Polygon(rings), None) => strands.add_polygon(operand, number, rings),
                (Part::Polygon(_), Some(polygons)) => polygons
                    .iter()
                    .for_each(|rings| strands.add_polygon(operand, number, rings)),
            }
        }
    }
    match grid {
        Some(grid) => strands.snap(grid)?.node(),
        None => strands.node(),
    }
}

/// The places that `rings` wind around a chosen number of times.
pub(super) fn fill(rings: &[Ring], is_chosen: impl Fn(i32) -> bool) -> Result<Vec<Polygon>> {
    let mut strands = Strands::default();
    strands.add_polygon(0, 0, rings);
    let arrangement = Arrangement::new(strands.node()?, None);
    let windings = arrangement.windings();
    Ok(arrangement.area(|face| is_chosen(windings[face][0])))
}

/// The arrangement of every line and ring in `parts`, all taken as lines.
pub(super) fn linework(parts: &[Part]) -> Result<Arrangement> {
    let mut strands = Strands::default();
    for part in parts {
        match part {
            Part::Point(_) => {}
            Part::Line(line) => strands.add_line(0, line),
            Part::Polygon(rings) => rings.iter().for_each(|ring| strands.add_line(0, ring)),
        }
    }
    Ok(Arrangement::new(strands.node()?, None))
}
