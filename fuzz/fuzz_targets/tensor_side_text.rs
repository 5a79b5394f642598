//! The text files that come with tensors: a calibration cache, a configuration and an index.
#![no_main]

use mldev_io::calibration;
use mldev_io::checkpoint::{Config, Index};

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    if let Ok(cache) = calibration::read(data) {
        assert!(cache.names().all(|name| cache.scale(name).is_some()));
    }
    if let Ok(config) = Config::read(data) {
        assert!(config.text_without_scheme().len() <= config.text().len());
    }
    if let Ok(index) = Index::read(data) {
        assert!(!index.shards().is_empty());
    }
});
