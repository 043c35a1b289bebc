//! Adding many rows with each statement, which takes half the time of one for each.

use rusqlite::{Connection, Statement, ToSql};

use super::quoted;
use crate::cause::Outcome;

const VALUES_AT_ONCE: usize = 256;

pub struct Insert<'a> {
    database: &'a Connection,
    rows_at_once: usize,
    /// For one row, and for many.
    statements: [String; 2],
}

/// Takes the values of a row, in the order of the table's columns.
pub struct Values<'a, 'b> {
    statement: &'a mut Statement<'b>,
    count: usize,
}

impl Values<'_, '_> {
    pub fn push(&mut self, value: impl ToSql) -> Outcome {
        self.count += 1;
        Ok(self.statement.raw_bind_parameter(self.count, value)?)
    }
}

impl<'a> Insert<'a> {
    pub fn new(database: &'a Connection, table: &str, columns: usize) -> Self {
        let (row, rows_at_once) = (
            vec!["?"; columns].join(","),
            VALUES_AT_ONCE.div_ceil(columns),
        );
        // FAIL spares each statement a journal of its own.
        let statement = |rows| {
            let rows = vec![row.as_str(); rows].join("),(");
            format!("INSERT OR FAIL INTO {} VALUES ({rows})", quoted(table))
        };
        Self {
            database,
            rows_at_once,
            statements: [1, rows_at_once].map(statement),
        }
    }

    pub fn rows(
        &self,
        count: usize,
        mut fill: impl FnMut(usize, &mut Values) -> Outcome,
    ) -> Outcome {
        let in_full = count - count % self.rows_at_once;
        let [one, many] = &self.statements;
        for (sql, rows, step) in [
            (many, 0..in_full, self.rows_at_once),
            (one, in_full..count, 1),
        ] {
            if rows.is_empty() {
                continue;
            }
            let mut statement = self.database.prepare(sql)?;
            for first in rows.step_by(step) {
                let mut values = Values {
                    statement: &mut statement,
                    count: 0,
                };
                (first..first + step).try_for_each(|row| fill(row, &mut values))?;
                statement.raw_execute()?;
            }
        }
        Ok(())
    }
}
