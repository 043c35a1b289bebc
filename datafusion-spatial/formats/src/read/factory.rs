//! Putting a [`Reader`] behind `STORED AS name` and `FROM 'file.name'`.

use std::collections::HashMap;
use std::sync::Arc;

use datafusion::catalog::Session;
use datafusion::common::{GetExt, Result, config_err};
use datafusion::datasource::file_format::{FileFormat, FileFormatFactory};
use datafusion::execution::SessionStateBuilder;

use super::format::ReaderFormat;
use super::reader::Reader;
use crate::write::Mode;

/// Makes a reader from the options that it takes. Without options it cannot fail.
pub type Configure = fn(&mut Options) -> Result<Arc<dyn Reader>>;

/// The options of a statement that are meant for the format, and not for a store.
#[derive(Default)]
pub struct Options {
    given: HashMap<String, String>,
    known: Vec<&'static str>,
}

impl Options {
    pub fn take(&mut self, name: &'static str) -> Option<String> {
        self.known.push(name);
        self.given.remove(name)
    }
}

/// Adds a format under each of the names that the host does not use.
pub fn install(builder: &mut SessionStateBuilder, names: &[&'static str], configure: Configure) {
    let Ok(default) = configure(&mut Options::default()) else {
        return;
    };
    for &name in names {
        let formats = builder.file_formats().get_or_insert_default();
        if !(formats.iter()).any(|own| own.get_ext().eq_ignore_ascii_case(name)) {
            formats.push(Arc::new(ReaderFactory {
                name,
                configure,
                default: Arc::clone(&default),
            }));
        }
    }
}

#[derive(Debug)]
pub struct ReaderFactory {
    name: &'static str,
    configure: Configure,
    default: Arc<dyn Reader>,
}

impl GetExt for ReaderFactory {
    fn get_ext(&self) -> String {
        self.name.to_owned()
    }
}

impl FileFormatFactory for ReaderFactory {
    fn create(
        &self,
        _: &dyn Session,
        options: &HashMap<String, String>,
    ) -> Result<Arc<dyn FileFormat>> {
        let mut options = options.clone();
        let mode = Mode::take_from(&mut options)?;
        let own = options.iter().filter_map(|(key, value)| {
            Some((key.strip_prefix("format.")?.to_owned(), value.clone()))
        });
        let mut options = Options {
            given: own.collect(),
            known: Vec::new(),
        };
        let reader = (self.configure)(&mut options)?;
        if let Some(unknown) = options.given.keys().min() {
            let known = match options.known.join("' and '") {
                known if known.is_empty() => "none".to_owned(),
                known => format!("'{known}'"),
            };
            let name = self.name.to_uppercase();
            return config_err!("{name} has no option '{unknown}'; it takes {known}");
        }
        Ok(Arc::new(ReaderFormat { reader, mode }))
    }

    fn default(&self) -> Arc<dyn FileFormat> {
        Arc::new(ReaderFormat::new(Arc::clone(&self.default)))
    }
}
