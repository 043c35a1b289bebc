//! The arguments of `read_files`, under Databricks' names.

use std::collections::BTreeMap;
use std::sync::Arc;

use datafusion::arrow::datatypes::{Schema, SchemaRef};
use datafusion::common::{Result, internal_err, plan_err};
use datafusion::execution::SessionState;
use datafusion::logical_expr::{DdlStatement, LogicalPlan};
use datafusion::sql::parser;
use datafusion::sql::sqlparser::ast::helpers::stmt_create_table::CreateTableBuilder;
use datafusion::sql::sqlparser::ast::{self, ColumnDef, DataType, Ident};
use datafusion::sql::sqlparser::dialect::GenericDialect;
use datafusion::sql::sqlparser::parser::{Parser, ParserError};
use datafusion::sql::sqlparser::tokenizer::Token;
use datafusion_spatial_formats::read_files::Format;
use datafusion_spatial_types::SpatialType;

use super::words::{string, take};
use crate::streaming::Source;

pub const FUNCTION: &str = "read_files";

const OPTIONS: &str =
    "format, schema, includeExistingFiles, ignoreCorruptFiles, and for CSV header and sep";

#[derive(Debug, Clone)]
pub struct ReadFiles {
    /// As yet without its columns.
    source: Source,
    columns: Option<Vec<ColumnDef>>,
}

impl ReadFiles {
    /// From the opening parenthesis on.
    pub fn parse(parser: &mut Parser) -> Result<Self> {
        parser.expect_token(&Token::LParen)?;
        let location = string(parser)?;
        let mut options = Options::default();
        while parser.consume_token(&Token::Comma) {
            let name = parser.parse_identifier()?.value;
            parser.expect_token(&Token::RArrow)?;
            let value = match ["true", "false"].iter().find(|own| take(parser, &[own])) {
                Some(&flag) => flag.to_owned(),
                None => string(parser)?,
            };
            if options.0.insert(name.to_lowercase(), value).is_some() {
                return plan_err!("{FUNCTION} has the option {name} twice");
            }
        }
        parser.expect_token(&Token::RParen)?;

        let columns = options
            .0
            .remove("schema")
            .map(|text| columns(&text))
            .transpose();
        let columns = columns.or_else(|cause| plan_err!("in the schema of {FUNCTION}: {cause}"))?;
        let source = Source {
            location,
            format: options.format()?,
            columns: None,
            includes_existing: options.flag("includeExistingFiles", true)?,
            sets_aside: options.flag("ignoreCorruptFiles", false)?,
        };
        match options.0.into_keys().next() {
            Some(name) => plan_err!("{FUNCTION} has no option {name}; it takes {OPTIONS}"),
            None => Ok(Self { source, columns }),
        }
    }

    pub fn location(&self) -> &str {
        &self.source.location
    }

    pub async fn source(self, state: &SessionState) -> Result<Source> {
        let columns = match self.columns {
            Some(columns) => Some(planned(state, columns).await?),
            None => None,
        };
        Ok(Source {
            columns,
            ..self.source
        })
    }
}

/// By their names in lower case.
#[derive(Default)]
struct Options(BTreeMap<String, String>);

impl Options {
    fn flag(&mut self, name: &str, default: bool) -> Result<bool> {
        match self.0.remove(&name.to_lowercase()) {
            None => Ok(default),
            Some(text) => (text.to_lowercase().parse())
                .or_else(|_| plan_err!("{name} must be true or false, not '{text}'")),
        }
    }

    fn format(&mut self) -> Result<Format> {
        match self
            .0
            .remove("format")
            .map(|own| own.to_lowercase())
            .as_deref()
        {
            Some("json") => {
                // A record may span lines in any case.
                self.flag("multiLine", false)?;
                Ok(Format::Json)
            }
            Some("parquet") => Ok(Format::Parquet),
            Some("csv") => {
                let separator = self.0.remove("sep").or_else(|| self.0.remove("delimiter"));
                let delimiter = match separator.as_deref().unwrap_or(",").as_bytes() {
                    br"\t" => b'\t',
                    [byte] => *byte,
                    _ => return plan_err!("sep must be one ASCII character"),
                };
                let has_header = self.flag("header", true)?;
                Ok(Format::Csv {
                    has_header,
                    delimiter,
                })
            }
            _ => plan_err!("{FUNCTION} needs format => 'json', 'csv' or 'parquet'"),
        }
    }
}

fn columns(text: &str) -> Result<Vec<ColumnDef>, ParserError> {
    let mut parser = Parser::new(&GenericDialect).try_with_sql(text)?;
    let columns = parser.parse_comma_separated(|parser| {
        let name = parser.parse_identifier()?;
        let _ = parser.consume_token(&Token::Colon);
        let data_type = match take(parser, &["LONG"]) {
            true => DataType::BigInt(None),
            false => parser.parse_data_type()?,
        };
        let options = Vec::new();
        Ok(ColumnDef {
            name,
            data_type,
            options,
        })
    })?;
    parser.expect_token(&Token::EOF)?;
    Ok(columns)
}

/// The columns under their names as written, and the names that SQL makes of those.
async fn planned(
    state: &SessionState,
    columns: Vec<ColumnDef>,
) -> Result<(SchemaRef, Vec<String>)> {
    let written: Vec<_> = columns.iter().map(|own| own.name.value.clone()).collect();
    let table = CreateTableBuilder::new(vec![Ident::new(FUNCTION)].into()).columns(columns);
    let statement = Box::new(ast::Statement::CreateTable(table.build()));
    let plan = state
        .statement_to_plan(parser::Statement::Statement(statement))
        .await?;
    let LogicalPlan::Ddl(DdlStatement::CreateMemoryTable(table)) = plan else {
        return internal_err!("a list of columns was planned as {plan}");
    };
    let (mut fields, mut names) = (Vec::new(), Vec::new());
    for (field, written) in table.input.schema().fields().iter().zip(written) {
        names.push(field.name().clone());
        fields.push(match SpatialType::of(field)? {
            Some(own) => own.field(written),
            None => field.as_ref().clone().with_name(written),
        });
    }
    Ok((Arc::new(Schema::new(fields)), names))
}
