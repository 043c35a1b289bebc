use std::sync::Arc;

use datafusion::arrow::array::{ArrayRef, BooleanBuilder, Int64Builder, StructArray};
use datafusion::arrow::datatypes::{DataType, Field, Fields};
use datafusion_spatial_geometry::Result;
use datafusion_spatial_geometry::cells::h3;
use datafusion_spatial_geometry::cells::h3::Chip;
use datafusion_spatial_types::WkbBuilder;

use super::h3::of_shape;
use crate::declare::{Call, Function, ListItem, Output, Returns};

pub fn functions() -> Vec<Function> {
    vec![
        of_shape("h3_tessellateaswkb", h3::chips, |chips| chips)
            .summary(
                "A value cut along the borders of H3 cells. Each item has the `cellid`, whether \
                 the value covers that cell (`core`), and the part within it as WKB (`chip`).",
            )
            .example(
                "h3_tessellateaswkb(ST_Point(-122, 37.3), 5)[1]['cellid']",
                "599686042433355775",
            ),
    ]
}

fn fields() -> Fields {
    Fields::from(vec![
        Field::new("cellid", DataType::Int64, true),
        Field::new("core", DataType::Boolean, true),
        Field::new("chip", DataType::BinaryView, true),
    ])
}

impl ListItem for Chip {
    const LIST: Returns = Returns::Plain {
        label: "STRUCT(cellid BIGINT, core BOOLEAN, chip BYTEA)[]",
        data_type: || DataType::new_list(DataType::Struct(fields()), true),
    };
}

impl Output for Chip {
    const RETURNS: Returns = Returns::Plain {
        label: "STRUCT(cellid BIGINT, core BOOLEAN, chip BYTEA)",
        data_type: || DataType::Struct(fields()),
    };
    type Builder = (Int64Builder, BooleanBuilder, WkbBuilder);

    fn builder(_: &Call) -> Self::Builder {
        (
            Int64Builder::new(),
            BooleanBuilder::new(),
            WkbBuilder::with_capacity(0),
        )
    }

    fn push(self, (cells, cores, parts): &mut Self::Builder) -> Result<()> {
        cells.append_value(self.cell.id());
        cores.append_value(self.is_core);
        parts.push(&self.part);
        Ok(())
    }

    fn push_null((cells, cores, parts): &mut Self::Builder) {
        cells.append_null();
        cores.append_null();
        parts.push_null();
    }

    fn bytes((_, _, parts): &Self::Builder) -> usize {
        parts.bytes()
    }

    fn finish((mut cells, mut cores, parts): Self::Builder) -> ArrayRef {
        let columns: Vec<ArrayRef> = vec![
            Arc::new(cells.finish()),
            Arc::new(cores.finish()),
            Arc::new(parts.finish()),
        ];
        Arc::new(StructArray::new(fields(), columns, None))
    }
}
