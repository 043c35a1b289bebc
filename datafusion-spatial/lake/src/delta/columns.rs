//! A table's columns as its log states them, and as queries see them.

use std::collections::HashMap;
use std::sync::Arc;

use datafusion::arrow::datatypes::{
    DataType, Field, FieldRef, Fields, Schema, SchemaRef, TimeUnit,
};
use datafusion::common::{Result, plan_datafusion_err, plan_err};
use datafusion_spatial_common::columns::column_named;
use datafusion_spatial_types::{Declaration, SpatialType, nested};
use delta_kernel::engine::arrow_conversion::{TryIntoArrow, TryIntoKernel};
use deltalake_core::kernel::StructType;

use crate::records::has_same_columns;

#[derive(Debug, Clone)]
pub(crate) struct Columns {
    pub logged: SchemaRef,
    /// The same columns, with view types and with spatial types in their one spelling.
    pub shown: SchemaRef,
    pub partitioned_by: Vec<String>,
}

/// What becomes of a type that Delta lacks.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Fidelity {
    /// The type closest in meaning, for any reader of the table.
    Nearest,
    /// A type that casts back to the same values.
    Exact,
}

impl Columns {
    pub fn of_log(schema: &StructType, partitioned_by: &[String]) -> Result<Self> {
        let logged: Schema = schema.try_into_arrow()?;
        let shown = logged.fields().iter().map(|field| shown(field));
        Ok(Self {
            shown: Arc::new(Schema::new(shown.collect::<Result<Fields>>()?)),
            logged: Arc::new(logged),
            partitioned_by: partitioned_by.to_vec(),
        })
    }

    /// The columns of a new table that is to hold rows of `schema`.
    pub fn new(schema: &Schema, partitioned_by: &[String], fidelity: Fidelity) -> Result<Self> {
        let fields = schema.fields().iter().map(|own| stored(own, fidelity));
        Self::of_logged(
            &Schema::new(fields.collect::<Result<Fields>>()?),
            partitioned_by,
        )
    }

    /// As [`Self::new`], for types that Delta has.
    pub fn of_logged(schema: &Schema, partitioned_by: &[String]) -> Result<Self> {
        let mut partitions = Vec::new();
        for name in partitioned_by {
            let field = schema.field(column_named(schema, name.trim_matches('"'))?);
            if field.data_type().is_nested() || field.data_type().is_binary() {
                return plan_err!("cannot partition by '{name}', which is not a plain value");
            }
            if partitions.contains(field.name()) {
                return plan_err!("'{name}' is a partition column twice");
            }
            partitions.push(field.name().clone());
        }
        if partitions.len() == schema.fields().len() {
            return plan_err!("a Delta table needs a column that is not a partition column");
        }
        Self::of_log(&schema.try_into_kernel()?, &partitions)
    }

    /// Checks the columns that a statement lists. A spatial one gives a type to plain binary.
    pub fn declare(&mut self, declared: &Schema) -> Result<()> {
        let mut fields = self.shown.fields().to_vec();
        let stored = Self::new(declared, &[], Fidelity::Nearest)?;
        for (wanted, declared) in stored.shown.fields().iter().zip(declared.fields()) {
            let found = &mut fields[column_named(&self.shown, wanted.name())?];
            let (from, to) = (SpatialType::of(found)?, SpatialType::of(wanted)?);
            let kind = |own: &Option<SpatialType>| own.as_ref().map(|own| own.kind);
            // A bare GEOMETRY takes the table's CRS.
            if Declaration::of(declared)?.is_some_and(|own| own.open_crs)
                && kind(&from) == kind(&to)
            {
                continue;
            }
            let is_other = (from.as_ref())
                .is_some_and(|from| to.as_ref().is_none_or(|to| !from.is_same_as(to)));
            if found.data_type() != wanted.data_type() || is_other {
                let name = |own: Option<SpatialType>, field: &Field| {
                    own.map_or(field.data_type().to_string(), |own| own.to_string())
                };
                return plan_err!(
                    "column '{}' is declared as {}, but is {} in the Delta table",
                    found.name(),
                    name(to, wanted),
                    name(from, found)
                );
            }
            *found = Arc::new(
                found
                    .as_ref()
                    .clone()
                    .with_metadata(wanted.metadata().clone()),
            );
        }
        self.shown = Arc::new(Schema::new(fields));
        Ok(())
    }

    /// Some of them, as if they were a table without partitions.
    pub fn project(&self, columns: &[usize]) -> Result<Self> {
        Ok(Self {
            logged: Arc::new(self.logged.project(columns)?),
            shown: Arc::new(self.shown.project(columns)?),
            partitioned_by: Vec::new(),
        })
    }

    /// Whether rows of a later version can still be read as these columns.
    pub fn are_among(&self, later: &Self) -> bool {
        let mut fields = self.logged.fields().iter();
        fields.all(|own| later.logged.fields().iter().any(|other| other == own))
    }

