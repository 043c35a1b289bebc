//! The indexes that could stand in for a scan.
//!
//! An optimizer rule cannot wait for a store, so this is done while the scan is planned.

use std::collections::HashSet;
use std::sync::Arc;

use datafusion::arrow::datatypes::{Schema, SchemaRef};
use datafusion::catalog::Session;
use datafusion::common::Result;
use datafusion::datasource::listing::PartitionedFile;
use datafusion::datasource::physical_plan::{FileGroup, FileScanConfig};
use datafusion::physical_expr::PhysicalExprRef;
use datafusion::physical_expr::expressions::{col, in_list, lit};
use datafusion_spatial_common::SpatialOptions;
use object_store::path::Path;

use super::catalog::{Index, IndexCatalog};
use super::columns::reads_alike;
use super::cost;
use super::readers::Lease;
use super::record::{Identity, SOURCE_FILE, source_file_field};
use crate::delta::file_set::names_of;

/// An extension of a scan's first file. An error is the reason that an index is of no use.
pub(super) struct Offers(pub Vec<Result<Offer, String>>);

pub(super) struct Offer {
    pub index: Arc<Index>,
    /// What the scan gave when it was planned.
    pub output: SchemaRef,
    /// The files of the scan whose rows the index has.
    pub fresh: HashSet<Path>,
    /// Of all files of the index, in order, or `None` if it has none.
    pub scan: Option<FileScanConfig>,
    /// If the index has rows of other files too, the scan also gives [`SOURCE_FILE`] for this.
    pub filter: Option<PhysicalExprRef>,
    /// The cost of reading all of the index, over that of reading the fresh files.
    pub relative_cost: Option<f64>,
    pub lease: Arc<Lease>,
}

pub(super) fn files(scan: &FileScanConfig) -> impl Iterator<Item = &PartitionedFile> {
    scan.file_groups.iter().flat_map(FileGroup::iter)
}

/// An index that cannot be read never fails a query: it is only a faster way to the same rows.
pub(crate) async fn offer(state: &dyn Session, scan: &mut FileScanConfig) -> Result<()> {
    if !SpatialOptions::of(state.config_options()).enable_indexes {
        return Ok(());
    }
    let offers = match offers(state, scan).await {
        Ok(offers) => offers,
        Err(cause) => vec![Err(format!("the warehouse cannot be read: {cause}"))],
    };
    let first = scan.file_groups.iter_mut().find(|own| !own.is_empty());
    if let Some(group) = first.filter(|_| !offers.is_empty()) {
        group[0].extensions.insert(Offers(offers));
    }
    Ok(())
}

async fn offers(state: &dyn Session, scan: &FileScanConfig) -> Result<Vec<Result<Offer, String>>> {
    let warehouse = IndexCatalog::of(state)?;
    let mut offers = Vec::new();
    for name in warehouse.folder.names().await? {
        let lease = Lease::take(&warehouse.folder.log(&name)?);
        let offer = match warehouse.find(&name).await {
            Ok(Some(index)) if concerns(&index, scan) => consider(state, index, lease, scan).await,
            Ok(_) => continue,
            Err(cause) => Err(cause),
        };
        let offer = offer.unwrap_or_else(|cause| {
            Err(format!("cannot be read: {}", cause.find_root().message()))
        });
        offers.push(offer.map_err(|reason| format!("{name} {reason}")));
    }
    Ok(offers)
}

fn concerns(index: &Index, scan: &FileScanConfig) -> bool {
    index.source_urls.iter().any(|url| {
        url.object_store() == scan.object_store_url
            && files(scan).any(|file| file.path().prefix_matches(url.prefix()))
    })
}

async fn consider(
    state: &dyn Session,
    index: Arc<Index>,
    lease: Arc<Lease>,
    scan: &FileScanConfig,
) -> Result<Result<Offer, String>> {
    let output = scan.projected_schema()?;
    if let Some(reason) = obstacle(&index, scan, &output)? {
        return Ok(Err(reason));
    }
    let (mut fresh, mut wanted) = (HashSet::new(), HashSet::new());
    for file in files(scan) {
        if let Some(&id) = index.ids.get(&Identity::of(&scan.object_store_url, file)) {
            fresh.insert(file.path().clone());
            wanted.insert(id);
        }
    }
    if fresh.is_empty() {
        return Ok(Err("has none of these files; refresh it".to_owned()));
    }

    let ids = index.record.files.iter().map(|file| file.id);
    let (wanted, unwanted): (Vec<_>, Vec<_>) = ids.partition(|id| wanted.contains(id));
    let mut fields = output.fields().to_vec();
    fields.extend((!unwanted.is_empty()).then(source_file_field));
    let schema = Schema::new_with_metadata(fields, output.metadata().clone());
    let filter = (!unwanted.is_empty()).then(|| from_files(&schema, &wanted, &unwanted));
    let own = &index.snapshot;
    let own = own.file_set(state, &schema, 0..own.files.len())?;
    let partitions = state.config().target_partitions();
    let mut scans = own.scans(state, &names_of(&schema), partitions).await?;
    if index
        .snapshot
        .files
        .iter()
        .any(|f| f.add.deletion_vector.is_some())
    {
        return Ok(Err("has had rows deleted by another program".to_owned()));
    }
    let replaced = files(scan)
        .filter(|file| fresh.contains(file.path()))
        .collect();
    let costs = futures::join!(
        cost::of_reading(state, &own.store, own.files.iter().collect(), &schema),
        cost::of_reading(state, &scan.object_store_url, replaced, &output),
    );
    Ok(Ok(Offer {
        relative_cost: costs.0.zip(costs.1).map(|(index, table)| index / table),
        lease,
        filter: filter.transpose()?,
        scan: scans.pop(),
        index,
        output,
        fresh,
    }))
}

fn obstacle(index: &Index, scan: &FileScanConfig, output: &Schema) -> Result<Option<String>> {
    let record = &index.record;
    if record.dropped {
        return Ok(Some("is dropped".to_owned()));
    }
    if scan.expr_adapter_factory.is_some() {
        return Ok(Some(
            "cannot follow the host's mapping of columns".to_owned(),
        ));
    }
    let columns = record.columns();
    for field in output.fields() {
        let name = field.name();
        if !columns.contains(&name.as_str()) {
            return Ok(Some(format!("lacks column {name}")));
        }
        // The same files may have been opened with other types, which give other values.
        let recorded = index.source_schema.field_with_name(name)?;
        let is_partition = scan.table_partition_cols().find(name).is_some();
        if !reads_alike(recorded, field)? || record.partition_columns.contains(name) != is_partition
        {
            return Ok(Some(format!("has another type for column {name}")));
        }
    }
    Ok(None)
}

/// Keeps the rows of the `wanted` source files, by the shorter list. An empty `wanted` is not used.
pub(super) fn from_files(
    schema: &Schema,
    wanted: &[i64],
    unwanted: &[i64],
) -> Result<PhysicalExprRef> {
    if unwanted.is_empty() {
        return Ok(lit(true));
    }
    let is_negated = wanted.is_empty() || unwanted.len() < wanted.len();
    let ids = if is_negated { unwanted } else { wanted };
    let ids = ids.iter().map(|&id| lit(id)).collect();
    in_list(col(SOURCE_FILE, schema)?, ids, &is_negated, schema)
}
