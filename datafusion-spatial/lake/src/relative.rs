//! Places within the warehouse, which records state from its folder on so that it can be moved.

use datafusion::catalog::Session;
use datafusion::common::Result;
use datafusion_spatial_common::SpatialOptions;

use crate::delta::folder_url;

/// The folder of the warehouse, as the start of other places.
pub(crate) struct Roots {
    pub of_urls: Root,
    /// Of a store's URL followed by a path in it, which is not percent-encoded.
    pub of_files: Root,
}

/// It ends in a slash.
pub(crate) struct Root(String);

impl Roots {
    pub fn of(state: &dyn Session) -> Result<Self> {
        let url = folder_url(&SpatialOptions::of(state.config_options()).warehouse)?;
        let slash = if url.prefix().as_ref().is_empty() {
            ""
        } else {
            "/"
        };
        Ok(Self {
            of_urls: Root(url.as_str().to_owned()),
            of_files: Root(format!("{}{}{slash}", url.object_store(), url.prefix())),
        })
    }
}

impl Root {
    /// A place outside the warehouse stays as it is.
    pub fn relative(&self, place: &str) -> String {
        place.strip_prefix(&self.0).unwrap_or(place).to_owned()
    }

    pub fn absolute(&self, place: &str) -> String {
        match is_relative(place) {
            true => format!("{}{place}", self.0),
            false => place.to_owned(),
        }
    }
}

/// No path in a store has two slashes in a row.
pub(crate) fn is_relative(place: &str) -> bool {
    !place.contains("://")
}
