//! The typed loop that runs a closure over a batch: the only generic part of a function.

use datafusion::arrow::array::ArrayRef;
use datafusion_spatial_geometry::Result;

use super::{Arg, Call, Output, Param, Returns};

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
                for row in 0..call.rows {
                    if call.nulls.as_ref().is_some_and(|nulls| nulls.is_null(row)) {
                        Out::push_null(&mut builder);
                    } else {
                        let values = ($($arg::read(&mut readers.$index, row)?,)+);
                        apply::<Out, $($arg::Value<'_>),+>(self, values).push(&mut builder)?;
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
