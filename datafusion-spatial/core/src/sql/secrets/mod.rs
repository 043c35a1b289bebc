//! Keeping the credentials in a statement out of what is shown or stored.

mod scan;

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::Arc;

use datafusion::arrow::array::{ArrayRef, AsArray, RecordBatch, StringArray};
use datafusion::common::{DataFusionError, Result};
use datafusion::dataframe::DataFrame;
use datafusion::logical_expr::{DdlStatement, LogicalPlan};
use datafusion::prelude::SessionContext;
use datafusion::sql::parser::Statement;
use datafusion::sql::sqlparser::ast::Value;

#[cfg(feature = "engine")]
pub(super) use scan::is_secret_name;

const MASK: &str = "***";

/// A shorter secret is hidden only where it stands as a word, or it would spoil other words.
const DISTINCTIVE_LENGTH: usize = 8;

/// A text of SQL with `***` for the value of each option that is a credential, and for the passwords
/// and signatures in its URLs. It need not be valid.
pub fn without_secrets(sql: &str) -> String {
    masked(sql, [scan::values(sql), scan::in_urls(sql)].concat())
}

#[cfg(feature = "engine")]
pub(super) fn has_url_secret(text: &str) -> bool {
    !scan::in_urls(text).is_empty()
}

fn without_url_secrets(text: &str) -> String {
    masked(text, scan::in_urls(text))
}

fn masked(text: &str, mut places: Vec<Range<usize>>) -> String {
    places.sort_unstable_by_key(|place| place.start);
    let (mut shown, mut done) = (String::new(), 0);
    for place in places {
        if place.start > done || shown.is_empty() {
            shown.extend([&text[done..place.start], MASK]);
        }
        done = done.max(place.end);
    }
    shown + &text[done..]
}

/// Secrets that have been seen, to hide wherever a parser or a server repeats them.
#[derive(Clone, Default)]
pub struct Secrets(BTreeSet<String>);

impl Secrets {
    pub fn add_those_in(&mut self, sql: &str) {
        let places = scan::values(sql).into_iter().chain(scan::in_urls(sql));
        self.0
            .extend(places.map(|place| sql[place].to_ascii_lowercase()));
    }

    /// For a variable of the environment.
    #[cfg(feature = "engine")]
    pub fn add_if_secret(&mut self, name: &str, value: &str) {
        if scan::is_secret_name(name) {
            self.0.insert(value.to_ascii_lowercase());
        }
    }

    /// A message about the statement `sql`, without these secrets or those of the statement.
    pub fn hide(&self, message: &str, sql: &str) -> String {
        let mut own = Self::default();
        own.add_those_in(sql);
        // If its quotes are wrong, the parser names one piece of a secret. Escapes cut it up too.
        let pieces = (own.0.iter()).flat_map(|secret| secret.split(|c: char| !c.is_alphanumeric()));
        let known = self
            .0
            .iter()
            .filter(|secret| secret.len() >= DISTINCTIVE_LENGTH);
        let wholes = known.chain(&own.0).map(String::as_str);
        let lower = message.to_ascii_lowercase();
        let mut places = scan::in_urls(message);
        for secret in wholes.chain(pieces.filter(|piece| piece.len() > 3)) {
            let found = lower
                .match_indices(secret)
                .map(|(at, _)| at..at + secret.len());
            places.extend(found.filter(|place| {
                let is_in_word = |c: char| c.is_alphanumeric() || c == '_';
                secret.len() >= DISTINCTIVE_LENGTH
                    || !(lower[..place.start].ends_with(is_in_word)
                        || lower[place.end..].starts_with(is_in_word))
            }));
        }
        masked(message, places)
    }

    /// Whether an error of the statement `sql` holds any of what [`Self::hide`] hides.
    pub fn are_shown_by(&self, error: &DataFusionError, sql: &str) -> bool {
        let texts = [error.to_string(), format!("{error:?}")];
        texts.iter().any(|text| self.hide(text, sql) != *text)
    }
}

/// The error itself, unless it shows a secret of the statement.
pub(crate) fn hide_in_error(error: DataFusionError, sql: &str) -> DataFusionError {
    let none = Secrets::default();
    match none.are_shown_by(&error, sql) {
        true => DataFusionError::External(none.hide(&error.to_string(), sql).into()),
        false => error,
    }
}

/// A statement that is only explained has no use for its secrets.
pub(super) fn hide_in_explained(mut statement: Statement) -> Statement {
    let explained = match &mut statement {
        Statement::Explain(explain) if !explain.options.analyze => explain.statement.as_mut(),
        _ => return statement,
    };
    if let Statement::CopyTo(copy) = explained {
        copy.target = without_url_secrets(&copy.target);
        for (name, value) in &mut copy.options {
            if scan::is_secret_name(name) {
                // The key of an encrypted file is read as hex while the plan is made.
                let mask = if name.to_lowercase().contains("as_hex") {
                    "0".repeat(32)
                } else {
                    MASK.to_owned()
                };
                *value = Value::SingleQuotedString(mask);
            }
        }
    }
    statement
}

/// For `SHOW CREATE TABLE` and `information_schema`. DataFusion leaves a table's options out itself.
pub(super) fn hide_in_definition(mut plan: LogicalPlan) -> LogicalPlan {
    let definition = match &mut plan {
        LogicalPlan::Ddl(DdlStatement::CreateExternalTable(table)) => &mut table.definition,
        LogicalPlan::Ddl(DdlStatement::CreateView(view)) => &mut view.definition,
        _ => return plan,
    };
    *definition = definition.as_deref().map(without_url_secrets);
    plan
}

/// Whether a plan is an EXPLAIN that would show a URL with a secret, as the name of a table.
pub(super) fn shows_url_secrets(plan: &LogicalPlan) -> bool {
    matches!(plan, LogicalPlan::Explain(_) | LogicalPlan::Analyze(_))
        && !scan::in_urls(&plan.display_indent().to_string()).is_empty()
}

/// Runs it at once, since no operator may stand above an EXPLAIN.
pub(super) async fn explain_without_secrets(
    ctx: &SessionContext,
    plan: LogicalPlan,
) -> Result<DataFrame> {
    let hide = |column: &ArrayRef| -> ArrayRef {
        let texts = column.as_string::<i32>().iter();
        Arc::new(StringArray::from_iter(
            texts.map(|text| text.map(without_url_secrets)),
        ))
    };
    let mut batches = Vec::new();
    for batch in ctx.execute_logical_plan(plan).await?.collect().await? {
        batches.push(RecordBatch::try_new(
            batch.schema(),
            batch.columns().iter().map(hide).collect(),
        )?);
    }
    ctx.read_batches(batches)
}
