//! The engine, as a front end uses it.

use datafusion::arrow::array::RecordBatch;
use datafusion::arrow::datatypes::Schema;
use datafusion_spatial::SpatialType;
use datafusion_spatial::engine::{Engine, Options, Parameter, Runner, Step, Steps, Unfinished};
use datafusion_spatial_sql_tests::assert_has;
use futures::TryStreamExt;
use tempfile::TempDir;

fn engine() -> Engine {
    Engine::new(Options::from_env().unwrap()).unwrap()
}

fn columns(schema: &Schema) -> Vec<String> {
    let fields = schema.fields().iter();
    let columns = fields.map(|own| format!("{} {}", own.name(), own.data_type()));
    columns.collect()
}

/// Each statement follows the number of its columns, and `$/` stands for a folder.
const EVERY_KIND: &str = "
    0 SET spatial.warehouse = '$/warehouse'
    0 CREATE TABLE t AS SELECT 1 AS id, ST_Point(1, 2, 4326) AS geom
    0 CREATE VIEW v AS SELECT * FROM t
    0 CREATE SCHEMA other
    2 SELECT id, CASE WHEN id > 0 THEN geom END FROM v
    1 SELECT 1 UNION ALL SELECT 2.5
    1 INSERT INTO t VALUES (2, 'POINT(3 4)')
    1 UPDATE t SET id = 3 WHERE id = 2
    1 DELETE FROM t WHERE id = 3
    3 DESCRIBE t
    3 DESCRIBE SELECT geom FROM t
    2 EXPLAIN SELECT * FROM t
    2 EXPLAIN ANALYZE SELECT * FROM t
    4 SHOW TABLES
    0 PREPARE near(DOUBLE) AS SELECT id, geom FROM t WHERE ST_X(geom) < $1
    2 EXECUTE near(5)
    0 DEALLOCATE near
    1 COPY t TO '$/in/t.parquet'
    0 CREATE EXTERNAL TABLE files STORED AS PARQUET LOCATION '$/in/'
    1 CREATE TABLE d STORED AS DELTA LOCATION '$/d' AS SELECT * FROM t
    1 INSERT INTO d SELECT * FROM t
    10 OPTIMIZE d
    2 VACUUM d
    3 CREATE INDEX i ON d (geom)
    3 CREATE INDEX IF NOT EXISTS i ON d (geom)
    3 REFRESH INDEX i
    7 SHOW INDEXES
    0 DROP INDEX i
    0 RESTORE INDEX i
    2 VACUUM INDEX i
    5 CREATE STREAMING TABLE s AS SELECT id FROM STREAM read_files('$/in', format => 'parquet')
    5 CREATE MATERIALIZED VIEW m AS SELECT count(*) AS n FROM s
    5 REFRESH MATERIALIZED VIEW m
    4 SHOW STREAMING TABLES
    0 DROP MATERIALIZED VIEW m
    0 DROP VIEW v";

#[tokio::test]
async fn every_statement_has_its_schema_before_it_runs() {
    let (engine, folder) = (engine(), TempDir::new().unwrap());
    let script = EVERY_KIND.replace("$/", &format!("{}/", folder.path().display()));
    for line in script.trim().lines() {
        let (count, sql) = line.trim().split_once(' ').unwrap();
        let statement = engine.parse(sql).unwrap().remove(0);
        let plan = engine.plan(statement).await.expect(sql);
        let promised = plan.schema().await.expect(sql);
        assert_eq!(promised.fields().len().to_string(), count, "{sql}");

        let rows = plan.run().await.expect(sql);
        assert_eq!(columns(rows.schema()), columns(&promised), "{sql}");
        for (given, promised) in rows.schema().fields().iter().zip(promised.fields()) {
            let [given, promised] = [given, promised].map(|own| SpatialType::of(own).unwrap());
            assert_eq!(given, promised, "{sql}");
        }
        let batches: Vec<RecordBatch> = rows.try_collect().await.expect(sql);
        for batch in batches {
            assert_eq!(columns(&batch.schema()), columns(&promised), "{sql}");
        }
    }
}

#[tokio::test]
async fn a_plan_and_its_schema_have_no_effect() {
    let (engine, folder) = (engine(), TempDir::new().unwrap());
    let place = folder.path().join("d");
    for sql in [
        "CREATE TABLE t AS SELECT 1".to_owned(),
        format!(
            "CREATE TABLE t STORED AS DELTA LOCATION '{}' AS SELECT 1 AS n",
            place.display()
        ),
    ] {
        let statement = engine.parse(&sql).unwrap().remove(0);
        engine
            .plan(statement)
            .await
            .unwrap()
            .schema()
            .await
            .unwrap();
        assert!(!engine.context().table_exist("t").unwrap() && !place.exists());
    }
}

#[test]
fn an_error_gives_its_cause_unless_that_holds_a_secret() {
    let engine = engine();
    assert!(engine.parse("SELECT (").err().unwrap().cause().is_some());
    let sql = "SELECT 1 AS a 'https://me:sesame-street@127.0.0.1/x'";
    let error = engine.parse(sql).err().unwrap();
    assert_has(&error.to_string(), "***");
    assert!(error.cause().is_none() && !format!("{error:?}").contains("sesame"));
}

#[test]
fn a_script_is_cut_where_the_parser_would_cut_it() {
    let (mut steps, mut found) = (Steps::new("-- a\nSELECT ';';\n\\d\nSELECT 2"), Vec::new());
    while let Some((line, step)) = steps.next(Default::default()) {
        found.push(match step {
            Step::Command(command) => format!("{line} \\{command}"),
            Step::Sql { text, terminated } => format!("{line} {text} {terminated}"),
        });
    }
    assert_eq!(found, ["2 SELECT ';' true", "3 \\d", "4 SELECT 2 false"]);
}

#[test]
fn a_runner_goes_on_after_work_that_was_cancelled() {
    let mut runner = Runner::new().unwrap();
    let (has_started, started) = tokio::sync::oneshot::channel();
    let endless = async move || {
        has_started.send(()).unwrap();
        std::future::pending::<()>().await;
    };
    let outcome = runner.run(endless, async { started.await.unwrap() });
    assert!(matches!(outcome, Err(Unfinished::Cancelled)));
    assert_eq!(runner.run(async || 7, std::future::pending()).unwrap(), 7);
}

#[test]
fn a_secret_that_is_a_parameter_is_hidden_too() {
    let values = [("1".to_owned(), Parameter::Text("sesame-street".into()))].into();
    let sql =
        "CREATE EXTERNAL TABLE t STORED AS CSV LOCATION 'a' OPTIONS (secret_access_key $1 $1)";
    let error = engine().parse_with(sql, &values).err().unwrap().to_string();
    assert!(
        error.contains("***") && !error.contains("sesame"),
        "{error}"
    );
}
