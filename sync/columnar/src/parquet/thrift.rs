//! Thrift's compact protocol, in which page headers and the footer are written.

use crate::varint::put_varint;

const TRUE: u8 = 1;
const FALSE: u8 = 2;
const I32: u8 = 5;
const I64: u8 = 6;
const BINARY: u8 = 8;
const LIST: u8 = 9;
const STRUCT: u8 = 12;

pub(super) fn put_struct(out: &mut Vec<u8>, fill: impl FnOnce(&mut Fields<'_>)) {
    fill(&mut Fields { out, last_id: 0 });
    out.push(0);
}

/// The fields of a struct. Their ids must rise, by 15 at most.
pub(super) struct Fields<'a> {
    out: &'a mut Vec<u8>,
    last_id: u8,
}

impl Fields<'_> {
    pub(super) fn bool(&mut self, id: u8, value: bool) {
        self.begin(id, if value { TRUE } else { FALSE });
    }

    pub(super) fn i32(&mut self, id: u8, value: u32) {
        put_integer(value.into(), self.begin(id, I32));
    }

    pub(super) fn i64(&mut self, id: u8, value: u64) {
        put_integer(value, self.begin(id, I64));
    }

    pub(super) fn binary(&mut self, id: u8, value: impl AsRef<[u8]>) {
        put_binary(value.as_ref(), self.begin(id, BINARY));
    }

    pub(super) fn nested(&mut self, id: u8, fill: impl FnOnce(&mut Fields<'_>)) {
        put_struct(self.begin(id, STRUCT), fill);
    }

    pub(super) fn i32_list(&mut self, id: u8, values: &[u32]) {
        let out = self.begin_list(id, I32, values.len());
        values.iter().for_each(|&value| put_integer(value.into(), out));
    }

    pub(super) fn text_list(&mut self, id: u8, values: &[&str]) {
        let out = self.begin_list(id, BINARY, values.len());
        values.iter().for_each(|value| put_binary(value.as_bytes(), out));
    }

    /// The caller appends `count` structs to what this gives.
    pub(super) fn struct_list(&mut self, id: u8, count: usize) -> &mut Vec<u8> {
        self.begin_list(id, STRUCT, count)
    }

    fn begin_list(&mut self, id: u8, kind: u8, count: usize) -> &mut Vec<u8> {
        let out = self.begin(id, LIST);
        out.push((count.min(15) as u8) << 4 | kind);
        if count >= 15 {
            put_varint(count as u64, out);
        }
        out
    }

    fn begin(&mut self, id: u8, kind: u8) -> &mut Vec<u8> {
        self.out.push((id - self.last_id) << 4 | kind);
        self.last_id = id;
        self.out
    }
}

/// In zigzag form. None of ours is negative.
fn put_integer(value: u64, out: &mut Vec<u8>) {
    put_varint(value << 1, out);
}

fn put_binary(value: &[u8], out: &mut Vec<u8>) {
    put_varint(value.len() as u64, out);
    out.extend_from_slice(value);
}
