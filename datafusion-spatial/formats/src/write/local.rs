//! Staging on a local disk: numbered files in a hidden folder, which are then renamed.
//!
//! The folder of a write is `.NAME.staging/ID/`, and its process holds a lock on `ID.lock` beside
//! it. A folder whose lock is free was left by a process that was killed, and the next write to
//! that target removes it.

use std::fs::{self, File};
use std::io::{self, Seek, SeekFrom, Write};
use std::path::{Path as LocalPath, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use async_trait::async_trait;
use datafusion::common::{Result, exec_datafusion_err, exec_err};
use futures::FutureExt;
use futures::future::{BoxFuture, ready};
use object_store::path::Path;
use object_store::{GetResultPayload, ObjectStore, ObjectStoreExt, PutPayload};

use super::Target;
use super::staged::{Area, Parts, Stored};
use super::target::new_id;

/// Leaves room for the ending within the 255 bytes of a name.
const MAX_NAME_BYTES: usize = 200;

#[derive(Debug)]
pub struct LocalArea {
    store: Arc<dyn ObjectStore>,
    /// The folder that holds the staging folder, in the store and on disk.
    base: (Path, PathBuf),
    folder: PathBuf,
    /// Where each numbered file is to go. It is locked while they are moved or removed.
    destinations: Mutex<Vec<PathBuf>>,
    _lock: File,
}

impl LocalArea {
    /// `None` unless the store is a disk.
    pub async fn begin(store: &Arc<dyn ObjectStore>, target: &Target) -> Result<Option<Self>> {
        let Ok(path) = target.url().get_url().to_file_path() else {
            return Ok(None);
        };
        if target.is_one_file && path.exists() && !path.is_file() {
            return exec_err!("'{}' is not an ordinary file", path.display());
        }
        // A folder that exists may be another file system, or the only one that can be written.
        let root = target.root();
        let base = root.parent().filter(|_| !path.is_dir());
        let base = base.unwrap_or_else(|| root.clone());
        let name = root.filename().unwrap_or_default();
        let name = format!(
            ".{}.staging",
            &name[..name.floor_char_boundary(MAX_NAME_BYTES)]
        );
        // A folder with `=` in its name is never hidden.
        let lock_path = Path::parse(format!(
            "{base}/{}/{}.lock",
            name.replace('=', "_"),
            new_id()
        ))?;

        // Only the store knows where its paths lie.
        let made = store.put(&lock_path, PutPayload::new()).await;
        made.map_err(|cause| exec_datafusion_err!("cannot write '{}': {cause}", path.display()))?;
        let GetResultPayload::File(lock, on_disk) = store.get(&lock_path).await?.payload else {
            store.delete(&lock_path).await?;
            return Ok(None);
        };
        // On a file system without locks, nothing is ever taken for abandoned.
        lock.lock().ok();
        let area = Self {
            store: Arc::clone(store),
            base: (base, on_disk.ancestors().nth(2).unwrap_or(&on_disk).into()),
            folder: on_disk.with_extension(""),
            destinations: Mutex::default(),
            _lock: lock,
        };
        if let Err(cause) = fs::create_dir(&area.folder) {
            remove(&area.folder);
            return Err(cause.into());
        }
        area.remove_abandoned();
        Ok(Some(area))
    }

    fn remove_abandoned(&self) {
        let entries = self.folder.parent().and_then(|own| fs::read_dir(own).ok());
        for folder in entries
            .into_iter()
            .flatten()
            .flatten()
            .map(|own| own.path())
        {
            if folder.is_dir()
                && folder != self.folder
                && let Ok(lock) = File::open(folder.with_extension("lock"))
                && lock.try_lock().is_ok()
            {
                remove(&folder.with_extension(""));
            }
        }
    }

    fn destinations(&self) -> MutexGuard<'_, Vec<PathBuf>> {
        (self.destinations.lock()).unwrap_or_else(PoisonError::into_inner)
    }

    fn on_disk(&self, path: &Path) -> PathBuf {
        let parts = path.prefix_match(&self.base.0).into_iter().flatten();
        parts.fold(self.base.1.clone(), |own, part| own.join(part.as_ref()))
    }

    /// Its name has no extension of data, so that no other program's glob finds it.
    fn numbered(&self, number: usize) -> PathBuf {
        self.folder.join(format!("{number}.tmp"))
    }

    fn add(&self, path: &Path) -> PathBuf {
        let mut destinations = self.destinations();
        destinations.push(self.on_disk(path));
        self.numbered(destinations.len() - 1)
    }

    fn publish(&self, root: &LocalPath, is_one_file: bool, old: &[PathBuf]) -> io::Result<()> {
        let destinations = self.destinations();
        if is_one_file {
            return self.replace(root, &destinations, old);
        }
        if root.exists() {
            self.move_all(destinations.iter().cloned())?;
        } else if !destinations.is_empty() {
            // A new folder is laid out in hiding, and appears at a stroke.
            let tree = self.folder.join("tree");
            let in_tree = |own: &PathBuf| tree.join(own.strip_prefix(root).unwrap_or(own));
            self.move_all(destinations.iter().map(in_tree))?;
            if fs::rename(&tree, root).is_err() {
                let moves = destinations.iter().map(|own| (in_tree(own), own.clone()));
                move_or_undo(moves)?;
            }
        }
        for file in old {
            fs::remove_file(file).map_err(|cause| {
                let file = file.display();
                io::Error::other(format!(
                    "the new files are there, but '{file}' remains: {cause}"
                ))
            })?;
            let mut folders = file.ancestors().skip(1).take_while(|own| *own != root);
            folders.all(|folder| fs::remove_dir(folder).is_ok());
        }
        Ok(())
    }

    /// Puts a file and its companions in the place of `root` and the `old` companions of that.
    fn replace(
        &self,
        root: &LocalPath,
        destinations: &[PathBuf],
        old: &[PathBuf],
    ) -> io::Result<()> {
        // A private file stays private.
        if let Ok(old) = fs::metadata(root) {
            for number in 0..destinations.len() {
                fs::set_permissions(self.numbered(number), old.permissions())?;
            }
        }
        // Without a new file, the writer has changed the old one in place.
        if destinations.is_empty() || old.is_empty() {
            return self.move_all(destinations.iter().cloned());
        }
        // The main file goes first and comes last, so that no reader finds it with the wrong companions.
        let old = [root].into_iter().chain(old.iter().map(PathBuf::as_path));
        let aside = (old.filter(|own| own.exists()).enumerate())
            .map(|(number, own)| (own.to_owned(), self.folder.join(format!("{number}.old"))));
        let new = (destinations.iter().enumerate())
            .map(|(number, to)| (self.numbered(number), to.clone()));
        move_or_undo(aside.chain(new))
    }

    fn move_all(&self, destinations: impl Iterator<Item = PathBuf>) -> io::Result<()> {
        move_or_undo((destinations.enumerate()).map(|(number, to)| (self.numbered(number), to)))
    }
}

