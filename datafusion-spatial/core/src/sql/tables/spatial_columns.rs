//! PostGIS's `geometry_columns` and `geography_columns`, from the tables that the session has.

use std::sync::Arc;

use datafusion::arrow::array::{ArrayRef, Int32Array, RecordBatch, StringViewArray};
use datafusion::common::Result;
use datafusion::execution::SessionState;
use datafusion_spatial_geometry::Dims;
use datafusion_spatial_types::{Declaration, Kind};

/// The kind that a table of this name lists.
pub fn kind_of(name: &str) -> Option<Kind> {
    match name {
        "geometry_columns" => Some(Kind::Geometry),
        "geography_columns" => Some(Kind::Geography),
        _ => None,
    }
}

pub async fn rows(state: &SessionState, kind: Kind) -> Result<RecordBatch> {
    let (catalogs, mut found) = (state.catalog_list(), Vec::new());
    for catalog_name in catalogs.catalog_names() {
        let catalog = catalogs.catalog(&catalog_name);
        for schema_name in catalog.iter().flat_map(|own| own.schema_names()) {
            let Some(schema) = catalog.as_ref().and_then(|own| own.schema(&schema_name)) else {
                continue;
            };
            for table in schema.table_names() {
                let columns = schema.table(&table).await?.map(|own| own.schema());
                for field in columns.iter().flat_map(|own| own.fields()) {
                    let declared = Declaration::of(field)?;
                    if let Some(declared) = declared.filter(|own| own.spatial_type.kind == kind) {
                        let names = [&catalog_name, &schema_name, &table, field.name()];
                        found.push((names.map(String::clone), declared));
                    }
                }
            }
        }
    }
    found.sort_by(|a, b| a.0.cmp(&b.0));

    let names = |part: usize| texts(found.iter().map(|own| own.0[part].clone()));
    let declared = || found.iter().map(|own| &own.1);
    let dims = |own: &Declaration| own.shape.map_or(Dims::XY, |(_, dims)| dims);
    let numbers = |number: &dyn Fn(&Declaration) -> i32| -> ArrayRef {
        Arc::new(Int32Array::from_iter_values(declared().map(number)))
    };
    let types = declared().map(|own| {
        let shape = own.shape.and_then(|(shape, _)| shape);
        let (name, Dims { z, m }) = (shape.map_or("Geometry", |own| own.json_name()), dims(own));
        let (z, m) = (if z { "Z" } else { "" }, if m { "M" } else { "" });
        match kind {
            Kind::Geography => format!("{name}{z}{m}"),
            Kind::Geometry if z.is_empty() => name.to_uppercase() + m,
            Kind::Geometry => name.to_uppercase(),
        }
    });
    let column = format!("f_{kind}_column").to_lowercase();
    Ok(RecordBatch::try_from_iter([
        ("f_table_catalog", names(0)),
        ("f_table_schema", names(1)),
        ("f_table_name", names(2)),
        (&column, names(3)),
        ("coord_dimension", numbers(&|own| dims(own).count() as i32)),
        ("srid", numbers(&|own| own.spatial_type.crs.srid())),
        ("type", texts(types)),
    ])?)
}

fn texts(values: impl Iterator<Item = String>) -> ArrayRef {
    Arc::new(StringViewArray::from_iter_values(values))
}
