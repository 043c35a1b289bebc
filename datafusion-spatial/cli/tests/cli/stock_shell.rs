//! A spatial session under datafusion-cli's own loop, as in a host that has built a shell on it.

use std::sync::Arc;

use datafusion_cli::exec::exec_from_commands;
use datafusion_cli::print_format::PrintFormat;
use datafusion_cli::print_options::{MaxRows, PrintOptions};

use crate::Sandbox;

#[tokio::test]
async fn runs_a_spatial_join_from_and_to_files() {
    let shell = Sandbox::new();
    let folder = shell.0.path().display();
    let commands = [
        "CREATE TABLE zones (id INT, geom GEOMETRY(4326))".to_owned(),
        "INSERT INTO zones VALUES (1, 'POLYGON((0 0,4 0,0 4,0 0))'), (2, 'POLYGON((4 4,4 0,0 4,4 4))')"
            .to_owned(),
        format!("COPY zones TO '{folder}/zones.parquet'"),
        format!("CREATE EXTERNAL TABLE stored STORED AS PARQUET LOCATION '{folder}/zones.parquet'"),
        format!(
            "COPY (SELECT id, count(*) AS points, min(ST_SRID(geom)) AS srid
                   FROM stored JOIN range(9) AS t(n) ON ST_Contains(geom, ST_Point(n * 0.5, 1))
                   GROUP BY id ORDER BY id) TO '{folder}/counts.csv'"
        ),
    ];
    let print = PrintOptions {
        format: PrintFormat::Csv,
        quiet: true,
        maxrows: MaxRows::Unlimited,
        color: false,
        instrumented_registry: Arc::default(),
    };
    let ctx = datafusion_spatial::context();
    exec_from_commands(&ctx, commands.into(), &print)
        .await
        .unwrap();
    assert_eq!(
        std::fs::read_to_string(shell.0.path().join("counts.csv")).unwrap(),
        "id,points,srid\n1,5,4326\n2,1,4326\n"
    );
}
