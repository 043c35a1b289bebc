//! Columns that a table declares without a CRS, over files that have one.

use std::sync::Arc;

use arrow_schema::{Field, Fields, Schema};
use async_trait::async_trait;
use datafusion::catalog::{Session, TableProvider, TableProviderFactory};
use datafusion::common::{Constraints, DFSchema, Result};
use datafusion::execution::SessionStateBuilder;
use datafusion::logical_expr::CreateExternalTable;
use datafusion::physical_expr::expressions::Column;
use datafusion::physical_expr::{PhysicalExprRef, ScalarFunctionExpr};
use datafusion::physical_plan::ExecutionPlan;
use datafusion::physical_plan::projection::ProjectionExec;
use datafusion_spatial_functions::typing::conversion_udf;
use datafusion_spatial_types::{Crs, Declaration, SpatialType};

use super::encoding::Encoding;
use super::file::GeoFile;

/// Wraps the builder's factory of Parquet tables.
pub fn install(builder: &mut SessionStateBuilder) {
    let factories = builder.table_factories().as_mut();
    if let Some(factory) = factories.and_then(|factories| factories.get_mut("PARQUET"))
        // A factory cannot be downcast.
        && !format!("{factory:?}").starts_with("CrsFromFiles")
    {
        *factory = Arc::new(CrsFromFiles(Arc::clone(factory)));
    }
}

/// Gives a bare `GEOMETRY` or `GEOGRAPHY` the CRS that the table's files have when it is created.
#[derive(Debug)]
struct CrsFromFiles(Arc<dyn TableProviderFactory>);

#[async_trait]
impl TableProviderFactory for CrsFromFiles {
    async fn create(
        &self,
        state: &dyn Session,
        table: &CreateExternalTable,
    ) -> Result<Arc<dyn TableProvider>> {
        let declared = table.schema.fields();
        if declared.iter().all(|field| open(field).is_none()) {
            return self.0.create(state, table).await;
        }
        let undeclared = CreateExternalTable {
            schema: Arc::new(DFSchema::empty()),
            order_exprs: Vec::new(),
            constraints: Constraints::default(),
            column_defaults: Default::default(),
            ..table.clone()
        };
        // There may be no files yet. Any other fault is reported by the first query.
        let Ok(inferred) = self.0.create(state, &undeclared).await else {
            return self.0.create(state, table).await;
        };
        let inferred = inferred.schema();
        let fields = table.schema.iter().map(|(qualifier, field)| {
            let settled = with_crs_of(field, &inferred).map(Arc::new);
            (qualifier.cloned(), settled.unwrap_or(Arc::clone(field)))
        });
        let schema = DFSchema::new_with_metadata(fields.collect(), table.schema.metadata().clone());
        let table = CreateExternalTable {
            schema: Arc::new(schema?),
            ..table.clone()
        };
        self.0.create(state, &table).await
    }
}

fn open(field: &Field) -> Option<Declaration> {
    Declaration::of(field).ok()?.filter(|own| own.open_crs)
}

fn with_crs_of(field: &Field, inferred: &Schema) -> Option<Field> {
    let declared = open(field)?;
    let (_, stored) = inferred.column_with_name(field.name())?;
    let spatial_type = SpatialType::of(stored).ok()??;
    let fits = spatial_type.kind == declared.spatial_type.kind
        && Encoding::of(stored) == Some(Encoding::Wkb);
    let settled = Declaration {
        spatial_type,
        open_crs: false,
        ..declared
    };
    let settled = settled.field(field.name());
    fits.then(|| settled.with_nullable(field.is_nullable()))
}

/// The table's columns as its files have them: a `GEOMETRY(ANY)` takes the first SRID among them.
pub fn as_stored(table: &Schema, files: &[GeoFile]) -> Schema {
    let stored = |field: &Field| {
        let own = SpatialType::of(field).ok()??;
        let columns = files.iter().filter_map(|f| f.columns.get(field.name()));
        let mut types = columns.map(|column| &column.spatial_type);
        let stored = types.find(|stored| stored.kind == own.kind && stored.crs.srid() != 0)?;
        (own.crs == Crs::PerValue).then(|| Arc::new(stored.field(field.name())))
    };
    let fields = table.fields().iter();
    let fields = fields.map(|field| stored(field).unwrap_or(Arc::clone(field)));
    Schema::new(fields.collect::<Fields>())
}

/// Writes the files' SRID into each value of a column that a scan gives as `GEOMETRY(ANY)`.
pub fn with_srids(
    scan: Arc<dyn ExecutionPlan>,
    stored: &Schema,
    state: &dyn Session,
) -> Result<Arc<dyn ExecutionPlan>> {
    let schema = scan.schema();
    let (mut exprs, mut converts) = (Vec::new(), false);
    for (index, field) in schema.fields().iter().enumerate() {
        let mut expr: PhysicalExprRef = Arc::new(Column::new(field.name(), index));
        if let Some(own) = SpatialType::of(field)?
            && let Some((_, stored)) = stored.fields().find(field.name())
            && SpatialType::of(stored)?.is_some_and(|stored| stored != own)
        {
            let udf = Arc::new(conversion_udf(Arc::clone(stored), own));
            let (name, field) = (udf.name().to_owned(), Arc::clone(field));
            let config = Arc::clone(state.config().options());
            expr = Arc::new(ScalarFunctionExpr::new(
                &name,
                udf,
                vec![expr],
                field,
                config,
            ));
            converts = true;
        }
        exprs.push((expr, field.name().clone()));
    }
    if !converts {
        return Ok(scan);
    }
    Ok(Arc::new(ProjectionExec::try_new(exprs, scan)?))
}
