//! Writing JSON objects straight into a buffer, from borrowed values and from JSON that is already encoded.

use serde::Serialize;

use crate::Metadata;
pub(crate) use crate::model::text::write_json as value;

pub(crate) fn object(out: &mut Vec<u8>, fill: impl FnOnce(&mut Object<'_>)) {
    out.push(b'{');
    fill(&mut Object { out, empty: true });
    out.push(b'}');
}

pub(crate) fn array<T>(out: &mut Vec<u8>, items: impl IntoIterator<Item = T>, mut write: impl FnMut(&mut Vec<u8>, T)) {
    out.push(b'[');
    for (position, item) in items.into_iter().enumerate() {
        if position > 0 {
            out.push(b',');
        }
        write(out, item);
    }
    out.push(b']');
}

/// An object that is being written. Keys are literals, so they need no escaping.
pub(crate) struct Object<'a> {
    out: &'a mut Vec<u8>,
    empty: bool,
}

impl Object<'_> {
    /// Starts a member. The caller writes its value to the buffer.
    pub(crate) fn key(&mut self, key: &'static str) -> &mut Vec<u8> {
        self.out.extend_from_slice(if std::mem::take(&mut self.empty) { b"\"" } else { b",\"" });
        self.out.extend_from_slice(key.as_bytes());
        self.out.extend_from_slice(b"\":");
        self.out
    }

    pub(crate) fn value(&mut self, key: &'static str, member: &(impl Serialize + ?Sized)) {
        value(self.key(key), member);
    }

    pub(crate) fn optional(&mut self, key: &'static str, member: Option<impl Serialize>) {
        if let Some(member) = member {
            self.value(key, &member);
        }
    }

    /// Adds the members of a value that is written as an object.
    pub(crate) fn members_of(&mut self, members: &impl Serialize) {
        let start = self.out.len();
        value(self.out, members);
        self.out.pop();
        if self.out.len() == start + 1 {
            self.out.pop();
        } else if std::mem::take(&mut self.empty) {
            self.out.remove(start);
        } else {
            self.out[start] = b',';
        }
    }

    /// Leaves an empty list out.
    pub(crate) fn list(&mut self, key: &'static str, items: &[impl Serialize]) {
        self.optional(key, (!items.is_empty()).then_some(items));
    }

    /// Leaves empty metadata out.
    pub(crate) fn metadata(&mut self, metadata: &Metadata) {
        self.optional("metadata", (!metadata.is_empty()).then_some(metadata));
    }

    pub(crate) fn object(&mut self, key: &'static str, fill: impl FnOnce(&mut Object<'_>)) {
        object(self.key(key), fill);
    }

    pub(crate) fn objects<T>(
        &mut self,
        key: &'static str,
        items: impl IntoIterator<Item = T>,
        mut fill: impl FnMut(&mut Object<'_>, T),
    ) {
        array(self.key(key), items, |out, item| object(out, |members| fill(members, item)));
    }
}
