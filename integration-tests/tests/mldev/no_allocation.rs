#![allow(unsafe_code)]

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

use mldev_io::ElementType::{self, Bf16};
use mldev_io::{Groups, Loss, Params, TensorParams, ValueRange, dequantize_bytes, quantize_bytes};

thread_local!(static ALLOCATIONS: Cell<usize> = const { Cell::new(0) });

struct Counting;

// SAFETY: every call goes to the system's allocator unchanged.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        // SAFETY: the caller's duty.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        // SAFETY: the caller's duty.
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

#[test]
fn conversions_and_measures_allocate_nothing() {
    let groups = Groups::blocked(&[50, 60], 1, 32).unwrap();
    let (scales, mut ranges) = ([0.5; 100], [ValueRange::EMPTY; 100]);
    let (mut reals, mut codes) = (vec![0x3f; 2 * 3000], vec![0; 8 * 3000]);
    let before = ALLOCATIONS.get();
    assert!(before > 0);
    for &element in ElementType::ALL {
        for params in [Params::CAST.into(), TensorParams::new(Params::CAST, groups, &scales).unwrap()] {
            let codes = &mut codes[..element.size_of(3000).unwrap()];
            ValueRange::of_groups(Bf16, &reals, 0, groups, &mut ranges).unwrap();
            quantize_bytes(Bf16, &reals, element, codes, params).unwrap();
            Loss::default().measure(Bf16, &reals, element, codes, params).unwrap();
            dequantize_bytes(element, codes, Bf16, &mut reals, params).unwrap();
        }
    }
    assert_eq!(ALLOCATIONS.get(), before);
}
