//! Errors that show no credentials.

use std::fmt;
use std::sync::{Arc, Mutex, PoisonError};

use datafusion::common::DataFusionError;
use datafusion_spatial_common::panics::catch_in_future;

use crate::sql::secrets::Secrets;

/// The outcome of a call of the engine.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a statement failed, in words for its user.
#[derive(Debug)]
pub struct Error {
    message: String,
    cause: Option<Box<DataFusionError>>,
}

impl Error {
    /// DataFusion's own error, unless that holds a credential.
    pub fn cause(&self) -> Option<&DataFusionError> {
        self.cause.as_deref()
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Error {}

impl From<DataFusionError> for Error {
    fn from(cause: DataFusionError) -> Self {
        Self {
            message: cause.to_string(),
            cause: Some(Box::new(cause)),
        }
    }
}

/// Makes the errors of one text of SQL.
#[derive(Clone)]
pub(super) struct Guard {
    secrets: Arc<Mutex<Secrets>>,
    sql: Arc<str>,
}

impl Guard {
    /// Adds the secrets in the text to those that are known.
    pub fn new(secrets: &Arc<Mutex<Secrets>>, sql: &str) -> Self {
        (secrets.lock().unwrap_or_else(PoisonError::into_inner)).add_those_in(sql);
        Self {
            secrets: Arc::clone(secrets),
            sql: sql.into(),
        }
    }

    pub fn error(&self, cause: DataFusionError) -> Error {
        let secrets = self.secrets.lock().unwrap_or_else(PoisonError::into_inner);
        Error {
            message: secrets.hide(&cause.to_string(), &self.sql),
            cause: (!secrets.are_shown_by(&cause, &self.sql)).then(|| Box::new(cause)),
        }
    }

    /// A panic in the work is its error too.
    pub async fn around<T>(
        &self,
        work: impl Future<Output = datafusion::common::Result<T>>,
    ) -> Result<T> {
        let outcome = catch_in_future("the statement", work).await;
        outcome.map_err(|cause| self.error(cause))
    }
}
