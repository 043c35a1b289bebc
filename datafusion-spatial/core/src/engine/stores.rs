//! Connecting to the object stores that a statement names.

use std::collections::HashMap;
use std::io::{IsTerminal, Read, stdin};
use std::sync::Arc;

use datafusion::common::exec_err;
use datafusion::config::{ConfigExtension, ExtensionOptions};
use datafusion::error::{DataFusionError, Result};
use datafusion::execution::object_store::ObjectStoreUrl;
use datafusion::logical_expr::{CreateExternalTable, DdlStatement, LogicalPlan};
use datafusion::prelude::{DataFrame, SessionContext};
use datafusion_cli::cli_context::CliSessionContext;
use datafusion_cli::object_storage::{
    StdinCarriesCommands, get_cos_object_store_builder, get_gcs_object_store_builder,
    get_oss_object_store_builder, get_s3_object_store_builder, is_stdin_location,
};
use datafusion_spatial_formats::location::Location;
use datafusion_spatial_geometry::cancel::checkpoint;
use futures::future::BoxFuture;
use object_store::aws::{AmazonS3Builder, AmazonS3ConfigKey};
use object_store::http::HttpBuilder;
use object_store::memory::InMemory;
use object_store::{ClientOptions, ObjectStore, ObjectStoreExt};

use crate::{SpatialOptions, sql};

type Options = HashMap<String, String>;

#[derive(Clone, Copy, PartialEq)]
enum Region {
    AsGiven,
    AskAws,
}

/// A statement that needs the warehouse will say what is wrong with it.
pub async fn connect_warehouse(ctx: &SessionContext) {
    let warehouse = SpatialOptions::of(ctx.state_ref().read().config_options()).warehouse;
    register_if_new(ctx, &warehouse, &Options::new()).await.ok();
}

/// For a table that a database has kept. A store that the session has may have its credentials.
pub fn connect_remembered<'a>(
    ctx: &'a SessionContext,
    table: &'a CreateExternalTable,
) -> BoxFuture<'a, Result<()>> {
    Box::pin(async move {
        for location in &table.locations {
            register_if_new(ctx, location, &table.options).await?;
        }
        Ok(())
    })
}

/// A table on AWS that does not open is tried once more, in the region that AWS names for it.
pub async fn connect_and_execute(ctx: &SessionContext, mut plan: sql::Plan) -> Result<DataFrame> {
    if let Some(location) = plan.stream_location() {
        register_if_new(ctx, location, &Options::new()).await?;
    }
    let mut may_retry = false;
    if let Some(logical) = plan.logical_plan_mut() {
        register(ctx, logical, Region::AsGiven).await?;
        may_retry = may_be_in_another_region(logical);
    }
    let retry = may_retry.then(|| plan.clone());
    checkpoint();
    match (plan.execute(ctx).await, retry) {
        (Err(error), Some(mut plan)) if is_from_s3(&error) => {
            if let Some(logical) = plan.logical_plan_mut() {
                // If AWS cannot name the region either, the first error says more.
                let located = register(ctx, logical, Region::AskAws).await;
                located.map_err(|_| error)?;
            }
            plan.execute(ctx).await
        }
        (result, _) => result,
    }
}

async fn register(ctx: &SessionContext, plan: &mut LogicalPlan, region: Region) -> Result<()> {
    match plan {
        LogicalPlan::Ddl(DdlStatement::CreateExternalTable(table)) => {
            for location in &mut table.locations {
                if is_stdin_location(location) {
                    *location = buffer_stdin(ctx, &table.file_type).await?;
                } else {
                    register_location(ctx, location, &table.options, region).await?;
                }
            }
            Ok(())
        }
        LogicalPlan::Copy(copy) => {
            register_location(ctx, &copy.output_url, &copy.options, region).await
        }
        _ => Ok(()),
    }
}

/// For a location that comes without credentials, and so has only the environment's.
async fn register_if_new(ctx: &SessionContext, location: &str, options: &Options) -> Result<()> {
    match ctx
        .runtime_env()
        .object_store(Location::parse(location)?.url())
    {
        Ok(_) => Ok(()),
        Err(_) => register_location(ctx, location, options, Region::AsGiven).await,
    }
}

/// Whether the plan opens a table on AWS itself, which can say where a bucket really is.
fn may_be_in_another_region(plan: &LogicalPlan) -> bool {
    let LogicalPlan::Ddl(DdlStatement::CreateExternalTable(table)) = plan else {
        return false;
    };
    table.locations.iter().any(|url| url.starts_with("s3://"))
        && !table.options.contains_key("aws.endpoint")
        && AmazonS3Builder::from_env()
            .get_config_value(&AmazonS3ConfigKey::Endpoint)
            .is_none()
}

fn is_from_s3(error: &DataFusionError) -> bool {
    matches!(error, DataFusionError::ObjectStore(error)
        if matches!(**error, object_store::Error::Generic { store: "S3", .. }))
}

async fn register_location(
    ctx: &SessionContext,
    location: &str,
    options: &Options,
    region: Region,
) -> Result<()> {
    let location = Location::parse(location)?;
    let url = location.url().get_url();
    ctx.register_table_options_extension_from_scheme(url.scheme());
    let store: Arc<dyn ObjectStore> = match url.scheme() {
        "s3" => {
            let ask = region == Region::AskAws;
            let builder = get_s3_object_store_builder(url, &pick(options)?, ask).await?;
            Arc::new(builder.build()?)
        }
        "oss" => Arc::new(get_oss_object_store_builder(url, &pick(options)?)?.build()?),
        "cos" => Arc::new(get_cos_object_store_builder(url, &pick(options)?)?.build()?),
        "gs" | "gcs" => Arc::new(get_gcs_object_store_builder(url, &pick(options)?)?.build()?),
        "http" | "https" => Arc::new(
            HttpBuilder::new()
                .with_url(url.origin().ascii_serialization())
                .with_client_options(ClientOptions::new().with_allow_http(true))
                .build()?,
        ),
        _ => return ctx.runtime_env().object_store(location.url()).map(drop),
    };
    ctx.register_object_store(url, store);
    Ok(())
}

/// The options with one store's prefix, such as `aws.`. The rest belong to the file format.
fn pick<T: ConfigExtension + ExtensionOptions + Default>(options: &Options) -> Result<T> {
    let mut picked = T::default();
    for (key, value) in options {
        if key.split('.').next() == Some(T::PREFIX) {
            picked.set(key, value)?;
        }
    }
    Ok(picked)
}

/// Copies standard input into memory, since scans seek and may run twice. Gives its new location.
async fn buffer_stdin(ctx: &SessionContext, file_type: &str) -> Result<String> {
    let root = ObjectStoreUrl::parse("stdin://")?;
    let name = format!("stdin.{}", file_type.to_lowercase());
    let path = name.as_str().into();
    if let Ok(store) = ctx.runtime_env().object_store(&root) {
        if store.head(&path).await.is_err() {
            return exec_err!("standard input was already read in a format other than {file_type}");
        }
    } else {
        let config = ctx.copied_config();
        if config.get_extension::<StdinCarriesCommands>().is_some() || stdin().is_terminal() {
            return exec_err!(
                "to read a table from standard input, pipe the data in and give the SQL with -c or -f"
            );
        }
        let mut bytes = Vec::new();
        stdin().read_to_end(&mut bytes)?;
        let store = InMemory::new();
        store.put(&path, bytes.into()).await?;
        ctx.register_object_store(root.as_ref(), Arc::new(store));
    }
    Ok(format!("stdin:///{name}"))
}
