//! Zip files, which hold shapefiles, a GeoPackage or KML.

use std::io::Read;
use std::sync::Arc;

use arrow_schema::Field;
use datafusion::common::Result;
use datafusion::datasource::physical_plan::FileSinkConfig;
use zip::ZipArchive;

use super::geopackage::GeoPackage;
use super::shapefile::Shapefile;
use super::xml::{Dialect, Xml};
use crate::cause::{Outcome, fail, located};
use crate::location::kind::Kind;
use crate::read::file::{Cursor, File};
use crate::read::output::Output;
use crate::read::reader::{Layers, Reader};
use crate::write::{Target, Writer};

pub struct Archive {
    zip: ZipArchive<Cursor>,
    names: Vec<String>,
}

impl Archive {
    pub fn is_named_so(file: &File) -> bool {
        Kind::of(file.path()).format == "zip"
            || file
                .path()
                .extension()
                .is_some_and(|own| own.eq_ignore_ascii_case("kmz"))
    }

    pub fn open(file: &File) -> Outcome<Self> {
        let zip = ZipArchive::new(file.cursor())
            .map_err(|cause| located("it is not a zip file", cause.into()))?;
        let names = zip.file_names().map(|name| name.map(String::from));
        Ok(Self {
            names: names.collect::<Result<_, _>>()?,
            zip,
        })
    }

    pub fn names_with<'a>(&'a self, extension: &'a str) -> impl Iterator<Item = &'a str> {
        let has_it = move |name: &&str| {
            name.rsplit_once('.')
                .is_some_and(|own| own.1.eq_ignore_ascii_case(extension))
        };
        // macOS adds a file of attributes for each real one.
        (self.names.iter().map(String::as_str).filter(has_it))
            .filter(|name| !name.starts_with("__MACOSX/"))
    }

    /// The size of an entry, whose name may be in another case.
    pub fn size_of(&mut self, name: &str) -> Outcome<Option<u64>> {
        let position = self.position(name);
        Ok(position
            .map(|own| self.zip.by_index(own).map(|own| own.size()))
            .transpose()?)
    }

    pub fn entry(&mut self, name: &str) -> Outcome<impl Read> {
        let position = self
            .position(name)
            .ok_or_else(|| format!("it holds no '{name}'"))?;
        Ok(self.zip.by_index(position)?)
    }

    fn position(&self, name: &str) -> Option<usize> {
        self.names
            .iter()
            .position(|own| own.eq_ignore_ascii_case(name))
    }
}

/// Whichever of the formats a file holds. It is written as a shapefile.
#[derive(Debug)]
pub struct Zipped(pub Shapefile);

impl Zipped {
    fn content(&self, file: &File) -> Outcome<Arc<dyn Reader>> {
        let (archive, layer) = (Archive::open(file)?, self.0.layer.clone());
        let has = |extension| archive.names_with(extension).next().is_some();
        Ok(match () {
            () if has("shp") => Arc::new(self.0.clone()),
            () if has("gpkg") => Arc::new(GeoPackage { layer }),
            () if has("kml") => Arc::new(Xml {
                dialect: Dialect::Kml,
                layer,
            }),
            () => fail!("it holds no .shp, .gpkg or .kml file"),
        })
    }
}

impl Reader for Zipped {
    fn extension(&self) -> &'static str {
        "zip"
    }

    fn describe(&self, file: &File) -> Outcome<Vec<Field>> {
        self.content(file)?.describe(file)
    }

    fn layers(&self, file: &File) -> Outcome<Option<Layers>> {
        self.content(file)?.layers(file)
    }

    fn read(&self, file: &File, output: &Output) -> Outcome {
        self.content(file)?.read(file, output)
    }

    fn writer(&self, config: &FileSinkConfig, target: &Target) -> Result<Arc<dyn Writer>> {
        self.0.writer(config, target)
    }
}
