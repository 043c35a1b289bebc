//! A pool that makes a sort spill before it is full. Left alone, the quickest sort takes all the
//! memory, and the others can then neither start nor merge.

use std::fmt;
use std::sync::Arc;

use datafusion::common::{Result, resources_err};
use datafusion::execution::memory_pool::{
    MemoryConsumer, MemoryLimit, MemoryPool, MemoryReservation,
};

/// How DataFusion names the rows that a sort holds. Its merges have another name.
const SORTED_ROWS: &str = "ExternalSorter[";

#[derive(Debug)]
pub struct PoolShare {
    pool: Arc<dyn MemoryPool>,
    /// A sort that holds more than this must spill, once the pool has handed out `crowded`.
    share: usize,
    crowded: usize,
}

impl PoolShare {
    /// For one of so many sorts that run side by side.
    pub(crate) fn of_one_in(sorts: usize, pool: Arc<dyn MemoryPool>, limit: usize) -> Self {
        Self {
            pool,
            share: limit / 2 / sorts,
            crowded: 0,
        }
    }

    /// For any sorts, of which only the small ones may use the last third.
    pub fn with_room_to_merge(pool: Arc<dyn MemoryPool>, limit: usize) -> Self {
        Self {
            pool,
            share: limit / 32,
            crowded: limit / 3 * 2,
        }
    }
}

impl fmt::Display for PoolShare {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(&self.pool, f)
    }
}

impl MemoryPool for PoolShare {
    fn try_grow(&self, reservation: &MemoryReservation, more: usize) -> Result<()> {
        let (name, held) = (reservation.consumer().name(), reservation.size());
        // One that holds nothing has nothing to spill.
        if name.starts_with(SORTED_ROWS)
            && held > 0
            && held + more > self.share
            && self.pool.reserved() + more > self.crowded
        {
            return resources_err!("{name} has its share of {}", self.pool);
        }
        self.pool.try_grow(reservation, more)
    }

    fn name(&self) -> &str {
        self.pool.name()
    }

    fn register(&self, user: &MemoryConsumer) {
        self.pool.register(user);
    }

    fn unregister(&self, user: &MemoryConsumer) {
        self.pool.unregister(user);
    }

    fn grow(&self, reservation: &MemoryReservation, more: usize) {
        self.pool.grow(reservation, more);
    }

    fn shrink(&self, reservation: &MemoryReservation, less: usize) {
        self.pool.shrink(reservation, less);
    }

    fn reserved(&self) -> usize {
        self.pool.reserved()
    }

    fn memory_limit(&self) -> MemoryLimit {
        self.pool.memory_limit()
    }
}
