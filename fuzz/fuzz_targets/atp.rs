#![no_main]

use std::io::{Cursor, sink};

use cl_apiinfo::{Report, atp};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    atp::recognize(bytes);
    // What follows a zero byte is the marker file.
    let mut files = bytes.splitn(2, |&byte| byte == 0).map(Cursor::new);
    let reader = atp::read(files.next().unwrap());
    let reader = files.fold(reader, |reader, markers| reader?.with_markers(markers));
    if let Ok(mut reader) = reader
        && Report::of(&mut reader).is_ok()
    {
        atp::write(&mut reader, sink()).unwrap();
    }
});
