//! The engine behind the shell: a ready session, and a way to run statements on it.
//! It needs the cargo feature `engine`.
//!
//! Over [`spatial_sql`](crate::SessionContextExt::spatial_sql), it reads any path or URL as a table,
//! connects to the object stores that a statement names, limits its memory, and keeps the credentials
//! that it has seen out of every error.
//!
//! ```
//! use datafusion_spatial::engine::{Engine, Options};
//! use futures::TryStreamExt;
//!
//! # #[tokio::main]
//! # async fn main() -> Result<(), datafusion_spatial::engine::Error> {
//! let engine = Engine::new(Options::from_env()?)?;
//! for statement in engine.parse("CREATE TABLE t AS VALUES (1), (2); SELECT * FROM t")? {
//!     let plan = engine.plan(statement).await?;
//!     let columns = plan.schema().await?;
//!     let batches: Vec<_> = plan.run().await?.try_collect().await?;
//!     assert!(batches.iter().all(|batch| batch.num_columns() == columns.fields().len()));
//! }
//! # Ok(())
//! # }
//! ```
//!
//! With [`Options::database`], its tables and views are kept in a folder.
//! [`Steps`] cuts a script into statements, and a [`Runner`] lets the caller cancel them.

mod error;
mod memory;
mod progress;
mod rows;
mod runner;
mod session;
mod steps;
mod stoppable;
mod stores;

use std::sync::Arc;
use std::time::Duration;

use datafusion::arrow::datatypes::SchemaRef;
use datafusion::catalog::TableProvider;
use datafusion::config::Dialect;
use datafusion::execution::SessionStateBuilder;
use datafusion::logical_expr::LogicalPlan;
use datafusion::prelude::SessionContext;
use datafusion_spatial_common::notices::Notices;
use datafusion_spatial_lake::Activity;

use self::error::Guard;
use self::progress::Running;
use self::stoppable::StoppablePlans;
use crate::sql::secrets::Secrets;
use crate::{SessionStateBuilderExt, sql};

pub use crate::sql::parameters::{Parameter, Parameters};
pub use error::{Error, Result};
pub use rows::Rows;
pub use runner::{Runner, Unfinished};
pub use session::{MemorySharing, Options};
pub use steps::{Step, Steps};

/// A query that ends sooner reports no progress.
const LONG: Duration = Duration::from_secs(2);

/// A session. Its clones share it.
#[derive(Clone)]
pub struct Engine {
    ctx: SessionContext,
    activity: Arc<Activity>,
    notices: Arc<Notices>,
    running: Arc<Running>,
    /// A store may repeat a credential long after the statement that gave it.
    secrets: Arc<std::sync::Mutex<Secrets>>,
}

/// A statement that is parsed.
pub struct Statement {
    parsed: sql::Statement,
    guard: Guard,
}

/// A statement that is planned, but has had no effect yet.
#[derive(Clone)]
pub struct Plan {
    ctx: SessionContext,
    planned: sql::Plan,
    running: Arc<Running>,
    guard: Guard,
}

impl Engine {
    /// An engine that runs its queries in this process.
    pub fn new(options: Options) -> Result<Self> {
        Self::with_extension(options, |builder| {
            let builder = builder.with_query_planner(Arc::new(StoppablePlans));
            Ok(builder.with_spatial())
        })
    }

    /// An engine whose session is finished by `install`, which must call
    /// [`with_spatial`](SessionStateBuilderExt::with_spatial), as the cluster's `with_cluster` does.
    pub fn with_extension(
        mut options: Options,
        install: impl FnOnce(SessionStateBuilder) -> datafusion::common::Result<SessionStateBuilder>,
    ) -> Result<Self> {
        let activity = Arc::new(Activity::default());
        options.config.set_extension(Arc::clone(&activity));
        let notices = Arc::new(Notices::default());
        options.config.set_extension(Arc::clone(&notices));
        let mut secrets = Secrets::default();
        for (name, value) in std::env::vars_os() {
            secrets.add_if_secret(&name.to_string_lossy(), &value.to_string_lossy());
        }
        Ok(Self {
            ctx: session::create(options, install)?,
            activity,
            notices,
            running: Arc::default(),
            secrets: Arc::new(secrets.into()),
        })
    }

