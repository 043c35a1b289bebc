//! The clauses of a call, the lengths of types, and SIMILAR TO.

use datafusion::common::{Result, not_impl_err, plan_err};
use datafusion::sql::sqlparser::ast::{
    BinaryOperator, CharacterLength, DataType, ExactNumberInfo, Expr, Function, FunctionArg,
    FunctionArgExpr, FunctionArguments, Value,
};

use super::{Clauses, refuse, template};
use crate::mends::patterns;

impl Clauses<'_> {
    pub(super) fn expression(&mut self, expr: &mut Expr) -> Result<()> {
        match expr {
            Expr::Function(call) => self.call(call)?,
            Expr::Trim {
                trim_characters: Some(sets),
                ..
            } => refuse([(sets.len() > 1, "TRIM with several sets of characters")])?,
            Expr::SimilarTo {
                negated,
                expr: text,
                pattern,
                escape_char,
            } => {
                let escape = match escape_char.as_ref().map(|own| &own.value) {
                    None => Some('\\'),
                    Some(Value::SingleQuotedString(own)) if own.chars().count() <= 1 => {
                        own.chars().next()
                    }
                    Some(other) => return plan_err!("ESCAPE takes one character, not {other}"),
                };
                let regex = match pattern.as_ref() {
                    Expr::Value(literal) if literal.value == Value::Null => return Ok(()),
                    Expr::Value(literal) => literal
                        .clone()
                        .into_string()
                        .map(|own| as_regex(&own, escape)),
                    _ => None,
                };
                let Some(regex) = regex else {
                    return not_impl_err!("SIMILAR TO takes only a literal pattern; use ~ or LIKE");
                };
                *expr = Expr::BinaryOp {
                    left: text.clone(),
                    op: if *negated {
                        BinaryOperator::PGRegexNotMatch
                    } else {
                        BinaryOperator::PGRegexMatch
                    },
                    right: Box::new(Expr::value(Value::SingleQuotedString(regex))),
                };
            }
            Expr::Cast { data_type, .. }
            | Expr::TypedString(datafusion::sql::sqlparser::ast::TypedString {
                data_type, ..
            }) => {
                widen_float(data_type);
                if let Some(most) = max_length(data_type) {
                    *data_type = DataType::Text;
                    let mut cut =
                        template(&format!("SUBSTRING(t FROM 1 FOR {most})"))?.parse_expr()?;
                    if let Expr::Substring { expr: text, .. } = &mut cut {
                        std::mem::swap(text.as_mut(), expr);
                    }
                    *expr = cut;
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn call(&mut self, call: &Function) -> Result<()> {
        let name = call.name.to_string().to_ascii_lowercase();
        let (args, has_inner_clauses) = match &call.args {
            FunctionArguments::List(list) => (
                &list.args[..],
                list.duplicate_treatment.is_some() || !list.clauses.is_empty(),
            ),
            FunctionArguments::Subquery(_) => {
                return not_impl_err!("a bare query as the argument of {name} is not supported");
            }
            FunctionArguments::None => (&[][..], false),
        };
        refuse([(
            call.parameters != FunctionArguments::None,
            "a second list of arguments",
        )])?;
        let has_clauses = has_inner_clauses
            || call.filter.is_some()
            || call.over.is_some()
            || call.null_treatment.is_some()
            || !call.within_group.is_empty();
        let is_scalar = self.state.scalar_functions().contains_key(&name)
            || self.state.higher_order_functions().contains_key(&name)
            || name == "unnest";
        if is_scalar && has_clauses {
            return plan_err!(
                "{name} is not an aggregate or window function, so it takes no DISTINCT, ORDER BY, FILTER, OVER or IGNORE NULLS"
            );
        }
        if args.len() >= 2 && patterns::NAMES.contains(&name.as_str()) {
            self.found.calls_with_patterns.insert(name);
        } else if let [FunctionArg::Unnamed(FunctionArgExpr::QualifiedWildcard(_))] = args {
            self.found.counts_whole_rows = true;
        }
        Ok(())
    }
}

/// The n of VARCHAR(n) or CHAR(n).
pub fn max_length(data_type: &DataType) -> Option<u64> {
    match data_type {
        DataType::Varchar(Some(CharacterLength::IntegerLength { length, .. }))
        | DataType::Char(Some(CharacterLength::IntegerLength { length, .. }))
        | DataType::String(Some(length)) => Some(*length),
        _ => None,
    }
}

/// FLOAT(p) asks for p bits, and DataFusion always gives 24.
pub fn widen_float(data_type: &mut DataType) {
    if matches!(data_type, DataType::Float(ExactNumberInfo::Precision(25..))) {
        *data_type = DataType::DoublePrecision;
    }
}

/// DataFusion takes the pattern for a regular expression that may match anywhere.
fn as_regex(pattern: &str, escape: Option<char>) -> String {
    let (mut regex, mut is_in_class) = (String::from("(?s)^(?:"), false);
    let mut rest = pattern.chars();
    while let Some(next) = rest.next() {
        match next {
            _ if Some(next) == escape => match rest.next() {
                // As in PostgreSQL, \d and its kin are classes.
                Some(own) if own.is_ascii_alphabetic() => regex.extend(['\\', own]),
                Some(own) => regex.push_str(&format!("\\x{{{:x}}}", u32::from(own))),
                None => {}
            },
            '\\' => regex.push_str("\\\\"),
            '[' | ']' => {
                is_in_class = next == '[';
                regex.push(next);
            }
            '%' if !is_in_class => regex.push_str(".*"),
            '_' if !is_in_class => regex.push('.'),
            '.' | '^' | '$' if !is_in_class => regex.extend(['\\', next]),
            _ => regex.push(next),
        }
    }
    regex + ")$"
}
