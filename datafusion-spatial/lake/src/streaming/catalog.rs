//! Derived tables by name: in the warehouse, and among a session's tables.

use std::sync::Arc;

use datafusion::arrow::array::{ArrayRef, RecordBatch, StringArray};
use datafusion::catalog::{Session, TableProvider};
use datafusion::common::{Result, TableReference, plan_err};
use datafusion::prelude::SessionContext;

use super::record::{Derived, Record};
use crate::Origin;
use crate::delta::DeltaTable;
use crate::delta::own_files::Kind;
use crate::warehouse::WarehouseFolder;

pub(super) fn folder(state: &dyn Session) -> Result<WarehouseFolder> {
    WarehouseFolder::new(state, "tables", "a streaming table or materialized view")
}

/// The table of that name in the warehouse, whether or not the session knows it.
pub(crate) async fn open(state: &dyn Session, name: &str) -> Result<Option<DeltaTable>> {
    if !WarehouseFolder::allows(name) {
        return Ok(None);
    }
    let found = Derived::find(&folder(state)?.log(name)?, None).await?;
    Ok(found.map(|own| DeltaTable::new(own.snapshot)))
}

/// The session's table of that name. Asking for one that it lacks would have it look for files.
pub(super) async fn registered(
    ctx: &SessionContext,
    name: &str,
) -> Result<Option<Arc<dyn TableProvider>>> {
    let name = TableReference::bare(name);
    match ctx.table_exist(name.clone())? {
        true => ctx.table_provider(name).await.map(Some),
        false => Ok(None),
    }
}

pub(super) fn as_attached(table: &Arc<dyn TableProvider>) -> Option<(&DeltaTable, Kind)> {
    let table = table.downcast_ref::<DeltaTable>()?;
    Some((table, table.attached_as?))
}

/// What the session's table of that name is, if it comes from the warehouse.
pub async fn attached_kind(ctx: &SessionContext, name: &str) -> Result<Option<Kind>> {
    let table = registered(ctx, name).await?;
    Ok(table.as_ref().and_then(as_attached).map(|(_, kind)| kind))
}

/// Makes a name mean what it now does in the warehouse, unless the session has its own use for it.
pub async fn attach(ctx: &SessionContext, state: &dyn Session, name: &str) -> Result<()> {
    if !WarehouseFolder::allows(name) {
        return Ok(());
    }
    let table = registered(ctx, name).await?;
    let attached = table.as_ref().and_then(as_attached).map(|(own, _)| own);
    if table.is_some() && attached.is_none() {
        return Ok(());
    }
    let log = folder(state)?.log(name)?;
    let known = attached.filter(|own| own.log().url == log.url);
    let found = Derived::find(&log, known.map(DeltaTable::known).as_ref()).await?;
    if attached.is_some() {
        ctx.deregister_table(TableReference::bare(name))?;
    }
    if let Some(Derived { snapshot, record }) = found {
        let mut table = DeltaTable::new(snapshot);
        table.attached_as = Some(record.kind);
        let outcome = ctx.register_table(TableReference::bare(name), Arc::new(table));
        // Another statement of the session may have been quicker.
        if outcome.is_err() && attached_kind(ctx, name).await?.is_none() {
            outcome?;
        }
    }
    Ok(())
}

/// For a list of the session's tables, which one that cannot be read should not spoil.
pub async fn attach_all(ctx: &SessionContext, state: &dyn Session) -> Result<()> {
    for name in folder(state)?.names().await? {
        attach(ctx, state, &name).await.ok();
    }
    Ok(())
}

/// The statement that last made or refreshed a table, and where it was given.
pub async fn statement_of(
    state: &dyn Session,
    name: &str,
    kind: Option<Kind>,
) -> Result<(String, Option<Origin>)> {
    let folder = folder(state)?;
    match Derived::find(&folder.log(name)?, None).await? {
        Some(found) => {
            check_kind(name, &found.record, kind)?;
            Ok((found.record.statement, found.record.origin))
        }
        None => missing(&folder, name, kind),
    }
}

pub(super) fn check_kind(name: &str, record: &Record, wanted: Option<Kind>) -> Result<()> {
    match wanted {
        Some(wanted) if wanted != record.kind => {
            plan_err!("'{name}' is a {}, not a {wanted}", record.kind)
        }
        _ => Ok(()),
    }
}

fn missing<T>(folder: &WarehouseFolder, name: &str, kind: Option<Kind>) -> Result<T> {
    let kind = kind.map_or("table".to_owned(), |own| own.to_string());
    plan_err!("there is no {kind} '{name}' in {}", folder.url)
}

/// Deletes a table with its files, once it has read it and found it to be of that kind.
pub async fn drop(ctx: &SessionContext, name: &str, kind: Kind, if_exists: bool) -> Result<()> {
    let state = ctx.state();
    let folder = folder(&state)?;
    folder.finish_removal(name).await?;
    let found = Derived::find(&folder.log(name)?, None).await;
    match found.map_err(|cause| cause.context(format!("nothing of '{name}' was deleted")))? {
        Some(found) => check_kind(name, &found.record, Some(kind))?,
        None if if_exists => return Ok(()),
        None => return missing(&folder, name, Some(kind)),
    }
    folder.begin_removal(name).await?;
    folder.finish_removal(name).await?;
    attach(ctx, &state, name).await
}

pub async fn show(state: &dyn Session, kind: Kind) -> Result<RecordBatch> {
    let (folder, mut rows) = (folder(state)?, Vec::new());
    for name in folder.names().await? {
        let log = folder.log(&name)?;
        if let Some(Derived { record, .. }) = Derived::find(&log, None).await?
            && record.kind == kind
        {
            let location = log.url.to_string();
            rows.push([
                Some(name),
                record.comment,
                Some(location),
                Some(record.statement),
            ]);
        }
    }
    listing(&rows)
}

pub(crate) fn listing(rows: &[[Option<String>; 4]]) -> Result<RecordBatch> {
    let names = ["name", "comment", "location", "definition"].into_iter();
    let columns = names.enumerate().map(|(column, name)| {
        let texts = StringArray::from_iter(rows.iter().map(|row| row[column].as_deref()));
        (name, Arc::new(texts) as ArrayRef, true)
    });
    Ok(RecordBatch::try_from_iter_with_nullable(columns)?)
}
