//! A pool as one of several operators sees it. Left alone, the quickest of them takes all the
//! memory before it spills, and the others cannot even start.

use std::fmt;
use std::sync::Arc;

use datafusion::common::{Result, resources_err};
use datafusion::execution::memory_pool::{
    MemoryConsumer, MemoryLimit, MemoryPool, MemoryReservation,
};

#[derive(Debug)]
pub struct PoolShare {
    pub pool: Arc<dyn MemoryPool>,
    /// What an operator may hold before it has to spill.
    pub bytes: usize,
}

impl fmt::Display for PoolShare {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(&self.pool, f)
    }
}

impl MemoryPool for PoolShare {
    fn try_grow(&self, reservation: &MemoryReservation, more: usize) -> Result<()> {
        let (user, held) = (reservation.consumer(), reservation.size());
        // One that holds nothing has nothing to spill.
        if user.can_spill() && held > 0 && held + more > self.bytes {
            return resources_err!("{} has its share of {} bytes", user.name(), self.bytes);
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
