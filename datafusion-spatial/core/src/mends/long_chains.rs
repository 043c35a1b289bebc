//! Very long expressions and queries: apache/datafusion#22936 and #23264.
//!
//! `a OR b OR ..` is parsed to a tree as deep as it is long, which cloning, planning and running all
//! walk by recursion, some of it in quadratic time. Chains whose grouping does not matter are
//! regrouped into balanced trees, and whatever is still too deep is refused.

use std::future::poll_fn;
use std::pin::pin;

use datafusion::common::tree_node::{TreeNode, TreeNodeRecursion};
use datafusion::common::{Result, plan_err};
use datafusion::logical_expr::{self as logical, LogicalPlan};
use datafusion::sql::parser::Statement;
use datafusion::sql::sqlparser::ast::{
    BinaryOperator, Expr, JoinConstraint, JoinOperator, Query, Select, SetExpr, SetOperator,
    SetQuantifier, Statement as Sql, Value, Values, VisitorMut,
};

use super::{Visited, outcome, stop_at_error};

/// Shorter chains stay as they were written.
const LONG: usize = 32;
const MAX_OPEN_CONJUNCTS: usize = 128;
const MAX_EXPRESSION_DEPTH: usize = 256;
/// Joins, groupings, sorts and windows, each over the one before.
const MAX_STEPS: usize = 64;
const MAX_PLAN_DEPTH: usize = 1_000;
const MAX_UNION_BRANCHES: usize = 10_000;

/// What planning a statement within the limits takes at most, in an unoptimised build.
const STACK: usize = 6 << 20;

/// Runs a parser where there is room to drop the deepest tree that its tokens can give.
pub fn with_room_to_parse<T>(tokens: usize, parse: impl FnOnce() -> T) -> T {
    const STACK_PER_TOKEN: usize = 256;
    let needed = STACK + STACK_PER_TOKEN * tokens;
    stacker::maybe_grow(needed, needed, parse)
}

pub async fn with_room_to_plan<T>(planning: impl Future<Output = T>) -> T {
    let mut planning = pin!(planning);
    poll_fn(|context| stacker::maybe_grow(STACK, 2 * STACK, || planning.as_mut().poll(context)))
        .await
}

/// To be called before a parsed statement is cloned.
pub fn shorten(statement: &mut Statement) -> Result<()> {
    outcome(super::visit(statement, &mut Shorten::default()))
}

#[cfg(feature = "lake")]
pub fn shorten_query(query: &mut Query) -> Result<()> {
    use datafusion::sql::sqlparser::ast::VisitMut;
    outcome(query.visit(&mut Shorten::default()))
}

#[derive(Default)]
struct Shorten {
    depth: usize,
}

impl VisitorMut for Shorten {
    type Break = datafusion::common::DataFusionError;

    fn pre_visit_statement(&mut self, statement: &mut Sql) -> Visited {
        match statement {
            Sql::Delete(own) => own.selection.iter_mut().for_each(seal_conjuncts),
            Sql::Update(own) => own.selection.iter_mut().for_each(seal_conjuncts),
            _ => {}
        }
        Visited::Continue(())
    }

    fn pre_visit_query(&mut self, query: &mut Query) -> Visited {
        let named = query.with.as_ref().map_or(0, |with| with.cte_tables.len());
        if named.max(query.pipe_operators.len()) > MAX_PLAN_DEPTH {
            return stop_at_error(too_deep());
        }
        stop_at_error(balance_unions(&mut query.body, 0))
    }

    fn pre_visit_select(&mut self, select: &mut Select) -> Visited {
        let tables: usize = select.from.iter().map(|own| 1 + own.joins.len()).sum();
        if tables > MAX_STEPS {
            return stop_at_error(too_many_steps());
        }
        let joins = select.from.iter_mut().flat_map(|own| &mut own.joins);
        (joins.filter_map(|join| condition_of(&mut join.join_operator)))
            .chain(&mut select.selection)
            .chain(&mut select.having)
            .chain(&mut select.qualify)
            .for_each(seal_conjuncts);
        Visited::Continue(())
    }

