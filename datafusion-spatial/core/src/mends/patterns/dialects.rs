//! Reading the patterns of PostgreSQL ("Data Type Formatting Functions") and of Spark ("Datetime
//! Patterns"), which are Java's.

use datafusion::common::{Result, exec_err};

use super::pieces::Piece::{
    Fraction, LastDigits, Number, Offset, OffsetMinutes, Ordinal, Text, Zone,
};
use super::pieces::{Case, Minutes, Names, Part, Piece};

const WHOLE: usize = usize::MAX;

const fn name(names: Names, length: usize, width: usize) -> Piece {
    Piece::Name {
        names,
        case: Case::AsListed,
        length,
        width,
    }
}

const fn offset(minutes: Minutes, separator: &'static str, zero: Option<&'static str>) -> Piece {
    Offset {
        minutes,
        separator,
        zero,
    }
}

/// A word comes before any that it starts with.
const POSTGRES: &[(&str, Piece)] = &[
    ("A.D.", name(Names::DottedEras, WHOLE, 0)),
    ("A.M.", name(Names::DottedHalves, WHOLE, 0)),
    ("AD", name(Names::Eras, WHOLE, 0)),
    ("AM", name(Names::Halves, WHOLE, 0)),
    ("B.C.", name(Names::DottedEras, WHOLE, 0)),
    ("BC", name(Names::Eras, WHOLE, 0)),
    ("CC", Number(Part::Century, 2)),
    ("DAY", name(Names::Weekdays, WHOLE, 9)),
    ("DDD", Number(Part::DayOfYear, 3)),
    ("DD", Number(Part::Day, 2)),
    ("DY", name(Names::Weekdays, 3, 0)),
    ("D", Number(Part::WeekdayFromSunday, 1)),
    ("FF1", Fraction(1)),
    ("FF2", Fraction(2)),
    ("FF3", Fraction(3)),
    ("FF4", Fraction(4)),
    ("FF5", Fraction(5)),
    ("FF6", Fraction(6)),
    ("HH24", Number(Part::Hour, 2)),
    ("HH12", Number(Part::Hour1To12, 2)),
    ("HH", Number(Part::Hour1To12, 2)),
    ("IDDD", Number(Part::DayOfIsoYear, 3)),
    ("ID", Number(Part::WeekdayFromMonday, 1)),
    ("IW", Number(Part::IsoWeek, 2)),
    ("IYYY", Number(Part::IsoYear, 4)),
    ("IYY", LastDigits(Part::IsoYear, 3)),
    ("IY", LastDigits(Part::IsoYear, 2)),
    ("I", LastDigits(Part::IsoYear, 1)),
    ("J", Number(Part::JulianDay, 1)),
    ("MI", Number(Part::Minute, 2)),
    ("MM", Number(Part::Month, 2)),
    ("MONTH", name(Names::Months, WHOLE, 9)),
    ("MON", name(Names::Months, 3, 0)),
    ("MS", Fraction(3)),
    ("OF", offset(Minutes::UnlessZero, ":", None)),
    ("P.M.", name(Names::DottedHalves, WHOLE, 0)),
    ("PM", name(Names::Halves, WHOLE, 0)),
    ("Q", Number(Part::Quarter, 1)),
    ("RM", name(Names::RomanMonths, WHOLE, 4)),
    ("SSSSS", Number(Part::SecondOfDay, 1)),
    ("SSSS", Number(Part::SecondOfDay, 1)),
    ("SS", Number(Part::Second, 2)),
    ("TZH", offset(Minutes::Never, "", None)),
    ("TZM", OffsetMinutes),
    ("TZ", Zone(Case::Upper)),
    ("US", Fraction(6)),
    ("WW", Number(Part::WeekOfYear, 2)),
    ("W", Number(Part::WeekOfMonth, 1)),
    ("YYYY", Number(Part::Year, 4)),
    ("YYY", LastDigits(Part::Year, 3)),
    ("YY", LastDigits(Part::Year, 2)),
    ("Y", LastDigits(Part::Year, 1)),
];

/// For reading, where one function takes both. In PostgreSQL's, these would name a part twice.
pub fn either(pattern: &str) -> Result<Vec<Piece>> {
    let has = |word| pattern.contains(word);
    let is_java =
        has("MMM") || has("EEE") || (has("mm") && (has("MM") || has("H:mm") || has("h:mm")));
    let pieces = if is_java {
        java(pattern)
    } else {
        postgres(pattern)
    }?;
    match pieces.iter().all(super::read::can_read) {
        true => Ok(pieces),
        false => exec_err!(
            "the pattern '{pattern}' has a part, such as a week or a century, that can only be written"
        ),
    }
}

