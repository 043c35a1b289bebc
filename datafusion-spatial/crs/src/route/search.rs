//! The shifts that lead from one datum to another.

use crate::catalogue::{self, Link, WGS84};
use crate::definition::{Datum, Tie, is_same_helmert};
use crate::measure::Ellipsoid;
use crate::shift::Shift;
use crate::shift::ntv2::GridFolder;
use crate::shift::step::{Action, Step};
use crate::{Result, refuse};

/// In PROJ's order. There are none if PROJ would only guess.
pub fn between(source: &Datum, target: &Datum, grids: &mut GridFolder) -> Result<Vec<Shift>> {
    if source.is_same_frame(target) || is_taken_for(source, target) || is_taken_for(target, source)
    {
        return Ok(vec![Shift::exact(turn(source.meridian - target.meridian))]);
    }
    // A PROJ string may count the longitudes of a known datum from another meridian.
    let is_as_listed = |own: &Datum| own.tie.is_none() && extra_turn(own).abs() < 1e-6;
    match (source.known, target.known) {
        (Some(from), Some(to)) if is_as_listed(source) && is_as_listed(target) => {
            listed(from, to, grids)
        }
        _ => {
            let (out, back) = (to_wgs84(source, grids)?, to_wgs84(target, grids)?);
            Ok(joined(&out, &reversed(back)))
        }
    }
}

/// Whether a definition that says nothing of its datum but the ellipsoid may be on the other one.
fn is_taken_for(vague: &Datum, other: &Datum) -> bool {
    let is_geocentric =
        |own: &Datum| own.ellipsoid.is_sphere() || own.ellipsoid.is_same(Ellipsoid::WGS84);
    let is_vague = match vague.known {
        Some(number) => vague.ellipsoid.is_sphere() && catalogue::links(number).is_empty(),
        None => vague.name.is_empty() || is_geocentric(vague),
    };
    let is_alike =
        vague.ellipsoid.is_same(other.ellipsoid) || (is_geocentric(vague) && is_geocentric(other));
    vague.tie.is_none() && is_vague && is_alike
}

fn extra_turn(datum: &Datum) -> f64 {
    datum.meridian
        - datum
            .known
            .map_or(0.0, |own| catalogue::datums()[own].meridian)
}

fn turn(degrees: f64) -> Vec<Step> {
    Vec::from_iter((degrees.abs() > 1e-6).then(|| Step::new(Action::Offset([degrees, 0.0]))))
}

fn reversed(shifts: Vec<Shift>) -> Vec<Shift> {
    shifts.into_iter().map(Shift::reversed).collect()
}

fn joined(first: &[Shift], second: &[Shift]) -> Vec<Shift> {
    let pairs = first
        .iter()
        .flat_map(|a| second.iter().map(move |b| (a, b)));
    pairs.flat_map(|(a, b)| a.then(b)).collect()
}

fn to_wgs84(datum: &Datum, grids: &mut GridFolder) -> Result<Vec<Shift>> {
    let mut steps = turn(datum.meridian);
    match (&datum.tie, datum.known) {
        (Some(Tie::Helmert(numbers)), _)
            if *numbers == [0.0; 7] && datum.ellipsoid.is_same(Ellipsoid::WGS84) => {}
        (Some(Tie::Helmert(numbers)), _) => steps.extend([
            Step::new(Action::Cartesian(datum.ellipsoid)),
            Step::new(Action::Helmert(*numbers, [0.0; 3])),
            Step {
                action: Action::Cartesian(Ellipsoid::WGS84),
                is_reversed: true,
            },
        ]),
        (Some(Tie::Grids(names)), _) => steps.extend(named_grids(names, grids)?),
        (None, Some(number)) => {
            let first = [Shift::exact(turn(extra_turn(datum)))];
            return Ok(joined(&first, &listed(number, WGS84, grids)?));
        }
        (None, None) => return Ok(Vec::new()),
    }
    Ok(vec![Shift::exact(steps)])
}

/// The step of `+nadgrids`, in which `null` leaves all other places as they are.
fn named_grids(names: &str, folder: &mut GridFolder) -> Result<Option<Step>> {
    let (mut grids, mut keeps_others) = (Vec::new(), false);
    for name in names.split(',') {
        match name.trim_start_matches('@') {
            "null" => keeps_others = true,
            file => match folder.find(file)? {
                None if file == name => {
                    refuse!("the grid file '{file}' is not in spatial.grid_folder")
                }
                grid => grids.extend(grid),
            },
        }
    }
    if grids.is_empty() && !keeps_others {
        refuse!("none of the grid files '{names}' is in spatial.grid_folder");
    }
    Ok((!grids.is_empty()).then(|| {
        Step::new(Action::Loaded {
            grids,
            keeps_others,
        })
    }))
}

/// PROJ's own list for the two if the catalogue has it, and else the ways through a third datum.
fn listed(source: usize, target: usize, grids: &mut GridFolder) -> Result<Vec<Shift>> {
    if source == target {
        return Ok(vec![Shift::exact(Vec::new())]);
    }
    if source == WGS84 {
        return listed(target, source, grids).map(reversed);
    }
    let mut out = catalogue::links(source);
    if let Some(link) = out.iter().position(|own| own.to == target) {
        let direct = loaded(out.swap_remove(link), grids)?;
        if !direct.is_empty() {
            return Ok(direct);
        }
    }
    let (mut back, mut shifts) = (catalogue::links(target), Vec::new());
    for first in out.into_iter().filter(|own| own.is_registered) {
        if let Some(second) = back
            .iter()
            .position(|own| own.is_registered && own.to == first.to)
        {
            let second = reversed(loaded(back.swap_remove(second), grids)?);
            shifts.extend(joined(&loaded(first, grids)?, &second));
        }
    }
    Ok(shifts)
}

/// Without the shifts whose grids are missing.
fn loaded(link: Link, folder: &mut GridFolder) -> Result<Vec<Shift>> {
    let mut shifts = Vec::new();
    'shifts: for mut shift in link.shifts {
        for step in &mut shift.steps {
            if let Action::Grid(names) = &step.action {
                let mut found = names.iter().filter_map(|own| folder.find(own).transpose());
                let Some(grid) = found.next().transpose()? else {
                    continue 'shifts;
                };
                step.action = Action::Loaded {
                    grids: vec![grid],
                    keeps_others: false,
                };
            }
        }
        shifts.push(shift);
    }
    Ok(shifts)
}

/// Whether `+towgs84` with these numbers is one of the catalogue's own shifts for a datum.
pub fn is_registered(datum: usize, numbers: &[f64; 7]) -> bool {
    let links = catalogue::links(datum).into_iter();
    let mut shifts = links
        .filter(|own| own.to == WGS84)
        .flat_map(|own| own.shifts);
    let is_it = |step: &Step| matches!(&step.action, Action::Helmert(own, _) if is_same_helmert(own, numbers));
    *numbers == [0.0; 7] || shifts.any(|own| own.steps.iter().any(is_it))
}
