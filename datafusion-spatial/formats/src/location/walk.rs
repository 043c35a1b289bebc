//! Asking a store for the files of a location. No listing is remembered.

use datafusion::common::Result;
use futures::{StreamExt, TryStreamExt, stream};
use object_store::path::Path;
use object_store::{ListResult, ObjectMeta, ObjectStore, ObjectStoreExt};

use super::pattern::{Level, Name, matches};
use super::{Location, is_web, within};

const CONCURRENT_LISTINGS: usize = 32;

#[derive(Debug, Default)]
pub struct Listing {
    /// In the order of their paths. None is without bytes, unless it was named.
    pub files: Vec<ObjectMeta>,
    /// Whether the location is the name of its one file.
    pub is_one_file: bool,
    /// The folders below that have a Delta log.
    pub delta_tables: Vec<Path>,
}

impl Location {
    /// The files that are there now. A location that does not exist has none.
    pub async fn list(&self, store: &dyn ObjectStore) -> Result<Listing> {
        let mut listing = Listing::default();
        if !self.url.is_collection() {
            match store.head(self.url.prefix()).await {
                Ok(file) => {
                    listing.files.push(file);
                    listing.is_one_file = true;
                    return Ok(listing);
                }
                Err(object_store::Error::NotFound { .. }) if is_web(self.url.get_url()) => {
                    return Ok(listing);
                }
                Err(object_store::Error::NotFound { .. }) => {}
                Err(error) => return Err(error.into()),
            }
        }

        // Going level by level keeps `*.csv` from walking all that lies below.
        let mut levels = self.pattern.as_ref().map_or(&[][..], |own| &own.levels);
        let mut folders = vec![self.url.prefix().clone()];
        while let [Level::Name(name), rest @ ..] = levels {
            let requests = folders
                .iter()
                .map(|own| store.list_with_delimiter(Some(own)));
            let answers: Vec<_> = stream::iter(requests.collect::<Vec<_>>())
                .buffer_unordered(CONCURRENT_LISTINGS)
                .try_collect()
                .await?;
            folders.clear();
            for answer in answers {
                let matched = matching(name, answer);
                folders.extend(matched.common_prefixes);
                if rest.is_empty() {
                    listing.files.extend(matched.objects);
                }
            }
            levels = rest;
        }
        let walks = folders.iter().map(|own| walk(store, own, levels));
        let mut walks =
            stream::iter(walks.collect::<Vec<_>>()).buffer_unordered(CONCURRENT_LISTINGS);
        while let Some(found) = walks.try_next().await? {
            listing.files.extend(found.files);
            listing.delta_tables.extend(found.delta_tables);
        }
        listing.files.retain(|file| file.size > 0);
        (listing.files).sort_unstable_by(|a, b| a.location.cmp(&b.location));
        Ok(listing)
    }
}

/// An entry whose name is the very pattern is the only match.
fn matching(name: &Name, mut entries: ListResult) -> ListResult {
    let files = entries.objects.iter().map(|file| &file.location);
    let is_literal = |path: &Path| path.filename() == Some(&name.text);
    let has_literal = files.chain(&entries.common_prefixes).any(is_literal);
    let is_match = |path: &Path, is_folder| match has_literal {
        true => is_literal(path),
        false => path
            .filename()
            .is_some_and(|own| name.matches(own, is_folder)),
    };
    entries.objects.retain(|own| is_match(&own.location, false));
    entries.common_prefixes.retain(|own| is_match(own, true));
    entries
}

async fn walk(store: &dyn ObjectStore, folder: &Path, levels: &[Level]) -> Result<Listing> {
    let mut listing = Listing::default();
    let mut files = store.list(Some(folder));
    while let Some(file) = files.try_next().await? {
        if matches(levels, within(folder, &file.location)) {
            listing.files.push(file);
        } else if let Some((table, _)) = file.location.as_ref().rsplit_once("_delta_log/") {
            let table = Path::parse(table)?;
            if listing.delta_tables.last() != Some(&table) {
                listing.delta_tables.push(table);
            }
        }
    }
    Ok(listing)
}
