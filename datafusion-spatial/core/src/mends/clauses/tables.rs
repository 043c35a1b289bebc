//! What may follow a table in FROM. TABLESAMPLE is apache/datafusion#13563.

use datafusion::common::{Result, plan_err};
use datafusion::sql::sqlparser::ast::{
    Expr, FunctionArg, ObjectName, SetExpr, TableAlias, TableFactor, TableSample, TableSampleKind,
    TableSampleMethod, TableSampleUnit, Value,
};

use super::{refuse, template};

pub fn settle(table: &mut TableFactor) -> Result<()> {
    let (sample, is_numbered) = match table {
        TableFactor::Table {
            args,
            with_hints,
            version,
            with_ordinality,
            partitions,
            json_path,
            sample,
            ..
        } => {
            refuse([
                (version.is_some(), "reading a table as of a time or version"),
                (!partitions.is_empty(), "PARTITION (..) after a table"),
                (!with_hints.is_empty(), "WITH (..) after a table"),
                (json_path.is_some(), "a JSON path after a table"),
                (
                    args.as_ref().is_some_and(|own| own.settings.is_some()),
                    "SETTINGS",
                ),
            ])?;
            (sample.take(), std::mem::take(with_ordinality))
        }
        TableFactor::Derived {
            lateral, sample, ..
        } => {
            refuse([(
                *lateral && sample.is_some(),
                "TABLESAMPLE of a LATERAL subquery",
            )])?;
            (sample.take(), false)
        }
        TableFactor::Function {
            args,
            with_ordinality,
            ..
        } => {
            return refuse([
                (*with_ordinality, "WITH ORDINALITY of a LATERAL function"),
                (
                    args.iter()
                        .any(|arg| !matches!(arg, FunctionArg::Unnamed(_))),
                    "a named argument of a LATERAL function",
                ),
            ]);
        }
        TableFactor::UNNEST {
            with_ordinality, ..
        } => (None, std::mem::take(with_ordinality)),
        _ => (None, false),
    };
    if let Some(Some(alias)) = alias_of(table) {
        check_alias(alias)?;
    }
    if is_numbered {
        select_from(
            table,
            "SELECT *, CAST(row_number() OVER () AS BIGINT) AS ordinality FROM t",
        )?;
    }
    match sample {
        Some(TableSampleKind::BeforeTableAlias(own) | TableSampleKind::AfterTableAlias(own)) => {
            sampled(table, &own)
        }
        None => Ok(()),
    }
}

pub fn check_alias(alias: &TableAlias) -> Result<()> {
    refuse([
        (alias.at.is_some(), "AT in an alias"),
        (
            alias.columns.iter().any(|own| own.data_type.is_some()),
            "a type in an alias's list of columns",
        ),
    ])
}

pub fn alias_of(table: &mut TableFactor) -> Option<&mut Option<TableAlias>> {
    match table {
        TableFactor::Table { alias, .. }
        | TableFactor::Derived { alias, .. }
        | TableFactor::Function { alias, .. }
        | TableFactor::NestedJoin { alias, .. }
        | TableFactor::UNNEST { alias, .. } => Some(alias),
        _ => None,
    }
}

/// Every method draws each row by itself.
fn sampled(table: &mut TableFactor, sample: &TableSample) -> Result<()> {
    refuse([
        (sample.seed.is_some(), "TABLESAMPLE with REPEATABLE or SEED"),
        (sample.bucket.is_some(), "TABLESAMPLE with BUCKET"),
        (sample.offset.is_some(), "TABLESAMPLE with OFFSET"),
    ])?;
    let size = sample.quantity.as_ref().and_then(|quantity| {
        let Expr::Value(literal) = &quantity.value else {
            return None;
        };
        let Value::Number(size, _) = &literal.value else {
            return None;
        };
        let by_method = sample
            .name
            .map(|_: TableSampleMethod| TableSampleUnit::Percent);
        Some((size.parse::<f64>().ok()?, quantity.unit.or(by_method)?))
    });
    match size {
        Some((percent @ 0.0..=100.0, TableSampleUnit::Percent)) => {
            // As a column, since the optimizer would move a bare random() below a join or GROUP BY.
            select_from(table, "SELECT *, random() AS __draw FROM t")?;
            select_from(
                table,
                &format!(
                    "SELECT * EXCLUDE (__draw) FROM t WHERE __draw < {}",
                    percent / 100.0
                ),
            )
        }
        Some((rows, TableSampleUnit::Rows)) if rows.fract() == 0.0 => select_from(
            table,
            &format!("SELECT * FROM t ORDER BY random() LIMIT {rows}"),
        ),
        _ => plan_err!(
            "TABLESAMPLE takes (n ROWS), or (p PERCENT) or BERNOULLI (p) with a number p from 0 to 100"
        ),
    }
}

/// Replaces a table by a query of it, under the same name. `query` calls it `t`.
fn select_from(table: &mut TableFactor, query: &str) -> Result<()> {
    let own_name = match table {
        TableFactor::Table {
            name: ObjectName(parts),
            ..
        } => parts.last().and_then(|part| part.as_ident()).cloned(),
        _ => None,
    };
    let alias = (alias_of(table).and_then(Option::take)).or(own_name.map(|name| TableAlias {
        explicit: true,
        name,
        columns: Vec::new(),
        at: None,
    }));
    let mut subquery = template(query)?.parse_query()?;
    if let SetExpr::Select(select) = subquery.body.as_mut() {
        std::mem::swap(&mut select.from[0].relation, table);
    }
    *table = TableFactor::Derived {
        lateral: false,
        subquery,
        alias,
        sample: None,
    };
    Ok(())
}
