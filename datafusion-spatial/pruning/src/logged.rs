//! Boxes that a table knows without opening its files.

use arrow_schema::Schema;
use datafusion::datasource::listing::PartitionedFile;
use datafusion_spatial_functions::Origin;
use datafusion_spatial_geometry::index::region::Extent;

type LookUp = dyn Fn(&Schema, Origin) -> Extent + Send + Sync;

/// An extension of a file. It gives the extent of an origin, whose columns the schema names.
pub struct LoggedBoxes(pub Box<LookUp>);

impl LoggedBoxes {
    /// An extent for each origin, if the file has the extension.
    pub fn of(file: &PartitionedFile, schema: &Schema, origins: &[Origin]) -> Option<Vec<Extent>> {
        let Self(look_up) = file.extension()?;
        Some(origins.iter().map(|own| look_up(schema, *own)).collect())
    }
}
