//! Copying each row to its tasks.
//!
//! Where a row goes depends on its values alone. A task that is run again must send its rows where
//! they went before.

use std::collections::HashMap;
use std::ops::ControlFlow;
use std::sync::Arc;

use datafusion::arrow::array::{ArrayRef, RecordBatch, UInt32Array};
use datafusion::arrow::compute::take_arrays;
use datafusion::arrow::datatypes::{DataType, Field, Schema, SchemaRef};
use datafusion::common::hash_utils::create_hashes;
use datafusion::common::{Result, exec_err, internal_datafusion_err};
use datafusion::execution::SendableRecordBatchStream;
use datafusion::physical_plan::metrics::{
    Count, ExecutionPlanMetricsSet, MetricBuilder, MetricsSet,
};
use datafusion::physical_plan::repartition::REPARTITION_RANDOM_STATE;
use datafusion_spatial_geometry::index::partitioning::Partitioning;
use datafusion_spatial_geometry::{BoxTree, Rect, Xy};
use futures::StreamExt;

use super::Side;
use crate::operator::{Batches, Step};
use crate::wire::Routing;

/// Adds a column whose hash takes a row to its task.
#[derive(Debug)]
pub(super) struct Route {
    pub side: Side,
    pub tasks: usize,
    /// `None` until the surveys have run.
    pub routing: Option<Routing>,
    keys: Vec<u32>,
    metrics: ExecutionPlanMetricsSet,
}

impl Route {
    pub fn new(side: Side, tasks: usize, routing: Option<Routing>) -> Result<Self> {
        let (keys, metrics) = (keys_of(tasks)?, ExecutionPlanMetricsSet::new());
        Ok(Self {
            side,
            tasks,
            routing,
            keys,
            metrics,
        })
    }
}

/// For each task, a number that Ballista's shuffle sends there.
fn keys_of(tasks: usize) -> Result<Vec<u32>> {
    let (mut keys, mut first) = (vec![None; tasks], 0);
    while keys.contains(&None) {
        let tried = first..first + 4 * tasks as u32;
        let column: ArrayRef = Arc::new(UInt32Array::from_iter_values(tried.clone()));
        first = tried.end;
        for (key, hash) in tried.zip(row_hashes(&RecordBatch::try_from_iter([("", column)])?)?) {
            keys[(hash % tasks as u64) as usize].get_or_insert(key);
        }
    }
    Ok(keys.into_iter().flatten().collect())
}

pub(super) fn row_hashes(rows: &RecordBatch) -> Result<Vec<u64>> {
    let mut hashes = vec![0; rows.num_rows()];
    create_hashes(
        rows.columns(),
        REPARTITION_RANDOM_STATE.random_state(),
        &mut hashes,
    )?;
    Ok(hashes)
}

pub(super) fn partitioning_of(routing: &Routing) -> Result<Partitioning> {
    Partitioning::from_words(&routing.partitioning)
        .ok_or_else(|| internal_datafusion_err!("a partitioning is damaged"))
}

/// The partition and the cell of a home row.
pub(super) fn home_of(cells: &Partitioning, rect: &Rect, hash: u64) -> (usize, usize) {
    let middle = if rect.min == rect.max {
        rect.min
    } else {
        rect.center()
    };
    let is_finite = middle.x.is_finite() && middle.y.is_finite();
    cells.home(if is_finite { middle } else { Xy::zero() }, hash)
}

impl Step for Route {
    fn name(&self) -> &'static str {
        "SpatialRouteExec"
    }

    fn details(&self) -> String {
        let copies = match &self.routing {
            Some(own) if own.gathers => ", all to one task",
            Some(own) if own.home as usize == self.side.input => ", copies=one",
            Some(_) => ", copies=as needed",
            None => "",
        };
        format!("by=geohash cells, tasks={}{copies}", self.tasks)
    }

    fn schema(&self, input: SchemaRef) -> SchemaRef {
        let key = Arc::new(Field::new("__task_key", DataType::UInt32, false));
        Arc::new(Schema::new([&input.fields()[..], &[key]].concat()))
    }

    fn run(
        self: Arc<Self>,
        input: SendableRecordBatchStream,
        output: SchemaRef,
    ) -> Result<Batches> {
        let router = Router::new(self, output)?;
        Ok(input.map(move |batch| router.route(&batch?)).boxed())
    }

    fn metrics(&self) -> Option<MetricsSet> {
        Some(self.metrics.clone_inner())
    }
}

