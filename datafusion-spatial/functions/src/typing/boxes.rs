//! `box2d` and `box3d`. A box is the GEOMETRY that it comes to, in a field that is marked as a box.
//!
//! So a box passes wherever a GEOMETRY does, and the mark only decides how it is written as text.

use datafusion::common::{DFSchema, Result};
use datafusion::logical_expr::{Expr, ExprSchemable};
use datafusion_spatial_types::{BoxType, Crs, Declaration, Kind, SpatialType};

use super::calls::bind_call;
use crate::convert::{Convert, Mode};
use crate::declare::Function;

/// As [`bind_call`], and marks a result that is a box.
pub(super) fn bind_call_with_boxes(
    function: &'static Function,
    mut args: Vec<Expr>,
    schema: &DFSchema,
) -> Result<Expr> {
    let fields =
        (args.iter().map(|arg| Ok(arg.to_field(schema)?.1))).collect::<Result<Vec<_>>>()?;
    let first = fields.first().and_then(|field| BoxType::of(field));
    let result = match function.name {
        "Box2D" | "postgis_getbbox" => Some(BoxType::Box2D),
        "Box3D" | "ST_3DMakeBox" => Some(BoxType::Box3D),
        "ST_CombineBBox" => first.or(Some(BoxType::Box2D)),
        "ST_Expand" => first,
        _ => None,
    };
    // The text of a box cannot name a CRS, so such a box has that of the value beside it.
    for (own, other) in [(0, 1), (1, 0)].into_iter().filter(|_| fields.len() > 1) {
        if let Some(box_type) = BoxType::of(&fields[own])
            && SpatialType::of(&fields[own])?.is_some_and(|own| own.crs == Crs::Unknown)
            && let Some(beside) = SpatialType::of(&fields[other])?
            && beside.kind == Kind::Geometry
            && beside.crs != Crs::PerValue
        {
            let target = Declaration {
                box_type: Some(box_type),
                ..beside.into()
            };
            let convert = Convert::new(function.name, target, Mode::Implicit);
            args[own] = convert.apply(std::mem::take(&mut args[own]), schema)?;
        }
    }
    let call = bind_call(function, args, schema)?;
    match result {
        Some(box_type) => {
            Convert::new(function.name, box_type.declaration(), Mode::Cast).apply(call, schema)
        }
        None => Ok(call),
    }
}

/// The function that a cast to text calls.
pub(super) fn text_writer(box_type: BoxType) -> &'static str {
    match box_type {
        BoxType::Box2D => "box2d_out",
        BoxType::Box3D => "box3d_out",
    }
}
