#![no_main]

use occupancy::Device;
use occupancy::rocprofv3::{Agents, Analysis};

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    occupancy::rocprofv3::recognize(data);
    let _ = Agents::read(data);
    // These read the register columns in different ways.
    let target = ["MI100", "MI300X", "MI350X", "RX 7900 XTX"][data.len() % 4];
    let _ = Analysis::new().target(Device::find(target).expect("a known card")).run(data);
});
