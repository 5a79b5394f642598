//! Compiles only while nothing that mldev-io needs links `std`.
#![no_std]

use mldev_io::{Params, Quantize, Result, Rule, Scale};

pub fn prepare(samples: &[f32], input: &mut [i8]) -> Result<()> {
    f32::quantize_slice(samples, input, Params::new(Rule::Onnx, Scale::new(0.02)?))
}

#[panic_handler]
fn panic(_: &core::panic::PanicInfo<'_>) -> ! {
    loop {}
}
