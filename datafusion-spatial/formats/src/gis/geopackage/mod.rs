//! GeoPackage: tables in a SQLite file, whose geometries are WKB behind a small header.

mod rtree;
mod scan;
mod survey;
mod write;

use std::io::{self, BufReader, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use arrow_schema::Field;
use datafusion::common::Result;
use datafusion::datasource::physical_plan::FileSinkConfig;
use datafusion_spatial_crs::System;
use datafusion_spatial_types::Crs;
use rusqlite::{Connection, OpenFlags, OptionalExtension};
use tempfile::{NamedTempFile, TempPath};

use super::archive::Archive;
use super::values::SURVEYED_BYTES;
use super::{choose_layer, geometry_field};
use crate::cause::{Outcome, fail, located};
use crate::read::file::File;
use crate::read::output::Output;
use crate::read::reader::{Layers, Reader};
use crate::write::{Target, Writer};

#[derive(Debug)]
pub struct GeoPackage {
    pub layer: Option<String>,
}

/// SQLite reads only from a disk, so a file that is elsewhere or zipped is copied to one.
struct OnDisk {
    path: PathBuf,
    size: u64,
    _copy: Option<TempPath>,
}

impl OnDisk {
    fn new(file: &File) -> Outcome<Self> {
        if Archive::is_named_so(file) {
            let mut archive = Archive::open(file)?;
            let names = Vec::from_iter(archive.names_with("gpkg").map(str::to_owned));
            let [name] = &names[..] else {
                fail!(
                    "it holds {} .gpkg files, and not one; unpack it",
                    names.len()
                );
            };
            return Self::copy_of(archive.entry(name)?);
        }
        match file.local_path()? {
            Some(path) => Ok(Self {
                path,
                size: file.size(),
                _copy: None,
            }),
            None => Self::copy_of(file.stream(0..file.size())?),
        }
    }

    fn copy_of(content: impl Read) -> Outcome<Self> {
        let mut copy = NamedTempFile::new()?;
        Ok(Self {
            size: io::copy(&mut BufReader::with_capacity(1 << 20, content), &mut copy)?,
            path: copy.path().to_owned(),
            _copy: Some(copy.into_temp_path()),
        })
    }
}

struct Layer {
    database: Connection,
    file: OnDisk,
    table: String,
    /// The column by which SQLite orders the rows. A view has none.
    id: Option<String>,
    /// A table of attributes has none.
    geometry: Option<Field>,
    /// With the geometry among them.
    columns: Vec<Field>,
}

impl GeoPackage {
    fn open(&self, file: &File) -> Outcome<Layer> {
        let file = OnDisk::new(file)?;
        let database = open_to_read(&file.path)?;
        let mut layers = layers(&database)?;
        // The tables beside a file's only layer of shapes are mostly a program's own, such as styles.
        if self.layer.is_none() && layers.iter().filter(|own| own.1.is_some()).count() == 1 {
            layers.retain(|own| own.1.is_some());
        }
        let names: Vec<_> = layers.iter().map(|layer| layer.0.as_str()).collect();
        let (table, shapes) = layers.swap_remove(choose_layer(&names, self.layer.as_deref())?);

        let mut columns: Vec<_> = database
            .prepare("SELECT name, type FROM pragma_table_xinfo(?) WHERE hidden != 1")?
            .query_map([&table], |row| {
                let (name, declared): (String, String) = row.try_into()?;
                Ok(Field::new(name, survey::declared_type(&declared), true))
            })?
            .collect::<Result<_, _>>()?;
        let mut geometry = None;
        if let Some((name, srs_id)) = shapes {
            let Some(column) = columns
                .iter_mut()
                .find(|own| own.name().eq_ignore_ascii_case(&name))
            else {
                fail!("it lists the column '{name}' of layer '{table}', but has no such column");
            };
            *column = geometry_field(column.name(), crs(&database, srs_id)?);
            geometry = Some(column.clone());
        }
        // Any other primary key has an index of its own.
        let query = "SELECT max(name) FROM pragma_table_info(?1) WHERE pk > 0 \
                     AND (SELECT type FROM pragma_table_list(?1)) = 'table' \
                     AND NOT EXISTS (SELECT 1 FROM pragma_index_list(?1) WHERE origin = 'pk')";
        let id = database.query_row(query, [&table], |row| row.get(0))?;
        Ok(Layer {
            database,
            file,
            table,
            id,
            geometry,
            columns,
        })
    }
}

impl Reader for GeoPackage {
    fn extension(&self) -> &'static str {
        "gpkg"
    }

    fn describe(&self, file: &File) -> Outcome<Vec<Field>> {
        let mut layer = self.open(file)?;
        let is_large = layer.file.size > SURVEYED_BYTES;
        survey::widen(
            &layer.database,
            &layer.table,
            layer.id.as_deref(),
            &mut layer.columns,
            is_large,
        )?;
        Ok(layer.columns)
    }

    fn layers(&self, file: &File) -> Outcome<Option<Layers>> {
        let file = OnDisk::new(file)?;
        let names = layers(&open_to_read(&file.path)?)?
            .into_iter()
            .map(|own| own.0);
        let layer = |name: String| (name.clone(), Arc::new(Self { layer: Some(name) }) as _);
        Ok(Some(names.map(layer).collect()))
    }

    fn has_index(&self) -> bool {
        true
    }

    fn read(&self, file: &File, output: &Output) -> Outcome {
        scan::read(file, &self.open(file)?, output)
    }

    fn writer(&self, config: &FileSinkConfig, target: &Target) -> Result<Arc<dyn Writer>> {
        write::writer(self.layer.clone(), config, target)
    }
}

