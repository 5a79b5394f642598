#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    dla_etbl::trtexec::recognize(bytes);
    dla_etbl::build_log::recognize(bytes);
    let log = dla_etbl::build_log::read(bytes).ok();
    let _ = dla_etbl::trtexec::read(bytes, log.as_ref()).map(|profile| profile.summary());
});
