//! The columns of JSON files, and those that are really GeoJSON.

use std::fmt;
use std::io::{BufRead, BufReader};
use std::sync::Arc;

use arrow_schema::{Field, SchemaRef};
use datafusion::catalog::Session;
use datafusion::common::Result;
use datafusion::datasource::file_format::FileFormat;
use datafusion::datasource::file_format::file_compression_type::FileCompressionType;
use datafusion::datasource::file_format::json::JsonFormat;
use object_store::{ObjectMeta, ObjectStore};
use serde::Deserializer;
use serde::de::{DeserializeSeed, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde_json::Value;

use crate::cause::Outcome;
use crate::read::file::File;
use crate::read::schema;

/// From all rows, unless an option says how many. Arrow's reader would pass over a name that comes
/// only later, and cut 2.5 to 2 in a column that began with integers.
pub async fn infer_schema(
    json: &JsonFormat,
    state: &dyn Session,
    store: &Arc<dyn ObjectStore>,
    objects: &[ObjectMeta],
) -> Result<SchemaRef> {
    let mut options = json.options().clone();
    options.schema_infer_max_rec.get_or_insert(usize::MAX);
    let (json, mut files) = (JsonFormat::default().with_options(options), Vec::new());
    for object in objects {
        let own = json
            .infer_schema(state, store, std::slice::from_ref(object))
            .await;
        let own =
            own.map_err(|error| error.context(format!("cannot read '{}'", object.location)))?;
        let fields = own.fields().iter().map(|field| Field::clone(field));
        files.push((object.location.clone(), fields.collect()));
    }
    schema::merge(&files).map(Arc::new)
}

/// Whether the first value is a FeatureCollection or a Feature. It reads no more than tells.
pub fn is_geojson(file: &File, compression: FileCompressionType) -> Outcome<bool> {
    let mut input = BufReader::new(compression.convert_read(file.stream(0..file.size())?)?);
    // A byte-order mark, or the separator of RFC 8142.
    let start = input
        .fill_buf()?
        .iter()
        .take_while(|own| b"\xef\xbb\xbf\x1e".contains(own));
    let start = start.count();
    input.consume(start);
    let mut verdict = false;
    // The parser complains of whatever is left unread.
    (serde_json::Deserializer::from_reader(input).deserialize_map(Root(&mut verdict))).ok();
    Ok(verdict)
}

struct Root<'a>(&'a mut bool);

impl<'de> Visitor<'de> for Root<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an object, or its features")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut members: A) -> Result<(), A::Error> {
        let (mut is_feature, mut has_geometry) = (false, false);
        while !*self.0
            && let Some(name) = members.next_key::<String>()?
        {
            match name.as_str() {
                "type" => {
                    let kind = members.next_value::<Value>()?;
                    *self.0 = kind == "FeatureCollection";
                    is_feature = kind == "Feature";
                }
                "features" => members.next_value_seed(Root(&mut *self.0))?,
                _ => drop(members.next_value::<IgnoredAny>()?),
            }
            has_geometry |= name == "geometry";
            *self.0 |= is_feature && has_geometry;
        }
        Ok(())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut features: A) -> Result<(), A::Error> {
        *self.0 = (features.next_element::<Value>()?).is_some_and(|own| own["type"] == "Feature");
        Ok(())
    }
}

impl<'de> DeserializeSeed<'de> for Root<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, features: D) -> Result<(), D::Error> {
        features.deserialize_seq(self)
    }
}
