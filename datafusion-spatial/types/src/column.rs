//! Arrays of spatial values, in and out.

use std::sync::{Arc, LazyLock};

use arrow_schema::{DataType, Field, Fields};
use datafusion::arrow::array::{
    Array, ArrayRef, AsArray, BinaryViewArray, BinaryViewBuilder, ByteView, Float64Array,
    StructArray, make_view,
};
use datafusion::arrow::buffer::{Buffer, NullBuffer, ScalarBuffer};
use datafusion::arrow::compute::cast;
use datafusion::arrow::datatypes::Float64Type;
use datafusion::common::{Result, exec_datafusion_err, internal_err};
use datafusion_spatial_geometry::io::wkb::{ByteOrder, Flavor, POINT_LEN};
use datafusion_spatial_geometry::io::{wkb, wkt};
use datafusion_spatial_geometry::{Geometry, Wkb, Xy};
use geoarrow_array::IntoArrow;

use crate::spatial_type::{WKB_EXTENSION, WKT_EXTENSION};

/// 2D points as two columns of numbers. A row whose x and y are both NaN is `POINT EMPTY`.
#[derive(Debug, Clone)]
pub struct Points {
    pub x: ScalarBuffer<f64>,
    pub y: ScalarBuffer<f64>,
    /// The numbers in a null row are arbitrary.
    pub nulls: Option<NullBuffer>,
}

impl Points {
    pub(crate) fn fields() -> Fields {
        static FIELDS: LazyLock<Fields> = LazyLock::new(|| {
            ["x", "y"]
                .into_iter()
                .map(|name| Field::new(name, DataType::Float64, false))
                .collect()
        });
        FIELDS.clone()
    }

    #[inline]
    pub fn get(&self, row: usize) -> Xy {
        Xy {
            x: self.x[row],
            y: self.y[row],
        }
    }

    /// Reads plain 2D points, and asks `other` for the position of any other value, giving up if
    /// it has none. A NULL gets NaN.
    #[inline]
    pub fn from_wkb(
        values: &BinaryViewArray,
        mut other: impl FnMut(usize, Wkb) -> Option<Xy>,
    ) -> Option<Self> {
        let (mut xs, mut ys) = (vec![f64::NAN; values.len()], vec![f64::NAN; values.len()]);
        let plain = leading_points(values, |row, point| (xs[row], ys[row]) = point.x_y());
        for row in (plain..values.len()).filter(|&row| values.is_valid(row)) {
            let wkb = Wkb::new(values.value(row));
            (xs[row], ys[row]) = wkb.as_plain_point().or_else(|| other(row, wkb))?.x_y();
        }
        Some(Self {
            x: xs.into(),
            y: ys.into(),
            nulls: values.nulls().cloned(),
        })
    }

    pub fn into_array(self) -> ArrayRef {
        let columns =
            [self.x, self.y].map(|values| Arc::new(Float64Array::new(values, None)) as ArrayRef);
        Arc::new(StructArray::new(Self::fields(), columns.into(), self.nulls))
    }

    pub fn to_wkb(&self) -> BinaryViewArray {
        // A view's offset has 32 bits.
        const BLOCK_ROWS: usize = 1 << 24;
        let mut views = Vec::with_capacity(self.x.len());
        let mut blocks = Vec::new();
        for (xs, ys) in self.x.chunks(BLOCK_ROWS).zip(self.y.chunks(BLOCK_ROWS)) {
            let points: Vec<_> = xs
                .iter()
                .zip(ys)
                .map(|(&x, &y)| wkb::point_bytes(Xy { x, y }))
                .collect();
            let first = make_view(&points[0], blocks.len() as u32, 0);
            // All points start alike, so their views differ only in the offset, the top 32 bits.
            views.extend((0..points.len()).map(|row| first | ((row * POINT_LEN) as u128) << 96));
            blocks.push(Buffer::from_vec(points.into_flattened()));
        }
        BinaryViewArray::new(views.into(), blocks, self.nulls.clone())
    }
}

/// Visits the first rows for as long as they are plain 2D points, and says how many were.
///
/// It visits none of an array with NULLs, whose views may point anywhere.
#[inline]
pub fn leading_points(values: &BinaryViewArray, mut visit: impl FnMut(usize, Xy)) -> usize {
    if values.null_count() > 0 {
        return 0;
    }
    let (mut number, mut buffer) = (None, &[][..]);
    for (row, &view) in values.views().iter().enumerate() {
        let view = ByteView::from(view);
        if view.length as usize != POINT_LEN {
            return row;
        }
        if number != Some(view.buffer_index) {
            number = Some(view.buffer_index);
            buffer = values.data_buffers()[view.buffer_index as usize].as_slice();
        }
        match Wkb::new(&buffer[view.offset as usize..][..POINT_LEN]).as_plain_point() {
            Some(point) => visit(row, point),
            None => return row,
        }
    }
    values.len()
}

/// An evaluated spatial expression, in either [`Layout`](crate::Layout).
#[derive(Debug, Clone)]
pub enum GeometryColumn {
    Wkb(BinaryViewArray),
    Points(Points),
}

