//! `ST_Layers`: what the files at a location hold.

use std::cell::RefCell;
use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use arrow_schema::Schema;
use datafusion::arrow::array::{ArrayRef, Int32Array, Int64Array, RecordBatch, StringViewArray};
use datafusion::common::{Result, plan_err};
use datafusion::execution::SessionState;
use datafusion_spatial_crs::System;
use datafusion_spatial_geometry::{GeometryType, Wkb};
use datafusion_spatial_pruning::Criteria;
use datafusion_spatial_types::{Crs, SpatialType, to_wkb_array};
use object_store::ObjectMeta;

use super::open::Found;
use crate::cause::Outcome;
use crate::location::Location;
use crate::location::kind::Kind;
use crate::read::file::File;
use crate::read::format::{ReaderFormat, describe_each};
use crate::read::output::{Output, Request};
use crate::read::reader::Reader;
use crate::stock;

const BATCH_ROWS: usize = 8192;

#[derive(Default)]
struct Layer {
    file: String,
    name: String,
    /// The name and the CRS.
    geometry: Option<(String, Crs)>,
    types: BTreeSet<(GeometryType, &'static str)>,
    rows: i64,
}

/// A row for each layer of each file. The shapes are read, since what a file declares may be wider.
pub async fn list_layers(state: &SessionState, location: &str) -> Result<RecordBatch> {
    let found = Found::at(state, Location::parse(location)?, false).await?;
    let (url, mut layers) = (found.location.url(), Vec::new());
    let store = state.runtime_env().object_store(url)?;
    let mut has_any = false;
    for file in &found.listing.files {
        if let Some(reader) = reader_of(state, &found, file).await? {
            let described = describe_each(state, &store, vec![file.clone()], move |file| {
                layers_of(&reader, file)
            });
            layers.extend(described.await?.into_iter().flat_map(|own| own.1));
            has_any = true;
        }
    }
    if !has_any {
        return match found.listing.files.is_empty() {
            true => plan_err!("{}", found.nothing()),
            false => plan_err!(
                "'{location}' has no file of a GIS format; for a table of another, use DESCRIBE"
            ),
        };
    }
    let texts = |of: &dyn Fn(&Layer) -> Option<String>| {
        Arc::new(layers.iter().map(of).collect::<StringViewArray>()) as ArrayRef
    };
    let crs = |own: &Layer| own.geometry.as_ref().map(|own| own.1.clone());
    let types = |own: &Layer| {
        let names = own
            .types
            .iter()
            .map(|(kind, dims)| format!("{} {dims}", kind.name()).trim_end().to_owned());
        (!own.types.is_empty()).then(|| Vec::from_iter(names).join(", "))
    };
    let crs_name = |own: &Layer| match crs(own)?.system()? {
        System::Code(code) => Some(System::name_of(code)),
        System::Text(text) => Some(System::short_name(text)),
    };
    let columns = [
        ("layer", texts(&|own| Some(own.name.clone()))),
        (
            "geometry_column",
            texts(&|own| Some(own.geometry.as_ref()?.0.clone())),
        ),
        ("geometry_type", texts(&types)),
        (
            "srid",
            Arc::new(Int32Array::from_iter(
                layers.iter().map(|own| Some(crs(own)?.srid())),
            )) as _,
        ),
        ("crs", texts(&crs_name)),
        (
            "row_count",
            Arc::new(Int64Array::from_iter_values(
                layers.iter().map(|own| own.rows),
            )) as _,
        ),
        ("file", texts(&|own| Some(own.file.clone()))),
    ];
    Ok(RecordBatch::try_from_iter_with_nullable(
        columns.map(|(name, own)| (name, own, true)),
    )?)
}

async fn reader_of(
    state: &SessionState,
    found: &Found,
    file: &ObjectMeta,
) -> Result<Option<Arc<dyn Reader>>> {
    let kind = Kind::of(&file.location);
    let format = stock::by_content(state, found.location.url(), file, &kind).await?;
    let Some(factory) = state
        .get_file_format_factory(format)
        .filter(|_| kind.is_table())
    else {
        return Ok(None);
    };
    let compression = (kind.compression).map(|own| ("format.compression".into(), own.into()));
    let format = factory.create(state, &HashMap::from_iter(compression))?;
    Ok((format.downcast_ref::<ReaderFormat>()).map(|own| Arc::clone(&own.reader)))
}

fn layers_of(reader: &Arc<dyn Reader>, file: &File) -> Outcome<Vec<Layer>> {
    let name = file.path().filename().unwrap_or_default();
    let alone = || {
        vec![(
            name.rsplit_once('.').map_or(name, |own| own.0).to_owned(),
            Arc::clone(reader),
        )]
    };
    let summary = |(layer, reader): (String, Arc<dyn Reader>)| {
        let shapes = reader
            .describe(file)?
            .into_iter()
            .find(SpatialType::is_spatial);
        let spatial_type = shapes.as_ref().map(SpatialType::of).transpose()?.flatten();
        let layer = RefCell::new(Layer {
            file: name.to_owned(),
            name: layer,
            geometry: shapes
                .as_ref()
                .zip(spatial_type)
                .map(|(field, own)| (field.name().clone(), own.crs)),
            ..Layer::default()
        });
        let schema = Arc::new(Schema::new(Vec::from_iter(shapes.clone())));
        let request = Request {
            table: Arc::clone(&schema),
            wanted: schema,
            batch_size: BATCH_ROWS,
            criteria: Criteria::new(&[]),
            indexed_rows: None,
        };
        let send = &|batch: RecordBatch| {
            let mut layer = layer.borrow_mut();
            layer.rows += batch.num_rows() as i64;
            for (values, field) in batch.columns().iter().zip(&shapes) {
                for value in to_wkb_array(values, field)?.iter().flatten() {
                    let header = Wkb::new(value).header()?;
                    layer
                        .types
                        .insert((header.geometry_type, header.dims.suffix()));
                }
            }
            Ok(())
        };
        reader.read(
            file,
            &Output {
                request: &request,
                range: None,
                send,
            },
        )?;
        Ok(layer.into_inner())
    };
    reader
        .layers(file)?
        .unwrap_or_else(alone)
        .into_iter()
        .map(summary)
        .collect()
}
