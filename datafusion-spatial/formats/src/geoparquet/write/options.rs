//! The options of a write: ours, and the sizes that suit pruning where DataFusion's are not set.

use std::collections::HashMap;

use datafusion::common::config::{ParquetOptions, TableParquetOptions};
use datafusion::common::{Result, config_datafusion_err, config_err};
use datafusion::prelude::SessionContext;
use parquet::file::properties::WriterPropertiesBuilder;
use serde::{Deserialize, Serialize};

use crate::geoparquet::geo_key::GEO_KEY;
use crate::write::Mode;

const CLUSTER_BY: &str = "cluster_by";
const VERSION: &str = "geoparquet_version";
const FILE_SIZE: &str = "target_file_size";

const ROW_GROUP_ROWS: usize = 1 << 17;
const ROW_GROUP_BYTES: usize = 32 << 20;
const CLUSTERED_PAGE_ROWS: usize = 1 << 12;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Version {
    /// 1.1: plain binary, with a covering.
    One,
    /// 2.0: Parquet's own types and their statistics.
    Two,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct WriteOptions {
    pub cluster_by: Option<String>,
    pub version: Option<Version>,
    pub target_file_size: Option<usize>,
    pub(super) sets_row_group_rows: bool,
    pub(super) sets_page_rows: bool,
    pub(super) sets_compression: bool,
    pub mode: Option<Mode>,
}

impl WriteOptions {
    /// Removes our options from those of a statement.
    pub fn take_from(options: &mut HashMap<String, String>) -> Result<Self> {
        let mode = Mode::take_from(options)?;
        let mut take = |name: &str| options.remove(&format!("format.{name}"));
        let version = match take(VERSION).as_deref() {
            None => None,
            Some("1.1") => Some(Version::One),
            Some("2.0") => Some(Version::Two),
            Some(other) => return config_err!("{VERSION} must be '1.1' or '2.0', not '{other}'"),
        };
        Ok(Self {
            cluster_by: take(CLUSTER_BY),
            version,
            target_file_size: take(FILE_SIZE).as_deref().map(parse_size).transpose()?,
            sets_row_group_rows: options.contains_key("format.max_row_group_size"),
            sets_page_rows: options.contains_key("format.data_page_row_count_limit"),
            sets_compression: options.contains_key("format.compression"),
            mode,
        })
    }

    /// The name of one of our options that was given.
    pub fn first_given(&self) -> Option<&'static str> {
        (self.cluster_by.as_ref().map(|_| CLUSTER_BY))
            .or(self.version.map(|_| VERSION))
            .or(self.target_file_size.map(|_| FILE_SIZE))
    }

    /// Whether nobody has asked for a compression.
    pub fn may_choose_codecs(&self, parquet: &TableParquetOptions) -> bool {
        let mut columns = parquet.column_specific_options.values();
        !self.sets_compression
            && parquet.global.compression == ParquetOptions::default().compression
            && columns.all(|column| column.compression.is_none())
    }

    pub fn properties(&self, parquet: &TableParquetOptions) -> Result<WriterPropertiesBuilder> {
        if parquet.key_value_metadata.contains_key(GEO_KEY) {
            return config_err!(
                "the metadata key '{GEO_KEY}' is written from the geometry columns"
            );
        }
        let (mut parquet, stock) = (parquet.clone(), ParquetOptions::default());
        let own = &mut parquet.global;
        // It is added with the footer, when all that it holds is known.
        own.skip_arrow_metadata = true;
        if own.max_row_group_size == 0 {
            return config_err!("max_row_group_size must be at least 1");
        }
        let has_stock_row_groups = !self.sets_row_group_rows
            && own.max_row_group_size == stock.max_row_group_size
            && own.max_row_group_bytes.is_none();
        if self.cluster_by.is_some()
            && !self.sets_page_rows
            && own.data_page_row_count_limit == stock.data_page_row_count_limit
        {
            own.data_page_row_count_limit = CLUSTERED_PAGE_ROWS;
        }
        let mut builder = WriterPropertiesBuilder::try_from(&parquet)?;
        if has_stock_row_groups {
            builder = builder
                .set_max_row_group_row_count(Some(ROW_GROUP_ROWS))
                .set_max_row_group_bytes(Some(ROW_GROUP_BYTES));
        }
        Ok(builder)
    }
}

/// Bytes, or a number with K, M or G as in DataFusion's memory limit.
pub fn parse_size(text: &str) -> Result<usize> {
    let upper = text.to_ascii_uppercase().replace(' ', "");
    let size = upper.strip_suffix('B').unwrap_or(&upper);
    (size.parse().ok())
        .or_else(|| SessionContext::parse_capacity_limit(FILE_SIZE, size).ok())
        .filter(|&bytes| bytes > 0)
        .ok_or_else(|| {
            config_datafusion_err!("{FILE_SIZE} must be a size such as '128M', not '{text}'")
        })
}
