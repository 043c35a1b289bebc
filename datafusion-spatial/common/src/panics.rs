//! Turns a panic into the query's error. Libraries panic on some damaged files and invalid shapes,
//! and that must not end the host.

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind};

use datafusion::common::{DataFusionError, Result, exec_datafusion_err};
use datafusion_spatial_geometry as geometry;
use datafusion_spatial_geometry::cancel::Cancelled;
use futures::{FutureExt, Stream, StreamExt};

/// `activity` is the subject of the error's sentence, such as "the join".
pub fn catch<T>(activity: &str, work: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|panic| Err(error(activity, panic)))
}

/// As [`catch`], for a function's kernel, whose caller puts the function's name in front.
pub fn catch_in_kernel<T>(kernel: impl FnOnce() -> geometry::Result<T>) -> geometry::Result<T> {
    catch_unwind(AssertUnwindSafe(kernel)).unwrap_or_else(|panic| {
        Err(geometry::Error::new(if panic.is::<Cancelled>() {
            "the statement was cancelled"
        } else {
            "the computation panicked on a value; check it with ST_IsValid"
        }))
    })
}

/// As [`catch`], for a future.
pub fn catch_in_future<T, E: From<DataFusionError>>(
    activity: &'static str,
    work: impl Future<Output = Result<T, E>>,
) -> impl Future<Output = Result<T, E>> {
    let outcome = AssertUnwindSafe(work).catch_unwind();
    outcome.map(|outcome| outcome.unwrap_or_else(|panic| Err(error(activity, panic).into())))
}

/// As [`catch`], for a stream, which ends after that error.
pub fn catch_in_stream<T>(
    activity: &'static str,
    items: impl Stream<Item = Result<T>>,
) -> impl Stream<Item = Result<T>> {
    let outcomes = AssertUnwindSafe(items).catch_unwind();
    outcomes.map(|outcome| outcome.unwrap_or_else(|panic| Err(error(activity, panic))))
}

fn error(activity: &str, panic: Box<dyn Any + Send>) -> DataFusionError {
    if panic.is::<Cancelled>() {
        return exec_datafusion_err!("{activity} was cancelled");
    }
    let formatted = panic.downcast_ref::<String>().map(String::as_str);
    let message = formatted.or_else(|| panic.downcast_ref::<&str>().copied());
    exec_datafusion_err!("{activity} panicked: {}", message.unwrap_or("no message"))
}
