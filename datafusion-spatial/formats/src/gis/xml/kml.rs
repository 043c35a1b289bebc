//! The placemarks of a [KML](https://www.ogc.org/standards/kml/) document. A layer is a folder.

use std::collections::{HashMap, HashSet};

use arrow_schema::DataType;
use datafusion_spatial_geometry::io::kml::{KML, read_element};
use datafusion_spatial_geometry::io::xml::{Positions, number, text_of};
use datafusion_spatial_geometry::{Dims, Error, Geometry, Result, Shape, refuse};
use roxmltree::Node;

use super::{Document, Feature};
use crate::gis::TIMESTAMP;

const TEXT: &DataType = &DataType::Utf8View;

/// The layer of placemarks that lie in nothing with a name.
const NO_FOLDER: &str = "placemarks";

pub fn read(text: &str, layer: Option<&str>) -> Result<Document> {
    KML.read(text, |root| {
        if !matches!(name_of(root), "kml" | "Document" | "Folder" | "Placemark") {
            refuse!("it is not KML, but <{}>", name_of(root));
        }
        let named = |name| root.descendants().filter(move |own| name_of(*own) == name);
        let types = named("SimpleField")
            .filter_map(|own| Some((own.attribute("name")?, data_type(own.attribute("type")?))));
        let (types, mut document) = (types.collect(), Document::default());
        for name in ["name", "description", "folder"] {
            document.column(name, TEXT);
        }
        let (mut folders, mut layers) = (HashMap::new(), HashSet::new());
        for (placemark, count) in named("Placemark").zip(1..) {
            let folder = folders
                .entry(placemark.parent().map(|own| own.id()))
                .or_insert_with(|| folder_of(placemark));
            let own = folder.as_deref().unwrap_or(NO_FOLDER);
            if layers.insert(own.to_owned()) {
                document.layers.push(own.to_owned());
            }
            if layer.is_none_or(|layer| layer == own) {
                let feature = feature(placemark, folder.as_deref(), &types, &mut document);
                let feature =
                    feature.map_err(|cause| Error::new(format!("placemark {count}: {cause}")))?;
                document.features.push(feature);
            }
        }
        if document.layers.is_empty() && named("NetworkLink").next().is_some() {
            refuse!("it only links to other files, which are not fetched; read those");
        }
        Ok(document)
    })
}

fn name_of<'a>(node: Node<'a, '_>) -> &'a str {
    node.tag_name().name()
}

fn data_type(declared: &str) -> DataType {
    match declared {
        "int" | "uint" | "short" | "ushort" => DataType::Int64,
        "float" | "double" => DataType::Float64,
        "bool" => DataType::Boolean,
        _ => DataType::Utf8View,
    }
}

/// The name of the nearest folder or document that has one.
fn folder_of(placemark: Node) -> Option<String> {
    let mut names = placemark
        .ancestors()
        .skip(1)
        .flat_map(|own| KML.named(own, &["name"]).next());
    names.next().map(|own| text_of(own).trim().to_owned())
}

fn feature(
    placemark: Node,
    folder: Option<&str>,
    types: &HashMap<&str, DataType>,
    document: &mut Document,
) -> Result<Feature> {
    let mut feature = Feature::default();
    if let Some(folder) = folder {
        document.set(&mut feature, "folder", TEXT, folder);
    }
    for child in placemark.children() {
        match name_of(child) {
            name @ ("name" | "description" | "address") => {
                document.set(&mut feature, name, TEXT, &text_of(child))
            }
            "TimeStamp" | "TimeSpan" => {
                for time in KML.named(child, &["when", "begin", "end"]) {
                    let name = Some(name_of(time)).filter(|own| *own != "when");
                    document.set(
                        &mut feature,
                        name.unwrap_or("timestamp"),
                        &TIMESTAMP,
                        &text_of(time),
                    );
                }
            }
            "ExtendedData" => {
                for data in child.descendants() {
                    let (value, name) = match (name_of(data), data.attribute("name")) {
                        ("SimpleData", Some(name)) => (Some(data), name),
                        ("Data", Some(name)) => (KML.named(data, &["value"]).next(), name),
                        _ => continue,
                    };
                    let is_taken = matches!(
                        name,
                        "name"
                            | "description"
                            | "folder"
                            | "address"
                            | "timestamp"
                            | "begin"
                            | "end"
                    );
                    let column = if is_taken { &format!("{name}_1") } else { name };
                    if let Some(value) = value {
                        document.set(
                            &mut feature,
                            column,
                            types.get(name).unwrap_or(TEXT),
                            &text_of(value),
                        );
                    }
                }
            }
            _ if feature.geometry.is_none() => feature.geometry = geometry(child)?,
            _ => {}
        }
    }
    Ok(feature)
}

/// `None` unless it is a shape with a position. The depth of a document is bounded.
fn geometry(element: Node) -> Result<Option<Geometry>> {
    let named = |name| {
        element
            .descendants()
            .filter(move |own| name_of(*own) == name)
    };
    let (mut positions, mut path) = (Positions::default(), Vec::new());
    match name_of(element) {
        "Point" | "LineString" | "Polygon" => {
            let has_position = named("coordinates").any(|own| !text_of(own).trim().is_empty());
            return has_position.then(|| read_element(element)).transpose();
        }
        "MultiGeometry" | "MultiTrack" => {
            let members = element
                .children()
                .filter_map(|own| geometry(own).transpose());
            let members = members.collect::<Result<Vec<_>>>()?;
            let dims = if members.iter().any(|own| own.dims.z) {
                Dims::XYZ
            } else {
                Dims::XY
            };
            let shapes = Vec::from_iter(members.into_iter().map(|own| own.shape));
            return Ok(
                (!shapes.is_empty()).then(|| Geometry::new(dims, Shape::from_members(shapes)))
            );
        }
        "LinearRing" => {
            named("coordinates").try_for_each(|own| positions.tuples(&text_of(own), &mut path))?
        }
        "Track" => {
            for coord in named("coord") {
                let ordinates = text_of(coord)
                    .split_whitespace()
                    .map(number)
                    .collect::<Result<Vec<_>>>()?;
                if !ordinates.is_empty() {
                    path.push(positions.vertex(&ordinates)?);
                }
            }
        }
        "Model" => {
            let place = ["longitude", "latitude", "altitude"]
                .into_iter()
                .filter_map(|own| named(own).next());
            let ordinates = place
                .map(|own| number(&text_of(own)))
                .collect::<Result<Vec<_>>>()?;
            if !ordinates.is_empty() {
                path.push(positions.vertex(&ordinates)?);
            }
        }
        _ => {}
    }
    Ok(match path[..] {
        [] => None,
        [only] => Some(positions.finish(Shape::Point(Some(only)))),
        _ => Some(positions.finish(Shape::LineString(path))),
    })
}
