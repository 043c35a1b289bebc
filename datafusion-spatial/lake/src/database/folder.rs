//! Reading and changing a database's folder, which other processes may be doing too.

use std::collections::BTreeSet;
use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use datafusion::catalog::Session;
use datafusion::common::{DataFusionError, Result, exec_datafusion_err, exec_err, plan_err};
use datafusion::prelude::SessionConfig;

use super::Record;
use crate::delta::folder_url;
use crate::index;
use crate::origin::DatabasePath;

const RECORD: &str = "database.json";
const NEXT_RECORD: &str = "database.json.next";
/// Is locked by whoever changes the record.
const LOCK: &str = "database.lock";
const TABLES: &str = "delta";

/// The lock is never held while a query runs, so only a process that hangs keeps it this long.
const PATIENCE: Duration = Duration::from_secs(60);
const PAUSE: Duration = Duration::from_millis(2);

/// How much of a table's name goes into that of its folder.
const STEM_LENGTH: usize = 64;

#[derive(Debug)]
pub struct DatabaseFolder {
    path: PathBuf,
    /// The record that was read last, with its text.
    known: Mutex<(Option<String>, Arc<Record>)>,
}

/// A folder for a new table. Unless the record names it by the time this is dropped, it gets deleted.
pub struct Reservation {
    pub folder: String,
    _lock: File,
}

impl DatabaseFolder {
    /// Makes the folder if it is missing, and writes nothing into it.
    pub fn open(path: &Path) -> Result<Self> {
        let shown = path.display();
        if path.to_string_lossy().contains("://") {
            return plan_err!("a database is a folder on a local disk, and cannot be a URL");
        }
        if path.is_file() {
            return plan_err!("a database is a folder, but {shown} is a file");
        }
        let path = (fs::create_dir_all(path).and_then(|()| path.canonicalize()))
            .map_err(|cause| exec_datafusion_err!("cannot open the database {shown}: {cause}"))?;
        if path.to_str().is_none() {
            return plan_err!("the path of a database must be UTF-8, unlike {shown}");
        }
        let known = Mutex::default();
        let folder = Self { path, known };
        folder.read().map(|_| folder)
    }

    /// Makes it the warehouse of a session, and the folder that stored paths follow.
    pub fn install(&self, config: &mut SessionConfig) -> Result<()> {
        config.set_extension(Arc::new(DatabasePath(self.path.clone())));
        (config.options_mut()).set("spatial.warehouse", &self.path.to_string_lossy())
    }

    /// The location of the table with this folder.
    pub fn location(&self, folder: &str) -> String {
        self.table(folder).to_string_lossy().into_owned()
    }

    /// The record as it is now. While that stays the same, so does the pointer.
    pub fn read(&self) -> Result<Arc<Record>> {
        let mut known = self.known.lock().unwrap_or_else(PoisonError::into_inner);
        let text = match fs::read_to_string(self.path.join(RECORD)) {
            Ok(text) => Some(text),
            Err(cause) if cause.kind() == ErrorKind::NotFound && self.path.is_dir() => None,
            Err(cause) => return Err(self.failure("read", cause)),
        };
        if text != known.0 {
            let record = text.as_deref().map(Record::parse).transpose();
            let place = self.path.join(RECORD);
            let record = record
                .map_err(|cause| cause.context(format!("cannot read {}", place.display())))?;
            *known = (text, Arc::new(record.unwrap_or_default()));
        }
        Ok(Arc::clone(&known.1))
    }

    /// Replaces the record, unless `edit` fails. A table that loses its name is left to [`Self::sweep`].
    pub async fn change<T>(&self, edit: impl FnOnce(&mut Record) -> Result<T>) -> Result<T> {
        let _lock = self.lock().await?;
        let before = self.read()?;
        let mut record = Record::clone(&before);
        let outcome = edit(&mut record)?;
        let named: BTreeSet<_> = record.named_folders().cloned().collect();
        record.unnamed.extend(before.named_folders().cloned());
        record.unnamed.retain(|folder| !named.contains(folder));
        for folder in before.unnamed.intersection(&named) {
            fs::remove_file(self.lock_of(folder)).ok();
        }
        if record != *before {
            self.write(&record)?;
        }
        Ok(outcome)
    }

