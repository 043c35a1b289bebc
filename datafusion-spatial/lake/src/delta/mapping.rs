//! Column mapping, under which the files know columns and their members by other names, or by ids.
//!
//! A scan gives the physical names. Each file is brought to those, and the scan's rows then get the
//! names that the table has now.

use std::collections::HashMap;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use datafusion::arrow::array::{
    Array, ArrayRef, AsArray, ListArray, MapArray, RecordBatch, StructArray, new_null_array,
};
use datafusion::arrow::compute::{cast, cast_with_options};
use datafusion::arrow::datatypes::{DataType, Field, FieldRef, Fields, Schema, SchemaRef};
use datafusion::common::format::DEFAULT_CAST_OPTIONS;
use datafusion::common::tree_node::{Transformed, TransformedResult, TreeNode};
use datafusion::common::{Result, ScalarValue, exec_err};
use datafusion::logical_expr::ColumnarValue;
use datafusion::physical_expr::expressions::{CastExpr, Column, Literal};
use datafusion::physical_expr::{PhysicalExpr, PhysicalExprRef};
use datafusion::physical_expr_adapter::{PhysicalExprAdapter, PhysicalExprAdapterFactory};
use datafusion::physical_plan::ExecutionPlan;
use datafusion::physical_plan::projection::ProjectionExec;
use datafusion_spatial_types::nested;
use delta_kernel::table_features::ColumnMappingMode;
use parquet::arrow::PARQUET_FIELD_ID_META_KEY as FIELD_ID;

use super::Snapshot;

const PHYSICAL_NAME: &str = "delta.columnMapping.physicalName";
const MAPPED_ID: &str = "delta.columnMapping.id";

impl Snapshot {
    /// Whether the files know the columns by other names.
    pub fn maps_columns(&self) -> bool {
        self.state.table_configuration().column_mapping_mode() != ColumnMappingMode::None
    }

    pub(super) fn maps_by_id(&self) -> bool {
        self.state.table_configuration().column_mapping_mode() == ColumnMappingMode::Id
    }

    /// The name of a column in the files.
    pub fn stored_name(&self, name: &str) -> String {
        let logged = self.mapped(name);
        logged.map_or(name, |own| physical_name(own)).to_owned()
    }

    /// A column with the names that it and its members have in the files.
    pub(super) fn stored_field(&self, shown: &FieldRef) -> FieldRef {
        let Some(logged) = self.mapped(shown.name()) else {
            return Arc::clone(shown);
        };
        let data_type = stored_type(shown.data_type(), logged.data_type(), self.maps_by_id());
        let field = shown.as_ref().clone().with_name(physical_name(logged));
        Arc::new(field.with_data_type(data_type))
    }

    /// What brings each file to the [`Self::stored_field`]s of `output`, unless DataFusion's own will do.
    pub(super) fn file_adapter(
        &self,
        output: &Schema,
    ) -> Option<Arc<dyn PhysicalExprAdapterFactory>> {
        let by_id = self.maps_by_id();
        let id = |own: &FieldRef| {
            let id = own.metadata().get(MAPPED_ID).filter(|_| by_id)?;
            Some((physical_name(own).to_owned(), id.clone()))
        };
        let ids = self.columns.logged.fields().iter().filter_map(id).collect();
        let is_needed = by_id || output.fields().iter().any(|f| has_members(f.data_type()));
        is_needed.then(|| Arc::new(ColumnIds(Arc::new(ids))) as _)
    }

    fn mapped(&self, name: &str) -> Option<&FieldRef> {
        let columns = self.maps_columns().then(|| self.columns.logged.fields())?;
        Some(columns.find(name)?.1)
    }
}

/// Gives the columns of a scan, and their members, the names in `output`.
pub(super) fn renamed(
    scan: Arc<dyn ExecutionPlan>,
    output: &Schema,
) -> Result<Arc<dyn ExecutionPlan>> {
    let stored = scan.schema();
    let columns = output.fields().iter().enumerate().map(|(position, field)| {
        let column: PhysicalExprRef =
            Arc::new(Column::new(stored.field(position).name(), position));
        let column = match has_members(field.data_type()) {
            true => Reshape::expr(column, field, Matching::Position),
            false => column,
        };
        (column, field.name().clone())
    });
    Ok(Arc::new(ProjectionExec::try_new(columns, scan)?))
}

