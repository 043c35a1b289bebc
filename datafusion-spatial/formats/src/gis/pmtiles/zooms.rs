//! How deep a pyramid must be to show what the data has.

use datafusion_spatial_geometry::algorithm::measure::signed_ring_area;
use datafusion_spatial_geometry::cells::hilbert::key_within;
use datafusion_spatial_geometry::{Rect, Role, Shape};

use super::features::Features;
use super::tile::{EXTENT, MAX_PLAIN_BYTES, estimated_bytes};
use crate::cause::{Outcome, fail};

/// At the deepest zoom, a typical edge is at least so many steps of the grid long.
const STEPS_IN_EDGE: f64 = 32.0;

/// Points are then placed to within 5 m.
const ZOOM_OF_POINTS: u8 = 10;

/// For the sake of detail. Crowds may take it further.
const MAX_USUAL_ZOOM: u8 = 14;

/// A Hilbert key has the tile of this zoom.
const ZOOM_OF_KEYS: u8 = 16;

const MAX_USUAL_TILES: f64 = 250_000.0;
const MAX_TILES: f64 = 50_000_000.0;

/// Sums over all shapes.
#[derive(Default)]
pub struct Detail {
    has_points: bool,
    edges: u64,
    /// Of the lengths of the edges.
    logarithms: f64,
    length: f64,
    area: f64,
}

impl Detail {
    pub fn note(&mut self, shape: &Shape) {
        shape.for_each_path(&mut |role, path| {
            let length: f64 = (path.array_windows())
                .map(|[a, b]| (a.x - b.x).abs() + (a.y - b.y).abs())
                .sum();
            self.has_points |= length == 0.0;
            if length > 0.0 {
                let edges = path.len() - 1;
                self.edges += edges as u64;
                self.logarithms += edges as f64 * (length / edges as f64).log2();
                self.length += length;
            }
            if role == Role::Shell {
                self.area += signed_ring_area(path.iter().map(|own| own.xy())).abs();
            }
        });
    }
}

/// About how many tiles of a zoom lines and polygons reach, counted again where they overlap.
fn pieces(detail: &Detail, zoom: u8) -> f64 {
    let across = f64::from(zoom).exp2();
    detail.area * across * across + detail.length * across
}

fn tiles(features: &Features, zoom: u8) -> f64 {
    let (all, across) = (
        features
            .entries
            .iter()
            .fold(Rect::EMPTY, |all, own| all.union(&own.bounds())),
        f64::from(zoom).exp2(),
    );
    pieces(&features.detail, zoom).min((all.width() * across + 1.0) * (all.height() * across + 1.0))
}

pub fn check(features: &Features, zoom: u8) -> Outcome {
    match tiles(features, zoom) {
        count if count > MAX_TILES => fail!(
            "zoom {zoom} would have about {count:.0} tiles, and the limit is {MAX_TILES}; lower max_zoom"
        ),
        _ => Ok(()),
    }
}

pub fn deepest(features: &Features) -> u8 {
    let detail = &features.detail;
    let edge = (detail.logarithms / detail.edges as f64).exp2();
    let of_edges = (STEPS_IN_EDGE / (edge * f64::from(EXTENT))).log2().ceil() as u8;
    let mut zoom =
        of_edges
            .min(MAX_USUAL_ZOOM)
            .max(if detail.has_points { ZOOM_OF_POINTS } else { 0 });
    while zoom > 0 && tiles(features, zoom) > MAX_USUAL_TILES {
        zoom -= 1;
    }

    // Nothing is left out of the deepest tiles, so crowds must be spread over enough of them.
    let world = Rect::new(0.0, 0.0, 1.0, 1.0);
    let keyed = features.entries.iter().map(|own| {
        (
            key_within(own.bounds().center(), world) as u32,
            estimated_bytes(own) as u32,
        )
    });
    let mut keyed = Vec::from_iter(keyed);
    keyed.sort_unstable();
    let is_crowded = |zoom: u8| {
        let tile = |key: u32| u64::from(key) >> (2 * (ZOOM_OF_KEYS - zoom));
        let mut tiles = keyed.chunk_by(|a, b| tile(a.0) == tile(b.0));
        tiles.any(|own| own.iter().map(|own| own.1 as usize).sum::<usize>() > MAX_PLAIN_BYTES)
    };
    while zoom < ZOOM_OF_KEYS
        && is_crowded(zoom)
        && tiles(features, zoom + 1) <= MAX_USUAL_TILES * 16.0
    {
        zoom += 1;
    }
    zoom
}
