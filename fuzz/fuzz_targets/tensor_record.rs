//! The stored record, as the side file of raw elements. The input is its JSON alone, since mutations of a whole
//! file seldom keep the header's length, its quoting and the arrays' sizes in step.
#![no_main]

use std::io::Cursor;

use mldev_io::checkpoint::Target;
use mldev_io::{ElementType, raw};

/// Arrays of 1 to 9 scales (`s1`), powers of two (`p1`), zero points (`z1`) and wide ones (`w1`).
fn side_file(record: &str) -> Vec<u8> {
    let (mut header, mut end) = (format!(r#"{{"__metadata__":{{"accelscope":{record:?}}}"#), 0);
    for (name, dtype, width) in [('s', "F32", 4), ('p', "F8_E8M0", 1), ('z', "U8", 1), ('w', "I64", 8)] {
        for count in 1..10 {
            let offsets = [end, end + count * width];
            header += &format!(
                r#","{name}{count}":{{"dtype":"{dtype}","shape":[{count}],"data_offsets":{offsets:?}}}"#
            );
            end = offsets[1];
        }
    }
    [&(header.len() as u64 + 1).to_le_bytes(), header.as_bytes(), b"}", &vec![7; end]].concat()
}

libfuzzer_sys::fuzz_target!(|record: &str| {
    let (side, empty) = (side_file(record), || Cursor::new(Vec::new()));
    for bytes in [0, 3, 12, 48, 128] {
        let mut tensor = raw::read("x", Cursor::new(vec![0x35; bytes])).expect("any bytes are raw");
        if tensor.read_side_file(Cursor::new(side.clone())).is_err() {
            continue;
        }
        let _ = tensor.read(1, &mut vec![0.0; tensor.elements().saturating_sub(1)]);
        let copied = tensor.clone();
        tensor.convert_to(Target::new(ElementType::F16));
        tensor.rearrange_to(Default::default());
        for tensor in [copied, tensor] {
            let (mut out, mut side) = (empty(), empty());
            if raw::write(&tensor, &mut out, &mut side, |_| ()).is_ok() {
                let mut written = raw::read("x", out).expect("any bytes are raw");
                written.read_side_file(side).expect("the side file describes it");
            }
        }
    }
});
