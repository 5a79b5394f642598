//! The text files that come with tensors: a calibration cache, a configuration and an index.
#![no_main]

use mldev_io::checkpoint::{Target, Tensor, config, index};
use mldev_io::{ElementType, calibration};

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    if let Ok(cache) = calibration::read(data) {
        assert!(cache.names().all(|name| cache.scale(name).is_some()));
    }
    if let Ok(config) = config::read(data) {
        let mut tensor =
            Tensor::from_bytes("w", ElementType::F32, &[1], vec![0; 4]).expect("it has four bytes");
        tensor.convert_to(Target::new(ElementType::Bf16));
        config::write(&config, &[tensor], std::io::sink()).expect("the sink takes anything");
    }
    if let Ok(index) = index::read(data) {
        assert!(!index.shards().is_empty());
    }
});
