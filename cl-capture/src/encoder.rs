//! Encodes a short record word by word, for the calls that programs make most.
//!
//! The bytes are those of [`Codec::encode`](crate::format::Codec::encode). Each word gets code of its own, so one
//! that never changes costs a well-predicted branch, and no store needs a check of bounds.

use crate::format::{REMEMBERED_WORDS, put, zigzag};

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

    #[inline(always)]
    pub fn add(&mut self, word: u64) -> &mut Self {
        let last = &mut self.last[self.words % REMEMBERED_WORDS];
        self.words += 1;
        if word == *last {
            self.out[usize::from(self.at)] = 0;
            self.at += 1;
        } else {
            self.at = put_difference(self.out, self.at, word.wrapping_sub(*last));
            *last = word;
        }
        self
    }
}

/// How many bytes a time needs is a matter of chance, which a branch would often guess wrong. This is not inlined,
/// since the driver's code pushes ours out of the first-level cache between calls.
#[inline(never)]
fn put_difference(out: &mut [u8; ROOM], at: u8, difference: u64) -> u8 {
    let value = zigzag(difference);
    if value >= 1 << 28 {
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
        for (index, edge) in edges.enumerate() {
            let length = if index % 2 == 0 { MOST_WORDS } else { index % MOST_WORDS };
            let words: Vec<_> = (0..length).map(|at| last[at].wrapping_add(edge >> (at % 3 * 31))).collect();
            let (mut expected, mut out) = ([0; 512], [0xff; ROOM]);
            let expected_length = codec.encode(300, &words, &[], &mut expected);
            let length = Encoder::encode(300, &mut last, &mut out, |encoder| {
                words.iter().for_each(|&word| _ = encoder.add(word));
            });
            assert_eq!(out[..length], expected[..expected_length], "{words:x?}");
        }
    }
}
