//! The `geo` and `geoarrow` crates beside SQL: `cargo run --bin geo_types`.

use std::sync::Arc;

use datafusion::arrow::array::{RecordBatch, StringArray};
use datafusion::arrow::datatypes::{DataType, Field, Schema};
use datafusion::error::Result;
use datafusion_spatial::function::GeoFunction;
use datafusion_spatial::geoarrow_array::GeoArrowArray;
use datafusion_spatial::{Crs, Kind, SessionContextExt, SpatialColumn, SpatialType};
use geo::{Centroid, Geometry, Rect, Triangle};

#[tokio::main]
async fn main() -> Result<()> {
    let ctx = datafusion_spatial::context();

    // In: `geo` geometries become a column, here in the metres of UTM zone 32.
    let square = Geometry::from(Rect::new((0.0, 0.0), (20.0, 20.0)));
    let wedge = Geometry::from(Triangle::from([(30.0, 0.0), (60.0, 0.0), (60.0, 30.0)]));
    let utm = SpatialType::new(Kind::Geometry, Crs::from_srid(32632));
    let outlines = SpatialColumn::from_geo(utm, [Some(&square), Some(&wedge), None])?;
    let names = StringArray::from(vec!["Square", "Wedge", "Planned"]);
    let schema = Schema::new(vec![
        Field::new("name", DataType::Utf8, false),
        outlines.field("outline"),
    ]);
    let columns = vec![Arc::new(names) as _, outlines.to_array()];
    ctx.register_batch("parks", RecordBatch::try_new(schema.into(), columns)?)?;

    // A function of your own. The engine deals with NULLs, and gives the result its CRS.
    let middle = GeoFunction::new("middle", "shape", |shape: &Geometry| shape.centroid());
    ctx.register_udf(middle.build());
    let frame = (ctx.spatial_sql("SELECT middle(outline) FROM parks ORDER BY name")).await?;

    // Out: a column of the result becomes `geo` geometries, or a `geoarrow` array.
    let field = frame.schema().field(0).clone();
    for batch in frame.collect().await? {
        let middles = SpatialColumn::try_new(batch.column(0), &field)?;
        println!("{}: {:?}", middles.spatial_type(), middles.to_geo()?);

        let array = middles.to_geoarrow()?;
        if let Some(crs) = array.data_type().metadata().crs().crs_value() {
            println!("geoarrow: {} values in {crs}", array.len());
        }
    }
    Ok(())
}
