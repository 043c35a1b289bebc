//! Small seeded tables with NULL, EMPTY and duplicate values.

use std::sync::Arc;

use datafusion::arrow::array::{ArrayRef, BinaryArray, Int64Array, RecordBatch};
use datafusion::datasource::MemTable;
use datafusion::prelude::SessionContext;
use datafusion_spatial_geometry::testing::Lattice;
use datafusion_spatial_geometry::{Dims, Geometry, GeometryType, Shape};

use crate::create_in_partitions;

/// What a random table holds. Vertices are whole numbers, so distances often tie.
#[derive(Clone, Copy, Debug)]
pub enum Content {
    Points(usize),
    Shapes(usize),
    Nulls(usize),
}

/// Registers `name(id, kind, g)` in three partitions of short batches, with the ids shuffled.
/// `convert` makes `g` of the WKB in `wkb`.
pub async fn random_table(
    ctx: &SessionContext,
    name: &str,
    content: Content,
    convert: &str,
    seed: u64,
) {
    let (Content::Points(len) | Content::Shapes(len) | Content::Nulls(len)) = content;
    let mut lattice = Lattice::with_size(seed, 12);
    let mut values: Vec<Option<Vec<u8>>> = Vec::new();
    for _ in 0..len {
        let shape = match (content, lattice.rng.u8(..12)) {
            (Content::Nulls(_), _) | (_, 0) => None,
            (_, 1) => Some(Shape::Point(None)),
            (_, 2..=3) if !values.is_empty() => {
                values.push(values[lattice.rng.usize(..values.len())].clone());
                continue;
            }
            (Content::Points(_), _) => Some(lattice.shape_of(GeometryType::Point)),
            _ => Some(lattice.shape()),
        };
        values.push(shape.map(|shape| Geometry::new(Dims::XY, shape).to_wkb()));
    }
    let mut ids: Vec<_> = (0..len as i64).collect();
    lattice.rng.shuffle(&mut ids);
    let kinds = ids.iter().map(|id| (id % 11 != 10).then_some(id % 4));
    let table = RecordBatch::try_from_iter([
        ("kind", Arc::new(Int64Array::from_iter(kinds)) as ArrayRef),
        ("id", Arc::new(Int64Array::from(ids))),
        ("wkb", Arc::new(BinaryArray::from_iter(values))),
    ])
    .unwrap();
    let mut partitions = vec![Vec::new(); 3];
    for (number, start) in (0..len).step_by(9).enumerate() {
        partitions[number % 3].push(table.slice(start, 9.min(len - start)));
    }
    let table = MemTable::try_new(table.schema(), partitions).unwrap();
    ctx.register_table(format!("{name}_wkb"), Arc::new(table))
        .unwrap();
    let sql = format!("CREATE TABLE {name} AS SELECT id, kind, {convert} AS g FROM {name}_wkb");
    create_in_partitions(ctx, &sql).await;
}

pub const PLANAR: &str = "ST_GeomFromWKB(wkb)";
