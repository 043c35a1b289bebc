//! The files of one shapefile, side by side in a store or inside a zip file.

use std::io::{self, Read, Seek};

use datafusion::execution::memory_pool::MemoryReservation;
use object_store::path::Path;

use crate::cause::{Outcome, fail, located};
use crate::gis::archive::Archive;
use crate::gis::choose_layer;
use crate::read::file::{File, read_record};

pub trait Input: Read + Seek + Send {}

impl<T: Read + Seek + Send> Input for T {}

/// One of the files.
pub struct Part {
    pub input: Box<dyn Input>,
    /// For what is read from it, and all of it if it was unzipped.
    pub memory: MemoryReservation,
    _unzipped: MemoryReservation,
}

impl Part {
    pub fn new(input: Box<dyn Input>, file: &File) -> Self {
        Self {
            input,
            memory: file.reservation(),
            _unzipped: file.reservation(),
        }
    }
}

pub struct Parts<'a> {
    file: &'a File,
    /// The path of the `.shp`, without that extension.
    stem: String,
    zip: Option<Archive>,
}

impl<'a> Parts<'a> {
    pub fn open(file: &'a File, layer: Option<&str>) -> Outcome<Self> {
        if let Some(stem) = stem_of(file.path().as_ref()) {
            return Ok(Self {
                file,
                stem: stem.to_owned(),
                zip: None,
            });
        }
        let archive =
            Archive::open(file).map_err(|cause| located("it is not a .shp file", cause))?;
        let stems = Vec::from_iter(archive.names_with("shp").filter_map(stem_of));
        if stems.is_empty() {
            fail!("it holds no .shp file");
        }
        Ok(Self {
            file,
            stem: stems[choose_layer(&stems, layer)?].to_owned(),
            zip: Some(archive),
        })
    }

    /// Those of a zip file.
    pub fn layers(file: &File) -> Outcome<Option<Vec<String>>> {
        let archive = stem_of(file.path().as_ref())
            .is_none()
            .then(|| Archive::open(file))
            .transpose()?;
        Ok(archive.map(|own| {
            own.names_with("shp")
                .filter_map(stem_of)
                .map(str::to_owned)
                .collect()
        }))
    }

    /// As [`Self::find`], for a part that every shapefile has.
    pub fn require(&mut self, extension: &str, limit: u64) -> Outcome<Part> {
        match self.find(extension, limit)? {
            Some(part) => Ok(part),
            None => fail!("its companion '{}.{extension}' is missing", self.stem),
        }
    }

    /// The content of a short part of text.
    pub fn text(&mut self, extension: &str) -> Outcome<Option<String>> {
        const MAX_BYTES: u64 = 1 << 20;
        let Some(part) = self.find(extension, MAX_BYTES)? else {
            return Ok(None);
        };
        let mut bytes = Vec::new();
        part.input.take(MAX_BYTES).read_to_end(&mut bytes)?;
        Ok(Some(encoding_rs::UTF_8.decode(&bytes).0.trim().to_owned()))
    }

    /// A part, of which no more than `limit` bytes will be read.
    pub fn find(&mut self, extension: &str, limit: u64) -> Outcome<Option<Part>> {
        let unzipped = self.file.reservation();
        let input: Option<Box<dyn Input>> = match &mut self.zip {
            Some(archive) => {
                let name = format!("{}.{extension}", self.stem);
                let Some(size) = archive.size_of(&name)? else {
                    return Ok(None);
                };
                let (mut entry, mut bytes) = (archive.entry(&name)?, Vec::new());
                read_record(&mut entry, size.min(limit), &mut bytes, &unzipped)
                    // The checksum is compared once the end has been reached.
                    .and_then(|()| Ok(entry.read(&mut [0])?))
                    .map_err(|cause| located(format_args!("'{name}'"), cause))?;
                Some(Box::new(io::Cursor::new(bytes)))
            }
            None => self
                .beside(extension)?
                .map(|file| Box::new(file.cursor()) as _),
        };
        Ok(input.map(|input| Part {
            _unzipped: unzipped,
            ..Part::new(input, self.file)
        }))
    }

    fn beside(&self, extension: &str) -> Outcome<Option<File>> {
        if extension == "shp" {
            return Ok(Some(self.file.clone()));
        }
        let upper = extension.to_uppercase();
        let capitalised = format!("{}{}", &upper[..1], &extension[1..]);
        for spelling in [extension.to_owned(), upper, capitalised] {
            let path = Path::parse(format!("{}.{spelling}", self.stem))?;
            if let Some(file) = self.file.other(&path)? {
                return Ok(Some(file));
            }
        }
        Ok(None)
    }
}

fn stem_of(name: &str) -> Option<&str> {
    let (stem, extension) = name.rsplit_once('.')?;
    extension.eq_ignore_ascii_case("shp").then_some(stem)
}
