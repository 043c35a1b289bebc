//! The columns that an index copies, and what becomes of them when its table is altered.

use datafusion::arrow::compute::can_cast_types;
use datafusion::arrow::datatypes::{Field, Schema};
use datafusion::common::{Result, plan_err};
use datafusion_spatial_types::{Crs, SpatialType};

use super::record::{Record, SOURCE_FILE};
use crate::delta::{Columns, Fidelity};
use crate::records::encode_schema;
use crate::sort_key::Key;

impl Record {
    /// Notes the types that the table gives the index's columns and its own partition columns.
    pub fn take_types(&mut self, table: &Schema) -> Result<()> {
        let columns = self.columns();
        let is_needed = |name: &String| {
            columns.contains(&name.as_str()) || self.partition_columns.contains(name)
        };
        let fields = table.fields().iter().filter(|own| is_needed(own.name()));
        let fields = fields
            .map(|own| recorded(own))
            .collect::<Result<Vec<_>>>()?;
        self.arrow_schema = encode_schema(&Schema::new(fields))?;
        Ok(())
    }

    /// Those of the Delta table that holds the index's rows.
    pub fn stored_columns(&self) -> Result<Columns> {
        let schema = self.row_schema()?;
        let columns = Columns::new(&schema, &[], Fidelity::Exact)?;
        for (stored, own) in columns.logged.fields().iter().zip(schema.fields()) {
            if !can_cast_types(stored.data_type(), own.data_type()) {
                let (name, data_type) = (own.name(), own.data_type());
                return plan_err!("cannot index column '{name}' of type {data_type}");
            }
        }
        Ok(columns)
    }

    /// Takes on the types that a Delta table has now. Gives whether the index must be built anew.
    pub fn follow(&mut self, table: &Columns) -> Result<bool> {
        let (recorded, mut fields) = (self.source_schema()?, table.shown.fields().to_vec());
        let mut is_altered = table.partitioned_by != self.partition_columns;
        for before in recorded.fields() {
            let Some(now) = fields.iter_mut().find(|own| own.name() == before.name()) else {
                continue;
            };
            let keeps_type = match (SpatialType::of(now)?, SpatialType::of(before)?) {
                (Some(now), Some(before)) => now.is_same_as(&before),
                // Plain binary may have been given its type by a column list.
                (now, _) => now.is_none(),
            };
            match keeps_type && now.data_type() == before.data_type() {
                true => now.clone_from(before),
                false => is_altered = true,
            }
        }
        let now = Schema::new(fields);
        for name in self.columns() {
            let change = match now.field_with_name(name) {
                Err(_) => "was dropped or renamed",
                Ok(field) if !fits(&self.key, field) => "has a type that does not fit the key",
                Ok(_) => continue,
            };
            return plan_err!(
                "column '{name}' of '{}' {change}; drop and vacuum the index, and create it again",
                self.table
            );
        }
        if is_altered {
            self.partition_columns.clone_from(&table.partitioned_by);
            self.take_types(&now)?;
        }
        Ok(is_altered)
    }
}

fn fits(key: &Key, field: &Field) -> bool {
    match key {
        _ if !key.columns().contains(field.name()) => true,
        Key::Geometry(_) => SpatialType::is_spatial(field),
        Key::Point(_) => field.data_type().is_numeric(),
        Key::Columns(_) => !SpatialType::is_spatial(field) && !field.data_type().is_nested(),
    }
}

fn recorded(field: &Field) -> Result<Field> {
    let name = field.name();
    match SpatialType::of(field)? {
        _ if name == SOURCE_FILE => plan_err!("cannot index a column named '{name}'"),
        Some(_) if !SpatialType::is_stored_form(field) => {
            plan_err!("cannot index column '{name}', which is not stored as WKB")
        }
        Some(own) => Ok(own.field(name)),
        None => Ok(Field::new(name, field.data_type().clone(), true)),
    }
}

/// Whether the files give the same values as a column of either type.
pub(super) fn reads_alike(recorded: &Field, wanted: &Field) -> Result<bool> {
    let is_alike = match (SpatialType::of(recorded)?, SpatialType::of(wanted)?) {
        // A bare GEOMETRY takes the CRS of the files once there are some. The bytes stay.
        (Some(recorded), Some(wanted)) if recorded.crs == Crs::PerValue => {
            recorded.kind == wanted.kind
        }
        (recorded, wanted) => recorded == wanted,
    };
    Ok(is_alike && recorded.data_type() == wanted.data_type())
}
