//! Cuts the kernels' arguments out of MessagePack metadata.
//!
//! They are most of its bytes, and all that matters of them is whether one is LDS. Stepping over them here
//! takes a fraction of what deserializing them does.

use crate::reading::metadata::LDS_ARGUMENT_KINDS;

const KEY: &[u8] = b"\xa5.args";
const NO_ARGUMENTS: &[u8] = b"\x90";
const ONE_LDS_ARGUMENT: &[u8] = b"\x91\x81\xab.value_kind\xb6dynamic_shared_pointer";

/// `note` with each list of arguments emptied, or left with one that is LDS. `None` if it is malformed.
pub(super) fn without(note: &[u8]) -> Option<Vec<u8>> {
    let (mut short, mut rest) = (Vec::with_capacity(note.len() / 2), note);
    let mut uncopied = note;
    while !rest.is_empty() {
        let is_key =
            rest.strip_prefix(KEY).is_some_and(|value| matches!(value, [0x90..=0x9f | 0xdc | 0xdd, ..]));
        token(&mut rest)?;
        if is_key {
            short.extend(&uncopied[..uncopied.len() - rest.len()]);
            short.extend(if skip_arguments(&mut rest)? { ONE_LDS_ARGUMENT } else { NO_ARGUMENTS });
            uncopied = rest;
        }
    }
    short.extend(uncopied);
    Some(short)
}

/// Steps over one value, and tells whether it names a kind of argument that is LDS.
fn skip_arguments(rest: &mut &[u8]) -> Option<bool> {
    let (mut pending, mut found) = (1u64, false);
    while pending > 0 {
        let (payload, children) = token(rest)?;
        found |= LDS_ARGUMENT_KINDS.iter().any(|kind| kind.as_bytes() == payload);
        pending = (pending - 1).checked_add(children)?;
    }
    Some(found)
}

/// Takes a marker with its payload, and counts the values that an array or a map goes on to hold.
#[inline(always)]
fn token<'a>(rest: &mut &'a [u8]) -> Option<(&'a [u8], u64)> {
    let marker = *rest.split_off_first()?;
    let mut length =
        |bytes: usize| Some(rest.split_off(..bytes)?.iter().fold(0, |n, &byte| n << 8 | u64::from(byte)));
    let (size, children) = match marker {
        0xa0..=0xbf => (u64::from(marker & 0x1f), 0),
        0x00..=0x7f | 0xe0..=0xff | 0xc0 | 0xc2 | 0xc3 => (0, 0),
        0x80..=0x8f => (0, 2 * u64::from(marker & 0xf)),
        0x90..=0x9f => (0, u64::from(marker & 0xf)),
        0xcc..=0xd3 => (1 << (marker & 3), 0),
        0xd9..=0xdb => (length(1 << (marker - 0xd9))?, 0),
        0xdc | 0xdd => (0, length(2 << (marker & 1))?),
        0xde | 0xdf => (0, 2 * length(2 << (marker & 1))?),
        // Floats, binaries and extensions: no compiler writes them, so the whole note is deserialized.
        _ => return None,
    };
    Some((rest.split_off(..usize::try_from(size).ok()?)?, children))
}