fn physical_name(logged: &Field) -> &str {
    (logged.metadata().get(PHYSICAL_NAME)).unwrap_or(logged.name())
}

fn stored_type(shown: &DataType, logged: &DataType, by_id: bool) -> DataType {
    use DataType::{List, Map, Struct};
    let member = |(shown, logged): (&FieldRef, &FieldRef)| {
        let data_type = stored_type(shown.data_type(), logged.data_type(), by_id);
        let id = logged.metadata().get(MAPPED_ID).filter(|_| by_id);
        let id = HashMap::from_iter(id.map(|id| (FIELD_ID.to_owned(), id.clone())));
        let field = Field::new(physical_name(logged), data_type, shown.is_nullable());
        Arc::new(field.with_metadata(id))
    };
    match (shown, logged) {
        (Struct(shown), Struct(logged)) => Struct(shown.iter().zip(logged).map(member).collect()),
        (List(shown), List(logged)) => List(member((shown, logged))),
        (Map(shown, is_sorted), Map(logged, _)) => Map(member((shown, logged)), *is_sorted),
        _ => shown.clone(),
    }
}

fn has_members(data_type: &DataType) -> bool {
    let inner = match data_type {
        DataType::Struct(_) => return true,
        DataType::Map(entries, _) => entries.data_type(),
        other => other,
    };
    let mut children = nested::children_of(inner).iter();
    children.any(|child| has_members(child.data_type()))
}

/// The position among a file's fields. The name counts only where one of the two has no id.
fn find(in_file: &Fields, name: &str, id: Option<&String>) -> Option<usize> {
    (in_file.iter()).position(|own| match (own.metadata().get(FIELD_ID), id) {
        (Some(found), Some(wanted)) => found == wanted,
        _ => own.name() == name,
    })
}

/// By physical name. There are none under mapping by name.
#[derive(Debug)]
struct ColumnIds(Arc<HashMap<String, String>>);

impl PhysicalExprAdapterFactory for ColumnIds {
    fn create(&self, table: SchemaRef, file: SchemaRef) -> Result<Arc<dyn PhysicalExprAdapter>> {
        let ids = Arc::clone(&self.0);
        Ok(Arc::new(FileAdapter { ids, table, file }))
    }
}

#[derive(Debug)]
struct FileAdapter {
    ids: Arc<HashMap<String, String>>,
    table: SchemaRef,
    file: SchemaRef,
}

impl FileAdapter {
    fn column(&self, name: &str) -> Result<PhysicalExprRef> {
        let wanted = &self.table.fields()[self.table.index_of(name)?];
        let Some(position) = find(self.file.fields(), name, self.ids.get(name)) else {
            if !wanted.is_nullable() {
                return exec_err!("a file lacks the column '{name}', which is NOT NULL");
            }
            let null = ScalarValue::try_from(wanted.data_type())?;
            let tags = Some(wanted.as_ref().into());
            return Ok(Arc::new(Literal::new_with_metadata(null, tags)));
        };
        let found = self.file.field(position);
        let column = Arc::new(Column::new(found.name(), position));
        Ok(if has_members(wanted.data_type()) {
            Reshape::expr(column, wanted, Matching::IdOrName)
        } else if found == wanted.as_ref() {
            column
        } else {
            let wanted = Arc::clone(wanted);
            Arc::new(CastExpr::new_with_target_field(column, wanted, None))
        })
    }
}

impl PhysicalExprAdapter for FileAdapter {
    fn rewrite(&self, expr: PhysicalExprRef) -> Result<PhysicalExprRef> {
        expr.transform_up(|expr| match expr.downcast_ref::<Column>() {
            Some(column) => self.column(column.name()).map(Transformed::yes),
            None => Ok(Transformed::no(expr)),
        })
        .data()
    }
}

