//! The bytes of one tile, which keeps to a size by leaving features out.

use std::cmp::Reverse;
use std::io::Write;
use std::sync::Arc;

use datafusion::execution::memory_pool::MemoryReservation;
use datafusion_spatial_geometry::tiles::{Layer, on_grid, write_commands};
use datafusion_spatial_geometry::{Coord, Rect, Shape};
use flate2::Compression;
use flate2::write::GzEncoder;
use pmtiles::TileCoord;

use super::features::{Entry, Features};
use crate::cause::Outcome;

pub const EXTENT: u32 = 4096;

/// In steps of the grid: room for a symbol or a line's width beyond the tile.
const BUFFER: f64 = 80.0;

const MAX_BYTES: usize = 500_000;
pub const MAX_PLAIN_BYTES: usize = 1_000_000;

/// Higher ones take twice as long, and save a twentieth.
const GZIP_LEVEL: u32 = 2;

/// Thinning keeps a feature in each of so many squares across, so that lonely ones stay.
const SQUARES: usize = 64;

#[derive(Clone)]
pub struct Item {
    pub feature: u32,
    /// What is left of its shape, if that has been cut.
    pub piece: Option<Arc<Shape>>,
}

pub struct Tile {
    pub place: TileCoord,
    /// In the order of the rows.
    pub items: Vec<Item>,
    pub _memory: MemoryReservation,
}

/// With its shape at its smallest.
pub fn estimated_bytes(entry: &Entry) -> usize {
    12 + entry.attribute_bytes as usize + (entry.shape_bytes as usize / 8).min(12)
}

impl Tile {
    /// The tile and its buffer, on the map of the world.
    pub fn window(place: TileCoord) -> Rect {
        let (size, margin) = (
            f64::from(place.z()).exp2().recip(),
            BUFFER / f64::from(EXTENT),
        );
        let (x, y) = (f64::from(place.x()), f64::from(place.y()));
        Rect::new(
            (x - margin) * size,
            (y - margin) * size,
            (x + 1.0 + margin) * size,
            (y + 1.0 + margin) * size,
        )
    }

    /// It is compressed, or empty if nothing shows in the tile.
    pub fn encode(&self, features: &Features, layer: &str, may_thin: bool) -> Outcome<Vec<u8>> {
        let entries = self
            .items
            .iter()
            .map(|own| &features.entries[own.feature as usize]);
        let estimate: usize = entries.map(estimated_bytes).sum();
        // Values that repeat are stored once, so the estimate may be far too high.
        let mut share = (2.0 * MAX_PLAIN_BYTES as f64 / estimate as f64).min(1.0);
        loop {
            let count = if may_thin {
                (self.items.len() as f64 * share) as usize
            } else {
                self.items.len()
            };
            let plain = self.plain(
                &self.thinned(features, count.max(1)),
                features,
                layer,
                may_thin,
            )?;
            let mut excess = plain.len() as f64 / MAX_PLAIN_BYTES as f64;
            let is_final = !may_thin || count <= 1;
            if plain.is_empty() {
                return Ok(plain);
            }
            if excess <= 1.0 || is_final {
                let mut packed = GzEncoder::new(Vec::new(), Compression::new(GZIP_LEVEL));
                packed.write_all(&plain)?;
                let packed = packed.finish()?;
                excess = packed.len() as f64 / MAX_BYTES as f64;
                if excess <= 1.0 || is_final {
                    return Ok(packed);
                }
            }
            share *= 0.85 / excess;
        }
    }

