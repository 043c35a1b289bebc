//! Which shift a position gets. As in PROJ, it is the most accurate of those whose area holds it,
//! and of those the one with the smallest area.
//!
//! Also as in PROJ, a projected position is tested against the box around the projected area.

use std::path::Path;

use super::search;
use crate::Result;
use crate::definition::{Definition, Form};
use crate::place::{Area, DEGREE, Place, wrapped};
use crate::projection::Coordinates;
use crate::shift::Shift;
use crate::shift::ntv2::GridFolder;

const EVERYWHERE: Area = Area([f64::MIN, f64::MIN, f64::MAX, f64::MAX]);

#[derive(Debug)]
pub struct Choice {
    /// In PROJ's order.
    candidates: Vec<Candidate>,
    /// The one for a place that no area holds.
    fallback: Option<usize>,
    /// Of the source, in degrees east of Greenwich.
    meridian: f64,
    is_projected: bool,
}

/// A shift, with one half of its area if that crosses the antimeridian.
#[derive(Debug)]
struct Candidate {
    shift: Shift,
    size: f64,
    /// Its area in the coordinates of a projected source, and else in degrees.
    bounds: Area,
}

/// The last choice, and bounds in all of which it holds.
#[derive(Debug, Clone, Copy)]
pub struct Chosen(Area, Option<usize>);

impl Default for Chosen {
    fn default() -> Self {
        Self(Area([f64::NAN; 4]), None)
    }
}

impl Choice {
    /// `None` if no shift is known. `coordinates` are those of the source.
    pub fn new(
        [source, target]: [&Definition; 2],
        coordinates: &Coordinates,
        grids: Option<&Path>,
    ) -> Result<Option<Self>> {
        let mut shifts =
            search::between(&source.datum, &target.datum, &mut GridFolder::open(grids)?)?;
        let areas = source.area.into_iter().chain(target.area);
        let wanted = areas.min_by(|a, b| a.size().total_cmp(&b.size()));
        if let Some(wanted) = wanted {
            keep_for(wanted, &mut shifts);
        }

        // One that serves the whole system serves stray points too. So does a widest one that moves
        // nothing: the registry then holds the two datums to be one.
        let plain = || {
            shifts
                .iter()
                .filter(|own| !own.steps.iter().any(|step| step.is_grid()))
        };
        let widest = plain().max_by(|a, b| a.area.size().total_cmp(&b.area.size()));
        let fallback = (plain().find(|own| own.area.covers(wanted.unwrap_or(Area::WORLD))))
            .or(widest.filter(|own| own.steps.is_empty()));

        let mut choice = Self {
            candidates: Vec::new(),
            fallback: None,
            meridian: source.datum.meridian,
            is_projected: matches!(source.form, Form::Projected(_)),
        };
        for shift in &shifts {
            if fallback.is_some_and(|own| std::ptr::eq(own, shift)) {
                choice.fallback = Some(choice.candidates.len());
            }
            for area in shift.area.halves() {
                choice.candidates.push(Candidate {
                    shift: Shift {
                        area,
                        ..shift.clone()
                    },
                    size: area.size(),
                    bounds: choice.bounds_of(area, coordinates),
                });
            }
        }
        Ok((!shifts.is_empty()).then_some(choice))
    }

    fn bounds_of(
        &self,
        area @ Area([west, south, east, north]): Area,
        coordinates: &Coordinates,
    ) -> Area {
        const STEPS: u8 = 20;
        if area == Area::WORLD {
            return EVERYWHERE;
        }
        if !self.is_projected {
            return area;
        }
        let outline = (0..=STEPS).flat_map(|step| {
            let along =
                |from: f64, to: f64| from + (to - from) * f64::from(step) / f64::from(STEPS);
            let (lon, lat) = (along(west, east), along(south, north));
            [[lon, south], [lon, north], [west, lat], [east, lat]]
        });
        let places = outline.map(|[lon, lat]| [(lon - self.meridian) * DEGREE, lat * DEGREE, 0.0]);
        let points = places.filter_map(|place| coordinates.of_place(place).ok());
        Area(points.fold(
            [f64::MAX, f64::MAX, f64::MIN, f64::MIN],
            |[a, b, c, d], [x, y, _]| [a.min(x), b.min(y), c.max(x), d.max(y)],
        ))
    }

