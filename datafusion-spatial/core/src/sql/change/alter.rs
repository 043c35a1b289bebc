//! ALTER TABLE of columns. The table is made anew from a query over the old one, unless it is a
//! Delta table whose files may stay as they are.

use std::sync::Arc;

use datafusion::arrow::datatypes::{FieldRef, Schema};
use datafusion::catalog::TableProvider;
use datafusion::common::{
    Constraint, Constraints, Result, ScalarValue, TableReference, internal_err, not_impl_err,
    plan_err,
};
use datafusion::execution::SessionState;
use datafusion::logical_expr::{self, CreateMemoryTable, DdlStatement, LogicalPlan, lit};
use datafusion::prelude::SessionContext;
use datafusion::sql::parser::Statement;
use datafusion::sql::planner::IdentNormalizer;
use datafusion::sql::sqlparser::ast::helpers::stmt_create_table::CreateTableBuilder;
use datafusion::sql::sqlparser::ast::{
    self, AlterColumnOperation, AlterTable, AlterTableOperation, ColumnDef, ColumnOption,
    ColumnOptionDef, DataType, Expr, Ident, MySQLColumnPosition, ObjectName, TableConstraint,
    TableFactor,
};
use datafusion_spatial_common::change::assigned;
use datafusion_spatial_common::columns::column_named;
use datafusion_spatial_common::sql_text::sql_of_value;
use datafusion_spatial_functions::typing::{assign_columns, type_plan};
#[cfg(feature = "lake")]
use datafusion_spatial_lake::delta::{ColumnClauses, DeltaTable};

use super::target::{cannot_change, table_named};
use crate::mends::{self, NewTable, Rules, columns_of, max_length, refuse, rules_of};
use crate::sql::rewrite::template::{self, quoted};
use crate::sql::typed_plan::typed_plan;

/// A planned ALTER TABLE.
#[derive(Debug, Clone)]
pub struct Alteration {
    pub name: TableReference,
    #[cfg_attr(not(feature = "lake"), expect(dead_code))]
    table: Arc<dyn TableProvider>,
    /// As Delta's history has it.
    #[cfg_attr(not(feature = "lake"), expect(dead_code))]
    operation: &'static str,
    columns: Vec<Column>,
    keys: Vec<Key>,
    /// The rows, with the new columns.
    rows: LogicalPlan,
}

#[derive(Debug, Clone)]
struct Column {
    /// It stays the same while the statement renames and moves columns.
    id: usize,
    field: FieldRef,
    /// Its place in the old table.
    #[cfg_attr(not(feature = "lake"), expect(dead_code))]
    was: Option<usize>,
    /// Over the old table. Without it, the column gets its default.
    value: Option<Expr>,
    /// Whether the stored values will not do, or must be checked.
    needs_rows: bool,
    default: Option<logical_expr::Expr>,
    /// For a Delta table, whose log has it as text.
    default_sql: Option<String>,
    max_length: Option<usize>,
}

#[derive(Debug, Clone)]
struct Key {
    is_primary: bool,
    ids: Vec<usize>,
}

struct Editor<'a> {
    state: &'a SessionState,
    columns: Vec<Column>,
    keys: Vec<Key>,
    next_id: usize,
}

impl Alteration {
    /// `None` unless the statement alters columns. Within that, `None` if there is no table to alter.
    pub async fn plan(state: &SessionState, statement: &Statement) -> Result<Option<Option<Self>>> {
        let Statement::Statement(statement) = statement else {
            return Ok(None);
        };
        let ast::Statement::AlterTable(alter) = statement.as_ref() else {
            return Ok(None);
        };
        match table_named(state, &alter.name).await? {
            (name, Some(table)) if mends::changeable(&table).is_some() => {
                Ok(Some(Some(Self::of(state, alter, name, table).await?)))
            }
            (name, Some(_)) => cannot_change(&name),
            (_, None) if alter.if_exists => Ok(Some(None)),
            (name, None) => plan_err!("table '{name}' not found"),
        }
    }