/// How the members of two structs belong together.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
enum Matching {
    Position,
    IdOrName,
}

/// A cast that matches the members of structs, at any depth. One without a match is NULL.
#[derive(Debug)]
struct Reshape {
    input: PhysicalExprRef,
    output: FieldRef,
    matching: Matching,
}

impl Reshape {
    fn expr(input: PhysicalExprRef, output: &FieldRef, matching: Matching) -> PhysicalExprRef {
        Arc::new(Self {
            input,
            output: Arc::clone(output),
            matching,
        })
    }

    fn parts(&self) -> (&PhysicalExprRef, &FieldRef, Matching) {
        (&self.input, &self.output, self.matching)
    }

    fn apply(&self, values: &ArrayRef, to: &DataType) -> Result<ArrayRef> {
        use DataType::{FixedSizeList, LargeList, List, Map, Struct};
        let (rows, nulls) = (values.len(), values.nulls().cloned());
        Ok(match (values.data_type(), to) {
            (from, _) if from == to => Arc::clone(values),
            (Struct(found), Struct(wanted)) => {
                let members = wanted.iter().enumerate().map(|(position, own)| {
                    let position = match self.matching {
                        Matching::Position => Some(position),
                        Matching::IdOrName => find(found, own.name(), own.metadata().get(FIELD_ID)),
                    };
                    match position {
                        Some(at) => self.apply(values.as_struct().column(at), own.data_type()),
                        None => Ok(new_null_array(own.data_type(), rows)),
                    }
                });
                let (wanted, members) = (wanted.clone(), members.collect::<Result<_>>()?);
                Arc::new(StructArray::try_new_with_length(
                    wanted, members, nulls, rows,
                )?)
            }
            (List(_), List(item)) => {
                let lists = values.as_list::<i32>();
                let items = self.apply(lists.values(), item.data_type())?;
                let offsets = lists.offsets().clone();
                Arc::new(ListArray::try_new(Arc::clone(item), offsets, items, nulls)?)
            }
            (LargeList(item) | FixedSizeList(item, _), List(_)) => {
                self.apply(&cast(values, &List(Arc::clone(item)))?, to)?
            }
            (Map(..), Map(entries, is_sorted)) => {
                let (maps, pair) = (values.as_map(), nested::children_of(entries.data_type()));
                let sides = maps.entries().columns().iter().zip(pair);
                let sides = sides.map(|(side, own)| self.apply(side, own.data_type()));
                let pairs = StructArray::try_new(pair.into(), sides.collect::<Result<_>>()?, None)?;
                let (entries, offsets) = (Arc::clone(entries), maps.offsets().clone());
                Arc::new(MapArray::try_new(
                    entries, offsets, pairs, nulls, *is_sorted,
                )?)
            }
            _ => cast_with_options(values, to, &DEFAULT_CAST_OPTIONS)?,
        })
    }
}

impl PartialEq for Reshape {
    fn eq(&self, other: &Self) -> bool {
        self.parts() == other.parts()
    }
}

impl Eq for Reshape {}

impl Hash for Reshape {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.parts().hash(state);
    }
}

impl fmt::Display for Reshape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "mapped({})", self.input)
    }
}

impl PhysicalExpr for Reshape {
    fn return_field(&self, _: &Schema) -> Result<FieldRef> {
        Ok(Arc::clone(&self.output))
    }

    fn evaluate(&self, batch: &RecordBatch) -> Result<ColumnarValue> {
        let values = self.input.evaluate(batch)?.into_array(batch.num_rows())?;
        (self.apply(&values, self.output.data_type())).map(ColumnarValue::Array)
    }

    fn children(&self) -> Vec<&PhysicalExprRef> {
        vec![&self.input]
    }

    fn with_new_children(
        self: Arc<Self>,
        children: Vec<PhysicalExprRef>,
    ) -> Result<PhysicalExprRef> {
        let input = Arc::clone(&children[0]);
        Ok(Self::expr(input, &self.output, self.matching))
    }

    fn fmt_sql(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.input.fmt_sql(f)
    }
}
