//! Reading what is left of one file.
//!
//! The rows go to DataFusion's reader in steps. Usually there is one. When the nearest rows are
//! wanted, or boxes are tested row by row, the steps double in size: a query that is soon satisfied
//! reads little, and one that is not opens the file only a few times.

use std::collections::{BTreeMap, VecDeque};
use std::ops::Range;
use std::sync::Arc;

use arrow_schema::SchemaRef;
use datafusion::arrow::array::RecordBatch;
use datafusion::common::Result;
use datafusion::datasource::listing::PartitionedFile;
use datafusion::datasource::physical_plan::parquet::{ParquetAccessPlan, RowGroupAccess};
use datafusion::datasource::physical_plan::{FileOpenFuture, FileOpener, ParquetFileReaderFactory};
use datafusion::physical_plan::metrics::ExecutionPlanMetricsSet;
use datafusion_spatial_common::panics::{catch_in_future, catch_in_stream};
use futures::stream::{self, BoxStream};
use futures::{FutureExt, StreamExt, TryStreamExt, future};
use parquet::arrow::arrow_reader::{ArrowReaderMetadata, ArrowReaderOptions, RowSelection};
use parquet::arrow::async_reader::AsyncFileReader;
use parquet::file::metadata::{PageIndexPolicy, ParquetMetaData};

use super::CachedFooter;
use super::box_filter::BoxFilter;
use super::boxes::{FileBoxes, Span, in_file};
use super::metrics::{ScanMetrics, tally};
use super::shares::{WHOLE, share_of, start_of};
use datafusion_spatial_pruning::{Constraint, Criteria, LoggedBoxes};

type Batches = BoxStream<'static, Result<RecordBatch>>;

/// What the files of one partition share.
pub struct Scan {
    /// DataFusion's reader.
    pub open: Box<dyn Fn(PartitionedFile) -> FileOpenFuture + Send + Sync>,
    pub readers: Arc<dyn ParquetFileReaderFactory>,
    pub criteria: Criteria,
    pub file_schema: SchemaRef,
    pub uses_page_index: bool,
    /// Whether rows may come in any order, and from any partition that reads their file.
    pub may_reorder: bool,
    /// Whether the ranges of a file cover it, so that they may share the rows of a row group.
    pub shares_rows: bool,
    pub size_hint: Option<usize>,
    pub partition: usize,
    pub metrics: ScanMetrics,
    pub all_metrics: ExecutionPlanMetricsSet,
}

impl Scan {
    /// What a row of the file must meet to matter now.
    fn constraint(&self, file: &PartitionedFile, footer: Option<&ParquetMetaData>) -> Constraint {
        in_file(&self.criteria.current(), &self.file_schema, file, footer)
    }

    fn reader(&self, file: &PartitionedFile) -> Result<Box<dyn AsyncFileReader>> {
        let size_hint = file.metadata_size_hint.or(self.size_hint);
        Ok(self.readers.create_reader(
            self.partition,
            file.clone(),
            size_hint,
            &self.all_metrics,
        )?)
    }

    async fn footer(
        &self,
        file: &PartitionedFile,
        pages: PageIndexPolicy,
    ) -> Result<Arc<ParquetMetaData>> {
        let options = ArrowReaderOptions::new().with_page_index_policy(pages);
        Ok(self.reader(file)?.get_metadata(Some(&options)).await?)
    }

