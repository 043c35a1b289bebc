use crate::io::wkt;
use crate::io::wkt::write_number;
use crate::{Coord, Dims, Geometry, Result, Ring, Shape, refuse};

pub const DEFAULT_DECIMALS: usize = 9;

#[derive(Debug, Clone, Copy)]
pub struct Options<'a> {
    /// The most decimal places of an ordinate. With `usize::MAX` it reads back unchanged.
    pub decimals: usize,
    pub crs_name: Option<&'a str>,
    pub has_bbox: bool,
}

impl Default for Options<'_> {
    fn default() -> Self {
        Self {
            decimals: DEFAULT_DECIMALS,
            crs_name: None,
            has_bbox: false,
        }
    }
}

/// Appends a geometry object, without M. NaN and infinity are refused, since JSON has neither.
pub fn write(geometry: &Geometry, options: Options, out: &mut Vec<u8>) -> Result<()> {
    let start = out.len();
    let mut writer = Writer {
        out,
        dims: Dims {
            m: false,
            ..geometry.dims
        },
        decimals: options.decimals,
        is_finite: true,
    };
    writer.open(&geometry.shape);
    if let Some(name) = options.crs_name {
        writer.text(r#""crs":{"type":"name","properties":{"name":"#);
        writer.text(&serde_json::Value::from(name).to_string());
        writer.text("}},");
    }
    if options.has_bbox {
        writer.bbox(&geometry.shape);
    }
    writer.finish(&geometry.shape);
    if !writer.is_finite {
        out.truncate(start);
        refuse!("GeoJSON cannot hold a coordinate that is NaN or infinite");
    }
    Ok(())
}

struct Writer<'a> {
    out: &'a mut Vec<u8>,
    dims: Dims,
    decimals: usize,
    is_finite: bool,
}

impl Writer<'_> {
    fn open(&mut self, shape: &Shape) {
        self.text(r#"{"type":""#);
        self.text(shape.geometry_type().json_name());
        self.text(r#"","#);
    }

    /// The least ordinates and then the greatest, with fixed places. Zeros if there are none.
    fn bbox(&mut self, shape: &Shape) {
        let (vertices, dims) = (shape.vertices(), self.dims);
        let ordinates = [f64::min, f64::max].into_iter().flat_map(|pick| {
            let corner = vertices.iter().copied().reduce(|a, b| Coord {
                z: pick(a.z, b.z),
                ..Coord::new(pick(a.x, b.x), pick(a.y, b.y))
            });
            corner.unwrap_or_default().ordinates(dims)
        });
        let places = self.decimals.min(wkt::DEFAULT_DECIMALS);
        self.text(r#""bbox":"#);
        self.list(ordinates, |writer, ordinate| {
            writer.text(&format!("{ordinate:.places$}"))
        });
        self.text(",");
    }

    fn finish(&mut self, shape: &Shape) {
        self.text(match shape {
            Shape::Collection(_) => r#""geometries":"#,
            _ => r#""coordinates":"#,
        });
        match shape {
            _ if shape.is_empty() => self.text("[]"),
            Shape::Point(point) => self.position(point.as_ref()),
            Shape::LineString(line) => self.path(line),
            Shape::Polygon(paths) | Shape::MultiLineString(paths) => self.paths(paths),
            Shape::MultiPoint(points) => {
                self.list(points.iter().map(Option::as_ref), Self::position)
            }
            Shape::MultiPolygon(polygons) => {
                self.list(polygons, |writer, rings| writer.paths(rings))
            }
            Shape::Collection(members) => self.list(members, |writer, member| {
                writer.open(member);
                writer.finish(member);
            }),
        }
        self.text("}");
    }

    fn paths(&mut self, paths: &[Ring]) {
        self.list(paths, |writer, path| writer.path(path));
    }

    fn path(&mut self, coords: &[Coord]) {
        self.list(coords.iter().map(Some), Self::position);
    }

    fn position(&mut self, coord: Option<&Coord>) {
        let Some(coord) = coord else {
            return self.text("[]");
        };
        let ordinates = [coord.x, coord.y, coord.z];
        let mut before = b'[';
        for &ordinate in &ordinates[..self.dims.count()] {
            self.is_finite &= ordinate.is_finite();
            self.out.push(std::mem::replace(&mut before, b','));
            write_number(ordinate, self.decimals, self.out);
        }
        self.out.push(b']');
    }

    fn list<T>(&mut self, items: impl IntoIterator<Item = T>, write: impl Fn(&mut Self, T)) {
        self.out.push(b'[');
        for item in items {
            write(self, item);
            self.out.push(b',');
        }
        self.out.pop_if(|last| *last == b',');
        self.out.push(b']');
    }

    fn text(&mut self, text: &str) {
        self.out.extend_from_slice(text.as_bytes());
    }
}
