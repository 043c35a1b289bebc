//! The ways to write a code.

/// The SRID in `EPSG:2263`, `ESRI:54009`, `+init=epsg:4326`, or a URN or URL of OGC. Of a horizontal
/// and a vertical code, it is the first. 0 stands for no system.
pub fn code_in(text: &str) -> Option<i32> {
    // A definition runs to kilobytes.
    const MAX_BYTES: usize = 200;
    let text = text.trim();
    let text = (text.len() <= MAX_BYTES).then(|| text.to_ascii_lowercase())?;
    let words = text.split_whitespace();
    let mut words = words.filter(|own| !["+no_defs", "+type=crs", "+wktext"].contains(own));
    let (name, None) = (words.next()?, words.next()) else {
        return None;
    };
    if let Some((_, code)) = name.split_once("/gml/srs/epsg.xml#") {
        return by_authority("epsg", code);
    }
    let path = match name
        .split_once("/def/crs/")
        .filter(|_| name.starts_with("http"))
    {
        Some((_, path)) => path.split('&').next()?,
        None => {
            let starts = [
                "urn:ogc:def:crs,crs:",
                "urn:ogc:def:crs:",
                "urn:x-ogc:def:crs:",
                "+init=",
                "init=",
            ];
            let rest = starts.iter().find_map(|own| name.strip_prefix(own));
            rest.unwrap_or(name).split([',', '+']).next()?
        }
    };
    // A version may stand between the two.
    match path.split([':', '/']).collect::<Vec<_>>()[..] {
        [authority, code] | [authority, _, code] => by_authority(authority, code),
        _ => None,
    }
}

pub fn by_authority(authority: &str, code: &str) -> Option<i32> {
    match (
        authority.to_ascii_lowercase().as_str(),
        code.to_ascii_lowercase().as_str(),
    ) {
        ("ogc", "crs84") | ("crs", "84") => Some(4326),
        ("ogc", "crs84h") => Some(4979),
        ("ogc", "crs83") | ("crs", "83") => Some(4269),
        ("ogc", "crs27") | ("crs", "27") => Some(4267),
        ("epsg" | "esri" | "srid", code) => code.parse().ok().map(|own: i32| own.max(0)),
        _ => None,
    }
}
