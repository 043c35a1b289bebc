//! Other words for SQL that DataFusion's planner refuses before the typing pass can see it.
//!
//! These are tried only after planning has failed, so a statement that DataFusion accepts is never
//! changed.

use std::collections::HashSet;
use std::ops::ControlFlow;

use datafusion::common::DataFusionError;
use datafusion::logical_expr::planner::TypePlanner;
use datafusion::sql::parser::Statement;
use datafusion::sql::sqlparser::ast::helpers::attached_token::AttachedToken;
use datafusion::sql::sqlparser::ast::{
    self, Expr, FunctionArg, FunctionArgExpr, FunctionArguments, Ident, ObjectName, VisitorMut,
};
use datafusion_spatial_functions::aggregate::ListArgument;
use datafusion_spatial_functions::typing::{SpatialTypePlanner, UNTAGGED};
use datafusion_spatial_functions::{SCALAR_SUFFIX, gives_shape};

use crate::mends;

/// The statements that might mean the same and get past `error`.
pub fn candidates(statement: &Statement, error: &DataFusionError) -> Vec<Statement> {
    if let DataFusionError::External(cause) = error.find_root()
        && let Some(ListArgument { function }) = cause.downcast_ref()
    {
        // Which call of that name has the list is not known, so each is tried.
        return (0..)
            .map_while(|nth| {
                respelled(
                    statement,
                    ScalarForm {
                        function,
                        skip: nth,
                        is_done: false,
                    },
                )
            })
            .collect();
    }
    let message = error.strip_backtrace();
    let is_about_tags = message.contains("BinaryView") || message.contains("geoarrow.");
    is_about_tags
        .then(|| respelled(statement, MixedValues { is_done: false }))
        .flatten()
        .into_iter()
        .collect()
}

trait Respelling: VisitorMut<Break = ()> {
    fn is_done(&self) -> bool;
}

fn respelled(statement: &Statement, mut respelling: impl Respelling) -> Option<Statement> {
    let mut statement = statement.clone();
    let _ = mends::visit(&mut statement, &mut respelling);
    respelling.is_done().then_some(statement)
}

/// Makes one call of a name that is also an aggregate mean the scalar function.
struct ScalarForm<'a> {
    function: &'a str,
    skip: usize,
    is_done: bool,
}

impl Respelling for ScalarForm<'_> {
    fn is_done(&self) -> bool {
        self.is_done
    }
}

impl VisitorMut for ScalarForm<'_> {
    type Break = ();

    fn post_visit_expr(&mut self, expr: &mut Expr) -> ControlFlow<()> {
        if let Expr::Function(call) = expr
            && call.name.to_string().eq_ignore_ascii_case(self.function)
        {
            if self.skip == 0 {
                call.name = name(&format!("{}{SCALAR_SUFFIX}", self.function));
                self.is_done = true;
                return ControlFlow::Break(());
            }
            self.skip -= 1;
        }
        ControlFlow::Continue(())
    }
}

/// Lets spatial values meet NULL, text and other types: in VALUES by hiding their tags, and in
/// functions by writing the CASE or the list that they stand for.
struct MixedValues {
    is_done: bool,
}

impl Respelling for MixedValues {
    fn is_done(&self) -> bool {
        self.is_done
    }
}

impl VisitorMut for MixedValues {
    type Break = ();

    fn post_visit_query(&mut self, query: &mut ast::Query) -> ControlFlow<()> {
        let mut bodies = vec![query.body.as_mut()];
        while let Some(body) = bodies.pop() {
            match body {
                ast::SetExpr::SetOperation { left, right, .. } => {
                    bodies.extend([left.as_mut(), right.as_mut()])
                }
                ast::SetExpr::Values(values) => self.is_done |= hide_tags(values),
                _ => {}
            }
        }
        ControlFlow::Continue(())
    }

