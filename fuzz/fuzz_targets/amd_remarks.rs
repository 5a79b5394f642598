#![no_main]

use occupancy::{chart, remarks};

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    remarks::recognize(data);
    if let Ok(contents) = remarks::read(data, &occupancy::Device::find("gfx942").unwrap()) {
        contents.kernels.iter().for_each(|kernel| drop(occupancy::Summary::of(kernel)));
        chart::write_page(&contents.kernels[..1], std::io::sink()).unwrap();
    }
});
