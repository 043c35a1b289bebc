//! Finding, in a join's conjuncts, what an index can answer.
//!
//! Expressions number the columns of the left input before those of the right.

mod comparison;

use std::sync::Arc;

use datafusion::common::tree_node::TreeNode;
use datafusion::common::{Result, ScalarValue};
use datafusion::logical_expr::Operator;
use datafusion::physical_expr::expressions::{BinaryExpr, Literal, NotExpr};
use datafusion::physical_expr::utils::collect_columns;
use datafusion::physical_expr::{PhysicalExpr, split_conjunction};
use datafusion::physical_expr_common::physical_expr::is_volatile;
use datafusion_spatial_functions::{Relation, SpatialCall};
use datafusion_spatial_geometry::index::PairTest;
use datafusion_spatial_geometry::{Pattern, Predicate};
use datafusion_spatial_types::Kind;

use super::stock_join::renumber;
use crate::plan::condition::{INDEXED, Limit, LimitForm, PROBE, Term};
use crate::plan::operand::Operand;

type Expr = Arc<dyn PhysicalExpr>;

/// Terms of which one holds wherever an expression is true.
pub(crate) struct Cover {
    pub terms: Vec<Term>,
    /// Whether the expression is also true wherever one of them holds.
    pub is_exact: bool,
}

impl Cover {
    fn inexact(self) -> Self {
        Self {
            is_exact: false,
            ..self
        }
    }
}

/// A cover, or the reason that there is none.
type Verdict = std::result::Result<Cover, String>;

pub(crate) struct Recogniser {
    pub left_width: usize,
}

