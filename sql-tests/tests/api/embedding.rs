//! The extension on a host's session, through DataFusion's own `sql` and DataFrames.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use async_trait::async_trait;
use datafusion::arrow::array::{
    ArrayRef, BinaryArray, Float64Array, RecordBatch, StringArray, StructArray,
};
use datafusion::arrow::datatypes::{DataType, Field, FieldRef, Schema, SchemaRef};
use datafusion::catalog::{Session, TableProvider};
use datafusion::common::{Result, ScalarValue};
use datafusion::config::ConfigOptions;
use datafusion::datasource::{TableType, ViewTable};
use datafusion::execution::SessionStateBuilder;
use datafusion::execution::context::QueryPlanner;
use datafusion::functions_aggregate::expr_fn::count;
use datafusion::logical_expr::planner::TypePlanner;
use datafusion::logical_expr::{ColumnarValue, JoinType, LogicalPlan, Volatility};
use datafusion::optimizer::AnalyzerRule;
use datafusion::physical_plan::{ExecutionPlan, displayable};
use datafusion::physical_planner::{DefaultPhysicalPlanner, PhysicalPlanner};
use datafusion::prelude::*;
use datafusion::sql::sqlparser::ast;
use datafusion_spatial::expr_fn::{self, st_contains, st_distance, st_geomfromtext, st_point};
use datafusion_spatial::{Crs, Kind, SessionStateBuilderExt, SpatialType};
use datafusion_spatial_sql_tests::{config, context, rows};

/// The cells of the table that `DataFrame::show` prints, without its header.
async fn shown(frame: DataFrame) -> Vec<String> {
    let table = frame.to_string().await.unwrap();
    let rows = table.lines().filter(|line| line.starts_with('|')).skip(1);
    rows.flat_map(|row| row.trim_matches('|').split('|'))
        .map(|cell| cell.trim().to_owned())
        .collect()
}

async fn stock(ctx: &SessionContext, sql: &str) -> Vec<String> {
    shown(ctx.sql(sql).await.unwrap()).await
}

async fn assert_uses_spatial_join(frame: &DataFrame) {
    let plan = frame.clone().create_physical_plan().await.unwrap();
    let plan = displayable(plan.as_ref()).indent(true).to_string();
    assert!(plan.contains("SpatialJoinExec"), "{plan}");
}

async fn add_city(ctx: &SessionContext) {
    stock(ctx, "CREATE TABLE zones (name TEXT, wkt TEXT) AS VALUES ('west', 'POLYGON((0 0,2 0,2 2,0 2,0 0))'), ('east', 'POLYGON((2 0,4 0,4 2,2 2,2 0))')").await;
    stock(
        ctx,
        "CREATE TABLE trips (x DOUBLE, y DOUBLE) AS VALUES (1, 1), (3, 1), (3, 1.5), (9, 9)",
    )
    .await;
}

/// A host's own rule, planner and SQL type, counting their uses.
#[derive(Debug, Default)]
struct Host {
    analyzed: AtomicUsize,
    planned: AtomicUsize,
}

impl AnalyzerRule for Host {
    fn name(&self) -> &str {
        "host"
    }

    fn analyze(&self, plan: LogicalPlan, _: &ConfigOptions) -> Result<LogicalPlan> {
        self.analyzed.fetch_add(1, Ordering::Relaxed);
        Ok(plan)
    }
}

#[async_trait]
impl QueryPlanner for Host {
    async fn create_physical_plan(
        &self,
        plan: &LogicalPlan,
        session: &dyn Session,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        self.planned.fetch_add(1, Ordering::Relaxed);
        DefaultPhysicalPlanner::default()
            .create_physical_plan(plan, session)
            .await
    }
}

impl TypePlanner for Host {
    fn plan_type_field(&self, sql_type: &ast::DataType) -> Result<Option<FieldRef>> {
        Ok(
            (sql_type.to_string() == "tiny")
                .then(|| Arc::new(Field::new("", DataType::Int8, true))),
        )
    }
}

