//! The waypoints, routes and tracks of a [GPX](https://www.topografix.com/gpx.asp) file, in GDAL's layers.

use arrow_schema::DataType;
use datafusion_spatial_geometry::io::xml::{Vocabulary, number, text_of};
use datafusion_spatial_geometry::{Coord, Geometry, Result, Shape, refuse};
use roxmltree::Node;

use super::{Document, Feature};
use crate::gis::TIMESTAMP;

const GPX: Vocabulary = Vocabulary {
    name: "GPX",
    prefixes: &[],
    namespaces: &[
        "http://www.topografix.com/GPX/1/0",
        "http://www.topografix.com/GPX/1/1",
    ],
};

const LAYERS: [&str; 5] = [
    "waypoints",
    "routes",
    "tracks",
    "route_points",
    "track_points",
];

/// Without a layer, it gives the first three, with a column that says which.
pub fn read(text: &str, layer: Option<&str>) -> Result<Document> {
    GPX.read(text, |root| {
        if root.tag_name().name() != "gpx" {
            refuse!("it is not GPX, but <{}>", root.tag_name().name());
        }
        let mut document = Document {
            layers: LAYERS.map(str::to_owned).to_vec(),
            ..Document::default()
        };
        document.column("name", &DataType::Utf8View);
        let mut add = |own: &str, element, shape: Shape, numbers: &[(&str, usize)]| {
            let mut feature = Feature {
                values: Vec::new(),
                geometry: Some(Geometry::flat(shape)),
            };
            if layer.is_none() {
                document.set(&mut feature, "layer", &DataType::Utf8View, own);
            }
            for (name, number) in numbers {
                document.set(&mut feature, name, &DataType::Int64, &number.to_string());
            }
            set_children(element, &mut feature, &mut document);
            document.features.push(feature);
        };
        let wants = |own: &str| layer.map_or(!own.ends_with("_points"), |layer| layer == own);
        let point = |element| position(element).map(|own| Shape::Point(Some(own)));
        for element in GPX.named(root, &["wpt"]).filter(|_| wants("waypoints")) {
            add("waypoints", element, point(element)?, &[]);
        }
        for (route, element) in GPX.named(root, &["rte"]).enumerate() {
            let points = || GPX.named(element, &["rtept"]);
            if wants("routes") {
                add("routes", element, Shape::LineString(line(points())?), &[]);
            }
            for (number, own) in points().enumerate().filter(|_| wants("route_points")) {
                add(
                    "",
                    own,
                    point(own)?,
                    &[("route_fid", route), ("route_point_id", number)],
                );
            }
        }
        for (track, element) in GPX.named(root, &["trk"]).enumerate() {
            let segments = || {
                GPX.named(element, &["trkseg"])
                    .map(|own| GPX.named(own, &["trkpt"]))
            };
            if wants("tracks") {
                let mut lines = segments().map(line).collect::<Result<Vec<_>>>()?;
                lines.retain(|own| !own.is_empty());
                add("tracks", element, Shape::MultiLineString(lines), &[]);
            }
            for (segment, points) in segments().enumerate().filter(|_| wants("track_points")) {
                for (number, own) in points.enumerate() {
                    let numbers = [
                        ("track_fid", track),
                        ("track_seg_id", segment),
                        ("track_seg_point_id", number),
                    ];
                    add("", own, point(own)?, &numbers);
                }
            }
        }
        Ok(document)
    })
}

fn position(element: Node) -> Result<Coord> {
    let (Some(lon), Some(lat)) = (element.attribute("lon"), element.attribute("lat")) else {
        refuse!("a <{}> lacks its lon or lat", element.tag_name().name());
    };
    Ok(Coord::new(number(lon)?, number(lat)?))
}

/// A line of one point has it twice.
fn line<'a, 'input: 'a>(points: impl Iterator<Item = Node<'a, 'input>>) -> Result<Vec<Coord>> {
    let line = points.map(position).collect::<Result<Vec<_>>>()?;
    Ok(if line.len() == 1 {
        line.repeat(2)
    } else {
        line
    })
}

fn set_children(element: Node, feature: &mut Feature, document: &mut Document) {
    for child in element.children().filter(Node::is_element) {
        let (name, text) = (child.tag_name().name(), text_of(child));
        let data_type = match name {
            "rtept" | "trkseg" => continue,
            "extensions" => {
                // Such as a heart rate, which each maker nests in elements of its own.
                let leaves = child
                    .descendants()
                    .filter(|own| own.is_element() && own.first_element_child().is_none());
                for leaf in leaves.filter(|own| own.has_children() && *own != child) {
                    document.set(
                        feature,
                        leaf.tag_name().name(),
                        &DataType::Float64,
                        &text_of(leaf),
                    );
                }
                continue;
            }
            "link" => {
                document.set(
                    feature,
                    name,
                    &DataType::Utf8View,
                    child.attribute("href").unwrap_or_default(),
                );
                continue;
            }
            "time" => TIMESTAMP,
            "sat" | "number" | "dgpsid" => DataType::Int64,
            "ele" | "speed" | "course" | "magvar" | "geoidheight" | "hdop" | "vdop" | "pdop"
            | "ageofdgpsdata" => DataType::Float64,
            _ => DataType::Utf8View,
        };
        document.set(feature, name, &data_type, &text);
    }
}
