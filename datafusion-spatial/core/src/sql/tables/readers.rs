//! `read_parquet`, `read_csv`, `read_json`, `ST_Read`, `read_files` and `ST_Layers`.
//!
//! A call is opened as `CREATE EXTERNAL TABLE` would open it, and is then a table whose name is the
//! text of the call.

use std::ops::ControlFlow;
use std::sync::Arc;

use datafusion::catalog::view::ViewTable;
use datafusion::catalog::{MemTable, TableProvider};
use datafusion::common::{Result, internal_err, plan_datafusion_err, plan_err};
use datafusion::datasource::provider_as_source;
use datafusion::execution::SessionState;
use datafusion::logical_expr::{DdlStatement, Expr, LogicalPlan, LogicalPlanBuilder};
use datafusion::sql::parser::{CreateExternalTable, Statement};
use datafusion::sql::sqlparser::ast::{
    self, BinaryOperator, ColumnDef, FunctionArg, FunctionArgExpr, Ident, ObjectName, TableAlias,
    TableFactor, Value, Visitor, VisitorMut,
};
use datafusion::sql::sqlparser::dialect::GenericDialect;
use datafusion::sql::sqlparser::parser::Parser;
use datafusion_spatial_formats::location::kind::Kind;
use datafusion_spatial_formats::table::{FileTable, list_layers};

use super::locations;

const LAYERS: &str = "st_layers";

/// Each with its format, unless the names of the files give it.
const READERS: [(&str, Option<&str>); 11] = [
    ("read_parquet", Some("parquet")),
    ("parquet_scan", Some("parquet")),
    ("read_csv", Some("csv")),
    ("read_csv_auto", Some("csv")),
    ("read_json", Some("json")),
    ("read_json_auto", Some("json")),
    ("read_ndjson", Some("json")),
    ("st_read", None),
    ("st_readshp", None),
    ("read_files", None),
    (LAYERS, None),
];

const OPTIONS: &str = "filename, format, columns, schema, compression, hive_partitioning, layer, \
    encoding, skip, decimal_separator, header, delim, quote, escape, comment, nullstr, all_varchar, sample_size, \
    null_padding and multiLine";

pub struct Call {
    name: &'static str,
    format: Option<&'static str>,
    args: Vec<FunctionArg>,
}

impl Call {
    /// A table function of the host's wins.
    pub fn of(table: &TableFactor, state: &SessionState) -> Option<Self> {
        let TableFactor::Table {
            name,
            args: Some(args),
            ..
        } = table
        else {
            return None;
        };
        let name = name.to_string().to_ascii_lowercase();
        let (name, format) = READERS.into_iter().find(|(own, _)| *own == name)?;
        let args = args.args.clone();
        (!state.table_functions().contains_key(name)).then_some(Self { name, format, args })
    }

    pub fn all_in(statement: &Statement, state: &SessionState) -> Vec<Self> {
        struct Search<'a>(&'a SessionState, Vec<Call>);

        impl Visitor for Search<'_> {
            type Break = ();

            fn pre_visit_table_factor(&mut self, table: &TableFactor) -> ControlFlow<()> {
                self.1.extend(Call::of(table, self.0));
                ControlFlow::Continue(())
            }
        }
        let mut search = Search(state, Vec::new());
        super::search(statement, &mut search);
        search.1
    }

    pub fn table_name(&self) -> String {
        let args = Vec::from_iter(self.args.iter().map(FunctionArg::to_string));
        format!("{}({})", self.name, args.join(", "))
    }

    pub async fn open(&self, state: &SessionState) -> Result<Arc<dyn TableProvider>> {
        let request = self.request()?;
        let first = &request.locations[0];
        if self.name == LAYERS {
            if self.args.len() > 1 || request.locations.len() > 1 {
                return plan_err!("ST_Layers takes one path, and no options");
            }
            locations::connect(state, first).await?;
            let rows = list_layers(state, &locations::located(state, first)).await?;
            return Ok(Arc::new(MemTable::try_new(
                rows.schema(),
                vec![vec![rows]],
            )?));
        }
        let mut table = match request.format.as_deref().or(self.format) {
            None if self.args.len() == 1 && request.locations.len() == 1 => {
                locations::open_named(state, first).await?
            }
            Some("delta") => locations::open_named(state, first).await?,
            Some(format) => request.open_as(state, format).await?,
            None => match &*Kind::of(&first.as_str().into()).format {
                "json" if self.name == "st_read" => request.open_as(state, "geojson").await?,
                format if state.get_file_format_factory(format).is_some() => {
                    request.open_as(state, format).await?
                }
                _ => match locations::open_named(state, first)
                    .await?
                    .downcast_ref::<FileTable>()
                {
                    Some(files) => request.open_as(state, files.extension()).await?,
                    None => return plan_err!("'{first}' is a table, so it takes no options"),
                },
            },
        };
        if let Some(column) = &request.file_name {
            let Some(files) = table.downcast_ref::<FileTable>() else {
                return plan_err!("'{first}' is no table of plain files, so it has no filename");
            };
            table = Arc::new(files.with_file_name(column)?);
        }
        match self.name.starts_with("st_") {
            true => with_geom(table),
            false => Ok(table),
        }
    }

    fn request(&self) -> Result<Request> {
        let mut request = Request::default();
        for arg in &self.args {
            match named(arg) {
                Some((name, value)) => request.set(&name.value, value)?,
                None => match arg {
                    FunctionArg::Unnamed(FunctionArgExpr::Expr(paths))
                        if request.locations.is_empty() =>
                    {
                        request.locations = texts(paths)?;
                    }
                    _ => {
                        return plan_err!(
                            "{} takes one path or list, and then name => value",
                            self.name
                        );
                    }
                },
            }
        }
        match request.locations.is_empty() {
            true => plan_err!("{} needs a path", self.name),
            false => Ok(request),
        }
    }
}

