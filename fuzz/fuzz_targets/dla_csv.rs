#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    dla_etbl::csv::recognize(bytes);
    if let Ok(profile) = dla_etbl::csv::read(bytes) {
        profile.summary();
        profile.layers.iter().for_each(|layer| drop(dla_etbl::IDlaLayerDataHandler::source_layers(layer)));
        dla_etbl::csv::write(&profile.layers, std::io::sink()).unwrap();
    }
});
