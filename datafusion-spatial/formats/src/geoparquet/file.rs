//! The geometry columns of one Parquet file, from its footer.

use std::collections::HashMap;
use std::sync::Arc;

use arrow_schema::{Field, Schema};
use datafusion::catalog::Session;
use datafusion::common::config::TableParquetOptions;
use datafusion::common::{DataFusionError, Result, plan_datafusion_err, plan_err};
use datafusion::datasource::file_format::FileFormat;
use datafusion::datasource::file_format::parquet::ParquetFormat;
use datafusion::datasource::physical_plan::parquet::metadata::DFParquetMetadata;
use datafusion_spatial_types::{Crs, Kind, SpatialType};
use object_store::path::Path;
use object_store::{ObjectMeta, ObjectStore};
use parquet::basic::LogicalType;
use parquet::file::metadata::{PageIndexPolicy, ParquetMetaData};

use super::encoding::Encoding;
use super::geo_key::{self, GEO_KEY, GeoColumn};
use crate::covering;

/// A file's columns as it stores them, and which of them hold geometries.
#[derive(Debug)]
pub struct GeoFile {
    pub location: Path,
    /// With the footer's keys as metadata, except `geo`: a query would make that one untrue.
    pub schema: Schema,
    pub columns: HashMap<String, GeoColumn>,
    pub geo_key: Option<String>,
}

impl GeoFile {
    /// Reads the footer through the session's metadata cache, where the scan finds it again.
    pub async fn read(
        state: &dyn Session,
        store: &Arc<dyn ObjectStore>,
        object: &ObjectMeta,
        options: &TableParquetOptions,
    ) -> Result<Self> {
        let read = async {
            let as_stored = ParquetFormat::new()
                .with_options(options.clone())
                .with_skip_metadata(false)
                .with_binary_as_string(false)
                .with_force_view_types(false);
            let objects = std::slice::from_ref(object);
            let mut schema =
                Arc::unwrap_or_clone(as_stored.infer_schema(state, store, objects).await?);
            let geo_key = schema.metadata.remove(GEO_KEY);
            let described = match &geo_key {
                Some(text) => geo_key::parse(text)?,
                None => HashMap::new(),
            };

            // An embedded Arrow schema hides Parquet's own types, so they are looked up. Only
            // DataFusion can open an encrypted footer; its schema has them if nothing hides them.
            let crypto = &options.crypto;
            let is_encrypted = crypto.file_decryption.is_some() || crypto.factory_id.is_some();
            let may_be_native = |field: &Field| {
                field.data_type().is_binary()
                    && described
                        .get(field.name())
                        .is_none_or(|own| !own.states_crs)
            };
            let native = if !is_encrypted && schema.fields().iter().any(|f| may_be_native(f)) {
                let cache = state.runtime_env().cache_manager.get_file_metadata_cache();
                let footer = DFParquetMetadata::new(store.as_ref(), object)
                    .with_metadata_size_hint(options.global.metadata_size_hint)
                    .with_file_metadata_cache(Some(cache))
                    .with_page_index_policy(Some(PageIndexPolicy::Skip));
                native_types(footer.fetch_metadata().await?.as_ref())
            } else {
                HashMap::new()
            };

            // The key outlives a column that a tool drops, so entries without one are ignored.
            let mut columns = HashMap::new();
            for field in schema.fields() {
                let column = match (described.get(field.name()), native.get(field.name())) {
                    // DuckDB leaves a CRS that is not PROJJSON out of the key.
                    (Some(column), Some((_, Some(crs)))) if !column.states_crs => Some(GeoColumn {
                        spatial_type: SpatialType::new(
                            column.spatial_type.kind,
                            native_crs(field, crs, &schema)?,
                        ),
                        ..column.clone()
                    }),
                    (Some(column), _) => Some(column.clone()),
                    (None, native) => undescribed_column(field, native, &schema)?,
                };
                if let Some(column) = column {
                    check(field, &column)?;
                    columns.insert(field.name().clone(), column);
                }
            }
            Ok(Self {
                location: object.location.clone(),
                schema,
                columns,
                geo_key,
            })
        };
        read.await.map_err(|error| match error {
            DataFusionError::Plan(cause) => {
                plan_datafusion_err!("cannot read '{}': {cause}", object.location)
            }
            other => other.context(format!("cannot read '{}'", object.location)),
        })
    }

    /// The covering of a geometry column, if it has the form that GeoParquet prescribes.
    pub fn covering(&self, geometry: &str) -> Option<&Field> {
        let name = self.columns.get(geometry)?.covering.as_ref()?;
        let field = self.schema.field_with_name(name).ok();
        field.filter(|field| covering::fits(field))
    }
}

/// Parquet's GEOMETRY or GEOGRAPHY type, with its CRS as written.
type NativeType = (Kind, Option<String>);

fn native_types(footer: &ParquetMetaData) -> HashMap<String, NativeType> {
    let columns = footer.file_metadata().schema().get_fields().iter();
    columns
        .filter_map(|column| {
            let native = match column.get_basic_info().logical_type_ref()? {
                LogicalType::Geometry(geometry) => (Kind::Geometry, geometry.crs.clone()),
                LogicalType::Geography(geography) => (Kind::Geography, geography.crs.clone()),
                _ => return None,
            };
            Some((column.name().to_owned(), native))
        })
        .collect()
}

/// A column outside the `geo` key goes by its Parquet type, or else by its Arrow tag.
fn undescribed_column(
    field: &Field,
    native: Option<&NativeType>,
    schema: &Schema,
) -> Result<Option<GeoColumn>> {
    let Some((kind, crs)) = native else {
        let tagged = SpatialType::of(field)?.zip(Encoding::of(field));
        return Ok(tagged.map(|(spatial_type, encoding)| GeoColumn {
            spatial_type,
            states_crs: true,
            encoding,
            covering: None,
        }));
    };
    let mut crs = native_crs(field, crs.as_deref().unwrap_or_default(), schema)?;
    // Parquet cannot say GEOMETRY(ANY). It is written as an unknown CRS, and the tag has the rest.
    if crs == Crs::Unknown
        && matches!(SpatialType::of(field), Ok(Some(tagged)) if tagged.crs == Crs::PerValue)
    {
        crs = Crs::PerValue;
    }
    Ok(Some(GeoColumn {
        spatial_type: SpatialType::new(*kind, crs),
        states_crs: true,
        encoding: Encoding::Wkb,
        covering: None,
    }))
}

fn native_crs(field: &Field, text: &str, schema: &Schema) -> Result<Crs> {
    let Some(key) = text.strip_prefix("projjson:") else {
        return Ok(if text.is_empty() {
            Crs::WGS84
        } else {
            Crs::from_text(text)
        });
    };
    match schema.metadata().get(key) {
        Some(projjson) => Ok(Crs::from_text(projjson)),
        None => plan_err!(
            "column '{}' keeps its CRS under the key '{key}', which the footer lacks",
            field.name()
        ),
    }
}

fn check(field: &Field, column: &GeoColumn) -> Result<()> {
    let (name, data_type) = (field.name(), field.data_type());
    if !column.encoding.fits(data_type) {
        return plan_err!(
            "column '{name}' is said to have the {} encoding, but holds {data_type}",
            column.encoding
        );
    }
    if column.spatial_type.check().is_err() {
        return plan_err!(
            "column '{name}' has spherical edges, but {} is not longitude and latitude",
            column.spatial_type.crs
        );
    }
    Ok(())
}
