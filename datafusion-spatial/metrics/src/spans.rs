//! Where each file lies, read from a layout's statistics.

use std::sync::Arc;

use arrow_schema::DataType;
use datafusion::arrow::array::{Array, ArrayRef, AsArray, Float64Array};
use datafusion::arrow::compute::{cast, concat};
use datafusion::arrow::datatypes::{Float64Type, UInt64Type};
use datafusion::arrow::row::{RowConverter, SortField};
use datafusion::catalog::Session;
use datafusion::common::{Column, Result};
use datafusion::datasource::listing::PartitionedFile;
use datafusion::datasource::physical_plan::parquet::metadata::DFParquetMetadata;
use datafusion_spatial_common::SpatialOptions;
use datafusion_spatial_functions::Origin;
use datafusion_spatial_geometry::Rect;
use datafusion_spatial_geometry::index::region::Extent;
use futures::{StreamExt, TryStreamExt, stream};
use parquet::file::metadata::PageIndexPolicy;

use super::subject::has_ranges;
use super::{Layout, Span};
use datafusion_spatial_formats::geoparquet::FileBoxes;
use datafusion_spatial_pruning::LoggedBoxes;

pub(crate) struct RowGroup {
    pub rows: i64,
    pub bytes: i64,
    pub span: Span<Rect>,
}

impl Layout {
    pub(crate) fn row_counts(&self) -> Vec<Option<u64>> {
        self.counts(self.statistics.row_counts())
    }

    fn counts(&self, counts: Option<ArrayRef>) -> Vec<Option<u64>> {
        match counts.and_then(|counts| cast(&counts, &DataType::UInt64).ok()) {
            Some(counts) => counts.as_primitive::<UInt64Type>().iter().collect(),
            None => vec![None; self.files.len()],
        }
    }

    /// The least value of each file, and after those the greatest of each.
    fn ends(&self, name: &str) -> Result<Option<ArrayRef>> {
        let column = Column::new_unqualified(name);
        let min = self.statistics.min_values(&column);
        let Some((min, max)) = min.zip(self.statistics.max_values(&column)) else {
            return Ok(None);
        };
        let ends = concat(&[&min, &max])?;
        if !ends.data_type().is_floating() {
            return Ok(Some(ends));
        }
        // Parquet widens a range of zeros to -0 and +0. The sum makes them one value.
        let tidy = |end: Option<f64>| end.filter(|end| !end.is_nan()).map(|end| end + 0.0);
        let ends = cast(&ends, &DataType::Float64)?;
        let ends = ends.as_primitive::<Float64Type>().iter().map(tidy);
        Ok(Some(Arc::new(ends.collect::<Float64Array>())))
    }

    /// Pairs up values that are in the order of [`Self::ends`].
    fn spans_between<T: Copy + PartialOrd>(
        &self,
        name: &str,
        ends: &[Option<T>],
    ) -> Vec<Span<[T; 2]>> {
        let nulls = self.counts(self.statistics.null_counts(&Column::new_unqualified(name)));
        let end = |position: usize| ends.get(position).copied().flatten();
        let counts = nulls.into_iter().zip(self.row_counts()).enumerate();
        let spans =
            counts.map(
                |(file, (nulls, rows))| match (end(file), end(file + self.files.len())) {
                    _ if rows == Some(0) || (rows.is_some() && nulls == rows) => Span::Nothing,
                    (Some(low), Some(high)) if low <= high => Span::Known([low, high]),
                    _ => Span::Unknown,
                },
            );
        spans.collect()
    }

