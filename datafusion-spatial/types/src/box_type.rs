//! PostGIS's `box2d` and `box3d`, which are GEOMETRY values in a marked field.

use arrow_schema::Field;
use datafusion_spatial_geometry::algorithm::access;
use datafusion_spatial_geometry::io::box_text;
use datafusion_spatial_geometry::{Geometry, Result, Wkb};

use crate::{Crs, Declaration, Kind, SpatialType};

pub(crate) const BOX_KEY: &str = "datafusion_spatial.box";

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum BoxType {
    Box2D,
    Box3D,
}

impl BoxType {
    pub const fn name(self) -> &'static str {
        match self {
            Self::Box2D => "BOX2D",
            Self::Box3D => "BOX3D",
        }
    }

    /// Reads a name in any case.
    pub fn named(name: &str) -> Option<Self> {
        [Self::Box2D, Self::Box3D]
            .into_iter()
            .find(|own| own.name().eq_ignore_ascii_case(name))
    }

    /// DataFusion can carry the mark through a cast to a type that is not spatial, where it means nothing.
    pub fn of(field: &Field) -> Option<Self> {
        Self::named(field.metadata().get(BOX_KEY)?).filter(|_| SpatialType::is_spatial(field))
    }

    /// As the target of a cast, which keeps its operand's CRS.
    pub fn declaration(self) -> Declaration {
        Declaration {
            spatial_type: SpatialType::new(Kind::Geometry, Crs::PerValue),
            shape: None,
            open_crs: true,
            box_type: Some(self),
        }
    }

    /// The box around a value. `None` if that is empty.
    pub fn around(self, value: Wkb) -> Result<Option<Geometry>> {
        Ok(access::ranges(value)?.map(|ranges| ranges.to_box(self == Self::Box3D)))
    }

    /// The text of the box around a value. `None` if that is empty.
    pub fn text(self, value: Wkb) -> Result<Option<String>> {
        Ok(access::ranges(value)?.map(|ranges| box_text::write(ranges, self == Self::Box3D)))
    }
}
