//! Going down from each tile to its four quarters, on all cores.

use std::ops::RangeInclusive;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::thread::{self, Scope};

use datafusion::execution::memory_pool::{MemoryConsumer, MemoryReservation};
use datafusion_spatial_common::spill::memory_limit;
use datafusion_spatial_geometry::algorithm::measure::signed_ring_area;
use datafusion_spatial_geometry::tiles::clip;
use datafusion_spatial_geometry::{Coord, Rect, Role, Shape};
use pmtiles::{TileCoord, TileId};

use super::features::Features;
use super::tile::{Item, Tile};
use crate::cause::{Cause, Outcome};
use crate::read::file::reserve;
use crate::write::built::Outlet;
use crate::write::spool::Spool;

/// A shape of more bytes is cut as it goes down, and not read whole for each tile.
const SMALL_SHAPE_BYTES: u32 = 512;

/// For its place here, and for what the archive's writer keeps of it.
const BYTES_PER_TILE: usize = 112;

/// What a thread needs to make a tile is well below this.
const MEMORY_PER_THREAD: usize = 16 << 20;

pub struct Tiles {
    pub bytes: Spool,
    /// The id, offset and length of each, in the order of their ids.
    pub places: Vec<(u64, u64, usize)>,
    memory: MemoryReservation,
}

pub struct Pyramid<'a> {
    features: &'a Features,
    layer: &'a str,
    zooms: RangeInclusive<u8>,
    out: &'a Outlet,
    memory: MemoryReservation,
    idle_threads: AtomicUsize,
    tiles: Mutex<Tiles>,
    failure: OnceLock<Cause>,
}

impl<'a> Pyramid<'a> {
    pub fn build(
        features: &'a Features,
        layer: &'a str,
        zooms: RangeInclusive<u8>,
        out: &'a Outlet,
    ) -> Outcome<Tiles> {
        let memory =
            MemoryConsumer::new("the tiles of a PMTiles file").register(out.context.memory_pool());
        let affordable =
            memory_limit(&out.context).map_or(usize::MAX, |own| own / MEMORY_PER_THREAD / 2);
        let threads = out
            .context
            .session_config()
            .target_partitions()
            .min(affordable);
        let pyramid = Self {
            features,
            layer,
            zooms,
            out,
            idle_threads: AtomicUsize::new(threads.saturating_sub(1)),
            tiles: Mutex::new(Tiles {
                bytes: Spool::new(&out.context, "PMTilesSink"),
                places: Vec::new(),
                memory: memory.new_empty(),
            }),
            memory,
            failure: OnceLock::new(),
        };
        let all = (0..features.entries.len() as u32).map(|feature| Item {
            feature,
            piece: None,
        });
        let top = pyramid.tile(TileCoord::new(0, 0, 0)?, all.collect(), 0)?;
        thread::scope(|scope| pyramid.work(top, scope));
        if let Some(cause) = pyramid.failure.into_inner() {
            return Err(cause);
        }
        let mut tiles = pyramid
            .tiles
            .into_inner()
            .unwrap_or_else(PoisonError::into_inner);
        tiles.places.sort_unstable();
        Ok(tiles)
    }

    fn tile(&self, place: TileCoord, items: Vec<Item>, piece_bytes: usize) -> Outcome<Tile> {
        let memory = self.memory.new_empty();
        memory.try_grow(items.len() * size_of::<Item>() + piece_bytes)?;
        Ok(Tile {
            place,
            items,
            _memory: memory,
        })
    }

