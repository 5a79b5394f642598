//! Puts a cuDLA profile among an application's own steps, to see where a camera frame's time goes.
//!
//! `cargo run -p dla-etbl --example frame -- samples/dla/cudla-synthetic.csv`

use std::fs::File;
use std::io::Write;

use dla_etbl::{Engine, IDlaLayerDataHandler, Profile, Summary};

/// A step that the application timed, in microseconds since the frame arrived.
struct Step {
    name: &'static str,
    start_us: u64,
    duration_us: u64,
}

impl IDlaLayerDataHandler for Step {
    fn name(&self) -> &str {
        self.name
    }

    fn duration_ns(&self) -> Option<u64> {
        Some(self.duration_us * 1000)
    }

    fn start_ns(&self) -> Option<u64> {
        Some(self.start_us * 1000)
    }

    fn engine(&self) -> Option<Engine> {
        Some(Engine::Gpu)
    }
}

/// Synthetic times of the GPU's work before and after the network, and of the task's submission.
const STEPS: [Step; 2] = [
    Step { name: "undistort", start_us: 0, duration_us: 900 },
    Step { name: "decode boxes", start_us: 5400, duration_us: 600 },
];
const SUBMITTED_NS: u64 = 1_000_000;

fn report(mut profile: Profile, mut out: impl Write) -> dla_etbl::Result<()> {
    // cuDLA's clock starts with the task.
    for layer in &mut profile.layers {
        layer.start_ns = layer.start_ns.map(|ns| SUBMITTED_NS + ns);
    }
    let mut rows: Vec<&dyn IDlaLayerDataHandler> = Vec::new();
    rows.extend(STEPS.iter().map(|step| step as &dyn IDlaLayerDataHandler));
    rows.extend(profile.layers.iter().map(|layer| layer as &dyn IDlaLayerDataHandler));

    let summary = Summary::of(&rows);
    for finding in &summary.findings {
        writeln!(out, "{}", finding.message)?;
    }
    for gap in summary.longest_gaps(2) {
        writeln!(out, "{} µs pass before {}", gap.duration_ns / 1000, rows[gap.before].name())?;
    }
    // `accelscope report` reads this, and draws it.
    dla_etbl::csv::write(&rows, out)
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let path = std::env::args_os().nth(1).ok_or("usage: frame PROFILE.csv")?;
    Ok(report(dla_etbl::csv::read(File::open(path)?)?, std::io::stdout().lock())?)
}

#[test]
fn the_gaps_around_the_network_are_found() {
    let mut out = Vec::new();
    report(dla_etbl::csv::parse("layer_name,start_ms,end_ms\n'conv',0,3.9\n").unwrap(), &mut out).unwrap();
    let expected = "\
Nothing ran for 10.0% of the span, in 2 gaps. The longest is 0.500000 ms.
500 µs pass before decode boxes
100 µs pass before conv
layer_name,start_ms,end_ms,engine
'undistort',0.000000,0.900000,gpu
'decode boxes',5.400000,6.000000,gpu
'conv',1.000000,4.900000,
";
    assert_eq!(String::from_utf8(out).unwrap(), expected);
}
