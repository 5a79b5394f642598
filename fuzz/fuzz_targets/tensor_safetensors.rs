#![no_main]

use std::io::Cursor;

use mldev_io::checkpoint::{self, Granularity, Target};
use mldev_io::{ElementType, safetensors};

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let Ok(shard) = safetensors::read(Cursor::new(data.to_vec())) else { return };
    let metadata = shard.metadata().clone();
    let Ok(mut tensors) = checkpoint::tensors(&[shard], None) else { return };
    for tensor in tensors.iter_mut().step_by(2) {
        tensor.convert_to(Target::new(ElementType::E2m3).with_granularity(Granularity::Mx));
        tensor.rearrange_to(Default::default());
    }
    let mut out = Cursor::new(Vec::new());
    if safetensors::write(&tensors, &metadata, &mut out, |_| ()).is_ok() {
        safetensors::read(out).expect("what was written reads back");
    }
});