    /// Large shapes stay first, then one in each square, and then an even sample, which is the same
    /// in every tile and so only grows with the zoom.
    fn thinned(&self, features: &Features, count: usize) -> Vec<&Item> {
        if count >= self.items.len() {
            return self.items.iter().collect();
        }
        const LEADS: u64 = 1 << 40;
        let window = Self::window(self.place);
        let scale = SQUARES as f64 / window.width();
        let (mut ranks, mut leaders) = (
            Vec::with_capacity(self.items.len()),
            vec![(0, None); SQUARES * SQUARES],
        );
        for (position, item) in self.items.iter().enumerate() {
            let bounds = features.entries[item.feature as usize].bounds();
            // In sixteenths of a square, which is a quarter of a pixel.
            let size = ((bounds.width().max(bounds.height()) * scale * 16.0) as u32 | 1).ilog2();
            let chance = u64::from(item.feature).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32;
            let rank = u64::from(size) << 32 | chance | if size >= 4 { LEADS << 1 } else { 0 };
            let offset = (bounds.center() - window.min) * scale;
            let [column, row] = [offset.x, offset.y].map(|own| (own as usize).min(SQUARES - 1));
            let leader = &mut leaders[row * SQUARES + column];
            *leader = (*leader).max((rank, Some(position)));
            ranks.push((Reverse(rank), position as u32));
        }
        leaders
            .iter()
            .filter_map(|own| own.1)
            .for_each(|own| ranks[own].0.0 |= LEADS);
        ranks.select_nth_unstable(count);
        ranks.truncate(count);
        ranks.sort_unstable_by_key(|own| own.1);
        ranks
            .iter()
            .map(|own| &self.items[own.1 as usize])
            .collect()
    }

    fn plain(
        &self,
        items: &[&Item],
        features: &Features,
        name: &str,
        is_coarse: bool,
    ) -> Outcome<Vec<u8>> {
        let entries = items
            .iter()
            .map(|own| &features.entries[own.feature as usize]);
        let attributes = entries
            .clone()
            .map(|own| features.attributes(own))
            .collect::<Outcome<Vec<_>>>()?;
        let mut layer = Layer::new(
            features
                .layout
                .attributes
                .iter()
                .map(|own| own.name.as_str()),
        );
        let mut commands = Vec::new();
        for ((item, entry), attributes) in items.iter().zip(entries).zip(&attributes) {
            let shape = match &item.piece {
                Some(piece) => Shape::clone(piece),
                None => features.shape(entry)?,
            };
            if let Some(shape) = self.fit(shape, if is_coarse { 2.0 } else { 0.0 })? {
                commands.clear();
                write_commands(&shape, &mut commands)?;
                layer.add(None, attributes, &commands)?;
            }
        }
        Ok(layer.into_tile(name, EXTENT))
    }

    /// A shape that would vanish between the lines of the grid takes one step of it.
    fn fit(&self, mut shape: Shape, tolerance: f64) -> Outcome<Option<Shape>> {
        let (size, across) = (f64::from(EXTENT), f64::from(self.place.z()).exp2());
        let (left, top, mut anchor) = (f64::from(self.place.x()), f64::from(self.place.y()), None);
        shape.for_each_coord_mut(&mut |own| {
            *own = Coord::new(
                (own.x * across - left) * size,
                (own.y * across - top) * size,
            );
            anchor = anchor.or(Rect::new(0.0, 0.0, size, size)
                .covers_point(own.xy())
                .then_some(*own));
        });
        let is_area = matches!(shape, Shape::Polygon(_) | Shape::MultiPolygon(_));
        let window = Rect::new(-BUFFER, -BUFFER, size + BUFFER, size + BUFFER);
        let speck = |Coord { x, y, .. }| {
            let (x, y) = (x.floor().min(size - 1.0), y.floor().min(size - 1.0));
            let corners = [
                (x, y),
                (x + 1.0, y),
                (x + 1.0, y + 1.0),
                (x, y + 1.0),
                (x, y),
            ]
            .map(|(x, y)| Coord::new(x, y));
            match is_area {
                true => Shape::Polygon(vec![corners.to_vec()]),
                false => Shape::LineString(corners[..2].to_vec()),
            }
        };
        Ok(on_grid(shape, Some(window), tolerance)?.or_else(|| anchor.map(speck)))
    }
}
