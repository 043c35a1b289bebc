//! Refusing the values that Delta's nearest type would change.

use std::sync::Arc;

use datafusion::arrow::array::ArrayRef;
use datafusion::arrow::compute::cast;
use datafusion::arrow::datatypes::{DataType, Field, SchemaRef, TimeUnit};
use datafusion::common::{Result, exec_err};
use datafusion::execution::SendableRecordBatchStream;
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion_spatial_types::nested;
use futures::StreamExt;

/// The same rows, up to the first with a value that its `logged` column cannot give back.
pub(super) fn checked(
    rows: SendableRecordBatchStream,
    logged: &SchemaRef,
) -> SendableRecordBatchStream {
    let (schema, logged) = (rows.schema(), Arc::clone(logged));
    let batches = rows.map(move |batch| {
        let batch = batch?;
        for (values, field) in batch.columns().iter().zip(logged.fields()) {
            check(values, field)?;
        }
        Ok(batch)
    });
    Box::pin(RecordBatchStreamAdapter::new(schema, batches))
}

fn check(values: &ArrayRef, logged: &Field) -> Result<()> {
    let Some(loss) = possible_loss(values.data_type()) else {
        return Ok(());
    };
    let stored = cast(values, logged.data_type())?;
    match cast(&stored, values.data_type())?.to_data() == values.to_data() {
        true => Ok(()),
        false => exec_err!("cannot store column '{}', which has {loss}", logged.name()),
    }
}

fn possible_loss(data_type: &DataType) -> Option<&'static str> {
    match data_type {
        DataType::Timestamp(TimeUnit::Nanosecond, _) => {
            Some("nanoseconds; Delta keeps microseconds, so cast it to TIMESTAMP(6) or to BIGINT")
        }
        DataType::UInt64 => Some("a number too large for BIGINT; cast it to DECIMAL(20, 0)"),
        DataType::Date64 => Some("a date with a time of day; cast it to DATE or to TIMESTAMP"),
        DataType::Dictionary(_, values) => possible_loss(values),
        DataType::Map(entries, _) => possible_loss(entries.data_type()),
        other => (nested::children_of(other).iter()).find_map(|own| possible_loss(own.data_type())),
    }
}
