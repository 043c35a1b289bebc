use std::fmt;

use super::{DEFAULT_DECIMALS, write_number};
use crate::{Coord, Dims, Geometry, Ring, Shape};

/// Appends ISO WKT, as ASCII, with at most `decimals` places.
pub fn write(geometry: &Geometry, decimals: usize, out: &mut Vec<u8>) {
    Writer {
        out,
        dims: geometry.dims,
        decimals,
        extended: false,
    }
    .tagged(&geometry.shape);
}

/// Appends EWKT, as ASCII. SRID 0 is left out.
pub fn write_extended(geometry: &Geometry, srid: i32, decimals: usize, out: &mut Vec<u8>) {
    if srid != 0 {
        out.extend_from_slice(format!("SRID={srid};").as_bytes());
    }
    Writer {
        out,
        dims: geometry.dims,
        decimals,
        extended: true,
    }
    .tagged(&geometry.shape);
}

impl fmt::Display for Geometry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut text = Vec::new();
        write(self, f.precision().unwrap_or(DEFAULT_DECIMALS), &mut text);
        f.write_str(&String::from_utf8_lossy(&text))
    }
}

struct Writer<'a> {
    out: &'a mut Vec<u8>,
    dims: Dims,
    decimals: usize,
    extended: bool,
}

impl Writer<'_> {
    fn tagged(&mut self, shape: &Shape) {
        self.text(shape.geometry_type().name());
        if self.extended && self.dims == Dims::XYM {
            self.text("M");
        } else if !self.extended && self.dims != Dims::XY {
            self.text(" ");
            self.text(self.dims.suffix());
            self.text(" ");
        }
        match shape {
            Shape::Point(point) => self.path(point.as_slice()),
            Shape::LineString(line) => self.path(line),
            Shape::Polygon(paths) | Shape::MultiLineString(paths) => self.paths(paths),
            Shape::MultiPoint(points) => self.list(points, |writer, point| match point {
                Some(coord) if writer.extended => writer.coord(coord),
                _ => writer.path(point.as_slice()),
            }),
            Shape::MultiPolygon(polygons) => {
                self.list(polygons, |writer, rings| writer.paths(rings))
            }
            Shape::Collection(members) => self.list(members, Self::tagged),
        }
    }

    fn paths(&mut self, paths: &[Ring]) {
        self.list(paths, |writer, path| writer.path(path));
    }

    fn path(&mut self, coords: &[Coord]) {
        self.list(coords, Self::coord);
    }

    fn coord(&mut self, coord: &Coord) {
        for ordinate in coord.ordinates(self.dims) {
            write_number(ordinate, self.decimals, self.out);
            self.out.push(b' ');
        }
        self.out.pop();
    }

    fn list<T>(&mut self, items: &[T], write: impl Fn(&mut Self, &T)) {
        if items.is_empty() {
            let follows_word = self.out.last().is_some_and(u8::is_ascii_alphabetic);
            return self.text(if follows_word { " EMPTY" } else { "EMPTY" });
        }
        let mut separator = b'(';
        for item in items {
            self.out.push(separator);
            write(self, item);
            separator = b',';
        }
        self.out.push(b')');
    }

    fn text(&mut self, text: &str) {
        self.out.extend_from_slice(text.as_bytes());
    }
}
