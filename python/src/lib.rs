//! The native module of the Python package. It runs statements on the engine, and hands over Arrow batches.

mod connection;
mod export;
mod few_points;
mod parameters;
mod running;

use pyo3::prelude::*;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[pymodule(name = "_native")]
mod native {
    use std::ffi::OsString;

    use pyo3::prelude::*;

    #[pymodule_export]
    use super::connection::{Batches, Connection, Plan, texts};

    #[pymodule_export]
    use super::few_points::pairs_of_points;

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");

    /// Runs the shell, and gives its exit status.
    #[pyfunction]
    fn shell(py: Python, arguments: Vec<OsString>) -> u8 {
        py.detach(|| datafusion_spatial_cli::main(arguments))
    }
}
