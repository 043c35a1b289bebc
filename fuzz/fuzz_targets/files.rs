//! No file of text makes its reader panic. The first byte chooses the format.
#![no_main]

use std::sync::LazyLock;

use datafusion_spatial::engine::{Engine, Options, Result};
use futures::TryStreamExt;
use tokio::runtime::Runtime;

const EXTENSIONS: [&str; 3] = ["csv", "kml", "gpx"];

static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| Runtime::new().unwrap());
static ENGINE: LazyLock<Engine> =
    LazyLock::new(|| Engine::new(Options::from_env().unwrap()).unwrap());

async fn read(sql: &str) -> Result<()> {
    let plan = ENGINE.plan(ENGINE.parse(sql)?.remove(0)).await?;
    plan.run().await?.try_for_each(async |_| Ok(())).await
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let [format, content @ ..] = bytes {
        let extension = EXTENSIONS[usize::from(*format) % EXTENSIONS.len()];
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("a").with_extension(extension);
        std::fs::write(&path, content).unwrap();
        // The engine would turn a panic into an error, but the fuzzer's hook sees it first.
        let _ = RUNTIME.block_on(read(&format!("FROM '{}'", path.display())));
    }
});