impl Recogniser {
    /// The conjunct that is best to index, or `None` if none is about shapes of both inputs.
    pub fn best<'a>(
        &self,
        conjuncts: impl IntoIterator<Item = &'a Expr>,
    ) -> Result<Option<(usize, Verdict)>> {
        let mut verdicts = Vec::new();
        for (position, conjunct) in conjuncts.into_iter().enumerate() {
            if conjunct.exists(|expr| Ok(self.relates_inputs(expr)))? {
                verdicts.push((position, self.cover(conjunct)?));
            }
        }
        Ok(verdicts
            .into_iter()
            .min_by_key(|(_, verdict)| match verdict {
                Ok(cover) => (
                    cover.terms.len(),
                    looseness(cover.terms[0].test),
                    !cover.is_exact,
                ),
                Err(_) => (usize::MAX, 0, false),
            }))
    }

    /// The two sides of an equality between the inputs, the left one first.
    pub fn key(&self, conjunct: &Expr) -> Result<Option<[Expr; 2]>> {
        let Some(equality) = conjunct.downcast_ref::<BinaryExpr>() else {
            return Ok(None);
        };
        let is_equality = matches!(equality.op(), Operator::Eq | Operator::IsNotDistinctFrom);
        if !is_equality || is_volatile(conjunct) {
            return Ok(None);
        }
        let sides = self.by_side([equality.left(), equality.right()])?;
        Ok(sides.map(|(_, exprs)| exprs))
    }

    fn relates_inputs(&self, expr: &Expr) -> bool {
        SpatialCall::is_spatial_function(expr) && self.reads(expr) == [true, true]
    }

    fn cover(&self, expr: &Expr) -> Result<Verdict> {
        if is_volatile(expr) {
            return Ok(Err("the condition is volatile".into()));
        }
        if let Some(not) = expr.downcast_ref::<NotExpr>() {
            const DISJOINT: Relation = Relation::Topological(Predicate::Disjoint);
            return match SpatialCall::recognise(not.arg()) {
                Some(call) if call.relation == DISJOINT => self.call(SpatialCall {
                    name: Predicate::Intersects.name(),
                    relation: Relation::Topological(Predicate::Intersects),
                    ..call
                }),
                _ => Ok(Err(
                    "a condition under NOT holds for shapes that are far apart".into(),
                )),
            };
        }
        if let Some(call) = SpatialCall::recognise(expr) {
            return self.call(call);
        }
        if let Some(call) = SpatialCall::implied_by(expr) {
            return Ok(self.call(call)?.map(Cover::inexact));
        }
        let Some(binary) = expr.downcast_ref::<BinaryExpr>() else {
            return unknown();
        };
        let (left, right) = (binary.left(), binary.right());
        match binary.op() {
            Operator::And => match self.best(split_conjunction(expr))? {
                Some((_, verdict)) => Ok(verdict.map(Cover::inexact)),
                None => unknown(),
            },
            // How DataFusion spells IS TRUE.
            Operator::IsNotDistinctFrom if literal(right) == Some(&ScalarValue::from(true)) => {
                self.cover(left)
            }
            Operator::Or => Ok(match (self.cover(left)?, self.cover(right)?) {
                (Ok(mut cover), Ok(other)) => {
                    cover.terms.extend(other.terms);
                    cover.is_exact &= other.is_exact;
                    Ok(cover)
                }
                _ => Err(
                    "a branch of the OR holds for shapes that are far apart, or is not indexable"
                        .into(),
                ),
            }),
            &operator => match operator.swap() {
                Some(swapped) if !left.exists(|expr| Ok(self.relates_inputs(expr)))? => {
                    self.comparison(right, swapped, left)
                }
                _ => self.comparison(left, operator, right),
            },
        }
    }

    fn call(&self, mut call: SpatialCall) -> Result<Verdict> {
        let is_globe = call.types[0].kind == Kind::Geography;
        let far_apart = |what: &str| Ok(Err(format!("{what} holds for shapes that are far apart")));
        let test = match (call.relation, call.rest.as_slice()) {
            (Relation::Topological(Predicate::Disjoint), _) => return far_apart(call.name),
            (Relation::Topological(predicate), []) if is_globe => PairTest::Globe(predicate),
            (Relation::Topological(predicate), []) => PairTest::Plane(predicate),
            (Relation::BoxesIntersect, []) if is_globe => PairTest::GlobeBoxes,
            (Relation::BoxesIntersect, []) => PairTest::PlaneBoxes,
            (Relation::Matrix, [pattern]) if !is_globe => {
                let text = literal(pattern).and_then(|pattern| pattern.try_as_str()?);
                match text.and_then(|text| text.parse::<Pattern>().ok()) {
                    Some(pattern) if pattern.requires_contact() => PairTest::Relate(pattern),
                    Some(_) => return far_apart("the pattern of ST_Relate"),
                    None => return Ok(Err("the pattern of ST_Relate is no valid constant".into())),
                }
            }
            (Relation::WithinDistance, [_, ..]) => {
                let limit = call.rest.remove(0);
                return self.distance(call, &limit, LimitForm::Argument);
            }
            _ => return Ok(Err(format!("this form of {} is not indexable", call.name))),
        };
        self.term(call, test, None)
    }

    fn term(&self, call: SpatialCall, test: PairTest, limit: Option<Limit>) -> Result<Verdict> {
        let Some((first, exprs)) = self.by_side(call.operands.each_ref())? else {
            return Ok(Err(format!(
                "{} does not take one shape from each input",
                call.name
            )));
        };
        let operands = [INDEXED, PROBE].map(|side| Operand {
            expr: Arc::clone(&exprs[side]),
            crs: call.types[usize::from(side != first)].crs.clone(),
        });
        let term = Term {
            name: call.name,
            test,
            operands,
            first,
            limit,
            rest: call.rest,
        };
        Ok(Ok(Cover {
            terms: vec![term],
            is_exact: true,
        }))
    }

    /// If each of two expressions reads one input: the side of the first, and both by side.
    fn by_side(&self, exprs: [&Expr; 2]) -> Result<Option<(usize, [Expr; 2])>> {
        let first = match exprs.map(|expr| self.reads(expr)) {
            [[true, false], [false, true]] => INDEXED,
            [[false, true], [true, false]] => PROBE,
            _ => return Ok(None),
        };
        let left = self.on_own_input(exprs[first], INDEXED)?;
        let right = self.on_own_input(exprs[1 - first], PROBE)?;
        Ok(Some((first, [left, right])))
    }

    fn reads(&self, expr: &Expr) -> [bool; 2] {
        let mut reads = [false; 2];
        for column in collect_columns(expr) {
            reads[usize::from(column.index() >= self.left_width)] = true;
        }
        reads
    }

    fn on_own_input(&self, expr: &Expr, side: usize) -> Result<Expr> {
        renumber(expr, |column| column - side * self.left_width)
    }
}

fn unknown() -> Result<Verdict> {
    Ok(Err(
        "the condition is no spatial predicate or upper bound on a distance".into(),
    ))
}

fn literal(expr: &Expr) -> Option<&ScalarValue> {
    expr.downcast_ref::<Literal>().map(Literal::value)
}

/// Orders tests by how many pairs they are likely to leave to the others.
fn looseness(test: PairTest) -> u8 {
    match test {
        PairTest::Plane(_) | PairTest::Globe(_) => 0,
        PairTest::Relate(_) => 1,
        PairTest::PlaneDistance | PairTest::GlobeDistance(_) => 2,
        PairTest::PlaneBoxes | PairTest::GlobeBoxes => 3,
    }
}