/// Replaces each call by the name of its table. Like any function, it is its own alias.
pub fn name_as_tables(statement: &mut Statement, state: &SessionState) {
    struct Namer<'a>(&'a SessionState, Vec<&'static str>);

    impl VisitorMut for Namer<'_> {
        type Break = ();

        fn pre_visit_table_factor(&mut self, table: &mut TableFactor) -> ControlFlow<()> {
            if let Some(call) = Call::of(table, self.0)
                && let TableFactor::Table {
                    name, alias, args, ..
                } = table
            {
                *name = ObjectName::from(vec![Ident::with_quote('"', call.table_name())]);
                *args = None;
                if alias.is_none() && !self.1.contains(&call.name) {
                    self.1.push(call.name);
                    let (name, columns) = (Ident::new(call.name), Vec::new());
                    *alias = Some(TableAlias {
                        explicit: true,
                        name,
                        columns,
                        at: None,
                    });
                }
            }
            ControlFlow::Continue(())
        }
    }
    let _ = crate::mends::visit(statement, &mut Namer(state, Vec::new()));
}

#[derive(Default)]
struct Request {
    locations: Vec<String>,
    format: Option<String>,
    columns: Vec<ColumnDef>,
    options: Vec<(String, Value)>,
    file_name: Option<String>,
    infers_partitions: Option<bool>,
}

impl Request {
    fn set(&mut self, name: &str, value: &ast::Expr) -> Result<()> {
        let key = name.to_ascii_lowercase();
        if let ("columns", ast::Expr::Dictionary(members)) = (key.as_str(), value) {
            for member in members {
                let data_type = parser(&text(&member.value)?)?.parse_data_type()?;
                let (name, options) = (Ident::with_quote('"', &member.key.value), Vec::new());
                self.columns.push(ColumnDef {
                    name,
                    data_type,
                    options,
                });
            }
            return Ok(());
        }
        let value = text(value)?;
        let lower = value.to_ascii_lowercase();
        let is_on = !matches!(lower.as_str(), "false" | "0");
        let (key, value) = match key.as_str() {
            "filename" => {
                let is_flag = matches!(lower.as_str(), "true" | "1");
                self.file_name = is_on.then_some(if is_flag { key } else { value });
                return Ok(());
            }
            "schema" => {
                self.columns = parser(&value)?.parse_comma_separated(Parser::parse_column_def)?;
                return Ok(());
            }
            "hive_partitioning" => {
                self.infers_partitions = Some(is_on);
                return Ok(());
            }
            "format" if lower == "array" => ("newline_delimited", "false".to_owned()),
            "format" if matches!(&*lower, "auto" | "newline_delimited" | "nd") => return Ok(()),
            "format" => {
                self.format = Some(lower);
                return Ok(());
            }
            // These ask for what is done anyway.
            "union_by_name" | "mergeschema" | "auto_detect" | "maximum_object_size" => {
                return Ok(());
            }
            "inferschema" | "infercolumntypes" if is_on => return Ok(()),
            "all_varchar" if !is_on => return Ok(()),
            "compression" if lower == "auto" => return Ok(()),
            "all_varchar" | "inferschema" | "infercolumntypes" => {
                ("schema_infer_max_rec", "0".into())
            }
            "sample_size" if value == "-1" => ("schema_infer_max_rec", u32::MAX.to_string()),
            "sample_size" => ("schema_infer_max_rec", value),
            "skiprows" => ("skip", value),
            "header" => ("has_header", is_on.to_string()),
            "null_padding" => ("truncated_rows", is_on.to_string()),
            "multiline" => ("newlines_in_values", is_on.to_string()),
            "delim" | "sep" | "delimiter" => ("delimiter", value.replace("\\t", "\t")),
            "nullstr" | "nullvalue" | "null" => ("null_value", value),
            own @ ("quote" | "escape" | "comment" | "compression" | "layer" | "encoding"
            | "skip" | "decimal_separator") => (own, value),
            _ => {
                return plan_err!(
                    "there is no option {name} for reading files; there are {OPTIONS}"
                );
            }
        };
        self.options
            .push((key.to_owned(), Value::SingleQuotedString(value)));
        Ok(())
    }

