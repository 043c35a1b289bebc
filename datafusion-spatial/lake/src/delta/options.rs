//! The clauses of a new table, which reach it as the options of an external table.

use std::collections::HashMap;

use datafusion::common::{Result, plan_datafusion_err, plan_err};

use super::{ColumnClauses, Columns, Snapshot, properties};

/// The SQL of the key, without its parentheses.
pub(crate) const CLUSTER_BY: &str = "cluster_by";
pub(crate) const COMMENT: &str = "comment";
/// If true, a table that is at the location is replaced by an empty one.
pub(crate) const EMPTY: &str = "replace_with_empty";
/// TBLPROPERTIES as a JSON object, since DataFusion would change the case of their names.
pub(crate) const PROPERTIES: &str = "properties";

/// What a statement says of a new table, besides the names and types of its columns.
#[derive(Debug, Clone, Default)]
pub struct Clauses {
    pub(super) partitioned_by: Vec<String>,
    pub(super) properties: HashMap<String, String>,
    pub(super) comment: Option<String>,
    pub(super) cluster_by: Option<String>,
    pub(super) empties: bool,
    /// With these, the log keeps all that is declared of a column, and no value is rounded to fit.
    pub of_columns: Option<Vec<ColumnClauses>>,
}

impl Clauses {
    pub fn new<'a>(
        partitioned_by: &[String],
        options: impl IntoIterator<Item = (&'a String, &'a String)>,
    ) -> Result<Self> {
        let mut clauses = Self {
            partitioned_by: partitioned_by.to_vec(),
            ..Self::default()
        };
        for (name, value) in options.into_iter().filter(|own| !is_of_store(own.0)) {
            match name.strip_prefix("format.").unwrap_or(name) {
                CLUSTER_BY => clauses.cluster_by = Some(value.clone()),
                COMMENT => clauses.comment = Some(value.clone()),
                EMPTY => clauses.empties = value == "true",
                PROPERTIES => {
                    let given = serde_json::from_str(value).map_err(|cause| {
                        plan_datafusion_err!("the properties are no JSON object of texts: {cause}")
                    })?;
                    clauses.properties = properties::checked(given)?;
                }
                _ => return plan_err!("a Delta table has no option '{name}'"),
            }
        }
        Ok(clauses)
    }

    /// For a table that is only opened, and so cannot be given anything.
    pub(super) fn check_are_those_of(&self, table: &Snapshot, columns: &Columns) -> Result<()> {
        let url = &table.log.url;
        for (name, value) in &self.properties {
            if table.property(name) != Some(value) {
                return plan_err!("the Delta table at {url} does not have '{name}' = '{value}'");
            }
        }
        if let Some(text) = &self.cluster_by
            && Some(columns.cluster_key(text)?) != table.cluster_key(columns)
        {
            return plan_err!(
                "the Delta table at {url} is not clustered by ({text}); open it without CLUSTER BY, \
                 then use ALTER TABLE .. CLUSTER BY"
            );
        }
        match self.comment.as_deref() {
            Some(comment) if table.state.metadata().description() != Some(comment) => {
                plan_err!("the Delta table at {url} has another COMMENT")
            }
            _ => Ok(()),
        }
    }
}

/// Whether an option is one of an object store, and not of the table.
pub fn is_of_store(name: &str) -> bool {
    let space = name.split_once('.').map(|own| own.0.to_ascii_lowercase());
    space.is_some_and(|own| own != "format" && own != "delta")
}
