//! A straight band across a cell that holds all of the cell's edges.
//!
//! No edge lies on either side of it, so each side has one answer. Most boundaries are straight at
//! the scale of a cell, and then two multiplications decide nearly every point in it.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU32, AtomicU64};

use super::frame::{Frame, Position};
use super::node::Slot;
use crate::Xy;

/// A cell's side is `1 << BITS` steps long, and so is a normal's larger component.
const BITS: u32 = 14;
const STEPS: f64 = (1 << BITS) as f64;
/// Brings the product of a normal and a place in the cell within 16 bits.
const COARSEN: u32 = BITS + 1;
/// Edges that end farther off than this many steps cannot be clipped to within a step.
const MAX_STEPS: f64 = 1e12;

/// The places whose height along `normal` is from `low` to `high`.
#[derive(Debug, Clone, Copy)]
struct Band {
    normal: [i16; 2],
    low: i16,
    high: i16,
}

impl Band {
    /// The whole cell, and all zeros when packed.
    const WHOLE: u64 = 0;

    /// A band with room to spare around `places`, which are in steps.
    fn around(places: &[Xy]) -> Option<Self> {
        let farthest_from = |from: Xy| {
            let square = |to: Xy| (to.x - from.x).powi(2) + (to.y - from.y).powi(2);
            let places = places.iter().copied();
            places.max_by(|&a, &b| square(a).total_cmp(&square(b)))
        };
        let start = farthest_from(*places.first()?)?;
        let span = farthest_from(start)? - start;
        // A span of 0 gives a normal of 0, and so the whole cell.
        let scale = STEPS / span.x.abs().max(span.y.abs());
        let normal = [-span.y, span.x].map(|component| (component * scale) as i16);
        let [a, b] = normal.map(f64::from);
        let heights = || places.iter().map(|place| a * place.x + b * place.y);
        // One step for dropping a position's last bits, and one for rounding.
        let margin = 2.0 * (a.abs() + b.abs());
        let coarsen = |height: f64| (height / f64::from(1 << COARSEN)).floor() as i16;
        Some(Self {
            normal,
            low: coarsen(heights().fold(f64::INFINITY, f64::min) - margin),
            high: coarsen(heights().fold(f64::NEG_INFINITY, f64::max) + margin),
        })
    }

    /// Whether a position in a cell that is `1 << shift` units wide is below it, and whether above.
    #[inline]
    fn sides(self, position: Position, shift: u32) -> [bool; 2] {
        let [x, y] = position.map(|units| (units << (64 - shift) >> (64 - BITS)) as i32);
        let [a, b] = self.normal.map(i32::from);
        let height = (a * x + b * y) >> COARSEN;
        [height < self.low.into(), height > self.high.into()]
    }

    fn pack(self) -> u64 {
        let fields = [self.normal[0], self.normal[1], self.low, self.high];
        (fields.iter()).fold(0, |bits, field| {
            bits << 16 | u64::from(field.cast_unsigned())
        })
    }

    #[inline]
    fn unpack(bits: u64) -> Self {
        let [a, b, low, high] = [48, 32, 16, 0].map(|shift| (bits >> shift) as i16);
        let normal = [a, b];
        Self { normal, low, high }
    }
}

#[derive(Debug)]
#[repr(align(16))]
pub(crate) struct Strip {
    band: AtomicU64,
    /// The answers below and above the band.
    answers: [AtomicU32; 2],
}

impl Strip {
    /// Knows nothing yet.
    pub fn new() -> Self {
        Self {
            band: AtomicU64::new(Band::WHOLE),
            answers: Default::default(),
        }
    }

    /// The answer at `position` in a leaf that is `1 << shift` units wide, or else `leaf`.
    #[inline]
    pub fn slot(&self, position: Position, shift: u32, leaf: Slot) -> Slot {
        let [is_below, is_above] = Band::unpack(self.band.load(Acquire)).sides(position, shift);
        let answer = Slot(self.answers[usize::from(is_above)].load(Relaxed));
        std::hint::select_unpredictable(is_below | is_above, answer, leaf)
    }

    /// Fits the band to the `edges` of the cell that holds `position`, and asks for the answer at
    /// one point on each side. It is called at most once.
    pub fn learn(
        &self,
        frame: &Frame,
        position: Position,
        shift: u32,
        edges: impl Iterator<Item = [Xy; 2]>,
        mut answer_at: impl FnMut(Xy) -> Slot,
    ) -> Option<()> {
        // A step must be an even number of units.
        let step_shift = shift.checked_sub(BITS).filter(|&bits| bits > 0)?;
        let start = position.map(|units| units >> shift << shift);
        let origin = frame.corner(start);
        let step = frame.corner(start.map(|units| units + (1 << step_shift))).x - origin.x;
        let mut places = Vec::new();
        for edge in edges {
            let ends = edge.map(|end| (end - origin) / step);
            let is_near = |end: &Xy| end.x.abs().max(end.y.abs()) < MAX_STEPS;
            ends.iter().all(is_near).then_some(())?;
            places.extend(clip(ends).into_iter().flatten());
        }
        let band = Band::around(&places)?;
        for (side, answer) in self.answers.iter().enumerate() {
            // If any place is on this side, then the corner that is farthest that way is.
            let corner: Position = std::array::from_fn(|axis| {
                let is_far = (band.normal[axis] > 0) == (side == 1);
                start[axis] + u64::from(is_far) * ((1 << shift) - 2)
            });
            if band.sides(corner, shift)[side] {
                answer.store(answer_at(frame.corner(corner)).0, Relaxed);
            }
        }
        self.band.store(band.pack(), Release);
        Some(())
    }
}

/// The part of an edge that is within a step of the cell.
fn clip([from, to]: [Xy; 2]) -> Option<[Xy; 2]> {
    let span = to - from;
    let (mut enters, mut leaves) = (0.0f64, 1.0f64);
    for (start, span) in [(from.x, span.x), (from.y, span.y)] {
        if span != 0.0 {
            let [a, b] = [-1.0, STEPS + 1.0].map(|side| (side - start) / span);
            (enters, leaves) = (enters.max(a.min(b)), leaves.min(a.max(b)));
        }
    }
    (enters <= leaves).then(|| [enters, leaves].map(|share| from + span * share))
}
