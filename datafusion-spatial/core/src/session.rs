//! Installing the extension on a session.

use datafusion::common::{Result, TableReference};
use datafusion::dataframe::DataFrame;
use datafusion::execution::SessionStateBuilder;
use datafusion::execution::context::DataFilePaths;
use datafusion::prelude::{ParquetReadOptions, SessionConfig, SessionContext};
use datafusion_spatial_common::SpatialOptions;
use datafusion_spatial_formats::location::Location;
use datafusion_spatial_types::register_formatters;

use crate::{geoparquet, mends, planner, rules, sql};

mod sealed {
    pub trait Sealed {}

    impl Sealed for super::SessionStateBuilder {}
    impl Sealed for super::SessionContext {}
}

/// A context with DataFusion's defaults and this extension.
pub fn context() -> SessionContext {
    context_with_config(SessionConfig::new())
}

/// As [`context`], with a configuration of your own.
pub fn context_with_config(config: SessionConfig) -> SessionContext {
    let builder = SessionStateBuilder::new()
        .with_config(config)
        .with_default_features();
    SessionContext::new_with_state(builder.with_spatial().build())
}

/// Installs the extension while a session is being built.
pub trait SessionStateBuilderExt: sealed::Sealed {
    /// Adds the spatial types, functions, join and file formats.
    ///
    /// The builder's own rules, functions and planners stay, and its function wins a clash of
    /// names. Call this last: `with_config` and the other `with_` methods replace what it adds.
    #[must_use]
    fn with_spatial(self) -> Self;
}

impl SessionStateBuilderExt for SessionStateBuilder {
    fn with_spatial(mut self) -> Self {
        let options = self.config().get_or_insert_default().options_mut();
        if options.extensions.get::<SpatialOptions>().is_none() {
            options.extensions.insert(SpatialOptions::default());
        }
        mends::configure(options);
        sql::install(self.config().get_or_insert_default());
        let mut builder = with_wkt_formatter(self);
        #[cfg(feature = "dialects")]
        crate::dialects::install(&mut builder);
        datafusion_spatial_functions::install(&mut builder);
        datafusion_spatial_formats::install(&mut builder);
        datafusion_spatial_metrics::install(&mut builder);
        #[cfg(feature = "lake")]
        datafusion_spatial_lake::install(&mut builder);
        rules::install(&mut builder);
        planner::install(&mut builder);
        builder
    }
}

/// The builder has no getter for its extension types, so they are taken from a throw-away state.
fn with_wkt_formatter(builder: SessionStateBuilder) -> SessionStateBuilder {
    let no_catalog = SessionConfig::new().with_create_default_catalog_and_schema(false);
    let state = builder
        .clone()
        .with_config(no_catalog)
        .with_scalar_functions(Vec::new())
        .build();
    let registry = datafusion::catalog::Session::extension_type_registry(&state).clone();
    // A host's registry may be read-only. Its `show` then prints WKB, and all else works.
    register_formatters(registry.as_ref()).ok();
    builder.with_extension_type_registry(registry)
}

/// What a context with the extension installed can do besides DataFusion's own methods.
pub trait SessionContextExt: sealed::Sealed {
    /// As `SessionContext::sql`, with the few things that DataFusion has no hook for.
    ///
    /// The [`sql`] module lists them.
    fn spatial_sql(&self, sql: &str) -> impl Future<Output = Result<DataFrame>> + Send;

    /// As `SessionContext::read_parquet`, with geometry columns typed and hive partitions found.
    fn read_geoparquet(
        &self,
        paths: impl DataFilePaths + Send,
        options: ParquetReadOptions<'_>,
    ) -> impl Future<Output = Result<DataFrame>> + Send;

    /// As `SessionContext::register_parquet`, with geometry columns typed and hive partitions found.
    fn register_geoparquet(
        &self,
        name: impl Into<TableReference> + Send,
        path: impl AsRef<str> + Send,
        options: ParquetReadOptions<'_>,
    ) -> impl Future<Output = Result<()>> + Send;
}

impl SessionContextExt for SessionContext {
    async fn spatial_sql(&self, text: &str) -> Result<DataFrame> {
        let frame = run_one(self, text).await;
        frame.map_err(|error| sql::secrets::hide_in_error(error, text))
    }

    async fn read_geoparquet(
        &self,
        paths: impl DataFilePaths + Send,
        options: ParquetReadOptions<'_>,
    ) -> Result<DataFrame> {
        let urls = paths.to_urls()?;
        let locations = urls.iter().map(Location::from_url).collect::<Result<_>>()?;
        self.read_table(geoparquet::table(self, None, locations, options).await?)
    }

    async fn register_geoparquet(
        &self,
        name: impl Into<TableReference> + Send,
        path: impl AsRef<str> + Send,
        options: ParquetReadOptions<'_>,
    ) -> Result<()> {
        let name = name.into();
        let locations = vec![Location::parse(path.as_ref())?];
        let table = geoparquet::table(self, Some(name.clone()), locations, options).await?;
        self.register_table(name, table).map(drop)
    }
}

async fn run_one(ctx: &SessionContext, text: &str) -> Result<DataFrame> {
    let statement = match <[_; 1]>::try_from(sql::parse(&ctx.state(), text)?) {
        Ok([statement]) => statement,
        Err(found) => {
            return datafusion::common::plan_err!(
                "expected one SQL statement, but got {}",
                found.len()
            );
        }
    };
    Box::pin(sql::plan(ctx, statement).await?.execute(ctx)).await
}
