#![no_main]

use occupancy::{chart, rcp};

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    rcp::recognize(data);
    if let Ok(file) = rcp::read(data) {
        chart::write_page(file.rows.iter().take(3), std::io::sink()).unwrap();
        rcp::write(&file, std::io::sink()).unwrap();
    }
});
