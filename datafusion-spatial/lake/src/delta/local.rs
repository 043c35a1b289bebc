//! What object_store hides of a table on the local disk.
//!
//! It writes a file as `NAME#1` and then renames it, and neither lists nor deletes such names.

use std::fs::{self, File};
use std::io;
use std::path::PathBuf;

use object_store::ObjectMeta;
use object_store::path::Path;
use walkdir::WalkDir;

use super::Log;

/// A file that is being written, or whose writer was killed.
pub(crate) struct HalfWritten {
    /// With the path in the table's folder that it was to get.
    pub object: ObjectMeta,
    pub on_disk: PathBuf,
}

impl HalfWritten {
    pub fn delete(self) -> io::Result<ObjectMeta> {
        match fs::remove_file(&self.on_disk) {
            Err(cause) if cause.kind() != io::ErrorKind::NotFound => Err(cause),
            _ => Ok(self.object),
        }
    }
}

/// `None` if the table is in another store.
pub(crate) fn folder(log: &Log) -> Option<PathBuf> {
    let url = log.url.get_url();
    url.to_file_path().ok().filter(|_| url.scheme() == "file")
}

pub(crate) fn half_written(log: &Log) -> Vec<HalfWritten> {
    let Some(folder) = folder(log) else {
        return Vec::new();
    };
    let entries = WalkDir::new(&folder).into_iter().flatten();
    let files = entries.filter_map(|entry| {
        let (name, number) = entry.file_name().to_str()?.rsplit_once('#')?;
        number.parse::<u32>().ok()?;
        let metadata = entry.metadata().ok().filter(fs::Metadata::is_file)?;
        let target = entry
            .path()
            .strip_prefix(&folder)
            .ok()?
            .with_file_name(name);
        let parts: Option<Vec<_>> = target.iter().map(|own| own.to_str()).collect();
        let object = ObjectMeta {
            location: Path::parse(parts?.join("/")).ok()?,
            last_modified: metadata.modified().ok()?.into(),
            size: metadata.len(),
            e_tag: None,
            version: None,
        };
        let on_disk = entry.into_path();
        Some(HalfWritten { object, on_disk })
    });
    files.collect()
}

/// Deletes a file of a unique name, finished or not. Gives whether there was one.
pub(super) fn delete_upload(log: &Log, path: &Path) -> bool {
    folder(log).is_some_and(|folder| {
        // In this order, a rename that is under way either fails or is undone.
        let names = [format!("{path}#1"), path.to_string()];
        let deleted = names.map(|name| fs::remove_file(folder.join(name)).is_ok());
        deleted.contains(&true)
    })
}

/// A lock on the table's folder, which ends with its process. Not every file system has them.
pub(super) fn announce_writer(log: &Log) -> Option<File> {
    let folder = File::open(folder(log)?).ok()?;
    folder.lock_shared().ok().map(|()| folder)
}

/// Whoever reads an index takes the lock of a writer, so that VACUUM knows of it.
pub(crate) fn announce_reader(log: &Log) -> Option<File> {
    announce_writer(log)
}

/// Whether it is certain that no process has announced itself as a writer.
pub(crate) fn has_no_writer(log: &Log) -> bool {
    let folder = folder(log).and_then(|own| File::open(own).ok());
    folder.is_some_and(|own| own.try_lock().is_ok())
}
