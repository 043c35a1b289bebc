//! Writing a layer, as a new file or into one that exists.
//!
//! The rows are set aside first, since the table's definition depends on them. So the query has
//! ended, and may have read the same file, before that is changed in one transaction.

mod catalog;
mod insert;
mod rtree;

use std::collections::HashMap;
use std::sync::Arc;

use datafusion::arrow::array::RecordBatch;
use datafusion::common::{Result, plan_err};
use datafusion::datasource::listing::ListingTableUrl;
use datafusion::datasource::physical_plan::FileSinkConfig;
use datafusion::execution::TaskContext;
use datafusion::execution::memory_pool::MemoryConsumer;
use datafusion_spatial_common::spill::{SpillBuffer, SpillSpace};
use datafusion_spatial_geometry::{GeometryType, Rect, Wkb};
use object_store::ObjectStoreExt;
use rusqlite::types::ValueRef;
use rusqlite::{Connection, TransactionBehavior};

use self::insert::Insert;
use super::{layer_names, open_to_read, quoted};
use crate::cause::{Outcome, fail, located};
use crate::gis::rows::Cell;
use crate::gis::writing::{Attribute, Column, Features, Kind, Layout, Shapes};
use crate::read::file::reserve;
use crate::write::built::{FileBuilder, Outlet};
use crate::write::{Mode, Target, Writer};

const ID: &str = "fid";

/// SQLite writes each page with a call of its own. A small file would be mostly empty pages.
const ROWS_FOR_LARGE_PAGES: usize = 50_000;

pub fn writer(
    layer: Option<String>,
    config: &FileSinkConfig,
    target: &Target,
) -> Result<Arc<dyn Writer>> {
    if let Some(name) = layer.as_ref().filter(|own| is_reserved(own)) {
        return plan_err!(
            "a layer cannot be named '{name}'; GeoPackage keeps such names for itself"
        );
    }
    let settle = |layout: &mut Layout| {
        let mut taken = HashMap::new();
        let names = layout.attributes.iter().map(|own| own.name.as_str());
        for name in names.chain([layout.geometry_name()]) {
            if let Some(other) = taken.insert(name.to_ascii_lowercase(), name) {
                return plan_err!(
                    "a GeoPackage cannot tell column '{name}' from '{other}'; rename one with AS"
                );
            }
        }
        for attribute in &mut layout.attributes {
            // The standard has no other times.
            if let Kind::Time { is_utc } = &mut attribute.kind {
                *is_utc = true;
            }
        }
        Ok(())
    };
    let minds_old = target.is_one_file && (layer.is_some() || target.mode != Some(Mode::Overwrite));
    let old = minds_old.then(|| target.url().clone());
    let start = move |layout: Arc<Layout>, context: &Arc<TaskContext>| {
        let is_id = |own: &Attribute| own.name.eq_ignore_ascii_case(ID);
        Box::new(Builder {
            rows: SpillSpace::memory_then_disk(context, "GeoPackageSink").buffer(),
            old: old.clone(),
            layer: layer.clone(),
            table: Table {
                shapes: Shapes::new(layout.spatial_type.crs.clone()),
                ids: (layout.attributes.iter().position(is_id))
                    .filter(|&own| matches!(layout.attributes[own].kind, Kind::Int | Kind::Long)),
                layout,
            },
            last_id: -1,
            count: 0,
        }) as _
    };
    Layout::writer("GeoPackage", config, target, settle, start)
}

fn is_reserved(layer: &str) -> bool {
    let layer = layer.to_ascii_lowercase();
    layer.is_empty()
        || ["gpkg", "rtree_", "sqlite_"]
            .iter()
            .any(|own| layer.starts_with(own))
}

struct Builder {
    rows: SpillBuffer,
    /// Where there may be a file whose layers must not be lost.
    old: Option<ListingTableUrl>,
    layer: Option<String>,
    table: Table,
    last_id: i64,
    count: usize,
}

struct Table {
    layout: Arc<Layout>,
    shapes: Shapes,
    /// The attribute `fid`, as long as its values rise and so can be the key.
    ids: Option<usize>,
}

