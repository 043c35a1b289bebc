//! The types of the `geo` crate as parameters and results, for an embedder's own functions.

use datafusion::arrow::array::ArrayRef;
use datafusion_spatial_geometry::{Geometry, Result, Wkb};
use datafusion_spatial_types::geo::{from_geo, to_geo};
use datafusion_spatial_types::{Kind, WkbBuilder};

use super::{Call, Output, Prepare, Returns};

/// This makes `&geo::Geometry` a parameter, which is decoded once if it is a constant.
impl Prepare for geo_types::Geometry {
    const KIND: Kind = Kind::Geometry;

    fn prepare(wkb: Wkb) -> Result<Self> {
        to_geo(wkb)
    }
}

macro_rules! geo_outputs {
    ($($name:ident)+) => {$(
        impl Output for geo_types::$name {
            const RETURNS: Returns = Geometry::RETURNS;
            type Builder = WkbBuilder;

            fn builder(call: &Call) -> WkbBuilder {
                Geometry::builder(call)
            }

            fn push(self, builder: &mut WkbBuilder) -> Result<()> {
                from_geo(&self.into())?.push(builder)
            }

            fn push_null(builder: &mut WkbBuilder) {
                builder.push_null();
            }

            fn bytes(builder: &WkbBuilder) -> usize {
                builder.bytes()
            }

            fn finish(builder: WkbBuilder) -> ArrayRef {
                Geometry::finish(builder)
            }
        }
    )+};
}

geo_outputs!(Geometry Point Line LineString Polygon Rect Triangle MultiPoint MultiLineString MultiPolygon);
