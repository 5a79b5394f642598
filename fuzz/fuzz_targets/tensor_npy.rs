#![no_main]

use std::io::Cursor;

use mldev_io::checkpoint::{Granularity, Target};
use mldev_io::{ElementType, npy};

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let empty = || Cursor::new(Vec::new());
    let Ok(mut tensor) = npy::read("x", Cursor::new(data.to_vec()), empty()) else { return };
    tensor
        .convert_to(Target::new(ElementType::U4).with_granularity(Granularity::Blocks { axis: 0, size: 3 }));
    let (mut out, mut side) = (empty(), empty());
    if npy::write(&tensor, &mut out, &mut side, |_| ()).is_ok() {
        let mut written = npy::read("x", out, empty()).expect("what was written reads back");
        written.read_side_file(side).expect("the side file describes it");
    }
});
