//! The members of one feature.

use std::borrow::Cow;

use datafusion_spatial_geometry::GeometryType;
use datafusion_spatial_types::Crs;
use serde_json::Value;

use super::members::{for_each_member, string};
use crate::cause::{Outcome, fail};
use crate::gis::GEOMETRY;

/// Each member is JSON text, or `None` if it is absent or null.
#[derive(Default)]
pub struct Feature<'a> {
    id: Option<&'a str>,
    properties: Option<&'a str>,
    pub geometry: Option<&'a str>,
    pub crs: Option<Crs>,
}

impl<'a> Feature<'a> {
    /// A bare geometry is a feature without properties.
    pub fn parse(text: &'a str) -> Outcome<Self> {
        let (mut feature, mut type_name) = (Self::default(), None);
        for_each_member(text, |name, value| {
            let filled = Some(value).filter(|value| *value != "null");
            match name.as_ref() {
                "type" => type_name = Some(string(value)?),
                "id" => feature.id = filled,
                "properties" => feature.properties = filled,
                "geometry" => feature.geometry = filled,
                "crs" => feature.crs = crs_of(value)?,
                _ => {}
            }
            Ok(())
        })?;
        match type_name {
            Some(name) if name.eq_ignore_ascii_case("Feature") => {}
            Some(name) if GeometryType::from_name(&name).is_some() => feature.geometry = Some(text),
            Some(name) => fail!("expected a Feature or a geometry, but the \"type\" is {name:?}"),
            None => fail!("it has no \"type\", so it is not GeoJSON"),
        }
        Ok(feature)
    }

    /// Visits each property, and the feature's `id` unless a property has that name.
    pub fn for_each_attribute(&self, visit: &mut dyn FnMut(&str, &str) -> Outcome) -> Outcome {
        let mut id = self.id;
        // PHP writes an empty object as an array.
        if let Some(properties) = self.properties.filter(|text| *text != "[]") {
            for_each_member(properties, |name, value| match name.as_ref() {
                GEOMETRY => visit("geometry_1", value),
                name => {
                    id.take_if(|_| name == "id");
                    visit(name, value)
                }
            })?;
        }
        id.map_or(Ok(()), |id| visit("id", id))
    }
}

/// Whether a geometry is one of the ways in which programs write a missing one, such as `{}`.
pub fn has_no_place(geometry: &str) -> bool {
    fn is_blank(value: &Value) -> bool {
        match value {
            Value::Array(items) => !items.is_empty() && items.iter().all(is_blank),
            other => other.is_null() || other == "",
        }
    }
    match serde_json::from_str(geometry) {
        Ok(Value::Object(members)) => match members.get("coordinates") {
            Some(Value::Array(position)) if position.iter().any(Value::is_number) => {
                position.iter().take(2).any(is_blank)
            }
            Some(coordinates) => is_blank(coordinates),
            None => members.values().all(Value::is_null),
        },
        Ok(other) => other == "",
        Err(_) => false,
    }
}

/// Reads a `crs` member, which the format had until RFC 7946.
pub fn crs_of(text: &str) -> Outcome<Option<Crs>> {
    let member: Value = serde_json::from_str(text)?;
    let properties = &member["properties"];
    match properties.get("name").or(properties.get("code")) {
        Some(name) => Ok(Some(Crs::from_json(name))),
        None if member.is_null() => Ok(None),
        None => fail!("its \"crs\" member has no name"),
    }
}

/// The content of a string, and any other value but null as it is written.
pub fn text_of(value: &str) -> Outcome<Option<Cow<'_, str>>> {
    match value {
        "null" => Ok(None),
        _ if value.starts_with('"') => string(value).map(Some),
        _ => Ok(Some(value.into())),
    }
}