    async fn of(
        state: &SessionState,
        alter: &AlterTable,
        name: TableReference,
        table: Arc<dyn TableProvider>,
    ) -> Result<Self> {
        refuse([
            (alter.location.is_some(), "SET LOCATION"),
            (alter.on_cluster.is_some(), "ON CLUSTER"),
        ])?;
        let (mut editor, mut operation) = (Editor::over(state, table.as_ref()), "");
        for step in &alter.operations {
            operation = editor.apply(step).await?;
        }
        if editor.columns.is_empty() {
            return plan_err!("a table must keep a column");
        }
        Ok(Self {
            rows: editor.rows(&alter.name).await?,
            name,
            table,
            operation,
            columns: editor.columns,
            keys: editor.keys,
        })
    }

    pub async fn execute(self, ctx: &SessionContext) -> Result<()> {
        #[cfg(feature = "lake")]
        if !mends::is_in_memory(self.table.as_ref()) {
            return self.of_delta_table(ctx).await;
        }
        let place = |id: &usize| self.columns.iter().position(|own| own.id == *id);
        let keys = self.keys.iter().filter_map(|key| {
            let columns = key.ids.iter().map(place).collect::<Option<_>>()?;
            Some(match key.is_primary {
                true => Constraint::PrimaryKey(columns),
                false => Constraint::Unique(columns),
            })
        });
        let defaults = (self.columns.iter())
            .filter_map(|own| Some((own.field.name().clone(), own.default.clone()?)));
        let table = CreateMemoryTable {
            name: self.name.clone(),
            constraints: Constraints::new_unverified(keys.collect()),
            input: Arc::new(self.rows.clone()),
            if_not_exists: false,
            or_replace: true,
            column_defaults: defaults.collect(),
            temporary: true,
        };
        let columns = self.columns.iter();
        let declared = NewTable::of(columns.map(|own| (own.field.is_nullable(), own.max_length)));
        declared.create(ctx, table).await.map(drop)
    }

    #[cfg(feature = "lake")]
    async fn of_delta_table(self, ctx: &SessionContext) -> Result<()> {
        use datafusion_spatial_lake::delta;
        refuse([(!self.keys.is_empty(), "a key of a Delta table")])?;
        let needs_rows = (self.columns.iter().any(|own| own.needs_rows))
            || self.columns.iter().filter(|own| own.was.is_some()).count()
                < self.table.schema().fields().len();
        let columns = self.columns.iter();
        let alteration = delta::Alteration {
            clauses: self.clauses_to_keep(ctx),
            operation: self.operation,
            columns: columns
                .map(|own| (own.was, Arc::clone(&own.field)))
                .collect(),
            rows: needs_rows.then_some(&self.rows),
        };
        let altered = delta::alter(&ctx.state(), self.table.as_ref(), alteration).await?;
        let defaults = (self.columns.into_iter())
            .filter_map(|own| Some((own.field.name().clone(), own.default?)));
        if ctx.deregister_table(self.name.clone())?.is_some() {
            ctx.register_table(
                self.name,
                Arc::new(altered.with_defaults(defaults.collect())),
            )?;
        }
        Ok(())
    }

    /// Outside a database, the log is left plain unless a column needs more.
    #[cfg(feature = "lake")]
    fn clauses_to_keep(&self, ctx: &SessionContext) -> Option<Vec<ColumnClauses>> {
        let before = self.table.downcast_ref::<DeltaTable>()?.column_clauses();
        let clauses = Vec::from_iter(self.columns.iter().map(|own| ColumnClauses {
            default: own.default_sql.clone(),
            max_length: own.max_length.map(|most| most as u64),
            comment: own.was.and_then(|place| before[place].comment.clone()),
        }));
        let has_some = (before.iter().chain(&clauses))
            .any(|own| own.default.is_some() || own.max_length.is_some());
        (has_some || datafusion_spatial_lake::Origin::current(&ctx.state()).is_some())
            .then_some(clauses)
    }
}

impl<'a> Editor<'a> {
    fn over(state: &'a SessionState, table: &dyn TableProvider) -> Self {
        let (schema, Rules { keys, max_lengths }) = (table.schema(), rules_of(table));
        let column = |(place, field): (usize, &FieldRef)| Column {
            id: place,
            field: Arc::clone(field),
            was: Some(place),
            value: Some(Expr::Identifier(quoted(field.name()))),
            needs_rows: false,
            default: table.get_column_default(field.name()).cloned(),
            default_sql: None,
            max_length: (max_lengths.iter().find(|own| own.0 == place)).map(|own| own.1),
        };
        #[cfg_attr(not(feature = "lake"), expect(unused_mut))]
        let mut columns: Vec<_> = schema.fields().iter().enumerate().map(column).collect();
        #[cfg(feature = "lake")]
        if let Some(table) = table.downcast_ref::<DeltaTable>() {
            for (column, logged) in columns.iter_mut().zip(table.column_clauses()) {
                column.default_sql = logged.default;
                column.max_length = logged.max_length.map(|most| most as usize);
            }
        }
        Self {
            state,
            columns,
            keys: keys.iter().map(|own| Key::of(own, |place| place)).collect(),
            next_id: schema.fields().len(),
        }
    }