    fn work<'s>(&'s self, tile: Tile, scope: &'s Scope<'s, '_>) {
        if let Err(cause) = self.descend(tile, scope) {
            self.failure.get_or_init(|| cause);
        }
        self.idle_threads.fetch_add(1, Ordering::Relaxed);
    }

    fn descend<'s>(&'s self, mut tile: Tile, scope: &'s Scope<'s, '_>) -> Outcome {
        // A loop, so that a tile's items are freed before its last quarter is begun.
        while !tile.items.is_empty() && self.failure.get().is_none() {
            self.out.check_is_wanted()?;
            let (place, depth) = (tile.place, self.zooms.end() - tile.place.z());
            let mut quarters = Vec::new();
            for quarter in (0..4).filter(|_| depth > 0) {
                let own = TileCoord::new(
                    place.z() + 1,
                    2 * place.x() + quarter % 2,
                    2 * place.y() + quarter / 2,
                )?;
                let quarter = self.quarter(&tile, own)?;
                let is_worth_a_thread =
                    !quarter.items.is_empty() && quarter.items.len() << (2 * depth.min(8)) >= 1024;
                let take_thread = || {
                    (self.idle_threads).fetch_update(Ordering::Relaxed, Ordering::Relaxed, |own| {
                        own.checked_sub(1)
                    })
                };
                if is_worth_a_thread && take_thread().is_ok() {
                    thread::Builder::new()
                        .spawn_scoped(scope, move || self.work(quarter, scope))?;
                } else if !quarter.items.is_empty() {
                    quarters.push(quarter);
                }
            }
            if self.zooms.contains(&place.z()) {
                self.keep(place, &tile.encode(self.features, self.layer, depth > 0)?)?;
            }
            let Some(last) = quarters.pop() else { break };
            tile = last;
            quarters
                .into_iter()
                .try_for_each(|own| self.descend(own, scope))?;
        }
        Ok(())
    }

    fn quarter(&self, tile: &Tile, place: TileCoord) -> Outcome<Tile> {
        let (window, mut items, mut piece_bytes) = (Tile::window(place), Vec::new(), 0);
        for item in &tile.items {
            let entry = &self.features.entries[item.feature as usize];
            let bounds = entry.bounds();
            if !window.intersects(&bounds) {
                continue;
            }
            let is_small = entry.shape_bytes <= SMALL_SHAPE_BYTES
                && bounds.width().max(bounds.height()) < window.width() / 2.0;
            if is_small || window.covers(&bounds) {
                items.push(item.clone());
                continue;
            }
            let piece = match &item.piece {
                Some(piece) => clip(piece, window),
                None => clip(&self.features.shape(entry)?, window),
            };
            if !(piece.is_empty() || is_only_border(&piece, window)) {
                piece_bytes += (piece.vertex_count() + 4) * size_of::<Coord>();
                items.push(Item {
                    feature: item.feature,
                    piece: Some(Arc::new(piece)),
                });
            }
        }
        self.tile(place, items, piece_bytes)
    }

    fn keep(&self, place: TileCoord, bytes: &[u8]) -> Outcome {
        if bytes.is_empty() {
            return Ok(());
        }
        let mut tiles = self.tiles.lock().unwrap_or_else(PoisonError::into_inner);
        let offset = tiles.bytes.push(bytes)?;
        tiles
            .places
            .push((TileId::from(place).value(), offset, bytes.len()));
        Ok(reserve(
            &tiles.memory,
            tiles.places.len().next_multiple_of(1024) * BYTES_PER_TILE,
        )?)
    }
}

/// Whether it is what the cut leaves of a polygon that runs around the window, or has it in a hole.
fn is_only_border(piece: &Shape, window: Rect) -> bool {
    let Shape::MultiPolygon(_) = piece else {
        return false;
    };
    let is_on_border = |own: &Coord| {
        [window.min.x, window.max.x].contains(&own.x)
            || [window.min.y, window.max.y].contains(&own.y)
    };
    let (mut area, mut all_on_border) = (0.0, true);
    piece.for_each_path(&mut |role, ring| {
        let own = signed_ring_area(ring.iter().map(|own| own.xy())).abs();
        area += if role == Role::Shell { own } else { -own };
        all_on_border = all_on_border && ring.iter().all(is_on_border);
    });
    all_on_border && area.abs() < 1e-9 * window.width() * window.height()
}
