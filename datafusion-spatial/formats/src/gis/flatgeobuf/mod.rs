//! FlatGeobuf: a header, perhaps a packed R-tree, and then the features.
//!
//! The `flatgeobuf` crate checks and reads the flatbuffers. Its own reader allocates whatever length
//! a file names, and can search for only one box.

mod geometry;
mod index;
mod properties;
mod records;
mod write;

use std::sync::Arc;

use arrow_schema::Field;
use datafusion::common::{Result, config_err, plan_err};
use datafusion::datasource::physical_plan::FileSinkConfig;
use datafusion::execution::memory_pool::MemoryReservation;
use datafusion_spatial_types::Crs;
use flatgeobuf::{Header, size_prefixed_root_as_feature, size_prefixed_root_as_header};

use self::index::Index;
use self::properties::Properties;
use self::records::{Piece, Records};
use super::pieces::threads_for;
use super::plain_wkb::PlainWkb;
use super::rows::{Rows, Slots, geometry_column};
use super::writing::Layout;
use super::{GEOMETRY, geometry_field};
use crate::cause::{Outcome, fail, located};
use crate::read::factory::Options;
use crate::read::file::File;
use crate::read::output::Output;
use crate::read::reader::Reader;
use crate::write::{Target, Writer};

const MAGIC_BYTES: u64 = 8;

/// Of the length that stands before the header and each feature.
const PREFIX_BYTES: u64 = 4;

#[derive(Debug)]
pub struct FlatGeobuf {
    /// Whether a new file gets one, which puts its rows in the order of their places.
    writes_index: bool,
}

impl FlatGeobuf {
    pub fn configure(options: &mut Options) -> Result<Arc<dyn Reader>> {
        let writes_index = match options
            .take("spatial_index")
            .map(|own| own.to_ascii_lowercase())
            .as_deref()
        {
            None | Some("true") => true,
            Some("false") => false,
            Some(other) => return config_err!("spatial_index is true or false, not '{other}'"),
        };
        Ok(Arc::new(Self { writes_index }))
    }
}

impl Reader for FlatGeobuf {
    fn extension(&self) -> &'static str {
        "fgb"
    }

    fn has_index(&self) -> bool {
        true
    }

    fn describe(&self, file: &File) -> Outcome<Vec<Field>> {
        let bytes = header_bytes(file, &file.reservation())?;
        let header = parse_header(&bytes)?;
        let mut fields = properties::fields(header.columns().into_iter().flatten())?;
        fields.push(geometry_field(GEOMETRY, crs(&header)));
        Ok(fields)
    }

    fn read(&self, file: &File, output: &Output) -> Outcome {
        let memory = file.reservation();
        let bytes = header_bytes(file, &memory)?;
        let header = parse_header(&bytes)?;
        let index = Index::new(file, MAGIC_BYTES + bytes.len() as u64, &header)?;
        let window = geometry_column(output, GEOMETRY).and_then(|own| output.window(own.name()));
        let hits = match window {
            Some(window) => index.search(window)?,
            None => None,
        };

        let slots = Slots::new(output, geometry_field(GEOMETRY, crs(&header)));
        let features = Features {
            properties: Properties::new(header.columns().into_iter().flatten(), &slots)?,
            header,
            slots: &slots,
        };
        let all = index.end()..file.size();
        let runs = hits.as_deref().unwrap_or(std::slice::from_ref(&all));
        let threads = threads_for(file, runs.iter().map(|run| run.end - run.start).sum());
        let mut records = Records::new(file, runs);
        slots.read_in_pieces(
            file,
            threads,
            || Ok(Piece::new(file)),
            |piece| records.refill(piece),
            |piece, rows| features.add(piece, rows),
            output.send,
        )?;
        let (count, total) = (records.count, header.features_count());
        // A writer that streams does not know the count, and gives 0.
        if hits.is_none() && total != 0 && count != total {
            fail!("its header counts {total} features, but it has {count}");
        }
        if let Some(metric) = &output.request.indexed_rows {
            metric.add_matched(count as usize);
            metric.add_pruned(total.saturating_sub(count) as usize);
        }
        Ok(())
    }

    fn writer(&self, config: &FileSinkConfig, target: &Target) -> Result<Arc<dyn Writer>> {
        let check = |layout: &mut Layout| match layout.attributes.len() > u16::MAX.into() {
            true => plan_err!("FlatGeobuf has at most {} columns", u16::MAX),
            false => Ok(()),
        };
        let has_index = self.writes_index;
        Layout::writer(
            "FlatGeobuf",
            config,
            target,
            check,
            move |layout, context| Box::new(write::Builder::new(layout, has_index, context)),
        )
    }
}

fn header_bytes(file: &File, memory: &MemoryReservation) -> Outcome<Vec<u8>> {
    let start = file.bytes(0, MAGIC_BYTES + PREFIX_BYTES, memory)?;
    let [b'f', b'g', b'b', version, b'f', b'g', b'b', _, len @ ..] = &start[..] else {
        fail!("it is not a FlatGeobuf file");
    };
    if *version != flatgeobuf::VERSION {
        fail!("it is FlatGeobuf of version {version}, and only version 3 can be read");
    }
    let len = u32::from_le_bytes(len.try_into()?);
    file.bytes(MAGIC_BYTES, PREFIX_BYTES + u64::from(len), memory)
}

fn parse_header(bytes: &[u8]) -> Outcome<Header<'_>> {
    size_prefixed_root_as_header(bytes)
        .map_err(|cause| located("its header is damaged", cause.into()))
}

fn crs(header: &Header) -> Crs {
    let Some(crs) = header.crs() else {
        return Crs::Unknown;
    };
    let code = (crs.code() != 0).then(|| crs.code().to_string());
    let named = (code.as_deref().or(crs.code_string()))
        .map(|code| Crs::from_text(&format!("{}:{code}", crs.org().unwrap_or("EPSG"))));
    match (named, crs.wkt()) {
        (Some(Crs::Custom(_)) | None, Some(wkt)) => Crs::from_text(wkt),
        (named, _) => named.unwrap_or(Crs::Unknown),
    }
}

struct Features<'a> {
    header: Header<'a>,
    properties: Properties,
    slots: &'a Slots<'a>,
}

impl Features<'_> {
    fn add(&self, piece: &Piece, rows: &mut Rows) -> Outcome {
        piece.features().try_for_each(|(offset, record)| {
            rows.add(format_args!("the feature at byte {offset}"), |rows| {
                self.fill(record, rows)
            })
        })
    }

    fn fill(&self, record: &[u8], rows: &mut Rows) -> Outcome {
        let (feature, header) = (size_prefixed_root_as_feature(record)?, &self.header);
        if let Some(stored) = feature.geometry().filter(|_| self.slots.wants_geometry())
            && !rows.try_write_wkb(|out| geometry::copy(stored, header, PlainWkb(out)).is_some())?
        {
            rows.set_geometry(&geometry::read(stored, header)?)?;
        }
        let Some(bytes) = feature
            .properties()
            .filter(|_| self.slots.wants_attributes())
        else {
            return Ok(());
        };
        match feature.columns().filter(|own| !own.is_empty()) {
            Some(own) => Properties::new(own, self.slots)?.read(bytes.bytes(), rows),
            None => self.properties.read(bytes.bytes(), rows),
        }
    }
}
