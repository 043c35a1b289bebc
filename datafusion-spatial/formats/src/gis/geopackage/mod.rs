//! GeoPackage: tables in a SQLite file, whose geometries are WKB behind a small header.

mod rtree;
mod scan;

use arrow_schema::{DataType, Field};
use datafusion_spatial_types::Crs;
use rusqlite::{Connection, OpenFlags, OptionalExtension};

use super::{TIMESTAMP, choose_layer, geometry_field};
use crate::cause::{Outcome, fail, located};
use crate::read::file::File;
use crate::read::output::Output;
use crate::read::reader::Reader;

#[derive(Debug)]
pub struct GeoPackage {
    pub layer: Option<String>,
}

struct Layer {
    database: Connection,
    table: String,
    geometry: Field,
    /// With the geometry among them.
    columns: Vec<Field>,
}

impl GeoPackage {
    fn open(&self, file: &File) -> Outcome<Layer> {
        let database = connect(file)?;
        let mut layers: Vec<(String, String, i64)> = database
            .prepare("SELECT table_name, column_name, srs_id FROM gpkg_geometry_columns ORDER BY 1")
            .map_err(|cause| located("it is not a GeoPackage with features", cause.into()))?
            .query_map([], |row| row.try_into())?
            .collect::<Result<_, _>>()?;
        let names: Vec<_> = layers.iter().map(|layer| layer.0.as_str()).collect();
        let chosen = choose_layer(&names, self.layer.as_deref())?;
        let (table, geometry, srs_id) = layers.swap_remove(chosen);

        let mut columns: Vec<_> = database
            .prepare("SELECT name, type FROM pragma_table_info(?)")?
            .query_map([&table], |row| {
                let (name, declared): (String, String) = row.try_into()?;
                Ok(Field::new(name, data_type(&declared), true))
            })?
            .collect::<Result<_, _>>()?;
        let is_geometry = |column: &&mut Field| column.name().eq_ignore_ascii_case(&geometry);
        let Some(column) = columns.iter_mut().find(is_geometry) else {
            fail!("it lists the column '{geometry}' of layer '{table}', but has no such column");
        };
        *column = geometry_field(column.name(), crs(&database, srs_id)?);
        Ok(Layer {
            geometry: column.clone(),
            database,
            table,
            columns,
        })
    }
}

impl Reader for GeoPackage {
    fn extension(&self) -> &'static str {
        "gpkg"
    }

    fn describe(&self, file: &File) -> Outcome<Vec<Field>> {
        Ok(self.open(file)?.columns)
    }

    fn has_index(&self) -> bool {
        true
    }

    fn read(&self, file: &File, output: &Output) -> Outcome {
        scan::read(file, &self.open(file)?, output)
    }
}

fn connect(file: &File) -> Outcome<Connection> {
    let Some(path) = file.local_path()? else {
        fail!("a GeoPackage can only be read from a local disk; download it first");
    };
    // A connection stays on one thread.
    let flags = OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_NO_MUTEX;
    let database = Connection::open_with_flags(path, flags)?;
    // A layer may be a view, which is SQL of the file's own.
    database.pragma_update(None, "trusted_schema", false)?;
    Ok(database)
}

fn quoted(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}

fn crs(database: &Connection, srs_id: i64) -> Outcome<Crs> {
    let query = "SELECT organization, organization_coordsys_id, definition \
                 FROM gpkg_spatial_ref_sys WHERE srs_id = ?";
    let found: Option<(String, i32, String)> = database
        .query_row(query, [srs_id], |row| row.try_into())
        .optional()?;
    Ok(match found {
        // These two stand for an undefined system.
        _ if matches!(srs_id, -1 | 0) => Crs::Unknown,
        None => fail!("it does not define its CRS, number {srs_id}"),
        Some((by, code, _)) if by.eq_ignore_ascii_case("EPSG") => Crs::from_srid(code),
        // GDAL writes the latter for a layer without a CRS.
        Some((_, _, wkt)) if wkt == "undefined" || wkt.starts_with("LOCAL_CS[\"Undefined") => {
            Crs::Unknown
        }
        Some((_, _, wkt)) => Crs::from_text(&wkt),
    })
}

/// SQLite does not enforce the width of a number, so each gets the widest type.
fn data_type(declared: &str) -> DataType {
    let name = declared.split('(').next().unwrap_or_default();
    match name.trim().to_ascii_uppercase().as_str() {
        "BOOLEAN" => DataType::Boolean,
        "TINYINT" | "SMALLINT" | "MEDIUMINT" | "INT" | "INTEGER" | "BIGINT" => DataType::Int64,
        "FLOAT" | "DOUBLE" | "REAL" | "NUMERIC" => DataType::Float64,
        "BLOB" => DataType::BinaryView,
        "DATE" => DataType::Date32,
        "DATETIME" => TIMESTAMP,
        _ => DataType::Utf8View,
    }
}
