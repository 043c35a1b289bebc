//! Calls on `GEOMETRY(ANY)`: a batch is split into groups of rows that have one CRS each.

use std::collections::HashMap;
use std::sync::Arc;

use datafusion::arrow::array::{Array, ArrayRef, AsArray, UInt32Array, new_empty_array};
use datafusion::arrow::compute::{interleave, take};
use datafusion::arrow::datatypes::Int64Type;
use datafusion::common::Result;
use datafusion::config::ConfigOptions;
use datafusion_spatial_geometry::{Wkb, refuse};
use datafusion_spatial_types::nested::map_spatial;
use datafusion_spatial_types::{Crs, SpatialType, WkbBuilder};

use super::Binding;
use crate::declare::{Column, ConstantCache, ResultCrs};
use crate::memory::ResultMemory;

/// The CRS of a row's arguments and that of its result.
type Group = (Crs, Crs);

impl Binding {
    pub(super) fn has_srid_per_value(&self) -> bool {
        let reads_srid = matches!(self.overload().result_crs, ResultCrs::Embedded { .. });
        let mut types = self
            .arg_types
            .iter()
            .flatten()
            .chain(self.result_type.as_ref().filter(|_| !reads_srid));
        types.any(|spatial_type| spatial_type.crs == Crs::PerValue)
    }

    pub(super) fn run_by_srid(
        &self,
        columns: &[Column],
        rows: usize,
        cache: &ConstantCache,
        memory: &ResultMemory,
        config: &ConfigOptions,
    ) -> Result<ArrayRef> {
        let groups = self
            .group_rows(columns, rows)
            .map_err(|cause| self.error(cause))?;
        let mut results = Vec::new();
        let mut sources = vec![(0, 0); rows];
        for ((crs, result_crs), members) in groups {
            for (position, &row) in members.iter().enumerate() {
                sources[row as usize] = (results.len(), position);
            }
            let members = UInt32Array::from(members);
            let narrow = |column: &Column| {
                let is_whole = column.is_constant || members.len() == rows;
                Ok(Column {
                    array: if is_whole {
                        Arc::clone(&column.array)
                    } else {
                        take(&column.array, &members, None)?
                    },
                    is_constant: column.is_constant,
                    spatial_type: column
                        .spatial_type
                        .as_ref()
                        .map(|own| SpatialType::new(own.kind, crs.clone())),
                })
            };
            let columns = columns.iter().map(narrow).collect::<Result<Vec<_>>>()?;
            let result = self.run(
                &columns,
                members.len(),
                result_crs.clone(),
                cache,
                memory,
                config,
            )?;
            results.push(self.with_srid(&result, &result_crs, memory)?);
        }
        Ok(match results.as_slice() {
            [] => new_empty_array(self.return_field().data_type()),
            [only] => Arc::clone(only),
            _ => interleave(
                &results.iter().map(AsRef::as_ref).collect::<Vec<_>>(),
                &sources,
            )?,
        })
    }

    fn group_rows(
        &self,
        columns: &[Column],
        rows: usize,
    ) -> datafusion_spatial_geometry::Result<Vec<(Group, Vec<u32>)>> {
        let nulls = self.null_rows(columns, rows);
        let mut groups: Vec<(Group, Vec<u32>)> = Vec::new();
        let mut positions = HashMap::new();
        let mut current = 0;
        for row in 0..rows {
            let is_null = nulls.as_ref().is_some_and(|nulls| nulls.is_null(row));
            let group = if is_null {
                (Crs::Unknown, Crs::Unknown)
            } else {
                self.group_of(columns, row)?
            };
            if groups.get(current).is_none_or(|(known, _)| *known != group) {
                current = *positions.entry(group.clone()).or_insert_with(|| {
                    groups.push((group, Vec::new()));
                    groups.len() - 1
                });
            }
            groups[current].1.push(row as u32);
        }
        Ok(groups)
    }

