//! The typed loop that runs a closure over a batch: the only generic part of a function.

use datafusion::arrow::array::ArrayRef;
use datafusion_spatial_geometry::Result;
use datafusion_spatial_geometry::cancel::checkpoint;

use super::{Arg, Call, Output, Param, Returns};

/// An algorithm that is slow on one row has checkpoints of its own.
const ROWS_PER_CHECKPOINT: usize = 128;

/// A closure whose parameters are all [`Arg`]s and whose result is an [`Output`].
pub trait Kernel<Signature>: Send + Sync + 'static {
    const PARAMS: &'static [Param];
    const RETURNS: Returns;

    fn run(&self, call: &Call) -> Result<ArrayRef>;
}

macro_rules! kernel {
    ($($arg:ident $index:tt)+) => {
        // The first `Fn` bound lets the compiler infer the `Arg`s; the second is the one called.
        impl<Closure, Out: Output, $($arg: Arg),+> Kernel<fn($($arg),+) -> Out> for Closure
        where
            Closure: Fn($($arg),+) -> Out + for<'r> Fn($($arg::Value<'r>),+) -> Out + Send + Sync + 'static,
        {
            const PARAMS: &'static [Param] = &[$($arg::PARAM),+];
            const RETURNS: Returns = Out::RETURNS;

            fn run(&self, call: &Call) -> Result<ArrayRef> {
                #[inline(always)]
                fn apply<Out, $($arg),+>(closure: &impl Fn($($arg),+) -> Out, values: ($($arg,)+)) -> Out {
                    closure($(values.$index),+)
                }
                let mut readers = ($($arg::reader(call, $index)?,)+);
                let mut builder = Out::builder(call);
                for first in (0..call.rows).step_by(ROWS_PER_CHECKPOINT) {
                    checkpoint();
                    for row in first..call.rows.min(first + ROWS_PER_CHECKPOINT) {
                        if call.nulls.as_ref().is_some_and(|nulls| nulls.is_null(row)) {
                            Out::push_null(&mut builder);
                        } else {
                            let values = ($($arg::read(&mut readers.$index, row)?,)+);
                            apply::<Out, $($arg::Value<'_>),+>(self, values).push(&mut builder)?;
                            call.memory.cover(Out::bytes(&builder))?;
                        }
                    }
                }
                Ok(Out::finish(builder))
            }
        }
    };
}

kernel!(A 0);
kernel!(A 0 B 1);
kernel!(A 0 B 1 C 2);
kernel!(A 0 B 1 C 2 D 3);
kernel!(A 0 B 1 C 2 D 3 E 4);
kernel!(A 0 B 1 C 2 D 3 E 4 F 5);
kernel!(A 0 B 1 C 2 D 3 E 4 F 5 G 6);
kernel!(A 0 B 1 C 2 D 3 E 4 F 5 G 6 H 7 I 8 J 9 K 10 L 11 M 12);
