//! The tables in which a [GeoPackage](https://www.geopackage.org/spec140/) lists its layers.

use datafusion_spatial_crs::System;
use datafusion_spatial_geometry::{Dims, GeometryType};
use datafusion_spatial_types::Crs;
use rusqlite::{Connection, OptionalExtension, params};

use super::quoted;
use crate::cause::{Outcome, fail};
use crate::gis::writing::Shapes;

/// Nobody sees the file unless it is complete, so it needs no journal.
pub const NEW_FILE: &str = "
    PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF;
    PRAGMA application_id = 0x47504B47; PRAGMA user_version = 10400;
    CREATE TABLE gpkg_spatial_ref_sys (
        srs_name TEXT NOT NULL, srs_id INTEGER NOT NULL PRIMARY KEY, organization TEXT NOT NULL,
        organization_coordsys_id INTEGER NOT NULL, definition TEXT NOT NULL, description TEXT);
    INSERT INTO gpkg_spatial_ref_sys VALUES
        ('Undefined Cartesian SRS', -1, 'NONE', -1, 'undefined', NULL),
        ('Undefined geographic SRS', 0, 'NONE', 0, 'undefined', NULL),
        ('WGS 84', 4326, 'EPSG', 4326, 'GEOGCS[\"WGS 84\",DATUM[\"WGS_1984\",\
SPHEROID[\"WGS 84\",6378137,298.257223563]],PRIMEM[\"Greenwich\",0],UNIT[\"degree\",0.0174532925199433],\
AXIS[\"Latitude\",NORTH],AXIS[\"Longitude\",EAST],AUTHORITY[\"EPSG\",\"4326\"]]', NULL);
    CREATE TABLE gpkg_contents (
        table_name TEXT NOT NULL PRIMARY KEY, data_type TEXT NOT NULL, identifier TEXT UNIQUE,
        description TEXT DEFAULT '',
        last_change DATETIME NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%fZ','now')),
        min_x DOUBLE, min_y DOUBLE, max_x DOUBLE, max_y DOUBLE,
        srs_id INTEGER REFERENCES gpkg_spatial_ref_sys (srs_id));";

const TABLES_FOR_FEATURES: &str = "
    CREATE TABLE IF NOT EXISTS gpkg_geometry_columns (
        table_name TEXT NOT NULL UNIQUE REFERENCES gpkg_contents (table_name), column_name TEXT NOT NULL,
        geometry_type_name TEXT NOT NULL, srs_id INTEGER NOT NULL REFERENCES gpkg_spatial_ref_sys (srs_id),
        z TINYINT NOT NULL, m TINYINT NOT NULL, PRIMARY KEY (table_name, column_name));
    CREATE TABLE IF NOT EXISTS gpkg_extensions (
        table_name TEXT, column_name TEXT, extension_name TEXT NOT NULL, definition TEXT NOT NULL,
        scope TEXT NOT NULL, UNIQUE (table_name, column_name, extension_name));";

/// GDAL takes this for no CRS, and the standard's own two for a CRS without a place.
const NO_CRS: (&str, i32, &str) = (
    "GDAL",
    99_999,
    r#"LOCAL_CS["Undefined SRS",LOCAL_DATUM["unknown",32767],UNIT["unknown",0],AXIS["Easting",EAST],AXIS["Northing",NORTH]]"#,
);

/// Above the codes of EPSG and Esri.
const FIRST_CUSTOM_ID: i32 = 1_000_000;

pub fn type_name(shapes: &Shapes) -> &'static str {
    shapes.only_type().map_or("GEOMETRY", GeometryType::name)
}

