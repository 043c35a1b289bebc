//! A spatial type as SQL writes it, in a column definition or a cast.

use std::fmt;

use arrow_schema::Field;
use datafusion::common::{Result, plan_datafusion_err, plan_err};
use datafusion_spatial_geometry::{Dims, GeometryType};

use crate::box_type::BOX_KEY;
use crate::{BoxType, Crs, Kind, SpatialType};

const SHAPE_KEY: &str = "datafusion_spatial.shape";
const OPEN_CRS_KEY: &str = "datafusion_spatial.open_crs";

/// A [`SpatialType`] with what only matters while a value is being converted to it.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Declaration {
    pub spatial_type: SpatialType,
    /// The `POINTZ` of `GEOMETRY(POINTZ, 4326)`. `GEOMETRYZ` fixes the dimensions alone.
    pub shape: Option<(Option<GeometryType>, Dims)>,
    /// No CRS was written. As in PostGIS, a cast then keeps its operand's, and each value in a
    /// GEOMETRY column its own.
    pub open_crs: bool,
    /// A value becomes the box around it.
    pub box_type: Option<BoxType>,
}

impl Declaration {
    /// Reads the modifiers of `GEOMETRY([shape] [, srid | 'crs' | ANY])`.
    pub fn parse(kind: Kind, modifiers: &[String]) -> Result<Self> {
        let mut modifiers = modifiers
            .iter()
            .map(|modifier| modifier.trim_matches('\''))
            .peekable();
        let shape = modifiers.peek().and_then(|name| parse_shape(name));
        if shape.is_some() {
            modifiers.next();
        }
        let crs = modifiers
            .next()
            .map(|text| parse_crs(kind, text))
            .transpose()?;
        if let Some(extra) = modifiers.next() {
            return plan_err!(
                "{kind} takes a geometry type and then an SRID, as in {kind}(POINT, 4326), so '{extra}' is out of place"
            );
        }
        let open_crs = crs.is_none();
        let spatial_type = SpatialType::new(kind, crs.unwrap_or(Crs::PerValue));
        spatial_type
            .check()
            .map_err(|cause| plan_datafusion_err!("{cause}"))?;
        Ok(Self {
            spatial_type,
            shape: shape.filter(|shape| *shape != (None, Dims::XY)),
            open_crs,
            box_type: None,
        })
    }

    pub fn of(field: &Field) -> Result<Option<Self>> {
        Ok(SpatialType::of(field)?.map(|spatial_type| Self {
            spatial_type,
            shape: field
                .metadata()
                .get(SHAPE_KEY)
                .and_then(|name| parse_shape(name)),
            open_crs: field.metadata().contains_key(OPEN_CRS_KEY),
            box_type: BoxType::of(field),
        }))
    }

    pub fn field(&self, name: impl Into<String>) -> Field {
        let mut field = self.spatial_type.field(name);
        if let Some(shape) = self.shape_name() {
            field.metadata_mut().insert(SHAPE_KEY.to_owned(), shape);
        }
        if let Some(box_type) = self.box_type {
            field
                .metadata_mut()
                .insert(BOX_KEY.to_owned(), box_type.name().to_owned());
        }
        if self.open_crs {
            field
                .metadata_mut()
                .insert(OPEN_CRS_KEY.to_owned(), String::new());
        }
        field
    }

    fn shape_name(&self) -> Option<String> {
        self.shape.map(|(geometry_type, dims)| {
            format!(
                "{}{}",
                geometry_type.map_or("GEOMETRY", GeometryType::name),
                dims.suffix()
            )
        })
    }
}

impl From<SpatialType> for Declaration {
    fn from(spatial_type: SpatialType) -> Self {
        Self {
            spatial_type,
            shape: None,
            open_crs: false,
            box_type: None,
        }
    }
}

impl fmt::Display for Declaration {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(box_type) = self.box_type {
            return f.write_str(box_type.name());
        }
        let SpatialType { kind, crs } = &self.spatial_type;
        let has_crs = !matches!(
            (crs, self.open_crs),
            (Crs::Unknown, _) | (Crs::PerValue, true)
        );
        let modifiers: Vec<String> = self
            .shape_name()
            .into_iter()
            .chain(has_crs.then(|| self.spatial_type.crs_modifier()))
            .collect();
        if modifiers.is_empty() {
            kind.fmt(f)
        } else {
            write!(f, "{kind}({})", modifiers.join(", "))
        }
    }
}

fn parse_shape(name: &str) -> Option<(Option<GeometryType>, Dims)> {
    match GeometryType::from_name(name) {
        Some((geometry_type, dims)) => Some((Some(geometry_type), dims)),
        None => Some((
            None,
            Dims::from_suffix(name.to_ascii_uppercase().strip_prefix("GEOMETRY")?)?,
        )),
    }
}

fn parse_crs(kind: Kind, text: &str) -> Result<Crs> {
    if let Ok(srid) = text.parse() {
        Crs::from_user_srid(srid).map_err(|cause| plan_datafusion_err!("{kind}: {cause}"))
    } else if text.eq_ignore_ascii_case("ANY") {
        Ok(Crs::PerValue)
    } else if text.contains([':', '[', '=']) {
        Ok(Crs::from_text(text))
    } else {
        plan_err!(
            "{kind}({text}): expected a geometry type such as POINT, an SRID, a CRS such as 'EPSG:4326', or ANY"
        )
    }
}