    /// A folder that nothing else has, named after a table.
    pub async fn reserve(&self, name: &str) -> Result<Reservation> {
        let _lock = self.lock().await?;
        let mut record = Record::clone(&*self.read()?);
        let plain = |own: char| match own.is_ascii_alphanumeric() {
            true => own.to_ascii_lowercase(),
            false => '_',
        };
        let stem: String = name.chars().take(STEM_LENGTH).map(plain).collect();
        let (mut folder, mut number) = (stem.clone(), 1);
        while folder.is_empty()
            || self.table(&folder).symlink_metadata().is_ok()
            || (record.named_folders().chain(&record.unnamed)).any(|own| *own == folder)
        {
            number += 1;
            folder = format!("{stem}_{number}");
        }
        record.unnamed.insert(folder.clone());
        self.write(&record)?;
        let lock = fs::create_dir_all(self.table(&folder))
            .and_then(|()| try_lock(&self.lock_of(&folder))?.ok_or(ErrorKind::WouldBlock.into()))
            .map_err(|cause| self.failure("change", cause))?;
        Ok(Reservation {
            folder,
            _lock: lock,
        })
    }

    /// Deletes the tables that have no name and that no process is making, with their indexes.
    /// Those that cannot be deleted now stay listed, for a later call.
    pub async fn sweep(&self, state: &dyn Session) -> Result<()> {
        let is_abandoned = |folder: &String| match File::open(self.lock_of(folder)) {
            Ok(lock) => lock.try_lock_shared().is_ok(),
            Err(cause) => cause.kind() == ErrorKind::NotFound,
        };
        if !self.read()?.unnamed.iter().any(is_abandoned) {
            return Ok(());
        }
        let _lock = self.lock().await?;
        let before = self.read()?;
        let mut record = Record::clone(&before);
        for folder in &before.unnamed {
            if is_abandoned(folder) && self.delete(state, folder).await.is_ok() {
                record.unnamed.remove(folder);
            }
        }
        match record == *before {
            true => Ok(()),
            false => self.write(&record),
        }
    }

    async fn delete(&self, state: &dyn Session, folder: &str) -> Result<()> {
        index::remove_all_of(state, &folder_url(&self.location(folder))?).await?;
        fs::remove_file(self.lock_of(folder)).ok();
        match fs::remove_dir_all(self.table(folder)) {
            Err(cause) if cause.kind() != ErrorKind::NotFound => Err(cause.into()),
            _ => Ok(()),
        }
    }

    fn table(&self, folder: &str) -> PathBuf {
        self.path.join(TABLES).join(folder)
    }

    /// Is locked while the table is being made.
    fn lock_of(&self, folder: &str) -> PathBuf {
        self.table(folder).with_extension("lock")
    }

    /// It waits without blocking a thread, since the holder may be a task of this process.
    async fn lock(&self) -> Result<File> {
        let (path, started) = (self.path.join(LOCK), Instant::now());
        while started.elapsed() < PATIENCE {
            match try_lock(&path).map_err(|cause| self.failure("change", cause))? {
                Some(lock) => return Ok(lock),
                None => tokio::time::sleep(PAUSE).await,
            }
        }
        exec_err!(
            "another process has held {} for {} seconds",
            path.display(),
            PATIENCE.as_secs()
        )
    }

    fn write(&self, record: &Record) -> Result<()> {
        let (text, next) = (record.to_text()?, self.path.join(NEXT_RECORD));
        let written = File::create(&next).and_then(|mut file| {
            file.write_all(text.as_bytes())?;
            // A power cut must not leave an empty record in place of all names.
            file.sync_data()?;
            fs::rename(&next, self.path.join(RECORD))
        });
        written.map_err(|cause| self.failure("change", cause))
    }

    fn failure(&self, verb: &str, cause: io::Error) -> DataFusionError {
        let path = self.path.display();
        exec_datafusion_err!("cannot {verb} the database {path}: {cause}")
    }
}

/// `None` if another has the lock. It ends when the file is closed, or its process killed.
fn try_lock(path: &Path) -> io::Result<Option<File>> {
    let file = File::options().create(true).append(true).open(path)?;
    match file.try_lock() {
        Ok(()) => Ok(Some(file)),
        Err(TryLockError::WouldBlock) => Ok(None),
        Err(TryLockError::Error(cause)) => Err(cause),
    }
}
