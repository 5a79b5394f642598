//! Whole numbers, also as a spreadsheet formats them. One that lost digits is never rounded into use.

const NOT_A_NUMBER: &str = "expected a whole number from 0 up";
const LOST_DIGITS: &str = "which lost digits, as it does when a spreadsheet saves it; use the file that \
    rocprofv3 wrote";
const AMBIGUOUS: &str = "whose zeros may be decimals or thousands; save the column without either";

/// A number as rocprofv3 writes it.
#[inline(always)]
pub(super) fn plain(cell: &[u8]) -> Option<u64> {
    // Up to 19 digits cannot overflow.
    if !(1..=19).contains(&cell.len()) {
        return None;
    }
    let (eights, rest) = cell.as_chunks();
    let number =
        eights.iter().try_fold(0, |number, &eight| Some(number * 100_000_000 + eight_digits(eight)?))?;
    rest.iter().try_fold(number, |number, byte| {
        let digit = byte.wrapping_sub(b'0');
        (digit < 10).then(|| number * 10 + u64::from(digit))
    })
}

/// Timestamps are most of a row's digits. This joins neighbours three times, in place of eight steps in turn.
#[inline]
fn eight_digits(text: [u8; 8]) -> Option<u64> {
    const EACH: u64 = 0x0101_0101_0101_0101;
    let digits = u64::from_le_bytes(text) ^ (0x30 * EACH);
    // Adding 0x76 sets the top bit of a byte from 10 up.
    if (digits | digits.wrapping_add(0x76 * EACH)) & (0x80 * EACH) != 0 {
        return None;
    }
    let twos = (digits * 10 + (digits >> 8)) & 0x00ff_00ff_00ff_00ff;
    let fours = (twos * 100 + (twos >> 16)) & 0x0000_ffff_0000_ffff;
    Some((fours * 10_000 + (fours >> 32)) & 0xffff_ffff)
}

/// `1,024`, `1 024`, `256.00`, `="256"` or `2.56E+02`, in a file with this `separator`.
pub(super) fn formatted(cell: &str, separator: u8) -> Result<u64, &'static str> {
    let text = cell.trim().trim_start_matches(['=', '\'']).trim_matches('"').trim_start_matches('+');
    let digits = match text.split_once(['e', 'E']) {
        Some((mantissa, exponent)) => scientific(mantissa, exponent)?,
        None => positional(text, separator)?,
    };
    digits.parse().map_err(|_| NOT_A_NUMBER)
}

fn scientific(mantissa: &str, exponent: &str) -> Result<String, &'static str> {
    let (whole, fraction) = mantissa.split_once(['.', ',']).unwrap_or((mantissa, ""));
    let places: usize = exponent.parse().map_err(|_| NOT_A_NUMBER)?;
    if whole.is_empty() || !whole.bytes().chain(fraction.bytes()).all(|byte| byte.is_ascii_digit()) {
        return Err(NOT_A_NUMBER);
    }
    let (shifted, rest) = fraction.split_at_checked(places).ok_or(LOST_DIGITS)?;
    if is_zeros(rest) { Ok(format!("{whole}{shifted}")) } else { Err(NOT_A_NUMBER) }
}

fn positional(text: &str, separator: u8) -> Result<String, &'static str> {
    let mut groups: Vec<&str> = text.split(['.', ',', ' ', '\'', '’', '\u{a0}', '\u{202f}']).collect();
    let marks: Vec<&str> = text.matches(['.', ',']).collect();
    if let (Some(&last), Some(&mark)) = (groups.last(), marks.last())
        && is_zeros(last)
        && text.strip_suffix(last).is_some_and(|rest| rest.ends_with(mark))
    {
        // Commas separate cells where they mark thousands, and semicolons where points do.
        let marks_thousands = matches!((separator, mark), (b',', ",") | (b';', "."));
        if last.len() != 3 || groups[0].len() > 3 || groups[0] == "0" || marks[0] != mark {
            groups.pop();
        } else if marks.len() == 1 && !marks_thousands {
            return Err(AMBIGUOUS);
        }
    }
    let is_grouped = groups[0].len() <= 3 && groups[1..].iter().all(|group| group.len() == 3);
    if groups.len() == 1 || (is_grouped && !is_zeros(groups[0])) {
        Ok(groups.concat())
    } else {
        Err(NOT_A_NUMBER)
    }
}

fn is_zeros(digits: &str) -> bool {
    digits.bytes().all(|byte| byte == b'0')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn plain_numbers_equal_the_standard_parser_whatever_byte_is_in_them() {
        for digits in ["9999999999999999999", "1843200517403311062"] {
            for (length, byte) in (1..=19).flat_map(|length| (0..=255).map(move |byte| (length, byte))) {
                for place in 0..length {
                    let mut cell = digits.as_bytes()[..length].to_vec();
                    cell[place] = byte;
                    let text = str::from_utf8(&cell).ok().filter(|_| byte != b'+');
                    assert_eq!(plain(&cell), text.and_then(|text| text.parse().ok()), "{cell:?}");
                }
            }
        }
    }

    #[test]
    fn formats_keep_the_value() {
        for cell in
            ["1,024", "1.024", "1 024", "1'024", "1024.0", "1.024,00", "1,024.000", "1024.000", "'1024"]
        {
            assert_eq!(formatted(cell, b','), Ok(1024), "{cell}");
        }
        assert_eq!(formatted("1.0240E+03", b','), Ok(1024));
        assert_eq!([formatted("256,000", b','), formatted("256.000", b';')], [Ok(256_000); 2]);
        assert_eq!(formatted("1.000.000", b'\t'), Ok(1_000_000));
        assert_eq!(formatted("18446744073709551615", b','), Ok(u64::MAX));
    }

    #[test]
    fn what_is_not_exact_is_refused() {
        assert_eq!([formatted("2.09406E+15", b','), formatted("2,1E+15", b';')], [Err(LOST_DIGITS); 2]);
        assert_eq!(formatted("256.000", b','), Err(AMBIGUOUS));
        for cell in ["", ".", "-1", "1.5", "0.125", "1,02", "1.25E+01", "e", "###", "18446744073709551616"] {
            assert_eq!(formatted(cell, b','), Err(NOT_A_NUMBER), "{cell}");
        }
    }
}
