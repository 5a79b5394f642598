//! Prints the slowest layers of a cuDLA profile, with the network's layers that were fused into each.
//!
//! `cargo run -p dla-etbl --example slowest -- samples/dla/cudla-synthetic.csv`

use std::fs::File;

use dla_etbl::IDlaLayerDataHandler;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let path = std::env::args_os().nth(1).ok_or("usage: slowest PROFILE.csv")?;
    let profile = dla_etbl::csv::read(File::open(path)?)?;
    let summary = profile.summary();
    let milliseconds =
        |ns: Option<u64>| ns.map_or("unknown".to_owned(), |ns| format!("{:.3} ms", ns as f64 / 1e6));
    println!("busy for {} of {}", milliseconds(summary.busy_ns), milliseconds(summary.span_ns));
    for layer in summary.slowest.iter().take(5).map(|&position| &profile.layers[position]) {
        println!("{}  {:?}", milliseconds(layer.duration_ns), layer.source_layers());
    }
    Ok(())
}