    /// Whether it leaves every place as it is.
    pub fn moves_nothing(&self) -> bool {
        self.fallback.is_some() && self.candidates.iter().all(|own| own.shift.steps.is_empty())
    }

    /// Shifts the place of a position in the source. `None` if no shift is known there.
    #[inline]
    pub fn apply(&self, position: [f64; 3], place: Place, last: &mut Chosen) -> Option<Place> {
        let [x, y] = match self.is_projected {
            true => [position[0], position[1]],
            false => self.in_degrees(place),
        };
        if !last.0.holds(x, y) {
            *last = Chosen(
                self.alike_around(x, y),
                self.best(|own| own.bounds.holds(x, y)),
            );
        }
        let shifted = last.1.and_then(|best| self.by(best, place));
        shifted.or_else(|| self.by_next_best(place))
    }

    #[inline]
    fn in_degrees(&self, [lon, lat, _]: Place) -> [f64; 2] {
        [wrapped(lon + self.meridian * DEGREE) / DEGREE, lat / DEGREE]
    }

    #[inline]
    fn by(&self, candidate: usize, place: Place) -> Option<Place> {
        (self.candidates[candidate].shift.steps.iter()).try_fold(place, |own, step| step.apply(own))
    }

    /// For a place in no bounds, or outside the grid of its shift.
    fn by_next_best(&self, place: Place) -> Option<Place> {
        let [lon, lat] = self.in_degrees(place);
        let works = |own: &Candidate| {
            let mut steps = own.shift.steps.iter();
            own.shift.area.holds(lon, lat)
                && steps.try_fold(place, |own, step| step.apply(own)).is_some()
        };
        self.by(self.best(works).or(self.fallback)?, place)
    }

    fn best(&self, holds: impl Fn(&Candidate) -> bool) -> Option<usize> {
        let holding = self
            .candidates
            .iter()
            .enumerate()
            .filter(|(_, own)| holds(own));
        let best = holding.reduce(|best @ (_, known), next @ (_, own)| {
            let is_better = match (own.shift.accuracy, known.shift.accuracy) {
                (a, b) if a == b => own.size < known.size && !known.shift.is_preferred,
                (a, b) => a.is_some_and(|a| b.is_none_or(|b| a < b)),
            };
            if is_better && !own.shift.is_offshore {
                next
            } else {
                best
            }
        });
        best.map(|(index, _)| index)
    }

    /// Bounds that no edge of a candidate's runs through. They need not hold the point itself.
    fn alike_around(&self, x: f64, y: f64) -> Area {
        let Area(mut sides) = EVERYWHERE;
        for Area(own) in self.candidates.iter().map(|own| own.bounds) {
            for (axis, value) in [(0, x), (1, y)] {
                for edge in [own[axis], own[axis + 2]] {
                    if edge <= value {
                        sides[axis] = sides[axis].max(edge.next_up());
                    }
                    if edge >= value {
                        sides[axis + 2] = sides[axis + 2].min(edge.next_down());
                    }
                }
            }
        }
        Area(sides)
    }
}

/// PROJ considers the shifts that touch the smaller of two systems' areas, and first those that
/// cover the most of it.
fn keep_for(wanted: Area, shifts: &mut Vec<Shift>) {
    let shared = |own: &Shift| own.area.overlaps(wanted).map(Area::size).sum::<f64>();
    if shifts.iter().any(|own| shared(own) > 0.0) {
        shifts.retain(|own| shared(own) > 0.0);
    }
    shifts.sort_by(|a, b| {
        (a.accuracy.is_none().cmp(&b.accuracy.is_none()))
            .then(shared(b).total_cmp(&shared(a)))
            .then(
                a.accuracy
                    .unwrap_or(0.0)
                    .total_cmp(&b.accuracy.unwrap_or(0.0)),
            )
            .then(a.area.size().total_cmp(&b.area.size()))
    });
}
