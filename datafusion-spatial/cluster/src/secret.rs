//! The secret that admits a process to a cluster.
//!
//! It travels in the `user-agent` header, the only one that Ballista lets us set on all its calls.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use ballista_core::extension::EndpointOverrideFn;
use datafusion::common::{Result, exec_datafusion_err};
use tonic::transport::Endpoint;

/// Within the user's home.
const DEFAULT_FILE: &str = ".datafusion-spatial/cluster-secret";
const PRODUCT: &str = "datafusion-spatial-secret";
const LENGTHS: std::ops::RangeInclusive<usize> = 32..=1024;

/// It has neither `Debug` nor `Display`, so that it cannot reach a log.
#[derive(Clone)]
pub struct Secret {
    /// As a word of the header.
    word: Arc<str>,
}

/// The one given, or else the default.
pub fn file_of(given: Option<&Path>) -> Result<PathBuf> {
    let default = || Some(std::env::home_dir()?.join(DEFAULT_FILE));
    (given.map(Path::to_owned).or_else(default)).ok_or_else(|| {
        exec_datafusion_err!("there is no home folder for the cluster's secret; name its file")
    })
}

impl Secret {
    pub fn read(path: &Path) -> Result<Self> {
        let text = read_private(path).map_err(|cause| {
            let path = path.display();
            exec_datafusion_err!("cannot use the cluster's secret in '{path}': {cause}")
        })?;
        let word = format!("{PRODUCT}/{text}").into();
        Ok(Self { word })
    }

    /// Has all calls of a connection carry the secret.
    pub fn sign(&self, endpoint: Endpoint) -> Result<Endpoint, tonic::transport::Error> {
        endpoint.user_agent(self.word.as_ref())
    }

    /// [`Self::sign`], for the connections that Ballista makes.
    pub fn signer(&self) -> EndpointOverrideFn {
        let secret = self.clone();
        Arc::new(move |endpoint| Ok(secret.sign(endpoint)?))
    }
}

fn read_private(path: &Path) -> io::Result<String> {
    let file = File::open(path).map_err(|cause| match cause.kind() {
        io::ErrorKind::NotFound => {
            io::Error::other("there is no such file; copy it from the user who runs the scheduler")
        }
        _ => cause,
    })?;
    #[cfg(unix)]
    if std::os::unix::fs::MetadataExt::mode(&file.metadata()?) & 0o077 != 0 {
        return Err(io::Error::other(
            "other users have access to it; run chmod 600 on it",
        ));
    }
    let text = io::read_to_string(file.take(2 * *LENGTHS.end() as u64))?;
    let text = text.trim();
    if !LENGTHS.contains(&text.len()) || !text.bytes().all(|own| own.is_ascii_graphic()) {
        let (least, most) = LENGTHS.into_inner();
        let rule = format!("it must be one word of {least} to {most} ASCII characters");
        return Err(io::Error::other(rule));
    }
    Ok(text.to_owned())
}

#[cfg(feature = "server")]
impl Secret {
    /// Makes the file if there is none.
    pub fn read_or_make(path: &Path) -> Result<Self> {
        if !path.exists() {
            make(path).map_err(|cause| {
                let path = path.display();
                exec_datafusion_err!("cannot make the cluster's secret in '{path}': {cause}")
            })?;
        }
        Self::read(path)
    }

    /// Refuses a call whose `user-agent` lacks the secret.
    pub fn check(&self, user_agent: Option<&[u8]>) -> Result<(), tonic::Status> {
        use subtle::ConstantTimeEq;
        let mut words = user_agent.unwrap_or_default().split(|&own| own == b' ');
        match words.any(|word| word.ct_eq(self.word.as_bytes()).into()) {
            true => Ok(()),
            false => Err(tonic::Status::unauthenticated(
                "this takes the cluster's secret",
            )),
        }
    }
}

#[cfg(feature = "server")]
fn make(path: &Path) -> io::Result<()> {
    let mut bytes = [0; 32];
    getrandom::fill(&mut bytes).map_err(io::Error::other)?;
    let path = std::path::absolute(path)?;
    let folder = path.parent().unwrap_or(&path);
    std::fs::create_dir_all(folder)?;
    // It is its owner's alone from the start, and gets its name only once it is whole.
    let file = tempfile::NamedTempFile::new_in(folder)?;
    std::fs::write(&file, hex::encode(bytes) + "\n")?;
    match file.persist_noclobber(&path) {
        Err(refusal) if refusal.error.kind() != io::ErrorKind::AlreadyExists => Err(refusal.error),
        _ => Ok(()),
    }
}