/// Lists a layer, and removes one that had its name. Gives the number of its CRS.
pub fn register(
    database: &Connection,
    layer: &str,
    geometry: &str,
    shapes: &Shapes,
) -> Outcome<i32> {
    database.execute_batch(TABLES_FOR_FEATURES)?;
    remove(database, layer)?;
    let srs_id = srs_id(database, &shapes.crs())?;
    let bounds = Some(shapes.bounds).filter(|own| !own.is_empty());
    let [min, max] = [bounds.map(|own| own.min), bounds.map(|own| own.max)];
    database.execute(
        "INSERT INTO gpkg_contents (table_name, data_type, identifier, min_x, min_y, max_x, max_y, srs_id) \
         VALUES (?1, 'features', iif(?1 IN (SELECT identifier FROM gpkg_contents), NULL, ?1), ?2, ?3, ?4, ?5, ?6)",
        params![layer, min.map(|own| own.x), min.map(|own| own.y), max.map(|own| own.x), max.map(|own| own.y), srs_id],
    )?;
    // Never, always or in some. GeoPandas opens no layer of mixed types that always has Z.
    let presence = |has: fn(&Dims) -> bool| match shapes.dims.iter().filter(|own| has(own)).count()
    {
        0 => 0,
        all if all == shapes.dims.len() && shapes.only_type().is_some() => 1,
        _ => 2,
    };
    database.execute(
        "INSERT INTO gpkg_geometry_columns VALUES (?, ?, ?, ?, ?, ?)",
        params![
            layer,
            geometry,
            type_name(shapes),
            srs_id,
            presence(|own| own.z),
            presence(|own| own.m)
        ],
    )?;
    database.execute(
        "INSERT INTO gpkg_extensions VALUES \
         (?, ?, 'gpkg_rtree_index', 'http://www.geopackage.org/spec120/#extension_rtree', 'write-only')",
        [layer, geometry],
    )?;
    Ok(srs_id)
}

fn remove(database: &Connection, layer: &str) -> Outcome {
    let query = "SELECT type, coalesce(data_type, ''), 'rtree_' || name || '_' || column_name \
                 FROM sqlite_master LEFT JOIN gpkg_contents c ON c.table_name = name COLLATE NOCASE \
                 LEFT JOIN gpkg_geometry_columns g ON g.table_name = name COLLATE NOCASE \
                 WHERE name = ? COLLATE NOCASE";
    let found: Option<(String, String, Option<String>)> =
        (database.query_row(query, [layer], |row| row.try_into())).optional()?;
    if let Some((kind, content, tree)) = found {
        if !matches!(&*content, "features" | "attributes") {
            fail!("its {kind} '{layer}' is no layer of features; choose another name");
        }
        database.execute(&format!("DROP {kind} {}", quoted(layer)), [])?;
        if let Some(tree) = tree {
            database.execute(&format!("DROP TABLE IF EXISTS {}", quoted(&tree)), [])?;
        }
    }
    let query = "SELECT t.name FROM sqlite_master t, pragma_table_info(t.name) c \
                 WHERE t.type = 'table' AND t.name GLOB 'gpkg_*' AND c.name = 'table_name'";
    let mut query = database.prepare(query)?;
    for list in Vec::from_iter(query.query_map([], |row| row.get::<_, String>(0))?) {
        let sql = format!(
            "DELETE FROM {} WHERE table_name = ? COLLATE NOCASE",
            quoted(&list?)
        );
        database.execute(&sql, [layer])?;
    }
    Ok(())
}

fn srs_id(database: &Connection, crs: &Crs) -> Outcome<i32> {
    let name = System::name_of(crs.srid());
    let (authority, code, wkt) = match crs.system() {
        Some(System::Code(code)) => (name.split(':').next().unwrap_or_default(), code, None),
        Some(custom) => ("NONE", FIRST_CUSTOM_ID, Some(custom.to_wkt()?)),
        None => (NO_CRS.0, NO_CRS.1, Some(NO_CRS.2.to_owned())),
    };
    let query = "SELECT srs_id FROM gpkg_spatial_ref_sys WHERE definition = ?3 \
                 OR ?3 IS NULL AND upper(organization) = ?1 AND organization_coordsys_id = ?2";
    let found = database.query_row(query, params![authority, code, wkt], |row| row.get(0));
    if let Some(id) = found.optional()? {
        return Ok(id);
    }
    let wkt = wkt.or_else(|| System::Code(code).to_wkt().ok());
    let wkt = wkt.as_deref().unwrap_or("undefined");
    let query = "SELECT iif(?1 IN (SELECT srs_id FROM gpkg_spatial_ref_sys), max(max(srs_id) + 1, ?2), ?1) \
                 FROM gpkg_spatial_ref_sys";
    let id: i32 = database.query_row(query, [code, FIRST_CUSTOM_ID], |row| row.get(0))?;
    // An extension adds a column for WKT 2, which takes no NULL.
    let (column, value) =
        match database.column_exists(None, "gpkg_spatial_ref_sys", "definition_12_063")? {
            true => (", definition_12_063", ", 'undefined'"),
            false => ("", ""),
        };
    database.execute(
        &format!(
            "INSERT INTO gpkg_spatial_ref_sys (srs_name, srs_id, organization, organization_coordsys_id, \
             definition{column}) VALUES (?, ?, ?, ?, ?{value})"
        ),
        params![System::short_name(wkt), id, authority, code, wkt],
    )?;
    Ok(id)
}
