//! The commits that a log still has, and the versions that they made.

use std::sync::Arc;

use chrono::{DateTime, SecondsFormat, Utc};
use datafusion::common::{Result, exec_datafusion_err, plan_err};
use deltalake_core::DeltaTableError;
use object_store::ObjectMeta;
use serde_json::Value;

use super::Snapshot;

/// Which version of a table is meant.
#[derive(Debug, Clone, Copy)]
pub(crate) enum AsOf {
    Version(u64),
    /// In milliseconds since 1970.
    Time(i64),
}

pub(crate) struct History {
    latest: Arc<Snapshot>,
    /// Oldest first.
    pub commits: Vec<Commit>,
    /// The first version that can still be put together.
    earliest: u64,
}

pub(crate) struct Commit {
    pub version: u64,
    file: ObjectMeta,
    /// That of the file, but after that of the commit before, as Delta's other readers have it.
    pub file_time: i64,
}

impl History {
    /// Up to this version.
    pub async fn of(latest: &Arc<Snapshot>) -> Result<Self> {
        let (folder, prefix) = (latest.log.folder(), "_delta_log".into());
        let mut files = folder.list_with_delimiter(Some(&prefix)).await?.objects;
        files.sort_unstable_by(|a, b| a.location.cmp(&b.location));
        let (mut commits, mut earliest) = (Vec::<Commit>::new(), latest.version());
        for file in files {
            let name = file.location.filename().and_then(|own| own.split_once('.'));
            let name = name.and_then(|(number, kind)| Some((number.parse::<u64>().ok()?, kind)));
            let Some((version, kind)) = name.filter(|(own, _)| *own <= latest.version()) else {
                continue;
            };
            if kind.starts_with("checkpoint.") || (version, kind) == (0, "json") {
                earliest = earliest.min(version);
            }
            if kind == "json" {
                let least = commits.last().map_or(i64::MIN, |own| own.file_time + 1);
                commits.push(Commit {
                    version,
                    file_time: file.last_modified.timestamp_millis().max(least),
                    file,
                });
            }
        }
        Ok(Self {
            latest: Arc::clone(latest),
            commits,
            earliest,
        })
    }

    /// The actions of one kind in a commit, such as `remove`.
    pub async fn actions(&self, commit: &Commit, kind: &str) -> Result<Vec<Value>> {
        let bytes = self.latest.log.store.read_commit_entry(commit.version);
        let bytes = bytes.await?.unwrap_or_default();
        let mut actions = Vec::new();
        for line in String::from_utf8_lossy(&bytes).lines() {
            if line.contains(kind) {
                let mut line: Value = serde_json::from_str(line).map_err(DeltaTableError::from)?;
                actions.extend(line.get_mut(kind).map(Value::take));
            }
        }
        Ok(actions)
    }

    /// Its `commitInfo`, which may have anything in it, or be null.
    pub async fn info(&self, commit: &Commit) -> Result<Value> {
        let mut found = self.actions(commit, "commitInfo").await?;
        Ok(found.pop().unwrap_or_default())
    }

    /// In milliseconds since 1970.
    pub async fn time_of(&self, commit: &Commit) -> Result<i64> {
        if !self.states_its_time(commit) {
            return Ok(commit.file_time);
        }
        let (version, url) = (commit.version, &self.latest.log.url);
        (self.info(commit).await?["inCommitTimestamp"].as_i64())
            .ok_or_else(|| exec_datafusion_err!("version {version} of {url} lacks its timestamp"))
    }

    /// Whether the table had in-commit timestamps by then.
    fn states_its_time(&self, commit: &Commit) -> bool {
        let properties = self.latest.state.table_properties();
        let since = properties.in_commit_timestamp_enablement_version;
        properties.enable_in_commit_timestamps == Some(true) && commit.version >= since.unwrap_or(0)
    }

    /// It is `known` itself if that is the one.
    pub async fn snapshot(
        &self,
        as_of: AsOf,
        known: Option<&Arc<Snapshot>>,
    ) -> Result<Arc<Snapshot>> {
        let (log, earliest, latest) = (&self.latest.log, self.earliest, self.latest.version());
        let version = match as_of {
            AsOf::Version(version) => version,
            AsOf::Time(time) => self.version_at(time).await?,
        };
        if !(earliest..=latest).contains(&version) {
            let verb = match version < earliest {
                true => "no longer has",
                false => "has no",
            };
            return plan_err!(
                "{} {verb} version {version}; its versions are {earliest} to {latest}",
                log.url
            );
        }
        // The same number may be that of another table, made anew in the same place.
        let commit = self.commits.iter().find(|own| own.version == version);
        let is_same = |own: &&Arc<Snapshot>| {
            let stamp = |file: &ObjectMeta| (file.size, file.last_modified);
            own.version() == version
                && own.commit_file.as_ref().map(stamp) == commit.map(|own| stamp(&own.file))
        };
        match known.filter(is_same) {
            _ if version == latest => Ok(Arc::clone(&self.latest)),
            Some(known) => Ok(Arc::clone(known)),
            None => log.read(Some(version)).await,
        }
    }

    /// The version that was the latest then.
    async fn version_at(&self, time: i64) -> Result<u64> {
        let url = &self.latest.log.url;
        let gone = (self.commits).partition_point(|own| own.version < self.earliest);
        let commits = &self.commits[gone..];
        let (Some(first), Some(last)) = (commits.first(), commits.last()) else {
            return plan_err!("the log of {url} no longer has the times of its versions");
        };
        if time > Utc::now().timestamp_millis() && time > self.time_of(last).await? {
            return plan_err!(
                "{} is in the future, after the latest version of {url}",
                written(time)
            );
        }
        // Each kind of time rises, but the files may have been copied since.
        let stated = commits.partition_point(|own| !self.states_its_time(own));
        for commits in [&commits[stated..], &commits[..stated]] {
            let (mut before, mut after) = (0, commits.len());
            while before < after {
                let middle = before.midpoint(after);
                match self.time_of(&commits[middle]).await? <= time {
                    true => before = middle + 1,
                    false => after = middle,
                }
            }
            if let Some(commit) = commits[..before].last() {
                return Ok(commit.version);
            }
        }
        plan_err!(
            "{} is before the earliest version of {url}, which is version {} of {}",
            written(time),
            first.version,
            written(self.time_of(first).await?)
        )
    }
}

fn written(time: i64) -> String {
    DateTime::from_timestamp_millis(time).map_or_else(
        || time.to_string(),
        |own| own.to_rfc3339_opts(SecondsFormat::Millis, true),
    )
}
