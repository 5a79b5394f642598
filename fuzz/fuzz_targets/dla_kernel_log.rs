#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    dla_etbl::kernel_log::recognize(bytes);
    let loadable =
        dla_etbl::loadable::read(include_bytes!("../../samples/dla/nvdla-synthetic.nvdla")).unwrap();
    for loadable in [None, Some(&loadable)] {
        let _ = dla_etbl::kernel_log::read(bytes, loadable).map(|profile| profile.summary());
    }
});
