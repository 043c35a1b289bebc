//! No text makes the statement parser panic. Nothing is planned or run.
#![no_main]

use std::sync::OnceLock;

use datafusion_spatial::{context, sql};

libfuzzer_sys::fuzz_target!(|text: &str| {
    static STATE: OnceLock<datafusion::execution::SessionState> = OnceLock::new();
    let state = STATE.get_or_init(|| context().state());
    for statement in sql::parse(state, text).unwrap_or_default() {
        statement.to_string();
    }
});
