//! Runs the command as a user would.
#![allow(dead_code, reason = "each test binary uses its own part of this")]

use std::ffi::OsStr;
use std::process::Command;

/// The command, started in the repository's root so that paths in its output are short and stable.
pub fn accelscope() -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_accelscope-under-test"));
    command.current_dir(integration_tests::repo(""));
    command
}

/// Runs the command with these arguments, which may be strings and paths mixed: `run(&[&"report", &path])`.
pub fn run(arguments: &[&dyn AsRef<OsStr>]) -> Outcome {
    Outcome::of(accelscope().args(arguments))
}

#[derive(Debug)]
pub struct Outcome {
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Outcome {
    pub fn of(command: &mut Command) -> Self {
        let output = command.output().expect("the command starts");
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Self { status: output.status.code(), stdout: text(&output.stdout), stderr: text(&output.stderr) }
    }

    /// Standard output of a run that succeeded.
    #[track_caller]
    pub fn text(&self) -> &str {
        assert_eq!(self.status, Some(0), "{}", self.stderr);
        &self.stdout
    }

    /// The JSON document of a run that succeeded.
    #[track_caller]
    pub fn json(&self) -> serde_json::Value {
        serde_json::from_str(self.text()).expect("the output is JSON")
    }

    /// The message of a run that refused its input.
    #[track_caller]
    pub fn refusal(&self) -> &str {
        assert_eq!(self.status, Some(2), "{}{}", self.stdout, self.stderr);
        &self.stderr
    }
}
