use crate::io::{gml, kml};
use crate::{Coord, Result, refuse};

struct NoSystems;

impl gml::Systems for NoSystems {
    fn is_y_first(&self, _: i32) -> Result<bool> {
        refuse!("no system")
    }

    fn transform(&self, _: i32, _: i32, _: &mut [Coord]) -> Result<()> {
        refuse!("no system")
    }
}

fn gml_error(text: &str) -> String {
    gml::parse(text, &NoSystems).unwrap_err().to_string()
}

#[test]
fn no_entity_is_resolved() {
    for prefix in ["", "k:"] {
        let text = format!(
            "<!DOCTYPE p [<!ENTITY e '1,2'>]><{prefix}Point><coordinates>&e;</coordinates></{prefix}Point>"
        );
        assert!(kml::parse(&text).unwrap_err().to_string().contains("DTD"));
        assert!(gml_error(&text).contains("DTD"));
    }
}

#[test]
fn a_link_out_of_the_text_is_refused() {
    assert!(gml_error("<Point xlink:href='other.gml#p'/>").contains("is not followed"));
}

#[test]
fn deep_nesting_is_refused() {
    for depth in [100, 50_000] {
        let text = "<MultiGeometry>".repeat(depth) + &"</MultiGeometry>".repeat(depth);
        assert!(
            kml::parse(&text)
                .unwrap_err()
                .to_string()
                .contains("nested deeper")
        );
    }
}

fn group(id: usize, content: &str) -> String {
    format!(
        "<MultiGeometry id='g{id}'><geometryMembers>{content}</geometryMembers></MultiGeometry>"
    )
}

fn link(id: usize) -> String {
    format!("<MultiGeometry xlink:href='#g{id}'/>")
}

#[test]
fn links_that_go_round_are_refused() {
    assert!(gml_error(&group(0, &link(0))).contains("one other"));
    let pair = group(1, &link(2)) + &group(2, &link(1));
    assert!(gml_error(&group(0, &pair)).contains("nested deeper"));
}

#[test]
fn links_that_multiply_are_refused() {
    let padding = format!("<!--{}-->", " ".repeat(100_000));
    let levels: String = (2..40)
        .map(|id| group(id, &link(id - 1).repeat(2)))
        .collect();
    let text = group(0, &(group(1, &padding) + &levels));
    assert!(gml_error(&text).contains("more text than the limit"));
}

#[test]
fn a_fragment_without_declarations_has_one_root() {
    let point = "<k:Point><k:coordinates>1,2</k:coordinates></k:Point>";
    let declared = format!("<?xml version='1.0'?>\n{point}");
    assert_eq!(kml::parse(&declared), "POINT(1 2)".parse());
    for rest in [point, "x", "</fragment><fragment>"] {
        assert!(kml::parse(&format!("{point}{rest}")).is_err());
    }
}

#[test]
fn an_id_stays_text() {
    let id = "a\"><b c='&amp;\n";
    let options = gml::Options {
        is_version_3: true,
        decimals: 0,
        prefix: "",
        srs_name: None,
        id: Some(id),
        states_dimension: false,
        has_curves: false,
        is_y_first: false,
    };
    let (point, mut out) = ("POINT(1 2)".parse().unwrap(), Vec::new());
    gml::write(&point, options, &mut out).unwrap();
    let document = roxmltree::Document::parse(str::from_utf8(&out).unwrap()).unwrap();
    assert_eq!(document.root_element().attribute("id"), Some(id));
    assert!(kml::write(&point, 0, "a><b", &mut out).is_err());
}