    /// The rows that fall to a file's range of bytes, by row group.
    ///
    /// A range gets as many as begin in it, but from all over the file. In a clustered file the
    /// matches lie together, and one thread would otherwise read them all.
    fn row_groups_of(
        &self,
        file: &PartitionedFile,
        footer: &ParquetMetaData,
    ) -> BTreeMap<usize, Range<usize>> {
        const GOLDEN_RATIO: u64 = 0x9E37_79B9_7F4A_7C15;
        let mut groups: Vec<_> = (0..footer.num_row_groups()).collect();
        if self.may_reorder && file.range.is_some() {
            groups.sort_unstable_by_key(|&group| (group as u64).wrapping_mul(GOLDEN_RATIO));
        }
        let share = |place: usize| match &file.range {
            Some(range) if !self.shares_rows => range
                .contains(start_of(footer.row_group(place)))
                .then_some(WHOLE),
            _ => share_of(file, footer, place),
        };
        let rows = groups.into_iter().enumerate().filter_map(|(place, group)| {
            let (share, rows) = (share(place)?, footer.row_group(group).num_rows() as f64);
            Some((
                group,
                (share.start * rows) as usize..(share.end * rows) as usize,
            ))
        });
        rows.collect()
    }
}

const READING: &str = "reading a Parquet file";

pub struct PruningOpener(pub Arc<Scan>);

impl FileOpener for PruningOpener {
    fn open(&self, file: PartitionedFile) -> Result<FileOpenFuture> {
        let (scan, criteria) = (&self.0, &self.0.criteria);
        let logged = LoggedBoxes::of(&file, &scan.file_schema, criteria.origins());
        if logged.is_some_and(|extents| !scan.constraint(&file, None).admits(&extents)) {
            scan.metrics
                .files
                .add_pruned(usize::from(file.range().0 == 0));
            return Ok(future::ok(stream::empty().boxed()).boxed());
        }
        let reader = FileReader::new(Arc::clone(scan), file);
        let open = async move {
            let steps = stream::try_unfold(reader.await?, FileReader::step);
            Ok(catch_in_stream(READING, steps.try_flatten()).boxed())
        };
        Ok(catch_in_future(READING, open).boxed())
    }
}

struct FileReader {
    scan: Arc<Scan>,
    file: PartitionedFile,
    footer: Arc<ParquetMetaData>,
    unread: VecDeque<Span>,
    /// For each row group with unread spans, whether any of it has been read.
    is_touched: BTreeMap<usize, bool>,
    box_filter: Option<BoxFilter>,
    is_nearest_first: bool,
    step_size: usize,
}

impl FileReader {
    async fn new(scan: Arc<Scan>, mut file: PartitionedFile) -> Result<Self> {
        let mut footer = scan.footer(&file, PageIndexPolicy::Skip).await?;
        let (origins, trusts_bbox) = (scan.criteria.origins(), CachedFooter::trusts_bbox(&file));
        let boxes = FileBoxes::new(&footer, &scan.file_schema, origins, trusts_bbox);
        let constraint = scan.constraint(&file, Some(&footer));
        if file.range().0 == 0 {
            tally(&scan.metrics.files, boxes.may_matter(&footer, &constraint));
        }

        let groups = scan.row_groups_of(&file, &footer);
        let mut spans: Vec<_> = groups
            .keys()
            .map(|&group| boxes.span(&footer, group))
            .collect();
        spans.retain(|span| !span.rows.is_empty() && constraint.admits(&span.extents));
        scan.metrics
            .row_groups
            .add_pruned(groups.len() - spans.len());
        let is_touched = spans.iter().map(|span| (span.group, false)).collect();

        let is_nearest_first = scan.may_reorder && scan.criteria.wants_nearest();
        let may_skip = scan.criteria.wants_nearest() || !constraint.is_always();
        let has_pages = |span: &Span| boxes.has_pages(footer.row_group(span.group));
        if may_skip && scan.uses_page_index && spans.iter().any(has_pages) {
            footer = scan.footer(&file, PageIndexPolicy::Optional).await?;
            spans = spans
                .into_iter()
                .flat_map(|span| boxes.pages_of(&footer, span))
                .collect();
        }
        spans.retain_mut(|span| {
            let own = &groups[&span.group];
            span.rows = span.rows.start.max(own.start)..span.rows.end.min(own.end);
            !span.rows.is_empty()
        });
        if is_nearest_first {
            // The bits of numbers that are not negative are in the order of the numbers.
            spans.sort_by_cached_key(|span| scan.criteria.remoteness(&span.extents).to_bits());
        }
        let box_filter = match boxes.cheap_covering(&footer) {
            Some(covering) if may_skip && !spans.is_empty() => Some(BoxFilter {
                covering,
                footer: ArrowReaderMetadata::try_new(
                    Arc::clone(&footer),
                    ArrowReaderOptions::new(),
                )?,
                origin_count: scan.criteria.origins().len(),
            }),
            _ => None,
        };
        file.range = None;
        Ok(Self {
            scan,
            file,
            footer,
            unread: spans.into(),
            is_touched,
            box_filter,
            is_nearest_first,
            step_size: 1,
        })
    }

