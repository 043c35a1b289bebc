//! A result that is written straight from the bytes of the first argument.

use std::sync::Arc;

use datafusion::arrow::array::ArrayRef;
use datafusion_spatial_geometry::{Geometry, Result, Wkb};
use datafusion_spatial_types::WkbBuilder;

use super::shape_arg::WkbReader;
use super::{Arg, Call, Output, Returns};

/// The WKB that `write` appends when it is given the first argument. If it appends none, NULL.
///
/// A result cannot borrow from a row, so the kernel returns this in place of an owned value.
pub fn rewrite<Write: FnOnce(Wkb, &mut Vec<u8>) -> Result<()>>(write: Write) -> Rewrite<Write> {
    Rewrite(write)
}

pub struct Rewrite<Write>(Write);

pub struct RewriteBuilder {
    source: Result<WkbReader>,
    row: usize,
    scratch: Vec<u8>,
    values: WkbBuilder,
}

impl<Write: FnOnce(Wkb, &mut Vec<u8>) -> Result<()> + 'static> Output for Rewrite<Write> {
    const RETURNS: Returns = Geometry::RETURNS;
    type Builder = RewriteBuilder;

    fn builder(call: &Call) -> RewriteBuilder {
        RewriteBuilder {
            source: Wkb::reader(call, 0),
            row: 0,
            scratch: Vec::new(),
            values: WkbBuilder::with_capacity(call.rows),
        }
    }

    #[inline]
    fn push(self, builder: &mut RewriteBuilder) -> Result<()> {
        let source = builder.source.as_mut().map_err(|cause| cause.clone())?;
        builder.scratch.clear();
        self.0(Wkb::read(source, builder.row)?, &mut builder.scratch)?;
        match builder.scratch.as_slice() {
            [] => builder.values.push_null(),
            bytes => builder.values.push_wkb(Wkb::new(bytes)),
        }
        builder.row += 1;
        Ok(())
    }

    fn push_null(builder: &mut RewriteBuilder) {
        builder.values.push_null();
        builder.row += 1;
    }

    #[inline]
    fn bytes(builder: &RewriteBuilder) -> usize {
        builder.values.bytes()
    }

    fn finish(builder: RewriteBuilder) -> ArrayRef {
        Arc::new(builder.values.finish())
    }
}
