//! Lists as the result of a kernel.

use std::sync::Arc;

use datafusion::arrow::array::{ArrayRef, ListArray, NullBufferBuilder};
use datafusion::arrow::buffer::OffsetBuffer;
use datafusion::arrow::datatypes::{DataType, Field, FieldRef};
use datafusion_spatial_geometry::{Geometry, Result, refuse};
use datafusion_spatial_types::Kind;

use super::{Call, Output, Returns};

pub struct ListBuilder<Item: Output> {
    items: Item::Builder,
    item_count: i32,
    offsets: Vec<i32>,
    nulls: NullBufferBuilder,
}

/// A type that a list may hold.
pub trait ListItem: Output {
    const LIST: Returns;
}

impl ListItem for Geometry {
    const LIST: Returns = Returns::Nested {
        kind: Some(Kind::Geometry),
        label: "GEOMETRY[]",
        data_type: list_of,
    };
}

impl ListItem for i64 {
    const LIST: Returns = Returns::Plain {
        label: "BIGINT[]",
        data_type: || DataType::new_list(DataType::Int64, true),
    };
}

impl ListItem for String {
    const LIST: Returns = Returns::Plain {
        label: "TEXT[]",
        data_type: || DataType::new_list(DataType::Utf8View, true),
    };
}

impl ListItem for f64 {
    const LIST: Returns = Returns::Plain {
        label: "DOUBLE[]",
        data_type: || DataType::new_list(DataType::Float64, true),
    };
}

impl ListItem for Vec<i64> {
    const LIST: Returns = Returns::Plain {
        label: "BIGINT[][]",
        data_type: || DataType::new_list(DataType::new_list(DataType::Int64, true), true),
    };
}

impl ListItem for Vec<String> {
    const LIST: Returns = Returns::Plain {
        label: "TEXT[][]",
        data_type: || DataType::new_list(DataType::new_list(DataType::Utf8View, true), true),
    };
}

fn list_of(item: FieldRef) -> DataType {
    let item = Arc::unwrap_or_clone(item).with_name(Field::LIST_FIELD_DEFAULT_NAME);
    DataType::List(Arc::new(item))
}

impl<Item: ListItem> Output for Vec<Item> {
    const RETURNS: Returns = Item::LIST;
    type Builder = ListBuilder<Item>;

    fn builder(call: &Call) -> Self::Builder {
        ListBuilder {
            items: Item::builder(call),
            item_count: 0,
            offsets: vec![0],
            nulls: NullBufferBuilder::new(call.rows),
        }
    }

    fn push(self, builder: &mut Self::Builder) -> Result<()> {
        let Ok(item_count) = i32::try_from(builder.item_count as usize + self.len()) else {
            refuse!(
                "the lists of one batch have more than {} items; \
                 lower datafusion.execution.batch_size",
                i32::MAX
            );
        };
        builder.item_count = item_count;
        builder.offsets.push(item_count);
        builder.nulls.append_non_null();
        self.into_iter()
            .try_for_each(|item| item.push(&mut builder.items))
    }

    fn push_null(builder: &mut Self::Builder) {
        builder.offsets.push(builder.item_count);
        builder.nulls.append_null();
    }

    fn bytes(builder: &Self::Builder) -> usize {
        Item::bytes(&builder.items) + builder.item_count as usize * size_of::<u128>()
    }

    /// Spatial items get their tag when the call returns.
    fn finish(mut builder: Self::Builder) -> ArrayRef {
        let items = Item::finish(builder.items);
        Arc::new(ListArray::new(
            Arc::new(Field::new_list_field(items.data_type().clone(), true)),
            OffsetBuffer::new(builder.offsets.into()),
            items,
            builder.nulls.finish(),
        ))
    }
}
