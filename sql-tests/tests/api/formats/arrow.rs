use std::collections::HashMap;
use std::sync::Arc;

use datafusion::arrow::array::{
    ArrayRef, BinaryArray, FixedSizeListArray, Float64Array, RecordBatch, StringArray, StructArray,
    UnionArray,
};
use datafusion::arrow::datatypes::{DataType, Field, Schema, UnionFields};
use datafusion::arrow::ipc::writer::{FileWriter, StreamWriter};
use datafusion_spatial_geometry::Xy;
use datafusion_spatial_geometry::io::wkb;

use super::Files;

const FEET: &str = r#"{"crs":"EPSG:2263"}"#;

/// `POINT(1 2)` in each family of layouts, with the name of its extension.
fn layouts() -> Vec<(&'static str, ArrayRef)> {
    let numbers = |values: &[f64]| Arc::new(Float64Array::from(values.to_vec())) as ArrayRef;
    let axis = |name| Arc::new(Field::new(name, DataType::Float64, false));
    let separated = StructArray::from(vec![
        (axis("x"), numbers(&[1.0])),
        (axis("y"), numbers(&[2.0])),
    ]);
    let separated: ArrayRef = Arc::new(separated);
    let interleaved = FixedSizeListArray::new(axis("xy"), 2, numbers(&[1.0, 2.0]), None);
    let member = Field::new("Point", separated.data_type().clone(), true);
    let members = UnionFields::try_new([1], [member]).unwrap();
    let mixed = UnionArray::try_new(
        members,
        vec![1].into(),
        Some(vec![0].into()),
        vec![Arc::clone(&separated)],
    );
    let bytes = wkb::point_bytes(Xy { x: 1.0, y: 2.0 });
    vec![
        ("wkb", Arc::new(BinaryArray::from_iter_values([bytes]))),
        ("wkt", Arc::new(StringArray::from(vec!["POINT (1 2)"]))),
        ("point", separated),
        ("point", Arc::new(interleaved)),
        ("geometry", Arc::new(mixed.unwrap())),
    ]
}

impl Files {
    /// Writes the column `g`, as a stream if the name ends in `s`.
    fn write_arrow(
        &self,
        name: &str,
        (layout, array): &(&str, ArrayRef),
        tag: &str,
        geo: Option<&str>,
    ) {
        let field =
            Field::new("g", array.data_type().clone(), true).with_metadata(HashMap::from([
                (
                    "ARROW:extension:name".to_owned(),
                    format!("geoarrow.{layout}"),
                ),
                ("ARROW:extension:metadata".to_owned(), tag.to_owned()),
            ]));
        let keys = HashMap::from_iter(geo.map(|geo| ("geo".to_owned(), geo.to_owned())));
        let schema = Arc::new(Schema::new_with_metadata(vec![field], keys));
        let batch = RecordBatch::try_new(Arc::clone(&schema), vec![Arc::clone(array)]).unwrap();
        let bytes = if name.ends_with('s') {
            let mut writer = StreamWriter::try_new(Vec::new(), &schema).unwrap();
            writer.write(&batch).and_then(|()| writer.into_inner())
        } else {
            let mut writer = FileWriter::try_new(Vec::new(), &schema).unwrap();
            writer.write(&batch).and_then(|()| writer.into_inner())
        };
        self.write(name, bytes.unwrap());
    }
}

#[tokio::test]
async fn the_files_of_a_table_may_differ_in_layout() {
    let files = Files::new();
    for extension in ["arrow", "arrows"] {
        for (number, layout) in layouts().iter().enumerate() {
            files.write_arrow(
                &format!("{extension}/{number}.{extension}"),
                layout,
                FEET,
                None,
            );
        }
        let sql = format!("SELECT g, ST_SRID(g), count(*) FROM '$/{extension}/' GROUP BY g");
        assert_eq!(files.rows(&sql).await, ["POINT(1 2)|2263|5"]);
    }
    files
        .rows("CREATE EXTERNAL TABLE t STORED AS ARROW LOCATION '$/arrows/2.arrows'")
        .await;
    assert_eq!(files.rows("SELECT g FROM t").await, ["POINT(1 2)"]);
}

#[tokio::test]
async fn no_file_is_relabelled() {
    let files = Files::new();
    let layout = &layouts()[0];
    files.write_arrow("t/feet.arrow", layout, FEET, None);
    files.write_arrow("t/globe.arrow", layout, r#"{"edges":"spherical"}"#, None);
    let both = [
        "GEOMETRY(2263) in",
        "feet.arrow",
        "GEOGRAPHY(4326) in",
        "globe.arrow",
    ];
    files.assert_fails("SELECT * FROM '$/t/'", &both).await;
    for (declared, name) in [
        ("GEOMETRY(4326)", "feet"),
        ("GEOMETRY(4326)", "globe"),
        ("GEOGRAPHY", "feet"),
    ] {
        let location = format!("STORED AS ARROW LOCATION '$/t/{name}.arrow'");
        files
            .rows(&format!(
                "CREATE OR REPLACE EXTERNAL TABLE t (g {declared}) {location}"
            ))
            .await;
        files
            .assert_fails("SELECT * FROM t", &[name, "declare the file's type"])
            .await;
    }
}

#[tokio::test]
async fn the_geo_key_gives_the_crs_that_a_tag_lacks() {
    let files = Files::new();
    let geo = r#"{"columns":{"g":{"encoding":"geoarrow.point","crs":"EPSG:3857"}}}"#;
    for (tag, expected) in [("", "g GEOMETRY(3857)"), (FEET, "g GEOMETRY(2263)")] {
        files.write_arrow("t.arrow", &layouts()[2], tag, Some(geo));
        assert_eq!(files.columns("t.arrow").await, expected);
    }
}

#[tokio::test]
async fn a_bad_file_is_named_with_the_cause() {
    let files = Files::new();
    files.write("t.arrows", "This is some other file.");
    files
        .assert_unreadable("t.arrows", "neither an Arrow file nor an Arrow stream")
        .await;
    for (name, cause) in [("t.arrows", "cut short"), ("t.arrow", "footer")] {
        files.write_arrow(name, &layouts()[0], FEET, None);
        let whole = files.read(name);
        files.write(name, &whole[..whole.len() - 20]);
        files.assert_unreadable(name, cause).await;
    }
}
