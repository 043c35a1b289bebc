//! Named windows. DataFusion ignores the name in `OVER (w ORDER BY ..)`, and all of `OVER w`
//! outside the select list.

use datafusion::common::{DataFusionError, Result, plan_err};
use datafusion::sql::planner::IdentNormalizer;
use datafusion::sql::sqlparser::ast::{
    Expr, Ident, NamedWindowDefinition, NamedWindowExpr, Query, Select, SetExpr, VisitMut,
    VisitorMut, WindowSpec, WindowType,
};

use crate::mends::{Visited, outcome, stop_at_error};

pub fn resolve(select: &mut Select, names: &IdentNormalizer) -> Result<()> {
    let mut windows = Windows {
        defined: &select.named_window,
        names,
        depth: 0,
    };
    outcome(select.projection.visit(&mut windows))?;
    outcome(select.distinct.visit(&mut windows))?;
    outcome(select.qualify.visit(&mut windows))
}

pub fn resolve_in_order_by(query: &mut Query, names: &IdentNormalizer) -> Result<()> {
    let defined = match query.body.as_ref() {
        SetExpr::Select(select) => &select.named_window[..],
        _ => &[],
    };
    outcome(query.order_by.visit(&mut Windows {
        defined,
        names,
        depth: 0,
    }))
}

struct Windows<'a> {
    defined: &'a [NamedWindowDefinition],
    names: &'a IdentNormalizer,
    /// Of subqueries, which have windows of their own.
    depth: usize,
}

impl Windows<'_> {
    /// A window may only build on one that is defined before it.
    fn named(&self, name: &Ident, defined: &[NamedWindowDefinition]) -> Result<WindowSpec> {
        let normal = |name: &Ident| self.names.normalize(name.clone());
        let Some(index) = defined
            .iter()
            .position(|own| normal(&own.0) == normal(name))
        else {
            return plan_err!("the window {name} is not defined");
        };
        match &defined[index].1 {
            NamedWindowExpr::NamedWindow(other) => self.named(other, &defined[..index]),
            NamedWindowExpr::WindowSpec(own) => self.completed(own.clone(), &defined[..index]),
        }
    }

    #[recursive::recursive]
    fn completed(
        &self,
        mut window: WindowSpec,
        defined: &[NamedWindowDefinition],
    ) -> Result<WindowSpec> {
        let Some(name) = window.window_name.take() else {
            return Ok(window);
        };
        let mut base = self.named(&name, defined)?;
        if !window.partition_by.is_empty()
            || (!window.order_by.is_empty() && !base.order_by.is_empty())
            || base.window_frame.is_some()
        {
            return plan_err!(
                "a window can only add to {name} an ORDER BY that it lacks and a frame, and {name} must have no frame"
            );
        }
        base.order_by.append(&mut window.order_by);
        base.window_frame = window.window_frame;
        Ok(base)
    }
}

impl VisitorMut for Windows<'_> {
    type Break = DataFusionError;

    fn pre_visit_query(&mut self, _: &mut Query) -> Visited {
        self.depth += 1;
        Visited::Continue(())
    }

    fn post_visit_query(&mut self, _: &mut Query) -> Visited {
        self.depth -= 1;
        Visited::Continue(())
    }

    fn post_visit_expr(&mut self, expr: &mut Expr) -> Visited {
        let (Expr::Function(call), 0) = (expr, self.depth) else {
            return Visited::Continue(());
        };
        let window = match call.over.take() {
            Some(WindowType::NamedWindow(name)) => self.named(&name, self.defined),
            Some(WindowType::WindowSpec(own)) => self.completed(own, self.defined),
            None => return Visited::Continue(()),
        };
        stop_at_error(window.map(|window| call.over = Some(WindowType::WindowSpec(window))))
    }
}