    fn post_visit_expr(&mut self, expr: &mut Expr) -> ControlFlow<()> {
        let Some((name, args)) = called(expr) else {
            return ControlFlow::Continue(());
        };
        let if_present = |tested: &Expr, result: &Expr| ast::CaseWhen {
            condition: Expr::IsNotNull(Box::new(tested.clone())),
            result: result.clone(),
        };
        *expr = match (name.as_str(), args.as_slice()) {
            ("coalesce" | "nvl" | "ifnull", [tested @ .., last]) if !tested.is_empty() => case(
                tested.iter().map(|arg| if_present(arg, arg)).collect(),
                last,
            ),
            ("nvl2", [tested, present, absent]) => case(vec![if_present(tested, present)], absent),
            ("nullif", [value, other]) => {
                let condition = Expr::BinaryOp {
                    left: Box::new(value.clone()),
                    op: ast::BinaryOperator::Eq,
                    right: Box::new(other.clone()),
                };
                case(
                    vec![ast::CaseWhen {
                        condition,
                        result: Expr::value(ast::Value::Null),
                    }],
                    value,
                )
            }
            ("make_array", _) => Expr::Array(ast::Array {
                elem: args,
                named: true,
            }),
            _ => return ControlFlow::Continue(()),
        };
        self.is_done = true;
        ControlFlow::Continue(())
    }
}

/// Wraps every computed cell, and the text beside spatial ones. Tells whether it changed any.
fn hide_tags(values: &mut ast::Values) -> bool {
    let spatial_columns: HashSet<usize> = (values.rows.iter())
        .flat_map(|row| row.content.iter().enumerate())
        .filter_map(|(column, cell)| looks_spatial(cell).then_some(column))
        .collect();
    let mut is_changed = false;
    for (column, cell) in values
        .rows
        .iter_mut()
        .flat_map(|row| row.content.iter_mut().enumerate())
    {
        let is_wanted = match &*cell {
            Expr::Value(literal) => {
                matches!(literal.value, ast::Value::SingleQuotedString(_))
                    && spatial_columns.contains(&column)
            }
            other => called(other).is_none_or(|(name, _)| name != UNTAGGED),
        };
        if is_wanted {
            *cell = call(UNTAGGED, cell.clone());
            is_changed = true;
        }
    }
    is_changed
}

/// Whether a cell is a cast to a spatial type, or a call of a function that gives one.
fn looks_spatial(cell: &Expr) -> bool {
    match cell {
        Expr::Cast { data_type, .. } => {
            matches!(
                SpatialTypePlanner::default().plan_type_field(data_type),
                Ok(Some(_))
            )
        }
        other => called(other).is_some_and(|(name, _)| gives_shape(&name)),
    }
}

/// The lower-case name and the arguments of a plain call.
fn called(expr: &Expr) -> Option<(String, Vec<Expr>)> {
    let Expr::Function(ast::Function {
        name,
        args: FunctionArguments::List(list),
        ..
    }) = expr
    else {
        return None;
    };
    let args = list.args.iter().map(|arg| match arg {
        FunctionArg::Unnamed(FunctionArgExpr::Expr(arg)) => Some(arg.clone()),
        _ => None,
    });
    Some((
        name.to_string().to_ascii_lowercase(),
        args.collect::<Option<_>>()?,
    ))
}

fn case(conditions: Vec<ast::CaseWhen>, otherwise: &Expr) -> Expr {
    Expr::Case {
        case_token: AttachedToken::empty(),
        end_token: AttachedToken::empty(),
        operand: None,
        conditions,
        else_result: Some(Box::new(otherwise.clone())),
    }
}

fn call(function: &str, arg: Expr) -> Expr {
    let args = vec![FunctionArg::Unnamed(FunctionArgExpr::Expr(arg))];
    Expr::Function(ast::Function {
        name: name(function),
        uses_odbc_syntax: false,
        parameters: FunctionArguments::None,
        args: FunctionArguments::List(ast::FunctionArgumentList {
            duplicate_treatment: None,
            args,
            clauses: Vec::new(),
        }),
        filter: None,
        null_treatment: None,
        over: None,
        within_group: Vec::new(),
    })
}

fn name(function: &str) -> ObjectName {
    vec![Ident::new(function)].into()
}
