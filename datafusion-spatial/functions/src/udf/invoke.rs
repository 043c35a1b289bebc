//! Running a bound call on a batch.

use std::sync::Arc;

use datafusion::arrow::array::{ArrayRef, StringViewArray, new_null_array};
use datafusion::arrow::buffer::NullBuffer;
use datafusion::arrow::compute::{CastOptions, cast_with_options};
use datafusion::common::{DataFusionError, Result, exec_datafusion_err};
use datafusion::config::ConfigOptions;
use datafusion::logical_expr::ColumnarValue;
use datafusion_spatial_common::SpatialOptions;
use datafusion_spatial_common::panics::catch_in_kernel;
use datafusion_spatial_types::nested::{map_spatial, only_value};
use datafusion_spatial_types::{Crs, GeometryColumn, Layout};

use super::Binding;
use super::once::unpacked;
use crate::declare::{Call, Column, ConstantCache, Returns};
use crate::memory::ResultMemory;
use crate::repeats::Repeats;

impl Binding {
    pub fn invoke(
        &self,
        args: Vec<ColumnarValue>,
        rows: usize,
        cache: &ConstantCache,
        config: &ConfigOptions,
    ) -> Result<ColumnarValue> {
        let is_constant = !self.overload().is_volatile
            && args
                .iter()
                .all(|arg| matches!(arg, ColumnarValue::Scalar(_)));
        let rows = if is_constant { 1 } else { rows };
        let columns = self.columns(args)?;
        let memory = ResultMemory::new(self.function.name, config);
        let result = memory.spend_on(|| match self.repeats(&columns, rows) {
            None => self.run_in_pieces(&columns, rows, cache, &memory, config),
            Some(repeats) => {
                let setting = self.overload().reads_settings.then(|| {
                    let folder = SpatialOptions::of(config).grid_folder;
                    Arc::new(StringViewArray::from_iter_values([format!("{folder:?}")])) as ArrayRef
                });
                let constants = columns.iter().filter(|column| column.is_constant);
                let constants = Vec::from_iter(constants.map(|own| &own.array).chain(&setting));
                repeats.compute(
                    cache.keeper.as_ref(),
                    &constants,
                    &memory,
                    |arrays, rows| {
                        let mut columns = columns.clone();
                        let varying = columns.iter_mut().filter(|column| !column.is_constant);
                        varying
                            .zip(arrays)
                            .for_each(|(column, array)| column.array = array);
                        self.run_in_pieces(&columns, rows, cache, &memory, config)
                    },
                )
            }
        })?;
        Ok(if is_constant {
            ColumnarValue::Scalar(only_value(&result)?)
        } else {
            ColumnarValue::Array(result)
        })
    }

    fn repeats<'a>(&self, columns: &'a [Column], rows: usize) -> Option<Repeats<'a>> {
        let varying = || columns.iter().filter(|column| !column.is_constant);
        // The pairs of a join all differ, and a predicate or a distance on them is too quick to look.
        let is_about_pairs = self.function.relation.is_some()
            && varying()
                .filter(|column| column.spatial_type.is_some())
                .count()
                > 1;
        (!is_about_pairs && !self.overload().is_volatile)
            .then(|| Repeats::find(varying().map(|column| &column.array), rows))?
    }

    pub(super) fn run_all(
        &self,
        columns: &[Column],
        rows: usize,
        cache: &ConstantCache,
        memory: &ResultMemory,
        config: &ConfigOptions,
    ) -> Result<ArrayRef> {
        if self.has_srid_per_value() {
            return self.run_by_srid(columns, rows, cache, memory, config);
        }
        let result_crs =
            (self.result_type.as_ref()).map_or(Crs::Unknown, |result_type| result_type.crs.clone());
        self.run(columns, rows, result_crs, cache, memory, config)
    }

    /// The rows in which an argument is NULL that the kernel does not ask to see.
    pub(super) fn null_rows(&self, columns: &[Column], rows: usize) -> Option<NullBuffer> {
        let strict = columns
            .iter()
            .zip(self.overload().params)
            .filter(|(_, param)| !param.nullable);
        strict.fold(None, |nulls, (column, _)| {
            match column.array.nulls().filter(|own| own.null_count() > 0) {
                None => nulls,
                Some(_) if column.is_constant => Some(NullBuffer::new_null(rows)),
                own => NullBuffer::union(nulls.as_ref(), own),
            }
        })
    }

    pub(super) fn run(
        &self,
        columns: &[Column],
        rows: usize,
        result_crs: Crs,
        cache: &ConstantCache,
        memory: &ResultMemory,
        config: &ConfigOptions,
    ) -> Result<ArrayRef> {
        let nulls = self.null_rows(columns, rows);
        if nulls.as_ref().map_or(0, NullBuffer::null_count) == rows {
            return Ok(new_null_array(self.return_field().data_type(), rows));
        }
        let call = Call {
            rows,
            columns,
            nulls,
            result_crs,
            cache,
            memory,
            config,
        };
        memory.begin_part();
        let result =
            catch_in_kernel(|| self.overload().run(&call)).map_err(|cause| self.error(cause))?;
        Ok(match (self.overload().returns, self.layout) {
            (Returns::Shape(_) | Returns::Point(_), Layout::Wkb) => {
                Arc::new(GeometryColumn::try_new(&result)?.into_wkb())
            }
            (Returns::Shape(_), Layout::Points) => GeometryColumn::try_new(&result)?
                .into_points()
                .ok_or_else(|| self.error("a value that should be a 2D point is not"))?
                .into_array(),
            (Returns::Nested { .. }, _) => {
                map_spatial(&result, &Arc::new(self.return_field()), &|values, field| {
                    Ok((Arc::clone(values), Arc::clone(field)))
                })?
                .0
            }
            _ => result,
        })
    }

    pub(super) fn error(&self, cause: impl std::fmt::Display) -> DataFusionError {
        exec_datafusion_err!("{}: {cause}", self.function.name)
    }

    fn columns(&self, args: Vec<ColumnarValue>) -> Result<Vec<Column>> {
        let strict = CastOptions {
            safe: false,
            ..CastOptions::default()
        };
        (args
            .into_iter()
            .zip(self.overload().params)
            .zip(&self.arg_types))
        .map(|((arg, param), spatial_type)| {
            let is_constant = matches!(arg, ColumnarValue::Scalar(_));
            let array = unpacked(arg.into_array(1)?);
            let array = match param.sql_type.storage() {
                Some(storage) => cast_with_options(&array, &storage, &strict)
                    .map_err(|cause| self.error(cause))?,
                None => array,
            };
            Ok(Column {
                array,
                is_constant,
                spatial_type: spatial_type.clone(),
            })
        })
        .collect()
    }
}
