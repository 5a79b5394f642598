//! Records a program: `cargo run -p cl-capture --example record -- run.clcap clpeak --kernel-latency`.

use std::error::Error;

#[cfg(unix)]
fn main() -> Result<(), Box<dyn Error>> {
    use std::fs::{self, File};
    use std::path::PathBuf;
    use std::process::Command;

    use cl_capture::{Attach, Recording};

    let mut arguments = std::env::args_os().skip(1);
    let (Some(path), Some(program)) = (arguments.next().map(PathBuf::from), arguments.next()) else {
        return Err("usage: record NEW-FILE PROGRAM [ARGUMENT]...".into());
    };
    let mut command = Command::new(program);
    command.args(arguments);
    let recording = Recording::start(File::create_new(&path)?, &command)?;

    let library = path.with_added_extension("so");
    fs::write(&library, cl_capture::library().ok_or("there is no recorder for this platform")?)?;
    recording.attach(&mut command, &path, &library, Attach::Both)?;
    let status = command.status();
    fs::remove_file(library)?;

    let outcome = recording.finish(status?)?;
    eprintln!("processes that used OpenCL: {}; records lost: {}", outcome.processes, outcome.lost_records);
    Ok(())
}

#[cfg(not(unix))]
fn main() -> Result<(), Box<dyn Error>> {
    Err("there is no recorder for this platform".into())
}