    fn group_of(
        &self,
        columns: &[Column],
        row: usize,
    ) -> datafusion_spatial_geometry::Result<Group> {
        let mut common: Option<Crs> = None;
        for (index, arg_type) in self.crs_arguments() {
            let (array, row) = (&columns[index].array, row & columns[index].mask());
            let (values, items) = match array.as_list_opt::<i64>() {
                _ if array.is_null(row) => continue,
                Some(lists) => (
                    lists.values(),
                    lists.value_offsets()[row] as usize..lists.value_offsets()[row + 1] as usize,
                ),
                None => (array, row..row + 1),
            };
            for item in items.filter(|&item| values.is_valid(item)) {
                let crs = match (&arg_type.crs, values.as_binary_view_opt()) {
                    (Crs::PerValue, Some(values)) => {
                        Crs::from_srid(Wkb::new(values.value(item)).header()?.srid.unwrap_or(0))
                    }
                    (crs, _) => crs.clone(),
                };
                common = Some(common.as_ref().unwrap_or(&crs).common(&crs)?);
            }
        }
        let common = common.unwrap_or(Crs::Unknown);
        let result_crs = match (&self.result_type, &self.overload().result_crs) {
            (None, _) => Crs::Unknown,
            (Some(result_type), _) if result_type.crs != Crs::PerValue => {
                SpatialType::new(result_type.kind, common.clone()).check()?;
                result_type.crs.clone()
            }
            (_, ResultCrs::Argument(index)) if *index < columns.len() => {
                crs_named_in(&columns[*index], row)?
            }
            _ => common.clone(),
        };
        Ok((common, result_crs))
    }

    /// Puts the SRID into values that need one, and takes it out of those passed through.
    fn with_srid(&self, result: &ArrayRef, crs: &Crs, memory: &ResultMemory) -> Result<ArrayRef> {
        let keeps_srid = self
            .result_type
            .as_ref()
            .is_some_and(|result_type| result_type.crs == Crs::PerValue);
        let srid = if keeps_srid { crs.srid() } else { 0 };
        let (result, _) = map_spatial(result, &Arc::new(self.return_field()), &|array, field| {
            let Some(values) = array.as_binary_view_opt() else {
                return Ok((Arc::clone(array), Arc::clone(field)));
            };
            let has_it = |wkb: Wkb| {
                wkb.header()
                    .is_ok_and(|header| header.srid.unwrap_or(0) == srid)
            };
            if values.iter().flatten().map(Wkb::new).all(has_it) {
                return Ok((Arc::clone(array), Arc::clone(field)));
            }
            memory.begin_part();
            let mut builder = WkbBuilder::with_capacity(values.len());
            for value in values {
                match value.map(Wkb::new) {
                    None => builder.push_null(),
                    Some(wkb) if has_it(wkb) => builder.push_wkb(wkb),
                    Some(wkb) => builder.push_with_srid(
                        &wkb.to_geometry().map_err(|cause| self.error(cause))?,
                        srid,
                    ),
                }
                memory
                    .cover(builder.bytes())
                    .map_err(|cause| self.error(cause))?;
            }
            Ok((Arc::new(builder.finish()), Arc::clone(field)))
        })?;
        Ok(result)
    }
}

/// The CRS that a column of SRIDs or of text gives a row.
fn crs_named_in(column: &Column, row: usize) -> datafusion_spatial_geometry::Result<Crs> {
    let row = row & column.mask();
    let Some(texts) = column.array.as_string_view_opt() else {
        return Crs::from_user_srid(column.array.as_primitive::<Int64Type>().value(row));
    };
    match Crs::from_text(texts.value(row)) {
        Crs::Srid(srid) => Crs::from_user_srid(srid.into()),
        custom @ Crs::Custom(_) => {
            refuse!("{custom} has no SRID for a value to carry, so it must be given as a literal")
        }
        other => Ok(other),
    }
}
