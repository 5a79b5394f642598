#![no_main]

use occupancy::{chart, code_object};

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    code_object::recognize(data);
    if let Ok(contents) = code_object::read(data, None) {
        contents.kernels.iter().for_each(|kernel| drop(occupancy::Summary::of(kernel)));
        chart::write_page(&contents.kernels[..1], std::io::sink()).unwrap();
    }
});
