//! The values that options take. Each type owns its range, for flags and for JSON alike.

use std::borrow::Cow;
use std::cmp::Ordering;
use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use jiff::tz::TimeZone;
use probative_core::{Error, Result};
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

pub type AtLeastOne = Count<1, { u32::MAX }>;
pub type Concurrency = Count<1, 4096>;
pub type Repeats = Count<1, 100>;
pub type Resamples = Count<10, 100_000>;
pub type Retries = Count<0, 1000>;
pub type Similar = Count<1, 50>;
pub type Tries = Count<1, 50>;

/// A whole number from `LEAST` to `MOST`.
#[derive(Debug, Clone, Copy, PartialEq, PartialOrd, Serialize, Deserialize)]
#[serde(try_from = "i64")]
pub struct Count<const LEAST: u32, const MOST: u32>(u32);

impl<const LEAST: u32, const MOST: u32> Count<LEAST, MOST> {
    /// Makes a default. One that is out of range is our own mistake, and panics.
    pub const fn of(number: u32) -> Self {
        assert!(LEAST <= number && number <= MOST);
        Self(number)
    }

    pub fn get(self) -> u32 {
        self.0
    }

    fn out_of_range() -> Error {
        Error::input(format!("it must be a whole number from {LEAST} to {MOST}"))
    }
}

impl<const LEAST: u32, const MOST: u32> TryFrom<i64> for Count<LEAST, MOST> {
    type Error = Error;

    fn try_from(number: i64) -> Result<Self> {
        let number = u32::try_from(number)
            .ok()
            .filter(|number| (LEAST..=MOST).contains(number));
        number.map(Self).ok_or_else(Self::out_of_range)
    }
}

impl<const LEAST: u32, const MOST: u32> FromStr for Count<LEAST, MOST> {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        text.parse::<i64>()
            .map_err(|_| Self::out_of_range())?
            .try_into()
    }
}

impl<const LEAST: u32, const MOST: u32> fmt::Display for Count<LEAST, MOST> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(formatter)
    }
}

impl<const LEAST: u32, const MOST: u32> JsonSchema for Count<LEAST, MOST> {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> Cow<'static, str> {
        format!("Count_{LEAST}_{MOST}").into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({"type": "integer", "minimum": LEAST, "maximum": MOST})
    }
}

/// Defines a number with a range. The range is given as a test, in words, and as JSON Schema.
macro_rules! number {
    ($(#[$doc:meta])* $name:ident, $is_allowed:expr, $in_words:literal, $schema:tt) => {
        $(#[$doc])*
        #[derive(Debug, Clone, Copy, PartialEq, PartialOrd, Serialize, Deserialize)]
        #[serde(try_from = "f64")]
        pub struct $name(pub(super) f64);

        impl $name {
            pub fn get(self) -> f64 {
                self.0
            }
        }

        impl TryFrom<f64> for $name {
            type Error = Error;

            fn try_from(number: f64) -> Result<Self> {
                let is_allowed: fn(f64) -> bool = $is_allowed;
                if number.is_finite() && is_allowed(number) {
                    return Ok(Self(number));
                }
                Err(Error::input(concat!("it must be ", $in_words)))
            }
        }

        impl FromStr for $name {
            type Err = Error;

            fn from_str(text: &str) -> Result<Self> {
                text.trim().parse().unwrap_or(f64::NAN).try_into()
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.0.fmt(formatter)
            }
        }

        impl JsonSchema for $name {
            fn inline_schema() -> bool {
                true
            }

            fn schema_name() -> Cow<'static, str> {
                stringify!($name).into()
            }

            fn json_schema(_: &mut SchemaGenerator) -> Schema {
                json_schema!($schema)
            }
        }
    };
}

number!(
    /// A number from 0 to 1.
    Probability,
    |number| (0.0..=1.0).contains(&number),
    "a number from 0 to 1, such as 0.9",
    {"type": "number", "minimum": 0, "maximum": 1}
);
number!(
    /// A number above 0 and below 1.
    Fraction,
    |number| number > 0.0 && number < 1.0,
    "a number above 0 and below 1, such as 0.05 for 5%",
    {"type": "number", "exclusiveMinimum": 0, "exclusiveMaximum": 1}
);
number!(
    /// A number above 0.
    Positive,
    |number| number > 0.0,
    "a number above 0",
    {"type": "number", "exclusiveMinimum": 0}
);
number!(
    /// A number that is 0 or more.
    NotNegative,
    |number| number >= 0.0,
    "a number that is not negative",
    {"type": "number", "minimum": 0}
);
number!(
    /// A length of time.
    Seconds,
    |number| (0.0..1e9).contains(&number),
    "a number of seconds",
    {"type": "number", "minimum": 0, "exclusiveMaximum": 1e9}
);

impl Seconds {
    pub fn duration(self) -> Duration {
        Duration::from_secs_f64(self.0)
    }
}

/// A value that is written as text. It keeps that text, so that it can be sent on as it was given.
#[derive(Debug, Clone)]
pub struct Parsed<T> {
    text: String,
    pub value: T,
}

impl<T: FromStr<Err = Error>> FromStr for Parsed<T> {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        Ok(Self {
            text: text.to_owned(),
            value: text.parse()?,
        })
    }
}

impl<T> Serialize for Parsed<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&self.text)
    }
}

impl<'de, T: FromStr<Err = Error>> Deserialize<'de> for Parsed<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?
            .parse()
            .map_err(serde::de::Error::custom)
    }
}

impl<T> JsonSchema for Parsed<T> {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> Cow<'static, str> {
        String::schema_name()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        String::json_schema(generator)
    }
}

impl<T> PartialEq for Parsed<T> {
    fn eq(&self, other: &Self) -> bool {
        self.text == other.text
    }
}

impl<T> Eq for Parsed<T> {}

impl<T> PartialOrd for Parsed<T> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl<T> Ord for Parsed<T> {
    fn cmp(&self, other: &Self) -> Ordering {
        self.text.cmp(&other.text)
    }
}

/// A time zone, by its name or its offset.
#[derive(Debug, Clone)]
pub struct Zone(pub TimeZone);

impl FromStr for Zone {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        probative_history::parse_zone(text).map(Self)
    }
}
