//! PMTiles, taken apart again.

use std::collections::{BTreeMap, BTreeSet};
use std::io::Read;

use super::Files;

fn varint(bytes: &mut &[u8]) -> u64 {
    let len = bytes.iter().position(|own| *own < 0x80).unwrap() + 1;
    (bytes.split_off(..len).unwrap().iter().rev())
        .fold(0, |all, own| all << 7 | u64::from(own & 0x7f))
}

/// The fields of a message that have this number, and hold bytes.
fn fields(mut message: &[u8], number: u64) -> Vec<&[u8]> {
    let mut found = Vec::new();
    while !message.is_empty() {
        let (tag, value) = (varint(&mut message), varint(&mut message));
        if tag & 7 == 2 {
            let bytes = message.split_off(..value as usize).unwrap();
            found.extend((tag >> 3 == number).then_some(bytes));
        }
    }
    found
}

fn unzipped(bytes: &[u8]) -> Vec<u8> {
    let mut plain = Vec::new();
    flate2::read::GzDecoder::new(bytes)
        .read_to_end(&mut plain)
        .unwrap();
    plain
}

#[derive(Default)]
struct Zoom {
    /// The first attribute of each feature.
    ids: BTreeSet<u64>,
    tiles: u64,
    largest: usize,
}

fn zooms(file: &[u8]) -> BTreeMap<u32, Zoom> {
    let header =
        |word: usize| u64::from_le_bytes(file[8 * word..][..8].try_into().unwrap()) as usize;
    let (mut zooms, mut directories) = (
        BTreeMap::<_, Zoom>::new(),
        vec![&file[header(1)..][..header(2)]],
    );
    while let Some(directory) = directories.pop() {
        let directory = unzipped(directory);
        let mut bytes = &directory[..];
        let count = varint(&mut bytes);
        let [steps, runs, lens, offsets] =
            [(); 4].map(|()| Vec::from_iter((0..count).map(|_| varint(&mut bytes))));
        let (mut id, mut end) = (0, 0);
        for entry in 0..count as usize {
            let start = offsets[entry].checked_sub(1).unwrap_or(end);
            (id, end) = (id + steps[entry], start + lens[entry]);
            let part = |base| &file[header(base)..][start as usize..end as usize];
            if runs[entry] == 0 {
                directories.push(part(5));
                continue;
            }
            let (zoom, tile) = (
                zooms.entry((3 * id + 1).ilog(4)).or_default(),
                unzipped(part(7)),
            );
            (zoom.tiles, zoom.largest) =
                (zoom.tiles + runs[entry], zoom.largest.max(part(7).len()));
            let layer = fields(&tile, 3)[0];
            let values = fields(layer, 4);
            for feature in fields(layer, 2) {
                let value = values[varint(&mut &fields(feature, 2)[0][1..]) as usize];
                zoom.ids.insert(varint(&mut &value[1..]));
            }
        }
    }
    zooms
}

#[tokio::test]
async fn only_low_zooms_are_thinned_and_a_lonely_point_stays() {
    let files = Files::with_memory_limit(40 << 20);
    let points = "SELECT n, repeat(to_hex(n * 2654435761), 20) AS note,
                  CASE n WHEN 0 THEN ST_Point(100, -30) ELSE ST_Point(-74 + n * 6353 % 10007 / 3e4, 40 + n * 7351 % 10037 / 3e4) END AS g
                  FROM range(12000) t(n)";
    files
        .rows(&format!("COPY ({points}) TO '$/a.pmtiles'"))
        .await;
    let zooms = zooms(&files.read("a.pmtiles"));
    assert!(zooms.keys().copied().eq(0..=10));
    assert!(zooms[&0].ids.len() < 6000 && zooms[&10].ids.len() == 12_000);
    assert!(
        zooms
            .values()
            .all(|own| own.ids.contains(&0) && own.largest <= 500_000)
    );
}

#[tokio::test]
async fn a_shape_of_any_size_is_in_the_deepest_zoom() {
    let files = Files::new();
    let shapes = "SELECT n, ST_SetSRID(g::geometry, 4326) AS g FROM (VALUES (1, 'POLYGON((1 1,1.0000001 1,1 1.0000001,1 1))'),
        (2, 'LINESTRING(5 5,5 5.0000001)'), (3, 'POINT(180 90)'), (4, NULL), (5, 'POLYGON EMPTY'),
        (6, 'GEOMETRYCOLLECTION(POINT(-20 3),LINESTRING(-170 -80,170 80))')) t(n, g)";
    files
        .rows(&format!(
            "COPY ({shapes}) TO '$/a.pmtiles' OPTIONS (min_zoom 2, max_zoom 5)"
        ))
        .await;
    let found = zooms(&files.read("a.pmtiles"));
    assert!(found.keys().copied().eq(2..=5));
    assert_eq!(found[&5].ids, [1, 2, 3, 6].into());

    // It covers 8 by 8 tiles of zoom 4, and its hole 4 by 4.
    let ring = "SELECT 1 AS n, ST_Difference(ST_Expand(ST_Point(0, 0, 3857), 9e6), ST_Expand(ST_Point(0, 0, 3857), 6e6)) AS g";
    files
        .rows(&format!(
            "COPY ({ring}) TO '$/a.pmtiles' OPTIONS (max_zoom 4)"
        ))
        .await;
    assert_eq!(zooms(&files.read("a.pmtiles"))[&4].tiles, 48);
    files
        .assert_fails(
            &format!("COPY ({ring}) TO '$/a.pmtiles' OPTIONS (max_zoom 20)"),
            &["lower max_zoom"],
        )
        .await;
    files
        .assert_fails(
            "COPY (SELECT ST_Point(1000, 5) AS g) TO '$/a.pmtiles'",
            &["column 'g'", "ST_SetSRID"],
        )
        .await;
}
