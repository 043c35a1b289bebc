//! Batches as other libraries take them: GeoArrow WKB with one CRS, and no views.

use std::sync::Arc;

use datafusion::arrow::array::{
    Array, ArrayRef, BinaryBuilder, RecordBatch, RecordBatchOptions, new_empty_array,
};
use datafusion::arrow::compute::cast;
use datafusion::arrow::datatypes::{DataType, FieldRef, Schema, SchemaRef};
use datafusion::common::{Result, exec_datafusion_err, exec_err};
use datafusion_spatial_geometry::Wkb;
use datafusion_spatial_types::nested::{children_of, map_spatial, with_children};
use datafusion_spatial_types::{Crs, SpatialType, to_wkb_array};

/// The columns of a result. One of `GEOMETRY(ANY)` takes the SRID of its first value.
pub struct Export {
    given: SchemaRef,
    /// For each column: its SRID once that is known, if its values have their own.
    srids: Vec<Option<i32>>,
}

fn has_own_srids(field: &FieldRef) -> bool {
    SpatialType::of(field).is_ok_and(|own| own.is_some_and(|own| own.crs == Crs::PerValue))
        || children_of(field.data_type()).iter().any(has_own_srids)
}

impl Export {
    pub fn new(given: SchemaRef) -> Self {
        let srids = given
            .fields()
            .iter()
            .map(|own| (!has_own_srids(own)).then_some(0))
            .collect();
        Self { given, srids }
    }

    pub fn is_settled(&self) -> bool {
        !self.srids.contains(&None)
    }

    pub fn look_at(&mut self, batch: &RecordBatch) -> Result<()> {
        for ((srid, values), field) in self
            .srids
            .iter_mut()
            .zip(batch.columns())
            .zip(self.given.fields())
        {
            let found = std::cell::Cell::new(*srid);
            if srid.is_none() {
                map_spatial(values, field, &|values, field| {
                    let first = to_wkb_array(values, field)?
                        .iter()
                        .flatten()
                        .next()
                        .map(srid_of);
                    found.set(found.get().or(first.transpose()?));
                    Ok((Arc::clone(values), Arc::clone(field)))
                })?;
            }
            *srid = found.get();
        }
        Ok(())
    }

    pub fn schema(&self) -> Result<SchemaRef> {
        let none = self
            .given
            .fields()
            .iter()
            .map(|own| new_empty_array(own.data_type()));
        Ok(self.convert(&Vec::from_iter(none), 0)?.schema())
    }

    pub fn convert(&self, columns: &[ArrayRef], rows: usize) -> Result<RecordBatch> {
        let columns = columns.iter().zip(self.given.fields()).zip(&self.srids);
        let columns = columns.map(|((values, field), srid)| {
            let (values, field) = map_spatial(values, field, &|values, field| {
                as_wkb(values, field, srid.unwrap_or(0))
            })?;
            let field = without_views(&field);
            Ok((
                cast(&values, field.data_type())?,
                field.as_ref().clone().with_nullable(true),
            ))
        });
        let (columns, fields): (_, Vec<_>) = columns.collect::<Result<_>>()?;
        let options = RecordBatchOptions::new().with_row_count(Some(rows));
        Ok(RecordBatch::try_new_with_options(
            Arc::new(Schema::new(fields)),
            columns,
            &options,
        )?)
    }
}

fn srid_of(value: &[u8]) -> Result<i32> {
    let header = Wkb::new(value)
        .header()
        .map_err(|cause| exec_datafusion_err!("{cause}"))?;
    Ok(header.srid.unwrap_or(0))
}

fn as_wkb(values: &ArrayRef, field: &FieldRef, srid: i32) -> Result<(ArrayRef, FieldRef)> {
    let (Some(own), name) = (SpatialType::of(field)?, field.name()) else {
        return Ok((Arc::clone(values), Arc::clone(field)));
    };
    let values = to_wkb_array(values, field)?;
    if own.crs != Crs::PerValue {
        return Ok((Arc::new(values), Arc::new(own.field(name))));
    }
    let (mut plain, mut bytes) = (BinaryBuilder::with_capacity(values.len(), 0), Vec::new());
    for value in &values {
        let Some(value) = value else {
            plain.append_null();
            continue;
        };
        let other = srid_of(value)?;
        if other != srid {
            return exec_err!(
                "column '{name}' has values of SRID {srid} and {other}, but GeoArrow has one CRS for a column; \
                 use ST_Transform, ST_SetSRID or ST_AsEWKB"
            );
        }
        bytes.clear();
        Wkb::new(value)
            .copy(&mut bytes)
            .map_err(|cause| exec_datafusion_err!("{cause}"))?;
        plain.append_value(&bytes);
    }
    let field = SpatialType::new(own.kind, Crs::from_srid(srid)).field(name);
    Ok((
        Arc::new(plain.finish()),
        Arc::new(field.with_data_type(DataType::Binary)),
    ))
}

/// PyArrow cannot filter or sort views, and GeoPandas cannot read them.
fn without_views(field: &FieldRef) -> FieldRef {
    let data_type = match field.data_type() {
        DataType::Utf8View => DataType::Utf8,
        DataType::BinaryView => DataType::Binary,
        DataType::Map(entries, is_sorted) => DataType::Map(without_views(entries), *is_sorted),
        other => with_children(
            other,
            children_of(other).iter().map(without_views).collect(),
        ),
    };
    Arc::new(field.as_ref().clone().with_data_type(data_type))
}
