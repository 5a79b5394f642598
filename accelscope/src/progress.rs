//! A progress bar on standard error, drawn only on a terminal and only once the work proves long.

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

/// Less than this is done before a bar could be read.
const SHOW_FROM_BYTES: u64 = 32 << 20;

/// A bar over `bytes` of work. It clears itself when its last clone is dropped.
pub fn bar(label: &'static str, bytes: u64) -> ProgressBar {
    if bytes < SHOW_FROM_BYTES {
        return ProgressBar::hidden();
    }
    let style = ProgressStyle::with_template("{msg} {wide_bar} {percent}% {eta}").expect("a valid template");
    ProgressBar::new(bytes).with_style(style).with_message(label).with_finish(ProgressFinish::AndClear)
}
