//! The declaration of a function.

use std::fmt;

use datafusion::arrow::array::ArrayRef;
use datafusion_spatial_geometry::Result;
use datafusion_spatial_types::Crs;

use super::kernel::Kernel;
use super::{Call, Param, ParamType, Returns};
use crate::Relation;

/// All that there is to know about a scalar function.
///
/// Registration, `SHOW FUNCTIONS` and a test of every example all come from these.
pub struct Function {
    pub name: &'static str,
    pub aliases: Vec<&'static str>,
    pub summary: &'static str,
    pub examples: Vec<Example>,
    pub overloads: Vec<Overload>,
    pub relation: Option<Relation>,
}

/// What follows SELECT, and the text that its one value prints as.
#[derive(Debug)]
pub struct Example {
    pub sql: &'static str,
    pub result: &'static str,
}

/// Where a spatial result gets its CRS.
#[derive(Debug, Clone)]
pub enum ResultCrs {
    /// From the spatial arguments; unknown if there are none.
    Common,
    Fixed(Crs),
    /// From this `Srid` or `CrsText` argument, or as `Common` if it is left out.
    Argument(usize),
    /// From the value read, if the arguments are literals; the kernel returns `WithSrid`.
    Embedded {
        otherwise: Crs,
    },
}

type BatchKernel = Box<dyn Fn(&Call) -> Result<ArrayRef> + Send + Sync>;
type Shortcut = Box<dyn Fn(&Call) -> Result<Option<ArrayRef>> + Send + Sync>;

pub struct Overload {
    /// Separated by commas.
    pub param_names: &'static str,
    pub params: &'static [Param],
    pub returns: Returns,
    pub result_crs: ResultCrs,
    /// The first argument is the result, under another type.
    pub relabels: bool,
    /// If the first argument is bare points, so is the result.
    pub keeps_points: bool,
    /// Later spatial arguments are mere numbers, such as a scale factor, in no CRS.
    pub first_crs_only: bool,
    /// The result depends on [`Call::config`], so only the session may evaluate it.
    pub reads_settings: bool,
    /// Equal arguments give other results, so each row is computed, and none while planning.
    pub is_volatile: bool,
    kernel: BatchKernel,
    shortcut: Option<Shortcut>,
}

impl Function {
    pub fn new(name: &'static str) -> Self {
        Self {
            name,
            aliases: Vec::new(),
            summary: "",
            examples: Vec::new(),
            overloads: Vec::new(),
            relation: None,
        }
    }

    pub fn alias(mut self, alias: &'static str) -> Self {
        self.aliases.push(alias);
        self
    }

    pub fn summary(mut self, summary: &'static str) -> Self {
        self.summary = summary;
        self
    }

    pub fn example(mut self, sql: &'static str, result: &'static str) -> Self {
        self.examples.push(Example { sql, result });
        self
    }

    /// Lets joins and pruning rely on what the function says about its operands.
    pub fn relation(mut self, relation: Relation) -> Self {
        self.relation = Some(relation);
        self
    }

    /// Adds a signature, given by the types of a closure over one row. Of equal fits the first wins.
    pub fn overload<S, K: Kernel<S>>(self, param_names: &'static str, kernel: K) -> Self {
        self.batch_overload(
            param_names,
            K::PARAMS,
            K::RETURNS,
            Box::new(move |call| kernel.run(call)),
        )
    }

    /// Adds a signature whose kernel takes a whole batch, and so must heed `Call::nulls` itself.
    pub fn batch_overload(
        mut self,
        param_names: &'static str,
        params: &'static [Param],
        returns: Returns,
        kernel: BatchKernel,
    ) -> Self {
        let srid = params
            .iter()
            .position(|param| matches!(param.sql_type, ParamType::Srid | ParamType::Crs));
        self.overloads.push(Overload {
            param_names,
            params,
            returns,
            result_crs: srid.map_or(ResultCrs::Common, ResultCrs::Argument),
            relabels: false,
            keeps_points: false,
            first_crs_only: false,
            reads_settings: false,
            is_volatile: false,
            kernel,
            shortcut: None,
        });
        self
    }

    /// Gives the last overload a quicker way for the batches that it does not answer with `None`.
    pub fn shortcut(
        self,
        shortcut: impl Fn(&Call) -> Result<Option<ArrayRef>> + Send + Sync + 'static,
    ) -> Self {
        self.edit_last(|overload| overload.shortcut = Some(Box::new(shortcut)))
    }

    /// Sets [`Overload::result_crs`] of the last overload.
    pub fn result_crs(self, result_crs: ResultCrs) -> Self {
        self.edit_last(|overload| overload.result_crs = result_crs)
    }

    /// Sets [`Overload::relabels`] of the last overload, whose values are then not copied.
    pub fn relabels(self) -> Self {
        self.edit_last(|overload| overload.relabels = true)
            .keeps_points()
            .shortcut(|call| Ok(call.whole_column(0).cloned()))
    }

    /// Sets [`Overload::keeps_points`] of the last overload.
    pub fn keeps_points(self) -> Self {
        self.edit_last(|overload| overload.keeps_points = true)
    }

    /// Sets [`Overload::reads_settings`] of the last overload.
    pub fn reads_settings(self) -> Self {
        self.edit_last(|overload| overload.reads_settings = true)
    }

    /// Sets [`Overload::is_volatile`] of the last overload.
    pub fn volatile(self) -> Self {
        self.edit_last(|overload| overload.is_volatile = true)
    }

    /// Sets [`Overload::first_crs_only`] of the last overload.
    pub fn first_crs_only(self) -> Self {
        self.edit_last(|overload| overload.first_crs_only = true)
    }

    /// One line an overload: `ST_X(point SPATIAL) → DOUBLE`.
    pub fn signatures(&self) -> impl Iterator<Item = String> {
        self.overloads
            .iter()
            .map(|overload| format!("{}{overload}", self.name))
    }

    fn edit_last(mut self, edit: impl FnOnce(&mut Overload)) -> Self {
        edit(self.overloads.last_mut().expect("this follows an overload"));
        self
    }
}

impl Overload {
    pub fn run(&self, call: &Call) -> Result<ArrayRef> {
        match self
            .shortcut
            .as_ref()
            .map(|shortcut| shortcut(call))
            .transpose()?
            .flatten()
        {
            Some(result) => Ok(result),
            None => (self.kernel)(call),
        }
    }
}

impl fmt::Display for Overload {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("(")?;
        for (index, (name, param)) in self.param_names.split(", ").zip(self.params).enumerate() {
            let comma = if index == 0 { "" } else { ", " };
            if param.optional {
                write!(f, " [{comma}{name} {}]", param.sql_type)?;
            } else {
                write!(f, "{comma}{name} {}", param.sql_type)?;
            }
        }
        write!(f, ") → {}", self.returns)
    }
}

impl fmt::Debug for Function {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name)
    }
}

/// A host may declare several of one name.
impl PartialEq for Function {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }
}

impl Eq for Function {}

impl std::hash::Hash for Function {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        self.name.hash(state);
    }
}
