//! `ST_Analyze_Agg`, the one aggregate whose result is no spatial value.

use std::sync::{Arc, LazyLock};

use datafusion::arrow::array::{ArrayRef, AsArray, Float64Array, Int64Array, StructArray};
use datafusion::arrow::datatypes::{DataType, Field, FieldRef, Float64Type};
use datafusion::common::{Result, ScalarValue, exec_datafusion_err, internal_err};
use datafusion::logical_expr::function::{AccumulatorArgs, StateFieldsArgs};
use datafusion::logical_expr::{Accumulator, AggregateUDFImpl, Documentation, Signature};
use datafusion_spatial_geometry as geometry;
use datafusion_spatial_geometry::algorithm::access;
use datafusion_spatial_geometry::{GeometryType, Rect, Wkb};
use datafusion_spatial_types::{GeometryColumn, Kind};

use super::frame::Queue;
use super::{check_operand, setting};
use crate::declare::Example;

#[derive(Debug, PartialEq, Eq, Hash)]
pub struct Analysis;

impl Analysis {
    pub const NAME: &str = "ST_Analyze_Agg";
    pub const SIGNATURE: &str = "ST_Analyze_Agg(geom GEOMETRY) → STRUCT";
    pub const SUMMARY: &str = "Figures about a group: `count`, the box as `minx`, `miny`, `maxx` \
        and `maxy`, `mean_size_in_bytes`, `mean_points_per_geometry`, `puntal_count`, \
        `lineal_count`, `polygonal_count`, `geometrycollection_count`, `mean_envelope_width`, \
        `mean_envelope_height` and `mean_envelope_area`.";
    pub const EXAMPLE: Example = Example {
        sql: "ST_Analyze_Agg(ST_Point(x, 0))['maxx'] FROM range(3) t(x)",
        result: "2",
    };
}

impl AggregateUDFImpl for Analysis {
    fn name(&self) -> &str {
        "st_analyze_agg"
    }

    fn signature(&self) -> &Signature {
        static SIGNATURE: LazyLock<Signature> = LazyLock::new(|| setting::signature(&[]));
        &SIGNATURE
    }

    fn return_type(&self, _: &[DataType]) -> Result<DataType> {
        Ok(Totals::NONE.report()?.data_type())
    }

    fn return_field(&self, args: &[FieldRef]) -> Result<FieldRef> {
        check_operand(Self::NAME, Some(Kind::Geometry), &args[0])?;
        Ok(Field::new(self.name(), self.return_type(&[])?, true).into())
    }

    fn state_fields(&self, args: StateFieldsArgs) -> Result<Vec<FieldRef>> {
        let field = |index| Field::new(format!("{}[{index}]", args.name), DataType::Float64, true);
        Ok((0..4 + SUMS).map(|index| field(index).into()).collect())
    }

    fn accumulator(&self, args: AccumulatorArgs) -> Result<Box<dyn Accumulator>> {
        if args.is_distinct {
            return datafusion::common::not_impl_err!("{} takes no DISTINCT", Self::NAME);
        }
        Ok(Box::new(Totals::NONE))
    }

    fn create_sliding_accumulator(&self, args: AccumulatorArgs) -> Result<Box<dyn Accumulator>> {
        self.accumulator(args)?;
        Ok(Box::new(TotalsFrame::default()))
    }

    fn documentation(&self) -> Option<&Documentation> {
        static DOCUMENTATION: LazyLock<Documentation> = LazyLock::new(|| {
            let syntax = Analysis::SIGNATURE.to_owned();
            crate::udf::documentation(Analysis::SUMMARY, syntax, &[Analysis::EXAMPLE])
        });
        Some(&DOCUMENTATION)
    }
}

const SUMS: usize = 9;

#[derive(Debug)]
struct Totals {
    bounds: Rect,
    /// The values of each family, then bytes, vertices, widths, heights and areas.
    sums: [f64; SUMS],
}

impl Default for Totals {
    fn default() -> Self {
        Self::NONE
    }
}

impl Totals {
    const NONE: Self = Self {
        bounds: Rect::EMPTY,
        sums: [0.0; SUMS],
    };

    fn add(&mut self, bytes: &[u8]) -> geometry::Result<()> {
        let value = Wkb::new(bytes);
        let family = match value.header()?.geometry_type {
            GeometryType::Point | GeometryType::MultiPoint => 0,
            GeometryType::LineString | GeometryType::MultiLineString => 1,
            GeometryType::Polygon | GeometryType::MultiPolygon => 2,
            _ => 3,
        };
        self.sums[family] += 1.0;
        self.sums[4] += bytes.len() as f64;
        self.sums[5] += access::vertex_count(value)? as f64;
        let bounds = value.bounds()?;
        if !bounds.is_empty() {
            let size = bounds.max - bounds.min;
            self.sums[6] += size.x;
            self.sums[7] += size.y;
            self.sums[8] += size.x * size.y;
            self.bounds = self.bounds.union(&bounds);
        }
        Ok(())
    }

