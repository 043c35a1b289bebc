//! SQL parameter types, and how well an argument fits one.

use std::fmt;

use datafusion::arrow::datatypes::{DataType, Field};
use datafusion_spatial_types::nested::item_of;
use datafusion_spatial_types::{Kind, SpatialType};

/// A kind of `None` stands for either.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ParamType {
    Shape(Option<Kind>),
    ShapeList(Option<Kind>),
    Double,
    Integer,
    /// An integer that is the SRID of the result.
    Srid,
    /// Text that names or defines the CRS of the result.
    Crs,
    Boolean,
    Text,
    Bytes,
    IntegerList,
    TextList,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Param {
    pub sql_type: ParamType,
    /// May be left out, if all later ones are.
    pub optional: bool,
    /// A NULL goes to the kernel, instead of making the result NULL.
    pub nullable: bool,
}

impl Param {
    pub const fn of(sql_type: ParamType) -> Self {
        Self {
            sql_type,
            optional: false,
            nullable: false,
        }
    }

    pub(super) const fn with_kind(mut self, kind: Option<Kind>) -> Self {
        self.sql_type = match self.sql_type {
            ParamType::ShapeList(_) => ParamType::ShapeList(kind),
            _ => ParamType::Shape(kind),
        };
        self
    }
}

impl ParamType {
    pub fn is_spatial(self) -> bool {
        matches!(self, Self::Shape(_) | Self::ShapeList(_))
    }

    /// The type that an argument is cast to before the kernel reads it; a shape has two layouts.
    pub fn storage(self) -> Option<DataType> {
        match self {
            Self::Shape(_) => None,
            Self::ShapeList(_) => Some(DataType::new_large_list(DataType::BinaryView, true)),
            Self::Double => Some(DataType::Float64),
            Self::Integer | Self::Srid => Some(DataType::Int64),
            Self::Boolean => Some(DataType::Boolean),
            Self::Text | Self::Crs => Some(DataType::Utf8View),
            Self::Bytes => Some(DataType::BinaryView),
            Self::IntegerList => Some(DataType::new_large_list(DataType::Int64, true)),
            Self::TextList => Some(DataType::new_large_list(DataType::Utf8View, true)),
        }
    }

    /// How much converting `argument` needs, or `None` if it does not fit. The least total wins.
    pub fn cost(self, argument: &Field) -> Option<u32> {
        if let Ok(Some(spatial_type)) = SpatialType::of(argument) {
            return matches!(self, Self::Shape(kind) if kind.is_none_or(|kind| kind == spatial_type.kind)).then_some(0);
        }
        let data_type = match argument.data_type() {
            DataType::Dictionary(_, values) => values,
            other => other,
        };
        let (is_null, is_text, is_bytes) = (
            data_type.is_null(),
            data_type.is_string(),
            data_type.is_binary(),
        );
        let is_whole = data_type.is_integer() || matches!(data_type, DataType::Decimal128(_, 0));
        match self {
            // Untagged bytes may be a value whose tag the typing pass has yet to restore.
            Self::Shape(kind) if is_null || is_text || is_bytes => {
                Some(2 + u32::from(kind == Some(Kind::Geography)))
            }
            Self::ShapeList(_) if is_null => Some(4),
            Self::ShapeList(kind) => Self::Shape(kind).cost(item_of(data_type)?),
            Self::Shape(_) => None,
            _ if is_null => Some(1),
            Self::IntegerList => Self::Integer.cost(item_of(data_type)?),
            Self::TextList => Self::Text.cost(item_of(data_type)?),
            Self::Double if data_type.is_numeric() => Some(u32::from(is_whole)),
            Self::Integer | Self::Srid if is_whole => Some(0),
            Self::Boolean if data_type == &DataType::Boolean => Some(0),
            Self::Text | Self::Crs if is_text => Some(0),
            Self::Bytes if is_bytes => Some(0),
            // PostgreSQL reads a quoted literal as a number, and so do CSV columns arrive.
            Self::Double | Self::Integer | Self::Srid if is_text => Some(8),
            _ => None,
        }
    }
}

pub(super) fn kind_name(kind: Option<Kind>) -> &'static str {
    match kind {
        Some(Kind::Geometry) => "GEOMETRY",
        Some(Kind::Geography) => "GEOGRAPHY",
        None => "SPATIAL",
    }
}

impl fmt::Display for ParamType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Shape(kind) => kind_name(*kind),
            Self::ShapeList(kind) => return write!(f, "{}[]", kind_name(*kind)),
            Self::Double => "DOUBLE",
            Self::Integer | Self::Srid => "INT",
            Self::Boolean => "BOOLEAN",
            Self::Text | Self::Crs => "TEXT",
            Self::Bytes => "BYTEA",
            Self::IntegerList => "INT[]",
            Self::TextList => "TEXT[]",
        })
    }
}
