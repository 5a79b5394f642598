//! The `accelscope` command.

fn main() -> std::process::ExitCode {
    accelscope::run()
}
