//! One version of a table.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use chrono::{DateTime, Utc};
use datafusion::arrow::array::{AsArray, RecordBatch};
use datafusion::arrow::compute::cast;
use datafusion::arrow::datatypes::{DataType, FieldRef, Schema, SchemaRef};
use datafusion::catalog::Session;
use datafusion::common::{Result, ScalarValue, exec_err, not_impl_err};
use datafusion::datasource::listing::{ListingTableUrl, PartitionedFile};
use datafusion_spatial_common::position::OrderedByTime;
use datafusion_spatial_metrics::Layout;
use delta_kernel::actions::deletion_vector::DeletionVectorDescriptor as KernelDescriptor;
use delta_kernel::expressions::Scalar;
use deltalake_core::DeltaTableError;
use deltalake_core::kernel::transaction::PROTOCOL;
use deltalake_core::kernel::{
    Action, Add, DeletionVectorDescriptor, EagerSnapshot, Protocol, Remove,
};
use deltalake_core::table::config::TablePropertiesExt;
use deltalake_core::table::state::DeltaTableState;
use object_store::ObjectMeta;
use object_store::path::Path;
use percent_encoding::percent_decode_str;

use super::file_set::{FileSet, LiveRows};
use super::{Columns, Deletions, Log, LogStatistics, features};

pub(crate) struct Snapshot {
    pub log: Log,
    pub state: EagerSnapshot,
    /// The table's, without the features that ask nothing more of a writer.
    pub(super) checked_protocol: Protocol,
    pub commit_file: Option<ObjectMeta>,
    pub columns: Columns,
    pub files: Vec<DataFile>,
    /// A row for each file, with the structs `min`, `max` and `null_count`.
    pub statistics: Option<RecordBatch>,
    /// The last of the versions after this one, with its commit, if this process has made them all
    /// and they only add files.
    last_append: Mutex<Option<(u64, ObjectMeta)>>,
}

pub(crate) struct DataFile {
    /// Without its statistics.
    pub add: Add,
    /// The path of `add` is decoded. This is the log's own spelling, by which readers know the file.
    pub logged_path: String,
    /// With those that are deleted.
    pub rows: Option<usize>,
}

impl DataFile {
    pub fn size(&self) -> u64 {
        self.add.size.max(0) as u64
    }

    pub fn live_rows(&self) -> Option<usize> {
        let deleted = self.add.deletion_vector.as_ref();
        (self.rows?).checked_sub(deleted.map_or(0, |own| own.cardinality as usize))
    }

    pub fn tag(&self, name: &str) -> Option<&str> {
        self.add.tags.as_ref()?.get(name)?.as_deref()
    }

    /// Whether the two have the same rows.
    pub fn is(&self, other: &Self) -> bool {
        self.logged_path == other.logged_path
            && self.add.deletion_vector == other.add.deletion_vector
    }

    /// The same in any two versions that have these rows, however they spell the path.
    pub fn identity(&self) -> (&str, Option<(&str, i32)>) {
        let vector = self.add.deletion_vector.as_ref();
        let vector = vector.map(|own| (own.path_or_inline_dv.as_str(), own.offset.unwrap_or(0)));
        (&self.add.path, vector)
    }

    pub fn removal(&self, data_change: bool) -> Action {
        Action::Remove(Remove {
            path: self.logged_path.clone(),
            data_change,
            deletion_timestamp: Some(Utc::now().timestamp_millis()),
            extended_file_metadata: Some(true),
            partition_values: Some(self.add.partition_values.clone()),
            size: Some(self.add.size),
            deletion_vector: self.add.deletion_vector.clone(),
            ..Remove::default()
        })
    }
}

impl Snapshot {
    pub fn new(log: Log, state: EagerSnapshot, commit_file: Option<ObjectMeta>) -> Result<Self> {
        let checked_protocol = features::check_for_reading(state.protocol())?;
        let files = state.try_log_data()?.into_iter().map(|file| {
            #[expect(deprecated, reason = "nothing else gives a file's tags")]
            let add = file.add_action();
            DataFile {
                logged_path: add.path.clone(),
                add: Add { stats: None, ..add },
                rows: file.num_records(),
            }
        });
        let mut snapshot = Self {
            columns: Columns::of_log(&state.schema(), state.metadata().partition_columns())?,
            files: files.collect(),
            statistics: None,
            last_append: Mutex::default(),
            log,
            state,
            checked_protocol,
            commit_file,
        };
        if !snapshot.maps_columns() {
            let actions = snapshot.state.add_actions_table(false)?;
            // Only this has the paths undecoded. A table that maps its columns is never written.
            let paths = cast(&actions["path"], &DataType::Utf8)?;
            for (file, path) in snapshot.files.iter_mut().zip(paths.as_string::<i32>()) {
                path.unwrap_or_default().clone_into(&mut file.logged_path);
            }
            // The bounds of a float are not those of the double that it is widened to.
            let are_usable = !features::widens_types(snapshot.state.protocol());
            snapshot.statistics = are_usable.then_some(actions);
        }
        Ok(snapshot)
    }

