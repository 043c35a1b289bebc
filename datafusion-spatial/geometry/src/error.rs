use std::fmt;

/// Why a value or an argument was refused, in words for the person who wrote the query.
///
/// The SQL layer puts the function's name in front, so a message gives only the cause.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Error(Box<str>);

pub type Result<T, E = Error> = std::result::Result<T, E>;

impl Error {
    #[cold]
    pub fn new(cause: impl Into<String>) -> Self {
        Self(cause.into().into_boxed_str())
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Error {}

/// Returns early with an [`Error`] whose cause is formatted as by `format!`.
#[macro_export]
macro_rules! refuse {
    ($($cause:tt)*) => {
        return Err($crate::Error::new(format!($($cause)*)))
    };
}
