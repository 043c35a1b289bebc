//! A pattern for dates and times, whichever dialect it was written in.

use std::fmt;

use chrono::{Datelike, NaiveDateTime, Timelike};

#[derive(Clone)]
pub enum Piece {
    Text(String),
    /// Padded with zeros to this many digits.
    Number(Part, usize),
    LastDigits(Part, usize),
    /// "st", "nd", "rd" or "th", for the number before it.
    Ordinal(Case),
    /// Of a second.
    Fraction(usize),
    /// Cut to a length, or padded with spaces to a width.
    Name {
        names: Names,
        case: Case,
        length: usize,
        width: usize,
    },
    Offset {
        minutes: Minutes,
        separator: &'static str,
        zero: Option<&'static str>,
    },
    OffsetMinutes,
    Zone(Case),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Part {
    Century,
    Year,
    IsoYear,
    Quarter,
    Month,
    IsoWeek,
    WeekOfYear,
    WeekOfMonth,
    Day,
    DayOfYear,
    DayOfIsoYear,
    WeekdayFromSunday,
    WeekdayFromMonday,
    JulianDay,
    Hour,
    Hour1To12,
    Hour1To24,
    Hour0To11,
    Minute,
    Second,
    SecondOfDay,
}

impl Part {
    pub fn of(self, time: &NaiveDateTime) -> i64 {
        // There is no year 0: 1 BC comes before AD 1.
        let of_era = |year: i32| {
            if year > 0 {
                year.unsigned_abs()
            } else {
                year.unsigned_abs() + 1
            }
        };
        i64::from(match self {
            Self::Century => of_era(time.year()).div_ceil(100),
            Self::Year => of_era(time.year()),
            Self::IsoYear => of_era(time.iso_week().year()),
            Self::Quarter => time.month().div_ceil(3),
            Self::Month => time.month(),
            Self::IsoWeek => time.iso_week().week(),
            Self::WeekOfYear => time.ordinal().div_ceil(7),
            Self::WeekOfMonth => time.day().div_ceil(7),
            Self::Day => time.day(),
            Self::DayOfYear => time.ordinal(),
            Self::DayOfIsoYear => time.iso_week().week0() * 7 + time.weekday().number_from_monday(),
            Self::WeekdayFromSunday => time.weekday().number_from_sunday(),
            Self::WeekdayFromMonday => time.weekday().number_from_monday(),
            Self::JulianDay => return i64::from(time.num_days_from_ce()) + 1_721_425,
            Self::Hour => time.hour(),
            Self::Hour1To12 => time.hour12().1,
            Self::Hour1To24 => (time.hour() + 23) % 24 + 1,
            Self::Hour0To11 => time.hour() % 12,
            Self::Minute => time.minute(),
            Self::Second => time.second(),
            Self::SecondOfDay => time.num_seconds_from_midnight(),
        })
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Names {
    Months,
    RomanMonths,
    Weekdays,
    Halves,
    DottedHalves,
    Eras,
    DottedEras,
}

impl Names {
    pub fn all(self) -> &'static [&'static str] {
        match self {
            Self::Months => &[
                "January",
                "February",
                "March",
                "April",
                "May",
                "June",
                "July",
                "August",
                "September",
                "October",
                "November",
                "December",
            ],
            Self::RomanMonths => &[
                "I", "II", "III", "IV", "V", "VI", "VII", "VIII", "IX", "X", "XI", "XII",
            ],
            Self::Weekdays => &[
                "Monday",
                "Tuesday",
                "Wednesday",
                "Thursday",
                "Friday",
                "Saturday",
                "Sunday",
            ],
            Self::Halves => &["AM", "PM"],
            Self::DottedHalves => &["A.M.", "P.M."],
            Self::Eras => &["AD", "BC"],
            Self::DottedEras => &["A.D.", "B.C."],
        }
    }

    pub fn of(self, time: &NaiveDateTime) -> &'static str {
        self.all()[match self {
            Self::Months | Self::RomanMonths => time.month0() as usize,
            Self::Weekdays => time.weekday().num_days_from_monday() as usize,
            Self::Halves | Self::DottedHalves => usize::from(time.hour12().0),
            Self::Eras | Self::DottedEras => usize::from(time.year() < 1),
        }]
    }
}

#[derive(Clone, Copy)]
pub enum Case {
    Upper,
    Lower,
    AsListed,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Minutes {
    Never,
    UnlessZero,
    Always,
}

pub struct Moment {
    pub local: NaiveDateTime,
    /// Seconds east of Greenwich.
    pub offset: Option<i32>,
}

/// RFC 3339.
impl fmt::Display for Moment {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}", self.local)?;
        let offset = self.offset.and_then(chrono::FixedOffset::east_opt);
        offset.map_or(Ok(()), |offset| write!(f, "{offset}"))
    }
}
