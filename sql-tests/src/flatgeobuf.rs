//! FlatGeobuf files, from the format's own writer.

use datafusion_spatial_geometry::io::wkt;
use datafusion_spatial_geometry::{Coord, Geometry, Ring, Shape};
use flatgeobuf::geozero::error::Result;
use flatgeobuf::geozero::{ColumnValue, GeomProcessor, GeozeroGeometry, PropertyProcessor};
use flatgeobuf::{FgbCrs, FgbWriter, FgbWriterOptions, GeometryType};

/// A file in EPSG:4326 with a feature for each WKT. Each has a number `id`, and then `properties`.
pub fn flatgeobuf(
    shapes: &[String],
    properties: &[(&str, ColumnValue)],
    write_index: bool,
) -> Vec<u8> {
    let shapes: Vec<_> = shapes
        .iter()
        .map(|text| wkt::parse(text).unwrap().0)
        .collect();
    let options = FgbWriterOptions {
        write_index,
        detect_type: false,
        promote_to_multi: false,
        has_z: shapes.iter().any(|shape| shape.dims.z),
        has_m: shapes.iter().any(|shape| shape.dims.m),
        crs: FgbCrs {
            code: 4326,
            ..FgbCrs::default()
        },
        ..FgbWriterOptions::default()
    };
    let mut writer = FgbWriter::create_with_options("", GeometryType::Unknown, options).unwrap();
    for (id, shape) in (0..).zip(shapes) {
        writer.property(0, "id", &ColumnValue::Int(id)).unwrap();
        for (index, (name, value)) in (1..).zip(properties) {
            writer.property(index, name, value).unwrap();
        }
        writer.add_feature_geom(Source(shape), |_| {}).unwrap();
    }
    let mut bytes = Vec::new();
    writer.write(&mut bytes).unwrap();
    bytes
}

struct Source(Geometry);

impl Source {
    fn coord(&self, coord: &Coord, index: usize, out: &mut impl GeomProcessor) -> Result<()> {
        let dims = self.0.dims;
        let (z, m) = (dims.z.then_some(coord.z), dims.m.then_some(coord.m));
        out.coordinate(coord.x, coord.y, z, m, None, None, index)
    }

    fn paths(&self, paths: &[Ring], tagged: bool, out: &mut impl GeomProcessor) -> Result<()> {
        for (index, path) in paths.iter().enumerate() {
            out.linestring_begin(tagged, path.len(), index)?;
            (path.iter().enumerate()).try_for_each(|(at, coord)| self.coord(coord, at, out))?;
            out.linestring_end(tagged, index)?;
        }
        Ok(())
    }

    fn polygon(&self, rings: &[Ring], tagged: bool, out: &mut impl GeomProcessor) -> Result<()> {
        out.polygon_begin(tagged, rings.len(), 0)?;
        self.paths(rings, false, out)?;
        out.polygon_end(tagged, 0)
    }
}

impl GeozeroGeometry for Source {
    fn process_geom<P: GeomProcessor>(&self, out: &mut P) -> Result<()> {
        match &self.0.shape {
            Shape::Point(Some(coord)) => {
                out.point_begin(0)?;
                self.coord(coord, 0, out)?;
                out.point_end(0)
            }
            Shape::LineString(line) => self.paths(std::slice::from_ref(line), true, out),
            Shape::Polygon(rings) => self.polygon(rings, true, out),
            Shape::MultiLineString(lines) => {
                out.multilinestring_begin(lines.len(), 0)?;
                self.paths(lines, false, out)?;
                out.multilinestring_end(0)
            }
            Shape::MultiPolygon(polygons) => {
                out.multipolygon_begin(polygons.len(), 0)?;
                (polygons.iter()).try_for_each(|rings| self.polygon(rings, false, out))?;
                out.multipolygon_end(0)
            }
            other => panic!("no test writes {other:?}"),
        }
    }
}
