//! Encodes a short record word by word, for the calls that programs make most.
//!
//! The bytes are those of [`Codec::encode`](crate::format::Codec::encode). The driver's code pushes ours out of the
//! first-level cache and the branch predictor between calls, so each jump is dear. The three ways to add a word give
//! the same bytes, and differ in which words they handle without one.

use std::mem;

use crate::format::{REMEMBERED_WORDS, put, zigzag};
use crate::hint::cold_path;

/// So many words always fit into the 256 bytes that [`Encoder::at`] can count.
const MOST_WORDS: usize = 25;
/// The bytes that an encoder needs.
pub const ROOM: usize = 256 + size_of::<u32>();

pub struct Encoder<'a> {
    out: &'a mut [u8; ROOM],
    at: u8,
    last: &'a mut [u64; REMEMBERED_WORDS],
    words: usize,
}

impl<'a> Encoder<'a> {
    /// Writes a record of the words that `fill` adds, and returns its length. `last` is the last record of its kind.
    #[inline(always)]
    pub fn encode(
        kind: u16,
        last: &'a mut [u64; REMEMBERED_WORDS],
        out: &'a mut [u8; ROOM],
        fill: impl FnOnce(&mut Self),
    ) -> usize {
        let count_at = put(out, 0, kind.into());
        let mut encoder = Self { out, at: count_at as u8 + 1, last, words: 0 };
        fill(&mut encoder);
        assert!(encoder.words <= MOST_WORDS);
        encoder.out[count_at] = (encoder.words << 1) as u8;
        encoder.at.into()
    }

    /// For a word that may be far from the last record's, such as a handle.
    #[inline(always)]
    pub fn add(&mut self, word: u64) -> &mut Self {
        let difference = self.replace_last(word);
        self.at = put_difference(self.out, self.at, difference);
        self
    }

    /// For a word that is mostly within 8,192 of the last record's.
    #[inline(always)]
    pub fn add_near(&mut self, word: u64) -> &mut Self {
        let difference = self.replace_last(word);
        let value = zigzag(difference);
        if value >= 1 << 14 {
            return self.put_unexpected(difference);
        }
        let is_long = value >= 0x80;
        let bytes = (value + (value & 0x3f80)) | u64::from(is_long) << 7;
        self.out[self.at.into()..][..2].copy_from_slice(&(bytes as u16).to_le_bytes());
        self.at += 1 + u8::from(is_long);
        self
    }

    /// For a word that is mostly the same as the last record's.
    #[inline(always)]
    pub fn add_steady(&mut self, word: u64) -> &mut Self {
        if word != self.last[self.words % REMEMBERED_WORDS] {
            let difference = self.replace_last(word);
            return self.put_unexpected(difference);
        }
        self.out[usize::from(self.at)] = 0;
        (self.at, self.words) = (self.at + 1, self.words + 1);
        self
    }

    #[inline(always)]
    fn replace_last(&mut self, word: u64) -> u64 {
        let last = mem::replace(&mut self.last[self.words % REMEMBERED_WORDS], word);
        self.words += 1;
        word.wrapping_sub(last)
    }

    #[inline(always)]
    fn put_unexpected(&mut self, difference: u64) -> &mut Self {
        cold_path();
        self.at = put_difference(self.out, self.at, difference);
        self
    }
}

/// How many bytes a word needs is a matter of chance, which a branch would often guess wrong.
#[inline(never)]
fn put_difference(out: &mut [u8; ROOM], at: u8, difference: u64) -> u8 {
    let value = zigzag(difference);
    if value >= 1 << 28 {
        cold_path();
        return put(out, at.into(), value) as u8;
    }
    let halves = value as u32 & 0x3fff | (value as u32 & 0x0fff_c000) << 2;
    let bytes = halves & 0x007f_007f | (halves & 0x3f80_3f80) << 1;
    let last_byte = (bytes | 1).ilog2() / 8;
    let continued = 0x0080_8080 >> (24 - 8 * last_byte);
    out[at.into()..][..4].copy_from_slice(&(bytes | continued).to_le_bytes());
    at + last_byte as u8 + 1
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::format::Codec;

    #[test]
    fn the_bytes_are_those_of_the_general_codec() {
        let (mut codec, mut last) = (Codec::default(), [0u64; REMEMBERED_WORDS]);
        let edges = (0..64).flat_map(|bit| [(1u64 << bit) - 1, 1 << bit, (1u64 << bit).wrapping_neg()]);
        for (index, (edge, way)) in edges.flat_map(|edge| [0, 1, 2].map(|way| (edge, way))).enumerate() {
            let length = if index % 2 == 0 { MOST_WORDS } else { index % MOST_WORDS };
            let words: Vec<_> = (0..length).map(|at| last[at].wrapping_add(edge >> (at % 3 * 31))).collect();
            let (mut expected, mut out) = ([0; 512], [0xff; ROOM]);
            let expected_length = codec.encode(300, &words, &[], &mut expected);
            let length = Encoder::encode(300, &mut last, &mut out, |encoder| {
                let add = [Encoder::add, Encoder::add_near, Encoder::add_steady][way];
                words.iter().for_each(|&word| _ = add(encoder, word));
            });
            assert_eq!(out[..length], expected[..expected_length], "{words:x?}");
        }
    }
}
