//! The `.shp` and the `.shx`.

use std::io::Write;

use datafusion::execution::TaskContext;
use datafusion_spatial_geometry::algorithm::measure::signed_ring_area;
use datafusion_spatial_geometry::{Coord, GeometryType, Ranges, Role, Wkb};

use crate::cause::{Outcome, fail};
use crate::gis::shapefile::records::{ENTRY_BYTES, HEADER_BYTES};
use crate::gis::writing::{Layout, Shapes};
use crate::write::spool::Spool;

const FILE_CODE: u32 = 9994;
const VERSION: u32 = 1000;

const NULL: u32 = 0;
const POINT: u32 = 1;
const LINES: u32 = 3;
const POLYGONS: u32 = 5;
const POINTS: u32 = 8;

/// What stands for a measure that is NaN.
const NO_MEASURE: f64 = -f64::MAX;

pub struct Shp {
    pub shapes: Shapes,
    /// That of each record that is not NULL.
    code: u32,
    ranges: Option<Ranges>,
    records: Spool,
    entries: Spool,
    record: Vec<u8>,
    vertices: Vec<Coord>,
    starts: Vec<u32>,
}

impl Shp {
    pub fn new(layout: &Layout, context: &TaskContext) -> Self {
        Self {
            shapes: Shapes::new(layout.spatial_type.crs.clone()),
            code: NULL,
            ranges: None,
            records: Spool::new(context, "ShapefileSink"),
            entries: Spool::new(context, "ShapefileSink"),
            record: Vec::new(),
            vertices: Vec::new(),
            starts: Vec::new(),
        }
    }

    pub fn bytes(&self) -> u64 {
        HEADER_BYTES + self.records.len()
    }

    pub fn add(&mut self, value: Option<Wkb>) -> Outcome {
        self.record.clear();
        self.record.resize(ENTRY_BYTES, 0);
        match value {
            Some(value) => self.write_shape(value)?,
            None => self.record.extend(NULL.to_le_bytes()),
        }
        let number = self.entries.len() / ENTRY_BYTES as u64 + 1;
        let words = (self.record.len() - ENTRY_BYTES) as u64 / 2;
        self.entries
            .push(&((self.bytes() / 2) << 32 | words).to_be_bytes())?;
        self.record[..ENTRY_BYTES].copy_from_slice(&(number << 32 | words).to_be_bytes());
        Ok(self.records.push(&self.record).map(drop)?)
    }

    fn write_shape(&mut self, value: Wkb) -> Outcome {
        self.shapes.note(value)?;
        let (own, dims) = (value.header()?.geometry_type, self.shapes.only_dims()?);
        let family = family(own)?;
        let code = family + if dims.z { 10 } else { 20 * u32::from(dims.m) };
        if ![NULL, code].contains(&std::mem::replace(&mut self.code, code)) {
            fail!(
                "a shapefile has one kind of shape, but there are a {} and a {}; use ST_Multi for \
                 points, write a file for each GeometryType, or write a GeoPackage",
                self.shapes.types[0].name(),
                own.name()
            );
        }
        self.gather(value)?;
        let ranges = self
            .vertices
            .iter()
            .map(|own| Ranges::between(*own, *own, dims));
        let Some(ranges) = ranges.reduce(Ranges::union) else {
            fail!(
                "a shapefile has no EMPTY shape; write CASE WHEN NOT ST_IsEmpty(g) THEN g END, \
                 or a GeoPackage"
            );
        };
        self.ranges = Some(self.ranges.map_or(ranges, |all| all.union(ranges)));

        let (record, vertices, Ranges { min, max, .. }) =
            (&mut self.record, &self.vertices, ranges);
        record.extend(code.to_le_bytes());
        if family != POINT {
            put(record, [min.x, min.y, max.x, max.y]);
            let parts = (family != POINTS).then_some(&self.starts);
            let counts = parts.map(Vec::len).into_iter().chain([vertices.len()]);
            record.extend(counts.flat_map(|own| (own as u32).to_le_bytes()));
            record.extend(
                parts
                    .into_iter()
                    .flatten()
                    .flat_map(|own| own.to_le_bytes()),
            );
        }
        vertices.iter().for_each(|own| put(record, [own.x, own.y]));
        let mut put_ordinate = |of: fn(&Coord) -> f64| {
            if family != POINT {
                put(record, [of(&min), of(&max)]);
            }
            vertices.iter().for_each(|own| put(record, [of(own)]));
        };
        if dims.z {
            put_ordinate(|own| own.z);
        }
        if dims.m {
            put_ordinate(|own| if own.m.is_nan() { NO_MEASURE } else { own.m });
        }
        Ok(())
    }

    /// Readers tell a shell from a hole by its running clockwise.
    fn gather(&mut self, value: Wkb) -> Outcome {
        self.vertices.clear();
        self.starts.clear();
        Ok(value.for_each_path(|role, path| {
            self.starts.push(self.vertices.len() as u32);
            match role.is_ring() && (signed_ring_area(path.xys()) > 0.0) == (role == Role::Shell) {
                true => self.vertices.extend(path.coords().rev()),
                false => self.vertices.extend(path.coords()),
            }
        })?)
    }

    pub fn write(&self, file: &mut dyn Write) -> Outcome {
        self.write_part(&self.records, file)
    }

    pub fn write_index(&self, file: &mut dyn Write) -> Outcome {
        self.write_part(&self.entries, file)
    }

    fn write_part(&self, body: &Spool, file: &mut dyn Write) -> Outcome {
        let words = ((HEADER_BYTES + body.len()) / 2) as u32;
        let mut header = [FILE_CODE, 0, 0, 0, 0, 0, words]
            .map(u32::to_be_bytes)
            .concat();
        header.extend([VERSION, self.code].map(u32::to_le_bytes).as_flattened());
        let [min, max] = self
            .ranges
            .map_or([Coord::default(); 2], |own| [own.min, own.max]);
        put(
            &mut header,
            [min.x, min.y, max.x, max.y, min.z, max.z, min.m, max.m],
        );
        file.write_all(&header)?;
        Ok(body.write_all_to(file)?)
    }
}

fn put<const N: usize>(record: &mut Vec<u8>, numbers: [f64; N]) {
    record.extend_from_slice(numbers.map(f64::to_le_bytes).as_flattened());
}

fn family(geometry_type: GeometryType) -> Outcome<u32> {
    Ok(match geometry_type {
        GeometryType::Point => POINT,
        GeometryType::MultiPoint => POINTS,
        GeometryType::LineString | GeometryType::MultiLineString => LINES,
        GeometryType::Polygon | GeometryType::MultiPolygon => POLYGONS,
        GeometryType::Collection => fail!(
            "a shapefile has no GEOMETRYCOLLECTION; use ST_CollectionExtract or ST_Dump, or write a GeoPackage"
        ),
    })
}
