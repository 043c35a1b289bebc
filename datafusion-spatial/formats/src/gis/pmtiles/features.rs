//! The features of a pyramid, on a Web Mercator map from 0 to 1 whose y runs down.

use std::borrow::Cow;
use std::f64::consts::{PI, TAU};
use std::sync::Arc;

use datafusion::arrow::array::RecordBatch;
use datafusion::execution::TaskContext;
use datafusion::execution::memory_pool::{MemoryConsumer, MemoryReservation};
use datafusion_spatial_geometry::algorithm::edit::extract;
use datafusion_spatial_geometry::io::wkb;
use datafusion_spatial_geometry::tiles::{Key, Value, write_attribute};
use datafusion_spatial_geometry::{Geometry, Rect, Shape, Wkb, geography};
use datafusion_spatial_types as types;

use super::zooms::Detail;
use crate::cause::{Outcome, fail};
use crate::gis::rows::Cell;
use crate::gis::writing::{Kind, Layout};
use crate::read::file::reserve;
use crate::write::lon_lat::{ToLonLat, onto_web_map};
use crate::write::spool::Spool;

/// How far the drawn edges of a GEOGRAPHY may be from its arcs.
const ARC_METRES: f64 = 10.0;

const STEPS: f64 = u32::MAX as f64;

pub struct Entry {
    /// Of its record: the attributes, and then the shape as WKB.
    offset: u64,
    pub attribute_bytes: u32,
    pub shape_bytes: u32,
    /// In steps across the world, rounded outwards.
    bounds: [u32; 4],
}

impl Entry {
    pub fn bounds(&self) -> Rect {
        let [left, top, right, bottom] = self.bounds.map(|own| f64::from(own) / STEPS);
        Rect::new(left, top, right, bottom)
    }
}

pub struct Features {
    pub layout: Arc<Layout>,
    pub entries: Vec<Entry>,
    pub detail: Detail,
    pub placeless: u64,
    records: Spool,
    to_lon_lat: ToLonLat,
    memory: MemoryReservation,
}

impl Features {
    pub fn new(layout: Arc<Layout>, context: &TaskContext) -> Self {
        Self {
            to_lon_lat: ToLonLat::new(layout.spatial_type.crs.clone(), context),
            layout,
            entries: Vec::new(),
            detail: Detail::default(),
            placeless: 0,
            records: Spool::new(context, "PMTilesSink"),
            memory: MemoryConsumer::new("the features of a PMTiles file")
                .register(context.memory_pool()),
        }
    }

    pub fn add(&mut self, batch: &RecordBatch) -> Outcome {
        let (features, mut record) = (self.layout.features(batch)?, Vec::new());
        for (row, value) in features.shapes.iter().enumerate() {
            let shape = value.map(|own| self.on_map(Wkb::new(own))).transpose();
            let shape = shape.map_err(|cause| self.layout.in_geometry(cause))?;
            let Some(shape) = shape.filter(|own| !own.is_empty()) else {
                self.placeless += 1;
                continue;
            };
            record.clear();
            for (key, (column, attribute)) in features
                .columns
                .iter()
                .zip(&self.layout.attributes)
                .enumerate()
            {
                let value = match column.cell(row) {
                    Cell::Boolean(own) => Value::Boolean(own),
                    Cell::Integer(own) => Value::Integer(own),
                    Cell::Float(own) if attribute.kind == Kind::Float => Value::Float(own as f32),
                    Cell::Float(own) => Value::Double(own),
                    Cell::Text(own) => Value::Text(own),
                    Cell::Null | Cell::Bytes(_) => continue,
                };
                write_attribute(Key::Known(key), Some(value), &mut record);
            }
            match shape {
                // A feature of a tile has one dimension.
                Shape::Collection(_) => (1..=3)
                    .try_for_each(|own| self.keep(extract(shape.clone(), own)?, &mut record))?,
                _ => self.keep(shape, &mut record)?,
            }
        }
        if self.entries.len() > u32::MAX as usize {
            fail!("a pyramid has at most {} features", u32::MAX);
        }
        Ok(reserve(
            &self.memory,
            self.entries.len() * size_of::<Entry>(),
        )?)
    }

    fn on_map(&mut self, value: Wkb) -> Outcome<Shape> {
        let mut geometry = self.to_lon_lat.read(value)?;
        if self.layout.spatial_type.kind == types::Kind::Geography {
            geometry = geography::tessellate_arcs(geometry, ARC_METRES)?;
        }
        onto_web_map(&mut geometry.shape)?;
        Ok(geometry.shape)
    }

    /// `record` has the attributes.
    fn keep(&mut self, shape: Shape, record: &mut Vec<u8>) -> Outcome {
        if shape.is_empty() {
            return Ok(());
        }
        self.detail.note(&shape);
        let (Rect { min, max }, attribute_bytes) = (shape.bounds(), record.len());
        wkb::write(&Geometry::flat(shape), record);
        let [left, top, right, bottom] =
            [min.x, min.y, max.x, max.y].map(|own| (own * STEPS) as u32);
        self.entries.push(Entry {
            offset: self.records.push(record)?,
            attribute_bytes: attribute_bytes.try_into()?,
            shape_bytes: (record.len() - attribute_bytes).try_into()?,
            bounds: [left, top, right.saturating_add(1), bottom.saturating_add(1)],
        });
        record.truncate(attribute_bytes);
        Ok(())
    }

    pub fn attributes(&self, entry: &Entry) -> Outcome<Cow<'_, [u8]>> {
        Ok(self
            .records
            .read(entry.offset, entry.attribute_bytes as usize)?)
    }

    pub fn shape(&self, entry: &Entry) -> Outcome<Shape> {
        let bytes = (self.records).read(
            entry.offset + u64::from(entry.attribute_bytes),
            entry.shape_bytes as usize,
        )?;
        Ok(Wkb::new(&bytes).to_geometry()?.shape)
    }

    pub fn lon_lat_bounds(&self) -> Rect {
        let all = self
            .entries
            .iter()
            .map(Entry::bounds)
            .reduce(|a, b| a.union(&b));
        let Rect { min, max } = all.unwrap_or(Rect::new(0.0, 0.0, 1.0, 1.0));
        let latitude = |y: f64| (PI - y * TAU).sinh().atan().to_degrees();
        Rect::new(
            min.x * 360.0 - 180.0,
            latitude(max.y),
            max.x * 360.0 - 180.0,
            latitude(min.y),
        )
    }
}
