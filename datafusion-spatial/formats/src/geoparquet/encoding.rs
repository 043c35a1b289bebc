//! How a Parquet column holds geometries.

use std::fmt;

use arrow_schema::extension::EXTENSION_TYPE_NAME_KEY;
use arrow_schema::{DataType, Field};
use datafusion_spatial_types::{SpatialType, nested};

/// GeoArrow's native layouts, each with the number of lists around its coordinates.
const NATIVE: [(&str, usize); 6] = [
    ("point", 0),
    ("linestring", 1),
    ("polygon", 2),
    ("multipoint", 1),
    ("multilinestring", 2),
    ("multipolygon", 3),
];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Encoding {
    Wkb,
    Wkt,
    Native { name: &'static str, lists: usize },
}

impl Encoding {
    pub fn from_name(name: &str) -> Option<Self> {
        match name.to_ascii_lowercase().as_str() {
            "wkb" => Some(Self::Wkb),
            "wkt" => Some(Self::Wkt),
            other => NATIVE
                .into_iter()
                .find(|(name, _)| *name == other)
                .map(|(name, lists)| Self::Native { name, lists }),
        }
    }

    /// The encoding in a field's GeoArrow tag. A `geoarrow.box` has none, and stays a struct.
    pub fn of(field: &Field) -> Option<Self> {
        Self::from_name(field.extension_type_name()?.strip_prefix("geoarrow.")?)
    }

    /// Whether a column of this Arrow type can be in this encoding.
    pub fn fits(self, data_type: &DataType) -> bool {
        match (self, data_type) {
            (_, DataType::Null) => self == Self::Wkb,
            (Self::Wkb, DataType::Dictionary(_, values)) => self.fits(values),
            (Self::Wkb, _) => data_type.is_binary(),
            (Self::Wkt, _) => data_type.is_string(),
            (Self::Native { lists, .. }, _) => (0..lists)
                .try_fold(data_type, |list, _| {
                    nested::item_of(list).map(|item| item.data_type())
                })
                .is_some_and(is_coordinate),
        }
    }

    /// The field that a table shows for a file's field. Only WKB changes its Arrow type.
    pub fn table_field(self, stored: &Field, spatial_type: &SpatialType) -> Field {
        let mut field = spatial_type.field(stored.name());
        if self != Self::Wkb {
            field.set_data_type(stored.data_type().clone());
            field.metadata_mut().insert(
                EXTENSION_TYPE_NAME_KEY.to_owned(),
                format!("geoarrow.{}", self.to_string().to_ascii_lowercase()),
            );
        }
        field
    }
}

impl fmt::Display for Encoding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Wkb => "WKB",
            Self::Wkt => "WKT",
            Self::Native { name, .. } => name,
        })
    }
}

fn is_coordinate(data_type: &DataType) -> bool {
    let axes = nested::children_of(data_type);
    let names: Vec<_> = axes.iter().map(|axis| axis.name().as_str()).collect();
    let has_axes = match data_type {
        DataType::FixedSizeList(_, size) => (2..=4).contains(size),
        _ => matches!(
            names[..],
            ["x", "y"] | ["x", "y", "z" | "m"] | ["x", "y", "z", "m"]
        ),
    };
    has_axes
        && axes
            .iter()
            .all(|axis| axis.data_type() == &DataType::Float64)
}
