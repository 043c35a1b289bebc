//! What a refresh takes from the files that it finds, given what the ledger says of them.

use chrono::Utc;
use datafusion::common::{Result, exec_err};
use datafusion_spatial_formats::read_files::{
    FILES_TO_INFER_FROM, Malformed, Portion, Progress, Survey,
};
use futures::{StreamExt, TryStreamExt, stream};
use object_store::ObjectMeta;

use super::Source;
use super::ledger::{Entries, Entry, Ledger, Rest, Seen};
use super::source_folder::{Arrival, Reading, SourceFolder};

/// After so long without a change, a file's last record is taken to be all that it will be.
const QUIET_SECONDS: i64 = 10;

const SURVEYS_AT_ONCE: usize = 8;

pub(super) struct Intake<'a> {
    source_folder: &'a SourceFolder,
    table: &'a str,
    source: &'a Source,
    /// In milliseconds since 1970, from before the files are read.
    now: i64,
    /// Those that are new, have changed, or have a rest.
    files: Vec<Examined>,
    passed: Vec<String>,
}

struct Examined {
    path: String,
    seen: Seen,
    /// Whether the ledger has it so already.
    is_recorded: bool,
    new: Option<Portion>,
}

impl<'a> Intake<'a> {
    pub fn new(source_folder: &'a SourceFolder, table: &'a str, source: &'a Source) -> Self {
        Self {
            source_folder,
            table,
            source,
            now: Utc::now().timestamp_millis(),
            files: Vec::new(),
            passed: Vec::new(),
        }
    }

    /// For a table without rows. If it had some, the files that predate it are still passed over.
    pub async fn begin(&mut self, listed: &[Arrival], earlier: Option<Ledger>) -> Result<()> {
        let mut new = Vec::new();
        for file in listed {
            let predates = |own: &Ledger| matches!(own.get(&file.path), Some(Entry::Passed));
            if !self.source.includes_existing && earlier.as_ref().is_none_or(predates) {
                self.passed.push(file.path.clone());
            } else {
                new.push((file, None));
            }
        }
        self.examine_all(new).await
    }

    pub async fn sort(&mut self, listed: &[Arrival], ledger: &Ledger) -> Result<()> {
        let files = listed.iter().map(|file| (file, ledger.get(&file.path)));
        let open = files.filter(|(file, entry)| match entry {
            Some(Entry::Passed) => false,
            Some(Entry::Seen(seen)) => seen.rest.is_some() || seen.stamp != stamp(&file.object),
            _ => true,
        });
        self.examine_all(open.collect()).await
    }

    async fn examine_all(&mut self, files: Vec<(&Arrival, Option<&Entry>)>) -> Result<()> {
        let each = files
            .into_iter()
            .map(|(file, entry)| self.examine(file, entry));
        let each = stream::iter(each.collect::<Vec<_>>()).buffered(SURVEYS_AT_ONCE);
        self.files = each.try_collect().await?;
        Ok(())
    }

    async fn examine(&self, file: &Arrival, entry: Option<&Entry>) -> Result<Examined> {
        let (object, stamp) = (&file.object, stamp(&file.object));
        let (known, taken) = match entry {
            Some(Entry::Seen(seen)) => (Some(seen), seen.taken.clone()),
            Some(&Entry::Taken(size)) => (None, self.taken_by_size(file, size).await?),
            _ => (None, Progress::default()),
        };
        let examined = |taken, rest, new| {
            let stamp = stamp.clone();
            let seen = Seen { stamp, taken, rest };
            Ok(Examined {
                path: file.path.clone(),
                is_recorded: known == Some(&seen),
                seen,
                new,
            })
        };
        let unchanged = known.filter(|own| own.stamp == stamp);
        let rest = unchanged.and_then(|own| own.rest.clone());
        let quiet_since = match rest {
            Some(Rest::WaitsSince(time)) => time,
            // The store's clock may be ahead of ours.
            _ => object.last_modified.timestamp_millis().min(self.now),
        };
        let is_quiet = self.now - quiet_since >= QUIET_SECONDS * 1000;
        match rest {
            Some(Rest::WaitsSince(_)) if !is_quiet => return examined(taken, rest, None),
            Some(Rest::SetAside(_)) if self.source.sets_aside => {
                return examined(taken, rest, None);
            }
            _ => {}
        }

        let survey = match self
            .source_folder
            .reader
            .survey(object, &taken, is_quiet)
            .await
        {
            Ok(Some(survey)) => survey,
            Ok(None) => return self.refuse_change(file),
            Err(error) => match Malformed::behind(&error).filter(|_| self.source.sets_aside) {
                Some(own) => return examined(taken, Some(Rest::SetAside(own.cause.clone())), None),
                None => return Err(error),
            },
        };
        // A file without rows is read once, for its header.
        let is_read = survey.progress != taken || (entry.is_none() && !survey.waits);
        let new = is_read.then(|| Portion {
            object: object.clone(),
            after: taken,
            end: survey.end,
        });
        let rest = survey.waits.then_some(Rest::WaitsSince(quiet_since));
        examined(survey.progress, rest, new)
    }

