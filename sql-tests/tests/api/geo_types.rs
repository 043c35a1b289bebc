//! Columns as `geo` and `geoarrow` values, and a host's own functions over `geo` types.

use datafusion::arrow::array::RecordBatch;
use datafusion::arrow::datatypes::Schema;
use datafusion::error::Result;
use datafusion::prelude::SessionContext;
use datafusion_spatial::function::{Error, GeoFunction, Geog};
use datafusion_spatial::geoarrow_array::cast::{from_wkb, to_wkt};
use datafusion_spatial::geoarrow_array::{GeoArrowArray, array::WkbViewArray};
use datafusion_spatial::{Crs, Kind, SessionContextExt, SpatialColumn, SpatialType};
use datafusion_spatial_sql_tests::{assert_has, context, error, physical_plan, rows, run};
use geo::{Area, Centroid, Distance, Euclidean, Geometry, GeometryCollection, Translate};
use geo::{Line, LineString, Point, Polygon, Rect};

async fn column_of(ctx: &SessionContext, sql: &str) -> Result<SpatialColumn> {
    let frame = ctx.spatial_sql(sql).await?;
    let field = frame.schema().field(0).clone();
    SpatialColumn::try_new(frame.collect().await?[0].column(0), &field)
}

async fn as_ewkt(column: &SpatialColumn) -> Vec<String> {
    let (ctx, schema) = (context(), Schema::new(vec![column.field("g")]));
    let batch = RecordBatch::try_new(schema.into(), vec![column.to_array()]).unwrap();
    ctx.register_batch("t", batch).unwrap();
    rows(&ctx, "SELECT ST_AsEWKT(g) FROM t").await.concat()
}

async fn column_with(texts: &[&str], spatial_type: &str) -> Result<SpatialColumn> {
    let values: Vec<_> = texts.iter().map(|text| format!("('{text}')")).collect();
    let values = values.join(", ").replace("'NULL'", "NULL");
    let sql = format!("SELECT column1::{spatial_type} FROM (VALUES {values})");
    column_of(&context(), &sql).await
}

#[tokio::test]
async fn every_shape_goes_through_geo_and_back() {
    let texts = [
        "POINT(1 2)",
        "NULL",
        "LINESTRING(0 0,1 1)",
        "LINESTRING EMPTY",
        "POLYGON((0 0,9 0,0 9,0 0),(1 1,1 2,2 1,1 1))",
        "POLYGON EMPTY",
        "MULTIPOINT(1 2,3 4)",
        "MULTILINESTRING((0 0,1 1),EMPTY)",
        "MULTIPOLYGON(((0 0,9 0,0 9,0 0)),EMPTY)",
        "GEOMETRYCOLLECTION(POINT(1 2),GEOMETRYCOLLECTION(LINESTRING(0 0,1 1)))",
    ];
    let column = column_with(&texts, "geometry(2263)").await.unwrap();
    let shapes = column.to_geo().unwrap();
    assert_eq!(shapes[..2], [Some(Point::new(1.0, 2.0).into()), None]);
    assert_eq!(shapes[4].as_ref().unwrap().unsigned_area(), 40.0);
    let values = shapes.iter().map(Option::as_ref);
    let back = SpatialColumn::from_geo(column.spatial_type().clone(), values).unwrap();
    assert_eq!(back.spatial_type().to_string(), "GEOMETRY(2263)");
    assert_eq!(&back.to_array(), &column.to_array());
}

#[tokio::test]
async fn what_geo_lacks_is_dropped_and_what_sql_lacks_is_converted() {
    let texts = [
        "POINT ZM (1 2 3 4)",
        "POINT EMPTY",
        "MULTIPOINT(EMPTY,(1 2))",
    ];
    let column = column_with(&texts, "geometry(0)").await.unwrap();
    let mut shapes = column.to_geo().unwrap();
    shapes.push(Some(Line::new((0.0, 0.0), (1.0, 1.0)).into()));
    shapes.push(Some(Rect::new((0.0, 0.0), (1.0, 1.0)).into()));
    let values = shapes.iter().map(Option::as_ref);
    assert_eq!(
        as_ewkt(&SpatialColumn::from_geo(column.spatial_type().clone(), values).unwrap()).await,
        [
            "POINT(1 2)",
            "MULTIPOINT EMPTY",
            "MULTIPOINT(1 2)",
            "LINESTRING(0 0,1 1)",
            "POLYGON((1 0,1 1,0 1,0 0,1 0))"
        ]
    );
}

