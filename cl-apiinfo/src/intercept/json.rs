//! A cursor over JSON text.
//!
//! A JSON library would not do: the layer leaves names unescaped and the array open, `3.1` and `3.10` are
//! different tracks, and times must not pass through a float.

use std::borrow::Cow;

/// What should have stood at the cursor. With the cursor at the end, the text is merely incomplete.
pub(super) type Parsed<T> = Result<T, &'static str>;

pub(super) struct Cursor<'a> {
    pub rest: &'a [u8],
}

/// The inside of a string.
#[derive(Clone, Copy, Default)]
pub(super) struct Text<'a>(pub &'a [u8]);

impl<'a> Text<'a> {
    /// With escapes resolved if it is a valid JSON string, and otherwise as the layer printed it.
    pub fn decode(self) -> Cow<'a, str> {
        let raw = String::from_utf8_lossy(self.0);
        let unescaped = raw.contains('\\').then(|| serde_json::from_str(&format!("\"{raw}\"")).ok());
        unescaped.flatten().map_or(raw, Cow::Owned)
    }
}

impl<'a> Cursor<'a> {
    /// The next byte that is not white space. NULs count as such, since a crash can leave a file padded with them.
    #[inline(always)]
    pub fn peek(&mut self) -> Option<u8> {
        while let [byte, rest @ ..] = self.rest {
            if *byte > b' ' {
                return Some(*byte);
            }
            self.rest = rest;
        }
        None
    }

    #[inline(always)]
    pub fn eat(&mut self, byte: u8) -> bool {
        let found = self.peek() == Some(byte);
        if found {
            self.rest = &self.rest[1..];
        }
        found
    }

    #[inline(always)]
    pub fn expect(&mut self, byte: u8, what: &'static str) -> Parsed<()> {
        if self.eat(byte) { Ok(()) } else { Err(what) }
    }

    /// Takes `text` if the cursor is at exactly that.
    #[inline(always)]
    pub fn literal<const N: usize>(&mut self, text: &[u8; N]) -> bool {
        self.rest.strip_prefix(text).map(|rest| self.rest = rest).is_some()
    }

    /// The cursor past `text`, if it is at exactly that.
    #[inline(always)]
    pub fn after<const N: usize>(&mut self, text: &[u8; N]) -> Option<&mut Self> {
        self.literal(text).then_some(self)
    }

