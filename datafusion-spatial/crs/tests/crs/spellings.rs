//! Which definitions are a known system, and what is written for the others.

use datafusion_spatial_crs::System::{self, Code, Text};

use crate::{assert_near, assert_refused, moved};

const NAD83: &str = r#"GEOGCS["GCS_North_American_1983",DATUM["D_North_American_1983",SPHEROID["GRS_1980",6378137.0,298.257222101]],PRIMEM["Greenwich",0.0],UNIT["Degree",0.0174532925199433]]"#;
const WGS84: &str = r#"GEOGCS["GCS_WGS_1984",DATUM["D_WGS_1984",SPHEROID["WGS_1984",6378137,298.257223563]],PRIMEM["Greenwich",0],UNIT["Degree",0.01745329]]"#;

fn long_island() -> String {
    format!(
        r#"PROJCS["NAD_1983_StatePlane_New_York_Long_Island_FIPS_3104_Feet",{NAD83},PROJECTION["Lambert_Conformal_Conic"],PARAMETER["False_Easting",984250.0],PARAMETER["False_Northing",0.0],PARAMETER["Central_Meridian",-74.0],PARAMETER["Standard_Parallel_1",40.66666666666666],PARAMETER["Standard_Parallel_2",41.03333333333333],PARAMETER["Latitude_Of_Origin",40.16666666666666],UNIT["Foot_US",0.3048006096012192]]"#
    )
}

#[test]
fn codes_in_any_notation() {
    for (text, code) in [
        ("epsg:2263", 2263),
        ("ESRI:54009", 54009),
        ("+init=epsg:4326", 4326),
        (" +init=EPSG:2263 +no_defs ", 2263),
        ("urn:ogc:def:crs:EPSG::2263", 2263),
        ("urn:ogc:def:crs:EPSG:6.6:2263", 2263),
        ("urn:x-ogc:def:crs:EPSG:2263", 2263),
        ("urn:ogc:def:crs:OGC:1.3:CRS84", 4326),
        ("http://www.opengis.net/def/crs/EPSG/0/2263", 2263),
        ("https://www.opengis.net/def/crs/OGC/1.3/CRS84", 4326),
        ("http://www.opengis.net/gml/srs/epsg.xml#2263", 2263),
        ("EPSG:28992+5709", 28992),
        ("urn:ogc:def:crs,crs:EPSG::27700,crs:EPSG::5701", 27700),
    ] {
        assert_eq!(Text(text).code(), Some(code), "{text}");
    }
    for retired in [900_913, 3785, 102_100, 102_113] {
        assert_near(
            moved(Code(4326), Code(retired), [10.0, 50.0]),
            [1_113_194.91, 6_446_275.84],
            0.01,
        );
        assert_eq!(Code(3857).is_usual_beside(Code(retired)), Some(true));
    }
    assert_eq!(Code(7415).is_usual_beside(Code(28992)), Some(false));
    assert_eq!(Code(4326).is_usual_beside(Code(4269)), None);
}

