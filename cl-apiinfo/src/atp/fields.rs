//! The fields of a line: words, numbers and names.

use std::borrow::Cow;

/// What a line should have had, and the bytes from where it did not.
pub(super) struct Mismatch<'a> {
    pub expected: &'static str,
    pub found: &'a [u8],
}

/// The rest of a line whose fields are set apart by white space.
#[derive(Clone, Copy)]
pub(super) struct Fields<'a>(pub &'a [u8]);

impl<'a> Fields<'a> {
    /// Skips padding, which is most of a line, sixteen bytes at a time.
    #[inline(always)]
    pub fn skip_space(&mut self) {
        let mut rest = self.0;
        while let Some((word, after)) = rest.split_first_chunk() {
            let others = u128::from_le_bytes(*word) ^ u128::from_le_bytes([b' '; 16]);
            if others != 0 {
                rest = &rest[others.trailing_zeros() as usize / 8..];
                break;
            }
            rest = after;
        }
        self.0 = if rest.first().is_some_and(|&byte| byte > b' ') { rest } else { rest.trim_ascii_start() };
    }

    /// The next field, which is empty at the end of the line.
    #[inline]
    pub fn word(&mut self) -> &'a [u8] {
        self.skip_space();
        let (word, rest) = self.0.split_at(word_length(self.0));
        self.0 = rest;
        word
    }

    /// A name that may hold spaces: the next field, and those after it until `ends` holds for the rest.
    #[inline]
    pub fn words_until(&mut self, ends: impl Fn(Self) -> bool) -> &'a [u8] {
        self.skip_space();
        let all = self.0;
        loop {
            self.word();
            let name = &all[..all.len() - self.0.len()];
            self.skip_space();
            if self.0.is_empty() || ends(*self) {
                return name;
            }
        }
    }

    /// The next field as a decimal number.
    #[inline(always)]
    pub fn decimal(&mut self, expected: &'static str) -> Result<u64, Mismatch<'a>> {
        self.skip_space();
        self.whole(decimal(self.0), expected)
    }

    /// The next field as a decimal number, or `None` for the `?` that our writer puts for an unknown one.
    #[inline]
    pub fn decimal_or_unknown(&mut self, expected: &'static str) -> Result<Option<u64>, Mismatch<'a>> {
        self.skip_space();
        match self.0 {
            [b'?', rest @ ..] => self.whole(Some((0, rest)), expected).map(|_| None),
            _ => self.decimal(expected).map(Some),
        }
    }

    /// The next field as a handle.
    #[inline]
    pub fn handle(&mut self, expected: &'static str) -> Result<u64, Mismatch<'a>> {
        self.skip_space();
        self.whole(number(self.0), expected)
    }

    #[inline(always)]
    fn whole(
        &mut self,
        parsed: Option<(u64, &'a [u8])>,
        expected: &'static str,
    ) -> Result<u64, Mismatch<'a>> {
        match parsed {
            Some((value, rest)) if rest.first().is_none_or(u8::is_ascii_whitespace) => {
                self.0 = rest;
                Ok(value)
            }
            _ => Err(Mismatch { expected, found: self.word() }),
        }
    }
}

/// The decimal number that `text` starts with, and the rest. Times have thirteen digits or more, so
/// digits are taken eight at a time.
#[inline(always)]
pub(super) fn decimal(text: &[u8]) -> Option<(u64, &[u8])> {
    let (mut value, mut rest) = (0u64, text);
    if let Some((first, after)) = text.split_first_chunk() {
        let (high, length) = leading_digits(*first);
        if length < 8 {
            return (length > 0).then(|| (high, &text[length..]));
        }
        (value, rest) = (high, after);
        if let Some(second) = after.first_chunk() {
            let (low, length) = leading_digits(*second);
            (value, rest) = (high * POWERS_OF_TEN[length] + low, &after[length..]);
        }
    }
    while let [digit @ b'0'..=b'9', tail @ ..] = rest {
        value = value.checked_mul(10)?.checked_add(u64::from(digit - b'0'))?;
        rest = tail;
    }
    (rest.len() < text.len()).then_some((value, rest))
}

const POWERS_OF_TEN: [u64; 9] = [1, 10, 100, 1_000, 10_000, 100_000, 1_000_000, 10_000_000, 100_000_000];

/// The value and the number of the digits that eight bytes start with.
#[inline(always)]
fn leading_digits(word: [u8; 8]) -> (u64, usize) {
    let bytes = u64::from_le_bytes(word) ^ 0x3030_3030_3030_3030;
    // A byte is over 9 if its high half is set, or becomes so when 6 is added.
    let others = (bytes | bytes.wrapping_add(0x0606_0606_0606_0606)) & 0xF0F0_F0F0_F0F0_F0F0;
    let length = others.trailing_zeros() / 8;
    // The shift drops what follows the digits and pads them with zeros. Then neighbours add up in three steps.
    let digits = bytes.unbounded_shl(64 - 8 * length);
    let pairs = (digits * 10 + (digits >> 8)) & 0x00FF_00FF_00FF_00FF;
    let fours = (pairs * 100 + (pairs >> 16)) & 0x0000_FFFF_0000_FFFF;
    ((fours.wrapping_mul(10_000) + (fours >> 32)) & 0xFFFF_FFFF, length as usize)
}

/// How many bytes of `text` come before the first white space.
#[inline(always)]
fn word_length(text: &[u8]) -> usize {
    let (words, tail) = text.as_chunks();
    let mut length = text.len() - tail.len();
    for (index, word) in words.iter().enumerate() {
        let bytes = u64::from_le_bytes(*word);
        // Subtracting 33 sets the high bit of the first byte that is under 33, and of none before it.
        let low = bytes.wrapping_sub(0x2121_2121_2121_2121) & !bytes & 0x8080_8080_8080_8080;
        if low != 0 {
            length = index * 8 + low.trailing_zeros() as usize / 8;
            break;
        }
    }
    length + text[length..].iter().take_while(|byte| !byte.is_ascii_whitespace()).count()
}

/// The number that `text` starts with, as `NULL`, in hexadecimal or in decimal, and the rest.
#[inline(always)]
pub(super) fn number(text: &[u8]) -> Option<(u64, &[u8])> {
    match text {
        [b'0', b'x' | b'X', digits @ ..] => {
            let (mut value, mut length) = (0u64, 0);
            while let Some(digit @ 0..16) = digits.get(length).map(|&byte| HEX_DIGITS[usize::from(byte)]) {
                value = value << 4 | u64::from(digit);
                length += 1;
            }
            (1..=16).contains(&length).then(|| (value, &digits[length..]))
        }
        [b'N', b'U', b'L', b'L', rest @ ..] => Some((0, rest)),
        [digit @ b'0'..=b'9', after @ ..] if !after.first().is_some_and(u8::is_ascii_digit) => {
            Some((u64::from(digit - b'0'), after))
        }
        [b'-', digits @ ..] => decimal(digits).map(|(value, rest)| (value.wrapping_neg(), rest)),
        _ => decimal(text),
    }
}

/// Each byte's value as a hexadecimal digit, or 16. Handles mix digits and letters at random, which
/// would defeat the prediction of branches.
const HEX_DIGITS: [u8; 256] = {
    let (mut table, mut byte) = ([16; 256], 0);
    while byte < table.len() {
        if let Some(digit) = (byte as u8 as char).to_digit(16) {
            table[byte] = digit as u8;
        }
        byte += 1;
    }
    table
};

/// `bytes` as text. Checking first is much faster than the lossy conversion alone.
#[inline]
pub(super) fn text_of(bytes: &[u8]) -> Cow<'_, str> {
    str::from_utf8(bytes).map_or_else(|_| String::from_utf8_lossy(bytes), Into::into)
}

/// How a space is spelled within a field.
pub(super) const SPACE: &str = "&nbsp;";

/// A name with its spaces put back.
#[inline]
pub(super) fn name_of(field: &[u8]) -> Cow<'_, str> {
    let name = text_of(field);
    if field.contains(&b'&') { name.replace(SPACE, " ").into() } else { name }
}
