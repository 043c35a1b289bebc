//! Counting the large results of functions against the session's memory pool.
//!
//! DataFusion reserves nothing for a batch on its way through a plan, since it takes one to be small.
//! A batch of large shapes is not.

use std::any::Any;
use std::cell::{Cell, OnceCell, RefCell};
use std::sync::{Arc, LazyLock, PoisonError, RwLock};

use bytes::Bytes;
use datafusion::arrow::array::{ArrayData, ArrayRef, make_array};
use datafusion::arrow::buffer::Buffer;
use datafusion::catalog::Session;
use datafusion::common::{DataFusionError, Result, config_err, resources_datafusion_err};
use datafusion::config::{ConfigEntry, ConfigExtension, ConfigOptions, ExtensionOptions};
use datafusion::execution::SessionStateBuilder;
use datafusion::execution::memory_pool::{
    MemoryConsumer, MemoryLimit, MemoryPool, MemoryReservation,
};
use datafusion_spatial_geometry::cancel::checkpoint;
use datafusion_spatial_geometry::{self as geometry, limits};

use crate::keeper::{Room, Store};

/// A smaller result is never reserved, and so never refused.
const SMALL_RESULT_BYTES: usize = 32 << 20;

/// Nor is one below this part of a thread's share of the pool. A sort fills the whole pool before it
/// spills, and the functions that feed it must still run.
const UNRESERVED_PARTS: usize = 16;

/// The pool is asked for this much at a time.
const STEP_BYTES: usize = 1 << 20;

/// A session keeps at most this much from batch to batch, and at most this part of its limit. It is
/// not reserved: a view's plan may outlive any query, and nothing must be refused for a cache's sake.
const MOST_KEPT_BYTES: usize = 128 << 20;
const KEPT_PARTS: usize = 8;

/// A function is handed the session's options and nothing else, so the pool travels among them.
#[derive(Debug, Clone, Default)]
pub(crate) struct SessionPool {
    pool: Arc<RwLock<Option<Arc<dyn MemoryPool>>>>,
    kept: Arc<Store>,
}

impl SessionPool {
    fn current(&self) -> Option<Arc<dyn MemoryPool>> {
        (self.pool.read().unwrap_or_else(PoisonError::into_inner)).clone()
    }

    pub fn limit(&self) -> usize {
        match self.current().map(|pool| pool.memory_limit()) {
            Some(MemoryLimit::Finite(limit)) => limit,
            _ => usize::MAX,
        }
    }

    /// Reserves what an aggregate needs to combine one group, unless that is little.
    pub fn reserve_work(&self, name: &str, bytes: usize) -> Result<Option<MemoryReservation>> {
        let Some(pool) = (bytes > SMALL_RESULT_BYTES)
            .then(|| self.current())
            .flatten()
        else {
            return Ok(None);
        };
        let reservation = MemoryConsumer::new(name).register(&pool);
        reservation.try_grow(bytes).map_err(|cause| {
            resources_datafusion_err!(
                "{name} needs about {} MB to combine the values of one group; raise the memory \
                 limit, or make the groups smaller. {}",
                bytes >> 20,
                pool_message(cause)
            )
        })?;
        Ok(Some(reservation))
    }
}

/// What the pool says, for the end of a message that is itself about exhausted resources.
pub(crate) fn pool_message(refusal: DataFusionError) -> String {
    match refusal {
        DataFusionError::ResourcesExhausted(cause) => cause,
        other => other.to_string(),
    }
}

impl ConfigExtension for SessionPool {
    const PREFIX: &'static str = "spatial_pool";
}

impl ExtensionOptions for SessionPool {
    fn as_any(&self) -> &dyn Any {
        self
    }

    fn as_any_mut(&mut self) -> &mut dyn Any {
        self
    }

    fn cloned(&self) -> Box<dyn ExtensionOptions> {
        Box::new(self.clone())
    }

    fn set(&mut self, key: &str, _: &str) -> Result<()> {
        config_err!("{key} is not a setting")
    }

    fn entries(&self) -> Vec<ConfigEntry> {
        Vec::new()
    }
}

pub(crate) fn install(builder: &mut SessionStateBuilder) -> SessionPool {
    let pool = (builder.runtime_env().as_ref()).map(|runtime| Arc::clone(&runtime.memory_pool));
    let options = builder.config().get_or_insert_default().options_mut();
    let session = SessionPool {
        pool: Arc::new(RwLock::new(pool)),
        kept: Arc::default(),
    };
    options.extensions.insert(session.clone());
    session
}

/// Has functions use the pool that a session has now. `SET` may have replaced the one it began with.
pub fn use_pool_of(session: &dyn Session) {
    if let Some(SessionPool { pool: slot, .. }) = session.config_options().extensions.get() {
        let pool = Arc::clone(&session.runtime_env().memory_pool);
        *slot.write().unwrap_or_else(PoisonError::into_inner) = Some(pool);
    }
}

/// The memory for one call's result on one batch. It may be built in several parts.
#[derive(Debug)]
pub struct ResultMemory {
    name: &'static str,
    /// With its limit.
    pool: Option<(Arc<dyn MemoryPool>, usize)>,
    kept: Option<Arc<Store>>,
    /// The size of the finished parts, and of the current one when it was last looked at.
    earlier: Cell<usize>,
    current: Cell<usize>,
    unreserved: usize,
    reservation: OnceCell<MemoryReservation>,
    refusal: RefCell<Option<DataFusionError>>,
}