#[test]
fn geo_values_that_sql_cannot_hold_are_refused() {
    let refusal = |kind, srid, shape: Geometry| {
        let spatial_type = SpatialType::new(kind, Crs::from_srid(srid));
        let column = SpatialColumn::from_geo(spatial_type, [None, Some(&shape)]);
        column.unwrap_err().to_string()
    };
    let (point, short) = (Point::new(0.0, 0.0), LineString::from(vec![(0.0, 0.0)]));
    let ring = LineString::from(vec![(0.0, 0.0), (1.0, 0.0), (0.0, 1.0)]);
    let nested = (0..65).fold(point.into(), |inner, _| {
        Geometry::GeometryCollection(GeometryCollection(vec![inner]))
    });
    for (shape, cause) in [
        (
            short.clone().into(),
            "index 1: a LINESTRING needs at least 2",
        ),
        (Polygon::new(short, vec![]).into(), "needs at least 4"),
        (
            Polygon::new(LineString::empty(), vec![ring]).into(),
            "an empty shell",
        ),
        (nested, "more than 64 deep"),
    ] {
        assert_has(&refusal(Kind::Geometry, 0, shape), cause);
    }
    assert_has(
        &refusal(Kind::Geography, 2263, point.into()),
        "needs longitude",
    );
}

#[tokio::test]
async fn geoarrow_keeps_the_kind_the_crs_and_the_nulls() {
    let custom = "SELECT ST_Transform(ST_Point(1, 2, 4326), '+proj=robin +lon_0=7 +datum=WGS84')";
    let mut columns = vec![column_of(&context(), custom).await.unwrap()];
    for declared in [
        "geometry(0)",
        "geometry(2263)",
        "geography",
        "geography(4269)",
    ] {
        let texts = ["POINT Z (1 2 3)", "NULL", "LINESTRING(0 0,1 1)"];
        columns.push(column_with(&texts, declared).await.unwrap());
    }
    for column in columns {
        let wkb: WkbViewArray = column.to_geoarrow().unwrap();
        let metadata = wkb.data_type().metadata().clone();
        assert_eq!(
            metadata.edges().is_some(),
            column.spatial_type().kind == Kind::Geography
        );
        let mixed = geoarrow_schema::GeometryType::new(metadata);
        let native = from_wkb(&wkb, mixed.into()).unwrap();
        let text = to_wkt::<i32>(&wkb).unwrap();
        for array in [&wkb as &dyn GeoArrowArray, native.as_ref(), &text] {
            let back = SpatialColumn::from_geoarrow(array).unwrap();
            assert_eq!(back.spatial_type(), column.spatial_type());
            assert_eq!(&back.to_array(), &column.to_array());
        }
    }
}

#[tokio::test]
async fn a_column_leaves_with_one_crs() {
    let texts = ["SRID=2263;POINT(1 2)", "NULL", "SRID=3857;POINT(3 4)"];
    let column = column_with(&texts[..2], "geometry(any)").await.unwrap();
    assert_eq!(column.spatial_type().to_string(), "GEOMETRY(2263)");
    assert_eq!(as_ewkt(&column).await, texts[..2]);
    let mixed = column_with(&texts, "geometry(any)").await.unwrap_err();
    assert_has(&mixed.to_string(), "cannot mix SRID 2263 with SRID 3857");
    let plain = column_of(&context(), "SELECT 1 AS n").await.unwrap_err();
    assert_has(&plain.to_string(), "'n' is not GEOMETRY or GEOGRAPHY");
}

