//! Building and taking apart pieces of a syntax tree.

use std::ops::ControlFlow;

use datafusion::common::Result;
use datafusion::sql::sqlparser::ast::{
    Expr, FunctionArg, FunctionArgExpr, FunctionArgumentList, FunctionArguments, Ident, Query,
    Select, SelectItem, SetExpr, TableFactor, Value, visit_expressions_mut,
};
use datafusion::sql::sqlparser::dialect::GenericDialect;
use datafusion::sql::sqlparser::parser::Parser;
use datafusion::sql::sqlparser::tokenizer::Token;

pub fn parse(sql: &str) -> Result<Expr> {
    Ok(Parser::new(&GenericDialect)
        .try_with_sql(sql)?
        .parse_expr()?)
}

/// An expression that is written here, with the `args` in place of `$1`, `$2` and so on.
pub fn fill(sql: &str, args: &[Expr]) -> Result<Expr> {
    Ok(filled(parse(sql)?, args))
}

pub fn filled(mut template: Expr, args: &[Expr]) -> Expr {
    // What was put in is not visited again, so the user's own parameters stay.
    let _ = visit_expressions_mut(&mut template, |expr| {
        if let Expr::Value(own) = expr
            && let Value::Placeholder(name) = &own.value
            && let Some(arg) = (name[1..].parse().ok()).and_then(|own: usize| args.get(own - 1))
        {
            *expr = arg.clone();
        }
        ControlFlow::<()>::Continue(())
    });
    template
}

/// A query that is written here, after `edit` has changed its SELECT.
pub fn query(sql: &str, edit: impl FnOnce(&mut Select)) -> Result<Box<Query>> {
    let mut query = Parser::new(&GenericDialect)
        .try_with_sql(sql)?
        .parse_query()?;
    if let SetExpr::Select(select) = query.body.as_mut() {
        edit(select);
    }
    Ok(query)
}

/// A query in FROM, without an alias.
pub fn derived(subquery: Box<Query>) -> TableFactor {
    TableFactor::Derived {
        lateral: false,
        subquery,
        alias: None,
        sample: None,
    }
}

pub fn table(name: &str) -> Result<TableFactor> {
    let mut parser =
        Parser::new(&GenericDialect).with_tokens(vec![Token::make_word(name, Some('"'))]);
    Ok(parser.parse_table_factor()?)
}

pub fn named(expr: Expr, name: &str) -> SelectItem {
    let alias = quoted(name);
    SelectItem::ExprWithAlias { expr, alias }
}

pub fn call(name: &str, args: impl IntoIterator<Item = Expr>) -> Result<Expr> {
    let mut call = parse(&format!("{name}()"))?;
    if let Some(list) = argument_list(&mut call) {
        list.args = args.into_iter().map(unnamed).collect();
    }
    Ok(call)
}

pub fn unnamed(arg: Expr) -> FunctionArg {
    FunctionArg::Unnamed(FunctionArgExpr::Expr(arg))
}

/// The function's name in lower case, if the expression is a call.
pub fn called(expr: &Expr) -> Option<String> {
    match expr {
        Expr::Function(call) => match call.name.0.as_slice() {
            [name] => Some(name.as_ident()?.value.to_ascii_lowercase()),
            _ => None,
        },
        _ => None,
    }
}

pub fn argument_list(call: &mut Expr) -> Option<&mut FunctionArgumentList> {
    match call {
        Expr::Function(call) => match &mut call.args {
            FunctionArguments::List(list) => Some(list),
            _ => None,
        },
        _ => None,
    }
}

/// The name of an argument, if it has one, and its value. A `t.*` is an expression too.
pub fn name_and_value(arg: &FunctionArg) -> (Option<&Ident>, Expr) {
    let (name, value) = match arg {
        FunctionArg::Named { name, arg, .. }
        | FunctionArg::ExprNamed {
            name: Expr::Identifier(name),
            arg,
            ..
        } => (Some(name), arg),
        FunctionArg::ExprNamed { arg, .. } | FunctionArg::Unnamed(arg) => (None, arg),
    };
    let star = datafusion::sql::sqlparser::ast::helpers::attached_token::AttachedToken::empty();
    let value = match value {
        FunctionArgExpr::Expr(value) => value.clone(),
        FunctionArgExpr::QualifiedWildcard(table) => Expr::QualifiedWildcard(table.clone(), star),
        _ => Expr::Wildcard(star),
    };
    (name, value)
}

/// Copies of the arguments of a call.
pub fn arguments(call: &Expr) -> Vec<Expr> {
    match call {
        Expr::Function(call) => match &call.args {
            FunctionArguments::List(list) => {
                list.args.iter().map(|own| name_and_value(own).1).collect()
            }
            _ => Vec::new(),
        },
        _ => Vec::new(),
    }
}

pub fn text(content: impl Into<String>) -> Expr {
    Expr::value(Value::SingleQuotedString(content.into()))
}

/// The content of a string literal.
pub fn text_of(expr: &Expr) -> Option<&str> {
    match without_parentheses(expr) {
        Expr::Value(literal) => match &literal.value {
            Value::SingleQuotedString(own) | Value::EscapedStringLiteral(own) => Some(own),
            Value::DollarQuotedString(own) => Some(&own.value),
            _ => None,
        },
        _ => None,
    }
}

pub fn quoted(name: &str) -> Ident {
    Ident::with_quote('"', name)
}

pub fn without_parentheses(mut expr: &Expr) -> &Expr {
    while let Expr::Nested(inner) = expr {
        expr = inner;
    }
    expr
}

/// Moves an expression out of its place.
pub fn take(expr: &mut Expr) -> Expr {
    std::mem::replace(expr, Expr::value(Value::Null))
}
