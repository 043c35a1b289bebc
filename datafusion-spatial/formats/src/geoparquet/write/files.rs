//! The open files of a write, one a folder, and the memory that they share.

use std::collections::HashMap;
use std::sync::Arc;

use datafusion::arrow::array::RecordBatch;
use datafusion::common::Result;
use datafusion::execution::TaskContext;
use datafusion::execution::memory_pool::{MemoryConsumer, MemoryReservation};
use object_store::path::Path;

use super::encoder::Encoder;
use super::row_group::Template;
use super::uploads::Uploads;
use crate::write::Target;
use datafusion_spatial_common::spill::memory_limit;

/// The most that is reserved before any row comes.
const MAX_HEAD_START: usize = 64 << 20;

/// The part of the pool that the files may take.
pub struct Allowance {
    reservation: MemoryReservation,
    most: usize,
}

impl Allowance {
    /// It must be made before the input runs: a sort takes all that it finds.
    pub fn new(context: &TaskContext) -> Self {
        let reservation = MemoryConsumer::new("GeoParquetSink").register(context.memory_pool());
        let most = memory_limit(context).map(|limit| limit / 4);
        // Without a head start, row groups just end sooner.
        let head_start = most.map_or(0, |most| most.min(MAX_HEAD_START));
        reservation.try_grow(head_start).ok();
        Self {
            reservation,
            most: most.unwrap_or(usize::MAX),
        }
    }

    fn covers(&self, bytes: usize) -> bool {
        bytes <= self.reservation.size()
            || (bytes <= self.most && self.reservation.try_resize(bytes).is_ok())
    }
}

/// When a folder gets its next file.
#[derive(Debug, Clone)]
pub struct Rollover {
    pub bytes: usize,
    pub rows: usize,
}

pub struct Files<'a> {
    template: Arc<Template>,
    /// `None` if the write goes to one file, whose path then stands for the folder.
    rollover: Option<Rollover>,
    target: &'a Target,
    uploads: Uploads,
    allowance: Allowance,
    open: HashMap<Path, OpenFile>,
    started: usize,
    pub closed_bytes: usize,
}

struct OpenFile {
    path: Path,
    encoder: Encoder,
}

impl<'a> Files<'a> {
    pub fn new(
        template: Template,
        rollover: Option<Rollover>,
        target: &'a Target,
        uploads: Uploads,
        allowance: Allowance,
    ) -> Self {
        Self {
            template: Arc::new(template),
            rollover,
            target,
            uploads,
            allowance,
            open: HashMap::new(),
            started: 0,
            closed_bytes: 0,
        }
    }

    pub fn is_open(&self, folder: &Path) -> bool {
        self.open.contains_key(folder)
    }

    /// Starts a file in a folder that has none open.
    pub fn start(&mut self, folder: &Path) -> Result<()> {
        if self.is_open(folder) {
            return Ok(());
        }
        let path = self.target.file_in(folder, self.started);
        self.started += 1;
        let encoder = Encoder::new(&self.template)?;
        self.open.insert(folder.clone(), OpenFile { path, encoder });
        Ok(())
    }

    pub async fn write(&mut self, folder: &Path, mut batch: RecordBatch) -> Result<()> {
        let (max_bytes, max_rows) = match &self.rollover {
            Some(rollover) => (rollover.bytes, rollover.rows),
            None => (usize::MAX, usize::MAX),
        };
        while batch.num_rows() > 0 {
            let Some(OpenFile { path, encoder }) = self.open.get_mut(folder) else {
                self.start(folder)?;
                continue;
            };
            let offered = batch.slice(0, batch.num_rows().min(max_rows - encoder.rows));
            let rows = encoder.write_some(&offered, max_bytes).await?;
            batch = batch.slice(rows, batch.num_rows() - rows);
            // What is left of the last eighth would make too small a row group.
            if encoder.ended_bytes() >= max_bytes - max_bytes / 8 || encoder.rows >= max_rows {
                self.close(folder).await?;
            } else {
                self.uploads.append(path, encoder.take_bytes()).await?;
            }
        }
        Ok(())
    }

    /// Lets go of whatever holds the most, until the rest fits in the pool.
    pub async fn fit_memory(&mut self) -> Result<()> {
        let mut has_caught_up = false;
        loop {
            let (mut total, mut largest) = (0, None);
            for (folder, OpenFile { path, encoder }) in &self.open {
                let bytes = encoder.size().in_memory + self.uploads.unsent_bytes(path);
                total += bytes;
                largest = largest.max(Some((bytes, folder)));
            }
            let Some((_, folder)) = largest.filter(|_| !self.allowance.covers(total)) else {
                return Ok(());
            };
            let folder = folder.clone();
            // Rows take less once they are encoded.
            if !std::mem::replace(&mut has_caught_up, true) {
                for OpenFile { path, encoder } in self.open.values_mut() {
                    encoder.catch_up().await?;
                    self.uploads.append(path, encoder.take_bytes()).await?;
                }
            } else if !self.shrink(&folder).await? {
                // One part of an upload is the least that a file can do with.
                return self.allowance.reservation.try_resize(total);
            }
        }
    }

    /// Ends a file's row group or else, if another can follow, the file.
    async fn shrink(&mut self, folder: &Path) -> Result<bool> {
        if let Some(OpenFile { path, encoder }) = self.open.get_mut(folder)
            && encoder.end_row_group().await?
        {
            self.uploads.append(path, encoder.take_bytes()).await?;
        } else if self.rollover.is_some() {
            self.close(folder).await?;
        } else {
            return Ok(false);
        }
        Ok(true)
    }

    async fn close(&mut self, folder: &Path) -> Result<()> {
        let Some(OpenFile { path, mut encoder }) = self.open.remove(folder) else {
            return Ok(());
        };
        encoder.end_row_group().await?;
        self.closed_bytes += encoder.ended_bytes();
        self.uploads.close(&path, encoder.finish().await?).await
    }

    pub async fn close_all(&mut self) -> Result<()> {
        let folders: Vec<_> = self.open.keys().cloned().collect();
        for folder in folders {
            self.close(&folder).await?;
        }
        Ok(())
    }
}
