//! [PMTiles](https://github.com/protomaps/PMTiles/blob/main/spec/v3/spec.md): a pyramid of vector tiles
//! in one file.
//!
//! The [`features`] are set aside on a map of the world that is 1 wide. [`zooms`] finds how deep the
//! [`pyramid`] must be, which hands each [`tile`] the features that reach it.

mod features;
mod pyramid;
mod tile;
mod zooms;

use std::collections::HashSet;
use std::sync::Arc;

use arrow_schema::Field;
use datafusion::arrow::array::RecordBatch;
use datafusion::common::{Result, config_datafusion_err, config_err, plan_err};
use datafusion::datasource::physical_plan::FileSinkConfig;
use pmtiles::{Compression, PmTilesWriter, TileId, TileType};
use serde_json::{Map, json};

use self::features::Features;
use self::pyramid::Pyramid;
use super::writing::{Kind, Layout};
use crate::cause::{Outcome, fail};
use crate::read::factory::Options;
use crate::read::file::File;
use crate::read::output::Output;
use crate::read::reader::Reader;
use crate::write::built::{FileBuilder, Outlet};
use crate::write::{Target, Writer};

const ONLY_WRITTEN: &str = "PMTiles can be written but not read";

/// A step of the grid is then 2 mm.
const MAX_ZOOM: u8 = 22;

#[derive(Debug, Clone)]
pub struct PmTiles {
    layer: Option<String>,
    min_zoom: u8,
    max_zoom: Option<u8>,
    attribution: Option<String>,
}

impl PmTiles {
    pub fn configure(options: &mut Options) -> Result<Arc<dyn Reader>> {
        let mut zoom = |name| {
            let parse = |text: String| {
                let zoom = text.parse().ok().filter(|own| *own <= MAX_ZOOM);
                zoom.ok_or_else(|| {
                    config_datafusion_err!("{name} is from 0 to {MAX_ZOOM}, not '{text}'")
                })
            };
            options.take(name).map(parse).transpose()
        };
        let (min_zoom, max_zoom) = (zoom("min_zoom")?.unwrap_or(0), zoom("max_zoom")?);
        if max_zoom.is_some_and(|own| own < min_zoom) {
            return config_err!("min_zoom is above max_zoom");
        }
        Ok(Arc::new(Self {
            layer: options.take("layer"),
            min_zoom,
            max_zoom,
            attribution: options.take("attribution"),
        }))
    }
}

impl Reader for PmTiles {
    fn extension(&self) -> &'static str {
        "pmtiles"
    }

    fn describe(&self, _: &File) -> Outcome<Vec<Field>> {
        fail!("{ONLY_WRITTEN}")
    }

    fn read(&self, _: &File, _: &Output) -> Outcome {
        fail!("{ONLY_WRITTEN}")
    }

    fn writer(&self, config: &FileSinkConfig, target: &Target) -> Result<Arc<dyn Writer>> {
        let check = |layout: &mut Layout| {
            let mut names = HashSet::new();
            for attribute in &layout.attributes {
                let name = &attribute.name;
                if attribute.kind == Kind::Bytes {
                    return plan_err!(
                        "a tile cannot hold the bytes of column '{name}'; use encode(.., 'hex')"
                    );
                }
                if !names.insert(name) {
                    return plan_err!("there are two columns '{name}'; rename one with AS");
                }
            }
            Ok(())
        };
        let format = self.clone();
        Layout::writer("PMTiles", config, target, check, move |layout, context| {
            Box::new(Builder {
                format: format.clone(),
                features: Features::new(layout, context),
            })
        })
    }
}

struct Builder {
    format: PmTiles,
    features: Features,
}

impl FileBuilder for Builder {
    fn add(&mut self, batch: &RecordBatch) -> Outcome {
        self.features.add(batch)
    }

    fn finish(self: Box<Self>, out: &Outlet) -> Outcome {
        let Self { format, features } = *self;
        let (layer, min_zoom) = (
            format.layer.as_deref().unwrap_or(out.stem()),
            format.min_zoom,
        );
        let max_zoom = format
            .max_zoom
            .unwrap_or_else(|| zooms::deepest(&features).max(min_zoom));
        zooms::check(&features, max_zoom)?;
        let tiles = Pyramid::build(&features, layer, min_zoom..=max_zoom, out)?;

        let fields = features.layout.attributes.iter().map(|own| {
            let kind = match own.kind {
                Kind::Boolean => "Boolean",
                Kind::Short | Kind::Int | Kind::Long | Kind::Float | Kind::Double => "Number",
                _ => "String",
            };
            (own.name.clone(), json!(kind))
        });
        let layer = json!({"id": layer, "fields": Map::from_iter(fields), "minzoom": min_zoom, "maxzoom": max_zoom});
        let mut metadata = json!({"name": out.stem(), "format": "pbf", "vector_layers": [layer]});
        if let Some(text) = &format.attribution {
            // Viewers show it as HTML.
            metadata["attribution"] = json!(html_escape::encode_text(text));
        }
        let (bounds, file) = (features.lon_lat_bounds(), tempfile::tempfile()?);
        let whole_view = (360.0 / bounds.width().max(bounds.height())).log2() as u8;
        let mut archive = PmTilesWriter::new(TileType::Mvt)
            .precompressed(Compression::Gzip)
            .min_zoom(min_zoom)
            .max_zoom(max_zoom)
            .bounds(bounds.min.x, bounds.min.y, bounds.max.x, bounds.max.y)
            .center(bounds.center().x, bounds.center().y)
            .center_zoom(whole_view.clamp(min_zoom, max_zoom))
            .metadata(metadata.to_string())
            .create(&file)?;
        for &(id, offset, len) in &tiles.places {
            archive.add_tile(TileId::new(id)?.into(), &tiles.bytes.read(offset, len)?)?;
        }
        archive.finalize()?;
        if let count @ 1.. = features.placeless {
            out.notify(format_args!(
                "rows whose shape is NULL or EMPTY are in no tile: {count}"
            ));
        }
        out.copy(&file)
    }
}
