//! A result that is written straight from the bytes of the first argument.

use std::sync::Arc;

use datafusion::arrow::array::{ArrayRef, AsArray};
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

/// A shortcut that gives the first argument itself, if `is_own_result` holds for all its values.
pub fn unchanged_if(
    call: &Call,
    is_own_result: impl Fn(Wkb) -> Result<bool>,
) -> Result<Option<ArrayRef>> {
    let Some(values) = call
        .whole_column(0)
        .and_then(|own| own.as_binary_view_opt())
    else {
        return Ok(None);
    };
    // The kernel has the words for a value that is wrong.
    let is_kept = |wkb: Wkb| is_own_result(wkb) == Ok(true) && wkb.is_stored_form() == Ok(true);
    let are_kept = values.iter().flatten().map(Wkb::new).all(is_kept);
    Ok(are_kept.then(|| Arc::new(values.clone()) as _))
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
