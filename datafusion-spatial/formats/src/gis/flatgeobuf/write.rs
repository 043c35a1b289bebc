//! Writing FlatGeobuf. The crate's own writer takes no NULL or EMPTY, and reads each feature from disk.

use std::sync::Arc;

use datafusion::arrow::array::RecordBatch;
use datafusion::execution::TaskContext;
use datafusion::execution::memory_pool::{MemoryConsumer, MemoryReservation};
use datafusion_spatial_crs::System;
use datafusion_spatial_geometry::cells::hilbert::key_within;
use datafusion_spatial_geometry::{Coord, Dims, Rect, Shape, Wkb};
use flatbuffers::{FlatBufferBuilder, WIPOffset};
use flatgeobuf::packed_r_tree::{NodeItem, PackedRTree};
use flatgeobuf::{
    Column, ColumnArgs, ColumnType, CrsArgs, Feature, FeatureArgs, Geometry, GeometryArgs,
    GeometryType, Header, HeaderArgs, VERSION,
};

use super::properties::ONLY_DATES;
use crate::cause::Outcome;
use crate::gis::rows::Cell;
use crate::gis::writing::{Kind, Layout, Shapes};
use crate::read::file::reserve;
use crate::write::built::{FileBuilder, Outlet};
use crate::write::spool::Spool;

const NODE_SIZE: u16 = 16;

struct Entry {
    bounds: Rect,
    offset: u64,
    len: u32,
}

/// With its place in the order, its leaf, and the copy of that in the tree.
const BYTES_PER_ENTRY: usize =
    size_of::<Entry>() + size_of::<(i64, usize)>() + 2 * size_of::<NodeItem>();

pub struct Builder {
    layout: Arc<Layout>,
    has_index: bool,
    shapes: Shapes,
    features: Spool,
    count: u64,
    /// Only for an index.
    entries: Vec<Entry>,
    memory: MemoryReservation,
}

impl Builder {
    pub fn new(layout: Arc<Layout>, has_index: bool, context: &TaskContext) -> Self {
        Self {
            shapes: Shapes::new(layout.spatial_type.crs.clone()),
            layout,
            has_index,
            features: Spool::new(context, "FlatGeobufSink"),
            count: 0,
            entries: Vec::new(),
            memory: MemoryConsumer::new("the index of a FlatGeobuf file")
                .register(context.memory_pool()),
        }
    }

    fn header(&self, name: &str) -> Outcome<Vec<u8>> {
        let (mut buffer, dims) = (FlatBufferBuilder::new(), self.shapes.only_dims()?);
        let columns = Vec::from_iter(self.layout.attributes.iter().map(|own| {
            let column = ColumnArgs {
                name: Some(buffer.create_string(&own.name)),
                type_: column_type(own.kind),
                metadata: (own.kind == Kind::Date).then(|| buffer.create_string(ONLY_DATES)),
                ..ColumnArgs::default()
            };
            Column::create(&mut buffer, &column)
        }));
        let crs = match self.shapes.crs().system() {
            None => None,
            Some(System::Code(code)) => {
                let name = System::name_of(code);
                let org = name.split(':').next().map(|own| buffer.create_string(own));
                Some(CrsArgs {
                    org,
                    code,
                    ..CrsArgs::default()
                })
            }
            Some(custom) => {
                let wkt = Some(buffer.create_string(&custom.to_wkt()?));
                Some(CrsArgs {
                    wkt,
                    ..CrsArgs::default()
                })
            }
        };
        let Rect { min, max } = self.shapes.bounds;
        let header = HeaderArgs {
            name: Some(buffer.create_string(name)),
            envelope: (!self.shapes.bounds.is_empty())
                .then(|| buffer.create_vector(&[min.x, min.y, max.x, max.y])),
            geometry_type: GeometryType(self.shapes.only_type().map_or(0, |own| own as u8)),
            has_z: dims.z,
            has_m: dims.m,
            columns: Some(buffer.create_vector(&columns)),
            features_count: self.count,
            index_node_size: if self.entries.is_empty() {
                0
            } else {
                NODE_SIZE
            },
            crs: crs.map(|own| flatgeobuf::Crs::create(&mut buffer, &own)),
            ..HeaderArgs::default()
        };
        let header = Header::create(&mut buffer, &header);
        buffer.finish_size_prefixed(header, None);
        Ok([
            &[b'f', b'g', b'b', VERSION, b'f', b'g', b'b', 0],
            buffer.finished_data(),
        ]
        .concat())
    }

    /// Along a Hilbert curve, with NULL and EMPTY last.
    fn order(&self) -> Vec<(i64, usize)> {
        let key = |own: &Entry| match own.bounds.is_empty() {
            true => i64::MAX,
            false => key_within(own.bounds.center(), self.shapes.bounds),
        };
        let mut order = Vec::from_iter(self.entries.iter().map(key).zip(0..));
        order.sort_unstable();
        order
    }
}