async fn host() -> SessionContext {
    let ctx = context();
    let gap = |a: &Geometry, b: &Geometry| Euclidean.distance(a, b);
    let shift = |shape: &Geometry, dx: f64, dy: Option<f64>| shape.translate(dx, dy.unwrap_or(0.0));
    let size = |shape: &Geometry, unit: &str| match unit {
        "area" => Ok(shape.unsigned_area()),
        "panic" => panic!("on purpose"),
        _ => Err(Error::new(format!("there is no unit {unit}"))),
    };
    let middle = GeoFunction::new("Middle", "shape", |shape: &Geometry| shape.centroid())
        .overload("shape", |Geog(shape): Geog<&Geometry>| {
            shape.centroid().map(Geog)
        });
    for function in [
        GeoFunction::new("gap", "a, b", gap).summary("How far apart two shapes are."),
        GeoFunction::new("shift", "shape, dx, dy", shift),
        GeoFunction::new("size", "shape, unit", size),
        middle,
    ] {
        ctx.register_udf(function.build());
    }
    let table = "CREATE TABLE t AS SELECT column1 AS id, column2::geometry(2263) AS g
                 FROM (VALUES (1, 'POINT(3 4)'), (2, NULL), (3, 'LINESTRING(0 2,2 2)'))";
    run(&ctx, table).await;
    ctx
}

#[tokio::test]
async fn a_host_function_is_typed_as_a_built_in_one() {
    let ctx = host().await;
    let sql = "SELECT gap(g, 'SRID=2263;POINT(0 0)'), ST_AsEWKT(shift(middle(g), 1)),
                      ST_SRID(CASE WHEN id > 1 THEN shift(g, 1, 1) END) FROM t ORDER BY id";
    assert_eq!(
        rows(&ctx, sql).await,
        [
            ["5", "SRID=2263;POINT(4 4)", "NULL"],
            ["NULL", "NULL", "NULL"],
            ["2", "SRID=2263;POINT(2 2)", "2263"]
        ]
    );
    let sql = "SELECT ST_AsEWKT(shift(column1, 1)), gap(ST_Point(column2, 0), 'POINT(0 0)')
               FROM (VALUES ('SRID=2263;POINT(0 0)', 1), ('SRID=3857;POINT(1 1)', 2))";
    assert_eq!(
        rows(&ctx, sql).await,
        [["SRID=2263;POINT(1 0)", "1"], ["SRID=3857;POINT(2 1)", "2"]]
    );
    let globe = column_of(&ctx, "SELECT middle('LINESTRING(0 0,2 0)'::geography)").await;
    assert_eq!(globe.unwrap().spatial_type().to_string(), "GEOGRAPHY(4326)");
    assert_has(
        &rows(&ctx, "SHOW FUNCTIONS LIKE 'gap'")
            .await
            .concat()
            .concat(),
        "How far apart",
    );
}

#[tokio::test]
async fn a_host_function_fails_as_a_built_in_one() {
    let ctx = host().await;
    for (call, cause) in [
        (
            "gap(g, ST_Point(0, 0, 3857))",
            "gap: cannot mix SRID 2263 with SRID 3857",
        ),
        (
            "size('POINT(0 0)'::geography, 'area')",
            "size has no GEOGRAPHY form",
        ),
        ("gap(g)", "gap(a GEOMETRY, b GEOMETRY) → DOUBLE"),
        ("size(g, 'acre')", "size: there is no unit acre"),
        ("size(g, 'panic')", "size: the computation panicked"),
    ] {
        assert_has(&error(&ctx, &format!("SELECT {call} FROM t")).await, cause);
    }
}

#[tokio::test]
async fn a_host_function_is_not_taken_for_the_built_in_one_of_its_name() {
    let ctx = host().await;
    let is_apart = |a: &Geometry, b: &Geometry| Euclidean.distance(a, b) > 0.0;
    ctx.register_udf(GeoFunction::new("ST_OrderingEquals", "a, b", is_apart).build());
    let sql = "SELECT count(*) FROM t a JOIN t b ON ST_OrderingEquals(a.g, b.g) AND a.id < b.id";
    assert!(!physical_plan(&ctx, sql).await.contains("SpatialJoinExec"));
    assert_eq!(rows(&ctx, sql).await, [["1"]]);
}
