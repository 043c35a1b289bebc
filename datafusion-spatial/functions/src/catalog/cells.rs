//! Geohashes, quadkeys and sort keys.

use datafusion::arrow::array::{ArrayRef, StringViewBuilder};
use datafusion_spatial_geometry::algorithm::construct;
use datafusion_spatial_geometry::cells::{geohash, hilbert, web_tiles};
use datafusion_spatial_geometry::{Geometry, Prepared, Rect, Result, Wkb, Xy};

use crate::declare::{AnyKind, Call, Function, LonLat, Nullable, Output, Returns, Typed};

pub fn functions() -> Vec<Function> {
    vec![
        Function::new("ST_GeoHash")
            .summary(
                "The geohash of the centre of a value's box. Without a length it is that of \
                 the smallest cell around the box, and 20 characters for a point.",
            )
            .example("ST_GeoHash(ST_Point(-73.98, 40.75), 6)", "dr5rud")
            .overload(
                "geom, length",
                |AnyKind(LonLat(geom)): AnyKind<LonLat<Wkb>>, length: Option<i64>| {
                    let length = length.and_then(|length| length.try_into().ok());
                    geom.bounds().map(|bounds| GeohashOf { bounds, length })
                },
            ),
        Function::new("ST_GeomFromGeoHash")
            .alias("ST_Box2DFromGeoHash")
            .summary("The cell of a geohash, or of its first characters, with no SRID.")
            .example(
                "ST_GeomFromGeoHash('s')",
                "POLYGON((0 0,0 45,45 45,45 0,0 0))",
            )
            .overload(
                "geohash, length",
                |hash: &str, length: Option<Nullable<i64>>| {
                    cell_of(hash, length).map(|cell| match cell {
                        Rect { min, max } if min == max => Geometry::point(min.x, min.y),
                        _ => construct::make_envelope(cell),
                    })
                },
            ),
        Function::new("ST_PointFromGeoHash")
            .summary("The centre of the cell of a geohash, or of its first characters.")
            .example("ST_PointFromGeoHash('s')", "POINT(22.5 22.5)")
            .overload(
                "geohash, length",
                |hash: &str, length: Option<Nullable<i64>>| {
                    cell_of(hash, length).map(|cell| cell.center())
                },
            ),
        Function::new("ST_GeoHashCover")
            .summary(
                "The geohashes of a length from 1 to 12 that any point of a value has, \
                 as a sorted list. A cell holds its west and south borders only.",
            )
            .example(
                "array_to_string(ST_GeoHashCover('LINESTRING(1 1,50 1)', 1), ' ')",
                "s t",
            )
            .overload("geom, length", |LonLat(geom): LonLat<Wkb>, length: i64| {
                geohash::cover(geom, length)
            }),
        Function::new("ST_GeoHashNeighbors")
            .summary("The cells around a geohash, clockwise from the north: 8, or 5 at a pole.")
            .example(
                "array_to_string(ST_GeoHashNeighbors('s'), ' ')",
                "u v t m k 7 e g",
            )
            .overload("geohash", geohash::neighbours),
        Function::new("ST_QuadKey")
            .summary("The Bing Maps key of the tile that holds a point, at a level from 1 to 23.")
            .example("ST_QuadKey(ST_Point(11.08, 49.45), 10)", "1202033313")
            .overload(
                "point, level",
                |AnyKind(LonLat(point)): AnyKind<LonLat<Wkb>>, level: i64| {
                    let point = point.to_point()?;
                    point
                        .map(|point| web_tiles::quadkey(point.xy(), level))
                        .transpose()
                },
            )
            .overload(
                "longitude, latitude, level",
                |x: f64, y: f64, level: i64| web_tiles::quadkey(Xy { x, y }, level),
            ),
        Function::new("ST_SortKey")
            .summary("The key by which ORDER BY sorts a value: where the centre of its box lies on PostGIS's Hilbert curve. Empty values come first.")
            .example("ST_SortKey('POINT(1 1)') < ST_SortKey('POINT(0 1)')", "true")
            .overload("geom", |geom: Typed| -> Result<i64> {
                let srid = geom.spatial_type.crs.srid();
                Ok(centre(geom.wkb)?.map_or(i64::MIN, |centre| hilbert::sort_key(centre, srid)))
            }),
        Function::new("ST_Hilbert")
            .alias("sd_order")
            .summary(
                "A sort key that keeps near values together: where the centre of a value's box \
                 lies on a Hilbert curve. With bounds, the curve fills their box in 2^32 steps. \
                 NULL if either is empty.",
            )
            .example(
                "ST_Hilbert(ST_Point(3, 5), ST_MakeEnvelope(0, 0, 8, 8))",
                "2013265920",
            )
            .overload("geom", |AnyKind(geom): AnyKind<Wkb>| {
                centre(geom).map(|centre| centre.map(hilbert::key))
            })
            .overload(
                "geom, bounds",
                |geom: Wkb, frame: &Prepared| -> Result<Option<i64>> {
                    let centre = centre(geom)?.filter(|_| !frame.is_empty());
                    Ok(centre.map(|centre| hilbert::key_within(centre, frame.bounds())))
                },
            )
            .first_crs_only(),
    ]
}

/// As in PostGIS, a length that is NULL or negative takes the whole geohash.
fn cell_of(hash: &str, length: Option<Nullable<i64>>) -> Result<Rect> {
    let length = length.and_then(|length| length.0?.try_into().ok());
    geohash::decode(hash, length.unwrap_or(usize::MAX))
}

fn centre(geom: Wkb) -> Result<Option<Xy>> {
    let bounds = geom.bounds()?;
    Ok((!bounds.is_empty()).then(|| bounds.center()))
}

/// A geohash that is spelt out in a buffer that all rows share.
struct GeohashOf {
    bounds: Rect,
    length: Option<usize>,
}

impl Output for GeohashOf {
    const RETURNS: Returns = String::RETURNS;
    type Builder = (StringViewBuilder, String);

    fn builder(call: &Call) -> Self::Builder {
        (<&str>::builder(call), String::new())
    }

    #[inline]
    fn push(self, (hashes, hash): &mut Self::Builder) -> Result<()> {
        hash.clear();
        let is_present = geohash::append_bounds(self.bounds, self.length, hash)?;
        hashes.append_option(is_present.then_some(hash));
        Ok(())
    }

    fn push_null((hashes, _): &mut Self::Builder) {
        hashes.append_null();
    }

    fn finish((hashes, _): Self::Builder) -> ArrayRef {
        <&str>::finish(hashes)
    }
}
