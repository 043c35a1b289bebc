//! Spatial SQL on a DataFusion session of your own: `cargo run --bin embedding`.

use datafusion::arrow::util::pretty::print_batches;
use datafusion::error::Result;
use datafusion::execution::SessionStateBuilder;
use datafusion::prelude::SessionContext;
use datafusion_spatial::{SessionStateBuilderExt, with_geometry_as_text};

#[tokio::main]
async fn main() -> Result<()> {
    // Add `with_spatial` last. It keeps the rules, functions and planner already on the builder.
    let state = SessionStateBuilder::new()
        .with_default_features()
        .with_spatial()
        .build();
    let ctx = SessionContext::new_with_state(state);

    for statement in [
        "CREATE TABLE parks (name TEXT, outline GEOMETRY(4326))",
        "INSERT INTO parks VALUES
           ('Square', 'POLYGON((0 0, 2 0, 2 2, 0 2, 0 0))'),
           ('Wedge', 'POLYGON((3 0, 6 0, 6 3, 3 0))')",
        "CREATE TABLE trees (species TEXT, lon DOUBLE, lat DOUBLE)
           AS VALUES ('elm', 1.0, 1.5), ('oak', 5.0, 1.0), ('yew', 4.0, 2.0)",
    ] {
        ctx.sql(statement).await?.collect().await?;
    }

    let trees_in_parks = ctx
        .sql(
            "SELECT name AS park, species, ST_Point(lon, lat) AS location
             FROM trees JOIN parks ON ST_Contains(outline, ST_Point(lon, lat))
             ORDER BY park",
        )
        .await?;

    // Geometry arrives as WKB in GeoArrow columns. Turn it into WKT to read it.
    let schema = trees_in_parks.schema().inner().clone();
    let mut readable = Vec::new();
    for batch in trees_in_parks.collect().await? {
        readable.push(with_geometry_as_text(&batch, &schema)?);
    }
    Ok(print_batches(&readable)?)
}
