//! Shapefiles, as the extension and the content of each part.

use std::io::{Cursor, Write};

use shapefile::record::EsriShape;
use shapefile::{Point, ShapeWriter};
use zip::ZipWriter;
use zip::write::SimpleFileOptions;

pub type Parts = Vec<(&'static str, Vec<u8>)>;

/// A column's name, type letter, width and decimals.
pub type Column<'a> = (&'a str, u8, u8, u8);

/// Each record starts with its mark of deletion.
pub fn new<S: EsriShape>(shapes: &[S], columns: &[Column], records: &[impl AsRef<[u8]>]) -> Parts {
    let (mut shp, mut shx) = (Cursor::new(Vec::new()), Cursor::new(Vec::new()));
    let writer = ShapeWriter::with_shx(&mut shp, &mut shx);
    writer.write_shapes(shapes).unwrap();

    let mut dbf = vec![3, 120, 1, 1];
    dbf.extend((records.len() as u32).to_le_bytes());
    dbf.extend((33 + 32 * columns.len() as u16).to_le_bytes());
    dbf.extend((1 + columns.iter().map(|own| u16::from(own.2)).sum::<u16>()).to_le_bytes());
    dbf.resize(32, 0);
    for &(name, letter, width, decimals) in columns {
        let mut entry = [0; 32];
        entry[..name.len()].copy_from_slice(name.as_bytes());
        (entry[11], entry[16], entry[17]) = (letter, width, decimals);
        dbf.extend(entry);
    }
    dbf.push(b'\r');
    dbf.extend(records.iter().flat_map(AsRef::as_ref));
    vec![
        ("shp", shp.into_inner()),
        ("shx", shx.into_inner()),
        ("dbf", dbf),
    ]
}

/// With the one column `id`, which counts from 0.
pub fn numbered<S: EsriShape>(shapes: &[S]) -> Parts {
    let records: Vec<_> = (0..shapes.len()).map(|id| format!(" {id:6}")).collect();
    new(shapes, &[("id", b'N', 6, 0)], &records)
}

pub fn of_points(points: &[(f64, f64)]) -> Parts {
    numbered(&Vec::from_iter(
        points.iter().map(|&(x, y)| Point::new(x, y)),
    ))
}

/// A zip file of some shapefiles, each with its name.
pub fn zipped(layers: &[(&str, &Parts)]) -> Vec<u8> {
    let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
    for (name, parts) in layers {
        for (extension, bytes) in *parts {
            let options = SimpleFileOptions::default();
            zip.start_file(format!("{name}.{extension}"), options)
                .unwrap();
            zip.write_all(bytes).unwrap();
        }
    }
    zip.finish().unwrap().into_inner()
}
