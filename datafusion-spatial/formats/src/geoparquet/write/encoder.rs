//! Rows in, the bytes of one file out.

use std::collections::VecDeque;
use std::sync::Arc;

use datafusion::arrow::array::RecordBatch;
use datafusion::common::Result;
use datafusion_spatial_common::compact::bytes_used;
use datafusion_spatial_types::Kind;
use futures::future::BoxFuture;
use parquet::file::writer::SerializedFileWriter;

use super::columns::Column;
use super::footer;
use super::options::Version;
use super::row_group::{Encoded, RowGroup, Size, Template};
use super::shapes::Summary;
use crate::geoparquet::geo_key;

/// What the parquet crate may still hold of the row group before.
const BUFFERED_BYTES: usize = 8 << 10;

/// A file takes this many rows of a batch, however small it was asked to be.
const LEAST_ROWS: usize = 64;

/// Four floats.
const COVERING_BYTES: usize = 16;

pub struct Encoder {
    template: Arc<Template>,
    file: SerializedFileWriter<Vec<u8>>,
    open: Option<RowGroup>,
    /// The row groups that have all their rows, but are not yet in the file.
    ended: VecDeque<(BoxFuture<'static, Result<Encoded>>, Size)>,
    /// For each geometry column, over the row groups in the file.
    summaries: Vec<Summary>,
    pub rows: usize,
}

impl Encoder {
    pub fn new(template: &Arc<Template>) -> Result<Self> {
        Ok(Self {
            template: Arc::clone(template),
            file: template.file(Arc::clone(&template.properties))?,
            open: None,
            ended: VecDeque::new(),
            summaries: vec![Summary::EMPTY; template.layout.shapes.len()],
            rows: 0,
        })
    }

    /// Writes the first rows of a batch, and says how many. It ends a row group that is full, or
    /// that brings the file to `file_bytes`.
    pub async fn write_some(&mut self, batch: &RecordBatch, file_bytes: usize) -> Result<usize> {
        let template = Arc::clone(&self.template);
        let properties = &template.properties;
        let max_rows = properties.max_row_group_row_count().unwrap_or(usize::MAX);
        let max_bytes = properties.max_row_group_bytes().unwrap_or(usize::MAX);
        let raw_bytes = |rows: &RecordBatch| -> Result<usize> {
            Ok(bytes_used(rows)? + COVERING_BYTES * template.layout.shapes.len() * rows.num_rows())
        };
        let room = file_bytes.saturating_sub(self.ended_bytes() + self.size().in_file);
        let mut group = match self.open.take() {
            Some(group) => group,
            None => {
                let number = self.file.flushed_row_groups().len() + self.ended.len();
                RowGroup::new(&template, number)?
            }
        };
        let offered = raw_bytes(batch)?;
        let row_bytes = offered.div_ceil(batch.num_rows());
        let rows_in = |bytes: usize| bytes / row_bytes.max(1) + 1;
        let fitting = (rows_in(room).max(LEAST_ROWS.saturating_sub(self.rows)))
            .min(rows_in(max_bytes.saturating_sub(group.raw_bytes)));
        let rows = batch.slice(0, batch.num_rows().min(fitting).min(max_rows - group.rows));
        let count = rows.num_rows();
        let bytes = match count == batch.num_rows() {
            true => offered,
            false => raw_bytes(&rows)?,
        };
        self.rows += count;
        group = group.push(&template, rows, bytes).await?;
        let mut is_full = group.rows >= max_rows || group.raw_bytes >= max_bytes;
        self.open = Some(group);

        // Only near the end of a file does its true size matter.
        let is_near_end =
            |own: &Self| own.ended_bytes() + own.size().in_file >= file_bytes - file_bytes / 64;
        if is_near_end(self) {
            self.catch_up().await?;
            is_full |= is_near_end(self);
        }
        if is_full {
            self.end_open();
            let busy = if is_near_end(self) {
                0
            } else {
                template.threads - 1
            };
            self.append_all_but(busy).await?;
        }
        Ok(count)
    }

    /// Waits until no row is left to encode.
    pub async fn catch_up(&mut self) -> Result<()> {
        self.append_all_but(0).await?;
        if let Some(group) = self.open.take() {
            self.open = Some(group.catch_up().await?);
        }
        Ok(())
    }

    /// Puts all rows so far into the file. Says whether a row group was open.
    pub async fn end_row_group(&mut self) -> Result<bool> {
        let was_open = self.open.is_some();
        self.end_open();
        self.append_all_but(0).await?;
        Ok(was_open)
    }

    fn end_open(&mut self) {
        if let Some(group) = self.open.take() {
            let size = group.size;
            self.ended.push_back((group.finish(), size));
        }
    }

    async fn append_all_but(&mut self, count: usize) -> Result<()> {
        while self.ended.len() > count
            && let Some((group, _)) = self.ended.pop_front()
        {
            self.append(group.await?)?;
        }
        Ok(())
    }

    fn append(&mut self, group: Encoded) -> Result<()> {
        let layout = &self.template.layout;
        let sizes = group.chunks.iter().map(|own| own.close().bytes_written);
        self.file
            .inner_mut()
            .reserve(sizes.sum::<u64>() as usize + BUFFERED_BYTES);
        let mut writer = self.file.next_row_group()?;
        for (index, mut chunk) in group.chunks.into_iter().enumerate() {
            let root = self.template.parquet_schema.get_column_root_idx(index);
            if let Column::Shapes(shapes) = layout.columns[root]
                && layout.version == Version::Two
                && layout.shapes[shapes].stored.kind == Kind::Geography
            {
                let statistics = Box::new(footer::native_statistics(&group.summaries[shapes]));
                let metadata = &mut chunk.close_mut().metadata;
                let builder = metadata.clone().into_builder();
                *metadata = builder.set_geo_statistics(statistics).build()?;
            }
            chunk.append_to_row_group(&mut writer)?;
        }
        writer.close()?;
        for (whole, own) in self.summaries.iter_mut().zip(&group.summaries) {
            whole.add(own);
        }
        Ok(())
    }

    /// The size of the file without the row groups that are not yet in it.
    pub fn ended_bytes(&self) -> usize {
        self.file.bytes_written()
    }

    /// Of the row groups that are not yet in the file.
    pub fn size(&self) -> Size {
        let sizes = self.ended.iter().map(|(_, size)| size);
        let sizes = sizes.chain(self.open.iter().map(|group| &group.size));
        sizes.fold(Size::default(), |sum, own| Size {
            in_file: sum.in_file + own.in_file,
            in_memory: sum.in_memory + own.in_memory,
        })
    }

    /// The next bytes of the file.
    pub fn take_bytes(&mut self) -> Vec<u8> {
        std::mem::take(self.file.inner_mut())
    }

    /// The last bytes of the file.
    pub async fn finish(mut self) -> Result<Vec<u8>> {
        self.end_row_group().await?;
        let template = &self.template;
        let stamp = geo_key::stamp(
            template.properties.created_by(),
            self.file.flushed_row_groups(),
        );
        for key in footer::keys(
            &template.layout,
            &self.summaries,
            template.embeds_schema,
            Some(stamp),
        ) {
            self.file.append_key_value_metadata(key);
        }
        Ok(self.file.into_inner()?)
    }
}
