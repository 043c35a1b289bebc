use std::sync::Arc;

use datafusion::arrow::array::{ArrayRef, Int32Array, ListArray, NullBufferBuilder, StructArray};
use datafusion::arrow::buffer::OffsetBuffer;
use datafusion::arrow::datatypes::{DataType, Field, FieldRef, Fields};
use datafusion_spatial_geometry::cells::regular_grids;
use datafusion_spatial_geometry::cells::regular_grids::Tile;
use datafusion_spatial_geometry::{Geometry, Result, Shape, Wkb, limits};
use datafusion_spatial_types::{Kind, WkbBuilder};

use crate::declare::{Call, Function, Output, Returns};

/// Each is a table function too, with the columns `geom`, `i` and `j`.
pub const GRID_NAMES: [&str; 2] = ["ST_SquareGrid", "ST_HexagonGrid"];

pub fn functions() -> Vec<Function> {
    vec![
        Function::new(GRID_NAMES[0])
            .summary("The squares of a grid from the origin that meet a value's box, with their column `i` and row `j`. It gives rows or a list, like ST_Dump.")
            .example("count(*) FROM ST_SquareGrid(1, 'LINESTRING(0.5 0.5,2.5 1.5)')", "6")
            .overload("size, bounds", |size: f64, bounds: Wkb| regular_grids::squares(size, bounds.bounds()?).map(Tiles)),
        Function::new(GRID_NAMES[1])
            .summary("As ST_SquareGrid, with flat-topped hexagons whose edges are `size` long.")
            .example("count(*) FROM ST_HexagonGrid(1, 'LINESTRING(0 0,3 3)')", "8")
            .overload("size, bounds", |size: f64, bounds: Wkb| regular_grids::hexagons(size, bounds.bounds()?).map(Tiles)),
    ]
}

struct Tiles(Vec<Tile>);

struct TileLists {
    shapes: WkbBuilder,
    places: [Vec<i32>; 2],
    lengths: Vec<usize>,
    nulls: NullBufferBuilder,
}

fn tile_fields(shape: &Field) -> Fields {
    vec![
        shape.clone().with_name("geom"),
        Field::new("i", DataType::Int32, true),
        Field::new("j", DataType::Int32, true),
    ]
    .into()
}

impl Output for Tiles {
    const RETURNS: Returns = Returns::Nested {
        kind: Some(Kind::Geometry),
        label: "STRUCT(geom GEOMETRY, i INT, j INT)[]",
        data_type: |shape: FieldRef| {
            DataType::new_list(DataType::Struct(tile_fields(&shape)), true)
        },
    };
    type Builder = TileLists;

    fn builder(call: &Call) -> TileLists {
        TileLists {
            shapes: WkbBuilder::with_capacity(0),
            places: Default::default(),
            lengths: Vec::new(),
            nulls: NullBufferBuilder::new(call.rows),
        }
    }

    fn push(self, lists: &mut TileLists) -> Result<()> {
        limits::check_result_size(
            (lists.places[0].len() + self.0.len()) as f64,
            "cells in one batch",
        )?;
        lists.lengths.push(self.0.len());
        lists.nulls.append_non_null();
        for tile in self.0 {
            lists
                .shapes
                .push(&Geometry::flat(Shape::Polygon(vec![tile.outline])));
            lists.places[0].push(tile.column);
            lists.places[1].push(tile.row);
        }
        Ok(())
    }

    fn push_null(lists: &mut TileLists) {
        lists.lengths.push(0);
        lists.nulls.append_null();
    }

    fn bytes(lists: &TileLists) -> usize {
        lists.shapes.bytes() + lists.places[0].len() * size_of::<(u128, i32, i32)>()
    }

    fn finish(mut lists: TileLists) -> ArrayRef {
        let [columns, rows] = lists
            .places
            .map(|places| Arc::new(Int32Array::from(places)) as ArrayRef);
        let fields = tile_fields(&Field::new("", DataType::BinaryView, true));
        let tiles = StructArray::new(
            fields.clone(),
            vec![Arc::new(lists.shapes.finish()), columns, rows],
            None,
        );
        let item = Arc::new(Field::new_list_field(DataType::Struct(fields), true));
        Arc::new(ListArray::new(
            item,
            OffsetBuffer::from_lengths(lists.lengths),
            Arc::new(tiles),
            lists.nulls.finish(),
        ))
    }
}
