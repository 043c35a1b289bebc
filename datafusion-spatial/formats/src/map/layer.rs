//! The rows of a map, gathered within its limits.

use std::collections::HashSet;
use std::fmt::Write;

use arrow_schema::{DataType, SchemaRef};
use datafusion::arrow::array::{Array, AsArray, RecordBatch};
use datafusion::arrow::compute::cast;
use datafusion::arrow::datatypes::Float64Type;
use datafusion::arrow::util::display::{ArrayFormatter, FormatOptions};
use datafusion::common::{Result, exec_datafusion_err, exec_err, plan_err};
use datafusion::execution::TaskContext;
use datafusion::execution::memory_pool::{MemoryConsumer, MemoryReservation};
use datafusion_spatial_geometry::cells::web_tiles::WEB_MERCATOR;
use datafusion_spatial_geometry::{Coord, Rect, Shape, Wkb, geography};
use datafusion_spatial_types::{Crs, Kind, SpatialType, nested, to_wkb_array};

use super::bins::Bins;
use super::labels::MAX_LABEL_CHARS;
use super::options::Map;
use crate::cause::Outcome;
use crate::read::file::reserve;
use crate::write::lon_lat::{ToLonLat, onto_web_map};
use datafusion_spatial_common::columns::column_named;

/// More points than this are binned.
const MAX_POINTS: usize = 20_000;
const MAX_SHAPES: usize = 100_000;
const MAX_VERTICES: usize = 20_000_000;
const MAX_LAYERS: usize = 30;
const MAX_VALUE_CHARS: usize = 200;
const MAX_TEXT_BYTES: usize = 50 << 20;

/// How far the drawn edges of a GEOGRAPHY may be from its arcs.
const ARC_METRES: f64 = 100.0;

/// What each column is to a map.
#[derive(Debug, Clone)]
pub struct Roles {
    schema: SchemaRef,
    spatial_type: SpatialType,
    geometry: usize,
    color: Option<usize>,
    label: Option<usize>,
    layer: Option<usize>,
    /// Those that are shown on hover.
    shown: Vec<usize>,
}

impl Roles {
    pub fn new(map: &Map, schema: &SchemaRef) -> Result<Self> {
        let named = |name: &Option<String>| {
            let column = name.as_ref().map(|name| column_named(schema, name));
            column.transpose()
        };
        let first = (schema.fields().iter()).position(|own| SpatialType::is_spatial(own));
        let Some(geometry) = named(&map.geometry)?.or(first) else {
            return plan_err!("a map needs a GEOMETRY or GEOGRAPHY column");
        };
        let field = schema.field(geometry);
        let Some(spatial_type) = SpatialType::of(field)? else {
            return plan_err!("column '{}' is not GEOMETRY or GEOGRAPHY", field.name());
        };
        let is_plain = |&own: &usize| !nested::holds_spatial(schema.field(own));
        let (label, layer) = (named(&map.label)?, named(&map.layer)?);
        let color = named(&map.color)?.or(layer);
        if ![color, label, layer].iter().flatten().all(is_plain) {
            return plan_err!(
                "a map cannot take its colours, labels or layers from a spatial column"
            );
        }
        Ok(Self {
            schema: SchemaRef::clone(schema),
            spatial_type,
            geometry,
            color,
            label,
            layer,
            shown: (0..schema.fields().len()).filter(is_plain).collect(),
        })
    }

    pub fn color_name(&self) -> Option<&str> {
        Some(self.schema.field(self.color?).name())
    }

    pub fn colors_by_number(&self) -> bool {
        (self.color).is_some_and(|own| self.schema.field(own).data_type().is_numeric())
    }
}

/// A row's value in the column that gives the colours.
#[derive(Clone)]
pub enum Value {
    Missing,
    Number(f64),
    Category(String),
}

pub struct Feature {
    pub shape: Shape,
    pub bounds: Rect,
    pub value: Value,
    pub label: Option<String>,
    pub layer: Option<String>,
    /// A line for each column.
    pub text: String,
}

pub struct Layer {
    pub roles: Roles,
    pub rows: u64,
    /// Those that are NULL, EMPTY or not finite.
    pub undrawn: u64,
    pub shapes: Vec<Feature>,
    /// Empty once there are bins.
    pub points: Vec<Feature>,
    pub bins: Option<Bins>,
    /// That of the values so far, if each has its own.
    own_crs: Option<Crs>,
    /// For a map over a basemap, which is in Web Mercator.
    to_lon_lat: Option<ToLonLat>,
    layers: HashSet<String>,
    vertices: usize,
    text_bytes: usize,
    memory: MemoryReservation,
}

impl Layer {
    pub fn new(roles: Roles, has_basemap: bool, context: &TaskContext) -> Self {
        Self {
            to_lon_lat: has_basemap.then(|| ToLonLat::new(roles.spatial_type.crs.clone(), context)),
            layers: HashSet::new(),
            roles,
            rows: 0,
            undrawn: 0,
            shapes: Vec::new(),
            points: Vec::new(),
            bins: None,
            own_crs: None,
            vertices: 0,
            text_bytes: 0,
            memory: MemoryConsumer::new("MapSink").register(context.memory_pool()),
        }
    }

    pub fn crs(&self) -> &Crs {
        if self.to_lon_lat.is_some() {
            return &Crs::Srid(3857);
        }
        (self.own_crs.as_ref()).unwrap_or(&self.roles.spatial_type.crs)
    }

