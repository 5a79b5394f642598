#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    cl_apiinfo::intercept::recognize(bytes);
    let mut source = cl_apiinfo::intercept::read(std::io::Cursor::new(bytes)).unwrap();
    let _ = cl_apiinfo::Report::of(&mut source);
});