struct Router {
    route: Arc<Route>,
    output: SchemaRef,
    gathers: bool,
    is_home: bool,
    cells: Partitioning,
    reaches: HashMap<usize, Rect>,
    /// The same boxes, and the cell of each.
    tree: BoxTree,
    tree_cells: Vec<usize>,
    loads: Vec<Count>,
}

impl Router {
    fn new(route: Arc<Route>, output: SchemaRef) -> Result<Self> {
        let routing = route.routing.as_ref();
        let routing =
            routing.ok_or_else(|| internal_datafusion_err!("a route has had no survey"))?;
        let homes = || routing.reaches.iter().map(|own| own.cell as usize);
        let boxes: Vec<Rect> = routing
            .reaches
            .iter()
            .map(|own| own.bounds.into())
            .collect();
        let digits = route.tasks.ilog10() as usize + 1;
        let load = |task| {
            MetricBuilder::new(&route.metrics)
                .global_counter(format!("rows_for_task_{task:0digits$}"))
        };
        Ok(Self {
            gathers: routing.gathers,
            is_home: routing.home as usize == route.side.input,
            cells: partitioning_of(routing)?,
            tree: BoxTree::sorted(&boxes),
            tree_cells: homes().collect(),
            reaches: homes().zip(boxes).collect(),
            loads: (0..route.tasks).map(load).collect(),
            route,
            output,
        })
    }

    fn route(&self, batch: &RecordBatch) -> Result<RecordBatch> {
        let Route {
            side, tasks, keys, ..
        } = self.route.as_ref();
        let (boxes, _) = side.join()?.locate(side.input, batch)?;
        let hashes = if self.is_home {
            row_hashes(batch)?
        } else {
            Vec::new()
        };
        let keeps_all = side.join()?.keeps_rows_of(side.input);
        let (mut rows, mut row_keys, mut found) = (Vec::new(), Vec::new(), Vec::new());
        let mut loads = vec![0; *tasks];
        for (row, rect) in boxes.iter().enumerate() {
            found.clear();
            match (self.is_home, rect.is_empty()) {
                _ if self.gathers => found.push(0),
                (true, true) => found.extend(keeps_all.then_some(hashes[row] as usize)),
                (true, false) => found.push(self.home(rect, hashes[row])?),
                (false, _) => self.homes_within(rect, &mut found),
            }
            // Cells that cannot be halved may make more partitions than there are tasks.
            found.iter_mut().for_each(|partition| *partition %= tasks);
            found.sort_unstable();
            found.dedup();
            for &task in &found {
                rows.push(row as u32);
                row_keys.push(keys[task]);
                loads[task] += 1;
            }
        }
        self.loads
            .iter()
            .zip(loads)
            .for_each(|(total, rows)| total.add(rows));
        let mut columns = take_arrays(batch.columns(), &UInt32Array::from(rows), None)?;
        columns.push(Arc::new(UInt32Array::from(row_keys)));
        Ok(RecordBatch::try_new(Arc::clone(&self.output), columns)?)
    }

    fn home(&self, rect: &Rect, hash: u64) -> Result<usize> {
        let (partition, cell) = home_of(&self.cells, rect, hash);
        let was_surveyed = match self.reaches.get(&cell) {
            Some(reach) => reach.covers(rect),
            None => self.reaches.is_empty() && rect.min == rect.max,
        };
        if !was_surveyed {
            return exec_err!(
                "an input of a spatial join gave other rows when it was read again; COPY it \
                 to Parquet first"
            );
        }
        Ok(partition)
    }

    fn homes_within(&self, rect: &Rect, found: &mut Vec<usize>) {
        if self.reaches.is_empty() {
            return self.cells.homes_within(rect, found);
        }
        let _ = self.tree.search(rect, |reach| {
            found.extend(self.cells.partitions_of(self.tree_cells[reach]));
            ControlFlow::<()>::Continue(())
        });
    }
}