    fn schema(&self) -> Schema {
        Schema::new(Vec::from_iter(
            self.columns.iter().map(|own| Arc::clone(&own.field)),
        ))
    }

    fn normal(&self, name: &Ident) -> String {
        let options = &self.state.config_options().sql_parser;
        IdentNormalizer::new(options.enable_ident_normalization).normalize(name.clone())
    }

    fn find(&self, name: &Ident) -> Result<usize> {
        column_named(&self.schema(), &self.normal(name))
    }

    fn has(&self, name: &str) -> bool {
        self.columns.iter().any(|own| own.field.name() == name)
    }

    fn check_is_free(&self, name: &str) -> Result<()> {
        match self.has(name) {
            true => plan_err!("the table has a column '{name}' already"),
            false => Ok(()),
        }
    }

    /// Gives the name of the operation.
    async fn apply(&mut self, step: &AlterTableOperation) -> Result<&'static str> {
        use AlterTableOperation::{
            AddColumn, AddConstraint, AlterColumn, DropColumn, RenameColumn,
        };
        match step {
            AddColumn {
                if_not_exists,
                column_def,
                column_position,
                ..
            } => {
                if !(*if_not_exists && self.has(&self.normal(&column_def.name))) {
                    self.add(column_def, column_position.as_ref()).await?;
                }
                Ok("ADD COLUMNS")
            }
            DropColumn {
                column_names,
                if_exists,
                ..
            } => {
                for name in column_names {
                    match self.find(name) {
                        Ok(place) => drop(self.columns.remove(place)),
                        Err(_) if *if_exists => {}
                        Err(missing) => return Err(missing),
                    }
                }
                Ok("DROP COLUMNS")
            }
            RenameColumn {
                old_column_name,
                new_column_name,
            } => {
                let (place, name) = (self.find(old_column_name)?, self.normal(new_column_name));
                self.check_is_free(&name)?;
                let column = &mut self.columns[place];
                Arc::make_mut(&mut column.field).set_name(name);
                column.needs_rows = true;
                Ok("RENAME COLUMN")
            }
            AlterColumn { column_name, op } => {
                self.change(self.find(column_name)?, op).await?;
                Ok("CHANGE COLUMN")
            }
            AddConstraint {
                constraint,
                not_valid: false,
            } => self.add_key(constraint).await.map(|()| "ADD CONSTRAINT"),
            other => not_impl_err!("ALTER TABLE .. {other} is not supported"),
        }
    }

    async fn add(&mut self, column: &ColumnDef, place: Option<&MySQLColumnPosition>) -> Result<()> {
        self.check_is_free(&self.normal(&column.name))?;
        let (added, keys) = self.declare(column.clone()).await?;
        self.keys
            .extend(keys.iter().map(|own| Key::of(own, |_| added.id)));
        let place = match place {
            Some(MySQLColumnPosition::First) => 0,
            Some(MySQLColumnPosition::After(other)) => self.find(other)? + 1,
            None => self.columns.len(),
        };
        self.columns.insert(place, added);
        Ok(())
    }

    async fn change(&mut self, place: usize, change: &AlterColumnOperation) -> Result<()> {
        let mut column = self.columns[place].clone();
        let named = |data_type: &DataType, option: Option<ColumnOption>| ColumnDef {
            name: quoted(column.field.name()),
            data_type: data_type.clone(),
            options: Vec::from_iter(option.map(|option| ColumnOptionDef { name: None, option })),
        };
        match change {
            AlterColumnOperation::SetDataType {
                data_type, using, ..
            } => {
                let (typed, _) = self.declare(named(data_type, None)).await?;
                let field = Arc::unwrap_or_clone(typed.field);
                column.field = Arc::new(field.with_nullable(column.field.is_nullable()));
                column.value = using.clone().or(column.value);
                (column.max_length, column.needs_rows) = (typed.max_length, true);
            }
            AlterColumnOperation::SetDefault { value } => {
                let option = Some(ColumnOption::Default(value.clone()));
                column.default_sql = Some(sql_of_value(value));
                column.default = self
                    .declare(named(&DataType::Text, option))
                    .await?
                    .0
                    .default;
            }
            AlterColumnOperation::DropDefault => {
                (column.default, column.default_sql) = (None, None)
            }
            AlterColumnOperation::SetNotNull => {
                column.needs_rows |= column.field.is_nullable();
                Arc::make_mut(&mut column.field).set_nullable(false);
            }
            AlterColumnOperation::DropNotNull => {
                Arc::make_mut(&mut column.field).set_nullable(true)
            }
            other => return not_impl_err!("ALTER COLUMN .. {other} is not supported"),
        }
        self.columns[place] = column;
        Ok(())
    }

    async fn add_key(&mut self, key: &TableConstraint) -> Result<()> {
        let column = |own: &Column| ColumnDef {
            name: quoted(own.field.name()),
            data_type: DataType::Text,
            options: Vec::new(),
        };
        let table = draft_table().columns(self.columns.iter().map(column).collect());
        let table = self.planned(table.constraints(vec![key.clone()])).await?;
        for key in table.constraints.iter() {
            let key = Key::of(key, |place| self.columns[place].id);
            if key.is_primary && self.keys.iter().any(|own| own.is_primary) {
                return plan_err!("the table has a PRIMARY KEY already");
            }
            self.keys.push(key);
        }
        Ok(())
    }

    /// A new column, as CREATE TABLE would make it, and its keys.
    async fn declare(&mut self, column: ColumnDef) -> Result<(Column, Constraints)> {
        let max_length = max_length(&column.data_type).map(|most| most as usize);
        let default_sql = column.options.iter().find_map(|own| match &own.option {
            ColumnOption::Default(value) => Some(sql_of_value(value)),
            _ => None,
        });
        let mut table = self.planned(draft_table().columns(vec![column])).await?;
        let field = Arc::clone(table.input.schema().field(0));
        let default = table.column_defaults.pop().map(|own| own.1);
        self.next_id += 1;
        let column = Column {
            id: self.next_id - 1,
            needs_rows: default.is_some() || !field.is_nullable(),
            field,
            was: None,
            value: None,
            default,
            default_sql,
            max_length,
        };
        Ok((column, table.constraints))
    }

    async fn planned(&self, table: CreateTableBuilder) -> Result<CreateMemoryTable> {
        let statement = Statement::Statement(Box::new(ast::Statement::CreateTable(table.build())));
        match Box::pin(typed_plan(self.state.clone(), statement)).await? {
            LogicalPlan::Ddl(DdlStatement::CreateMemoryTable(table)) => Ok(table),
            other => internal_err!("{other} makes no table"),
        }
    }

    /// They keep their order.
    async fn rows(&self, table: &ObjectName) -> Result<LogicalPlan> {
        let values = self.columns.iter().filter_map(|own| own.value.clone());
        let items = values
            .zip(1..)
            .map(|(own, place)| template::named(own, &format!("__value_{place}")));
        let query = template::query("SELECT true FROM t", |select| {
            select.projection.splice(0..0, items);
            if let TableFactor::Table { name, .. } = &mut select.from[0].relation {
                name.clone_from(table);
            }
        })?;
        let rows = self.planned(draft_table().query(Some(query))).await?.input;
        let mut given = rows
            .schema()
            .columns()
            .into_iter()
            .map(logical_expr::Expr::Column);
        let exprs = self.columns.iter().map(|column| match column.value {
            Some(_) => given.next(),
            None => column.default.clone(),
        });
        let exprs = exprs
            .map(|own| own.unwrap_or(lit(ScalarValue::Null)))
            .collect();
        let schema = self.schema();
        let rows = assigned(Arc::unwrap_or_clone(rows), exprs, &schema)?;
        type_plan(assign_columns(rows, schema.fields())?)
    }
}

fn draft_table() -> CreateTableBuilder {
    CreateTableBuilder::new(quoted("altered table").into())
}

impl Key {
    fn of(key: &Constraint, id_at: impl Fn(usize) -> usize) -> Self {
        Self {
            is_primary: matches!(key, Constraint::PrimaryKey(_)),
            ids: columns_of(key).iter().copied().map(id_at).collect(),
        }
    }
}
