//! Bytes as protobuf's JSON form has them: written in standard base64, read in either alphabet.

use std::fmt;
use std::sync::LazyLock;

use base64::Engine;
use base64::engine::general_purpose::{PAD_INDIFFERENT, URL_SAFE_PAD_INDIFFERENT};
use bytes::Bytes;
use serde::de::{self, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::Text;

cfg_select! {
    any(target_arch = "x86_64", target_arch = "aarch64") => {
        static STANDARD: LazyLock<base64::engine::Simd> =
            LazyLock::new(|| base64::engine::Simd::standard(PAD_INDIFFERENT));
    }
    _ => {
        static STANDARD: LazyLock<base64::engine::GeneralPurpose> =
            LazyLock::new(|| base64::engine::GeneralPurpose::new(&base64::alphabet::STANDARD, PAD_INDIFFERENT));
    }
}

pub(crate) struct Base64(pub(crate) Bytes);

impl Serialize for Base64 {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        Text(&STANDARD.encode(&self.0)).serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Base64 {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        input.deserialize_str(Decoder)
    }
}

struct Decoder;

impl Visitor<'_> for Decoder {
    type Value = Base64;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a string in base64")
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Base64, E> {
        let bytes = STANDARD.decode(text).or_else(|_| URL_SAFE_PAD_INDIFFERENT.decode(text));
        bytes.map(|bytes| Base64(bytes.into())).map_err(|error| E::custom(format_args!("not base64: {error}")))
    }
}
