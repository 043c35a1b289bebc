use datafusion_spatial_geometry::wkb::{self, ByteOrder, Flavor};
use datafusion_spatial_geometry::{Error, Geometry, Result, geohash, refuse, wkt};
use datafusion_spatial_types::Crs;

use crate::declare::{AnyKind, Function, Typed};

pub fn functions() -> Vec<Function> {
    vec![
        Function::new("ST_AsText")
            .summary("ISO WKT, with at most 15 decimals unless told otherwise.")
            .example("ST_AsText(ST_Point(1.256, 2), 2)", "POINT(1.26 2)")
            .overload("geom, max_decimals", |AnyKind(geometry): AnyKind<Geometry>, max: Option<i64>| text(|out| wkt::write(&geometry, decimals(max), out))),
        Function::new("ST_AsEWKT")
            .summary("PostGIS's extended WKT, which begins with the SRID.")
            .example("ST_AsEWKT(ST_Point(1, 2, 4326))", "SRID=4326;POINT(1 2)")
            .overload("geom, max_decimals", |value: Typed, max: Option<i64>| {
                let geometry = value.wkb.to_geometry()?;
                text(|out| wkt::write_extended(&geometry, value.spatial_type.crs.srid(), decimals(max), out))
            }),
        Function::new("ST_AsBinary")
            .summary("ISO WKB: little-endian (`'NDR'`) unless `'XDR'` is asked for.")
            .example("encode(ST_AsBinary(ST_Point(1, 2)), 'hex')", "0101000000000000000000f03f0000000000000040")
            .overload("geom, byte_order", |value: Typed, order: Option<&str>| binary(&value, Flavor::Iso, order)),
        Function::new("ST_AsEWKB")
            .summary("PostGIS's extended WKB, which carries the SRID.")
            .example("encode(ST_AsEWKB(ST_Point(1, 2, 4326)), 'hex')", "0101000020e6100000000000000000f03f0000000000000040")
            .overload("geom, byte_order", extended_binary),
        Function::new("ST_AsHEXEWKB")
            .summary("Extended WKB in hexadecimal. A cast to text gives the same.")
            .example("ST_AsHEXEWKB(ST_Point(1, 2), 'XDR')", "00000000013FF00000000000004000000000000000")
            .overload("geom, byte_order", |value: Typed, order: Option<&str>| extended_binary(value, order).map(hex::encode_upper)),
        Function::new("ST_GeoHash")
            .summary("The geohash of the centre of a value's box. Without a length it is that of the smallest cell around the box, and 20 characters for a point.")
            .example("ST_GeoHash(ST_Point(-73.98, 40.75), 6)", "dr5rud")
            .overload("geom, length", |value: Typed, length: Option<i64>| {
                let crs = &value.spatial_type.crs;
                if !matches!(*crs, Crs::Unknown | Crs::WGS84) && !crs.is_lon_lat() {
                    refuse!("a geohash needs longitude and latitude, which {crs} is not; use ST_Transform(.., 4326) first");
                }
                let length = length.and_then(|length| usize::try_from(length).ok()).filter(|&length| length > 0);
                geohash::encode_bounds(value.wkb.bounds()?, length)
            }),
    ]
}

fn decimals(max: Option<i64>) -> usize {
    max.map_or(wkt::DEFAULT_DECIMALS, |max| {
        usize::try_from(max).unwrap_or(0)
    })
}

fn text(write: impl FnOnce(&mut Vec<u8>)) -> Result<String> {
    let mut bytes = Vec::with_capacity(256);
    write(&mut bytes);
    String::from_utf8(bytes).map_err(|cause| Error::new(cause.to_string()))
}

fn extended_binary(value: Typed, order: Option<&str>) -> Result<Vec<u8>> {
    binary(
        &value,
        Flavor::Extended {
            srid: value.spatial_type.crs.srid(),
        },
        order,
    )
}

fn binary(value: &Typed, flavor: Flavor, order: Option<&str>) -> Result<Vec<u8>> {
    let order = match order {
        Some(name) if name.eq_ignore_ascii_case("XDR") => ByteOrder::Big,
        Some(name) if !name.eq_ignore_ascii_case("NDR") => {
            refuse!("the byte order must be 'NDR' or 'XDR', not '{name}'")
        }
        _ => ByteOrder::Little,
    };
    let mut bytes = Vec::with_capacity(value.wkb.bytes().len() + size_of::<i32>());
    wkb::write_as(&value.wkb.to_geometry()?, flavor, order, &mut bytes);
    Ok(bytes)
}