#[tokio::test]
async fn a_host_keeps_its_rules_functions_and_planners() {
    let host = Arc::new(Host::default());
    let mut builder = SessionStateBuilder::new()
        .with_config(config())
        .with_default_features()
        .with_analyzer_rule(host.clone())
        .with_query_planner(host.clone())
        .with_type_planner(host.clone());
    let own = |_: &[ColumnarValue]| Ok(ColumnarValue::Scalar(ScalarValue::from("the host's")));
    let own = create_udf(
        "st_geohash",
        vec![DataType::Int64],
        DataType::Utf8,
        Volatility::Immutable,
        Arc::new(own),
    );
    builder
        .scalar_functions()
        .get_or_insert_default()
        .push(Arc::new(own));
    let ctx = SessionContext::new_with_state(builder.with_spatial().with_spatial().build());

    let sql = "SELECT st_geohash(1), arrow_typeof(1::tiny), ST_X('POINT(5 2)'::geometry), abs(-1)";
    assert_eq!(stock(&ctx, sql).await, ["the host's", "Int8", "5.0", "1"]);
    assert_eq!(host.analyzed.load(Ordering::Relaxed), 1);
    assert_eq!(host.planned.load(Ordering::Relaxed), 1);

    add_city(&ctx).await;
    let join = "SELECT name, count(*) FROM trips JOIN zones ON ST_Contains(ST_GeomFromText(wkt), ST_Point(x, y)) GROUP BY name ORDER BY name";
    assert_uses_spatial_join(&ctx.sql(join).await.unwrap()).await;
    assert_eq!(stock(&ctx, join).await, ["east", "2", "west", "1"]);
}

#[tokio::test]
async fn types_work_through_stock_sql() {
    let ctx = context();
    stock(
        &ctx,
        "CREATE TABLE t (id INT, g GEOMETRY(POINT, 2263), h GEOGRAPHY)",
    )
    .await;
    stock(
        &ctx,
        "INSERT INTO t VALUES (1, 'POINT(1 2)', 'POINT(0 0)'), (2, ST_Point(3, 4), NULL)",
    )
    .await;
    stock(
        &ctx,
        "CREATE VIEW v AS SELECT id, CASE WHEN id = 1 THEN h ELSE 'POINT(0 1)' END AS h FROM t",
    )
    .await;
    stock(
        &ctx,
        "CREATE TABLE copy AS SELECT coalesce(g, g) AS g FROM t WHERE id = 2",
    )
    .await;
    assert_eq!(
        stock(&ctx, "SELECT g, ST_SRID(g) FROM copy").await,
        ["POINT(3 4)", "2263"]
    );
    let metres = "SELECT round(ST_Distance(h, 'POINT(0 1)')) FROM v ORDER BY id";
    assert_eq!(stock(&ctx, metres).await, ["110574.0", "0.0"]);
}

#[tokio::test]
async fn a_type_that_stock_sql_loses_is_an_error_and_not_a_guess() {
    let ctx = context();
    stock(
        &ctx,
        "CREATE TABLE t (g GEOGRAPHY) AS VALUES ('POLYGON((0 0,1 0,1 1,0 0))')",
    )
    .await;
    let error = ctx
        .sql("SELECT ST_Area(g) FROM t")
        .await
        .unwrap()
        .collect()
        .await
        .unwrap_err();
    assert!(error.to_string().contains("is plain bytes"), "{error}");
}

#[tokio::test]
async fn dataframes_join_cast_and_measure() -> Result<()> {
    let ctx = context();
    add_city(&ctx).await;
    let inside = st_contains(st_geomfromtext(col("wkt")), st_point(col("x"), col("y")));
    let joined =
        ctx.table("trips")
            .await?
            .join_on(ctx.table("zones").await?, JoinType::Inner, [inside])?;
    let counts = joined
        .aggregate(vec![col("name")], vec![count(lit(1))])?
        .sort_by(vec![col("name")])?;
    assert_uses_spatial_join(&counts).await;
    assert_eq!(shown(counts).await, ["east", "2", "west", "1"]);

    let geography = SpatialType::new(Kind::Geography, Crs::WGS84);
    let origin = expr_fn::cast(lit("POINT(0 0)"), &geography);
    let frame = ctx.read_empty()?.select(vec![
        origin.clone().alias("origin"),
        round(vec![st_distance(origin, lit("POINT(0 1)"))]),
        expr_fn::call("ST_AsText", vec![st_point(lit(1.26), lit(2)), lit(1)])?,
    ])?;
    assert_eq!(SpatialType::of(frame.schema().field(0))?, Some(geography));
    assert_eq!(
        shown(frame).await,
        ["POINT(0 0)", "110574.0", "POINT(1.3 2)"]
    );
    Ok(())
}

