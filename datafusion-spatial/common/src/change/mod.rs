//! DELETE, UPDATE, MERGE and TRUNCATE, for any table that can give its rows addresses.
//!
//! A statement is a query over the [`Addressed`] rows of its table. Each row of that query has the
//! address of a row, the number of the [`Clause`] that applies to it, and the values of all clauses.
//! The table gets these [`Changes`] in the order of the addresses, and makes them in one step.

mod addressed;
mod ordered;
mod patch;
mod sink;

use std::fmt::Debug;
use std::sync::Arc;

use async_trait::async_trait;
use datafusion::arrow::datatypes::SchemaRef;
use datafusion::catalog::Session;
use datafusion::common::Result;
use datafusion::execution::TaskContext;
use datafusion::logical_expr::Expr;
use datafusion::physical_plan::ExecutionPlan;

pub use addressed::{Addressed, assigned};
pub use ordered::Changes;
pub use patch::Patch;
pub use sink::ChangeSink;

/// The name of the column that follows the table's own. It is a BIGINT that is never negative.
pub const ADDRESS: &str = "__address";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Operation {
    Delete,
    Truncate,
    Update,
    Merge,
}

impl Operation {
    pub fn name(self) -> &'static str {
        match self {
            Self::Delete => "DELETE",
            Self::Truncate => "TRUNCATE",
            Self::Update => "UPDATE",
            Self::Merge => "MERGE",
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Clause {
    Delete,
    /// Has a value for each of these columns.
    Update(Vec<usize>),
    /// Has a value for every column. Its rows have no address.
    Insert,
}

/// What a statement does to its table.
#[derive(Debug, Clone)]
pub struct Change {
    pub operation: Operation,
    pub clauses: Vec<Clause>,
    /// The SQL of its condition, for the table's history.
    pub condition: Option<String>,
    pub deletes_all: bool,
    /// The error for an address that comes twice. Without one, the first counts.
    pub if_repeated: Option<&'static str>,
}

impl Change {
    /// The clause and the column of each value in a row of the query.
    pub fn values(&self, columns: usize) -> Vec<(usize, usize)> {
        let of_clause = |(number, clause): (usize, &Clause)| {
            let columns = match clause {
                Clause::Delete => Vec::new(),
                Clause::Update(set) => set.clone(),
                Clause::Insert => (0..columns).collect(),
            };
            columns.into_iter().map(move |column| (number, column))
        };
        self.clauses
            .iter()
            .enumerate()
            .flat_map(of_clause)
            .collect()
    }

    pub fn only_deletes(&self) -> bool {
        self.clauses.iter().all(|own| *own == Clause::Delete)
    }
}

#[async_trait]
pub trait Changeable: Debug + Send + Sync {
    fn schema(&self) -> SchemaRef;

    /// The table as it is now, unless it forbids the change.
    async fn read(&self, state: &dyn Session, change: &Arc<Change>) -> Result<Arc<dyn Version>>;
}

/// A table at one moment. Changing it fails if another writer's change would be lost.
#[async_trait]
pub trait Version: Debug + Send + Sync {
    /// The column after the last is the address. Rows that fail the filters may be left out.
    async fn scan(
        &self,
        state: &dyn Session,
        projection: &[usize],
        filters: &[Expr],
    ) -> Result<Arc<dyn ExecutionPlan>>;

    /// Deletes all rows and gives their number, if that takes no reading.
    async fn clear(&self) -> Result<Option<u64>>;

    async fn apply(&self, changes: &mut Changes, context: &Arc<TaskContext>) -> Result<()>;
}