    pub fn version(&self) -> u64 {
        self.state.version()
    }

    /// The actions that would add some of the files again, with their statistics and tags.
    pub fn additions(&self, is_wanted: impl Fn(&DataFile) -> bool) -> Result<Vec<Action>> {
        let files = self.state.try_log_data()?.into_iter().zip(&self.files);
        let wanted = files.filter(|(_, own)| is_wanted(own));
        let additions = wanted.map(|(logged, own)| {
            Action::Add(Add {
                stats: logged.stats(),
                data_change: true,
                ..own.add.clone()
            })
        });
        Ok(additions.collect())
    }

    pub fn last_append(&self) -> MutexGuard<'_, Option<(u64, ObjectMeta)>> {
        self.last_append
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
    }

    /// The same for two versions with the same rows in the same files.
    pub fn digest_of_files(&self) -> u64 {
        let digest = |file: &DataFile| {
            let vector = file.add.deletion_vector.as_ref();
            let vector = vector.map(|own| (&own.path_or_inline_dv, own.offset));
            let identity = (
                &file.logged_path,
                file.add.size,
                file.add.modification_time,
                vector,
            );
            BuildHasherDefault::<DefaultHasher>::default().hash_one(identity)
        };
        self.files.iter().map(digest).fold(0, u64::wrapping_add)
    }

    pub fn table_state(&self) -> DeltaTableState {
        DeltaTableState::new(self.state.clone())
    }

    pub fn property(&self, name: &str) -> Option<&str> {
        (self.state.metadata().configuration().get(name)).map(String::as_str)
    }

    /// How long a file is kept for the readers of earlier versions.
    pub fn retention(&self) -> Duration {
        let properties = self.state.table_properties();
        properties.deleted_file_retention_duration()
    }

    pub fn check_protocol_for_writing(&self) -> Result<()> {
        Ok((PROTOCOL.can_write_to(self)).map_err(DeltaTableError::from)?)
    }

    /// The later version, unless it is of another table or has other columns.
    pub fn same_table<'a>(&self, later: Option<&'a Self>) -> Result<&'a Self> {
        let id = |snapshot: &Self| snapshot.state.metadata().id().to_owned();
        match later {
            Some(later) if id(later) == id(self) && later.columns == self.columns => Ok(later),
            _ => exec_err!(
                "another writer changed the columns of {} or replaced it; nothing was written",
                self.log.url
            ),
        }
    }

    pub fn partition_value(&self, file: usize, field: &FieldRef) -> Result<ScalarValue> {
        let values = &self.files[file].add.partition_values;
        let text = values.get(&self.stored_name(field.name()));
        let schema = self.state.schema();
        let logged = schema.field(field.name());
        let logged = logged.and_then(|own| own.data_type().as_primitive_opt());
        let (Some(Some(text)), Some(logged)) = (text, logged) else {
            return ScalarValue::try_from(field.data_type());
        };
        let array = (logged.parse_scalar(text)).and_then(|own: Scalar| own.to_array(1));
        let array = array.map_err(DeltaTableError::from)?;
        ScalarValue::try_from_array(&array, 0)?.cast_to(field.data_type())
    }

    /// Some of the files, to be read as `schema`. Its columns get their names in the files.
    pub fn file_set(
        self: &Arc<Self>,
        state: &dyn Session,
        schema: &Schema,
        positions: impl IntoIterator<Item = usize>,
    ) -> Result<FileSet> {
        let (constants, stored) = self.split(schema);
        let renamed = |fields: &[FieldRef]| -> Vec<FieldRef> {
            fields.iter().map(|own| self.stored_field(own)).collect()
        };
        let mut options = state.default_table_options().parquet;
        // Spark's timestamps would overflow as nanoseconds.
        options.global.coerce_int96 = Some("us".to_owned());
        let files = positions.into_iter().map(|own| self.file(own, &constants));
        Ok(FileSet {
            store: self.log.url.object_store(),
            file_schema: Arc::new(Schema::new_with_metadata(
                renamed(&stored),
                schema.metadata().clone(),
            )),
            constants: renamed(&constants),
            options,
            files: files.collect::<Result<_>>()?,
            numbers_rows: false,
        })
    }

    pub fn layout(self: &Arc<Self>, schema: &SchemaRef) -> Result<Layout> {
        let (constants, _) = self.split(schema);
        let files = (0..self.files.len()).map(|own| self.file(own, &constants));
        Ok(Layout {
            schema: Arc::clone(schema),
            partition_columns: self.columns.partitioned_by.clone(),
            store: self.log.url.object_store(),
            files: files.collect::<Result<_>>()?,
            statistics: Arc::new(LogStatistics::as_written(self, schema)),
        })
    }

    /// The partition columns, and the others.
    fn split(&self, schema: &Schema) -> (Vec<FieldRef>, Vec<FieldRef>) {
        let fields = schema.fields().iter().cloned();
        fields.partition(|field| self.columns.partitioned_by.contains(field.name()))
    }

    fn file(self: &Arc<Self>, position: usize, constants: &[FieldRef]) -> Result<PartitionedFile> {
        let own = &self.files[position];
        let values = constants.iter().map(|f| self.partition_value(position, f));
        let mut file = PartitionedFile::new_from_meta(ObjectMeta {
            location: self.path_of(&own.add.path)?,
            last_modified: DateTime::from_timestamp_millis(own.add.modification_time)
                .unwrap_or_default(),
            size: own.size(),
            e_tag: None,
            version: None,
        })
        .with_partition_values(values.collect::<Result<_>>()?)
        .with_extension(OrderedByTime);
        // Pruning finds the boxes in a file by the names of its columns.
        if !self.maps_by_id() {
            file.extensions.insert(self.boxes_of(position));
        }
        if let Some(rows) = own.live_rows() {
            file.extensions.insert(LiveRows(rows));
        }
        if let Some(vector) = &own.add.deletion_vector {
            file.extensions.insert(Deletions {
                log: self.log.clone(),
                vector: vector.clone(),
                rows: own.rows,
            });
        }
        Ok(file)
    }

    /// The decoded paths of a file and of its deletion vector.
    pub fn paths_of(&self, file: &DataFile) -> Result<Vec<String>> {
        let vector = (file.add.deletion_vector.clone()).map(|own| self.vector_path(own));
        let paths = [Some(file.add.path.clone()), vector.transpose()?.flatten()];
        Ok(paths.into_iter().flatten().collect())
    }

    /// It is decoded. `None` if the vector is in the log itself.
    pub fn vector_path(&self, vector: DeletionVectorDescriptor) -> Result<Option<String>> {
        let url = KernelDescriptor::try_from(vector)
            .and_then(|own| own.absolute_path(self.log.url.get_url()))
            .map_err(DeltaTableError::from)?;
        Ok(url.map(|own| percent_decode_str(own.as_str()).decode_utf8_lossy().into()))
    }

    /// Where a decoded path of the log leads, if that is within the table's folder.
    pub fn path_in_folder(&self, logged: &str) -> Option<Path> {
        let path = self.path_of(logged).ok()?;
        Some(path.prefix_match(self.log.url.prefix())?.collect())
    }

    /// A path is a URL or relative to the table. A shallow clone names the files of another table.
    pub fn path_of(&self, logged: &str) -> Result<Path> {
        let root = &self.log.url;
        let is_url = |(scheme, _): (&str, _)| scheme.chars().all(|c| c.is_ascii_alphanumeric());
        let is_url = logged.split_once(":/").is_some_and(is_url);
        if !is_url && let Ok(path) = Path::parse(format!("{}/{logged}", root.prefix())) {
            return Ok(path);
        }
        // The log's reader has decoded it already.
        let encoded = (logged.replace('%', "%25").replace('#', "%23")).replace('?', "%3F");
        let url = root.get_url().join(&encoded).ok();
        match url
            .map(|url| ListingTableUrl::try_new(url, None))
            .transpose()?
        {
            Some(url) if url.object_store() == root.object_store() => Ok(url.prefix().clone()),
            _ => not_impl_err!("{root} has a file in another store: {logged}"),
        }
    }
}
