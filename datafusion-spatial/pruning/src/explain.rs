//! What EXPLAIN shows of a scan's hints.

use std::fmt;

use arrow_schema::Schema;
use datafusion::physical_plan::DisplayFormatType;
use datafusion_spatial_functions::Origin;

use super::criteria::origins_of;
use super::{Hint, Purpose};

/// Writes the columns of `table` whose boxes the hints use, and what for.
pub fn fmt_hints(
    hints: &[Hint],
    table: &Schema,
    format: DisplayFormatType,
    f: &mut fmt::Formatter,
) -> fmt::Result {
    let name = |column| table.field(column).name();
    let mut uses = Vec::new();
    for hint in hints {
        let purpose = match hint.purpose {
            Purpose::Filter => "filter",
            Purpose::Probe(_) | Purpose::Key => "join",
            Purpose::Nearest(_) => "nearest",
        };
        for origin in origins_of(hint) {
            let text = match origin {
                Origin::Shapes(column) => format!("{purpose}({})", name(column)),
                Origin::Points { x, y } => format!("{purpose}({}, {})", name(x), name(y)),
            };
            if !uses.contains(&text) {
                uses.push(text);
            }
        }
    }
    match format {
        _ if hints.is_empty() => Ok(()),
        DisplayFormatType::TreeRender => writeln!(f, "spatial_pruning={}", uses.join(", ")),
        _ => write!(f, ", spatial_pruning=[{}]", uses.join(", ")),
    }
}
