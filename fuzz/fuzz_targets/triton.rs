#![no_main]

use occupancy::{Device, Kernel, Summary, triton};

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    triton::recognize(data);
    let mut kernel = Kernel::new("matmul", Device::find("gfx942").expect("a known target"));
    if triton::read(data).and_then(|launch| launch.apply(&mut kernel)).is_ok() {
        drop(Summary::of(&kernel));
    }
});
