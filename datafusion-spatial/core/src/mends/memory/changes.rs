//! Changing the rows of a table in memory. The address of a row is its place in the table.

use std::sync::Arc;

use async_trait::async_trait;
use datafusion::arrow::array::{ArrayRef, Int64Array, RecordBatch};
use datafusion::arrow::datatypes::{DataType, Field, Schema, SchemaRef};
use datafusion::catalog::{Session, TableProvider};
use datafusion::common::{Result, exec_err, internal_datafusion_err};
use datafusion::datasource::MemTable;
use datafusion::datasource::memory::MemorySourceConfig;
use datafusion::execution::TaskContext;
use datafusion::logical_expr::Expr;
use datafusion::physical_plan::ExecutionPlan;
use datafusion_spatial_common::change::{ADDRESS, Change, Changeable, Changes, Version};

use super::{Rules, parts_of};

type Partitions = Vec<Vec<RecordBatch>>;

#[derive(Debug, Clone)]
pub struct InMemory(pub Arc<dyn TableProvider>);

impl InMemory {
    fn parts(&self) -> Result<(&MemTable, Rules)> {
        parts_of(self.0.as_ref())
            .ok_or_else(|| internal_datafusion_err!("the table is not in memory"))
    }
}

#[async_trait]
impl Changeable for InMemory {
    fn schema(&self) -> SchemaRef {
        self.0.schema()
    }

    async fn read(&self, _: &dyn Session, change: &Arc<Change>) -> Result<Arc<dyn Version>> {
        let mut held = Vec::new();
        for partition in &self.parts()?.0.batches {
            held.push(partition.read().await);
        }
        Ok(Arc::new(Rows {
            table: self.clone(),
            partitions: held.iter().map(|own| own.to_vec()).collect(),
            only_deletes: change.only_deletes(),
        }))
    }
}

#[derive(Debug)]
struct Rows {
    table: InMemory,
    partitions: Partitions,
    only_deletes: bool,
}

#[async_trait]
impl Version for Rows {
    async fn scan(
        &self,
        _: &dyn Session,
        projection: &[usize],
        _: &[Expr],
    ) -> Result<Arc<dyn ExecutionPlan>> {
        let (own, address) = (
            self.table.schema(),
            Field::new(ADDRESS, DataType::Int64, false),
        );
        let schema = Arc::new(Schema::new(
            [own.fields(), &[Arc::new(address)][..]].concat(),
        ));
        let (mut batches, mut end) = (Vec::new(), 0);
        for batch in self.partitions.iter().flatten() {
            let first = end;
            end += batch.num_rows() as i64;
            let addresses: ArrayRef = Arc::new(Int64Array::from_iter_values(first..end));
            let columns = [batch.columns(), &[addresses]].concat();
            batches.push(RecordBatch::try_new(Arc::clone(&schema), columns)?);
        }
        let projection = Some(projection.to_vec());
        Ok(MemorySourceConfig::try_new_exec(
            &[batches],
            schema,
            projection,
        )?)
    }

    async fn clear(&self) -> Result<Option<u64>> {
        self.replace(vec![Vec::new(); self.partitions.len()])
            .await?;
        let batches = self.partitions.iter().flatten();
        Ok(Some(batches.map(|own| own.num_rows() as u64).sum()))
    }

    async fn apply(&self, changes: &mut Changes, _: &Arc<TaskContext>) -> Result<()> {
        let (schema, (_, rules)) = (self.table.schema(), self.table.parts()?);
        let columns = Vec::from_iter(0..schema.fields().len());
        let (mut changed, mut end) = (Partitions::new(), 0);
        for partition in &self.partitions {
            let mut batches = Vec::new();
            for batch in partition {
                let first = end;
                end += batch.num_rows() as i64;
                let patch = changes.before(end).await?;
                match patch.is_empty() {
                    true => batches.push(batch.clone()),
                    false => {
                        let patched = patch.apply(batch, &columns, first..)?;
                        batches.extend(rules.admit(&schema, &[patched])?);
                    }
                }
            }
            changed.push(batches);
        }
        while let Some(rows) = changes.next_inserted().await? {
            let Some(last) = changed.last_mut() else {
                return exec_err!("the table has no partition to take rows");
            };
            last.extend(rules.admit(&schema, &[rows])?);
        }
        if !self.only_deletes {
            rules.check_keys(&changed.concat(), &[])?;
        }
        self.replace(changed).await
    }
}

impl Rows {
    async fn replace(&self, changed: Partitions) -> Result<()> {
        let (table, _) = self.table.parts()?;
        let mut partitions = Vec::new();
        for partition in &table.batches {
            partitions.push(partition.write().await);
        }
        let arrays = |batches: &[RecordBatch]| {
            let columns = batches.iter().flat_map(RecordBatch::columns);
            Vec::from_iter(columns.map(|own| Arc::as_ptr(own).cast::<()>()))
        };
        if (partitions.iter().zip(&self.partitions)).any(|(now, read)| arrays(now) != arrays(read))
        {
            return exec_err!(
                "another statement changed the table meanwhile, so this one changed nothing; run it again"
            );
        }
        if !self.only_deletes {
            table.sort_order.lock().clear();
        }
        for (partition, batches) in partitions.iter_mut().zip(changed) {
            **partition = batches;
        }
        Ok(())
    }
}
