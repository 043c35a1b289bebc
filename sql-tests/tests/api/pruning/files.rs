//! Parquet files with each kind of statistics, written without the engine under test.

use std::fs::{self, File};
use std::path::Path;
use std::sync::Arc;

use datafusion::arrow::array::{
    ArrayRef, BinaryArray, Float64Array, Int64Array, RecordBatch, StructArray,
};
use datafusion::arrow::buffer::NullBuffer;
use datafusion::arrow::compute::cast;
use datafusion::arrow::datatypes::{DataType, Field};
use datafusion::parquet::arrow::arrow_writer::ArrowWriterOptions;
use datafusion::parquet::arrow::{ArrowSchemaConverter, ArrowWriter};
use datafusion::parquet::basic::{LogicalType, Type as Physical};
use datafusion::parquet::file::metadata::{KeyValue, ParquetMetaDataReader, ParquetMetaDataWriter};
use datafusion::parquet::file::properties::WriterProperties;
use datafusion::parquet::geospatial::bounding_box::BoundingBox;
use datafusion::parquet::geospatial::statistics::GeospatialStatistics;
use datafusion::parquet::schema::types::{SchemaDescriptor, Type};
use datafusion_spatial_geometry::{Dims, Geometry, Rect, Shape};

pub const GROUP_ROWS: usize = 16;
pub const PAGE_ROWS: usize = 4;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Statistics {
    None,
    FileBox,
    Covering,
    /// Under another name, in another order, and rounded to the nearest 32-bit floats.
    FloatCovering,
    /// A few rows that have a shape have no box.
    PatchyCovering,
    Native,
    /// The columns `lon` and `lat`, of doubles.
    Coordinates,
    /// The same as 32-bit floats and decimals.
    NarrowCoordinates,
    /// GeoParquet's `point` encoding.
    PointEncoding,
}