fn open_to_read(path: &Path) -> Outcome<Connection> {
    // A connection stays on one thread.
    let flags = OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_NO_MUTEX;
    let database = Connection::open_with_flags(path, flags)?;
    // A layer may be a view, which is SQL of the file's own.
    database.pragma_update(None, "trusted_schema", false)?;
    Ok(database)
}

/// A name, with the column and the CRS of its shapes if it has any.
type Listed = (String, Option<(String, i64)>);

/// The layers of features and of attributes, by their names.
fn layers(database: &Connection) -> Outcome<Vec<Listed>> {
    let has = |table| {
        database
            .table_exists(None, table)
            .map_err(|cause| located("it is not a GeoPackage", cause.into()))
    };
    let parts = [
        ("gpkg_geometry_columns", "column_name, srs_id", ""),
        (
            "gpkg_contents",
            "NULL, NULL",
            "WHERE data_type IN ('attributes', 'aspatial')",
        ),
    ];
    let mut queries = Vec::new();
    for (table, columns, condition) in parts {
        queries.extend(
            has(table)?.then(|| format!("SELECT table_name, {columns} FROM {table} {condition}")),
        );
    }
    if queries.is_empty() {
        fail!("it is not a GeoPackage");
    }
    let mut query = database.prepare(&format!("{} ORDER BY 1", queries.join(" UNION ALL ")))?;
    let rows = query.query_map([], |row| {
        Ok((row.get(0)?, Option::zip(row.get(1)?, row.get(2)?)))
    })?;
    Ok(rows.collect::<Result<_, _>>()?)
}

/// All that the file lists, tiles too.
fn layer_names(database: &Connection) -> Outcome<Vec<String>> {
    let query = database.prepare("SELECT table_name FROM gpkg_contents ORDER BY 1");
    let mut query = query.map_err(|cause| located("it is not a GeoPackage", cause.into()))?;
    Ok(query
        .query_map([], |row| row.get(0))?
        .collect::<Result<_, _>>()?)
}

fn quoted(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}

fn crs(database: &Connection, srs_id: i64) -> Outcome<Crs> {
    let query = "SELECT upper(organization), organization_coordsys_id, definition \
                 FROM gpkg_spatial_ref_sys WHERE srs_id = ?";
    let found: Option<(String, i32, String)> = database
        .query_row(query, [srs_id], |row| row.try_into())
        .optional()?;
    Ok(match found {
        // These two stand for an undefined system.
        _ if matches!(srs_id, -1 | 0) => Crs::Unknown,
        None => fail!("it does not define its CRS, number {srs_id}"),
        Some((by, code, _)) if by == "EPSG" || format!("{by}:{code}") == System::name_of(code) => {
            Crs::from_srid(code)
        }
        // GDAL writes the latter for a layer without a CRS.
        Some((_, _, wkt)) if wkt == "undefined" || wkt.starts_with("LOCAL_CS[\"Undefined") => {
            Crs::Unknown
        }
        Some((_, _, wkt)) => Crs::from_text(&wkt),
    })
}
