//! ``delta.`path` ``, and tables that are read as of a version or are described.

use std::ops::ControlFlow;
use std::sync::Arc;

use datafusion::catalog::TableProvider;
use datafusion::common::{Result, TableReference, plan_datafusion_err, plan_err};
use datafusion::execution::SessionState;
use datafusion::sql::parser::Statement;
use datafusion::sql::planner::object_name_to_table_reference;
use datafusion::sql::sqlparser::ast::{
    Ident, ObjectName, TableAlias, TableFactor, Visitor, VisitorMut,
};
use datafusion_spatial_lake::delta::{DeltaTable, path_in_name};
use datafusion_spatial_lake::sql::TableAspect;
use datafusion_spatial_metrics::InstalledLake;

use super::locations::{self, Tables};
use crate::mends;
use crate::sql::lake::QueryPlanner;

/// Gives a state that also has these as tables. `names` are all that the statement reads.
pub async fn open_all(
    mut state: SessionState,
    statement: &Statement,
    names: &[TableReference],
    may_read_files: bool,
) -> Result<SessionState> {
    let aspects = aspects_in(&state, statement)?;
    for name in names {
        let (Some(path), Some(schema)) = (path_in_name(&state, name), name.schema()) else {
            continue;
        };
        if may_read_files {
            let tables = Tables::from([(path.to_owned(), at(&state, path).await?)]);
            locations::add_tables(&mut state, Some(schema), tables);
        } else if !(aspects.iter()).any(|(own, aspect)| own == name && aspect.is_description()) {
            return locations::refuse_files();
        }
    }
    for (name, aspect) in aspects {
        if !names.contains(&name) {
            let words = aspect.words();
            return plan_err!("{words} needs a Delta table, which the query '{name}' is not");
        }
        let table = find(&state, &name, aspect.is_description()).await?;
        let is_named = path_in_name(&state, &name).is_none()
            && (state.schema_for_ref(name.clone())).is_ok_and(|own| own.table_exist(name.table()));
        let name = is_named.then(|| name.to_string());
        let table = aspect.open(&state, &QueryPlanner, table.as_ref(), name);
        let table = table.await?;
        locations::add(&mut state, aspect.to_string(), table);
    }
    Ok(state)
}

async fn at(state: &SessionState, path: &str) -> Result<Arc<dyn TableProvider>> {
    locations::connect_if_remote(state, path).await?;
    Ok(Arc::new(DeltaTable::open(state.runtime_env(), path).await?))
}

/// Any session may describe a location, as it may measure or vacuum one.
async fn find(
    state: &SessionState,
    name: &TableReference,
    is_described: bool,
) -> Result<Arc<dyn TableProvider>> {
    if let Some(path) = path_in_name(state, name).filter(|_| is_described) {
        return at(state, path).await;
    }
    let tables = state.schema_for_ref(name.clone())?;
    let mut table = tables.table(name.table()).await?;
    if table.is_none()
        && is_described
        && name.schema().is_none()
        && let Some(lake) = InstalledLake::of(state)
    {
        table = lake.table_at(state, name.table()).await?;
    }
    table.ok_or_else(|| plan_datafusion_err!("table '{name}' not found"))
}

/// One within the value of another comes first.
fn aspects_in(
    state: &SessionState,
    statement: &Statement,
) -> Result<Vec<(TableReference, TableAspect)>> {
    struct Search(Vec<TableAspect>);

    impl Visitor for Search {
        type Break = ();

        fn post_visit_table_factor(&mut self, table: &TableFactor) -> ControlFlow<()> {
            self.0.extend(TableAspect::of(table));
            ControlFlow::Continue(())
        }
    }
    let mut search = Search(Vec::new());
    super::search(statement, &mut search);
    let folds_case = state.config_options().sql_parser.enable_ident_normalization;
    let named = |own: TableAspect| {
        let name = object_name_to_table_reference(own.table.clone(), folds_case)?;
        Ok((name, own))
    };
    search.0.into_iter().map(named).collect()
}

/// Replaces each by the name that [`open_all`] gave it. Its alias is the name of its table.
pub fn name_as_tables(statement: &mut Statement) {
    replace(statement, |aspect, alias| {
        let name = aspect.table.0.last()?.as_ident()?.clone();
        alias.get_or_insert(TableAlias {
            explicit: true,
            name,
            columns: Vec::new(),
            at: None,
        });
        Some(Ident::with_quote('"', aspect.to_string()))
    });
}

/// The text of a statement, with `AS OF` as it was written.
pub fn text_of(mut statement: Statement) -> String {
    replace(&mut statement, |aspect, _| {
        (!aspect.is_description()).then(|| Ident::new(aspect.to_string()))
    });
    statement.to_string()
}

type Naming = fn(&TableAspect, &mut Option<TableAlias>) -> Option<Ident>;

fn replace(statement: &mut Statement, naming: Naming) {
    struct Namer(Naming);

    impl VisitorMut for Namer {
        type Break = ();

        fn pre_visit_table_factor(&mut self, table: &mut TableFactor) -> ControlFlow<()> {
            if let Some(aspect) = TableAspect::of(table)
                && let TableFactor::Table {
                    name, alias, args, ..
                } = table
                && let Some(own) = self.0(&aspect, alias)
            {
                (*name, *args) = (ObjectName::from(vec![own]), None);
            }
            ControlFlow::Continue(())
        }
    }
    let _ = mends::visit(statement, &mut Namer(naming));
}
