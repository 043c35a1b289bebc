//! [SVG path data](https://www.w3.org/TR/SVG/paths.html), in which y grows downward.

use super::wkt::write_number;
use crate::{Coord, Result, Shape, Xy, refuse};

#[derive(Debug, Clone, Copy)]
pub struct Options {
    /// Each vertex is given as a step from the one before.
    pub is_relative: bool,
    pub decimals: usize,
}

/// Appends the data of a path, or the attributes of a point. The members of a collection are parted by `;`.
pub fn write(shape: &Shape, options: Options, out: &mut Vec<u8>) -> Result<()> {
    if shape.is_empty() {
        return Ok(());
    }
    let mut svg = Svg { options, out };
    match shape {
        Shape::Point(point) => svg.point(point),
        Shape::LineString(line) => svg.path(line),
        Shape::Polygon(rings) => svg.polygon(rings),
        Shape::MultiPoint(points) => svg.joined(points, b',', Svg::point),
        Shape::MultiLineString(lines) => svg.joined(lines, b' ', |svg, line| svg.path(line)),
        Shape::MultiPolygon(all) => svg.joined(all, b' ', |svg, rings| svg.polygon(rings)),
        Shape::Collection(members) => {
            let filled = members.iter().filter(|member| !member.is_empty());
            for (index, member) in filled.enumerate() {
                if matches!(member, Shape::Collection(_)) {
                    refuse!("SVG has no collection within a collection");
                }
                out.extend((index > 0).then_some(b';'));
                write(member, options, out)?;
            }
        }
    }
    Ok(())
}

struct Svg<'a> {
    options: Options,
    out: &'a mut Vec<u8>,
}

impl Svg<'_> {
    fn joined<T>(&mut self, items: &[T], separator: u8, write: impl Fn(&mut Self, &T)) {
        for (index, item) in items.iter().enumerate() {
            self.out.extend((index > 0).then_some(separator));
            write(self, item);
        }
    }

    fn point(&mut self, point: &Option<Coord>) {
        let Some(point) = point else { return };
        let [before, between] = match self.options.is_relative {
            true => ["x=\"", "\" y=\""],
            false => ["cx=\"", "\" cy=\""],
        };
        self.pair(before, point.xy(), between);
        self.out.push(b'"');
    }

    fn polygon(&mut self, rings: &[Vec<Coord>]) {
        let close = if self.options.is_relative {
            b" z"
        } else {
            b" Z"
        };
        self.joined(rings, b' ', |svg, ring| {
            svg.path(&ring[..ring.len().saturating_sub(1)]);
            svg.out.extend(close);
        });
    }

    fn path(&mut self, path: &[Coord]) {
        let [first, rest @ ..] = path else { return };
        if !self.options.is_relative {
            self.pair("M ", first.xy(), " ");
            for (index, vertex) in rest.iter().enumerate() {
                self.pair(if index == 0 { " L " } else { " " }, vertex.xy(), " ");
            }
            return;
        }
        // Steps between rounded positions add up to no error.
        let scale = 10_f64.powi(self.options.decimals.min(300) as i32);
        let round = |value: f64| match value * scale {
            scaled if scaled.is_finite() => scaled.round() / scale,
            _ => value,
        };
        let rounded = |vertex: &Coord| Xy::from((round(vertex.x), round(vertex.y)));
        let mut pen = rounded(first);
        self.pair("M ", pen, " ");
        self.out.extend(b" l");
        for vertex in rest {
            let step = rounded(vertex) - pen;
            pen = pen + step;
            self.pair(" ", step, " ");
        }
    }

    #[inline]
    fn pair(&mut self, before: &str, Xy { x, y }: Xy, between: &str) {
        self.out.extend_from_slice(before.as_bytes());
        write_number(x, self.options.decimals, self.out);
        self.out.extend_from_slice(between.as_bytes());
        write_number(-y, self.options.decimals, self.out);
    }
}
