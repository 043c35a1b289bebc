//! TEMP tables and views, and columns of type `serial`, which number the rows that leave them out.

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
    // Nothing that DataFusion makes outlives its session.
    let table = match statement {
        Statement::CreateExternalTable(table) => {
            table.temporary = false;
            return Ok(());
        }
        Statement::Statement(statement) => match statement.as_mut() {
            ast::Statement::CreateTable(table) => table,
            ast::Statement::CreateView(view) => {
                // Whoever carries out the plan sees to IF NOT EXISTS.
                (view.temporary, view.if_not_exists) = (false, false);
                return Ok(());
            }
            _ => return Ok(()),
        },
        _ => return Ok(()),
    };
    table.temporary = false;
    for (position, column) in table.columns.iter_mut().enumerate() {
        let Some(integer) = integer_of_serial(&column.data_type) else {
            continue;
        };
        column.data_type = integer;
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

pub fn integer_of_serial(data_type: &ast::DataType) -> Option<ast::DataType> {
    match &*data_type.to_string().to_ascii_lowercase() {
        "smallserial" | "serial2" => Some(ast::DataType::SmallInt(None)),
        "serial" | "serial4" => Some(ast::DataType::Int(None)),
        "bigserial" | "serial8" => Some(ast::DataType::BigInt(None)),
        _ => None,
    }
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
