//! Credentials are in nothing that is shown. Each of them here has the word `hunter`.

use datafusion::execution::object_store::ObjectStoreUrl;
use datafusion_spatial::SessionContextExt;
use datafusion_spatial::sql::without_secrets;
use datafusion_spatial_sql_tests::{assert_has, context, rows, run};

const OPTIONS: [&str; 20] = [
    "'aws.secret_access_key' 'hunter/2+x'",
    "'AWS.Secret_Access_Key'\n  'hunter'",
    "aws.session_token hunter",
    "\"aws.access_key_id\" \"hunter\"",
    "'aws.secert' 'hunter'",
    "secret_access_key = 'hunter'",
    "password => hunter",
    "'aws.secret_access_key', 'hunter'",
    "'aws.secret_access_key' /* mine */ -- yes\n 'hunter'",
    "'aws.secret_access_key' 'it''s, a) hunter'",
    "'aws.secret_access_key' E'it\\', hunter'",
    "'aws.secret_access_key' $x$ ', hunter$x$",
    "'aws.secret_access_key 'hunter'",
    "'aws.secret_access_key' x/hunter'",
    "'aws.secret_access_key' 'x'hunter'",
    "'aws.secret_access_key' 'hunter",
    "'aws.endpoint' 'oss.example', 'aws.secret_access_key' 'hunter'",
    "'aws.endpoint' 'http://me:hunter@127.0.0.1'",
    "'gcp.service_account_key' '{\"id\": \"hunter\",\n \"private_key\": \"é hunter\"}'",
    "'format.crypto.file_encryption.column_key_as_hex::a' 'hunter'",
];

const URLS: [&str; 5] = [
    "https://me:hunter@127.0.0.1:1/t.csv",
    "https://hunter@127.0.0.1/t.csv",
    "s3://key:ab/hunter@bucket/t.csv",
    "https://127.0.0.1/t.csv?sv=1&sig=hunter%3D&X-Amz-Security-Token=hunter",
    "https://127.0.0.1/t.csv?t=hunter_and_a_long_tail",
];

#[tokio::test]
async fn neither_the_text_nor_its_error_has_them() {
    let ctx = context();
    let with_options =
        OPTIONS.map(|options| format!("COPY (SELECT 1) TO 's3://b/t.csv' OPTIONS ({options})"));
    let with_urls = URLS.map(|url| {
        [
            format!("SELECT * FROM '{url}'"),
            format!("SELECT 1 a '{url}'"),
        ]
    });
    let others = [
        "SET aws.secret_access_key TO hunter",
        "COPY t TO 'x' OPTONS ('aws.session_token' hunter)",
    ];
    for sql in with_options
        .iter()
        .chain(with_urls.as_flattened())
        .map(String::as_str)
        .chain(others)
    {
        assert!(
            !without_secrets(sql).contains("hunter"),
            "{}",
            without_secrets(sql)
        );
        if let Err(error) = ctx.spatial_sql(sql).await {
            assert!(!format!("{error} {error:?}").contains("hunter"), "{error}");
        }
    }
}

#[test]
fn other_text_is_left_alone() {
    for sql in [
        "SELECT token, secret AS \"s\", aws.cost FROM 'tokens.csv' t, aws WHERE kind IN ('token', 'word')",
        "COPY secrets TO 's3://b/a?c/x=1/' OPTIONS ('aws.region' 'moon-1', 'aws.skip_signature' true)",
        "SELECT * FROM 'http://127.0.0.1:80/a@b.csv?format=csv', 'abfss://box@account/é'",
        "COPY t TO 'x' OPTIONS ('aws.secret_access_key' '${key}')",
    ] {
        assert_eq!(without_secrets(sql), sql);
    }
}

#[test]
fn no_text_makes_the_search_panic() {
    let mut random = fastrand::Rng::with_seed(1);
    let parts = [
        "aws.x", "token", "OPTIONS(", "'", "\"", "$", "é", " ", ",", "=", "://", ":", "@", "?",
        "&", "--", "/*", "\\", "E",
    ];
    for _ in 0..20_000 {
        let text = String::from_iter((0..12).map(|_| parts[random.usize(..parts.len())]));
        let hidden = without_secrets(&text);
        assert!(hidden == text || hidden.contains("***"), "{text}");
    }
}

#[tokio::test]
async fn explain_and_definitions_have_none() {
    let (ctx, folder) = (context(), tempfile::tempdir().unwrap());
    let local = ctx
        .runtime_env()
        .object_store(ObjectStoreUrl::local_filesystem())
        .unwrap();
    ctx.register_object_store(
        ObjectStoreUrl::parse("https://host").unwrap().as_ref(),
        local,
    );
    let path = folder.path().join("t.csv");
    std::fs::write(&path, "a\n1\n").unwrap();
    let url = format!("https://me:hunter@host{}", path.display());
    run(
        &ctx,
        &format!("CREATE EXTERNAL TABLE t STORED AS CSV LOCATION '{url}'"),
    )
    .await;
    run(
        &ctx,
        &format!("CREATE VIEW v AS SELECT a FROM t WHERE a::text <> '{url}'"),
    )
    .await;
    let copy = format!("COPY t TO '{url}' OPTIONS ('aws.secret_access_key' 'hunter')");
    let formats = ["", "VERBOSE", "FORMAT pgjson", "FORMAT graphviz"];
    let explains = formats.map(|format| {
        [
            format!("EXPLAIN {format} {copy}"),
            format!("EXPLAIN {format} SELECT * FROM v"),
        ]
    });
    let others = [
        "SHOW CREATE TABLE t",
        "SHOW CREATE TABLE v",
        "SELECT * FROM information_schema.views",
    ];
    for sql in explains
        .as_flattened()
        .iter()
        .map(String::as_str)
        .chain(others)
    {
        let shown = rows(&ctx, sql).await.concat().concat();
        assert_has(&shown, "me:***@host");
        assert!(!shown.contains("hunter"), "{shown}");
    }
}