    pub fn add(&mut self, batch: &RecordBatch) -> Result<()> {
        let roles = self.roles.clone();
        let field = roles.schema.field(roles.geometry);
        let values = to_wkb_array(batch.column(roles.geometry), field)?;
        let options = FormatOptions::new().with_null("NULL");
        let formatter = |own: usize| ArrayFormatter::try_new(batch.column(own), &options);
        let shown = roles.shown.iter().map(|&own| Ok((own, formatter(own)?)));
        let shown: Vec<_> = shown.collect::<Result<_>>()?;
        let colors = roles.color.map(|own| batch.column(own));
        let missing = colors.and_then(|own| own.logical_nulls());
        let numbers = colors.filter(|_| roles.colors_by_number());
        let numbers = numbers
            .map(|own| cast(own, &DataType::Float64))
            .transpose()?;
        let categories = roles.color.map(formatter).transpose()?;
        let layers = roles.layer.map(formatter).transpose()?;
        let labels = roles
            .label
            .map(|own| ArrayFormatter::try_new(batch.column(own), &FormatOptions::new()));
        let labels = labels.transpose()?;

        for (row, bytes) in values.iter().enumerate() {
            self.rows += 1;
            let shape = bytes.map(|bytes| self.shape(Wkb::new(bytes))).transpose();
            let shape = shape.map_err(|cause| {
                exec_datafusion_err!("cannot draw column '{}': {cause}", field.name())
            })?;
            let Some(shape) = shape.flatten() else {
                self.undrawn += 1;
                continue;
            };
            let value = match (&numbers, &categories) {
                _ if missing.as_ref().is_some_and(|own| own.is_null(row)) => Value::Missing,
                (Some(numbers), _) => Some(numbers.as_primitive::<Float64Type>().value(row))
                    .filter(|number| number.is_finite())
                    .map_or(Value::Missing, Value::Number),
                (_, Some(texts)) => Value::Category(shortened(texts, row, MAX_VALUE_CHARS)?),
                _ => Value::Missing,
            };
            if let (Shape::Point(Some(point)), Some(bins)) = (&shape, &mut self.bins) {
                bins.add(point.xy(), &value);
                continue;
            }
            let mut text = String::new();
            for (column, values) in &shown {
                let name = roles.schema.field(*column).name();
                let value = shortened(values, row, MAX_VALUE_CHARS)?;
                writeln!(text, "{name}: {value}")?;
            }
            let [label, layer] = [&labels, &layers].map(|own| {
                own.as_ref()
                    .map(|own| shortened(own, row, MAX_LABEL_CHARS))
                    .transpose()
            });
            self.keep(Feature {
                label: label?.filter(|own| !own.is_empty()),
                layer: layer?,
                bounds: shape.bounds(),
                shape,
                value,
                text,
            })?;
        }
        Ok(())
    }

    fn shape(&mut self, value: Wkb) -> Outcome<Option<Shape>> {
        let SpatialType { kind, crs, .. } = &self.roles.spatial_type;
        if *crs == Crs::PerValue && self.to_lon_lat.is_none() {
            let own = Crs::from_srid(value.header()?.srid.unwrap_or(0));
            self.own_crs = Some(self.own_crs.as_ref().unwrap_or(&own).common(&own)?);
        }
        let mut geometry = match &mut self.to_lon_lat {
            Some(to_lon_lat) => to_lon_lat.read(value)?,
            None => value.to_geometry()?,
        };
        let mut is_drawable = !geometry.shape.is_empty();
        // Beyond this, a width would overflow.
        let is_finite = |own: &Coord| own.x.abs() < 1e150 && own.y.abs() < 1e150;
        (geometry.shape).for_each_path(&mut |_, path| is_drawable &= path.iter().all(is_finite));
        if is_drawable && *kind == Kind::Geography && !matches!(geometry.shape, Shape::Point(_)) {
            geometry = geography::tessellate_arcs(geometry, ARC_METRES)?;
        }
        if is_drawable && self.to_lon_lat.is_some() {
            onto_web_map(&mut geometry.shape)?;
            let (corner, size) = (WEB_MERCATOR.max, WEB_MERCATOR.width());
            (geometry.shape).for_each_coord_mut(&mut |own| {
                *own = Coord::new(own.x * size - corner.x, corner.y - own.y * size)
            });
        }
        Ok(is_drawable.then_some(geometry.shape))
    }

    fn keep(&mut self, feature: Feature) -> Result<()> {
        self.vertices += feature.shape.vertex_count();
        self.text_bytes += feature.text.len();
        self.layers.extend(feature.layer.clone());
        if self.layers.len() > MAX_LAYERS {
            return exec_err!(
                "a map has at most {MAX_LAYERS} layers; to tell more values apart, use color"
            );
        }
        match feature.shape {
            Shape::Point(_) => self.points.push(feature),
            _ => self.shapes.push(feature),
        }
        if self.points.len() > MAX_POINTS {
            let bins = self.bins.insert(Bins::default());
            for point in std::mem::take(&mut self.points) {
                bins.add(point.bounds.min, &point.value);
            }
        }
        if self.shapes.len() > MAX_SHAPES {
            return exec_err!(
                "a map takes at most {MAX_SHAPES} lines and polygons; \
                 filter or aggregate them, or draw their ST_Centroid"
            );
        }
        if self.vertices > MAX_VERTICES {
            return exec_err!("a map takes at most {MAX_VERTICES} vertices; use ST_Simplify");
        }
        if self.text_bytes > MAX_TEXT_BYTES {
            let megabytes = MAX_TEXT_BYTES >> 20;
            return exec_err!("a map takes at most {megabytes} MB of values; select fewer columns");
        }
        let features = (self.shapes.len() + self.points.len()) * size_of::<Feature>();
        let vertices = self.vertices * size_of::<Coord>();
        reserve(&self.memory, features + vertices + self.text_bytes)
    }
}

fn shortened(values: &ArrayFormatter, row: usize, chars: usize) -> Result<String> {
    let text = values.value(row).try_to_string()?;
    Ok(match text.char_indices().nth(chars) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text,
    })
}
