//! The columns of the files that one write makes, and where their values come from.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use arrow_schema::{DataType, Field, FieldRef};
use datafusion::arrow::array::RecordBatch;
use datafusion::common::{Result, plan_err};
use datafusion::datasource::physical_plan::FileSinkConfig;
use datafusion_spatial_types::{Crs, SpatialType};
use serde_json::Value;

use super::options::Version;
use super::shapes::ShapeColumn;
use crate::covering;
use crate::geoparquet::encoding::Encoding;
use crate::geoparquet::file::GeoFile;

#[derive(Debug, Clone)]
pub struct FileColumns {
    pub columns: Vec<Column>,
    pub shapes: Vec<ShapeColumn>,
    pub version: Version,
    /// The `geo` key of a file that the table has already, or null.
    pub precedent: Value,
    pub metadata: HashMap<String, String>,
}

#[derive(Debug, Clone)]
pub enum Column {
    /// An input column as it is, with the field that the file gives it.
    Copied(usize, Field),
    /// One of [`FileColumns::shapes`].
    Shapes(usize),
    /// The covering of one of them.
    Covering(usize, Field),
}

pub fn is_shapes(field: &FieldRef) -> bool {
    Encoding::of(field).is_some()
}

impl FileColumns {
    /// New files follow the `existing` ones, so that the table keeps its columns for any reader.
    pub fn new(
        config: &FileSinkConfig,
        existing: &[GeoFile],
        version: Option<Version>,
    ) -> Result<Self> {
        let precedent = existing.iter().find_map(|file| file.geo_key.as_deref());
        let precedent: Value = precedent
            .and_then(|text| serde_json::from_str(text).ok())
            .unwrap_or_default();
        let version = version.unwrap_or(match precedent["version"].as_str() {
            Some(version) if version.starts_with("2.") => Version::Two,
            None if !existing.is_empty() => Version::Two,
            _ => Version::One,
        });
        let mut layout = Self {
            columns: Vec::new(),
            shapes: Vec::new(),
            version,
            precedent,
            metadata: config.output_schema.metadata().clone(),
        };

        let fields = config.output_schema.fields();
        let mut names = HashSet::new();
        for (input, field) in fields.iter().enumerate() {
            if !names.insert(field.name()) {
                return plan_err!("two columns are named '{}'; rename one", field.name());
            }
            let mut partitions = config.table_partition_cols.iter();
            if config.keep_partition_by_columns || partitions.all(|(name, _)| name != field.name())
            {
                layout.add_column(input, field, existing)?;
            }
        }

        let mut taken: HashSet<_> = names.iter().map(|name| name.to_lowercase()).collect();
        for index in 0..layout.shapes.len() {
            let name = layout.shapes[index].field.name();
            let covering = if !existing.is_empty() {
                existing
                    .iter()
                    .find_map(|file| file.covering(name))
                    .cloned()
            } else if let Some(read) = fields.iter().find(|f| covering::belongs_to(f, name)) {
                Some(read.as_ref().clone())
            } else if version == Version::One {
                Some(covering::new_field(&free_name(
                    name,
                    index == 0,
                    &mut taken,
                )))
            } else {
                None
            };
            if let Some(covering) = covering {
                layout.add_covering(index, &covering);
            }
        }
        Ok(layout)
    }

    fn add_column(&mut self, input: usize, field: &FieldRef, existing: &[GeoFile]) -> Result<()> {
        let name = field.name();
        let stored = existing
            .iter()
            .find_map(|file| file.schema.field_with_name(name).ok());
        let stored_type = existing
            .iter()
            .find_map(|file| Some(file.columns.get(name)?.spatial_type.clone()));
        let mut copied = covering::unmarked(field);
        copied.set_data_type(hinted_type(field, stored));
        if let Some(own) = SpatialType::of(field)?.filter(|_| is_shapes(field)) {
            match stored_type {
                // Only the table's column list gives these bytes a type.
                None if stored.is_some() => copied.metadata_mut().clear(),
                Some(stored) if stored.crs == Crs::PerValue => {}
                stored => {
                    self.columns.push(Column::Shapes(self.shapes.len()));
                    self.shapes.push(ShapeColumn {
                        input,
                        field: Arc::clone(field),
                        has_srid_per_value: own.crs == Crs::PerValue,
                        stored: stored.unwrap_or(own),
                        has_heights: false,
                    });
                    return Ok(());
                }
            }
        }
        self.columns.push(Column::Copied(input, copied));
        Ok(())
    }

    /// It takes the place of an input column of its name.
    fn add_covering(&mut self, shapes: usize, field: &Field) {
        self.shapes[shapes].has_heights = covering::has_heights(field);
        let covering = Column::Covering(shapes, covering::unmarked(field).with_nullable(true));
        let is_namesake = |column: &&mut Column| match column {
            Column::Copied(_, own) | Column::Covering(_, own) => own.name() == field.name(),
            Column::Shapes(_) => false,
        };
        match self.columns.iter_mut().find(is_namesake) {
            Some(column) => *column = covering,
            None => self.columns.push(covering),
        }
    }

    pub fn covering_of(&self, shapes: usize) -> Option<&Field> {
        self.columns.iter().find_map(|column| match column {
            Column::Covering(of, field) if *of == shapes => Some(field),
            _ => None,
        })
    }

    /// Whether a `GEOMETRY(ANY)` has yet to show its SRID.
    pub fn awaits_srid(&self) -> bool {
        self.shapes.iter().any(ShapeColumn::awaits_srid)
    }

    /// Takes the SRIDs that a batch shows. Given none, a column that has only NULLs gets no CRS.
    pub fn settle_srids(&mut self, batch: Option<&RecordBatch>) -> Result<()> {
        for column in self.shapes.iter_mut().filter(|own| own.awaits_srid()) {
            let first = batch.map_or(Ok(Some(Crs::Unknown)), |batch| column.first_crs(batch))?;
            column.stored.crs = first.unwrap_or(Crs::PerValue);
        }
        Ok(())
    }
}

/// The type in the embedded Arrow schema. Files that differ in it cannot be one table, and many
/// readers lack view types. Parquet stores all forms of a string alike.
fn hinted_type(field: &Field, stored: Option<&Field>) -> DataType {
    use DataType::{Binary, BinaryView, LargeBinary, Utf8, Utf8View};
    match (field.data_type(), stored.map(Field::data_type)) {
        (own, Some(stored)) if own.is_string() && stored.is_string() => stored.clone(),
        (Binary | LargeBinary | BinaryView, Some(stored @ (Binary | LargeBinary | BinaryView))) => {
            stored.clone()
        }
        (Utf8View, _) => Utf8,
        (BinaryView, _) => Binary,
        (own, _) => own.clone(),
    }
}

/// Case is ignored, as some readers ignore it.
fn free_name(geometry: &str, is_primary: bool, taken: &mut HashSet<String>) -> String {
    let numbered = (2..).map(|number: u64| format!("{geometry}_bbox_{number}"));
    (is_primary.then(|| "bbox".to_owned()).into_iter())
        .chain([format!("{geometry}_bbox")])
        .chain(numbered)
        .find(|name| taken.insert(name.to_lowercase()))
        .unwrap_or_default()
}
