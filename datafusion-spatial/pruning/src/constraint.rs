//! The regions that a matching row must meet.

use std::sync::Arc;

use arrow_schema::Schema;
use datafusion_spatial_geometry::index::region::{Extent, Region};

use super::{SridCheck, SridsOf};

/// A condition that every row that matters meets. Other rows may meet it too.
#[derive(Debug, Clone)]
pub enum Constraint {
    /// One of the row's values, numbered as in [`Criteria::origins`](super::Criteria::origins),
    /// has a point in the region.
    Meets(usize, Region),
    /// The same, or the value has an SRID that is an error. It rules out nothing until
    /// [`Self::in_file`] has found that there is no such value.
    MeetsOrFails(usize, Region, Arc<SridCheck>),
    All(Vec<Self>),
    Any(Vec<Self>),
}

impl Constraint {
    pub const ALWAYS: Self = Self::All(Vec::new());

    pub fn all(parts: impl IntoIterator<Item = Self>) -> Self {
        Self::All(parts.into_iter().filter(|part| !part.is_always()).collect())
    }

    pub fn any(parts: impl IntoIterator<Item = Self>) -> Self {
        let parts = parts.into_iter();
        let parts: Option<_> = parts
            .map(|part| (!part.is_always()).then_some(part))
            .collect();
        parts.map_or(Self::ALWAYS, Self::Any)
    }

    pub fn is_always(&self) -> bool {
        matches!(self, Self::All(parts) if parts.is_empty())
    }

    /// What it comes to in one file of a table.
    pub fn in_file(&self, table: &Schema, srids_of: SridsOf) -> Self {
        let part = |own: &Self| own.in_file(table, srids_of);
        match self {
            Self::Meets(..) => self.clone(),
            Self::MeetsOrFails(origin, region, check) if check.passes(table, srids_of) => {
                Self::Meets(*origin, region.clone())
            }
            Self::MeetsOrFails(..) => Self::ALWAYS,
            Self::All(parts) => Self::all(parts.iter().map(part)),
            Self::Any(parts) => Self::any(parts.iter().map(part)),
        }
    }

    /// Whether any of some rows may matter, given an extent for each origin.
    pub fn admits(&self, extents: &[Extent]) -> bool {
        self.holds(&|origin, region| region.may_meet(&extents[origin]))
    }

    /// As [`Self::admits`], but rougher, and cheap enough for every row.
    pub fn admits_by_box(&self, extents: &[Extent]) -> bool {
        self.holds(&|origin, region| region.box_may_meet(&extents[origin]))
    }

    fn holds(&self, meets: &impl Fn(usize, &Region) -> bool) -> bool {
        match self {
            Self::Meets(origin, region) => meets(*origin, region),
            Self::MeetsOrFails(..) => true,
            Self::All(parts) => parts.iter().all(|part| part.holds(meets)),
            Self::Any(parts) => parts.iter().any(|part| part.holds(meets)),
        }
    }
}
