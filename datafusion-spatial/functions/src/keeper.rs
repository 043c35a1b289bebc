//! Keeping what was worked out from a large value, for the later batches that repeat it.
//!
//! A value is found again by its bytes, since its address changes from batch to batch. All the calls
//! of a session share one [`Store`] of a fixed size, and a call's entries go when its plan does.

use std::any::Any;
use std::hash::{Hash, Hasher};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, OnceLock, PoisonError, RwLock};

use datafusion::common::HashMap;

/// The bytes of some arguments, with `None` for a NULL.
pub(crate) type Key<'a> = [Option<&'a [u8]>];

/// What an entry takes besides its key and its value.
const ENTRY_BYTES: usize = 256;

/// A hash of the lengths and of a few bytes, so that it costs the same for a value of any size.
pub(crate) fn fingerprint(key: &Key) -> u64 {
    const SAMPLES: usize = 4;
    let mix = |hash: u64, word: u64| {
        (hash ^ word)
            .wrapping_mul(0x9E37_79B9_7F4A_7C15)
            .rotate_left(29)
    };
    key.iter()
        .map(|part| part.unwrap_or_default())
        .fold(0, |hash, part| {
            let hash = mix(hash, part.len() as u64);
            // As long as any vertex, since a Z or an M may be the same everywhere.
            let (_, vertices) = part.as_rchunks::<32>();
            if vertices.is_empty() {
                return part.iter().map(|&byte| byte.into()).fold(hash, mix);
            }
            let step = vertices.len().div_ceil(SAMPLES);
            let samples = vertices.iter().rev().step_by(step);
            let words = samples.flat_map(|vertex| vertex.as_chunks().0);
            words.map(|&word| u64::from_le_bytes(word)).fold(hash, mix)
        })
}

pub(crate) fn size_of_key(key: &Key) -> usize {
    key.iter().flatten().map(|part| part.len()).sum()
}

#[derive(Default)]
struct OwnedKey(Vec<Option<Box<[u8]>>>);

impl OwnedKey {
    fn new(key: &Key) -> Self {
        Self(key.iter().map(|part| part.map(Box::from)).collect())
    }

    fn is(&self, key: &Key) -> bool {
        self.0.iter().map(Option::as_deref).eq(key.iter().copied())
    }
}

/// Tells apart the things that one call keeps of the same key.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Purpose {
    /// The prepared form of the argument at this position.
    Argument(usize),
    /// The result, under the constants that [`Keeper::results_under`] gave this number.
    Result(u64),
}

#[derive(PartialEq, Eq, Hash)]
struct Place {
    keeper: u64,
    purpose: Purpose,
    fingerprint: u64,
}

struct Entry {
    key: OwnedKey,
    value: Arc<dyn Any + Send + Sync>,
    bytes: usize,
}

#[derive(Default)]
pub(crate) struct Store(RwLock<Entries>);

#[derive(Default)]
struct Entries {
    by_place: HashMap<Place, Entry>,
    bytes: usize,
}

impl Entries {
    fn retain(&mut self, mut keeps: impl FnMut(&Place) -> bool) {
        self.by_place.retain(|place, _| keeps(place));
        self.bytes = self.by_place.values().map(|entry| entry.bytes).sum();
    }
}

/// A store, and the most bytes that it may hold.
pub(crate) struct Room(pub Arc<Store>, pub usize);

/// One call's share of a store. It is no part of what the call means, so all keepers are equal.
pub(crate) struct Keeper {
    id: u64,
    /// Set once something has been kept.
    store: OnceLock<Arc<Store>>,
    constants: Mutex<(OwnedKey, u64)>,
}

impl Keeper {
    /// Results hold only as long as the call's constants do, and a parameter or a subquery may change.
    pub fn results_under(&self, constants: &Key) -> Purpose {
        let mut last = self
            .constants
            .lock()
            .unwrap_or_else(PoisonError::into_inner);
        if !last.0.is(constants) {
            *last = (OwnedKey::new(constants), last.1 + 1);
        }
        Purpose::Result(last.1)
    }

    pub fn get<T: Any + Send + Sync>(&self, purpose: Purpose, key: &Key) -> Option<Arc<T>> {
        let entries = self
            .store
            .get()?
            .0
            .read()
            .unwrap_or_else(PoisonError::into_inner);
        let entry = entries.by_place.get(&self.place(purpose, key))?;
        (entry.key.is(key)).then(|| Arc::clone(&entry.value).downcast().ok())?
    }

    /// `bytes` is the size of `value`. A full store drops entries at random, which keeps some hits
    /// where dropping the oldest would keep none: when rows cycle through more values than fit.
    pub fn keep(
        &self,
        Room(store, most): Room,
        purpose: Purpose,
        key: &Key,
        value: Arc<dyn Any + Send + Sync>,
        bytes: usize,
    ) {
        let bytes = ENTRY_BYTES + size_of_key(key) + bytes;
        if bytes > most {
            return;
        }
        let (place, key) = (self.place(purpose, key), OwnedKey::new(key));
        let store = self.store.get_or_init(|| store);
        let mut entries = store.0.write().unwrap_or_else(PoisonError::into_inner);
        while entries.bytes + bytes > most {
            entries.retain(|_| fastrand::u8(..4) > 0);
        }
        entries.bytes += bytes;
        let replaced = entries.by_place.insert(place, Entry { key, value, bytes });
        entries.bytes -= replaced.map_or(0, |entry| entry.bytes);
    }

    fn place(&self, purpose: Purpose, key: &Key) -> Place {
        Place {
            keeper: self.id,
            purpose,
            fingerprint: fingerprint(key),
        }
    }
}

impl Default for Keeper {
    fn default() -> Self {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        Self {
            id: NEXT_ID.fetch_add(1, Relaxed),
            store: OnceLock::new(),
            constants: Mutex::default(),
        }
    }
}

/// A copy of a call may be changed, so it starts with nothing kept.
impl Clone for Keeper {
    fn clone(&self) -> Self {
        Self::default()
    }
}

impl Drop for Keeper {
    fn drop(&mut self) {
        if let Some(store) = self.store.get() {
            let mut entries = store.0.write().unwrap_or_else(PoisonError::into_inner);
            entries.retain(|place| place.keeper != self.id);
        }
    }
}

impl PartialEq for Keeper {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl Eq for Keeper {}

impl Hash for Keeper {
    fn hash<H: Hasher>(&self, _: &mut H) {}
}

impl std::fmt::Debug for Keeper {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("Keeper")
    }
}

impl std::fmt::Debug for Store {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("Store")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_with_the_same_heights_and_measures_differ_in_fingerprint() {
        for ordinates in 2..=4 {
            for vertices in 2..70 {
                let of_line_at = |place: f64| {
                    let vertex = [place, place, 9.0, 1.0].map(f64::to_le_bytes);
                    let body = vertex[..ordinates].concat().repeat(vertices);
                    fingerprint(&[Some(&[&[0; 9], &body[..]].concat())])
                };
                assert_ne!(of_line_at(1.5), of_line_at(2.5));
            }
        }
    }
}
