#![no_main]

use std::io::Cursor;

use cl_apiinfo::{Report, capture};

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    if let Ok(mut recording) = capture::read(Cursor::new(data)) {
        let _ = Report::of(&mut recording);
    }
});
