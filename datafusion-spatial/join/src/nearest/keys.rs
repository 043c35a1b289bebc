//! Equalities that a query and its neighbours must meet. Each value of them has an index of its own.

use std::sync::Arc;

use datafusion::arrow::array::{Array, RecordBatch, UInt64Array};
use datafusion::arrow::buffer::NullBuffer;
use datafusion::arrow::datatypes::{DataType, Schema};
use datafusion::common::Result;
use datafusion::common::hash_utils::{RandomState, create_hashes};
use datafusion::logical_expr::Operator;
use datafusion::physical_expr::expressions::BinaryExpr;
use datafusion::physical_expr::{PhysicalExpr, split_conjunction};

use crate::planner::recognise::Recogniser;

type Expression = Arc<dyn PhysicalExpr>;

/// One side of the equalities. They are still tested on each pair, since hashes may collide.
#[derive(Debug, Default)]
pub(crate) struct Keys(pub Vec<Expression>);

impl Keys {
    /// Those of the queries and those of the neighbours, whose columns come second in `condition`.
    pub fn of(
        condition: &Expression,
        queries: &Schema,
        is_known: impl Fn(&Expression) -> bool,
    ) -> Result<[Self; 2]> {
        let recogniser = Recogniser {
            left_width: queries.fields().len(),
        };
        let mut keys = [Self::default(), Self::default()];
        for conjunct in split_conjunction(condition) {
            let operator = conjunct.downcast_ref::<BinaryExpr>().map(BinaryExpr::op);
            if operator == Some(&Operator::Eq)
                && is_known(conjunct)
                && let Some([query, neighbour]) = recogniser.key(conjunct)?
                && equal_values_hash_alike(&query.data_type(queries)?)
            {
                keys[0].0.push(query);
                keys[1].0.push(neighbour);
            }
        }
        Ok(keys)
    }

    /// NULL for a row that equals nothing. Without keys, all rows hash alike.
    pub fn hashes(&self, rows: &RecordBatch) -> Result<UInt64Array> {
        let mut hashes = vec![0; rows.num_rows()];
        let mut nulls = None;
        let mut columns = Vec::new();
        for key in &self.0 {
            let column = key.evaluate(rows)?.into_array(rows.num_rows())?;
            nulls = NullBuffer::union(nulls.as_ref(), column.logical_nulls().as_ref());
            columns.push(column);
        }
        create_hashes(&columns, &RandomState::default(), &mut hashes)?;
        Ok(UInt64Array::new(hashes.into(), nulls))
    }
}

/// Floats have two zeros.
fn equal_values_hash_alike(data_type: &DataType) -> bool {
    match data_type {
        DataType::Dictionary(_, values) => equal_values_hash_alike(values),
        other => !other.is_floating() && !other.is_nested(),
    }
}
