#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    dla_etbl::trtexec::recognize(bytes);
    let log = dla_etbl::trtexec::read_log(bytes).ok();
    let _ = dla_etbl::trtexec::read_profile(bytes, log.as_ref()).map(|profile| profile.summary());
});