    fn sum(parts: &[&Self]) -> Self {
        parts.iter().fold(Self::NONE, |all, part| Self {
            bounds: all.bounds.union(&part.bounds),
            sums: std::array::from_fn(|index| all.sums[index] + part.sums[index]),
        })
    }

    fn report(&self) -> Result<ScalarValue> {
        let [points, lines, polygons, collections, rest @ ..] = self.sums;
        let count = points + lines + polygons + collections;
        let [bytes, vertices, width, height, area] =
            rest.map(|sum| (count > 0.0).then(|| sum / count));
        let real = |value: Option<f64>| Arc::new(Float64Array::from(vec![value])) as ArrayRef;
        let whole = |value: Option<f64>| {
            Arc::new(Int64Array::from(vec![value.map(|value| value as i64)])) as ArrayRef
        };
        let bound = |value| real((!self.bounds.is_empty()).then_some(value));
        let figures = [
            ("count", whole(Some(count))),
            ("minx", bound(self.bounds.min.x)),
            ("miny", bound(self.bounds.min.y)),
            ("maxx", bound(self.bounds.max.x)),
            ("maxy", bound(self.bounds.max.y)),
            ("mean_size_in_bytes", whole(bytes)),
            ("mean_points_per_geometry", real(vertices)),
            ("puntal_count", whole(Some(points))),
            ("lineal_count", whole(Some(lines))),
            ("polygonal_count", whole(Some(polygons))),
            ("geometrycollection_count", whole(Some(collections))),
            ("mean_envelope_width", real(width)),
            ("mean_envelope_height", real(height)),
            ("mean_envelope_area", real(area)),
        ];
        let (fields, columns): (Vec<_>, _) = (figures.into_iter())
            .map(|(name, column)| (Field::new(name, column.data_type().clone(), true), column))
            .unzip();
        let figures = StructArray::try_new(fields.into(), columns, None)?;
        Ok(ScalarValue::Struct(Arc::new(figures)))
    }
}

impl Accumulator for Totals {
    fn update_batch(&mut self, columns: &[ArrayRef]) -> Result<()> {
        let values = GeometryColumn::try_new(&columns[0])?.into_wkb();
        (values.iter().flatten().try_for_each(|wkb| self.add(wkb)))
            .map_err(|cause| exec_datafusion_err!("{}: {cause}", Analysis::NAME))
    }

    fn state(&mut self) -> Result<Vec<ScalarValue>> {
        let Rect { min, max } = self.bounds;
        let numbers = [min.x, min.y, max.x, max.y].into_iter().chain(self.sums);
        Ok(numbers.map(ScalarValue::from).collect())
    }

    fn merge_batch(&mut self, states: &[ArrayRef]) -> Result<()> {
        for row in 0..states[0].len() {
            let number = |index: usize| states[index].as_primitive::<Float64Type>().value(row);
            if number(0) <= number(2) {
                let bounds = Rect::new(number(0), number(1), number(2), number(3));
                self.bounds = self.bounds.union(&bounds);
            }
            for (index, sum) in self.sums.iter_mut().enumerate() {
                *sum += number(4 + index);
            }
        }
        Ok(())
    }

    fn evaluate(&mut self) -> Result<ScalarValue> {
        self.report()
    }

    fn size(&self) -> usize {
        size_of::<Self>()
    }
}

/// The totals of each row of a moving window frame.
#[derive(Debug, Default)]
struct TotalsFrame(Queue<Totals>);

impl Accumulator for TotalsFrame {
    fn update_batch(&mut self, columns: &[ArrayRef]) -> Result<()> {
        for row in 0..columns[0].len() {
            let mut totals = Totals::NONE;
            totals.update_batch(&[columns[0].slice(row, 1)])?;
            self.0.push(totals);
        }
        Ok(())
    }

    fn retract_batch(&mut self, columns: &[ArrayRef]) -> Result<()> {
        self.0.drop_oldest(columns[0].len());
        Ok(())
    }

    fn supports_retract_batch(&self) -> bool {
        true
    }

    fn evaluate(&mut self) -> Result<ScalarValue> {
        self.0.total(|parts| Ok(Totals::sum(parts)))?.report()
    }

    fn state(&mut self) -> Result<Vec<ScalarValue>> {
        internal_err!("a window frame has no partial state")
    }

    fn merge_batch(&mut self, _: &[ArrayRef]) -> Result<()> {
        internal_err!("a window frame has no partial state")
    }

    fn size(&self) -> usize {
        size_of::<Self>() + self.0.held().count() * size_of::<Totals>()
    }
}
