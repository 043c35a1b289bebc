//! The formats of GIS programs. A file is rows of attributes, each with one geometry.

mod archive;
mod flatgeobuf;
mod geojson;
mod geopackage;
mod pieces;
mod plain_wkb;
mod pmtiles;
mod rows;
mod shapefile;
mod values;
mod writing;
mod xml;

use std::collections::HashSet;
use std::sync::Arc;

use arrow_schema::{DataType, Field, TimeUnit};
use datafusion::execution::SessionStateBuilder;
use datafusion_spatial_types::{Crs, Kind, SpatialType};

use self::archive::Zipped;
use self::flatgeobuf::FlatGeobuf;
use self::geojson::{Framing, GeoJson};
use self::geopackage::GeoPackage;
use self::pmtiles::PmTiles;
use self::shapefile::Shapefile;
use self::xml::{Dialect, Xml};
use crate::cause::{Outcome, fail};
use crate::read::factory;

/// The geometry's column in the formats that do not name it.
const GEOMETRY: &str = "geometry";

const TIMESTAMP: DataType = DataType::Timestamp(TimeUnit::Microsecond, None);

pub fn install(builder: &mut SessionStateBuilder) {
    factory::install(builder, &["geojson"], |options| {
        GeoJson::configure(Framing::Collection, options)
    });
    factory::install(builder, &["geojsonl"], |options| {
        GeoJson::configure(Framing::Lines, options)
    });
    factory::install(builder, &["geojsons"], |options| {
        GeoJson::configure(Framing::Sequence, options)
    });
    factory::install(builder, &["flatgeobuf", "fgb"], FlatGeobuf::configure);
    factory::install(builder, &["shapefile", "shp"], |options| {
        Ok(Arc::new(Shapefile::configure(options)?))
    });
    factory::install(builder, &["zip", "shz"], |options| {
        Ok(Arc::new(Zipped(Shapefile::configure(options)?)))
    });
    factory::install(builder, &["kml", "kmz"], |options| {
        let (dialect, layer) = (Dialect::Kml, options.take("layer"));
        Ok(Arc::new(Xml { dialect, layer }))
    });
    factory::install(builder, &["gpx"], |options| {
        let (dialect, layer) = (Dialect::Gpx, options.take("layer"));
        Ok(Arc::new(Xml { dialect, layer }))
    });
    factory::install(builder, &["pmtiles"], PmTiles::configure);
    factory::install(builder, &["geopackage", "gpkg"], |options| {
        let layer = options.take("layer");
        Ok(Arc::new(GeoPackage { layer }))
    });
}

fn geometry_field(name: &str, crs: Crs) -> Field {
    SpatialType::new(Kind::Geometry, crs).field(name)
}

/// Fields for attributes. A name that is taken, also by [`GEOMETRY`], gets `_1`, `_2` and so on.
fn attribute_fields(attributes: impl IntoIterator<Item = (String, DataType)>) -> Vec<Field> {
    let mut taken = HashSet::from([GEOMETRY.to_owned()]);
    let field = |(name, data_type): (String, _)| {
        let (mut unique, mut suffix) = (name.clone(), 0);
        while !taken.insert(unique.clone()) {
            suffix += 1;
            unique = format!("{name}_{suffix}");
        }
        Field::new(unique, data_type, true)
    };
    attributes.into_iter().map(field).collect()
}

/// The position of the layer that the option names, or else of the only one.
fn choose_layer(layers: &[&str], wanted: Option<&str>) -> Outcome<usize> {
    let names = || format!("'{}'", layers.join("', '"));
    match (layers, wanted) {
        ([], _) => fail!("it has no layer of geometries"),
        ([_], None) => Ok(0),
        (_, None) => fail!(
            "it has the layers {0}; choose one with ST_Read(.., layer => '{1}'), \
             or with CREATE EXTERNAL TABLE .. OPTIONS ('layer' '{1}')",
            names(),
            layers[0]
        ),
        (_, Some(wanted)) => match layers.iter().position(|layer| *layer == wanted) {
            Some(position) => Ok(position),
            None => fail!("it has no layer '{wanted}', only {}", names()),
        },
    }
}
