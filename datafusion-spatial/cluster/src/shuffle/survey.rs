//! Finding out where the rows of both inputs lie.

use std::collections::BTreeMap;
use std::sync::Arc;

use datafusion::arrow::array::{AsArray, BinaryArray, RecordBatch};
use datafusion::arrow::datatypes::{DataType, Field, Schema, SchemaRef};
use datafusion::common::{Result, internal_datafusion_err};
use datafusion::execution::SendableRecordBatchStream;
use datafusion_spatial_geometry::Rect;
use datafusion_spatial_geometry::index::partitioning;
use datafusion_spatial_geometry::index::partitioning::{Partitioning, Sample};
use datafusion_spatial_join::serialize::Systems;
use datafusion_spatial_types::Crs;
use futures::{StreamExt, TryStreamExt, stream};
use prost::Message;
use serde_json::Value;

use super::Side;
use super::route::{home_of, partitioning_of};
use crate::Plan;
use crate::job::Jobs;
use crate::operator::{Batches, Step, StepExec};
use crate::repeat::is_drawn;
use crate::wire::{self, Findings, Reach, Routing};

/// For each partition of an input.
const SAMPLE_ROWS: usize = 2048;

/// Of rows that chance picks, fewer than this do not show that the next pick has only points too.
const FEW_ROWS: u64 = 100_000;

/// Gives one row of [`Findings`] for each partition. With a routing, they have its reaches.
#[derive(Debug)]
pub(super) struct Survey {
    pub side: Side,
    pub routing: Option<Routing>,
}

impl Step for Survey {
    fn name(&self) -> &'static str {
        "SpatialSurveyExec"
    }

    fn details(&self) -> String {
        format!(
            "finds={}",
            self.routing.as_ref().map_or("sample", |_| "reaches")
        )
    }

    fn schema(&self, _: SchemaRef) -> SchemaRef {
        Arc::new(Schema::new(vec![Field::new(
            "findings",
            DataType::Binary,
            false,
        )]))
    }

    fn run(
        self: Arc<Self>,
        input: SendableRecordBatchStream,
        output: SchemaRef,
    ) -> Result<Batches> {
        let row = async move {
            let findings = BinaryArray::from_iter_values([self.find(input).await?.encode_to_vec()]);
            Ok(RecordBatch::try_new(output, vec![Arc::new(findings)])?)
        };
        Ok(stream::once(row).boxed())
    }
}

impl Survey {
    async fn find(&self, mut input: SendableRecordBatchStream) -> Result<Findings> {
        let cells = self.routing.as_ref().map(partitioning_of).transpose()?;
        let (mut found, mut systems) = (Findings::default(), Systems::default());
        let (mut rng, mut reaches) = (fastrand::Rng::with_seed(0), Reaches::new());
        while let Some(batch) = input.try_next().await? {
            let (boxes, more) = self.side.join()?.locate(self.side.input, &batch)?;
            systems.add(more);
            if let Some(cells) = &cells {
                for rect in &boxes {
                    widen(&mut reaches, home_of(cells, rect, 0).1, rect);
                }
                continue;
            }
            for rect in boxes.into_iter().filter(|own| !own.is_empty()) {
                found.rows += 1;
                found.longest_side = found.longest_side.max(rect.width()).max(rect.height());
                if found.sample.len() < SAMPLE_ROWS {
                    found.sample.push(rect.into());
                } else if let Some(place) = found.sample.get_mut(rng.u64(..found.rows) as usize) {
                    *place = rect.into();
                }
            }
        }
        let terms = systems
            .0
            .iter()
            .map(|own| own.iter().map(Crs::to_json).collect::<Value>());
        found.systems = terms.collect::<Value>().to_string();
        found.reaches = listed(reaches);
        Ok(found)
    }

    async fn run_on(self, rows: &Plan, jobs: &mut Jobs) -> Result<Vec<Findings>> {
        let batches = jobs
            .run(StepExec::over(Arc::new(self), Plan::clone(rows)), "survey")
            .await?;
        let batches: Vec<_> = batches.try_collect().await?;
        let rows = batches
            .iter()
            .flat_map(|own| own.column(0).as_binary::<i32>());
        rows.flatten().map(wire::parse).collect()
    }
}

/// By cell. Which of its partitions a row goes to may change, if it has a row number or a float sum.
type Reaches = BTreeMap<usize, Rect>;

fn widen(reaches: &mut Reaches, cell: usize, rect: &Rect) {
    if !rect.is_empty() {
        let reach = reaches.entry(cell).or_insert(*rect);
        *reach = reach.union(rect);
    }
}

fn listed(reaches: Reaches) -> Vec<Reach> {
    let reach = |(cell, rect): (usize, Rect)| Reach {
        cell: cell as u64,
        bounds: rect.into(),
    };
    reaches.into_iter().map(reach).collect()
}

pub(super) async fn routing(
    inputs: [(&Side, &Plan); 2],
    tasks: usize,
    jobs: &mut Jobs,
) -> Result<Routing> {
    let (mut samples, mut systems) = (Vec::new(), [Systems::default(), Systems::default()]);
    let (mut longest, mut counts) = ([0.0_f64; 2], [0; 2]);
    for (input, (side, rows)) in inputs.into_iter().enumerate() {
        let survey = Survey {
            side: side.clone(),
            routing: None,
        };
        for found in survey.run_on(rows, jobs).await? {
            let side = [partitioning::Side::Left, partitioning::Side::Right][input];
            let weight = found.rows as f64 / found.sample.len() as f64;
            samples.extend(found.sample.iter().map(|&own| Sample {
                side,
                rect: own.into(),
                weight,
            }));
            systems[input].add(systems_of(&found)?);
            longest[input] = longest[input].max(found.longest_side);
            counts[input] += found.rows;
        }
    }
    let join = inputs[0].0.join()?;
    join.check_systems(systems.each_ref())?;

    // A large box at home would draw much of the other input to one task.
    // The other input is routed rightly whatever its rows turn out to be.
    let drawn = [is_drawn(inputs[0].1)?, is_drawn(inputs[1].1)?];
    let is_unknown =
        |input: usize| drawn[input] && (longest[input] > 0.0 || counts[input] < FEW_ROWS);
    let is_first_better =
        (is_unknown(0), longest[0], counts[1]) < (is_unknown(1), longest[1], counts[0]);
    let kept = (0..2).find(|&input| join.keeps_rows_of(input));
    let home = kept.unwrap_or(usize::from(!is_first_better));
    let mut routing = Routing {
        partitioning: Partitioning::new(samples, tasks).to_words(),
        home: home as u32,
        reaches: Vec::new(),
        gathers: is_unknown(home) || (join.keeps_rows_of(0) && join.keeps_rows_of(1)),
    };
    if longest[home] > 0.0 && !routing.gathers {
        let ((side, rows), mut reaches) = (inputs[home], Reaches::new());
        let survey = Survey {
            side: side.clone(),
            routing: Some(routing.clone()),
        };
        for own in survey
            .run_on(rows, jobs)
            .await?
            .into_iter()
            .flat_map(|own| own.reaches)
        {
            widen(&mut reaches, own.cell as usize, &own.bounds.into());
        }
        routing.reaches = listed(reaches);
    }
    Ok(routing)
}

fn systems_of(found: &Findings) -> Result<Systems> {
    let terms: Vec<Vec<Value>> = serde_json::from_str(&found.systems)
        .map_err(|cause| internal_datafusion_err!("a survey is damaged: {cause}"))?;
    Ok(Systems(
        terms
            .iter()
            .map(|own| own.iter().map(Crs::from_json).collect())
            .collect(),
    ))
}
