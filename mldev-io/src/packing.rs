//! Packing of elements under 8 bits: a little-endian stream of bits, the first element lowest.

/// Packs one element per byte of `elements` into `packed`. Spare bits of the last byte are zero.
#[inline(always)]
pub(crate) fn pack(bits: usize, elements: &[u8], packed: &mut [u8]) {
    match bits {
        2 => pack_groups::<2, 4, 1>(elements, packed),
        4 => pack_groups::<4, 2, 1>(elements, packed),
        _ => pack_groups::<6, 4, 3>(elements, packed),
    }
}

/// Fills `elements` with one element per byte, in the low bits.
#[inline(always)]
pub(crate) fn unpack(bits: usize, packed: &[u8], elements: &mut [u8]) {
    match bits {
        2 => unpack_groups::<2, 4, 1>(packed, elements),
        4 => unpack_groups::<4, 2, 1>(packed, elements),
        _ => unpack_groups::<6, 4, 3>(packed, elements),
    }
}

#[inline(always)]
fn pack_groups<const BITS: usize, const COUNT: usize, const BYTES: usize>(
    elements: &[u8],
    packed: &mut [u8],
) {
    let (groups, rest) = elements.as_chunks::<COUNT>();
    let (whole, last) = packed.split_at_mut(groups.len() * BYTES);
    for (group, bytes) in groups.iter().zip(whole.as_chunks_mut::<BYTES>().0) {
        regroup::<BITS, 8>(group, bytes);
    }
    regroup::<BITS, 8>(rest, last);
}

#[inline(always)]
fn unpack_groups<const BITS: usize, const COUNT: usize, const BYTES: usize>(
    packed: &[u8],
    elements: &mut [u8],
) {
    let (groups, rest) = elements.as_chunks_mut::<COUNT>();
    let (whole, last) = packed.split_at(groups.len() * BYTES);
    for (bytes, group) in whole.as_chunks::<BYTES>().0.iter().zip(groups) {
        regroup::<8, BITS>(bytes, group);
    }
    regroup::<8, BITS>(last, rest);
}

/// Cuts at most 32 bits, given in fields of `FROM` bits, into fields of `TO` bits.
#[inline(always)]
fn regroup<const FROM: usize, const TO: usize>(from: &[u8], to: &mut [u8]) {
    let mut stream = 0_u32;
    for (i, &field) in from.iter().enumerate() {
        stream |= u32::from(field) << (i * FROM);
    }
    for (i, field) in to.iter_mut().enumerate() {
        *field = (stream >> (i * TO)) as u8 & (u8::MAX >> (8 - TO));
    }
}
