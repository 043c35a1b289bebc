//! A shape cut along the borders of the cells.

use super::{Cell, Edges, cover, fill, outline};
use crate::algorithm::overlay;
use crate::geography::{self, PreparedGeography};
use crate::{Geometry, Predicate, Prepared, Result, Wkb};

/// The part of a shape that lies in one cell.
#[derive(Debug)]
pub struct Chip {
    pub cell: Cell,
    /// The shape covers the whole cell.
    pub is_core: bool,
    pub part: Geometry,
}

/// The chips that together make up a shape, in order of cell.
pub fn chips(wkb: Wkb, edges: Edges, resolution: i64) -> Result<Vec<Chip>> {
    let cells = cover(wkb, edges, resolution)?.into_iter();
    let whole = wkb.to_geometry()?;
    let mut chips: Vec<Chip> = match edges {
        Edges::Planar => {
            let prepared = Prepared::from_wkb(wkb)?;
            let chips = cells.map(|cell| planar_chip(&whole, &prepared, cell));
            chips.collect::<Result<_>>()?
        }
        Edges::Spherical => {
            let prepared = PreparedGeography::from_wkb(wkb)?;
            let chips = cells.map(|cell| spherical_chip(&whole, &prepared, cell));
            chips.collect::<Result<_>>()?
        }
    };
    chips.retain(|chip| !chip.part.shape.is_empty());
    Ok(chips)
}

/// The cells that a shape with straight edges covers wholly, in order.
pub fn cores(wkb: Wkb, resolution: i64) -> Result<Vec<Cell>> {
    let (prepared, mut cores) = (Prepared::from_wkb(wkb)?, Vec::new());
    for cell in fill(wkb, Edges::Planar, resolution)? {
        let drawn = Prepared::from_shape(&outline::on_map(cell.0)?.shape)?;
        cores.extend(
            Predicate::Covers
                .evaluate(&prepared, &drawn)
                .then_some(cell),
        );
    }
    Ok(cores)
}

fn planar_chip(whole: &Geometry, prepared: &Prepared, cell: Cell) -> Result<Chip> {
    let drawn = outline::on_map(cell.0)?;
    let is_core = Predicate::Covers.evaluate(prepared, &Prepared::from_shape(&drawn.shape)?);
    let part = if is_core {
        drawn
    } else {
        overlay::intersection(whole, &drawn)?
    };
    Ok(Chip {
        cell,
        is_core,
        part,
    })
}

fn spherical_chip(whole: &Geometry, prepared: &PreparedGeography, cell: Cell) -> Result<Chip> {
    let border = Geometry::flat(cell.boundary());
    let is_core = geography::covers(prepared, &PreparedGeography::from_shape(&border.shape)?);
    let part = if is_core {
        border
    } else {
        geography::intersection(whole.clone(), border)?
    };
    Ok(Chip {
        cell,
        is_core,
        part,
    })
}
