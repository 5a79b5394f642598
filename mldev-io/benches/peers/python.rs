//! The peers that only Python can call, in a child process that times itself.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Command, Stdio};

/// Both sides sum this much of the output.
const SUMMED_BYTES: usize = 1 << 15;

pub struct Python {
    child: Child,
    answers: BufReader<ChildStdout>,
}

/// A sum that changes when any byte does.
pub fn checksum(output: &[u8]) -> u64 {
    output.iter().take(SUMMED_BYTES).zip(1..).map(|(&byte, place)| u64::from(byte) * place).sum()
}

impl Python {
    /// Starts `python3` with `pattern` as the values that its inputs repeat.
    pub fn start(pattern: &[f32]) -> Self {
        const NEEDS: &str = "needs python3 with numpy, ml_dtypes, onnx and onnxruntime";
        let mut command = Command::new("python3");
        command.args(["-c", include_str!("peers.py")]).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut child = command.spawn().expect(NEEDS);
        let stdin = child.stdin.as_mut().expect("piped");
        writeln!(stdin, "{}", pattern.len())
            .and_then(|()| stdin.write_all(bytemuck::cast_slice(pattern)))
            .expect(NEEDS);
        let answers = BufReader::new(child.stdout.take().expect("piped"));
        Self { child, answers }
    }

    /// The seconds that `calls` conversions took, and the checksum of their output.
    pub fn time(&mut self, peer: &str, element: &str, len: usize, calls: usize) -> (f64, u64) {
        writeln!(self.child.stdin.as_mut().expect("piped"), "{peer} {element} {len} {calls}")
            .expect("python3 ended");
        let mut answer = String::new();
        self.answers.read_line(&mut answer).expect("python3 ended");
        let (seconds, sum) = answer.trim().split_once(' ').expect("python3 ended");
        (seconds.parse().expect("seconds"), sum.parse().expect("a sum"))
    }
}

impl Drop for Python {
    fn drop(&mut self) {
        // Waiting closes its input, which ends it.
        let _ = self.child.wait();
    }
}
