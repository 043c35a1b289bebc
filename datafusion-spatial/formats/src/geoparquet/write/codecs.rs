//! Choosing how to compress each column, by trying the first rows of a write.
//!
//! No codec suits all shapes. Where coordinates are measured, zstd's level 1 gives the size of its
//! level 3 in a third of the time. Where neighbours share borders, it gives 40% more.

use std::collections::HashSet;
use std::sync::Arc;

use datafusion::arrow::array::RecordBatch;
use datafusion::common::Result;
use datafusion_spatial_common::compact::bytes_used;
use datafusion_spatial_types::to_wkb_array;
use parquet::basic::{Compression, ZstdLevel};
use parquet::file::properties::WriterProperties;

use super::row_group::{Template, leaf_values};
use super::shapes::{ShapeColumn, Summary};

/// About a page, within which a codec finds what repeats.
const TRIAL_BYTES: usize = 1 << 20;

/// With fewer rows, a trial says little, and the write may be over before it has paid.
const LEAST_TRIAL_BYTES: usize = 128 << 10;

/// How much larger a quicker codec may make a column.
const MOST_GROWTH: f64 = 1.07;

/// Whether most of the first values differ.
pub fn seldom_repeat(column: &ShapeColumn, rows: &RecordBatch) -> bool {
    const LOOKED_AT: usize = 1024;
    to_wkb_array(rows.column(column.input), &column.field).is_ok_and(|values| {
        // Long values that differ nearly always do so early.
        let starts = values.iter().flatten().take(LOOKED_AT);
        let starts = starts.map(|value| &value[..value.len().min(64)]);
        starts.collect::<HashSet<_>>().len() > LOOKED_AT / 10 * 9
    })
}

/// The template's properties, with the quickest codec for each column that keeps it small.
pub fn fitted(template: &Template, first: &RecordBatch) -> Result<WriterProperties> {
    let stock = template.properties.as_ref().clone().into_builder();
    let bytes = bytes_used(first)?;
    if bytes < LEAST_TRIAL_BYTES {
        return Ok(stock.build());
    }
    let rows = first.slice(0, first.num_rows().div_ceil(bytes.div_ceil(TRIAL_BYTES)));
    let mut summaries = vec![Summary::EMPTY; template.layout.shapes.len()];
    let values = leaf_values(template, &rows, &mut summaries)?;
    // Of the leaves that are still in the running.
    let sizes = |properties: WriterProperties, leaves: &[usize]| -> Result<Vec<f64>> {
        let writers = template.writers(Arc::new(properties), 0)?.into_iter();
        let tried = writers
            .enumerate()
            .filter(|(leaf, _)| leaves.contains(leaf));
        let sizes = tried.map(|(leaf, mut writer)| {
            writer.write(&values[leaf])?;
            Ok(writer.close()?.close().metadata.compressed_size() as f64)
        });
        sizes.collect()
    };

    let mut leaves = Vec::from_iter(0..values.len());
    let (usual, mut chosen) = (sizes(stock.clone().build(), &leaves)?, stock.clone());
    for codec in [
        Compression::ZSTD(ZstdLevel::try_new(1)?),
        Compression::SNAPPY,
    ] {
        let mut own = sizes(stock.clone().set_compression(codec).build(), &leaves)?.into_iter();
        leaves.retain(|&leaf| {
            own.next()
                .is_some_and(|size| size <= MOST_GROWTH * usual[leaf])
        });
        for &leaf in &leaves {
            let path = template.parquet_schema.column(leaf).path().clone();
            chosen = chosen.set_column_compression(path, codec);
        }
    }
    Ok(chosen.build())
}
