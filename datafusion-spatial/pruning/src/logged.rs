//! Boxes that a table knows without opening its files.

use arrow_schema::Schema;
use datafusion::datasource::listing::PartitionedFile;
use datafusion_spatial_functions::Origin;
use datafusion_spatial_geometry::index::region::Extent;

/// What a table's log says of one file.
pub trait LoggedFile: Send + Sync {
    /// The schema names the columns of the origin.
    fn extent(&self, schema: &Schema, origin: Origin) -> Option<Extent>;

    /// Every SRID that the values of a `GEOMETRY(ANY)` carry, and perhaps more.
    fn srids(&self, column: &str) -> Option<Vec<i32>>;
}

/// An extension of a file.
pub struct LoggedBoxes(pub Box<dyn LoggedFile>);

impl LoggedBoxes {
    /// An extent for each origin, if the file has the extension.
    pub fn of(file: &PartitionedFile, schema: &Schema, origins: &[Origin]) -> Option<Vec<Extent>> {
        let Self(logged) = file.extension()?;
        let extent = |own: &Origin| logged.extent(schema, *own).unwrap_or(Extent::UNKNOWN);
        Some(origins.iter().map(extent).collect())
    }

    /// See [`LoggedFile::srids`].
    pub fn srids(file: &PartitionedFile, column: &str) -> Option<Vec<i32>> {
        file.extension::<Self>()?.0.srids(column)
    }
}