    async fn open_as(&self, state: &SessionState, format: &str) -> Result<Arc<dyn TableProvider>> {
        for location in &self.locations {
            locations::connect(state, location).await?;
        }
        let mut state = state.clone();
        let execution = &mut state.config_mut().options_mut().execution;
        let infers = &mut execution.listing_table_factory_infer_partitions;
        *infers = self.infers_partitions.unwrap_or(*infers);
        let statement = Statement::CreateExternalTable(CreateExternalTable {
            name: ObjectName::from(vec![Ident::new("files")]),
            columns: self.columns.clone(),
            file_type: format.to_uppercase(),
            locations: (self
                .locations
                .iter()
                .map(|own| locations::located(&state, own)))
            .collect(),
            table_partition_cols: Vec::new(),
            order_exprs: Vec::new(),
            if_not_exists: false,
            or_replace: false,
            temporary: false,
            unbounded: false,
            options: self.options.clone(),
            constraints: Vec::new(),
        });
        let LogicalPlan::Ddl(DdlStatement::CreateExternalTable(command)) =
            state.statement_to_plan(statement).await?
        else {
            return internal_err!("the files were not planned as a table");
        };
        let factory = (state.table_factories().get(&command.file_type))
            .ok_or_else(|| plan_datafusion_err!("this session cannot read the format {format}"))?;
        factory.create(&state, &command).await
    }
}

/// DuckDB's ST_Read calls the shapes `geom`, where the file gives them no name.
fn with_geom(table: Arc<dyn TableProvider>) -> Result<Arc<dyn TableProvider>> {
    let schema = table.schema();
    if schema.index_of("geometry").is_err() || schema.index_of("geom").is_ok() {
        return Ok(table);
    }
    let scan = LogicalPlanBuilder::scan("files", provider_as_source(table), None)?;
    let columns = scan.schema().columns().into_iter();
    let columns = columns.map(|own| match own.name() {
        "geometry" => Expr::Column(own).alias("geom"),
        _ => Expr::Column(own),
    });
    Ok(Arc::new(ViewTable::new(
        scan.project(columns)?.build()?,
        None,
    )))
}

/// DuckDB also writes `name = value`.
fn named(arg: &FunctionArg) -> Option<(&Ident, &ast::Expr)> {
    use ast::Expr::{BinaryOp, Identifier};
    match arg {
        FunctionArg::Named {
            name,
            arg: FunctionArgExpr::Expr(value),
            ..
        }
        | FunctionArg::ExprNamed {
            name: Identifier(name),
            arg: FunctionArgExpr::Expr(value),
            ..
        } => Some((name, value)),
        FunctionArg::Unnamed(FunctionArgExpr::Expr(BinaryOp {
            left,
            op: BinaryOperator::Eq,
            right,
        })) => match left.as_ref() {
            Identifier(name) => Some((name, right)),
            _ => None,
        },
        _ => None,
    }
}

fn texts(value: &ast::Expr) -> Result<Vec<String>> {
    match value {
        ast::Expr::Array(list) => list.elem.iter().map(text).collect(),
        other => Ok(vec![text(other)?]),
    }
}

fn text(value: &ast::Expr) -> Result<String> {
    match value {
        ast::Expr::Value(own) if !matches!(own.value, Value::Placeholder(_) | Value::Null) => {
            Ok(own.clone().into_string().unwrap_or_else(|| own.to_string()))
        }
        ast::Expr::Identifier(word) => Ok(word.value.clone()),
        ast::Expr::UnaryOp { .. } => Ok(value.to_string()),
        other => plan_err!("the path and the options of files must be literals, unlike {other}"),
    }
}

fn parser(sql: &str) -> Result<Parser<'static>> {
    Ok(Parser::new(&GenericDialect).try_with_sql(sql)?)
}
