//! Giving a table other columns, in one commit.
//!
//! Column mapping would spare the rewrite of a rename or a drop, but many readers lack it.

use std::sync::Arc;

use datafusion::arrow::datatypes::{FieldRef, Schema};
use datafusion::catalog::{Session, TableProvider};
use datafusion::common::{Result, internal_err};
use datafusion::logical_expr::LogicalPlan;
use datafusion::physical_plan::execute_stream;
use datafusion_spatial_metrics::target_file_size;
use deltalake_core::protocol::SaveMode;

use super::change::check_has_no_change_feed;
use super::clustering::key_property;
use super::commit::named;
use super::declared::{ColumnClauses, with_declarations};
use super::insert::{check_rules, clearing};
use super::{Columns, Cut, DeltaTable, Fidelity, NewFiles, Snapshot, Writer, definition};
use crate::progress::Task;

pub struct Alteration<'a> {
    /// Its name in the table's history.
    pub operation: &'static str,
    /// The new columns, each with its place among the old ones.
    pub columns: Vec<(Option<usize>, FieldRef)>,
    /// The table's rows with the new columns, unless its files will do as they are.
    pub rows: Option<&'a LogicalPlan>,
    /// For each new column, if the log is to keep all that is declared of it.
    pub clauses: Option<Vec<ColumnClauses>>,
}

pub async fn alter(
    state: &dyn Session,
    table: &dyn TableProvider,
    alteration: Alteration<'_>,
) -> Result<DeltaTable> {
    let Some(table) = table.downcast_ref::<DeltaTable>() else {
        return internal_err!("{table:?} is no Delta table");
    };
    let read = table.current_to_write().await?;
    let check = |version: &Snapshot| match alteration.rows {
        Some(_) => check_rules(version, SaveMode::Overwrite).and(check_has_no_change_feed(version)),
        None => check_rules(version, SaveMode::Append),
    };
    check(&read)?;
    let (log, columns) = (&read.log, alteration.new_columns(table.columns())?);
    let define = |version: &Snapshot| {
        let key = version.cluster_key(table.columns());
        let key =
            key.and_then(|own| own.renamed(|name| alteration.new_name(table.columns(), name)));
        definition(
            log,
            Some(version),
            &columns,
            [key_property(key.as_ref())].into(),
        )
    };
    let (operation, _) = define(&read)?;
    let files = match alteration.rows {
        Some(rows) => write(state, &read, &columns, rows).await?,
        None => NewFiles::none(log),
    };
    let prepare = |latest: Option<&Snapshot>| {
        let same = read.same_table(latest)?;
        check(same)?;
        let mut actions = vec![named(&operation, alteration.operation)];
        actions.extend(define(same)?.1);
        if alteration.rows.is_some() {
            actions.extend(clearing(&read, latest)?);
        }
        Ok(actions)
    };
    (log.commit(Some(&read), operation.clone(), files, prepare)).await?;
    Ok(DeltaTable::new(log.existing(None).await?))
}

async fn write(
    state: &dyn Session,
    read: &Snapshot,
    columns: &Columns,
    rows: &LogicalPlan,
) -> Result<NewFiles> {
    let total = read.files.iter().map(|own| own.live_rows()).sum();
    let (task, context) = (Task::start(state, "ALTER TABLE", total), state.task_ctx());
    let rows = state.create_physical_plan(rows).await?;
    let mut writer = Writer::new(&read.log, columns, &context)?;
    let rows = async { Ok(task.writing(task.reading(execute_stream(rows, context)?))) };
    let cut = Cut::Bytes(target_file_size(state.config_options())?);
    writer.write(rows, cut).await?;
    Ok(writer.finish())
}

impl Alteration<'_> {
    /// `None` if the column is dropped.
    fn new_name(&self, old: &Columns, name: &str) -> Option<String> {
        let was = Some(old.shown.index_of(name).ok()?);
        let column = self.columns.iter().find(|own| own.0 == was)?;
        Some(column.1.name().clone())
    }

    /// A column whose type stays keeps all that the log says of it, such as a comment.
    fn new_columns(&self, old: &Columns) -> Result<Columns> {
        let mut fields = Vec::new();
        for (was, field) in &self.columns {
            let has_same_type = |&place: &usize| {
                let own = old.shown.field(place);
                (own.data_type(), own.metadata()) == (field.data_type(), field.metadata())
            };
            let mut logged = match was.filter(has_same_type) {
                Some(place) => old.logged.field(place).clone(),
                None => {
                    let alone = Schema::new(vec![Arc::clone(field)]);
                    Columns::new(&alone, &[], Fidelity::Nearest)?
                        .logged
                        .field(0)
                        .clone()
                }
            };
            logged.set_name(field.name());
            logged.set_nullable(field.is_nullable());
            // The session may have declared plain binary to be geometry.
            if was.is_some_and(|own| has_same_type(&own)) {
                logged.metadata_mut().extend(field.metadata().clone());
            }
            fields.push(logged);
        }
        let partitioned_by = old.partitioned_by.iter();
        let partitioned_by =
            Vec::from_iter(partitioned_by.filter_map(|own| self.new_name(old, own)));
        let mut logged = Schema::new(fields);
        if let Some(clauses) = &self.clauses {
            let given = Vec::from_iter(self.columns.iter().map(|own| Arc::clone(&own.1)));
            logged = with_declarations(&logged, &Schema::new(given), clauses)?;
        }
        Columns::of_logged(&logged, &partitioned_by)
    }
}
