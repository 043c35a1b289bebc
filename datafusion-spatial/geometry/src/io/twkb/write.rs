use super::{HAS_BOX, HAS_IDS, HAS_MORE_DIMS, HAS_SIZE, IS_EMPTY};
use crate::cancel::checkpoint;
use crate::{Coord, Dims, Geometry, Result, Ring, Shape, refuse};

/// So that the step between two ordinates fits 64 bits.
const MAX_SCALED: f64 = (1_u64 << 62) as f64;

#[derive(Debug, Clone, Copy, Default)]
pub struct Options {
    pub xy_decimals: i64,
    pub z_decimals: i64,
    pub m_decimals: i64,
    pub has_sizes: bool,
    pub has_boxes: bool,
}

/// `ids` has one for each member of a collection, or is empty.
pub fn write(geometry: &Geometry, ids: &[i64], options: Options) -> Result<Vec<u8>> {
    let Options {
        xy_decimals,
        z_decimals,
        m_decimals,
        ..
    } = options;
    let dims = geometry.dims;
    if !(-7..=7).contains(&xy_decimals) {
        refuse!("the decimals of x and y must be from -7 to 7, not {xy_decimals}");
    }
    for (is_present, decimals) in [(dims.z, z_decimals), (dims.m, m_decimals)] {
        if is_present && !(0..=7).contains(&decimals) {
            refuse!("the decimals of Z and M must be from 0 to 7, not {decimals}");
        }
    }
    let mut out = Vec::new();
    write_value(&geometry.shape, dims, ids, options, &mut out)?;
    Ok(out)
}

/// The least and the greatest of each scaled ordinate.
type Spans = [(i64, i64); 4];

const NO_SPANS: Spans = [(i64::MAX, i64::MIN); 4];

fn write_value(
    shape: &Shape,
    dims: Dims,
    ids: &[i64],
    options: Options,
    out: &mut Vec<u8>,
) -> Result<Spans> {
    let is_empty = shape.is_empty();
    let flags = [
        (HAS_BOX, options.has_boxes && !is_empty),
        (HAS_SIZE, options.has_sizes),
        (HAS_IDS, !ids.is_empty() && !is_empty),
        (HAS_MORE_DIMS, dims != Dims::XY),
        (IS_EMPTY, is_empty),
    ];
    out.push(shape.geometry_type() as u8 | (zigzag(options.xy_decimals) as u8) << 4);
    out.push(
        flags
            .iter()
            .map(|&(bit, is_set)| bit * u8::from(is_set))
            .sum(),
    );
    if dims != Dims::XY {
        let [z, m] = [options.z_decimals, options.m_decimals].map(|own| own as u8 & 7);
        out.push(u8::from(dims.z) | u8::from(dims.m) << 1 | z << 2 | m << 5);
    }
    // PostGIS keeps the factor in single precision, which decides how halves of tens are rounded.
    let scale = |decimals: i64| f64::from(10_f64.powi(decimals as i32) as f32);
    let mut body = Body {
        dims,
        scales: Coord {
            x: scale(options.xy_decimals),
            y: scale(options.xy_decimals),
            z: scale(options.z_decimals),
            m: scale(options.m_decimals),
        },
        last: [0; 4],
        spans: NO_SPANS,
        bytes: Vec::new(),
    };
    let mut bounds = Vec::new();
    if !is_empty {
        body.shape(shape, ids, options)?;
        for &(low, high) in body
            .spans
            .iter()
            .take(dims.count())
            .filter(|_| options.has_boxes)
        {
            push_varint(zigzag(low), &mut bounds);
            push_varint(zigzag(high - low), &mut bounds);
        }
    }
    if options.has_sizes {
        push_varint((bounds.len() + body.bytes.len()) as u64, out);
    }
    out.extend(bounds);
    out.extend(body.bytes);
    Ok(body.spans)
}

struct Body {
    dims: Dims,
    scales: Coord,
    last: [i64; 4],
    spans: Spans,
    bytes: Vec<u8>,
}

