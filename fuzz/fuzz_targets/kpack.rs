#![no_main]

use occupancy::{Summary, kpack};

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let _ = kpack::Reference::of(data);
    if let Ok(contents) = kpack::read(data, None) {
        contents.kernels.iter().for_each(|kernel| drop(Summary::of(kernel)));
    }
});