impl FileBuilder for Builder {
    fn add(&mut self, batch: &RecordBatch) -> Outcome {
        let Table {
            layout,
            shapes,
            ids,
        } = &mut self.table;
        let features = layout.features(batch)?;
        for value in features.shapes.iter().flatten() {
            (shapes.note(Wkb::new(value))).map_err(|cause| layout.in_geometry(cause))?;
        }
        for (column, attribute) in features.columns.iter().zip(&layout.attributes) {
            if matches!(column, Column::Floats(own) if own.iter().flatten().any(f64::is_nan)) {
                let advice = "a GeoPackage has no NaN; use nanvl(.., NULL), or write FlatGeobuf";
                return Err(attribute.located(advice.into()));
            }
        }
        let mut rises = |cell| match cell {
            Cell::Integer(id) => std::mem::replace(&mut self.last_id, id) < id,
            _ => false,
        };
        ids.take_if(|own| {
            !(0..batch.num_rows()).all(|row| rises(features.columns[*own].cell(row)))
        });
        self.count += batch.num_rows();
        Ok(self.rows.push(features.into_batch()?)?)
    }

    fn finish(self: Box<Self>, out: &Outlet) -> Outcome {
        if let (Some(mut database), Some(layer)) = (self.file_to_add_to(out)?, self.layer.clone()) {
            return self.write(&mut database, &layer, out);
        }
        let layer = self.layer.clone().unwrap_or_else(|| match out.stem() {
            stem if is_reserved(stem) => format!("layer_{stem}"),
            stem => stem.to_owned(),
        });
        let file = tempfile::NamedTempFile::new()?;
        let mut database = Connection::open(file.path())?;
        if self.count >= ROWS_FOR_LARGE_PAGES {
            database.pragma_update(None, "page_size", 16 << 10)?;
        }
        database.execute_batch(catalog::NEW_FILE)?;
        self.write(&mut database, &layer, out)?;
        database.close().map_err(|(_, cause)| cause)?;
        out.copy(file.as_file())
    }
}

impl Builder {
    fn file_to_add_to(&self, out: &Outlet) -> Outcome<Option<Connection>> {
        let Some(url) = &self.old else {
            return Ok(None);
        };
        let Ok(path) = url.get_url().to_file_path() else {
            let store = out.context.runtime_env().object_store(url)?;
            if self.layer.is_some() && out.wait(store.head(&out.path)).is_ok() {
                fail!("a layer can only be added to a GeoPackage on a local disk");
            }
            return Ok(None);
        };
        if !path.metadata().is_ok_and(|own| own.len() > 0) {
            return Ok(None);
        }
        if self.layer.is_some() {
            let database = Connection::open(path)?;
            layer_names(&database).map_err(|cause| located("the file that is there", cause))?;
            return Ok(Some(database));
        }
        let layers = open_to_read(&path).and_then(|own| layer_names(&own));
        match layers.unwrap_or_default() {
            layers if layers.len() > 1 => fail!(
                "it has the layers '{}'; add or replace one with OPTIONS (layer 'name'), \
                 or replace them all with OPTIONS (mode 'overwrite')",
                layers.join("', '")
            ),
            _ => Ok(None),
        }
    }

    fn write(self, database: &mut Connection, layer: &str, out: &Outlet) -> Outcome {
        let Self { rows, table, .. } = self;
        database.pragma_update(None, "foreign_keys", false)?;
        let database = database.transaction_with_behavior(TransactionBehavior::Immediate)?;
        let (id, geometry) = (table.id_name(), table.layout.geometry_name());
        let srs_id = catalog::register(&database, layer, geometry, &table.shapes)?;
        let columns = table.columns(&id);
        database.execute(
            &format!("CREATE TABLE {} ({})", quoted(layer), columns.join(", ")),
            [],
        )?;

        let insert = Insert::new(&database, layer, columns.len());
        let memory =
            MemoryConsumer::new("the index of a GeoPackage").register(out.context.memory_pool());
        let (mut cells, mut blob, mut last_id) = (Vec::new(), Vec::new(), 0);
        out.replay(rows.finish()?, |batch| {
            let Features { shapes, columns } = Features::of_batch(&batch);
            reserve(
                &memory,
                (cells.len() + batch.num_rows()) * rtree::BYTES_PER_CELL,
            )?;
            let mut values = shapes.iter();
            insert.rows(batch.num_rows(), |row, values_of_row| {
                last_id = match table.ids.map(|own| columns[own].cell(row)) {
                    Some(Cell::Integer(own)) => own,
                    _ => last_id + 1,
                };
                values_of_row.push(last_id)?;
                match values.next().flatten().map(Wkb::new) {
                    Some(value) => {
                        let bounds = write_blob(value, srs_id, &mut blob)?;
                        cells.extend(rtree::Cell::new(last_id, bounds));
                        values_of_row.push(&blob)?;
                    }
                    None => values_of_row.push(None::<i64>)?,
                }
                let others = columns
                    .iter()
                    .enumerate()
                    .filter(|own| Some(own.0) != table.ids);
                others
                    .into_iter()
                    .try_for_each(|(_, own)| values_of_row.push(value_of(own.cell(row))))
            })
        })?;
        rtree::create(
            &database,
            [layer, &id, geometry],
            cells,
            table.shapes.bounds,
        )?;
        out.check_is_wanted()?;
        Ok(database.commit()?)
    }
}

