//! Conversions between `f32` and one other type with one scale.

use crate::element::Visitor;
use crate::{Element, ElementType, Params};

struct Encode<'a>(&'a [u8], &'a mut [u8], &'a Params);
struct Decode<'a>(&'a [u8], &'a mut [u8], &'a Params);

impl Visitor for Encode<'_> {
    type Output = ();
    fn visit<T: Element>(self) {
        for (value, code) in self.0.as_chunks::<4>().0.iter().zip(self.1.chunks_exact_mut(size_of::<T>())) {
            code.copy_from_slice(bytemuck::bytes_of(&T::encode(f32::from_ne_bytes(*value), self.2)));
        }
    }
}

impl Visitor for Decode<'_> {
    type Output = ();
    fn visit<T: Element>(self) {
        for (code, value) in self.0.chunks_exact(size_of::<T>()).zip(self.1.as_chunks_mut::<4>().0) {
            *value = bytemuck::pod_read_unaligned::<T>(code).decode(self.2).to_ne_bytes();
        }
    }
}

pub(crate) fn encode(element: ElementType, values: &[u8], codes: &mut [u8], params: &Params) {
    let _ = params.backend().instruction_set();
    element.visit(Encode(values, codes, params));
}

pub(crate) fn decode(element: ElementType, codes: &[u8], values: &mut [u8], params: &Params) {
    element.visit(Decode(codes, values, params));
}