    /// DataFusion's session, on which to register tables and functions.
    pub fn context(&self) -> &SessionContext {
        &self.ctx
    }

    /// The dialect of SQL that is now set.
    pub fn dialect(&self) -> Dialect {
        let state = self.ctx.state_ref();
        state.read().config().options().sql_parser.dialect
    }

    /// A line that says how far the running statement has come. Upkeep reports its steps at once,
    /// and a query once it is long.
    pub fn progress_after(&self, elapsed: Duration) -> Option<String> {
        let of_query = || {
            let rows = self.running.rows_read().filter(|rows| *rows > 0);
            let rows = rows
                .map(|own| format!(", {own} rows read"))
                .unwrap_or_default();
            format!("Running for {} s{rows}. Ctrl-C cancels.", elapsed.as_secs())
        };
        (self.activity.describe()).or_else(|| (elapsed >= LONG).then(of_query))
    }

    /// What statements have had to say since the last call, such as that a name was shortened.
    pub fn take_notices(&self) -> Vec<String> {
        self.notices.take()
    }

    /// Puts a table in the place of whatever temporary one has the name, or with `None` only removes
    /// that. The views that read the name follow.
    pub async fn register(&self, name: &str, table: Option<Arc<dyn TableProvider>>) -> Result<()> {
        let guard = Guard::new(&self.secrets, "");
        guard
            .around(sql::replace_table(&self.ctx, name.into(), table))
            .await
    }

    /// Parses statements separated by semicolons. Plan each only when the one before has run.
    pub fn parse(&self, sql: &str) -> Result<Vec<Statement>> {
        self.parse_with(sql, &Parameters::new())
    }

    /// As [`Self::parse`], with values for `$1` or `$name`.
    pub fn parse_with(&self, sql: &str, values: &Parameters) -> Result<Vec<Statement>> {
        let guard = Guard::new(
            &self.secrets,
            &sql::parameters::with_texts_shown(sql, values),
        );
        let parsed =
            sql::parse_with(&self.ctx.state(), sql, values).map_err(|cause| guard.error(cause))?;
        let with_guard = |parsed| Statement {
            parsed,
            guard: guard.clone(),
        };
        Ok(parsed.into_iter().map(with_guard).collect())
    }

    /// Finds the statement's tables, and checks its names and types.
    pub async fn plan(&self, statement: Statement) -> Result<Plan> {
        let Statement { parsed, guard } = statement;
        let planning = async {
            stores::connect_warehouse(&self.ctx).await;
            sql::plan(&self.ctx, parsed).await
        };
        Ok(Plan {
            ctx: self.ctx.clone(),
            planned: guard.around(planning).await?,
            running: Arc::clone(&self.running),
            guard,
        })
    }
}

impl Plan {
    /// Whether it only reads, so that running it again, or never, does no harm.
    pub fn is_query(&self) -> bool {
        use LogicalPlan::{Analyze, Copy, Ddl, Dml, Statement};
        (self.planned.logical_plan()).is_some_and(|own| {
            !matches!(own, Analyze(_) | Copy(_) | Ddl(_) | Dml(_) | Statement(_))
        })
    }

    /// The names and types of the result's columns. A statement that gives no rows has none.
    pub async fn schema(&self) -> Result<SchemaRef> {
        self.guard.around(self.planned.schema(&self.ctx)).await
    }

    /// Carries out a definition or a setting at once. A query, an INSERT or a COPY does its work
    /// while its rows are read, so read them to their end.
    pub async fn run(self) -> Result<Rows> {
        let running = async {
            let frame = stores::connect_and_execute(&self.ctx, self.planned).await?;
            Rows::start(frame, self.guard.clone(), &self.running).await
        };
        self.guard.around(running).await
    }
}
