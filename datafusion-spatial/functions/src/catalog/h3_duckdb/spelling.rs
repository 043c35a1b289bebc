//! An index is a BIGINT or that in hexadecimal, and a result is spelt as the argument is.

use datafusion_spatial_geometry::Result;
use datafusion_spatial_geometry::cells::h3::{Cell, Edge, Index, Vertex};

use crate::declare::{Function, ListItem, Output};

/// A result, in the two spellings of the indexes that it holds.
pub trait Answer: 'static {
    type Numbers: Output;
    type Texts: Output;

    fn numbers(self) -> Self::Numbers;

    fn texts(self) -> Self::Texts;
}

macro_rules! answers {
    ($($own:ty)+: $numbers:ty = $to_numbers:expr, $texts:ty = $to_texts:expr) => {$(
        impl Answer for $own {
            type Numbers = $numbers;
            type Texts = $texts;

            fn numbers(self) -> $numbers {
                $to_numbers(self)
            }

            fn texts(self) -> $texts {
                $to_texts(self)
            }
        }
    )+};
}

answers!(Cell Edge Vertex: i64 = Index::to_id, String = hex);
answers!(bool i32 i64 f64 String Vec<u8>: Self = std::convert::identity, Self = std::convert::identity);

impl<T: Answer<Numbers: ListItem, Texts: ListItem>> Answer for Vec<T> {
    type Numbers = Vec<T::Numbers>;
    type Texts = Vec<T::Texts>;

    fn numbers(self) -> Self::Numbers {
        self.into_iter().map(T::numbers).collect()
    }

    fn texts(self) -> Self::Texts {
        self.into_iter().map(T::texts).collect()
    }
}

macro_rules! wrapped_answers {
    ($($wrapper:ident)+) => {$(
        impl<T: Answer> Answer for $wrapper<T> {
            type Numbers = $wrapper<T::Numbers>;
            type Texts = $wrapper<T::Texts>;

            fn numbers(self) -> Self::Numbers {
                self.map(T::numbers)
            }

            fn texts(self) -> Self::Texts {
                self.map(T::texts)
            }
        }
    )+};
}

wrapped_answers!(Option Result);

fn hex(index: impl Index) -> String {
    index.to_string()
}

pub fn number_of(hex: &str) -> Option<i64> {
    let digits = hex.strip_prefix("0x").unwrap_or(hex);
    u64::from_str_radix(digits, 16).ok().map(u64::cast_signed)
}

pub fn parse<I: Index>(hex: &str) -> Option<I> {
    I::with_id(number_of(hex)?)
}

pub fn of_one<I: Index, T: Answer>(
    name: &'static str,
    param: &'static str,
    kernel: fn(I) -> T,
) -> Function {
    Function::new(name)
        .overload(param, move |id: i64| I::with_id(id).map(kernel).numbers())
        .overload(param, move |hex: &str| parse(hex).map(kernel).texts())
}

pub fn of_pair<T: Answer>(
    name: &'static str,
    params: &'static str,
    kernel: fn(Cell, Cell) -> T,
) -> Function {
    let call = move |a: Option<Cell>, b: Option<Cell>| Some(kernel(a?, b?));
    Function::new(name)
        .overload(params, move |a: i64, b: i64| {
            call(Cell::with_id(a), Cell::with_id(b)).numbers()
        })
        .overload(params, move |a: &str, b: &str| {
            call(parse(a), parse(b)).texts()
        })
}

pub fn with_number<T: Answer>(
    name: &'static str,
    params: &'static str,
    kernel: fn(Cell, i64) -> T,
) -> Function {
    let call = move |cell: Option<Cell>, n: i64| Some(kernel(cell?, n));
    Function::new(name)
        .overload(params, move |id: i64, n: i64| {
            call(Cell::with_id(id), n).numbers()
        })
        .overload(params, move |hex: &str, n: i64| call(parse(hex), n).texts())
}

pub fn of_list<T: Answer>(name: &'static str, kernel: fn(Vec<Cell>) -> T) -> Function {
    Function::new(name)
        .overload("cells", move |ids: Vec<Option<i64>>| {
            from_numbers(ids).map(kernel).numbers()
        })
        .overload("cells", move |hexes: Vec<Option<String>>| {
            from_texts(hexes).map(kernel).texts()
        })
}

/// Without the NULL items. `None` if another is no cell.
pub fn from_numbers(ids: Vec<Option<i64>>) -> Option<Vec<Cell>> {
    ids.into_iter().flatten().map(Cell::with_id).collect()
}

pub fn from_texts(hexes: Vec<Option<String>>) -> Option<Vec<Cell>> {
    hexes.iter().flatten().map(|hex| parse(hex)).collect()
}

pub fn validity<I: Index>(name: &'static str) -> Function {
    Function::new(name)
        .overload("index", |id: i64| I::with_id(id).is_some())
        .overload("index", |hex: &str| parse::<I>(hex).is_some())
}