    /// The ranks of each file's least and greatest value, among those of all files.
    pub(crate) fn ranges(&self, name: &str) -> Result<Vec<Span<[usize; 2]>>> {
        if !has_ranges(self.schema.field_with_name(name)?.data_type()) {
            return Ok(vec![Span::Unknown; self.files.len()]);
        }
        let Some(ends) = self.ends(name)? else {
            return Ok(self.spans_between(name, &[]));
        };
        let converter = RowConverter::new(vec![SortField::new(ends.data_type().clone())])?;
        let rows = converter.convert_columns(std::slice::from_ref(&ends))?;
        let nulls = ends.logical_nulls();
        let is_known = |&end: &usize| nulls.as_ref().is_none_or(|nulls| nulls.is_valid(end));
        let mut order: Vec<_> = (0..ends.len()).filter(is_known).collect();
        order.sort_unstable_by_key(|&end| rows.row(end));
        let mut ranks = vec![None; ends.len()];
        let equals = order.chunk_by(|&a, &b| rows.row(a) == rows.row(b));
        for (rank, equal) in equals.enumerate() {
            equal.iter().for_each(|&end| ranks[end] = Some(rank));
        }
        Ok(self.spans_between(name, &ranks))
    }

    pub(crate) async fn boxes(
        &self,
        state: &dyn Session,
        origin: Origin,
    ) -> Result<Vec<Span<Rect>>> {
        if let Origin::Points { x, y } = origin {
            let spans = self.numbers(x)?.into_iter().zip(self.numbers(y)?);
            let spans = spans.map(|axes| match axes {
                (Span::Nothing, _) | (_, Span::Nothing) => Span::Nothing,
                (Span::Known(x), Span::Known(y)) => {
                    span_of(Extent::new([x[0], y[0], x[1], y[1]], true))
                }
                _ => Span::Unknown,
            });
            return Ok(spans.collect());
        }
        let logged = |file| Some(span_of(LoggedBoxes::of(file, &self.schema, &[origin])?[0]));
        if let Some(spans) = self.files.iter().map(logged).collect() {
            return Ok(spans);
        }
        let files = self.row_groups(state, origin).await?;
        let around = |groups: &Vec<RowGroup>| {
            groups
                .iter()
                .fold(Span::Nothing, |all, group| match (all, group.span) {
                    (Span::Known(all), Span::Known(one)) => Span::Known(all.union(&one)),
                    (Span::Nothing, other) | (other, Span::Nothing) => other,
                    _ => Span::Unknown,
                })
        };
        Ok(files.iter().map(around).collect())
    }

    fn numbers(&self, column: usize) -> Result<Vec<Span<[f64; 2]>>> {
        let name = self.schema.field(column).name();
        let ends = self.ends(name)?;
        let ends = ends
            .map(|ends| cast(&ends, &DataType::Float64))
            .transpose()?;
        let ends = ends
            .iter()
            .flat_map(|own| own.as_primitive::<Float64Type>());
        Ok(self.spans_between(name, &ends.collect::<Vec<_>>()))
    }

    /// Those of each file, from its footer.
    pub(crate) async fn row_groups(
        &self,
        state: &dyn Session,
        origin: Origin,
    ) -> Result<Vec<Vec<RowGroup>>> {
        let runtime = state.runtime_env();
        let store = runtime.object_store(&self.store)?;
        let execution = &state.config_options().execution;
        let trusts_bbox = SpatialOptions::of(state.config_options()).trust_file_bbox;
        let read = async |file: &PartitionedFile| {
            let footer = DFParquetMetadata::new(store.as_ref(), &file.object_meta)
                .with_metadata_size_hint(execution.parquet.metadata_size_hint)
                .with_file_metadata_cache(Some(runtime.cache_manager.get_file_metadata_cache()))
                .with_page_index_policy(Some(PageIndexPolicy::Skip))
                .fetch_metadata()
                .await?;
            let boxes = FileBoxes::new(&footer, &self.schema, &[origin], trusts_bbox);
            let groups = footer.row_groups().iter().zip(boxes.spans(&footer));
            let groups = groups.map(|(group, span)| RowGroup {
                rows: group.num_rows(),
                bytes: group.compressed_size(),
                span: span_of(span.extents[0]),
            });
            Ok(groups.collect())
        };
        let reads: Vec<_> = self.files.iter().map(&read).collect();
        let reads = stream::iter(reads).buffered(execution.meta_fetch_concurrency.get());
        reads.try_collect().await
    }
}

fn span_of(extent: Extent) -> Span<Rect> {
    match extent.rect() {
        _ if extent.is_unknown() => Span::Unknown,
        rect if rect.is_empty() => Span::Nothing,
        rect => Span::Known(rect),
    }
}