#[test]
fn a_definition_is_known_by_its_name_and_its_numbers() {
    let own = long_island();
    let with_code = format!(r#"{},AUTHORITY["EPSG","2263"]]"#, &own[..own.len() - 1]);
    let vertical =
        r#"VERTCS["NAVD_1988",VDATUM["North_American_Vertical_Datum_1988"],UNIT["Meter",1.0]]"#;
    let old_web = format!(
        r#"PROJCS["WGS_84_Pseudo_Mercator",{WGS84},PROJECTION["Mercator"],PARAMETER["standard_parallel_1",0.0],UNIT["Meter",1]]"#
    );
    for (text, code) in [
        (own.clone(), Some(2263)),
        (
            own.replace(',', ",\r\n  ").replace("PROJCS", "projcs"),
            Some(2263),
        ),
        (format!("{own},{vertical}"), Some(2263)),
        (format!(r#"COMPD_CS["both",{own},{vertical}]"#), Some(2263)),
        (WGS84.to_owned(), Some(4326)),
        (old_web.clone(), Some(3857)),
        (
            old_web.replace("WGS_84_Pseudo", "WGS_1984_World"),
            Some(3395),
        ),
        (
            "+proj=utm +zone=18 +datum=WGS84 +units=m +no_defs".to_owned(),
            Some(32618),
        ),
        ("+proj=longlat +datum=NAD83".to_owned(), Some(4269)),
        (
            "+proj=merc +a=6378137 +b=6378137 +lat_ts=0 +k=1 +nadgrids=@null +wktext".to_owned(),
            Some(3857),
        ),
        // The name or the code alone is not enough, and neither are the numbers.
        (own.replace("984250.0", "984260.0"), None),
        (with_code.replace("0.3048006096012192", "0.3048"), None),
        (own.replace("D_North_American_1983", "D_ETRS_1989"), None),
        (own.replace("NAD_1983_StatePlane", "Our_Own"), None),
        (
            own.replace("298.257222101]]", "298.257222101],TOWGS84[7,8,9]]"),
            None,
        ),
        ("+proj=utm +zone=18 +ellps=GRS80".to_owned(), None),
    ] {
        assert_eq!(Text(&text).code(), code, "{text}");
    }
    let renamed = own.replace("NAD_1983_StatePlane", "Our_Own");
    assert_eq!(Code(2263).is_usual_beside(Text(&renamed)), Some(true));
    assert_near(
        moved(Text("+init=epsg:2263 +units=m"), Code(2263), [3e5, 0.0]),
        [984_250.0, 0.0],
        1e-4,
    );
}

#[test]
fn what_is_written_reads_back_as_the_same() {
    for words in [
        "+proj=aeqd +lat_0=40 +lon_0=-74 +datum=WGS84 +units=km",
        "+proj=lcc +lat_1=33 +lon_0=-96 +datum=NAD83 +units=us-ft",
        "+proj=lcc +lat_1=33 +lat_2=45 +lon_0=-96 +datum=NAD27",
        "+proj=tmerc +lon_0=15 +axis=wsu +ellps=intl +towgs84=1,2,3,0.1,0.2,0.3,4 +pm=paris",
        "+proj=stere +lat_0=-90 +lat_ts=-60 +R=6371000",
        "+proj=omerc +lat_0=4 +lonc=115 +alpha=53 +no_uoff +ellps=evrstSS",
        "+proj=somerc +lat_0=46 +lon_0=7 +ellps=bessel +nadgrids=chenyx06a.gsb",
        "+proj=geos +h=35786023 +sweep=x +ellps=GRS80",
        "+proj=eck2 +lon_0=10 +datum=WGS84",
        "+proj=geocent +ellps=airy",
    ] {
        let json = Text(words).to_projjson();
        assert!(
            json["type"].as_str().unwrap().ends_with("CRS") && System::kept_in(&json).is_none()
        );
        assert!(
            Text(words)
                .is_usual_beside(Text(&json.to_string()))
                .is_some(),
            "{words}: {json}"
        );
    }
    assert_eq!(
        System::kept_in(&Text("IGNF:LAMB93").to_projjson()),
        Some("IGNF:LAMB93")
    );
    for code in [102_003, 31700, 29183, 7415, 999_999] {
        assert_eq!(
            Text(&Code(code).to_projjson().to_string()).code(),
            Some(code)
        );
    }
}

#[test]
fn what_cannot_be_used_is_named() {
    for (text, cause) in [
        ("mercator", "not an EPSG code"),
        ("EPSG:123456", "not a known EPSG or Esri code"),
        ("+proj=eck2 +datum=WGS84", "the projection 'eck2'"),
        ("+proj=aeqd +guam +datum=WGS84", "+guam"),
        ("+proj=longlat +datum=WGS84 +lon_wrap=180", "+lon_wrap"),
        (
            "+proj=tmerc +lon_0=10d30 +datum=WGS84",
            "not a plain number",
        ),
        ("+proj=utm +zone=61 +datum=WGS84", "+zone"),
        ("+proj=longlat +ellps=intl +towgs84=1,2", "three or seven"),
        (
            &long_island().replace("False_Northing\",0.0", "Twist\",2.0"),
            "not supported",
        ),
        (&long_island().replace("6378137.0", "-1"), "no proper size"),
        (
            &format!("{}]", "A[".repeat(100_000)),
            "nested more than 64 deep",
        ),
        (
            r#"LOCAL_CS["site",UNIT["metre",1]]"#,
            "not a geographic, geocentric or projected",
        ),
    ] {
        assert_refused(moved(Text(text), Code(4326), [0.0; 2]), cause);
    }
}

#[test]
fn damaged_definitions_never_panic() {
    let mut random = fastrand::Rng::with_seed(15);
    let words = "+proj=omerc +lat_0=4 +lonc=115 +alpha=53 +ellps=intl +towgs84=1,2,3 +units=ft";
    let texts = [
        long_island(),
        Text(words).to_projjson().to_string(),
        words.to_owned(),
    ];
    let mut used = 0;
    for round in 0..600 {
        let mut bytes = texts[round % 3].clone().into_bytes();
        for _ in 0..random.usize(1..4) {
            let at = random.usize(..bytes.len());
            bytes[at] = *random.choice(b"09-e.,[]\"+= ").unwrap();
        }
        let text = String::from_utf8(bytes).unwrap();
        assert!(Text(&text).to_projjson().is_object());
        used += usize::from(moved(Text(&text), Code(4326), [1e3, 1e3]).is_ok());
    }
    assert!(used > 20, "{used}");
}
