//! Writing JSON with long strings in it. `serde_json` escapes a byte at a time, which would be a third of a large send.

use std::io;

use serde::{Serialize, Serializer};
use serde_json::ser::Formatter;

/// Shorter text is not worth the detour.
const LONG: usize = 128;

/// The escaper sets six bytes aside for each one, so it gets this many at a time.
const PIECE: usize = 16 << 10;

type Writer<'a> = serde_json::Serializer<&'a mut Vec<u8>, BytesAsText>;

/// Appends what `serde_json` would write for `value`, which must be made of the protocol's types.
pub fn write_json(out: &mut Vec<u8>, value: &(impl Serialize + ?Sized)) {
    value.serialize(&mut Writer::with_formatter(out, BytesAsText)).expect("the protocol's types have a JSON form");
}

/// A string that may be long.
pub(crate) struct Text<'a>(pub(crate) &'a str);

impl Serialize for Text<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        // Only bytes reach a formatter unescaped. Every other serializer gets a plain string.
        if self.0.len() >= LONG && typeid::of::<S>() == typeid::of::<&mut Writer<'_>>() {
            serializer.serialize_bytes(self.0.as_bytes())
        } else {
            serializer.serialize_str(self.0)
        }
    }
}

struct BytesAsText;

impl Formatter for BytesAsText {
    fn write_byte_array<W: io::Write + ?Sized>(&mut self, out: &mut W, bytes: &[u8]) -> io::Result<()> {
        let mut rest = simdutf8::basic::from_utf8(bytes).map_err(io::Error::other)?;
        let mut quoted = Vec::new();
        out.write_all(b"\"")?;
        while !rest.is_empty() {
            let (piece, after) = rest.split_at(rest.floor_char_boundary(PIECE));
            quoted.clear();
            json_escape_simd::escape_into(piece, &mut quoted);
            out.write_all(&quoted[1..quoted.len() - 1])?;
            rest = after;
        }
        out.write_all(b"\"")
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { cases: 64, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Default::default() })]

        #[test]
        fn text_is_written_as_serde_json_writes_a_string(unit in "[\\x00-\\x7fé日🌧\u{2028}]{0,40}", times in 0..1200_usize) {
            let (text, mut written) = (unit.repeat(times), Vec::new());
            write_json(&mut written, &Text(&text));
            let expected = serde_json::to_vec(&text).unwrap();
            prop_assert_eq!(&written, &expected);
            prop_assert_eq!(serde_json::to_vec(&Text(&text)).unwrap(), expected);
        }
    }
}
