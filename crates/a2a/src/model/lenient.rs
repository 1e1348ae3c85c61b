//! The other spellings that protobuf's JSON form allows a sender: `null` or `""` for absent, numbers in quotes,
//! and enums by number.

use std::fmt;
use std::marker::PhantomData;
use std::ops::Deref;

use serde::de::{self, Unexpected, Visitor};
use serde::{Deserialize, Deserializer};

pub(crate) fn or_default<'de, D: Deserializer<'de>, T: Deserialize<'de> + Default>(input: D) -> Result<T, D::Error> {
    Ok(Option::deserialize(input)?.unwrap_or_default())
}

pub(crate) fn non_empty<'de, D, T>(input: D) -> Result<Option<T>, D::Error>
where
    D: Deserializer<'de>,
    T: Deserialize<'de> + Deref<Target = str>,
{
    Ok(Option::<T>::deserialize(input)?.filter(|text| !text.is_empty()))
}

pub(crate) fn count<'de, D: Deserializer<'de>>(input: D) -> Result<Option<u32>, D::Error> {
    Ok(Option::<Spelled<u32>>::deserialize(input)?.map(|spelled| spelled.0))
}

pub(crate) fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// A value that may come as a name or as a number.
pub(crate) trait Spelling: Sized {
    const EXPECTED: &'static str;
    fn from_name(name: &str) -> Option<Self>;
    fn from_number(number: u64) -> Option<Self>;
}

impl Spelling for u32 {
    const EXPECTED: &'static str = "a whole number that is not negative";

    fn from_name(name: &str) -> Option<Self> {
        name.parse().ok()
    }

    fn from_number(number: u64) -> Option<Self> {
        number.try_into().ok()
    }
}

pub(crate) struct Spelled<T>(pub(crate) T);

impl<'de, T: Spelling> Deserialize<'de> for Spelled<T> {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        input.deserialize_any(SpellingVisitor(PhantomData)).map(Spelled)
    }
}

struct SpellingVisitor<T>(PhantomData<T>);

impl<T: Spelling> Visitor<'_> for SpellingVisitor<T> {
    type Value = T;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(T::EXPECTED)
    }

    fn visit_str<E: de::Error>(self, name: &str) -> Result<T, E> {
        T::from_name(name).ok_or_else(|| E::invalid_value(Unexpected::Str(name), &self))
    }

    fn visit_u64<E: de::Error>(self, number: u64) -> Result<T, E> {
        T::from_number(number).ok_or_else(|| E::invalid_value(Unexpected::Unsigned(number), &self))
    }
}

/// Gives a protobuf enum its JSON form, from one table of variants, numbers and names.
macro_rules! proto_enum {
    ($name:ident, $expected:literal, { $($variant:ident = $number:literal, $text:literal $(| $other:literal)*;)* }) => {
        impl $name {
            /// The name in A2A 1.0.
            pub fn as_str(self) -> &'static str {
                match self { $(Self::$variant => $text,)* }
            }

            /// The number in every version's protobuf.
            #[doc(hidden)]
            pub fn number(self) -> u8 {
                match self { $(Self::$variant => $number,)* }
            }

            /// The value with this protobuf number.
            #[doc(hidden)]
            pub fn from_number(number: u64) -> Option<Self> {
                match number { $($number => Some(Self::$variant),)* _ => None }
            }
        }

        impl $crate::model::lenient::Spelling for $name {
            const EXPECTED: &'static str = $expected;

            fn from_name(name: &str) -> Option<Self> {
                match name { $($text $(| $other)* => Some(Self::$variant),)* _ => None }
            }

            fn from_number(number: u64) -> Option<Self> {
                $name::from_number(number)
            }
        }

        impl serde::Serialize for $name {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.serialize_str(self.as_str())
            }
        }

        impl<'de> serde::Deserialize<'de> for $name {
            fn deserialize<D: serde::Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
                $crate::model::lenient::Spelled::deserialize(input).map(|spelled| spelled.0)
            }
        }
    };
}
pub(crate) use proto_enum;
