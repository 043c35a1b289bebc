//! `CREATE TEMP TABLE`, and columns of type `serial`, which number the rows that leave them out.

use std::hash::{Hash, Hasher};
use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};

use datafusion::arrow::array::Int64Array;
use datafusion::arrow::datatypes::DataType;
use datafusion::common::Result;
use datafusion::execution::{FunctionRegistry, SessionState};
use datafusion::logical_expr::{
    ColumnarValue, ScalarFunctionArgs, ScalarUDFImpl, Signature, Volatility,
};
use datafusion::sql::parser::Statement;
use datafusion::sql::sqlparser::ast::{self, ColumnOption, ColumnOptionDef};

use super::template;

/// Each such column gets a function of its own as its default, so the counter lives with the table.
pub fn give_counters(state: &mut SessionState, statement: &mut Statement) -> Result<()> {
    let Statement::Statement(statement) = statement else {
        return Ok(());
    };
    let ast::Statement::CreateTable(table) = statement.as_mut() else {
        return Ok(());
    };
    // No table in memory outlives its session.
    table.temporary = false;
    for (position, column) in table.columns.iter_mut().enumerate() {
        column.data_type = match &*column.data_type.to_string().to_ascii_lowercase() {
            "smallserial" | "serial2" => ast::DataType::SmallInt(None),
            "serial" | "serial4" => ast::DataType::Int(None),
            "bigserial" | "serial8" => ast::DataType::BigInt(None),
            _ => continue,
        };
        let name = format!("nextval_{position}");
        let options = [
            ColumnOption::NotNull,
            ColumnOption::Default(template::call(&name, [])?),
        ];
        column
            .options
            .extend(options.map(|option| ColumnOptionDef { name: None, option }));
        let (next, signature) = (AtomicI64::new(1), Signature::nullary(Volatility::Volatile));
        state.register_udf(Arc::new(
            Counter {
                name,
                next,
                signature,
            }
            .into(),
        ))?;
    }
    Ok(())
}

#[derive(Debug)]
struct Counter {
    name: String,
    next: AtomicI64,
    signature: Signature,
}

impl ScalarUDFImpl for Counter {
    fn name(&self) -> &str {
        &self.name
    }

    fn signature(&self) -> &Signature {
        &self.signature
    }

    fn return_type(&self, _: &[DataType]) -> Result<DataType> {
        Ok(DataType::Int64)
    }

    fn invoke_with_args(&self, args: ScalarFunctionArgs) -> Result<ColumnarValue> {
        let rows = args.number_rows as i64;
        let first = self.next.fetch_add(rows, Ordering::Relaxed);
        Ok(ColumnarValue::Array(Arc::new(
            Int64Array::from_iter_values(first..first + rows),
        )))
    }
}

impl PartialEq for Counter {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }
}

impl Eq for Counter {}

impl Hash for Counter {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.name.hash(state);
    }
}