impl Body {
    fn shape(&mut self, shape: &Shape, ids: &[i64], options: Options) -> Result<()> {
        match shape {
            Shape::Point(point) => point.iter().try_for_each(|&own| self.point(own)),
            Shape::LineString(line) => self.path(line, 2),
            Shape::Polygon(rings) => self.polygon(rings),
            // An empty point cannot be written here.
            Shape::MultiPoint(points) => {
                let kept = ids
                    .iter()
                    .zip(points)
                    .filter_map(|(id, point)| point.and(Some(*id)));
                self.members(points.iter().flatten().count(), &Vec::from_iter(kept));
                points.iter().flatten().try_for_each(|&own| self.point(own))
            }
            Shape::MultiLineString(lines) => {
                self.members(lines.len(), ids);
                lines.iter().try_for_each(|line| self.path(line, 2))
            }
            Shape::MultiPolygon(polygons) => {
                self.members(polygons.len(), ids);
                polygons.iter().try_for_each(|rings| self.polygon(rings))
            }
            Shape::Collection(members) => {
                self.members(members.len(), ids);
                for member in members {
                    let spans = write_value(member, self.dims, &[], options, &mut self.bytes)?;
                    self.widen(spans);
                }
                Ok(())
            }
        }
    }

    fn members(&mut self, count: usize, ids: &[i64]) {
        push_varint(count as u64, &mut self.bytes);
        ids.iter()
            .for_each(|&id| push_varint(zigzag(id), &mut self.bytes));
    }

    fn polygon(&mut self, rings: &[Ring]) -> Result<()> {
        self.members(rings.len(), &[]);
        rings.iter().try_for_each(|ring| self.path(ring, 4))
    }

    /// Leaves out a vertex that rounds to the one before, while more than `fewest` are left.
    fn path(&mut self, path: &[Coord], fewest: usize) -> Result<()> {
        checkpoint();
        let mut places = path
            .iter()
            .map(|&own| self.scaled(own))
            .collect::<Result<Vec<_>>>()?;
        let mut spare = path.len().saturating_sub(fewest);
        places.dedup_by(|place, before| {
            let is_dropped = place == before && spare > 0;
            spare -= usize::from(is_dropped);
            is_dropped
        });
        self.members(places.len(), &[]);
        places.into_iter().for_each(|place| self.step_to(place));
        Ok(())
    }

    fn point(&mut self, point: Coord) -> Result<()> {
        self.scaled(point).map(|place| self.step_to(place))
    }

    fn scaled(&self, vertex: Coord) -> Result<[i64; 4]> {
        let mut place = [0; 4];
        let ordinates = vertex
            .ordinates(self.dims)
            .zip(self.scales.ordinates(self.dims));
        for (own, (ordinate, scale)) in place.iter_mut().zip(ordinates) {
            match (ordinate * scale).round() {
                scaled if scaled.abs() < MAX_SCALED => *own = scaled as i64,
                _ => refuse!("TWKB cannot hold {ordinate:?} with these decimals"),
            }
        }
        Ok(place)
    }

    fn step_to(&mut self, place: [i64; 4]) {
        for (own, last) in place.iter().zip(self.last).take(self.dims.count()) {
            push_varint(zigzag(own - last), &mut self.bytes);
        }
        self.last = place;
        self.widen(place.map(|own| (own, own)));
    }

    fn widen(&mut self, spans: Spans) {
        for (own, (low, high)) in self.spans.iter_mut().zip(spans) {
            *own = (own.0.min(low), own.1.max(high));
        }
    }
}

fn zigzag(number: i64) -> u64 {
    ((number << 1) ^ (number >> 63)).cast_unsigned()
}

fn push_varint(mut number: u64, out: &mut Vec<u8>) {
    while number >= 0x80 {
        out.push(number as u8 | 0x80);
        number >>= 7;
    }
    out.push(number as u8);
}