    fn pre_visit_expr(&mut self, expr: &mut Expr) -> Visited {
        self.depth += 1;
        let accesses = match expr {
            Expr::CompoundFieldAccess { access_chain, .. } => access_chain.len(),
            _ => 0,
        };
        if self.depth + accesses > MAX_EXPRESSION_DEPTH {
            return stop_at_error(plan_err!(
                "an expression is more than {MAX_EXPRESSION_DEPTH} operators deep; \
                 put parts of a long chain such as a + b + .. in parentheses"
            ));
        }
        for op in [BinaryOperator::And, BinaryOperator::Or] {
            let mut lefts = std::iter::successors(Some(&*expr), |own| match own {
                Expr::BinaryOp { left, op: own, .. } if *own == op => Some(left),
                _ => None,
            });
            if lefts.nth(LONG).is_some() {
                *expr = joined(terms_of(take(expr), &op), &op);
            }
        }
        Visited::Continue(())
    }

    fn post_visit_expr(&mut self, _: &mut Expr) -> Visited {
        self.depth -= 1;
        Visited::Continue(())
    }
}

fn too_deep<T>() -> Result<T> {
    plan_err!(
        "a query is more than {MAX_PLAN_DEPTH} clauses deep; store a part of it with CREATE TABLE .. AS"
    )
}

fn too_many_steps<T>() -> Result<T> {
    plan_err!(
        "a query has more than {MAX_STEPS} joins, groupings, sorts, windows or set operations over one another; \
         store a part of it with CREATE TABLE .. AS"
    )
}

fn take(expr: &mut Expr) -> Expr {
    std::mem::replace(expr, Expr::value(Value::Null))
}

/// From left to right, also out of parentheses.
fn terms_of(expr: Expr, op: &BinaryOperator) -> Vec<Expr> {
    let (mut terms, mut pending) = (Vec::new(), vec![expr]);
    while let Some(expr) = pending.pop() {
        match expr {
            Expr::BinaryOp {
                left,
                op: own,
                right,
            } if own == *op => pending.extend([*right, *left]),
            Expr::Nested(inner) if matches!(&*inner, Expr::BinaryOp { op: own, .. } if own == op) => {
                pending.push(*inner)
            }
            term => terms.push(term),
        }
    }
    terms
}

fn joined(terms: Vec<Expr>, op: &BinaryOperator) -> Expr {
    balanced(terms, &|left, right| Expr::BinaryOp {
        left,
        op: op.clone(),
        right,
    })
}

/// There must be a term.
fn balanced<T>(mut terms: Vec<T>, join: &impl Fn(Box<T>, Box<T>) -> T) -> T {
    if terms.len() == 1 {
        return terms.swap_remove(0);
    }
    let right = terms.split_off(terms.len() / 2);
    join(
        Box::new(balanced(terms, join)),
        Box::new(balanced(right, join)),
    )
}

/// The optimizer takes a condition apart at each AND, also where it finds `NOT (a OR b)`, and
/// puts it together as one deep chain. It leaves alone what stands before IS TRUE.
fn seal_conjuncts(condition: &mut Expr) {
    if count_conjuncts(condition) <= MAX_OPEN_CONJUNCTS {
        return;
    }
    let (mut open, mut sealed, mut count) = (Vec::new(), Vec::new(), 0);
    for term in terms_of(take(condition), &BinaryOperator::And) {
        let own = count_conjuncts(&term);
        // An equality of two columns may be the key of a join.
        let is_key = matches!(&term, Expr::BinaryOp { left, op: BinaryOperator::Eq, right }
            if [left, right].iter().all(|side| matches!(***side, Expr::Identifier(_) | Expr::CompoundIdentifier(_))));
        if count + own <= MAX_OPEN_CONJUNCTS / if is_key { 1 } else { 2 } {
            count += own;
            open.push(term);
        } else {
            sealed.push(term);
        }
    }
    let sealed = joined(sealed, &BinaryOperator::And);
    open.push(Expr::IsTrue(Box::new(Expr::Nested(Box::new(sealed)))));
    *condition = joined(open, &BinaryOperator::And);
}

fn count_conjuncts(condition: &Expr) -> usize {
    use datafusion::sql::sqlparser::ast::UnaryOperator::Not;
    let (mut count, mut pending) = (0, vec![(condition, false)]);
    while let Some((expr, is_negated)) = pending.pop() {
        let and = if is_negated {
            BinaryOperator::Or
        } else {
            BinaryOperator::And
        };
        match expr {
            Expr::BinaryOp { left, op, right } if *op == and => {
                pending.extend([(&**left, is_negated), (right, is_negated)])
            }
            Expr::Nested(inner) => pending.push((inner, is_negated)),
            Expr::UnaryOp { op: Not, expr } => pending.push((expr, !is_negated)),
            _ => count += 1,
        }
    }
    count
}