    /// Format version 1 knew only the size that a file had, so its start is trusted to be the same.
    async fn taken_by_size(&self, file: &Arrival, size: u64) -> Result<Progress> {
        let start = ObjectMeta {
            size,
            ..file.object.clone()
        };
        match self.survey_whole(&start).await? {
            Some(survey) if size <= file.object.size => Ok(survey.progress),
            _ => self.refuse_change(file),
        }
    }

    /// `None` if it is malformed.
    async fn survey_whole(&self, file: &ObjectMeta) -> Result<Option<Survey>> {
        match (self
            .source_folder
            .reader
            .survey(file, &Progress::default(), true))
        .await
        {
            Err(error) if Malformed::behind(&error).is_some() => Ok(None),
            other => other,
        }
    }

    fn refuse_change<T>(&self, file: &Arrival) -> Result<T> {
        exec_err!(
            "'{}' changed in the part that streaming table '{1}' has taken, so nothing was \
             refreshed. Restore or remove that file, or discard the table's rows and read the \
             folder anew with REFRESH STREAMING TABLE {1} FULL",
            file.path,
            self.table
        )
    }

    /// What to take a new table's columns from, and whether that is a guess for want of a whole row.
    pub async fn sample(&self, listed: &[Arrival]) -> Result<(Vec<Portion>, bool)> {
        let has_rows = |own: &&Examined| own.seen.taken != Progress::default();
        let new = self.files.iter().filter(has_rows).flat_map(|own| &own.new);
        let new: Vec<_> = new.take(FILES_TO_INFER_FROM).cloned().collect();
        if !new.is_empty() {
            return Ok((new, false));
        }
        let mut others = Vec::new();
        for file in listed.iter().take(FILES_TO_INFER_FROM) {
            others.extend(self.survey_whole(&file.object).await?.map(|own| Portion {
                object: file.object.clone(),
                after: Progress::default(),
                end: own.end,
            }));
        }
        Ok((others, self.passed.is_empty()))
    }

    pub fn portions(&self) -> Vec<Portion> {
        self.files
            .iter()
            .filter_map(|own| own.new.clone())
            .collect()
    }

    /// Leaves out the portions that are malformed.
    pub async fn set_aside(&mut self, reading: &Reading) -> Result<()> {
        for file in &mut self.files {
            if let Some(portion) = &file.new
                && let Some(cause) = self.source_folder.check(portion, reading).await?
            {
                file.seen.taken = portion.after.clone();
                file.seen.rest = Some(Rest::SetAside(cause));
                (file.new, file.is_recorded) = (None, false);
            }
        }
        Ok(())
    }

    /// The entries that the ledger lacks, and the problems.
    pub fn finish(self) -> (Entries, Vec<String>) {
        let problem = |Examined { path, seen, .. }: &Examined| {
            Some(match seen.rest.as_ref()? {
                Rest::SetAside(cause) => format!("'{path}' is set aside: {cause}"),
                Rest::WaitsSince(_) => format!(
                    "the last line of '{path}' is unterminated, and waits until it ends or the \
                     file has been quiet for {QUIET_SECONDS} seconds"
                ),
            })
        };
        let problems = self.files.iter().filter_map(problem).collect();
        let news = self.files.into_iter().filter(|own| !own.is_recorded);
        let news = news.map(|own| (own.path, Entry::Seen(own.seen)));
        let passed = self.passed.into_iter().map(|path| (path, Entry::Passed));
        (news.chain(passed).collect(), problems)
    }
}

fn stamp(file: &ObjectMeta) -> String {
    let (time, tag) = (file.last_modified.timestamp_micros(), file.e_tag.as_deref());
    format!(
        "{} {time} {}",
        file.size,
        tag.unwrap_or_default().trim_matches('"')
    )
}