pub fn postgres(pattern: &str) -> Result<Vec<Piece>> {
    let (mut pieces, mut rest) = (Vec::new(), pattern);
    while !rest.is_empty() {
        if take_word(&mut rest, "FX").is_some() {
            continue;
        }
        if take_word(&mut rest, "Y,YYY").is_some() {
            return exec_err!("the pattern Y,YYY is not supported");
        }
        // TM asks for the locale's names, which are English, and pads no name.
        let is_bare = take_word(&mut rest, "FM").is_some();
        let is_local = !is_bare && take_word(&mut rest, "TM").is_some();
        let found = POSTGRES.iter().find_map(|(word, piece)| {
            let is_name = matches!(
                piece,
                Piece::Name {
                    names: Names::Months | Names::Weekdays,
                    ..
                }
            );
            let title = is_name
                && rest.starts_with(&word[..1])
                && rest[1..].starts_with(&word[1..].to_ascii_lowercase());
            let case = match title {
                true => {
                    rest = &rest[word.len()..];
                    Case::AsListed
                }
                false => take_word(&mut rest, word)?,
            };
            Some((piece.clone(), case))
        });
        let Some((piece, case)) = found else {
            pieces.push(Text(take_literal(&mut rest)));
            continue;
        };
        let is_number = matches!(piece, Number(..) | LastDigits(..));
        pieces.push(match piece {
            Number(part, _) if is_bare => Number(part, 1),
            LastDigits(..) if is_bare => {
                return exec_err!("FM before the last digits of a year is not supported");
            }
            Piece::Name {
                names,
                length,
                width,
                ..
            } => {
                let width = if is_bare || is_local { 0 } else { width };
                Piece::Name {
                    names,
                    case,
                    length,
                    width,
                }
            }
            Zone(_) => Zone(case),
            other => other,
        });
        pieces.extend(
            take_word(&mut rest, "TH")
                .filter(|_| is_number)
                .map(Ordinal),
        );
    }
    Ok(pieces)
}

/// A word of a pattern is all in capitals or has none.
pub fn take_word(rest: &mut &str, word: &str) -> Option<Case> {
    let (after, case) = (rest.strip_prefix(word).zip(Some(Case::Upper))).or_else(|| {
        rest.strip_prefix(&word.to_ascii_lowercase())
            .zip(Some(Case::Lower))
    })?;
    *rest = after;
    Some(case)
}

/// One character, or a text in double quotes, in which a backslash quotes the next character.
pub fn take_literal(rest: &mut &str) -> String {
    let mut chars = rest.chars();
    let mut text = String::new();
    match chars.next() {
        Some('"') => {
            while let Some(next) = chars.next().filter(|own| *own != '"') {
                text.extend(if next == '\\' {
                    chars.next()
                } else {
                    Some(next)
                });
            }
        }
        Some('\\') if chars.as_str().starts_with('"') => text.extend(chars.next()),
        other => text.extend(other),
    }
    *rest = chars.as_str();
    text
}

pub fn java(pattern: &str) -> Result<Vec<Piece>> {
    let (mut pieces, mut is_quoted) = (Vec::new(), false);
    let mut chars = pattern.chars().peekable();
    while let Some(letter) = chars.next() {
        if letter == '\'' && chars.next_if_eq(&'\'').is_none() {
            is_quoted = !is_quoted;
        } else if is_quoted || !(letter.is_ascii_alphabetic() || "[]".contains(letter)) {
            pieces.push(Text(letter.to_string()));
        } else {
            let count = 1 + std::iter::from_fn(|| chars.next_if_eq(&letter)).count();
            let Some(piece) = java_piece(letter, count) else {
                let word = letter.to_string().repeat(count);
                return exec_err!(
                    "'{word}' in '{pattern}' is not supported; a date and time is 'yyyy-MM-dd HH:mm:ss'"
                );
            };
            pieces.push(piece);
        }
    }
    match is_quoted {
        true => exec_err!("a quote in the pattern '{pattern}' is not closed"),
        false => Ok(pieces),
    }
}

fn java_piece(letter: char, count: usize) -> Option<Piece> {
    let zero = (letter == 'X').then_some("Z");
    Some(match (letter, count) {
        ('G', 1..=3) => name(Names::Eras, WHOLE, 0),
        ('y', 2) => LastDigits(Part::Year, 2),
        ('y', 1..=6) => Number(Part::Year, count),
        ('Q' | 'q', 1..=2) => Number(Part::Quarter, count),
        ('M' | 'L', 1..=2) => Number(Part::Month, count),
        ('M' | 'L', 3) => name(Names::Months, 3, 0),
        ('M' | 'L', 4) => name(Names::Months, WHOLE, 0),
        ('d', 1..=2) => Number(Part::Day, count),
        ('D', 1..=3) => Number(Part::DayOfYear, count),
        ('E', 1..=3) => name(Names::Weekdays, 3, 0),
        ('E', 4) => name(Names::Weekdays, WHOLE, 0),
        ('a', 1) => name(Names::Halves, WHOLE, 0),
        ('H', 1..=2) => Number(Part::Hour, count),
        ('h', 1..=2) => Number(Part::Hour1To12, count),
        ('k', 1..=2) => Number(Part::Hour1To24, count),
        ('K', 1..=2) => Number(Part::Hour0To11, count),
        ('m', 1..=2) => Number(Part::Minute, count),
        ('s', 1..=2) => Number(Part::Second, count),
        ('S', 1..=9) => Fraction(count),
        ('X' | 'x', 1) => offset(Minutes::UnlessZero, "", zero),
        ('X' | 'x', 2) | ('Z', 1..=3) => offset(Minutes::Always, "", zero),
        ('X' | 'x', 3) => offset(Minutes::Always, ":", zero),
        _ => return None,
    })
}
