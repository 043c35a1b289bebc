//! Computing a function once for all the rows that have the same large arguments.
//!
//! A join repeats a value by repeating its view. The result is repeated in the same way, so its bytes
//! are there once. A result that was slow to compute is also [kept](crate::keeper) for later batches.

use std::hash::{Hash, Hasher};
use std::sync::Arc;
use std::time::Instant;

use datafusion::arrow::array::{Array, ArrayRef, AsArray, UInt32Array};
use datafusion::arrow::compute::{interleave, take};
use datafusion::arrow::datatypes::{DataType, Float64Type, Int64Type, ToByteSlice};
use datafusion::common::{HashMap, HashSet, Result, exec_datafusion_err};

use crate::keeper::{Keeper, fingerprint, size_of_key};
use crate::memory::ResultMemory;

/// Below this mean length, looking for repeats would cost a good part of what the function does.
pub(crate) const LARGE_VALUE_BYTES: usize = 512;

/// So many rows show whether a batch has large values.
const SAMPLE_ROWS: usize = 32;

/// Enough to meet a repeat nearly always if the values of a usual batch come twice on average.
const SAMPLED_PAIRS: usize = 128;

const MODEST_VALUE_BYTES: u32 = 8 << 10;

/// To find a kept result, its arguments are compared in full. That pays only for a function that
/// gets through fewer bytes than this in a nanosecond.
const SLOW_BYTES_A_NANOSECOND: usize = 2;

pub(crate) struct Repeats<'a> {
    /// The arguments that are not constants.
    columns: Vec<&'a ArrayRef>,
    /// The first row that has each set of arguments, and whether another has it too.
    firsts: Vec<(usize, bool)>,
    /// For each row, which of those it repeats.
    sources: Vec<usize>,
}

impl<'a> Repeats<'a> {
    /// `None` unless the values are large, and some rows are the same in all `columns`.
    pub fn find(columns: impl Iterator<Item = &'a ArrayRef> + Clone, rows: usize) -> Option<Self> {
        if rows < 2 || !columns.clone().any(has_large_values) {
            return None;
        }
        let columns = Vec::from_iter(columns);
        if seem_distinct(&columns, rows) {
            return None;
        }
        let identities = (columns.iter().copied().map(identities)).collect::<Option<Vec<_>>>()?;
        let mut by_identity = HashMap::<Row, usize>::with_capacity(rows);
        let mut by_fingerprint = HashMap::<u64, usize>::new();
        let (mut firsts, mut key) = (Vec::<(usize, bool)>::new(), Vec::new());
        let sources = Vec::from_iter((0..rows).map(|row| {
            let source = *by_identity.entry(Row(&identities, row)).or_insert_with(|| {
                // Text that is no view, and rows that were spilled, come as equal copies.
                key.clear();
                key.extend(cells(&columns, row));
                let alike = *by_fingerprint
                    .entry(fingerprint(&key))
                    .or_insert(firsts.len());
                let is_copy = firsts
                    .get(alike)
                    .is_some_and(|own| cells(&columns, own.0).eq(key.iter().copied()));
                if is_copy { alike } else { firsts.len() }
            });
            match firsts.get_mut(source) {
                Some((_, is_repeated)) => *is_repeated = true,
                None => firsts.push((row, false)),
            }
            source
        }));
        (firsts.len() < rows).then_some(Self {
            columns,
            firsts,
            sources,
        })
    }

    /// The result for every row. `run` gets the varying arguments of those that must be computed.
    ///
    /// With a keeper, `constants` must be all else that the result depends on.
    pub fn compute(
        &self,
        keeper: Option<&Keeper>,
        constants: &[&ArrayRef],
        memory: &ResultMemory,
        run: impl FnOnce(Vec<ArrayRef>, usize) -> Result<ArrayRef>,
    ) -> Result<ArrayRef> {
        let keeper = keeper.filter(|_| constants.iter().all(|own| identities(own).is_some()));
        let keeper = keeper.map(|own| (own, own.results_under(&key_of(constants, 0))));
        let keys = Vec::from_iter(self.firsts.iter().map(|own| key_of(&self.columns, own.0)));
        // The computed results are the first array, and each kept one is another.
        let (mut kept, mut missing) = (Vec::<Arc<ArrayRef>>::new(), Vec::new());
        let places = Vec::from_iter(keys.iter().enumerate().map(|(source, key)| {
            if let Some(result) = keeper.and_then(|(own, purpose)| own.get(purpose, key)) {
                kept.push(result);
                return (kept.len(), 0);
            }
            missing.push(source);
            (0, missing.len() - 1)
        }));

        let computed = if missing.is_empty() {
            kept[0].slice(0, 0)
        } else {
            let rows = indices(missing.iter().map(|&source| self.firsts[source].0));
            let columns = self.columns.iter().map(|own| take(own, &rows, None));
            let (columns, start) = (columns.collect::<Result<_, _>>()?, Instant::now());
            let computed = run(columns, missing.len())?;
            let bytes: usize = missing.iter().map(|&own| size_of_key(&keys[own])).sum();
            let was_slow = start.elapsed().as_nanos() as usize * SLOW_BYTES_A_NANOSECOND > bytes;
            if let Some((keeper, purpose)) = keeper.filter(|_| was_slow) {
                for (row, &source) in missing.iter().enumerate() {
                    if self.firsts[source].1
                        && size_of_key(&keys[source]) >= LARGE_VALUE_BYTES
                        && let Some(result) = copy_of_row(&computed, row)?
                    {
                        let bytes = result.get_array_memory_size();
                        keeper.keep(
                            memory.room(),
                            purpose,
                            &keys[source],
                            Arc::new(result),
                            bytes,
                        );
                    }
                }
            }
            computed
        };

        let places = self.sources.iter().map(|&source| places[source]);
        if kept.is_empty() {
            return spread(&computed, &indices(places.map(|(_, row)| row)), memory);
        }
        let arrays = [&computed].into_iter().chain(kept.iter().map(Arc::as_ref));
        let arrays = Vec::from_iter(arrays.map(|own| own.as_ref()));
        Ok(interleave(&arrays, &Vec::from_iter(places))?)
    }
}

