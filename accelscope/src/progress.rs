//! A progress bar on standard error, drawn only on a terminal and only once the work proves long.

use std::io::{self, Read, Seek, SeekFrom};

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

/// A reader that advances a bar by the bytes it delivers, wherever it seeks.
#[derive(Debug)]
pub struct Metered<R> {
    pub inner: R,
    pub bar: ProgressBar,
}

impl<R: Read> Read for Metered<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.inner.read(buffer).inspect(|&read| self.bar.inc(read as u64))
    }
}

impl<R: Seek> Seek for Metered<R> {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.inner.seek(to)
    }
}
