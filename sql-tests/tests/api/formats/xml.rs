//! KML, KMZ and GPX.

use std::io::{Cursor, Write};

use zip::ZipWriter;
use zip::write::SimpleFileOptions;

use super::Files;

const KML: &str = r#"<?xml version="1.0" encoding="UTF-8"?>
<kml xmlns="http://earth.google.com/kml/2.1"><Document><name>Trip</name>
<Schema name="s"><SimpleField name="beds" type="int"/></Schema>
<Folder><name>Huts</name>
  <Placemark><name>Bed &amp; &lt;Köln&gt;</name><description><![CDATA[<b>dry</b>]]></description>
    <TimeStamp><when>2020-01-02T03:04:05+01:00</when></TimeStamp>
    <ExtendedData><SchemaData><SimpleData name="beds">12</SimpleData></SchemaData>
      <Data name="code"><value>007</value></Data></ExtendedData>
    <Point><coordinates> 7, 50 </coordinates></Point></Placemark>
  <Placemark><name>Nowhere</name><Point><coordinates/></Point></Placemark>
</Folder>
<Placemark><MultiGeometry><LineString><coordinates>0,0 1,1</coordinates></LineString>
  <LineString><coordinates>2,2 3,3</coordinates></LineString></MultiGeometry></Placemark>
<Placemark><gx:Track><gx:coord>1 2 3</gx:coord><gx:coord>4 5 6</gx:coord></gx:Track></Placemark>
</Document></kml>"#;

const GPX: &str = r#"<gpx version="1.1" xmlns="http://www.topografix.com/GPX/1/1" xmlns:x="urn:x">
<wpt lat="50" lon="180"><name>Hut</name><ele>12.5</ele><sym/></wpt>
<trk><name>Walk</name><trkseg>
  <trkpt lat="1" lon="2"><time>2020-01-02T03:04:05Z</time><extensions><x:a><x:hr>140</x:hr></x:a></extensions></trkpt>
  <trkpt lat="3" lon="4"/></trkseg></trk></gpx>"#;

pub(super) fn zipped(name: &str, content: &[u8]) -> Vec<u8> {
    let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
    zip.start_file(name, SimpleFileOptions::default()).unwrap();
    zip.write_all(content).unwrap();
    zip.finish().unwrap().into_inner()
}

#[tokio::test]
async fn each_placemark_is_a_row_in_any_encoding() {
    let files = Files::new();
    let latin = KML
        .replace("UTF-8", "ISO-8859-1")
        .chars()
        .map(|own| own as u8)
        .collect();
    let wide = format!("\u{feff}{KML}")
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    for (name, content) in [
        ("a.kml", KML.into()),
        ("b.kml", latin),
        ("c.kml", wide),
        ("a.kmz", zipped("doc.kml", KML.as_bytes())),
    ] {
        files.write(name, content);
        assert_eq!(
            files.rows(&format!("SELECT * FROM '$/{name}'")).await,
            [
                "Bed & <Köln>|<b>dry</b>|Huts|2020-01-02T02:04:05|12|007|POINT(7 50)",
                "Nowhere|NULL|Huts|NULL|NULL|NULL|NULL",
                "NULL|NULL|Trip|NULL|NULL|NULL|MULTILINESTRING((0 0,1 1),(2 2,3 3))",
                "NULL|NULL|Trip|NULL|NULL|NULL|LINESTRING Z (1 2 3,4 5 6)",
            ]
        );
    }
    assert_eq!(
        files
            .rows("SELECT sum(beds), count(*) FROM ST_Read('$/a.kmz', layer => 'Huts')")
            .await,
        ["12|2"]
    );
    assert_eq!(
        files
            .rows("SELECT layer, geometry_type, srid, row_count FROM ST_Layers('$/a.kml')")
            .await,
        [
            "Huts|POINT|4326|2",
            "Trip|LINESTRING Z, MULTILINESTRING|4326|2"
        ]
    );
    files.damage("a.kml", "a.kml").await;
}

#[tokio::test]
async fn a_gpx_file_has_tracks_and_their_points() {
    let files = Files::new();
    files.write("a.gpx", GPX);
    assert_eq!(
        files
            .rows("SELECT layer, name, ele, geometry FROM '$/a.gpx'")
            .await,
        [
            "waypoints|Hut|12.5|POINT(180 50)",
            "tracks|Walk|NULL|MULTILINESTRING((2 1,4 3))"
        ]
    );
    assert_eq!(
        files.rows("SELECT track_seg_point_id, time, hr, geom FROM ST_Read('$/a.gpx', layer => 'track_points')").await,
        ["0|2020-01-02T03:04:05|140|POINT(2 1)", "1|NULL|NULL|POINT(4 3)"]
    );
    files
        .assert_fails(
            "FROM ST_Read('$/a.gpx', layer => 'roads')",
            &["no layer 'roads'", "'route_points'"],
        )
        .await;
    files.damage("a.gpx", "a.gpx").await;
}

#[tokio::test]
async fn nothing_is_fetched_or_expanded() {
    let files = Files::new();
    let deep = format!(
        "<kml>{}{}</kml>",
        "<Folder>".repeat(50_000),
        "</Folder>".repeat(50_000)
    );
    for (content, cause) in [
        (r#"<!DOCTYPE kml [<!ENTITY a "b">]><kml>&a;</kml>"#, "DTD"),
        (
            "<kml><NetworkLink><Link><href>other.kml</href></Link></NetworkLink></kml>",
            "not fetched",
        ),
        ("<html/>", "not KML"),
        (&deep, "nested deeper"),
    ] {
        files.write("a.kml", content);
        files.assert_unreadable("a.kml", cause).await;
    }
}
