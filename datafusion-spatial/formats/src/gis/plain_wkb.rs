//! Writing 2D WKB around vertices that a file stores as WKB does: pairs of little-endian doubles.

use datafusion_spatial_geometry::GeometryType;

pub type Vertex = [u8; 16];

/// Gives `None` unless the bytes are whole vertices, and at least one.
pub fn vertices(bytes: &[u8]) -> Option<&[Vertex]> {
    match bytes.as_chunks() {
        (vertices @ [_, ..], []) => Some(vertices),
        _ => None,
    }
}

pub struct PlainWkb<'a>(pub &'a mut Vec<u8>);

impl PlainWkb<'_> {
    /// Gives `None` for a NaN, which the formats read in different ways.
    pub fn point(&mut self, vertex: &Vertex) -> Option<()> {
        self.header(GeometryType::Point);
        self.0.extend_from_slice(vertex);
        (!f64::from_le_bytes(*vertex.first_chunk()?).is_nan()).then_some(())
    }

    pub fn points(&mut self, vertices: &[Vertex]) -> Option<()> {
        self.begin(GeometryType::MultiPoint, vertices.len());
        vertices.iter().try_for_each(|vertex| self.point(vertex))
    }

    pub fn line(&mut self, vertices: &[Vertex]) {
        self.header(GeometryType::LineString);
        self.ring(vertices);
    }

    pub fn ring(&mut self, vertices: &[Vertex]) {
        self.count(vertices.len());
        self.0.extend_from_slice(vertices.as_flattened());
    }

    /// That many rings or members must follow.
    pub fn begin(&mut self, geometry_type: GeometryType, parts: usize) {
        self.header(geometry_type);
        self.count(parts);
    }

    fn header(&mut self, geometry_type: GeometryType) {
        self.0.extend_from_slice(&[1, geometry_type as u8, 0, 0, 0]);
    }

    fn count(&mut self, count: usize) {
        self.0.extend_from_slice(&(count as u32).to_le_bytes());
    }
}
