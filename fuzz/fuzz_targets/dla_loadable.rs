#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    dla_etbl::loadable::recognize(bytes);
    if let Ok(loadable) = dla_etbl::loadable::read(bytes) {
        loadable.profile().summary();
        let _ = dla_etbl::Translator::profile(&dla_etbl::nvdla::Nvdla::new(&loadable), bytes, 1152, 0);
    }
});