fn move_or_undo(moves: impl Iterator<Item = (PathBuf, PathBuf)>) -> io::Result<()> {
    let mut moved = Vec::new();
    for (from, to) in moves {
        let made = to.parent().map_or(Ok(()), fs::create_dir_all);
        if let Err(cause) = made.and_then(|()| fs::rename(&from, &to)) {
            (moved.iter().rev()).for_each(|(from, to)| drop(fs::rename(to, from)));
            return Err(io::Error::other(format!("'{}': {cause}", to.display())));
        }
        moved.push((from, to));
    }
    Ok(())
}

/// Its errors are dropped, since the one that made the write fail matters more.
fn remove(folder: &LocalPath) {
    // Under another name, a writer that is still running can add nothing to it.
    let doomed = folder.with_extension("gone");
    fs::rename(folder, &doomed).ok();
    fs::remove_dir_all(doomed).ok();
    fs::remove_file(folder.with_extension("lock")).ok();
    folder.parent().map(fs::remove_dir);
}

/// The file is opened for each part, so that any number of files can be under way.
async fn write_at(file: PathBuf, offset: u64, bytes: PutPayload) -> Stored {
    let write = move || {
        let mut file = (File::options().create(true).truncate(false).write(true)).open(file)?;
        file.seek(SeekFrom::Start(offset))?;
        bytes.iter().try_for_each(|part| file.write_all(part))
    };
    (tokio::task::spawn_blocking(write).await?).map_err(|cause| object_store::Error::Generic {
        store: "disk",
        source: Box::new(cause),
    })
}

#[async_trait]
impl Area for LocalArea {
    async fn put(&self, path: &Path, bytes: PutPayload) -> Stored {
        write_at(self.add(path), 0, bytes).await
    }

    async fn upload(&self, path: &Path) -> Stored<Parts> {
        let (file, mut end) = (self.add(path), 0);
        Ok(Box::new(move |bytes| {
            let offset = end;
            end += bytes.content_length() as u64;
            write_at(file.clone(), offset, bytes).boxed()
        }))
    }

    async fn commit(self: Arc<Self>, target: &Target) -> Result<()> {
        let (root, is_one_file) = (self.on_disk(target.root()), target.is_one_file);
        // Two writes to one folder take turns, so that the second sees the files of the first.
        let base = self.base.1.clone();
        let turn = tokio::task::spawn_blocking(move || {
            let folder = File::open(base).ok().filter(|_| !is_one_file);
            folder.filter(|own| own.lock().is_ok())
        });
        let turn = turn.await.ok();
        let old = target.files_to_replace(self.store.as_ref()).await?;
        let old: Vec<_> = old.iter().map(|own| self.on_disk(own)).collect();
        // Once begun, it runs to its end even if the query is cancelled.
        let publish = tokio::task::spawn_blocking(move || {
            let outcome = self.publish(&root, is_one_file, &old);
            drop(turn);
            outcome
                .map_err(|cause| exec_datafusion_err!("cannot write '{}': {cause}", root.display()))
        });
        publish.await.map_err(object_store::Error::from)?
    }

    fn discard(&self) -> BoxFuture<'static, ()> {
        let _no_commit_runs = self.destinations();
        remove(&self.folder);
        ready(()).boxed()
    }
}