    /// These columns, with the types that a session has declared for the same ones in `opened`.
    pub fn declared_as(&self, opened: &Self) -> Self {
        let fields = self.logged.fields().iter().zip(self.shown.fields());
        let fields = fields.map(|(logged, shown)| {
            let position = opened.logged.fields().iter().position(|own| own == logged);
            Arc::clone(position.map_or(shown, |own| &opened.shown.fields()[own]))
        });
        Self {
            shown: Arc::new(Schema::new(fields.collect::<Fields>())),
            ..self.clone()
        }
    }
}

impl PartialEq for Columns {
    fn eq(&self, other: &Self) -> bool {
        has_same_columns(&self.logged, &other.logged) && self.partitioned_by == other.partitioned_by
    }
}

fn shown(logged: &Field) -> Result<Field> {
    let data_type = match logged.data_type() {
        DataType::Utf8 => {
            let text = Field::new(logged.name(), DataType::Utf8View, logged.is_nullable());
            return Ok(text.with_metadata(super::declared::json_tag(logged)));
        }
        DataType::Binary => match Declaration::of(logged)? {
            Some(own) if logged.extension_type_name() == Some("geoarrow.wkb") => {
                return Ok(own.field(logged.name()).with_nullable(logged.is_nullable()));
            }
            _ => DataType::BinaryView,
        },
        // Spark's files let every member be NULL, and DataFusion reads those only as such.
        other => plain(other, true),
    };
    Ok(Field::new(logged.name(), data_type, logged.is_nullable()))
}

/// A type without the metadata of its members.
pub(super) fn plain(data_type: &DataType, allows_nulls: bool) -> DataType {
    let member = |field: &FieldRef, allows_own_nulls: bool| {
        let nullable = allows_own_nulls || field.is_nullable();
        let data_type = plain(field.data_type(), allows_nulls);
        Arc::new(Field::new(field.name(), data_type, nullable))
    };
    match data_type {
        DataType::List(item) => DataType::List(member(item, allows_nulls)),
        DataType::Struct(members) => {
            DataType::Struct(members.iter().map(|f| member(f, allows_nulls)).collect())
        }
        DataType::Map(entries, is_sorted) => {
            let pair = nested::children_of(entries.data_type()).iter();
            let pair = pair.zip([false, allows_nulls]).map(|(f, n)| member(f, n));
            let entries = Field::new(entries.name(), DataType::Struct(pair.collect()), false);
            DataType::Map(Arc::new(entries), *is_sorted)
        }
        other => other.clone(),
    }
}

fn stored(field: &Field, fidelity: Fidelity) -> Result<Field> {
    let name = field.name();
    let (data_type, tag) = match SpatialType::of(field)? {
        Some(own) => (DataType::Binary, own.field(name).metadata().clone()),
        None if nested::holds_spatial(field) => {
            return plan_err!("cannot store column '{name}', which has geometry inside it");
        }
        None => {
            let own = field.data_type();
            let refusal = || plan_datafusion_err!("cannot store column '{name}' of type {own}");
            (storable(own, fidelity).ok_or_else(refusal)?, HashMap::new())
        }
    };
    Ok(Field::new(name, data_type, field.is_nullable()).with_metadata(tag))
}

fn storable(data_type: &DataType, fidelity: Fidelity) -> Option<DataType> {
    use DataType::*;
    let is_exact = fidelity == Fidelity::Exact;
    let member = |field: &FieldRef| {
        let data_type = storable(field.data_type(), fidelity)?;
        Some(Arc::new(Field::new(
            field.name(),
            data_type,
            field.is_nullable(),
        )))
    };
    Some(match data_type {
        Boolean | Int8 | Int16 | Int32 | Int64 | Float32 | Float64 | Date32 => data_type.clone(),
        UInt8 => Int16,
        UInt16 => Int32,
        UInt64 if is_exact => Decimal128(20, 0),
        UInt32 | UInt64 => Int64,
        Float16 => Float32,
        Utf8 | LargeUtf8 | Utf8View => Utf8,
        Binary | LargeBinary | BinaryView | FixedSizeBinary(_) => Binary,
        Decimal32(digits, scale @ 0..)
        | Decimal64(digits, scale @ 0..)
        | Decimal128(digits, scale @ 0..) => Decimal128(*digits, *scale),
        Timestamp(..) | Date64 | Time64(_) | Duration(_) if is_exact => Int64,
        Time32(_) if is_exact => Int32,
        Date64 => Date32,
        Timestamp(_, zone) => Timestamp(TimeUnit::Microsecond, zone.as_ref().map(|_| "UTC".into())),
        Dictionary(_, values) => storable(values, fidelity)?,
        List(item) | LargeList(item) | FixedSizeList(item, _) => List(member(item)?),
        Struct(members) => Struct(members.iter().map(member).collect::<Option<_>>()?),
        Map(entries, _) => Map(member(entries)?, false),
        _ => return None,
    })
}