/// Writes the columns `id`, which counts from `first_id`, and `g` or `lon` and `lat`.
///
/// On the globe a box is that of the vertices, and runs backward if that makes it narrower.
pub fn write(
    path: &Path,
    shapes: &[Option<Shape>],
    first_id: i64,
    statistics: Statistics,
    on_globe: bool,
) {
    let ids = Int64Array::from_iter_values((first_id..).take(shapes.len()));
    let mut columns = vec![("id", Arc::new(ids) as ArrayRef)];
    let wkb = |shape: &Option<Shape>| Some(Geometry::new(Dims::XY, shape.clone()?).to_wkb());
    let wkb = Arc::new(BinaryArray::from_iter(shapes.iter().map(wkb))) as ArrayRef;
    let has_box = |(row, shape): (usize, &Option<Shape>)| {
        shape.is_some() && (statistics != Statistics::PatchyCovering || row % 37 != 5)
    };
    let present = NullBuffer::from_iter(shapes.iter().enumerate().map(has_box));
    let side = |side: usize, data_type: DataType| {
        let values = shapes.chunks(1).map(|shape| bounds(shape, on_globe)[side]);
        cast(
            &Float64Array::new(values.collect(), Some(present.clone())),
            &data_type,
        )
        .unwrap()
    };
    let record = |names: &[(&str, usize)], data_type: DataType| {
        let fields = names
            .iter()
            .map(|(name, _)| Field::new(*name, data_type.clone(), false));
        let sides = names
            .iter()
            .map(|&(_, number)| side(number, data_type.clone()));
        Arc::new(StructArray::new(
            fields.collect(),
            sides.collect(),
            Some(present.clone()),
        )) as ArrayRef
    };
    let covering = |name: &str| {
        let sides = ["xmin", "ymin", "xmax", "ymax"]
            .map(|side| format!(r#""{side}": ["{name}", "{side}"]"#));
        format!(
            r#""encoding": "WKB", "covering": {{"bbox": {{{}}}}}"#,
            sides.join(", ")
        )
    };
    let members = match statistics {
        Statistics::None | Statistics::Native | Statistics::FileBox => {
            columns.push(("g", wkb));
            match statistics {
                Statistics::Native => None,
                Statistics::None => Some(r#""encoding": "WKB""#.to_owned()),
                _ => Some(format!(
                    r#""encoding": "WKB", "bbox": {:?}"#,
                    bounds(shapes, on_globe)
                )),
            }
        }
        Statistics::Covering | Statistics::PatchyCovering => {
            let sides = [("xmin", 0), ("ymin", 1), ("xmax", 2), ("ymax", 3)];
            columns.extend([("g", wkb), ("bbox", record(&sides, DataType::Float64))]);
            Some(covering("bbox"))
        }
        Statistics::FloatCovering => {
            let sides = [("xmin", 0), ("xmax", 2), ("ymin", 1), ("ymax", 3)];
            columns.extend([("envelope", record(&sides, DataType::Float32)), ("g", wkb)]);
            Some(covering("envelope"))
        }
        Statistics::Coordinates => {
            columns.extend([
                ("lon", side(0, DataType::Float64)),
                ("lat", side(1, DataType::Float64)),
            ]);
            None
        }
        Statistics::NarrowCoordinates => {
            columns.extend([
                ("lon", side(0, DataType::Float32)),
                ("lat", side(1, DataType::Decimal128(24, 6))),
            ]);
            None
        }
        Statistics::PointEncoding => {
            columns.push(("g", record(&[("x", 0), ("y", 1)], DataType::Float64)));
            Some(r#""encoding": "point""#.to_owned())
        }
    };
    let columns = columns
        .into_iter()
        .map(|(name, column)| (name, column, true));
    let batch = RecordBatch::try_from_iter_with_nullable(columns).unwrap();
    write_batch(
        path,
        &batch,
        members,
        statistics == Statistics::Native,
        on_globe,
    );
    if statistics == Statistics::Native && on_globe {
        add_geography_statistics(path, shapes);
    }
}

fn write_batch(
    path: &Path,
    batch: &RecordBatch,
    members: Option<String>,
    is_native: bool,
    on_globe: bool,
) {
    let edges = if on_globe { "spherical" } else { "planar" };
    let geo = members.map(|members| {
        let geo = format!(
            r#"{{"version": "1.1.0", "columns": {{"g": {{"edges": "{edges}", {members}}}}}}}"#
        );
        vec![KeyValue::new("geo".to_owned(), geo)]
    });
    let properties = WriterProperties::builder()
        .set_max_row_group_row_count(Some(GROUP_ROWS))
        .set_data_page_row_count_limit(PAGE_ROWS)
        .set_write_batch_size(1)
        .set_dictionary_enabled(false)
        // The pages of one leaf then end at other rows than those of the rest.
        .set_column_data_page_size_limit(vec!["bbox".to_owned(), "ymax".to_owned()].into(), 24)
        .set_key_value_metadata(geo);
    let mut options = ArrowWriterOptions::new().with_properties(properties.build());
    if is_native {
        let logical = if on_globe {
            LogicalType::geography(None, None)
        } else {
            LogicalType::geometry(None)
        };
        let plain = ArrowSchemaConverter::new()
            .convert(&batch.schema())
            .unwrap();
        let shapes = Type::primitive_type_builder("g", Physical::BYTE_ARRAY)
            .with_logical_type(Some(logical));
        let fields = vec![
            plain.get_column_root_ptr(0),
            Arc::new(shapes.build().unwrap()),
        ];
        let root = Type::group_type_builder("root").with_fields(fields).build();
        options = options.with_parquet_schema(SchemaDescriptor::new(Arc::new(root.unwrap())));
    }
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    let file = File::create(path).unwrap();
    let mut writer = ArrowWriter::try_new_with_options(file, batch.schema(), options).unwrap();
    writer.write(batch).unwrap();
    writer.close().unwrap();
}

/// The parquet crate writes none for GEOGRAPHY, so the file gets a second footer.
fn add_geography_statistics(path: &Path, shapes: &[Option<Shape>]) {
    let footer = ParquetMetaDataReader::new().parse_and_finish(&File::open(path).unwrap());
    let mut footer = footer.unwrap().into_builder();
    for (mut group, shapes) in footer
        .take_row_groups()
        .into_iter()
        .zip(shapes.chunks(GROUP_ROWS))
    {
        let [xmin, ymin, xmax, ymax] = bounds(shapes, true);
        let rect = (!xmin.is_nan()).then(|| BoundingBox::new(xmin, xmax, ymin, ymax));
        let statistics = Box::new(GeospatialStatistics::new(rect, None));
        let column = group
            .column(1)
            .clone()
            .into_builder()
            .set_geo_statistics(statistics);
        group.columns_mut()[1] = column.build().unwrap();
        footer = footer.add_row_group(group);
    }
    let file = File::options().append(true).open(path).unwrap();
    ParquetMetaDataWriter::new(file, &footer.build())
        .finish()
        .unwrap();
}

/// xmin, ymin, xmax and ymax, which are NaN if there is no vertex.
fn bounds(shapes: &[Option<Shape>], on_globe: bool) -> [f64; 4] {
    let (mut usual, mut pacific) = (Rect::EMPTY, Rect::EMPTY);
    for shape in shapes.iter().flatten() {
        shape.for_each_path(&mut |_, path| {
            for coord in path {
                usual.add(coord.xy());
                pacific.add((coord.x.rem_euclid(360.0), coord.y).into());
            }
        });
    }
    match usual {
        _ if usual.is_empty() => [f64::NAN; 4],
        Rect { min, max } if on_globe && usual.width() > 180.0 && pacific.width() < 180.0 => {
            [pacific.min.x, min.y, pacific.max.x - 360.0, max.y]
        }
        Rect { min, max } => [min.x, min.y, max.x, max.y],
    }
}
