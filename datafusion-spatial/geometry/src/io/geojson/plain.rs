//! The usual GeoJSON geometry straight to WKB, with no tree in between. [`parse`](super::parse) is its twin.

use crate::io::wkb::Writer;
use crate::{Coord, Dims, GeometryType, Role};

/// Appends the stored form of a 2D geometry that has only a `type` and `coordinates`, and no empty part.
///
/// For any other text, valid or not, it gives `false` and leaves `out` as it was.
pub fn plain_to_wkb(text: &str, out: &mut Vec<u8>) -> bool {
    let start = out.len();
    let rest = text.as_bytes();
    let is_plain = Transcriber { rest, out }.object().is_some();
    if !is_plain {
        out.truncate(start);
    }
    is_plain
}

struct Transcriber<'a> {
    rest: &'a [u8],
    out: &'a mut Vec<u8>,
}

impl Transcriber<'_> {
    fn object(&mut self) -> Option<()> {
        self.take(b"{")?;
        if self.take(b"\"coordinates\"").is_some() {
            self.take(b":")?;
            // Coordinates hold no quote, so the next one begins the type.
            let quote = self.rest.iter().position(|byte| *byte == b'"')?;
            let coordinates = self.rest.split_off(..quote)?;
            let geometry_type = self.type_member()?;
            let end = std::mem::replace(&mut self.rest, coordinates);
            self.shape(geometry_type)?;
            self.take(b",")?;
            self.finish()?;
            self.rest = end;
        } else {
            let geometry_type = self.type_member()?;
            self.take(b",")?;
            self.take(b"\"coordinates\"")?;
            self.take(b":")?;
            self.shape(geometry_type)?;
        }
        self.take(b"}")?;
        self.finish()
    }

    fn type_member(&mut self) -> Option<GeometryType> {
        self.take(b"\"type\"")?;
        self.take(b":")?;
        self.take(b"\"")?;
        let quote = self.rest.iter().position(|byte| *byte == b'"')?;
        let name = &self.rest.split_off(..=quote)?[..quote];
        (GeometryType::ALL.into_iter()).find(|own| own.json_name().as_bytes() == name)
    }

    fn shape(&mut self, geometry_type: GeometryType) -> Option<()> {
        Writer::new(Dims::XY, self.out).header(geometry_type);
        match geometry_type {
            GeometryType::Point => self.position().map(drop),
            GeometryType::LineString => self.path(Role::Line),
            GeometryType::Polygon => self.list(|own| own.path(Role::Shell)).map(drop),
            GeometryType::Collection => None,
            multi => {
                let member = multi.member()?;
                self.list(|own| own.shape(member)).map(drop)
            }
        }
    }

    fn path(&mut self, role: Role) -> Option<()> {
        let (mut first, mut last) = (None, None);
        let count = self.list(|own| {
            last = Some(own.position()?);
            first = first.or(last);
            Some(())
        })?;
        role.check(count as usize, first?, last?).ok()
    }

    /// Writes the count of the items, of which there must be one, and then the items.
    fn list(&mut self, mut item: impl FnMut(&mut Self) -> Option<()>) -> Option<u32> {
        self.take(b"[")?;
        let (place, mut count) = (self.out.len(), 0_u32);
        self.out.extend_from_slice(&[0; 4]);
        loop {
            item(self)?;
            count = count.checked_add(1)?;
            if self.take(b",").is_none() {
                break;
            }
        }
        self.out[place..place + 4].copy_from_slice(&count.to_le_bytes());
        self.take(b"]").map(|()| count)
    }

    #[inline]
    fn position(&mut self) -> Option<Coord> {
        self.take(b"[")?;
        let x = self.number()?;
        self.take(b",")?;
        let y = self.number()?;
        self.take(b"]").map(|()| Coord::new(x, y))
    }

    #[inline]
    fn number(&mut self) -> Option<f64> {
        let text = self.rest.trim_ascii_start();
        let (number, len): (f64, _) = fast_float2::parse_partial(text).ok()?;
        self.rest = &text[len..];
        self.out.extend_from_slice(&number.to_le_bytes());
        number.is_finite().then_some(number)
    }

    #[inline]
    fn take<const N: usize>(&mut self, token: &[u8; N]) -> Option<()> {
        self.rest = self.rest.trim_ascii_start();
        self.rest = self.rest.strip_prefix(token)?;
        Some(())
    }

    fn finish(&self) -> Option<()> {
        self.rest.trim_ascii_start().is_empty().then_some(())
    }
}

#[cfg(test)]
mod tests {
    use super::super::parse;
    use super::*;

    fn random_text(random: &mut fastrand::Rng) -> String {
        let number = |random: &mut fastrand::Rng| match random.u8(..3) {
            0 => random.i32(-9..9).to_string(),
            1 => format!("{:.17}", random.f64() * 360.0 - 180.0),
            _ => format!("{:e}", f64::from_bits(random.u64(..1 << 62))),
        };
        let mut position = || format!("[{}, {} ]", number(random), number(random));
        let [a, b, c] = [(); 3].map(|()| position());
        let ring = format!("[{a},{b}, {c},{a}]");
        let shapes = [
            ("Point", a),
            ("MultiPoint", ring.clone()),
            ("LineString", ring.clone()),
            ("MultiLineString", format!("[{ring},[{b},{c}]]")),
            ("Polygon", format!("[ {ring},{ring}]")),
            ("MultiPolygon", format!("[[{ring}],[{ring},{ring}]]")),
        ];
        let (name, coordinates) = &shapes[random.usize(..shapes.len())];
        match random.bool() {
            true => format!(r#"{{"type":"{name}", "coordinates": {coordinates}}}"#),
            false => format!(r#" {{ "coordinates":{coordinates} ,"type" : "{name}" }} "#),
        }
    }

    #[test]
    fn it_agrees_with_the_general_parser_or_declines() {
        let mut random = fastrand::Rng::with_seed(3);
        for _ in 0..3000 {
            let mut text = random_text(&mut random);
            let is_damaged = random.u8(..4) > 0;
            if is_damaged {
                let place = random.usize(..text.len());
                let others = [
                    "", "[", "]", ",", "1", "-", "+", ".", "e", " ", "\"", ",0", "e999",
                ];
                let other = others[random.usize(..others.len())];
                text.replace_range(place..place + random.usize(..2), other);
            }
            let mut out = vec![7];
            if plain_to_wkb(&text, &mut out) {
                let (geometry, crs) = parse(&text).unwrap();
                assert_eq!((&out[1..], crs), (&geometry.to_wkb()[..], None), "{text}");
            } else {
                assert!(is_damaged && out == [7], "{text}");
            }
        }
    }
}
