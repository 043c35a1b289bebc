//! Numbers as text, by PostgreSQL's patterns.

use datafusion::arrow::array::{Array, AsArray, StringArray};
use datafusion::arrow::compute::cast;
use datafusion::arrow::datatypes::DataType;
use datafusion::common::{Result, exec_err};

use super::dialects::{take_literal, take_word};

#[derive(Clone, PartialEq)]
enum Piece {
    Digit,
    /// A digit that is shown even if it is a leading or trailing zero.
    Zero,
    Point,
    Separator,
    /// `S`, which stays next to the number.
    Sign,
    /// `MI` and `SG`, with what they show for a number that is not negative.
    FixedSign(char),
    Text(String),
}

struct Pattern {
    pieces: Vec<Piece>,
    /// `FM`: without padding.
    is_bare: bool,
    whole_digits: usize,
    decimals: usize,
}

pub fn write(values: &dyn Array, pattern: &str) -> Result<StringArray> {
    let pattern = Pattern::read(pattern)?;
    let is_float = values.data_type().is_floating();
    let texts = cast(values, &DataType::Utf8)?;
    let write = |text: &str| match text.parse::<f64>() {
        // Rust writes no exponent.
        Ok(value) if is_float => pattern.write(&value.to_string()),
        _ => pattern.write(text),
    };
    Ok(texts
        .as_string::<i32>()
        .iter()
        .map(|text| text.map(write))
        .collect())
}

impl Pattern {
    fn read(text: &str) -> Result<Self> {
        let words = [
            ("9", Piece::Digit),
            ("0", Piece::Zero),
            (".", Piece::Point),
            ("D", Piece::Point),
            (",", Piece::Separator),
            ("G", Piece::Separator),
            ("MI", Piece::FixedSign(' ')),
            ("SG", Piece::FixedSign('+')),
            ("S", Piece::Sign),
        ];
        let (mut pieces, mut is_bare, mut rest) = (Vec::new(), false, text);
        while !rest.is_empty() {
            let mut take = |word: &str| take_word(&mut rest, word).is_some();
            if take("FM") {
                is_bare = true;
            } else if let Some(word) = ["EEEE", "PL", "PR", "RN", "TH", "SP", "B", "C", "L", "V"]
                .into_iter()
                .find(|own| take(own))
            {
                return exec_err!("{word} in the pattern of a number is not supported");
            } else if let Some((_, piece)) = words.iter().find(|(word, _)| take(word)) {
                pieces.push(piece.clone());
            } else {
                pieces.push(Piece::Text(take_literal(&mut rest)));
            }
        }
        let count = |pieces: &[Piece]| {
            pieces
                .iter()
                .filter(|own| matches!(own, Piece::Digit | Piece::Zero))
                .count()
        };
        let (whole_digits, decimals) = match pieces
            .split(|own| *own == Piece::Point)
            .map(count)
            .collect::<Vec<_>>()[..]
        {
            [whole] if whole > 0 => (whole, 0),
            [whole, decimals] if whole > 0 => (whole, decimals),
            _ => {
                return exec_err!(
                    "the pattern of a number has at most one point, and a 9 or a 0 before it, unlike '{text}'"
                );
            }
        };
        Ok(Self {
            pieces,
            is_bare,
            whole_digits,
            decimals,
        })
    }

    /// A digit for each place of the pattern, with leading zeros. `None` if the number does not fit.
    fn digits(&self, number: &str) -> Option<Vec<u8>> {
        let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
        let places = self.whole_digits + self.decimals;
        let fraction = fraction.bytes().chain(std::iter::repeat(b'0'));
        let mut digits: Vec<_> = (std::iter::repeat_n(b'0', places + 1).chain(whole.bytes()))
            .chain(fraction.take(self.decimals + 1))
            .collect();
        if !digits.iter().all(u8::is_ascii_digit) {
            return None;
        }
        if digits.pop()? >= b'5' {
            let raised = digits.iter().rposition(|own| *own != b'9')?;
            digits[raised] += 1;
            digits[raised + 1..].fill(b'0');
        }
        let kept = digits.split_off(digits.len() - places);
        digits.iter().all(|own| *own == b'0').then_some(kept)
    }

    fn write(&self, number: &str) -> String {
        let digits = self.digits(number.trim_start_matches('-'));
        let digits = digits.unwrap_or_else(|| vec![b'#'; self.whole_digits + self.decimals]);
        let is_negative = number.starts_with('-') && digits.iter().any(|own| *own != b'0');
        let places = self
            .pieces
            .iter()
            .filter(|own| matches!(own, Piece::Digit | Piece::Zero));
        let counts: Vec<_> = places
            .zip(&digits)
            .map(|(place, digit)| *place == Piece::Zero || *digit != b'0')
            .collect();
        let end = match self.is_bare {
            true => counts
                .iter()
                .rposition(|own| *own)
                .map_or(0, |last| last + 1)
                .max(self.whole_digits),
            false => digits.len(),
        };
        // Zero has one digit, unless decimals are shown.
        let latest = self
            .whole_digits
            .saturating_sub(usize::from(end == self.whole_digits));
        let start = counts
            .iter()
            .position(|own| *own)
            .map_or(latest, |first| first.min(latest));

        let first_digit = self
            .pieces
            .iter()
            .position(|own| matches!(own, Piece::Digit | Piece::Zero));
        let sign_at = self
            .pieces
            .iter()
            .position(|own| matches!(own, Piece::Sign | Piece::FixedSign(_)));
        let signed = |other: char| if is_negative { '-' } else { other };
        let mut leading_sign = match sign_at {
            None => Some(signed(' ')),
            Some(at) => {
                (self.pieces[at] == Piece::Sign && sign_at < first_digit).then_some(signed('+'))
            }
        };
        let (mut text, mut place) = (String::new(), 0);
        for (index, piece) in self.pieces.iter().enumerate() {
            let mut push = |own: char| text.extend((own != ' ' || !self.is_bare).then_some(own));
            if matches!(piece, Piece::Digit | Piece::Zero | Piece::Point) && place >= start {
                leading_sign.take().into_iter().for_each(&mut push);
            }
            match piece {
                Piece::Digit | Piece::Zero => {
                    push(if (start..end).contains(&place) {
                        char::from(digits[place])
                    } else {
                        ' '
                    });
                    place += 1;
                }
                Piece::Point if self.decimals == 0 => {}
                Piece::Point => push('.'),
                Piece::Separator => push(if place > start { ',' } else { ' ' }),
                Piece::Sign if Some(index) < first_digit => {}
                Piece::Sign => push(signed('+')),
                Piece::FixedSign(other) => push(signed(*other)),
                Piece::Text(own) => text.push_str(own),
            }
        }
        text
    }
}
