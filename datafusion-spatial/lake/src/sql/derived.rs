//! The statements of streaming tables and materialized views.

use std::sync::Arc;

use datafusion::arrow::array::RecordBatch;
use datafusion::catalog::{TableFunctionArgs, TableFunctionImpl, TableProvider};
use datafusion::common::{Result, TableReference, internal_err, plan_err};
use datafusion::execution::SessionState;
use datafusion::logical_expr::{DdlStatement, LogicalPlan};
use datafusion::prelude::SessionContext;
use datafusion::sql::planner::IdentNormalizer;
use datafusion::sql::sqlparser::ast::{Ident, Query};

use super::read_files::{FUNCTION, ReadFiles};
use super::statement::{Command, Statement};
use super::stream_table::StreamTable;
use super::{Planner, as_statement, plan_query};
use crate::Origin;
use crate::streaming::{self, Definition, Kind, Mode};

#[derive(Debug, Clone)]
pub enum Derived {
    Create(Box<Create>),
    Refresh {
        name: Ident,
        kind: Option<Kind>,
        is_full: bool,
    },
    Drop {
        name: Ident,
        kind: Kind,
        if_exists: bool,
    },
    Show(Kind),
}

#[derive(Debug, Clone)]
pub struct Create {
    pub definition: Definition,
    /// A call of [`FUNCTION`] without arguments stands for the stream.
    pub query: Box<Query>,
    /// A materialized view has none.
    pub stream: Option<Stream>,
}

#[derive(Debug, Clone)]
pub enum Stream {
    Files(ReadFiles),
    Table(StreamTable),
}

impl Stream {
    pub fn folder(&self) -> Option<&str> {
        match self {
            Self::Files(files) => Some(files.location()),
            Self::Table(_) => None,
        }
    }
}

/// Names are folders, and so are lower case whatever the setting.
pub fn folder_name(name: Ident) -> String {
    IdentNormalizer::new(true).normalize(name)
}

impl Derived {
    pub async fn run(
        self,
        ctx: &SessionContext,
        planner: &dyn Planner,
    ) -> Result<Option<RecordBatch>> {
        match self {
            Self::Create(mut create) => {
                create.definition.origin = Origin::current(&ctx.state());
                create.run(ctx, planner).await.map(Some)
            }
            Self::Refresh {
                name,
                kind,
                is_full,
            } => {
                let (mut state, name) = (ctx.state(), folder_name(name));
                let (text, origin) = streaming::statement_of(&state, &name, kind).await?;
                origin.iter().try_for_each(|own| own.enter(&mut state))?;
                // It shares its tables with the session.
                let ctx = &SessionContext::new_with_state(state.clone());
                let Some(Statement::Command(Command::Derived(Self::Create(mut create)))) =
                    planner.parse(&state, &text)?
                else {
                    return internal_err!("'{name}' was not made by '{text}'");
                };
                (create.definition.name, create.definition.origin) = (name, origin);
                create.definition.mode = if is_full { Mode::Full } else { Mode::Refresh };
                create.run(ctx, planner).await.map(Some)
            }
            Self::Drop {
                name,
                kind,
                if_exists,
            } => {
                streaming::drop(ctx, &folder_name(name), kind, if_exists).await?;
                Ok(None)
            }
            Self::Show(kind) => streaming::show(&ctx.state(), kind).await.map(Some),
        }
    }
}

impl Create {
    async fn run(self, ctx: &SessionContext, planner: &dyn Planner) -> Result<RecordBatch> {
        let query = as_statement(self.query);
        let mut state = ctx.state();
        let Some(stream) = self.stream else {
            let state = planner.find_tables(ctx, state, &query).await?;
            let query = plan_query(planner, state, query).await?;
            return streaming::refresh_view(ctx, &self.definition, &query).await;
        };
        // Until there are files to read, this keeps the name from being taken for a table's.
        state.register_udtf(FUNCTION, Arc::new(Files(None)));
        let state = planner.find_tables(ctx, state, &query).await?;
        let plan = |files| {
            let mut state = state.clone();
            state.register_udtf(FUNCTION, Arc::new(Files(Some(files))));
            Box::pin(plan_query(planner, state, query.clone())) as _
        };
        match stream {
            Stream::Files(files) => {
                let source = files.source(&state).await?;
                streaming::refresh_stream(ctx, &self.definition, &source, &plan).await
            }
            Stream::Table(table) => {
                let source = table.source(ctx, planner).await?;
                streaming::refresh_from_table(ctx, &self.definition, &source, &plan).await
            }
        }
    }
}

#[derive(Debug)]
struct Files(Option<Arc<dyn TableProvider>>);

impl TableFunctionImpl for Files {
    fn call_with_args(&self, arguments: TableFunctionArgs) -> Result<Arc<dyn TableProvider>> {
        match (arguments.exprs(), &self.0) {
            ([], Some(files)) => Ok(Arc::clone(files)),
            _ => plan_err!("{FUNCTION} must follow STREAM"),
        }
    }
}

/// Has the session know the table of the warehouse with this name, or all that the name may list.
pub async fn attach_table(
    ctx: &SessionContext,
    state: &SessionState,
    name: &TableReference,
) -> Result<()> {
    if name.schema() == Some("information_schema") {
        // A warehouse that is out of reach has nothing to list.
        streaming::attach_all(ctx, state).await.ok();
    }
    match in_default_schema(state, name) {
        Some(name) if !state.table_functions().contains_key(name) => {
            streaming::attach(ctx, state, name).await
        }
        _ => Ok(()),
    }
}

/// Refuses a `DROP TABLE` or `DROP VIEW` of a table of the warehouse. They only forget a name, and
/// this one would be found again.
pub async fn check_drop(ctx: &SessionContext, plan: &LogicalPlan) -> Result<()> {
    let name = match plan {
        LogicalPlan::Ddl(DdlStatement::DropTable(own)) => &own.name,
        LogicalPlan::Ddl(DdlStatement::DropView(own)) => &own.name,
        _ => return Ok(()),
    };
    let state = ctx.state();
    let Some(name) = in_default_schema(&state, name) else {
        return Ok(());
    };
    // DataFusion does not count the name in a DROP among the tables of a statement.
    streaming::attach(ctx, &state, name).await?;
    match streaming::attached_kind(ctx, name).await? {
        Some(kind) => plan_err!(
            "'{name}' is a {kind}; to delete it with its files, use DROP {} {name}",
            kind.to_string().to_uppercase()
        ),
        None => Ok(()),
    }
}

fn in_default_schema<'a>(state: &SessionState, name: &'a TableReference) -> Option<&'a str> {
    let defaults = &state.config_options().catalog;
    let is_default = name
        .catalog()
        .is_none_or(|own| own == defaults.default_catalog)
        && name
            .schema()
            .is_none_or(|own| own == defaults.default_schema);
    // A host may have a session without the default schema.
    (is_default && state.schema_for_ref(name.clone()).is_ok()).then(|| name.table())
}
