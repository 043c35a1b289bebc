//! The vocabulary in which functions are declared.
//!
//! A kernel is a closure over one row. Its parameter types ([`Arg`]) and its result type
//! ([`Output`]) are its SQL signature. It never sees a NULL unless it asks with [`Nullable`], and
//! never an SRID per value: such a batch is split by SRID first.

mod arg;
mod call;
mod constant_cache;
mod function;
mod geo;
mod kernel;
mod list_arg;
mod list_output;
mod output;
mod param;
mod prepared_arg;
pub(crate) mod record;
mod relation;
pub(crate) mod rewrite;
mod shape_arg;

pub use arg::{Arg, CrsText, Nullable, Parsed, Srid};
pub use call::{Call, Column};
pub use constant_cache::ConstantCache;
pub use function::{Example, Function, Overload, ResultCrs};
pub use kernel::Kernel;
pub use list_output::ListItem;
pub use output::{Output, Returns, Stored, WithSrid};
pub use param::{Param, ParamType};
pub use prepared_arg::{GeogOperand, Operand, Prepare};
pub use relation::Relation;
pub use rewrite::{rewrite, unchanged_if};
pub use shape_arg::{LonLat, Typed};

/// Marks a parameter or a result as GEOGRAPHY. Unmarked shapes are GEOMETRY.
pub struct Geog<T>(pub T);

/// Marks a parameter as of either kind, or a result as of its arguments' kind.
pub struct AnyKind<T>(pub T);
