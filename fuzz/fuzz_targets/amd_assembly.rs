#![no_main]

use occupancy::{assembly, chart};

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    assembly::recognize(data);
    if let Ok(contents) = assembly::read(data, None) {
        contents.kernels.iter().for_each(|kernel| drop(occupancy::Summary::of(kernel)));
        chart::write_page(&contents.kernels[..1], std::io::sink()).unwrap();
    }
});