    async fn step(mut self) -> Result<Option<(Batches, Self)>> {
        while !self.unread.is_empty() {
            let constraint = self.scan.constraint(&self.file, Some(&self.footer));
            let chosen = self.choose(&constraint);
            let plan = self.access_plan(chosen, &constraint).await?;
            if plan.row_group_index_iter().next().is_some() {
                let batches = (self.scan.open)(self.file.clone().with_extension(plan)).await?;
                return Ok(Some((batches, self)));
            }
        }
        Ok(None)
    }

    /// Takes the next spans that may still matter, and gives their rows by row group.
    fn choose(&mut self, constraint: &Constraint) -> BTreeMap<usize, Vec<Range<usize>>> {
        let has_steps = self.scan.criteria.wants_nearest() || self.box_filter.is_some();
        let size = if has_steps {
            self.step_size
        } else {
            usize::MAX
        };
        self.step_size = self.step_size.saturating_mul(2);
        let metrics = &self.scan.metrics;
        let (mut chosen, mut count) = (BTreeMap::<_, Vec<_>>::new(), 0);
        // In the file's order, a step runs to the end of a row group.
        while let Some(span) = self.unread.pop_front_if(|span| {
            count < size || (!self.is_nearest_first && chosen.contains_key(&span.group))
        }) {
            let is_read = constraint.admits(&span.extents);
            if span.is_page {
                tally(&metrics.pages, is_read);
            }
            if is_read {
                if self.is_touched.insert(span.group, true) == Some(false) {
                    metrics.row_groups.add_matched(1);
                }
                chosen.entry(span.group).or_default().push(span.rows);
                count += 1;
            }
        }
        if self.unread.is_empty() {
            let untouched = self.is_touched.values().filter(|is_touched| !**is_touched);
            metrics.row_groups.add_pruned(untouched.count());
        }
        chosen
    }

    async fn access_plan(
        &mut self,
        chosen: BTreeMap<usize, Vec<Range<usize>>>,
        constraint: &Constraint,
    ) -> Result<ParquetAccessPlan> {
        let mut plan = ParquetAccessPlan::new_none(self.footer.num_row_groups());
        for (group, mut ranges) in chosen {
            let total = self.footer.row_group(group).num_rows() as usize;
            ranges.sort_unstable_by_key(|rows| rows.start);
            let mut rows = RowSelection::from_consecutive_ranges(ranges.into_iter(), total);
            if let Some(filter) = self.box_filter.as_ref().filter(|_| !constraint.is_always()) {
                let tested = rows.row_count();
                rows = filter
                    .narrow(self.scan.reader(&self.file)?, group, rows, constraint)
                    .await?;
                let skipped = tested - rows.row_count();
                self.scan.metrics.rows.add_matched(rows.row_count());
                self.scan.metrics.rows.add_pruned(skipped);
                // Where nearly every row passes, the boxes are read for nothing.
                if skipped <= tested / 10 && !self.is_nearest_first {
                    self.box_filter = None;
                }
            }
            plan.set(
                group,
                match rows.row_count() {
                    0 => RowGroupAccess::Skip,
                    count if count == total => RowGroupAccess::Scan,
                    _ => RowGroupAccess::Selection(rows),
                },
            );
        }
        Ok(plan)
    }
}