/// Whether a sample of values, none of which is very large, has no repeats. Looking at all of them
/// would cost more than a quick function does.
fn seem_distinct(columns: &[&ArrayRef], rows: usize) -> bool {
    let is_modest = |column: &&ArrayRef| match views(column) {
        Some(views) => views.iter().all(|&view| view as u32 <= MODEST_VALUE_BYTES),
        None => identities(&column.slice(0, 0)).is_some(),
    };
    let step = rows / SAMPLED_PAIRS;
    if step < 4 || !columns.iter().all(is_modest) {
        return false;
    }
    // Neighbours show repeats that come in runs, and uneven steps those that come in turn.
    let (mut rng, mut seen) = (fastrand::Rng::with_seed(0), HashSet::new());
    let firsts = (0..SAMPLED_PAIRS).map(|pair| pair * step + rng.usize(..step - 1));
    let mut sample = firsts.flat_map(|row| [row, row + 1]);
    sample.all(|row| seen.insert(fingerprint(&key_of(columns, row))))
}

fn indices(rows: impl Iterator<Item = usize>) -> UInt32Array {
    UInt32Array::from_iter_values(rows.map(|row| row as u32))
}

/// Gives each row the result of the one that it repeats.
fn spread(results: &ArrayRef, sources: &UInt32Array, memory: &ResultMemory) -> Result<ArrayRef> {
    // The bytes of a list's items are shared, but each needs a view of its own.
    if let Some(lists) = results.as_list_opt::<i32>() {
        let lengths =
            (sources.values().iter()).map(|&source| lists.value_length(source as usize) as usize);
        memory.begin_part();
        (memory.cover(lengths.sum::<usize>() * size_of::<u128>()))
            .map_err(|cause| exec_datafusion_err!("{cause}"))?;
    }
    Ok(take(results, sources, None)?)
}

/// One result that shares no memory with the others. `None` for a list, which is not kept.
fn copy_of_row(results: &ArrayRef, row: usize) -> Result<Option<ArrayRef>> {
    let result = || take(results, &indices([row].into_iter()), None);
    Ok(match results.data_type() {
        DataType::BinaryView => Some(Arc::new(result()?.as_binary_view().gc())),
        DataType::Utf8View => Some(Arc::new(result()?.as_string_view().gc())),
        DataType::List(_) => None,
        DataType::Struct(fields) if !fields.iter().all(|own| own.data_type().is_primitive()) => {
            None
        }
        _ => Some(result()?),
    })
}

fn key_of<'a>(columns: &[&'a ArrayRef], row: usize) -> Vec<Option<&'a [u8]>> {
    cells(columns, row).collect()
}

/// The columns must have [`identities`].
fn cells<'a>(columns: &[&'a ArrayRef], row: usize) -> impl Iterator<Item = Option<&'a [u8]>> {
    let bytes = move |column: &'a ArrayRef| match column.data_type() {
        DataType::Float64 => column.as_primitive::<Float64Type>().values()[row].to_byte_slice(),
        DataType::Int64 => column.as_primitive::<Int64Type>().values()[row].to_byte_slice(),
        DataType::Boolean if column.as_boolean().value(row) => &[1][..],
        DataType::Boolean => &[0],
        DataType::Utf8View => column.as_string_view().value(row).as_bytes(),
        _ => column.as_binary_view().value(row),
    };
    (columns.iter()).map(move |&column| column.is_valid(row).then(|| bytes(column)))
}

fn views(column: &ArrayRef) -> Option<&[u128]> {
    match column.data_type() {
        DataType::BinaryView => Some(column.as_binary_view().views()),
        DataType::Utf8View => Some(column.as_string_view().views()),
        _ => None,
    }
}

fn has_large_values(column: &ArrayRef) -> bool {
    views(column).is_some_and(|views| {
        // An odd step does not fall in with rows that alternate.
        let sample = views.iter().step_by((views.len() / SAMPLE_ROWS) | 1);
        let wanted = sample.len() * LARGE_VALUE_BYTES;
        // The low bits of a view are its length.
        sample.map(|&view| view as u32 as usize).sum::<usize>() >= wanted
    })
}

/// Numbers that are equal only for equal values.
fn identities(column: &ArrayRef) -> Option<Vec<Option<u128>>> {
    let identity: Box<dyn Fn(usize) -> u128> = match column.data_type() {
        DataType::Float64 => {
            let values = column.as_primitive::<Float64Type>().values();
            Box::new(|row| values[row].to_bits().into())
        }
        DataType::Int64 => {
            let values = column.as_primitive::<Int64Type>().values();
            Box::new(|row| values[row].cast_unsigned().into())
        }
        DataType::Boolean => Box::new(|row| column.as_boolean().value(row).into()),
        _ => {
            let views = views(column)?;
            Box::new(|row| views[row])
        }
    };
    let rows = 0..column.len();
    Some(
        rows.map(|row| column.is_valid(row).then(|| identity(row)))
            .collect(),
    )
}

struct Row<'a>(&'a [Vec<Option<u128>>], usize);

impl Hash for Row<'_> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.iter().for_each(|column| column[self.1].hash(state));
    }
}

impl PartialEq for Row<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.0
            .iter()
            .all(|column| column[self.1] == column[other.1])
    }
}

impl Eq for Row<'_> {}