impl ResultMemory {
    /// `name` is what a refusal is blamed on.
    pub(crate) fn new(name: &'static str, config: &ConfigOptions) -> Self {
        let session = config.extensions.get::<SessionPool>();
        let unlimited = Self {
            kept: session.map(|own| Arc::clone(&own.kept)),
            ..Self::unlimited()
        };
        let Some(pool) = session.and_then(SessionPool::current) else {
            return unlimited;
        };
        let (limit, unreserved) = match pool.memory_limit() {
            MemoryLimit::Infinite => return unlimited,
            MemoryLimit::Unknown => (usize::MAX, 0),
            MemoryLimit::Finite(limit) => {
                let threads = config.execution.target_partitions.max(1);
                (limit, limit / threads / UNRESERVED_PARTS)
            }
        };
        Self {
            name,
            pool: Some((pool, limit)),
            unreserved: unreserved.max(SMALL_RESULT_BYTES),
            ..unlimited
        }
    }

    pub(crate) fn unlimited() -> Self {
        Self {
            name: "",
            pool: None,
            kept: None,
            earlier: Cell::new(0),
            current: Cell::new(0),
            unreserved: usize::MAX,
            reservation: OnceCell::new(),
            refusal: RefCell::new(None),
        }
    }

    /// Where the call may keep things for later batches.
    pub(crate) fn room(&self) -> Room {
        // The tasks of a cluster's executor have no session.
        static SHARED: LazyLock<Arc<Store>> = LazyLock::new(Arc::default);
        let most = MOST_KEPT_BYTES.min(self.limit() / KEPT_PARTS);
        Room(Arc::clone(self.kept.as_ref().unwrap_or(&SHARED)), most)
    }

    fn limit(&self) -> usize {
        self.pool.as_ref().map_or(usize::MAX, |(_, limit)| *limit)
    }

    /// Into how many pieces a batch may be cut. The first bytes of each result are not counted.
    pub(crate) fn most_pieces(&self) -> usize {
        self.unreserved / STEP_BYTES
    }

    /// For one of so many pieces of a batch, each of which has a result of its own.
    pub(crate) fn for_one_of(self, pieces: usize) -> Self {
        Self {
            unreserved: self.unreserved / pieces,
            ..self
        }
    }

    /// Runs `build`. What it reserves stays reserved for as long as the bytes of its result live.
    pub(crate) fn spend_on(&self, build: impl FnOnce() -> Result<ArrayRef>) -> Result<ArrayRef> {
        // A kernel's errors are plain text, so the pool's own is kept aside.
        let result = limits::with_memory_limit(self.limit(), build)
            .map_err(|error| self.refusal.take().unwrap_or(error))?;
        match self.reservation.get() {
            Some(reservation) => Ok(make_array(holding(
                result.to_data(),
                &Arc::new(reservation.split(reservation.size())),
            )?)),
            None => Ok(result),
        }
    }

    pub(crate) fn begin_part(&self) {
        self.earlier.set(self.earlier.get() + self.current.take());
    }

    /// Says that the current part has grown to `bytes`.
    #[inline]
    pub fn cover(&self, bytes: usize) -> geometry::Result<()> {
        // The first test is decided when a kernel with results of one size is compiled.
        if bytes > STEP_BYTES && bytes > self.current.get() {
            return self.grow(bytes + STEP_BYTES);
        }
        Ok(())
    }

    #[cold]
    fn grow(&self, bytes: usize) -> geometry::Result<()> {
        checkpoint();
        self.current.set(bytes);
        let total = self.earlier.get() + bytes;
        let Some((pool, _)) = self.pool.as_ref().filter(|_| total > self.unreserved) else {
            return Ok(());
        };
        let register = || MemoryConsumer::new(self.name).register(pool);
        (self.reservation.get_or_init(register).try_resize(total)).map_err(|cause| {
            let cause = pool_message(cause);
            self.refusal.replace(Some(resources_datafusion_err!(
                "the results of {} for one batch of rows take more than {} MB; raise the memory \
                 limit, or lower datafusion.execution.batch_size. {cause}",
                self.name,
                total >> 20
            )));
            geometry::Error::new("out of memory")
        })
    }
}

/// The same data, whose buffers keep a reservation alive.
fn holding(data: ArrayData, reservation: &Arc<MemoryReservation>) -> Result<ArrayData> {
    struct Holder {
        buffer: Buffer,
        _reservation: Arc<MemoryReservation>,
    }

    impl AsRef<[u8]> for Holder {
        fn as_ref(&self) -> &[u8] {
            &self.buffer
        }
    }
    let buffers = data.buffers().iter().map(|buffer| {
        Buffer::from(Bytes::from_owner(Holder {
            buffer: buffer.clone(),
            _reservation: Arc::clone(reservation),
        }))
    });
    let children = (data.child_data().iter()).map(|child| holding(child.clone(), reservation));
    let (buffers, children) = (buffers.collect(), children.collect::<Result<_>>()?);
    Ok(data
        .into_builder()
        .buffers(buffers)
        .child_data(children)
        .build()?)
}