impl FileBuilder for Builder {
    fn add(&mut self, batch: &RecordBatch) -> Outcome {
        let features = self.layout.features(batch)?;
        let (mut buffer, mut properties) = (FlatBufferBuilder::new(), Vec::new());
        if self.has_index {
            reserve(
                &self.memory,
                (self.entries.len() + batch.num_rows()) * BYTES_PER_ENTRY,
            )?;
        }
        for (row, value) in features.shapes.iter().enumerate() {
            buffer.reset();
            properties.clear();
            let columns = features.columns.iter().zip(&self.layout.attributes);
            for ((column, attribute), number) in columns.zip(0..=u16::MAX) {
                write_property(number, attribute.kind, column.cell(row), &mut properties);
            }
            let (mut feature, mut bounds) = (FeatureArgs::default(), Rect::EMPTY);
            if let Some(value) = value.map(Wkb::new) {
                bounds =
                    (self.shapes.note(value)).map_err(|cause| self.layout.in_geometry(cause))?;
                let own = value.to_geometry()?;
                feature.geometry = Some(geometry(&mut buffer, own.shape, own.dims));
            }
            feature.properties =
                (!properties.is_empty()).then(|| buffer.create_vector(&properties));
            let feature = Feature::create(&mut buffer, &feature);
            buffer.finish_size_prefixed(feature, None);
            let record = buffer.finished_data();
            let (offset, len) = (self.features.push(record)?, record.len() as u32);
            self.entries.extend(self.has_index.then_some(Entry {
                bounds,
                offset,
                len,
            }));
        }
        self.count += batch.num_rows() as u64;
        (self.shapes.only_dims().map(drop)).map_err(|cause| self.layout.in_geometry(cause))
    }

    fn finish(self: Box<Self>, out: &Outlet) -> Outcome {
        let header = self.header(out.stem())?;
        out.write(&out.path, |mut file| {
            file.write_all(&header)?;
            if self.entries.is_empty() {
                return Ok(self.features.write_all_to(file)?);
            }
            let order = self.order();
            let entries = || order.iter().map(|(_, position)| &self.entries[*position]);
            let mut end = 0;
            let leaves = Vec::from_iter(entries().map(|own| {
                let offset = end;
                end += u64::from(own.len);
                NodeItem {
                    offset,
                    ..node(own.bounds)
                }
            }));
            PackedRTree::build(&leaves, &node(self.shapes.bounds), NODE_SIZE)?
                .stream_write(&mut file)?;
            for entry in entries() {
                file.write_all(&self.features.read(entry.offset, entry.len as usize)?)?;
            }
            Ok(())
        })
    }
}

fn node(Rect { min, max }: Rect) -> NodeItem {
    NodeItem::bounds(min.x, min.y, max.x, max.y)
}

fn column_type(kind: Kind) -> ColumnType {
    match kind {
        Kind::Boolean => ColumnType::Bool,
        Kind::Short => ColumnType::Short,
        Kind::Int => ColumnType::Int,
        Kind::Long => ColumnType::Long,
        Kind::Float => ColumnType::Float,
        Kind::Double => ColumnType::Double,
        Kind::Text => ColumnType::String,
        Kind::Json => ColumnType::Json,
        Kind::Bytes => ColumnType::Binary,
        Kind::Date | Kind::Time { .. } => ColumnType::DateTime,
    }
}

fn write_property(column: u16, kind: Kind, cell: Cell, out: &mut Vec<u8>) {
    if !matches!(cell, Cell::Null) {
        out.extend(column.to_le_bytes());
    }
    let mut counted = |bytes: &[u8]| {
        out.extend((bytes.len() as u32).to_le_bytes());
        out.extend_from_slice(bytes);
    };
    match (cell, kind) {
        (Cell::Null, _) => {}
        (Cell::Text(text), _) => counted(text.as_bytes()),
        (Cell::Bytes(bytes), _) => counted(bytes),
        (Cell::Boolean(value), _) => out.push(value.into()),
        (Cell::Integer(value), Kind::Short) => out.extend((value as i16).to_le_bytes()),
        (Cell::Integer(value), Kind::Int) => out.extend((value as i32).to_le_bytes()),
        (Cell::Integer(value), _) => out.extend(value.to_le_bytes()),
        (Cell::Float(value), Kind::Float) => out.extend((value as f32).to_le_bytes()),
        (Cell::Float(value), _) => out.extend(value.to_le_bytes()),
    }
}

fn geometry<'a>(
    buffer: &mut FlatBufferBuilder<'a>,
    shape: Shape,
    dims: Dims,
) -> WIPOffset<Geometry<'a>> {
    let mut stored = GeometryArgs {
        type_: GeometryType(shape.geometry_type() as u8),
        ..GeometryArgs::default()
    };
    let or_empty =
        |point: Option<Coord>| point.unwrap_or(Coord::from_ordinates(dims, |_| f64::NAN));
    let vertices: &[Coord] = match shape {
        Shape::Point(point) => &[or_empty(point)],
        Shape::MultiPoint(points) => &Vec::from_iter(points.into_iter().map(or_empty)),
        Shape::LineString(ref line) => line,
        Shape::Polygon(ref paths) | Shape::MultiLineString(ref paths) => match &paths[..] {
            [] => &[],
            [only] => only,
            _ => {
                let ends = paths.iter().scan(0, |end, path| {
                    *end += path.len() as u32;
                    Some(*end)
                });
                stored.ends = Some(buffer.create_vector(&Vec::from_iter(ends)));
                &paths.concat()
            }
        },
        Shape::MultiPolygon(_) | Shape::Collection(_) => {
            let members = shape.into_members().into_iter();
            let parts = Vec::from_iter(members.map(|own| geometry(buffer, own, dims)));
            stored.parts = Some(buffer.create_vector(&parts));
            return Geometry::create(buffer, &stored);
        }
    };
    let xy = |index: usize| [vertices[index / 2].x, vertices[index / 2].y][index % 2];
    stored.xy = Some(buffer.create_vector_from_iter((0..2 * vertices.len()).map(xy)));
    stored.z = (dims.z).then(|| buffer.create_vector_from_iter(vertices.iter().map(|own| own.z)));
    stored.m = (dims.m).then(|| buffer.create_vector_from_iter(vertices.iter().map(|own| own.m)));
    Geometry::create(buffer, &stored)
}
