//! OPTIMIZE and VACUUM.

pub mod optimize;
pub mod vacuum;