impl Table {
    fn id_name(&self) -> String {
        if let Some(own) = self.ids {
            return self.layout.attributes[own].name.clone();
        }
        let names = self.layout.attributes.iter().map(|own| own.name.as_str());
        let names = names.chain([self.layout.geometry_name()]);
        let (mut name, mut suffix) = (ID.to_owned(), 0);
        while names.clone().any(|own| own.eq_ignore_ascii_case(&name)) {
            suffix += 1;
            name = format!("{ID}_{suffix}");
        }
        name
    }

    /// The key, the geometry and the other attributes.
    fn columns(&self, id: &str) -> Vec<String> {
        let first = [
            (id, "INTEGER PRIMARY KEY AUTOINCREMENT NOT NULL"),
            (
                self.layout.geometry_name(),
                catalog::type_name(&self.shapes),
            ),
        ];
        let others =
            (self.layout.attributes.iter().enumerate()).filter(|own| Some(own.0) != self.ids);
        let others = others.map(|(_, own)| (own.name.as_str(), type_name(own.kind)));
        (first.into_iter().chain(others))
            .map(|(name, rest)| format!("{} {rest}", quoted(name)))
            .collect()
    }
}

fn type_name(kind: Kind) -> &'static str {
    match kind {
        Kind::Boolean => "BOOLEAN",
        Kind::Short => "SMALLINT",
        Kind::Int => "MEDIUMINT",
        Kind::Long => "INTEGER",
        Kind::Float => "FLOAT",
        Kind::Double => "REAL",
        Kind::Text | Kind::Json => "TEXT",
        Kind::Bytes => "BLOB",
        Kind::Date => "DATE",
        Kind::Time { .. } => "DATETIME",
    }
}

fn value_of(cell: Cell<'_>) -> ValueRef<'_> {
    match cell {
        Cell::Null => ValueRef::Null,
        Cell::Boolean(value) => ValueRef::Integer(value.into()),
        Cell::Integer(value) => ValueRef::Integer(value),
        Cell::Float(value) => ValueRef::Real(value),
        Cell::Text(text) => ValueRef::Text(text.as_bytes()),
        Cell::Bytes(bytes) => ValueRef::Blob(bytes),
    }
}

/// Gives the value's box.
fn write_blob(value: Wkb, srs_id: i32, blob: &mut Vec<u8>) -> Outcome<Rect> {
    const LITTLE_ENDIAN: u8 = 1;
    const HAS_ENVELOPE: u8 = 1 << 1;
    const IS_EMPTY: u8 = 1 << 4;
    let bounds @ Rect { min, max } = value.bounds()?;
    let flags = match value.header()?.geometry_type {
        _ if bounds.is_empty() => IS_EMPTY,
        GeometryType::Point => 0,
        _ => HAS_ENVELOPE,
    };
    blob.clear();
    blob.extend([b'G', b'P', 0, LITTLE_ENDIAN | flags]);
    blob.extend(srs_id.to_le_bytes());
    if flags == HAS_ENVELOPE {
        blob.extend(
            [min.x, max.x, min.y, max.y]
                .map(f64::to_le_bytes)
                .as_flattened(),
        );
    }
    value.copy(blob)?;
    Ok(bounds)
}
