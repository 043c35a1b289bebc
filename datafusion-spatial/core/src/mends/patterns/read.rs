//! Dates and times from text.

use chrono::format::Parsed;

use super::pieces::{Minutes, Moment, Names, Part, Piece};

pub fn can_read(piece: &Piece) -> bool {
    use Part::{
        Day, DayOfYear, Hour, Hour0To11, Hour1To12, Hour1To24, Minute, Month, Second, Year,
    };
    match piece {
        Piece::Number(part, _) => [
            Year, Month, Day, DayOfYear, Hour, Hour1To12, Hour1To24, Hour0To11, Minute, Second,
        ]
        .contains(part),
        Piece::LastDigits(part, digits) => (*part, *digits) == (Year, 2),
        Piece::Name { names, .. } => ![Names::Eras, Names::DottedEras].contains(names),
        Piece::Zone(_) => false,
        _ => true,
    }
}

/// As in PostgreSQL, one separator stands for another, and the text may end before the pattern.
/// Text that is left over, and a day that does not exist, give `None`.
pub fn read(text: &str, pieces: &[Piece]) -> Option<Moment> {
    let (mut fields, mut rest) = (Parsed::new(), text.trim());
    let mut offset = None;
    if rest.is_empty() {
        return None;
    }
    for (index, piece) in pieces.iter().enumerate() {
        if rest.is_empty() {
            break;
        }
        let next = pieces.get(index + 1);
        let runs_on = matches!(
            next,
            Some(Piece::Number(..) | Piece::LastDigits(..) | Piece::Fraction(_))
        );
        let most = |digits: usize| if runs_on { digits } else { 9 };
        match *piece {
            Piece::Text(ref own) => {
                for wanted in own.chars() {
                    let is_sign = |own: char| {
                        matches!(next, Some(Piece::Offset { .. })) && "+-".contains(own)
                    };
                    rest = match wanted.is_alphanumeric() {
                        true => rest.strip_prefix(|own: char| own.eq_ignore_ascii_case(&wanted))?,
                        false => rest
                            .strip_prefix(|own: char| !own.is_alphanumeric() && !is_sign(own))
                            .unwrap_or(rest),
                    };
                }
            }
            Piece::Number(part, digits) => set(
                &mut fields,
                part,
                take_number(&mut rest, most(digits.max(2)))?.0,
            )?,
            Piece::LastDigits(_, digits) => match take_number(&mut rest, most(digits))? {
                (year, ..=2) => fields
                    .set_year(year + if year < 70 { 2000 } else { 1900 })
                    .ok()?,
                (year, _) => fields.set_year(year).ok()?,
            },
            Piece::Ordinal(_) => rest = rest.get(2..)?,
            Piece::Fraction(digits) => {
                let (fraction, digits) = take_number(&mut rest, most(digits))?;
                fields
                    .set_nanosecond(fraction * 10_i64.pow(9 - digits as u32))
                    .ok()?;
            }
            Piece::Name { names, length, .. } => {
                let index = take_name(&mut rest, names, length)?;
                match names {
                    Names::Months | Names::RomanMonths => {
                        fields.set_month(index as i64 + 1).ok()?
                    }
                    Names::Halves | Names::DottedHalves => fields.set_ampm(index == 1).ok()?,
                    _ => {}
                }
            }
            Piece::Offset { minutes, .. } => offset = Some(take_offset(&mut rest, minutes)?),
            Piece::OffsetMinutes => offset.get_or_insert((1, 0)).1 += take_number(&mut rest, 2)?.0,
            Piece::Zone(_) => return None,
        }
    }
    // Setting a field that was read fails, and leaves it.
    let _ = (
        fields.set_year(1970),
        fields.set_ampm(false),
        fields.set_hour12(12),
        fields.set_minute(0),
        fields.set_second(0),
    );
    if fields.ordinal().is_none() {
        let _ = (fields.set_month(1), fields.set_day(1));
    }
    rest.is_empty().then_some(Moment {
        local: fields
            .to_naive_date()
            .ok()?
            .and_time(fields.to_naive_time().ok()?),
        offset: offset.map(|(sign, minutes)| (sign * minutes * 60) as i32),
    })
}

fn set(fields: &mut Parsed, part: Part, value: i64) -> Option<()> {
    match part {
        Part::Year => fields.set_year(value),
        Part::Month => fields.set_month(value),
        Part::Day => fields.set_day(value),
        Part::DayOfYear => fields.set_ordinal(value),
        Part::Hour => fields.set_hour(value),
        Part::Hour1To24 => fields.set_hour(if value == 24 { 0 } else { value }),
        Part::Hour1To12 => fields.set_hour12(value),
        Part::Hour0To11 => fields.set_hour12(if value == 0 { 12 } else { value }),
        Part::Minute => fields.set_minute(value),
        Part::Second => fields.set_second(value),
        _ => return None,
    }
    .ok()
}

/// The number, and how many digits it has.
fn take_number(rest: &mut &str, most: usize) -> Option<(i64, usize)> {
    let text = rest.trim_start();
    let digits = text
        .bytes()
        .take(most)
        .take_while(u8::is_ascii_digit)
        .count();
    *rest = &text[digits..];
    Some((text[..digits].parse().ok()?, digits))
}

/// The longest that fits, since III starts with II.
fn take_name(rest: &mut &str, names: Names, length: usize) -> Option<usize> {
    let text = rest.trim_start();
    let cut = names
        .all()
        .iter()
        .map(|name| &name[..length.min(name.len())])
        .enumerate();
    let (index, name) = cut
        .filter(|(_, name)| {
            text.get(..name.len())
                .is_some_and(|own| own.eq_ignore_ascii_case(name))
        })
        .max_by_key(|(_, name)| name.len())?;
    *rest = &text[name.len()..];
    Some(index)
}

/// The sign and the minutes.
fn take_offset(rest: &mut &str, shown: Minutes) -> Option<(i64, i64)> {
    if let Some(after) = rest.strip_prefix('Z') {
        *rest = after;
        return Some((1, 0));
    }
    let sign = if rest.starts_with('-') { -1 } else { 1 };
    *rest = rest.strip_prefix(['+', '-'])?;
    let mut minutes = 60 * take_number(rest, 2).filter(|(hours, _)| *hours < 20)?.0;
    let mut after = rest.strip_prefix(':').unwrap_or(rest);
    if shown != Minutes::Never
        && let Some((own, _)) = take_number(&mut after, 2)
    {
        (minutes, *rest) = (minutes + own, after);
    }
    Some((sign, minutes))
}