#[tokio::test]
async fn other_geoarrow_layouts_are_read() -> Result<()> {
    let axis = |name, value| {
        (
            Arc::new(Field::new(name, DataType::Float64, false)),
            Arc::new(Float64Array::from(vec![value])) as ArrayRef,
        )
    };
    let wkb = [
        &[1, 1, 0, 0, 0],
        &1_f64.to_le_bytes()[..],
        &2_f64.to_le_bytes(),
    ]
    .concat();
    let layouts: [(&str, ArrayRef); 3] = [
        (
            "point",
            Arc::new(StructArray::from(vec![axis("x", 1.0), axis("y", 2.0)])),
        ),
        ("wkb", Arc::new(BinaryArray::from_vec(vec![&wkb]))),
        ("wkt", Arc::new(StringArray::from(vec!["POINT (1 2)"]))),
    ];
    let ctx = context();
    for (layout, array) in layouts {
        let field =
            Field::new("g", array.data_type().clone(), true).with_metadata(HashMap::from([
                (
                    "ARROW:extension:name".to_owned(),
                    format!("geoarrow.{layout}"),
                ),
                (
                    "ARROW:extension:metadata".to_owned(),
                    r#"{"crs":"OGC:CRS84"}"#.to_owned(),
                ),
            ]));
        ctx.register_batch(
            layout,
            RecordBatch::try_new(Arc::new(Schema::new(vec![field])), vec![array])?,
        )?;
        let found = rows(
            &ctx,
            &format!("SELECT g, ST_AsEWKT(g), ST_Equals(g, ST_Point(1, 2)) FROM {layout}"),
        )
        .await;
        assert_eq!(
            found,
            [["POINT(1 2)", "SRID=4326;POINT(1 2)", "true"]],
            "{layout}"
        );
    }
    Ok(())
}

/// A host's table whose scan is a finished plan of the same session.
#[derive(Debug)]
struct Planned(ViewTable);

#[async_trait]
impl TableProvider for Planned {
    fn schema(&self) -> SchemaRef {
        self.0.schema()
    }

    fn table_type(&self) -> TableType {
        TableType::Base
    }

    async fn scan(
        &self,
        session: &dyn Session,
        projection: Option<&Vec<usize>>,
        filters: &[Expr],
        limit: Option<usize>,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        self.0.scan(session, projection, filters, limit).await
    }
}

#[tokio::test]
async fn a_finished_plan_can_be_the_scan_of_another() {
    let ctx = context();
    add_city(&ctx).await;
    let east = "(SELECT ST_GeomFromText(wkt) FROM zones WHERE name = 'east')";
    for inner in [
        "SELECT x, y FROM trips".to_owned(),
        "SELECT x, y FROM trips ORDER BY x DESC, y LIMIT 3".to_owned(),
        "SELECT x, max(y) AS y FROM trips GROUP BY x".to_owned(),
        format!("SELECT x, y FROM trips WHERE ST_Contains({east}, ST_Point(x, y))"),
    ] {
        let plan = ctx.sql(&inner).await.unwrap().into_unoptimized_plan();
        let table = Arc::new(Planned(ViewTable::new(plan, None)));
        ctx.deregister_table("planned").unwrap();
        ctx.register_table("planned", table).unwrap();
        for outer in [
            "SELECT y FROM $t t WHERE x > 1 ORDER BY y LIMIT 2",
            "SELECT x, count(*) FROM $t t GROUP BY x ORDER BY x",
            "SELECT name, y FROM $t t JOIN zones \
             ON ST_Contains(ST_GeomFromText(wkt), ST_Point(x, y)) ORDER BY name, y",
        ] {
            let written_out = stock(&ctx, &outer.replace("$t", &format!("({inner})"))).await;
            assert!(!written_out.is_empty());
            assert_eq!(
                stock(&ctx, &outer.replace("$t", "planned")).await,
                written_out
            );
        }
    }
}
