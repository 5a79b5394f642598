//! What a release promises of the command, and that the manual's first commands work as written.

mod manual;
mod promises;
#[path = "../support/mod.rs"]
mod support;

use std::fs;
use std::path::Path;

use support::{Outcome, accelscope};
use tempfile::TempDir;

/// A copy of `samples/` that commands may write into.
struct Samples(TempDir);

impl Samples {
    fn new() -> Self {
        let folder = TempDir::new().unwrap();
        copy(&integration_tests::repo("samples"), folder.path());
        Self(folder)
    }

    fn run(&self, arguments: &str) -> Outcome {
        Outcome::of(accelscope().current_dir(&self.0).args(arguments.split_whitespace()))
    }
}

fn copy(from: &Path, to: &Path) {
    fs::create_dir_all(to).unwrap();
    for entry in fs::read_dir(from).unwrap().map(Result::unwrap) {
        let (from, to) = (entry.path(), to.join(entry.file_name()));
        if from.is_dir() {
            copy(&from, &to);
        } else {
            fs::copy(from, to).unwrap();
        }
    }
}

fn text(path: &str) -> String {
    fs::read_to_string(integration_tests::repo(path)).unwrap()
}
