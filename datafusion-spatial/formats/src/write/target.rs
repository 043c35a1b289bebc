//! Where a write goes, and what becomes of the data that is there.

use std::collections::HashSet;
use std::path::PathBuf;

use datafusion::common::{Result, exec_err, plan_err};
use datafusion::datasource::file_format::write::get_writer_schema;
use datafusion::datasource::listing::ListingTableUrl;
use datafusion::datasource::physical_plan::FileSinkConfig;
use object_store::path::Path;
use object_store::{ObjectStore, ObjectStoreExt};

use super::Mode;
use super::partitions::Partitions;
use crate::location::Location;
use crate::location::kind::{self, Kind};

#[derive(Debug, Clone)]
pub struct Target {
    location: Location,
    pub is_one_file: bool,
    pub partitions: Partitions,
    pub mode: Option<Mode>,
    extension: String,
    /// What the names of the files in a folder begin with. It is drawn for each run, unless a
    /// task that is run again must replace its own files.
    pub write_id: Option<String>,
}

impl Target {
    pub fn new(config: &FileSinkConfig, mode: Option<Mode>) -> Result<Self> {
        // Only COPY gives its text, in which DataFusion has taken `[` for the start of a glob.
        let (text, parsed) = (&config.original_url, &config.table_paths[0]);
        let mut location = match text.as_str() {
            "" => Location::literal(parsed.as_str())?,
            _ => Location::literal(text)?,
        };
        if text.contains(['*', '?']) && Location::parse(text)?.glob().is_some() {
            return plan_err!("COPY writes to a file or a folder, but '{text}' is a glob");
        }
        let names = config.table_partition_cols.iter();
        let names: Vec<_> = names.map(|(name, _)| name.clone()).collect();
        let is_one_file =
            names.is_empty() && config.file_output_mode.single_file_output(location.url());
        if !names.is_empty() && get_writer_schema(config).fields().is_empty() {
            return plan_err!("PARTITIONED BY names every column, which leaves none for the files");
        }
        if is_one_file && mode == Some(Mode::Append) {
            return plan_err!("mode 'append' adds files to a folder, but '{text}' is one file");
        }
        let on_disk = location.url().get_url().to_file_path();
        let is_no_folder = |own: PathBuf| {
            let own = own.components().as_path();
            own.exists() && !own.is_dir()
        };
        if !is_one_file && on_disk.is_ok_and(is_no_folder) {
            return plan_err!("'{location}' would be a folder of files, but a file has that name");
        }
        if !is_one_file && !location.url().is_collection() {
            location = Location::literal(&format!("{location}/"))?;
        }
        Ok(Self {
            location,
            is_one_file,
            partitions: Partitions::new(&config.output_schema, names)?,
            mode: if text.is_empty() {
                Some(Mode::Append)
            } else {
                mode
            },
            extension: config.file_extension.clone(),
            write_id: None,
        })
    }

    pub fn url(&self) -> &ListingTableUrl {
        self.location.url()
    }

    /// The one file, or the folder.
    pub fn root(&self) -> &Path {
        self.url().prefix()
    }

    #[must_use]
    pub fn for_one_run(&self) -> Self {
        Self {
            write_id: Some(self.write_id.clone().unwrap_or_else(new_id)),
            ..self.clone()
        }
    }

    /// The path of a write's file of that number. Files sort in the order of their numbers.
    pub fn file_in(&self, folder: &Path, number: usize) -> Path {
        match self.write_id.as_deref().filter(|_| !self.is_one_file) {
            Some(id) => (folder.clone()).join(format!("{id}_{number:05}.{}", self.extension)),
            None => self.root().clone(),
        }
    }

    /// The data that the write would remove, or the reason that it is refused.
    pub async fn files_to_replace(&self, store: &dyn ObjectStore) -> Result<Vec<Path>> {
        if self.is_one_file {
            let heads = kind::companions(self.root())
                .into_iter()
                .map(|own| async move { store.head(&own).await });
            let found = futures::future::join_all(heads).await.into_iter();
            return Ok(found.filter_map(|own| Some(own.ok()?.location)).collect());
        }
        let location = &self.location;
        // An append does not list the folder, which may be large.
        let log = self.root().clone().join("_delta_log");
        let mut has_log = !store
            .list_with_delimiter(Some(&log))
            .await?
            .objects
            .is_empty();
        let mut listing = match self.mode {
            Some(Mode::Append) => Default::default(),
            _ => location.list(store).await?,
        };
        has_log |= !listing.delta_tables.is_empty();
        if has_log {
            return exec_err!(
                "'{location}' holds a Delta table, whose log would not know of the change; \
                 use INSERT, or another folder"
            );
        }
        let id = self.write_id.as_deref().unwrap_or("/");
        (listing.files).retain(|own| {
            !own.location
                .filename()
                .is_some_and(|own| own.starts_with(id))
        });

        let format = Kind::of(&Path::from(format!("a.{}", self.extension))).format;
        let kinds = listing.kinds(|_| false);
        let is_described =
            kinds.len() == 1 && kinds.values().all(|file| kind::is_description(file));
        let other = (kinds.iter()).find(|(kind, _)| kind.format != format && !is_described);
        let other = other.map(|(_, file)| (*file).clone());
        let all = listing.files.into_iter().map(|file| file.location);
        let (mut own, rest): (Vec<_>, Vec<_>) = all.partition(|file| kind::is_data(file, &format));
        let companions: HashSet<_> = own.iter().flat_map(kind::companions).collect();
        own.extend(rest.into_iter().filter(|file| companions.contains(file)));
        match (self.mode, own.first().or(other.as_ref()), &other) {
            (None, Some(file), _) => exec_err!(
                "'{location}' already holds data, such as '{}'; \
                 add OPTIONS (mode 'append') or OPTIONS (mode 'overwrite')",
                location.relative(file)
            ),
            (_, _, Some(file)) => exec_err!(
                "mode 'overwrite' replaces only .{format} files, but '{location}' also holds '{}'; \
                 remove that, or use another folder",
                location.relative(file)
            ),
            _ => Ok(own),
        }
    }
}

pub fn new_id() -> String {
    (0..16).map(|_| fastrand::alphanumeric()).collect()
}
