//! What a scan may leave unread, whatever its format.
//!
//! This crate is an inner part of `datafusion-spatial`; its API may change in any release.
//!
//! A [`HintSearch`] finds what the operators above a scan will do with its rows. [`Criteria`] turns
//! those [`Hint`]s into a [`Constraint`]: the regions that a row must meet if it is to matter. A
//! format then asks the constraint about the boxes that it stores.
//!
//! Boxes only ever skip. The filter, join or sort that a hint came from stays in the plan.

mod constraint;
mod criteria;
mod explain;
mod hints;
mod logged;
mod predicate;
mod probe_region;
mod srid_check;

pub use constraint::Constraint;
pub use criteria::Criteria;
pub use explain::fmt_hints;
pub use hints::{Hint, HintSearch, JoinFacts, Purpose};
pub use logged::{LoggedBoxes, LoggedFile};
pub use probe_region::ProbeRegion;
pub use srid_check::{Pairing, SridCheck, SridsOf, has_knowable_srids};
