//! The column that holds a box for each value of a geometry column.
//!
//! A table marks the coverings of its files in their fields' metadata, which follows a column
//! through a query. That is how the writer tells one from a user's column of the same shape.

use std::sync::Arc;

use arrow_schema::{DataType, Field, Fields};
use datafusion::arrow::array::{ArrayRef, Float32Array, Float64Array, StructArray};
use datafusion::arrow::buffer::NullBuffer;
use datafusion::common::Result;
use datafusion_spatial_types::nested;
use serde_json::json;

const MARK_KEY: &str = "datafusion_spatial.covering";

/// The members that GeoParquet requires.
pub const SIDES: [&str; 4] = ["xmin", "ymin", "xmax", "ymax"];

/// Those of a [`RowBox`].
const MEMBERS: [&str; 6] = ["xmin", "ymin", "xmax", "ymax", "zmin", "zmax"];

/// xmin, ymin, xmax, ymax, zmin and zmax. NaN where a value has none.
pub type RowBox = [f64; 6];

/// A covering as it is written where no file has set the pattern.
pub fn new_field(name: &str) -> Field {
    let sides = SIDES.map(|side| Field::new(side, DataType::Float32, false));
    Field::new_struct(name, sides.to_vec(), true)
}

/// Whether [`array`] can fill a field.
pub fn fits(field: &Field) -> bool {
    let DataType::Struct(members) = field.data_type() else {
        return false;
    };
    SIDES.iter().all(|side| members.find(side).is_some())
        && members.iter().all(|member| {
            MEMBERS.contains(&member.name().as_str())
                && matches!(member.data_type(), DataType::Float32 | DataType::Float64)
        })
}

pub fn has_heights(field: &Field) -> bool {
    nested::children_of(field.data_type()).len() > SIDES.len()
}

/// It becomes nullable, so that an INSERT can leave it out.
pub fn marked(field: &Field, geometry: &str) -> Field {
    let mut marked = field.clone().with_nullable(true);
    let mark = mark(field, geometry);
    marked.metadata_mut().insert(MARK_KEY.to_owned(), mark);
    marked
}

/// Whether a field was read as the covering of `geometry`, and neither has been renamed since.
pub fn belongs_to(field: &Field, geometry: &str) -> bool {
    field.metadata().get(MARK_KEY) == Some(&mark(field, geometry)) && fits(field)
}

/// Whether a table's column is the covering of one of its geometry columns, which INSERT computes.
pub fn is_covering(field: &Field) -> bool {
    field.metadata().contains_key(MARK_KEY)
}

/// Whether a field was read as a covering, and still has that name.
pub fn is_unrenamed_covering(field: &Field) -> bool {
    let mark = field.metadata().get(MARK_KEY);
    let names = mark.and_then(|own| serde_json::from_str::<[String; 2]>(own).ok());
    names.is_some_and(|[name, _]| name == *field.name())
}

pub fn unmarked(field: &Field) -> Field {
    let mut unmarked = field.clone();
    unmarked.metadata_mut().remove(MARK_KEY);
    unmarked
}

fn mark(field: &Field, geometry: &str) -> String {
    json!([field.name(), geometry]).to_string()
}

/// The boxes as a field that [`fits`]. Floats of 32 bits are rounded outward.
pub fn array(field: &Field, boxes: &[RowBox], nulls: Option<NullBuffer>) -> Result<ArrayRef> {
    let members = Fields::from(nested::children_of(field.data_type()));
    let columns = members.iter().filter_map(|member| -> Option<ArrayRef> {
        let index = MEMBERS.iter().position(|name| name == member.name())?;
        let values = boxes.iter().map(|row| row[index]);
        Some(match member.data_type() {
            DataType::Float64 => Arc::new(Float64Array::from_iter_values(values)),
            _ if member.name().ends_with("min") => {
                Arc::new(Float32Array::from_iter_values(values.map(round_down)))
            }
            _ => Arc::new(Float32Array::from_iter_values(
                values.map(|value| -round_down(-value)),
            )),
        })
    });
    let columns = columns.collect();
    Ok(Arc::new(StructArray::try_new(members, columns, nulls)?))
}

/// Half of all values go one step down, so a branch would be guessed wrongly.
#[inline]
fn round_down(value: f64) -> f32 {
    let nearest = value as f32;
    // A negative number, or -0, grows in size as its bits count up.
    let step = if nearest.is_sign_negative() { 1 } else { -1 };
    let is_above = i32::from(f64::from(nearest) > value);
    f32::from_bits(nearest.to_bits().wrapping_add_signed(step * is_above))
}