fn condition_of(join: &mut JoinOperator) -> Option<&mut Expr> {
    use JoinOperator::{
        FullOuter, Inner, Join, Left, LeftAnti, LeftOuter, LeftSemi, Right, RightAnti, RightOuter,
        RightSemi,
    };
    match join {
        Join(own) | Inner(own) | Left(own) | LeftOuter(own) | Right(own) | RightOuter(own)
        | FullOuter(own) | LeftSemi(own) | RightSemi(own) | LeftAnti(own) | RightAnti(own) => {
            match own {
                JoinConstraint::On(condition) => Some(condition),
                _ => None,
            }
        }
        _ => None,
    }
}

fn balance_unions(body: &mut SetExpr, depth: usize) -> Result<()> {
    let SetExpr::SetOperation {
        set_quantifier: kind,
        ..
    } = *body
    else {
        return Ok(());
    };
    if depth > MAX_STEPS {
        return too_many_steps();
    }
    let is_link = |own: &SetExpr| matches!(own, SetExpr::SetOperation { op: SetOperator::Union, set_quantifier, .. } if *set_quantifier == kind);
    let lefts = std::iter::successors(Some(&*body), |own| match own {
        SetExpr::SetOperation { left, .. } if is_link(own) => Some(left),
        _ => None,
    });
    let branches = lefts.count();
    if branches > MAX_UNION_BRANCHES {
        return plan_err!(
            "a UNION has more than {MAX_UNION_BRANCHES} branches; for constants, write VALUES"
        );
    }
    if branches > LONG {
        let nothing = SetExpr::Values(Values {
            explicit_row: false,
            value_keyword: false,
            rows: Vec::new(),
        });
        let (mut rest, mut branches) = (std::mem::replace(body, nothing), Vec::new());
        while is_link(&rest)
            && let SetExpr::SetOperation { left, right, .. } = rest
        {
            branches.push(*right);
            rest = *left;
        }
        branches.push(rest);
        branches.reverse();
        // Duplicates need to go only once, at the top.
        let inner = match kind {
            SetQuantifier::None | SetQuantifier::Distinct => SetQuantifier::All,
            other => other,
        };
        let op = SetOperator::Union;
        *body = balanced(branches, &|left, right| SetExpr::SetOperation {
            left,
            op,
            set_quantifier: inner,
            right,
        });
        if let SetExpr::SetOperation { set_quantifier, .. } = body {
            *set_quantifier = kind;
        }
    }
    if let SetExpr::SetOperation { left, right, .. } = body {
        balance_unions(left, depth + 1)?;
        balance_unions(right, depth + 1)?;
    }
    Ok(())
}

/// Views and named queries add up to a depth that the text of a statement does not show.
pub fn check_depth(plan: &LogicalPlan) -> Result<()> {
    check_below(plan, 0, 0).map(drop)
}

#[recursive::recursive]
fn check_below(node: &LogicalPlan, depth: usize, mut steps: usize) -> Result<TreeNodeRecursion> {
    use LogicalPlan::{Aggregate, Distinct, Join, Sort, Window};
    steps += usize::from(matches!(
        node,
        Join(_) | Aggregate(_) | Distinct(_) | Sort(_) | Window(_)
    ));
    node.apply_expressions(|expr| {
        expr.apply(|expr| {
            steps += usize::from(becomes_join(expr));
            Ok(TreeNodeRecursion::Continue)
        })
    })?;
    if depth > MAX_PLAN_DEPTH {
        return too_deep();
    } else if steps > MAX_STEPS {
        return too_many_steps();
    }
    node.apply_children(|input| check_below(input, depth + 1, steps))?;
    node.apply_subqueries(|subquery| check_below(subquery, depth + 1, steps))
}

fn becomes_join(expr: &logical::Expr) -> bool {
    match expr {
        logical::Expr::ScalarSubquery(own) => !own.outer_ref_columns.is_empty(),
        other => matches!(
            other,
            logical::Expr::Exists(_)
                | logical::Expr::InSubquery(_)
                | logical::Expr::SetComparison(_)
        ),
    }
}