impl GeometryColumn {
    /// Goes by the data type alone, since batches may lose their tags at run time.
    pub fn try_new(array: &ArrayRef) -> Result<Self> {
        match array.data_type() {
            DataType::Struct(fields) if *fields == Points::fields() => {
                let points = array.as_struct();
                let [x, y] = [0, 1].map(|axis| {
                    points
                        .column(axis)
                        .as_primitive::<Float64Type>()
                        .values()
                        .clone()
                });
                Ok(Self::Points(Points {
                    x,
                    y,
                    nulls: points.nulls().cloned(),
                }))
            }
            // Some hosts turn view types off after planning.
            DataType::BinaryView | DataType::Binary | DataType::LargeBinary | DataType::Null => Ok(
                Self::Wkb(cast(array, &DataType::BinaryView)?.as_binary_view().clone()),
            ),
            other => internal_err!("a spatial value arrived as {other}"),
        }
    }

    pub fn len(&self) -> usize {
        match self {
            Self::Wkb(values) => values.len(),
            Self::Points(points) => points.x.len(),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    pub fn nulls(&self) -> Option<&NullBuffer> {
        match self {
            Self::Wkb(values) => values.nulls(),
            Self::Points(points) => points.nulls.as_ref(),
        }
    }

    /// The value of a row that is not null. A bare point is written to `scratch`.
    #[inline]
    pub fn wkb<'a>(&'a self, row: usize, scratch: &'a mut [u8; POINT_LEN]) -> Wkb<'a> {
        match self {
            Self::Wkb(values) => Wkb::new(values.value(row)),
            Self::Points(points) => {
                *scratch = wkb::point_bytes(points.get(row));
                Wkb::new(scratch)
            }
        }
    }

    /// The values as bare points, unless one is anything else than a 2D point or NULL.
    pub fn into_points(self) -> Option<Points> {
        match self {
            Self::Points(points) => Some(points),
            Self::Wkb(values) => Points::from_wkb(&values, |_, _| None),
        }
    }

    pub fn into_wkb(self) -> BinaryViewArray {
        match self {
            Self::Wkb(values) => values,
            Self::Points(points) => points.to_wkb(),
        }
    }
}

/// Builds an array in the stored form.
pub struct WkbBuilder {
    values: BinaryViewBuilder,
    scratch: Vec<u8>,
    bytes: usize,
}

impl WkbBuilder {
    pub fn with_capacity(rows: usize) -> Self {
        Self {
            values: BinaryViewBuilder::with_capacity(rows),
            scratch: Vec::new(),
            bytes: 0,
        }
    }

    pub fn push(&mut self, geometry: &Geometry) {
        self.push_with_srid(geometry, 0);
    }

    /// Appends a value of `GEOMETRY(ANY)`: EWKB, unless the SRID is 0.
    pub fn push_with_srid(&mut self, geometry: &Geometry, srid: i32) {
        let flavor = if srid > 0 {
            Flavor::Extended { srid }
        } else {
            Flavor::Iso
        };
        self.scratch.clear();
        wkb::write_as(geometry, flavor, ByteOrder::Little, &mut self.scratch);
        self.values.append_value(&self.scratch);
        self.bytes += self.scratch.len();
    }

    #[inline]
    pub fn push_wkb(&mut self, wkb: Wkb) {
        self.values.append_value(wkb.bytes());
        self.bytes += wkb.bytes().len();
    }

    /// The length of the values so far.
    #[inline]
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    pub fn push_null(&mut self) {
        self.values.append_null();
    }

    pub fn finish(mut self) -> BinaryViewArray {
        self.values.finish()
    }
}

/// Brings an array in any GeoArrow layout, which `field` names, into the stored form.
pub fn to_wkb_array(array: &ArrayRef, field: &Field) -> Result<BinaryViewArray> {
    let unreadable = |cause: &dyn std::fmt::Display| {
        exec_datafusion_err!("cannot read column '{}': {cause}", field.name())
    };
    match field.extension_type_name() {
        Some(WKB_EXTENSION) => Ok(cast(array, &DataType::BinaryView)?.as_binary_view().clone()),
        // geoarrow's own WKT reader has no limit on nesting.
        Some(WKT_EXTENSION) => {
            let mut values = WkbBuilder::with_capacity(array.len());
            for text in cast(array, &DataType::Utf8View)?.as_string_view() {
                match text {
                    Some(text) => {
                        values.push(&wkt::parse(text).map_err(|cause| unreadable(&cause))?.0)
                    }
                    None => values.push_null(),
                }
            }
            Ok(values.finish())
        }
        _ => {
            // Only the layout matters here, and geoarrow rejects some metadata that we read.
            let mut layout = field.clone();
            layout
                .metadata_mut()
                .remove(arrow_schema::extension::EXTENSION_TYPE_METADATA_KEY);
            geoarrow_array::array::from_arrow_array(array, &layout)
                .and_then(|native| geoarrow_array::cast::to_wkb_view(native.as_ref()))
                .map(IntoArrow::into_arrow)
                .map_err(|cause| unreadable(&cause))
        }
    }
}