    /// The inside of a string, up to the first quote or escape.
    #[inline(always)]
    pub fn plain_text(&mut self) -> Option<Text<'a>> {
        let (text, rest) = self.rest.split_at(memchr::memchr3(b'"', b'\\', b'\n', self.rest)?);
        self.rest = rest;
        Some(Text(text))
    }

    #[inline(always)]
    pub fn plain_integer(&mut self) -> Option<u64> {
        let (value, digits) = self.digits();
        (1..=16).contains(&digits).then_some(value)
    }

    /// A number with exactly three decimals, in thousandths.
    #[inline(always)]
    pub fn three_decimals(&mut self) -> Option<u64> {
        let whole = self.plain_integer()?;
        let [b'.', a @ b'0'..=b'9', b @ b'0'..=b'9', c @ b'0'..=b'9', rest @ ..] = self.rest else {
            return None;
        };
        self.rest = rest;
        Some(whole * 1000 + [a, b, c].iter().fold(0, |sum, &digit| sum * 10 + u64::from(digit - b'0')))
    }

    /// Calls `member` with each key of an object; it must take the value.
    #[inline(always)]
    pub fn object(&mut self, mut member: impl FnMut(&mut Self, &'a [u8]) -> Parsed<()>) -> Parsed<()> {
        self.expect(b'{', "`{`")?;
        if self.eat(b'}') {
            return Ok(());
        }
        loop {
            let key = self.key()?;
            member(self, key)?;
            if !self.eat(b',') {
                return self.expect(b'}', "`,` or `}`");
            }
        }
    }

    #[inline(always)]
    pub fn key(&mut self) -> Parsed<&'a [u8]> {
        self.expect(b'"', "a key in double quotes")?;
        let key = self.take_while(|byte| byte != b'"');
        self.expect(b'"', "a closing quote")?;
        self.expect(b':', "`:`").map(|()| key)
    }

    #[inline(always)]
    fn take_while(&mut self, belongs: impl Fn(u8) -> bool) -> &'a [u8] {
        let (taken, rest) =
            self.rest.split_at(self.rest.iter().position(|&byte| !belongs(byte)).unwrap_or(self.rest.len()));
        self.rest = rest;
        taken
    }

    /// A string that is a member's value. A quote closes it only where the object then goes on or ends.
    #[inline(always)]
    pub fn string(&mut self) -> Parsed<Text<'a>> {
        self.expect(b'"', "a string")?;
        let inside = self.rest;
        loop {
            let at = memchr::memchr2(b'"', b'\n', self.rest).unwrap_or(self.rest.len());
            let text = &inside[..inside.len() - self.rest.len() + at];
            self.rest = &self.rest[at..];
            if !self.literal(b"\"") {
                self.peek();
                return Err("a closing quote");
            }
            let mut after = Cursor { rest: self.rest };
            let ends = after.eat(b'}') || (after.eat(b',') && after.peek() == Some(b'"'));
            if after.rest.is_empty() && !ends {
                self.rest = after.rest;
                return Err("a closing quote");
            }
            if ends && !ends_in_an_escape(text) {
                return Ok(Text(text));
            }
        }
    }

    /// A number or a word such as `null`, as it is written.
    #[inline(always)]
    pub fn bare(&mut self) -> &'a [u8] {
        self.peek();
        self.take_while(|byte| byte > b',' && byte != b'}' || byte == b'+')
    }

    /// A number that is not negative, in thousandths. Microseconds thus become nanoseconds.
    #[inline(always)]
    pub fn thousandths(&mut self) -> Parsed<u64> {
        self.peek();
        let start = self.rest;
        let (whole, digits) = self.digits();
        if (1..=16).contains(&digits) {
            let (fraction, places) = if self.literal(b".") { self.digits() } else { (0, 0) };
            if places <= 3 && self.rest.first().is_some_and(|byte| byte | 0x20 != b'e') {
                return Ok(whole * 1000 + fraction * [0, 100, 10, 1][places]);
            }
        }
        self.rest = start;
        self.unusual_thousandths()
    }

    /// The value of the digits at the cursor, which is right for up to 19 of them, and their count.
    #[inline(always)]
    pub fn digits(&mut self) -> (u64, usize) {
        let (mut value, before) = (0_u64, self.rest.len());
        while let [digit @ b'0'..=b'9', rest @ ..] = self.rest {
            value = value.wrapping_mul(10).wrapping_add(u64::from(digit - b'0'));
            self.rest = rest;
        }
        (value, before - self.rest.len())
    }

    /// Exponents and long fractions come from tools that held the number as a float, and quotes from those that
    /// held it as text.
    #[cold]
    fn unusual_thousandths(&mut self) -> Parsed<u64> {
        let written = if self.peek() == Some(b'"') { self.string()?.0 } else { self.bare() };
        let number = str::from_utf8(written).ok().and_then(|text| text.parse::<f64>().ok());
        let number = number.filter(|number| (0.0..1e16).contains(number));
        if number.is_none() {
            self.peek();
        }
        number.map(|number| (number * 1000.0).round() as u64).ok_or("a number from 0 to 10^16")
    }

    /// Skips a member's value.
    pub fn skip(&mut self) -> Parsed<()> {
        match self.peek() {
            Some(b'"') => self.string().map(drop),
            Some(b'{' | b'[') => self.skip_nested(),
            _ if self.bare().is_empty() => Err("a value"),
            _ => Ok(()),
        }
    }

    fn skip_nested(&mut self) -> Parsed<()> {
        let (mut depth, mut in_string, mut escaped) = (0_usize, false, false);
        while let [byte, rest @ ..] = self.rest {
            self.rest = rest;
            match byte {
                _ if escaped => escaped = false,
                b'\\' => escaped = true,
                b'"' => in_string = !in_string,
                _ if in_string => {}
                b'{' | b'[' => depth += 1,
                b'}' | b']' if depth == 1 => return Ok(()),
                b'}' | b']' => depth -= 1,
                _ => {}
            }
        }
        Err("a closing bracket")
    }
}

fn ends_in_an_escape(text: &[u8]) -> bool {
    text.iter().rev().take_while(|&&byte| byte == b'\\').count() % 2 == 1
}
